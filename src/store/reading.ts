/** Reads bodies back. No chunk leaves here without matching its recorded digest. */
import { open, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { inParallel } from '../audit/packing.ts';
import { CHUNK_BYTES, chunkLength } from '../audit/versions.ts';
import type { Archive } from './archive.ts';
import { sha256 } from './digests.ts';
import { checkVersions, placesOf } from './fixity.ts';
import type { VersionRecord } from './journal.ts';
import { chunksOf, type HeldBody } from './rows.ts';
import { readAt } from './segment-scan.ts';
import { parseHeader, type Header, type Place } from './warc-record.ts';

const READS_AT_ONCE = 8;

export interface ChunkOf<V = Pick<VersionRecord, 'sha256' | 'length' | 'chunks'>> {
  version: V;
  chunk: number;
}

export async function readHead({ segments }: Archive, place: Place): Promise<Buffer> {
  const file = await open(join(segments.folder, place.segment));
  try {
    return await readAt(file, place.offset, place.headBytes);
  } finally {
    await file.close();
  }
}

export async function readHeader(archive: Archive, place: Place): Promise<Header> {
  return parseHeader(await readHead(archive, place))!;
}

/** Undefined for a chunk that cannot be read or fails its digest. */
export async function readChunks(archive: Archive, wanted: ChunkOf[]): Promise<(Buffer | undefined)[]> {
  const places = await placesOf(
    archive,
    wanted.map(({ version }) => version.sha256),
  );
  const files = new Map<string, Promise<FileHandle>>();
  const chunks: (Buffer | undefined)[] = wanted.map(() => undefined);
  await inParallel([...wanted.entries()], READS_AT_ONCE, async ([index, { version, chunk }]) => {
    const place = places[index];
    if (!place) return;
    const { segment, offset, headBytes } = place;
    if (!files.has(segment)) files.set(segment, open(join(archive.segments.folder, segment)));
    const bytes = await files
      .get(segment)!
      .then((file) =>
        readAt(file, offset + headBytes + chunk * CHUNK_BYTES, chunkLength(version.length, chunk)),
      )
      .catch(() => undefined);
    if (bytes && sha256(bytes) === chunksOf(version)[chunk]) chunks[index] = bytes;
  });
  await Promise.allSettled([...files.values()].map(async (file) => (await file).close()));
  return chunks;
}

/** As `readChunks`, and what fails becomes known damage. */
export async function readOrReport(
  archive: Archive,
  wanted: ChunkOf<HeldBody>[],
  forPeer?: string,
): Promise<(Buffer | undefined)[]> {
  const read = (): Promise<(Buffer | undefined)[]> => readChunks(archive, wanted);
  const bytes = wanted.reduce((sum, { version, chunk }) => sum + chunkLength(version.length, chunk), 0);
  const chunks = await (forPeer === undefined
    ? read()
    : archive.facilities.hashers.shares.run(forPeer, bytes, read));
  const failed = wanted.filter((_, index) => !chunks[index]);
  if (failed.length === 0) return chunks;
  await archive.facilities.volume.requireAvailable();
  const known = await archive.rows.get(
    'damage',
    failed.map(({ version }) => version.sha256),
  );
  const news = failed.filter(({ chunk }, index) => !known[index]?.chunks.includes(chunk));
  await checkVersions(archive, [...new Set(news.map(({ version }) => version))]);
  return chunks;
}
