import { generateKeyPairSync, hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { CHUNK_BYTES } from '../../src/audit/versions.ts';
import { cryptographyOf } from '../../src/node/cryptography.ts';
import { Collection } from '../../src/store/collection.ts';
import { storeFixture } from '../store/fixture.ts';

async function proofOf(body: Buffer, nonce: string) {
  const fixture = await storeFixture();
  const collection = await Collection.begin(fixture.archive, 1);
  const resource = { url: 'http://example.org/a', headers: [], mediaType: 'text/plain' };
  await (await collection.stage(resource, body.length > CHUNK_BYTES ? Readable.from([body]) : body)).keep();
  await collection.drain();
  return fixture.replica.prove(nonce, {});
}

it('gives the test vectors of the protocol document', async () => {
  const page = await readFile(new URL('../../docs/protocol.md', import.meta.url), 'utf8');
  const vectors = Object.fromEntries(
    [...page.matchAll(/^([\w ]+?) +([0-9a-f]{32,64})$/gm)].map(([, name, value]) => [name, value]),
  );

  const body = Buffer.from('hello\n');
  const crypto = cryptographyOf(generateKeyPairSync('ed25519').privateKey);
  const nonce = crypto.hash('nonce', ['11'.repeat(32), '22'.repeat(32)]);
  const proof = await proofOf(body, nonce);
  const chunked = await proofOf(Buffer.concat([Buffer.alloc(CHUNK_BYTES), body]), nonce);
  const empty = await proofOf(Buffer.alloc(0), nonce);
  expect({
    commitment: crypto.hash('commitment', ['11'.repeat(32)]),
    nonce,
    'URL key': proof.versions.at(0)!.urlKey,
    'version digest': proof.versions.at(0)!.digest,
    leaf: hash('sha256', Buffer.concat([Buffer.from(nonce, 'hex'), body])),
    'chunk tag': chunked.tag({ level: 'chunk', index: 0, chunk: 1 }, 'A', 'B'),
    'version tag': proof.tag({ level: 'version', index: 0 }, 'A', 'B'),
    'empty tag': empty.tag({ level: 'version', index: 0 }, 'A', 'B'),
    'root tag': proof.tag({ level: 'branch', tree: 'current', prefix: '' }, 'A', 'B'),
  }).toEqual(vectors);
});
