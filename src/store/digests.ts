/** How URLs, versions and bodies are named. docs/protocol.md has the definitions and test vectors. */
import { hash } from 'node:crypto';
import { CID } from 'multiformats/cid';
import { code as RAW } from 'multiformats/codecs/raw';
import { create as multihash } from 'multiformats/hashes/digest';

const SHA2_256 = 0x12;
const URL_KEY_DIGITS = 64;

export interface BodyDigests {
  sha256: string;
  length: number;
  /** One for each chunk. */
  chunks: string[];
}

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data, 'hex');
}

const receivedDigests = new WeakMap<Uint8Array, string>();

/** Of a chunk from a peer, which nothing writes to. The protocol checks it and so does the store, for one hashing. */
export function receivedDigestOf(chunk: Uint8Array): string {
  let digest = receivedDigests.get(chunk);
  if (digest === undefined) receivedDigests.set(chunk, (digest = sha256(chunk)));
  return digest;
}

/** The SHA-256 in hex, followed by the further digest if one is asked for. One string is cheap to send between threads. */
export function digestsOf(bytes: Uint8Array, algorithm: string | undefined): string {
  const whole = sha256(bytes);
  if (algorithm === undefined) return whole;
  return whole + (algorithm === 'sha256' ? whole : hash(algorithm, bytes, 'hex'));
}

export function urlKeyOf(url: string): string {
  return sha256(`quorate url\n${url}`);
}

/** Of a key that starts with one. */
export function urlKeyIn(key: string): string {
  return key.slice(0, URL_KEY_DIGITS);
}

/** Binds the length and every chunk, so that a repairer's description can be checked before a byte is fetched. */
export function versionDigestOf(body: BodyDigests): string {
  return sha256(`quorate version\n${body.sha256}\n${body.length}\n${body.chunks.join('')}`);
}

export function cidOf(sha256Hex: string): string {
  return CID.createV1(RAW, multihash(SHA2_256, Buffer.from(sha256Hex, 'hex'))).toString();
}
