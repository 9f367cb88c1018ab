/** Every capture of every URL, across AUs, in the order of a CDX file. */
import { REDIRECT_TYPE } from '../collect/redirect.ts';
import { surtOf } from '../collect/surt.ts';
import type { KeySpan, Rows, Write } from './catalog.ts';
import { sha256 } from './digests.ts';
import { versionsNamed, widen, type Sought } from './history.ts';
import type { JournalEvent, ObserveEvent, VersionRecord } from './journal.ts';
import { seqKey, type Observation } from './rows.ts';

const PREFIX = 'c';
const TIE_DIGITS = 8;

export interface CaptureRow extends Pick<
  VersionRecord,
  'sha256' | 'length' | 'mediaType' | 'charset' | 'original'
> {
  auKey: string;
  url: string;
  at: number;
}

/** YYYYMMDDhhmmss and milliseconds. Each request needs several, and `toISOString` takes five times as long. */
export function digitsOf(at: number): string {
  const date = new Date(at);
  const day = date.getUTCFullYear() * 1e4 + (date.getUTCMonth() + 1) * 100 + date.getUTCDate();
  const time =
    date.getUTCHours() * 1e7 +
    date.getUTCMinutes() * 1e5 +
    date.getUTCSeconds() * 1e3 +
    date.getUTCMilliseconds();
  return String(day).padStart(8, '0') + String(time).padStart(9, '0');
}

export async function captureWrites(rows: Rows, seq: number, events: JournalEvent[]): Promise<Write[]> {
  const { auKey } = rows;
  const sightings = [
    ...events.filter((event) => event.type === 'observe'),
    ...(await bereftIn(rows, events)),
  ];
  const writes = sightings.flatMap(({ url, at, by, version }): Write[] => {
    // A shelved version was never served, and a deletion is no capture.
    if (!by || !version) return [];
    const { length, mediaType, charset, original } = version;
    // Captures of one moment are in the order that `placeFor` gives them.
    const rank = `${Number(mediaType !== REDIRECT_TYPE)}${version.sha256.slice(0, TIE_DIGITS)}`;
    const key = `${PREFIX}${surtOf(url)} ${digitsOf(at)}${rank}${sha256(auKey + url).slice(0, 2 * TIE_DIGITS)}`;
    const value: CaptureRow = {
      auKey,
      url,
      at,
      sha256: version.sha256,
      length,
      mediaType,
      charset,
      original,
    };
    return [{ table: 'lookup', key, value }];
  });
  if (writes.length === 0) return [];
  return [...writes, { table: 'filed', key: PREFIX + seqKey(seq), value: writes.map(({ key }) => key) }];
}

/** The captures of versions that have lost their originals, as they now stand. Readers then get the masked form. */
async function bereftIn(rows: Rows, events: JournalEvent[]): Promise<Omit<ObserveEvent, 'type'>[]> {
  const losses = events.filter((event) => event.type === 'original-lost');
  if (losses.length === 0) return [];
  const found = await versionsNamed(rows, losses);
  const sightings = (index: number): Observation[] =>
    found[index]!.row?.observations.filter(({ ordinal }) => ordinal === losses[index]!.ordinal) ?? [];
  const sought = losses.map(({ urlKey }, index): Sought => {
    const seen = sightings(index);
    return { urlKey, during: seen[0] && [seen[0].at, seen.at(-1)!.at] };
  });
  await widen(
    rows,
    sought,
    found.map(({ row }) => row),
  );
  return found.flatMap(({ row, version }, index) =>
    sightings(index).map(({ at, by }) => ({ url: row!.url, at, by, version })),
  );
}

export function surtIn(key: string): string {
  return key.slice(PREFIX.length, key.lastIndexOf(' '));
}

export async function* capturesIn(
  rows: Rows,
  span: KeySpan,
): AsyncGenerator<[surt: string, row: CaptureRow][]> {
  for await (const page of rows.between('lookup', { ...span, gte: PREFIX + span.gte, lt: PREFIX + span.lt }))
    yield page.map(([key, row]) => [surtIn(key), row as CaptureRow]);
}
