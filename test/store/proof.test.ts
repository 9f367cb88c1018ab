import { hash, randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Position, Proof } from '../../src/audit/ports.ts';
import { CHUNK_BYTES } from '../../src/audit/versions.ts';
import { Trees } from '../../src/store/proof.ts';
import { storeFixture } from './fixture.ts';

const NONCE = '11'.repeat(32);

/** A store whose one body is zeroed from `from` to `past`, counted from the body's start. */
async function zeroed(body: Buffer, from: number, past: number) {
  const fixture = await storeFixture();
  await fixture.sync({ secret: body });
  const [place] = await fixture.archive.rows.get('body', [hash('sha256', body)]);
  const file = await open(join(fixture.archive.segments.folder, place!.segment), 'r+');
  await file.write(Buffer.alloc(past - from), 0, past - from, place!.offset + place!.headBytes + from);
  await file.close();
  return fixture;
}

/** Whether a peer that takes these for the chunks makes the same tag. A claim has told it the version's keys. */
function isProvedBy(chunks: Buffer[], proof: Proof, position: Position) {
  const theirs = new Trees(proof, Buffer.alloc(32));
  const leafOf = (chunk: Buffer) =>
    hash('sha256', Buffer.concat([Buffer.from(NONCE, 'hex'), chunk]), 'buffer');
  theirs.setLeaves(0, Buffer.concat(chunks.map(leafOf)));
  return theirs.tag(position, 'peer', 'node') === proof.tag(position, 'peer', 'node');
}

test.each([
  ['with its record, unnoticed', -10, false],
  ['alone, and known to be', 0, true],
  ['alone, unnoticed', 0, false],
])('a body that is zeroed %s cannot be proved with zeros', async (_, from, isKnown) => {
  const { replica } = await zeroed(randomBytes(1000), from, 1000);
  if (isKnown) await replica.check();
  const proof = await replica.prove(NONCE, {});
  expect(isProvedBy([Buffer.alloc(1000)], proof, { level: 'version', index: 0 })).toBe(false);
});

test('of a body that is zeroed in part, only the good chunks can be proved', async () => {
  const body = randomBytes(CHUNK_BYTES + 1000);
  const { replica } = await zeroed(body, CHUNK_BYTES, body.length + 2);
  const proof = await replica.prove(NONCE, {});
  const chunks = [body.subarray(0, CHUNK_BYTES), Buffer.alloc(1000)];
  expect([0, 1].map((chunk) => isProvedBy(chunks, proof, { level: 'chunk', index: 0, chunk }))).toEqual([
    true,
    false,
  ]);
});

test('unnoticed zeros in a large body prove nothing, and become known damage', async () => {
  const { replica } = await zeroed(randomBytes(2 * CHUNK_BYTES), 0, 2 * CHUNK_BYTES);
  const proof = await replica.prove(NONCE, {});
  const zeros = Buffer.alloc(CHUNK_BYTES);
  expect(isProvedBy([zeros, zeros], proof, { level: 'chunk', index: 0, chunk: 1 })).toBe(false);
  expect(await replica.damage()).toHaveLength(1);
});

test('an empty body is not proved by a peer that has only been told its keys', async () => {
  const { replica } = await zeroed(Buffer.alloc(0), 0, 0);
  const proof = await replica.prove(NONCE, {});
  expect(isProvedBy([Buffer.alloc(0)], proof, { level: 'version', index: 0 })).toBe(false);
  expect(await replica.damage()).toEqual([]);
});

test.each([1, 1000, CHUNK_BYTES])('a body that is rightly %i zeros is proved by them', async (length) => {
  const { replica } = await zeroed(Buffer.alloc(length), 0, 0);
  const proof = await replica.prove(NONCE, {});
  expect(isProvedBy([Buffer.alloc(length)], proof, { level: 'version', index: 0 })).toBe(true);
  expect(await replica.damage()).toEqual([]);
});
