/** What an AU has been through lately, so that a slow collapse adds up. It is all read from the catalog. */
import { DAY_MS } from '../../../audit/rules.ts';
import type { Archive } from '../../../store/archive.ts';
import { excerptAfter, excerptAt } from '../../../store/history.ts';
import { servedIn, type UrlRow, type VersionRow } from '../../../store/rows.ts';

const REMEMBERED_MS = 180 * DAY_MS;
/** Of the chronicle, each with some thousands of changes. */
const PARTS_READ = 4;
/** A page that has given way to another is seldom as long as it was, and most edits change its length by less. */
const LEAST_RESIZING = 0.02;

/** What the operator has accepted is not held against the source again. */
export function rememberedSince({ summary }: Archive): number {
  return Math.max(Date.now() - REMEMBERED_MS, summary.acceptedAt ?? 0);
}

/** How far losses have shrunk the AU from its largest. What a sync withdrew or moved is no loss. */
export async function shrinkageOf(archive: Archive): Promise<number> {
  const since = rememberedSince(archive);
  let [shrinkage, most] = [0, 0];
  const options = { cursor: undefined, step: 500, backwards: true };
  for await (const [, happening] of archive.rows.from('happening', options)) {
    if (happening.at <= since) break;
    if (happening.type !== 'sync') continue;
    const { deleted, created, lost = 0 } = happening;
    most = Math.max(most, (shrinkage += Math.min(deleted - created, lost)));
  }
  return most;
}

/** The version that was served at that time, or else the first after it. */
export async function firstServedSince(
  { rows }: Archive,
  current: UrlRow,
  since: number,
): Promise<VersionRow | undefined> {
  const served = servedIn(await excerptAt(rows, current, since), since);
  if (served) return served;
  const row = await excerptAfter(rows, current, since);
  const first = row.observations.find(({ at, ordinal }) => at > since && ordinal !== undefined);
  return first && servedIn(row, first.at);
}

/** The URLs that have lately been given a version of another length, the latest first. */
export async function* replacedLately(archive: Archive): AsyncGenerator<UrlRow> {
  const since = rememberedSince(archive);
  const { lastPart } = archive.summary.chronicle;
  const seen = new Set<string>();
  for (let part = lastPart; part >= 0 && part > lastPart - PARTS_READ; part--) {
    const rows = [];
    for await (const page of archive.rows.between('change', { gte: `${part}:`, lt: `${part};` }))
      rows.push(...page.map(([, row]) => row));
    for (const { at, changes } of rows.sort((a, b) => b.at - a.at)) {
      if (at <= since) return;
      const urlKeys = changes.flatMap(([kind, urlKey]) =>
        kind === 'updated' && seen.size < seen.add(urlKey).size ? urlKey : [],
      );
      for (const row of await archive.rows.get('url', urlKeys)) {
        const [now, then] = [servedIn(row), await firstServedSince(archive, row!, since)];
        if (now && then && Math.abs(now.length - then.length) > LEAST_RESIZING * then.length) yield row!;
      }
    }
  }
}

/** It stops counting at `limit`. */
export async function servesFewerThan(
  archive: Archive,
  limit: number,
  isCounted: (version: VersionRow) => boolean,
): Promise<boolean> {
  let count = 0;
  for await (const page of archive.rows.pages('url')) {
    for (const [, row] of page) {
      const version = servedIn(row);
      if (version && isCounted(version) && ++count >= limit) return false;
    }
  }
  return true;
}
