import { createPublicKey, sign as signBytes, verify as verifyBytes, type KeyObject } from 'node:crypto';
import { base58btc } from 'multiformats/bases/base58';

// A libp2p peer id holds an Ed25519 key whole: an identity multihash around a protobuf, then the 32 bytes.
const PEER_ID_HEADER = Buffer.from('002408011220', 'hex');

export const PEER_ID_PATTERN = /^12D3KooW[1-9A-HJ-NP-Za-km-z]{44}$/;
export const SIGNATURE_PATTERN = /^[\w-]{85}[AQgw]$/;

export function peerIdOf(key: KeyObject): string {
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' }).subarray(-32);
  return base58btc.baseEncode(Buffer.concat([PEER_ID_HEADER, publicKey]));
}

/** A signature made for one `domain` is worthless in any other. */
export function sign(key: KeyObject, domain: string, text: string): string {
  return signBytes(null, signedBytes(domain, text), key).toString('base64url');
}

export function verify(peerId: string, domain: string, text: string, signature: string): boolean {
  if (!PEER_ID_PATTERN.test(peerId) || !SIGNATURE_PATTERN.test(signature)) return false;
  const id = Buffer.from(base58btc.baseDecode(peerId));
  if (!id.subarray(0, -32).equals(PEER_ID_HEADER)) return false;
  const key = { kty: 'OKP', crv: 'Ed25519', x: id.subarray(-32).toString('base64url') };
  return verifyBytes(
    null,
    signedBytes(domain, text),
    { key, format: 'jwk' },
    Buffer.from(signature, 'base64url'),
  );
}

function signedBytes(domain: string, text: string): Buffer {
  return Buffer.from(`quorate\0${domain}\0${text}`);
}
