import type { KeyObject } from 'node:crypto';
import type { Statement } from '../audit/messages.ts';
import type { Clock, Cryptography } from '../audit/ports.ts';
import { chunkCount } from '../audit/versions.ts';
import { sign, verify } from '../network/identity.ts';
import { sha256, urlKeyOf, versionDigestOf } from '../store/digests.ts';
import type { Signer } from '../store/journal.ts';

function textOf({ au, nonce, by, about, at, held, proved, damaged, willing }: Statement): string {
  return JSON.stringify([au, nonce, by, about, at, held, proved, damaged, willing]);
}

export function cryptographyOf(key: KeyObject): Cryptography {
  return {
    hash: (purpose, parts) => sha256(`quorate ${purpose}\n${parts.join('')}`),
    sign: (statement) => sign(key, 'statement', textOf(statement)),
    verify: (statement, signature) => verify(statement.by, 'statement', textOf(statement), signature),
    describes: (description, { urlKey, digest }) =>
      description.chunks.length === chunkCount(description.length) &&
      urlKeyOf(description.url) === urlKey &&
      versionDigestOf(description) === digest,
    isChunk: (description, chunk, bytes) => sha256(bytes) === description.chunks[chunk],
  };
}

export function signerOf(key: KeyObject, self: string): Signer {
  return {
    sign: (hash) => sign(key, 'journal', hash),
    verify: (hash, signature) => verify(self, 'journal', hash, signature),
  };
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, call) {
    const timer = setTimeout(call, Math.min(delayMs, 2 ** 31 - 1));
    return () => clearTimeout(timer);
  },
};
