// Looks at a home's segments, and damages them, knowing no more of their format than that they are WARC files.
import { createCipheriv, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, open, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { WARCParser } from 'warcio';
import { expect } from 'vitest';

export const MIB = 1024 * 1024;

export function sha256(bytes: Uint8Array | string) {
  return hash('sha256', bytes);
}

/** The same bytes for the same seed, with no run repeated. */
export function bytesOf(seed: string, length: number) {
  return createCipheriv('aes-256-ctr', hash('sha256', seed, 'buffer'), Buffer.alloc(16)).update(
    Buffer.alloc(length),
  );
}

export async function segmentsIn(home: string, kind = '') {
  const names = await readdir(home, { recursive: true });
  return names
    .filter((name) => name.endsWith('.warc') && name.includes(`/${kind}`))
    .sort()
    .map((name) => join(home, name));
}

export async function flipBit(path: string, offset: number) {
  await chmod(path, 0o600);
  const file = await open(path, 'r+');
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, offset);
  await file.write(Buffer.of(buffer[0] ^ 1), 0, 1, offset);
  await file.close();
}

/** Every intact copy of a body. */
export async function copiesOf(home: string, body: Buffer) {
  const copies = [];
  for (const path of await segmentsIn(home, 'content')) {
    const bytes = await readFile(path);
    const start = body.subarray(0, 64);
    for (let offset = bytes.indexOf(start); offset >= 0; offset = bytes.indexOf(start, offset + 1)) {
      if (bytes.subarray(offset, offset + body.length).equals(body)) copies.push({ path, offset });
    }
  }
  return copies;
}

export async function damage(home: string, body: Buffer, at = body.length >> 1) {
  const copies = await copiesOf(home, body);
  expect(copies).not.toEqual([]);
  for (const { path, offset } of copies) await flipBit(path, offset + at);
}

/** Reads every segment with warcio, which shares no code with the product, and checks that records fill each file. */
export async function readWithWarcio(home: string) {
  const records = [];
  for (const path of await segmentsIn(home)) {
    const bytes = await readFile(path);
    const parser = new WARCParser(createReadStream(path));
    let end = 0;
    for await (const record of parser) {
      expect(parser.offset, path).toBe(end);
      const payload = await record.readFully(false);
      end = bytes.indexOf('\r\n\r\n', parser.offset) + 4 + record.warcContentLength + 4;
      expect(bytes.toString('latin1', end - 4, end), path).toBe('\r\n\r\n');
      const digest = record.warcPayloadDigest?.replace('sha256:', '');
      const isIntact = !digest || record.warcType === 'revisit' || sha256(payload) === digest;
      records.push({ type: record.warcType, url: record.warcTargetURI, digest, isIntact });
    }
    expect(end, path).toBe(bytes.length);
  }
  return records;
}
