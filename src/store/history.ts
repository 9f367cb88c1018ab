/**
 * Reads a URL's history. A short one lies whole in the URL's row. A long one is spread over rows of its own
 * (`spreading.ts`), so that nothing need read or write all of it for the sake of one version.
 *
 * What is read of a long history is an excerpt: a `UrlRow` with some of the versions and observations. It always has
 * the version that is served now and the one that came last. Of each version in it, it says when that was first and last
 * seen and whether the source gave it.
 * The URL's own row is the least excerpt.
 */
import { pagesOf } from '../audit/packing.ts';
import { joined } from '../audit/ranges.ts';
import type { Rows } from './catalog.ts';
import { urlKeyIn, urlKeyOf } from './digests.ts';
import { versionAt, type Observation, type Tables, type UrlRow, type VersionRow } from './rows.ts';
import { aliasKey, observationKey, takeIn, timeKey, versionKey, type Excerpt } from './spreading.ts';

const ROWS_PER_READ = 500;

/** What an excerpt must have, if the URL has it. */
export interface Sought {
  urlKey: string;
  /** A version, by any one of these. `original` is the SHA-256 of a masked page as it was collected. */
  ordinal?: number;
  sha256?: string;
  digest?: string;
  original?: string;
  /** That version's observations at this time. If no version is named, the deletions. */
  at?: number;
  /** All observations from the one time to the other, both included. */
  during?: [from: number, until: number];
}

/** Those of one URL are one object. */
export async function excerptsOf(rows: Rows, sought: Sought[]): Promise<(UrlRow | undefined)[]> {
  const found = await rows.get(
    'url',
    sought.map(({ urlKey }) => urlKey),
  );
  await widen(rows, sought, found);
  return found;
}

export interface Found {
  row: UrlRow | undefined;
  version: VersionRow | undefined;
}

/** For each name, the version that has that ordinal or else that digest, with an excerpt that it is in. */
export async function versionsNamed(
  rows: Rows,
  names: readonly Pick<Sought, 'urlKey' | 'ordinal' | 'digest'>[],
): Promise<Found[]> {
  const found: Found[] = [];
  for (const page of pagesOf(names, ROWS_PER_READ)) {
    const sought = page.map(({ urlKey, ordinal, digest }): Sought =>
      ordinal === undefined ? { urlKey, digest } : { urlKey, ordinal },
    );
    (await excerptsOf(rows, sought)).forEach((row, index) => {
      const { ordinal, digest } = sought[index]!;
      found.push({
        row,
        version: versionAt(row, ordinal) ?? row?.versions.find((one) => one.digest === digest),
      });
    });
  }
  return found;
}

/** Adds to each excerpt what is sought of it. */
export async function widen(rows: Rows, sought: Sought[], excerpts: (UrlRow | undefined)[]): Promise<void> {
  const byUrl = new Map<UrlRow, Sought[]>();
  excerpts.forEach((row, index) => {
    if (row?.spread) (byUrl.get(row) ?? byUrl.set(row, []).get(row)!).push(sought[index]!);
  });
  await Promise.all([...byUrl].map(async ([row, ofUrl]) => takeIn(row, await piecesFor(rows, ofUrl))));
}

/** An excerpt that says what was served at a past time. */
export async function excerptAt(rows: Rows, row: UrlRow, time: number): Promise<UrlRow> {
  if (!row.spread || time === Infinity) return row;
  const urlKey = urlKeyOf(row.url);
  const before = { gte: urlKey, lt: timeKey(urlKey, time + 1), reverse: true, firstStep: 1 };
  for await (const [latest] of rows.between('observation', before)) {
    const { at } = latest![1][0]!;
    await widen(rows, [{ urlKey, during: [at, at] }], [row]);
    break;
  }
  return row;
}

/** An excerpt that has the first version to be served after a time. */
export async function excerptAfter(rows: Rows, row: UrlRow, time: number): Promise<UrlRow> {
  if (!row.spread) return row;
  const urlKey = urlKeyOf(row.url);
  for await (const page of rows.between('observation', {
    gte: timeKey(urlKey, time + 1),
    lt: `${urlKey}~`,
  })) {
    const first = page.flatMap(([, alike]) => alike).find(({ ordinal }) => ordinal !== undefined);
    if (first) return excerptAt(rows, row, first.at);
  }
  return row;
}

export async function wholeHistory(rows: Rows, row: UrlRow): Promise<UrlRow> {
  if (!row.spread) return row;
  const urlKey = urlKeyOf(row.url);
  // Observations come first, so that even from rows that are not frozen none is of an unknown version.
  const pieces: Excerpt[] = [];
  for await (const page of rowsOf(rows, 'observation', urlKey))
    pieces.push({ versions: [], observations: page.flat() });
  for await (const page of rowsOf(rows, 'version', urlKey))
    pieces.push({ versions: page.flatMap(({ versions }) => versions), observations: [] });
  const whole = { ...row };
  takeIn(whole, pieces);
  return whole;
}

/**
 * A long history's observations with their versions, in parts, the newest first. Each comes with the key to give as
 * `before` to go on from there.
 */
export async function* partsOf(
  rows: Rows,
  url: string,
  before: string = `${urlKeyOf(url)}~`,
): AsyncGenerator<[key: string, part: UrlRow]> {
  const urlKey = urlKeyOf(url);
  const span = { gte: urlKey, lt: before, reverse: true, firstStep: ROWS_PER_READ };
  for await (const page of rows.between('observation', span)) {
    const observations = page.flatMap(([, alike]) => alike).reverse();
    const pieces = await versionsAmong(rows, urlKey, observations);
    yield [page.at(-1)![0], { url, versions: pieces.flatMap(({ versions }) => versions), observations }];
  }
}

/** Every URL, in order, with its whole history. */
export function historyPages(rows: Rows): AsyncGenerator<[string, UrlRow][]> {
  return urlPages(rows, async function* (_, row) {
    yield await wholeHistory(rows, row);
  });
}

/**
 * Every version once, by URL and ordinal. A long history comes as several excerpts, whose observations may be of
 * versions that are in another.
 */
export function versionPages(rows: Rows): AsyncGenerator<[string, UrlRow][]> {
  return urlPages(rows, async function* (urlKey, row) {
    for await (const page of rowsOf(rows, 'version', urlKey)) yield excerptOf(row, page);
  });
}

/**
 * For a list that someone waits on: as `versionPages`, from a cursor that it gave, reading about `step` rows at a time.
 * A long history comes a version at a time, unless its URL is not wanted.
 */
export async function* versionsAfter(
  rows: Rows,
  { cursor = '', step }: { cursor: string | undefined; step: number },
  isWanted: (url: string) => boolean,
): AsyncGenerator<[cursor: string, excerpt: UrlRow]> {
  async function* restOf(urlKey: string, row: UrlRow, after: string): AsyncGenerator<[string, UrlRow]> {
    const span = { gte: `${after} `, lt: `${urlKey}~`, firstStep: step };
    for await (const page of rows.between('version', span))
      for (const [key, piece] of page) yield [key, excerptOf(row, [piece])];
  }
  const last = urlKeyIn(cursor);
  const [begun] = cursor === last ? [] : await rows.get('url', [last]);
  if (begun) yield* restOf(last, begun, cursor);
  for await (const [urlKey, row] of rows.from('url', { cursor: last, step })) {
    if (row.spread && isWanted(row.url)) yield* restOf(urlKey, row, urlKey);
    else yield [urlKey, row];
  }
}

/** It has the versions of the pieces and no others. */
function excerptOf(row: UrlRow, pieces: Excerpt[]): UrlRow {
  const excerpt = { ...row };
  takeIn(excerpt, pieces);
  return { ...excerpt, versions: pieces.flatMap(({ versions }) => versions) };
}

/** Each excerpt of a long history is a page by itself. */
async function* urlPages(
  rows: Rows,
  excerptsFor: (urlKey: string, row: UrlRow) => AsyncIterable<UrlRow>,
): AsyncGenerator<[string, UrlRow][]> {
  for await (const page of rows.pages('url')) {
    const short: [string, UrlRow][] = [];
    for (const entry of page) {
      if (!entry[1].spread) {
        short.push(entry);
        continue;
      }
      if (short.length > 0) yield short.splice(0);
      for await (const excerpt of excerptsFor(...entry)) yield [[entry[0], excerpt]];
    }
    if (short.length > 0) yield short;
  }
}

async function* rowsOf<T extends 'version' | 'observation'>(
  rows: Rows,
  table: T,
  gte: string,
  lt: string = `${gte}~`,
): AsyncGenerator<Tables[T][]> {
  for await (const page of rows.between(table, { gte, lt, firstStep: ROWS_PER_READ }))
    yield page.map(([, row]) => row);
}

/** Give it what is sought of one URL. */
async function piecesFor(rows: Rows, sought: Sought[]): Promise<Excerpt[]> {
  const { urlKey } = sought[0]!;
  const aliases = sought.map(aliasKey);
  const named = await rows.get('alias', aliases);
  const ordinals = sought.map(({ ordinal }, index) => named[index] ?? ordinal);
  const moments = sought.flatMap(({ at }, index) => {
    const isUnknownVersion = aliases[index] && ordinals[index] === undefined;
    return at === undefined || isUnknownVersion ? [] : observationKey(urlKey, at, ordinals[index]);
  });
  const seen: Observation[][] = (await rows.get('observation', moments)).map((row) => row ?? []);
  for (const [from, until] of joined(sought.flatMap(({ during }) => (during ? [during] : []))))
    for await (const page of rowsOf(rows, 'observation', timeKey(urlKey, from), timeKey(urlKey, until + 1)))
      seen.push(...page);
  const observations = seen.flat();
  const wanted = [...ordinals.map((ordinal) => ({ ordinal })), ...observations];
  return [...(await versionsAmong(rows, urlKey, wanted)), { versions: [], observations }];
}

async function versionsAmong(rows: Rows, urlKey: string, wanted: { ordinal?: number }[]): Promise<Excerpt[]> {
  const keys = wanted.flatMap(({ ordinal }) => (ordinal === undefined ? [] : versionKey(urlKey, ordinal)));
  return (await rows.get('version', [...new Set(keys)])).filter((row) => row !== undefined);
}
