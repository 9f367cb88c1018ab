/** Checks stored bodies against their recorded digests. */
import { isDeepStrictEqual } from 'node:util';
import { groupedBy, packed, pagesOf } from '../audit/packing.ts';
import { chunkNumbers, type VersionKey } from '../audit/versions.ts';
import type { Archive } from './archive.ts';
import type { Rows } from './catalog.ts';
import { listsAll } from './damage.ts';
import { UNREADABLE } from './hash-tasks.ts';
import type { Located, PassOptions } from './hashers.ts';
import { chosenPages, heldPages, summaryIn } from './inventory.ts';
import { journalRecord, type JournalEvent, type VersionRecord } from './journal.ts';
import { chunksOf, type HeldBody } from './rows.ts';
import type { Place } from './warc-record.ts';

const ROWS_PER_READ = 5000;
const VERSIONS_PER_ENTRY = 5000;
const ENTRIES_PER_COMMIT = 32;

export type Body = Pick<VersionRecord, 'sha256' | 'length' | 'chunks'>;

/** For each body, undefined if its record is whole, else the chunks that fail, which may be none. */
type Faults = (number[] | undefined)[];
type Placed<T = Body> = { body: T; place: Located | undefined };

export async function faultsOf(archive: Archive, bodies: Placed[], options?: PassOptions): Promise<Faults> {
  return (await examine(archive, bodies, options)).found;
}

async function examine(
  { facilities, segments }: Archive,
  bodies: Placed[],
  options: PassOptions | undefined,
): Promise<{ found: Faults; bytes: number }> {
  const places = bodies.flatMap(({ place }) => place ?? []);
  const { firstChunk, digests, faults, bytes } = await facilities.hashers.pass(
    segments.folder,
    places,
    options,
  );
  let next = 0;
  const found = bodies.map(({ body, place }) => {
    if (!place) return chunkNumbers(body.length);
    const first = firstChunk[next++]!;
    const bad: number[] = [];
    let isWhole = true;
    chunksOf(body).forEach((recorded, chunk) => {
      const slot = first + chunk;
      if (faults[slot] === UNREADABLE || digests.toString('hex', slot * 32, slot * 32 + 32) !== recorded)
        bad.push(chunk);
      isWhole &&= faults[slot] === 0;
    });
    return isWhole && bad.length === 0 ? undefined : bad;
  });
  return { found, bytes };
}

export async function placesOf(
  { rows }: Pick<Archive, 'rows'>,
  sha256s: string[],
): Promise<(Located | undefined)[]> {
  const pages = await Promise.all(pagesOf(sha256s, ROWS_PER_READ).map((page) => rows.get('body', page)));
  return pages.flat();
}

/** All that an AU holds, as `bodiesOf` gives each page of versions, with their places. Give it frozen rows. */
export async function* placedPages<T extends Body>(
  rows: Rows,
  bodiesOf: (page: HeldBody[]) => T[],
): AsyncGenerator<Placed<T>[]> {
  for await (const page of heldPages(rows, await summaryIn(rows))) {
    const bodies = bodiesOf(page);
    const places = await placesOf(
      { rows },
      bodies.map(({ sha256 }) => sha256),
    );
    yield bodies.map((body, index) => ({ body, place: places[index] }));
  }
}

/** Records what is found, both new damage and damage that has gone. Returns the bytes hashed. */
export async function checkVersions(
  archive: Archive,
  versions: readonly HeldBody[],
  options?: PassOptions,
): Promise<number> {
  const sharers = groupedBy(versions, ({ sha256 }) => sha256);
  const places = await placesOf(archive, [...sharers.keys()]);
  // A body with no place may be in a segment that could not be indexed.
  if (places.includes(undefined)) archive.facilities.volume.requireIndexed(archive.rows.auKey);
  const bodies = [...sharers.values()].map(([body], index) => ({ body: body!, place: places[index] }));
  const { found: faults, bytes } = await examine(archive, bodies, options);

  const known =
    archive.summary.damagedBodies > 0 ? await archive.rows.get('damage', [...sharers.keys()]) : [];
  const findings: { event: JournalEvent & { sha256: string }; place: Located | undefined }[] = [];
  for (const [index, { body, place }] of bodies.entries()) {
    const [{ sha256 }, chunks, before] = [body, faults[index], known[index]];
    if (!chunks && before) findings.push({ event: { type: 'mended', sha256 }, place });
    if (!chunks) continue;
    const affected = sharers.get(sha256)!.map(({ urlKey, digest, ordinal }) => ({ urlKey, digest, ordinal }));
    const isAlike = before !== undefined && String(before.chunks) === String(chunks);
    if (isAlike && (await listsAll(archive.rows, sha256, before, affected))) continue;
    for (const page of pagesOf(affected, VERSIONS_PER_ENTRY))
      findings.push({ event: { type: 'damage', sha256, chunks, versions: page }, place });
  }
  const entries = packed(
    findings,
    ({ event }) => (event.type === 'damage' ? event.versions.length : 1),
    VERSIONS_PER_ENTRY,
  );
  for (const page of entries) {
    await archive.commit(async (transaction) => {
      await transaction.load(
        [],
        page.map(({ event }) => event.sha256),
      );
      // A repair may have moved the body while its old record was being hashed.
      for (const { event, place } of page)
        if (isDeepStrictEqual(transaction.get('body', event.sha256), place)) transaction.add(event);
    });
  }
  return bytes;
}

/** The SHA-256 of each body that is known to be damaged. */
export async function damagedBodiesOf({ summary, rows }: Archive): Promise<Set<string>> {
  const sha256s = new Set<string>();
  if (summary.damagedBodies > 0)
    for await (const page of rows.pages('damage')) for (const [sha256] of page) sha256s.add(sha256);
  return sha256s;
}

/** As `checkVersions`, a page at a time. */
export async function checkChosen(
  archive: Archive,
  keys: Iterable<VersionKey>,
  options: PassOptions,
): Promise<number> {
  let bytes = 0;
  for await (const page of chosenPages(archive.rows, keys))
    bytes += await checkVersions(archive, page, options);
  return bytes;
}

/** LevelDB skips rotten stretches of its log without a word. Each commit has an entry, so counting them shows that. */
function entryPlaces(archive: Archive): Promise<[string, Place][]> {
  return archive.frozen(async (rows) => {
    const [[summary], places] = await Promise.all([rows.get('summary', ['']), rows.all('entryPlace')]);
    if (places.length !== summary?.entries) throw rows.catalog.corrupt('commits are missing');
    return places;
  });
}

/** Writes again, from the catalog, every journal entry whose record is lost or rotten. Returns how many. */
export async function mendJournal(archive: Archive, options?: PassOptions): Promise<number> {
  const { rows, segments, facilities } = archive;
  const entries = await entryPlaces(archive);
  const { faults } = await facilities.hashers.pass(
    segments.folder,
    entries.map(([, place]) => ({ ...place, length: 0 })),
    options,
  );
  const lost = entries.filter((_, index) => faults[index] !== 0).map(([key]) => key);
  for (const keys of pagesOf(lost, ENTRIES_PER_COMMIT)) {
    await archive.commit(async (transaction) => {
      const texts = await rows.get('entry', keys);
      await facilities.volume.requireAvailable();
      const appender = await segments.take('journal');
      transaction.appenders.push(appender);
      keys.forEach((key, index) => {
        const text = texts[index];
        if (text === undefined) throw rows.catalog.corrupt('a journal entry is missing');
        transaction.set('entryPlace', key, appender.add(journalRecord(Number(key), text)));
      });
    });
  }
  return lost.length;
}
