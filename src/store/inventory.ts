/** Reads the versions that an AU holds out of the catalog. Give these frozen rows. */
import { nameOf, type VersionKey } from '../audit/versions.ts';
import type { Rows } from './catalog.ts';
import { excerptsOf, versionPages } from './history.ts';
import { heldIn, type HeldBody, type Summary } from './rows.ts';

const ROWS_PER_READ = 1000;

export async function summaryIn(rows: Rows): Promise<Summary> {
  const [summary] = await rows.get('summary', ['']);
  if (!summary) throw rows.catalog.corrupt('rows are missing');
  return summary;
}

/** All of them, in order. */
export async function* heldPages(rows: Rows, { versions }: Summary): AsyncGenerator<HeldBody[]> {
  let count = 0;
  for await (const page of versionPages(rows)) {
    const held: HeldBody[] = [];
    for (const [urlKey, row] of page) for (const version of heldIn(urlKey, row)) held.push(version);
    if ((count += held.length) > versions) break;
    yield held;
  }
  if (count !== versions) throw rows.catalog.corrupt('rows are missing');
}

/** Those of the keys that are held. Keys that come by URL and ordinal give versions in that order. */
export async function* chosenPages(rows: Rows, keys: Iterable<VersionKey>): AsyncGenerator<HeldBody[]> {
  const page: VersionKey[] = [];
  for (const { urlKey, digest } of keys)
    if (page.push({ urlKey, digest }) === ROWS_PER_READ) yield await heldAmong(rows, page.splice(0));
  if (page.length > 0) yield await heldAmong(rows, page);
}

async function heldAmong(rows: Rows, keys: VersionKey[]): Promise<HeldBody[]> {
  const wanted = new Set(keys.map(nameOf));
  const excerpts = new Map((await excerptsOf(rows, keys)).map((row, index) => [keys[index]!.urlKey, row]));
  return [...excerpts]
    .flatMap(([urlKey, row]) => (row ? heldIn(urlKey, row) : []))
    .filter((version) => wanted.has(nameOf(version)));
}

/** An object for each, so it is for a few. It leaves out keys that are not held. */
export async function readChosen(rows: Rows, keys: readonly VersionKey[]): Promise<HeldBody[]> {
  const versions: HeldBody[] = [];
  for await (const page of chosenPages(rows, keys)) versions.push(...page);
  return versions;
}
