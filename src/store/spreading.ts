/**
 * How a long history lies in the catalog: a row for each version and for each observation, and aliases that find a
 * version by its digests. `history.ts` reads excerpts of it, a transaction changes them, and this writes them back.
 */
import { groupedBy } from '../audit/packing.ts';
import { REDIRECT_TYPE } from '../collect/redirect.ts';
import type { Rows, Write } from './catalog.ts';
import type { Sought } from './history.ts';
import { rankOf, seqKey, versionAt, type Observation, type UrlRow } from './rows.ts';

/** Versions and observations together. Up to here, one row is quicker to write and to read than many. */
const MOST_IN_ONE_ROW = 64;
const TIME_DIGITS = 16;
const ALIASES = ['sha256', 'digest', 'original'] as const;

export type Excerpt = Pick<UrlRow, 'versions' | 'observations'>;

export function versionKey(urlKey: string, ordinal: number): string {
  return urlKey + seqKey(ordinal);
}

/** Empty if no digest is given. */
export function aliasKey(sought: Sought): string {
  const kind = ALIASES.find((each) => sought[each] !== undefined);
  return kind ? sought.urlKey + kind[0]! + sought[kind]! : '';
}

export function timeKey(urlKey: string, at: number): string {
  return urlKey + String(Math.max(0, at)).padStart(TIME_DIGITS, '0');
}

export function observationKey(urlKey: string, at: number, ordinal: number | undefined): string {
  return `${timeKey(urlKey, at)}${ordinal ?? ''}`;
}

export function isLong({ spread, versions, observations }: UrlRow): boolean {
  return spread !== undefined || versions.length + observations.length > MOST_IN_ONE_ROW;
}

/** Adds pieces of a long history to an excerpt of it. What the excerpt has already is newer, and stays. */
export function takeIn(row: UrlRow, pieces: Excerpt[]): void {
  numberNew(row);
  const all = [...pieces, row];
  const versions = new Map(all.flatMap((each) => each.versions).map((one) => [one.ordinal, one]));
  const observations = new Map(all.flatMap((each) => each.observations).map((one) => [one.serial, one]));
  const rank = ({ ordinal = -1 }: Observation): string => rankOf(versions.get(ordinal));
  row.versions = [...versions.values()].sort((a, b) => a.ordinal - b.ordinal);
  row.observations = [...observations.values()].sort(
    (a, b) =>
      a.at - b.at ||
      (a.run ?? 0) - (b.run ?? 0) ||
      Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)) ||
      a.serial! - b.serial!,
  );
}

/** The rows for an excerpt that has changed, or for a whole history that has just grown long. */
export async function spreadOut(rows: Rows, urlKey: string, row: UrlRow): Promise<Write[]> {
  const observations = numberNew(row);
  const writes: Write[] = [];
  const byVersion = groupedBy(row.observations, ({ ordinal }) => ordinal);
  const pieces = new Map<number | undefined, Excerpt>();
  for (const version of row.versions) {
    const { ordinal, sha256, digest, original } = version;
    const seen = byVersion.get(ordinal) ?? [];
    const landmarks = new Set([seen[0], seen.find(({ by }) => by === 'source'), seen.at(-1)]);
    const piece = { versions: [version], observations: [...landmarks].filter((one) => one !== undefined) };
    pieces.set(ordinal, piece);
    writes.push({ table: 'version', key: versionKey(urlKey, ordinal), value: piece });
    for (const name of [{ sha256 }, { digest }, ...(original ? [{ original: original.sha256 }] : [])])
      writes.push({ table: 'alias', key: aliasKey({ urlKey, ...name }), value: ordinal });
  }

  const added = groupedBy(
    row.observations.filter(({ serial }) => serial! >= (row.spread?.observations ?? 0)),
    ({ at, ordinal }) => observationKey(urlKey, at, ordinal),
  );
  const stored = await rows.get('observation', [...added.keys()]);
  [...added].forEach(([key, alike], index) =>
    writes.push({ table: 'observation', key, value: [...(stored[index] ?? []), ...alike] }),
  );

  const latest = latestIn(row);
  const least: UrlRow = { ...row, versions: [], observations: latest, spread: { observations } };
  takeIn(
    least,
    [...latest, ...row.versions.slice(-1)].flatMap(({ ordinal }) => pieces.get(ordinal) ?? []),
  );
  writes.push({ table: 'url', key: urlKey, value: least });
  return writes;
}

/** The last observation, the last of this node's own, and the last of some content. */
function latestIn(row: UrlRow): Observation[] {
  const isContent = ({ ordinal }: Observation): boolean =>
    (versionAt(row, ordinal)?.mediaType ?? REDIRECT_TYPE) !== REDIRECT_TYPE;
  return [() => true, ({ by }: Observation) => by !== 'peers', isContent].flatMap(
    (fits) => row.observations.findLast(fits) ?? [],
  );
}

/** Gives new observations what it takes to sort them back into their places. Returns how many the history has. */
function numberNew(row: UrlRow): number {
  const { observations, spread } = row;
  let count = observations.reduce(
    (most, { serial = -1 }) => Math.max(most, serial + 1),
    spread?.observations ?? 0,
  );
  const rank = ({ ordinal }: Observation): string => rankOf(versionAt(row, ordinal));
  observations.forEach((observation, index) => {
    if (observation.serial !== undefined) return;
    observation.serial = count++;
    const before = observations[index - 1];
    if (before?.at === observation.at)
      observation.run = rank(before) > rank(observation) ? (before.run ?? 0) + 1 : before.run;
  });
  return count;
}
