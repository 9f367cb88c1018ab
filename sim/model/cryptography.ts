import type { Statement } from '../../src/audit/messages.ts';
import type { Cryptography } from '../../src/audit/ports.ts';
import { isChunkOf, urlKeyOf } from './content.ts';
import { fingerprint, hexOf } from './random.ts';

function signatureOf({ au, nonce, by, about, at, held, proved, damaged, willing }: Statement): string {
  let bits = fingerprint(about, fingerprint(by, fingerprint(nonce, fingerprint(au, Number(willing)))));
  for (const number of [at, held, proved, damaged]) bits = fingerprint('.', bits + number);
  return hexOf(bits);
}

/** It has no keys, so one serves every node. A modelled adversary must sign only in its own name. */
export const modelledCryptography: Cryptography = {
  hash: (purpose, parts) =>
    hexOf(parts.reduce((bits, part) => fingerprint(part, bits), fingerprint(purpose))),
  sign: signatureOf,
  verify: (statement, signature) => signature === signatureOf(statement),
  describes: ({ url, sha256 }, { urlKey, digest }) => sha256 === digest && urlKeyOf(url) === urlKey,
  isChunk: ({ sha256 }, chunk, bytes) => isChunkOf(sha256, chunk, bytes),
};
