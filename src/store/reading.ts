/** Reads bodies back. No chunk leaves here without matching its recorded digest. */
import { isDeepStrictEqual } from 'node:util';
import { inParallel } from '../audit/packing.ts';
import { CHUNK_BYTES, chunkLength } from '../audit/versions.ts';
import type { Archive } from './archive.ts';
import { DepotError } from './depots/depot.ts';
import { asCollected } from './derivatives.ts';
import { sha256 } from './digests.ts';
import { checkVersions, placesOf } from './fixity.ts';
import type { VersionRecord } from './journal.ts';
import { chunksOf, type HeldBody } from './rows.ts';

import { isIntactHead, parseHeader, type Header, type Place } from './warc-record.ts';

const READS_AT_ONCE = 8;
const WORTH_A_TRIP_BYTES = 1024 * 1024;

type Form = ReturnType<typeof asCollected> & { bytes: Buffer };

export interface ChunkOf<V = Pick<VersionRecord, 'sha256' | 'length' | 'chunks'>> {
  version: V;
  chunk: number;
}

/** An outage is no sign of damage. */
export function unlessOutage(error: unknown): undefined {
  if (error instanceof DepotError) throw error;
  return undefined;
}

export async function readHead({ segments, facilities }: Archive, place: Place): Promise<Buffer> {
  const head = await facilities.volume.read(segments.folder, place.segment, place.offset, place.headBytes);
  if (!head) throw new Error(`The segment ${place.segment} is lost.`);
  return head;
}

export async function readHeader(archive: Archive, place: Place): Promise<Header> {
  return parseHeader(await readHead(archive, place))!;
}

async function readEach<T>(
  items: T[],
  read: (item: T, index: number) => Promise<Buffer | undefined>,
): Promise<(Buffer | undefined)[]> {
  const results: (Buffer | undefined)[] = items.map(() => undefined);
  await inParallel([...items.entries()], READS_AT_ONCE, async ([index, item]) => {
    results[index] = await read(item, index);
  });
  return results;
}

/** Undefined for one that is rotten. */
export function readHeads(archive: Archive, places: (Place | undefined)[]): Promise<(Buffer | undefined)[]> {
  return readEach(places, async (place) => {
    const head = place && (await readHead(archive, place).catch(unlessOutage));
    return head && isIntactHead(head, place.segment, place.offset) ? head : undefined;
  });
}

/** Undefined for a chunk that cannot be read or fails its digest. */
export async function readChunkAt(
  archive: Archive,
  place: Place | undefined,
  version: ChunkOf['version'],
  chunk: number,
  wasReadLately?: boolean,
): Promise<Buffer | undefined> {
  if (!place) return undefined;
  const { segments, facilities } = archive;
  const offset = place.offset + place.headBytes + chunk * CHUNK_BYTES;
  const bytes = await facilities.volume
    .read(segments.folder, place.segment, offset, chunkLength(version.length, chunk), wasReadLately)
    .catch((error: unknown) => {
      if (error instanceof DepotError) facilities.volume.onFault(archive, error);
      return unlessOutage(error);
    });
  if (!bytes) return undefined;
  const read =
    bytes.length < WORTH_A_TRIP_BYTES
      ? { bytes, sha256: sha256(bytes) }
      : await facilities.hashers.digestMoved(bytes);
  return read.sha256 === chunksOf(version)[chunk] ? read.bytes : undefined;
}

export async function readChunks(archive: Archive, wanted: ChunkOf[]): Promise<(Buffer | undefined)[]> {
  const places = await placesOf(
    archive,
    wanted.map(({ version }) => version.sha256),
  );
  return readEach(wanted, async ({ version, chunk }, index) => {
    const bytes = await readChunkAt(archive, places[index], version, chunk);
    if (bytes) return bytes;
    // A repair or a rewrite may have just moved it.
    const [place] = await placesOf(archive, [version.sha256]);
    return isDeepStrictEqual(place, places[index]) ? undefined : readChunkAt(archive, place, version, chunk);
  });
}

/** The first chunk of each, in the form that readers get: a masked page's original, while that is intact. */
export async function readAsCollected(archive: Archive, versions: HeldBody[]): Promise<(Form | undefined)[]> {
  const masked = versions.filter(({ original }) => original);
  const originals = await readChunks(
    archive,
    masked.map(({ original }) => ({ version: original!, chunk: 0 })),
  );
  const forms = new Map<HeldBody, Form>();
  masked.forEach(
    (version, index) =>
      originals[index] && forms.set(version, { ...asCollected(version), bytes: originals[index] }),
  );
  const rest = versions.filter((version) => !forms.has(version));
  const bodies = await readOrReport(
    archive,
    rest.map((version) => ({ version, chunk: 0 })),
  );
  rest.forEach((version, index) => bodies[index] && forms.set(version, { ...version, bytes: bodies[index] }));
  return versions.map((version) => forms.get(version));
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
