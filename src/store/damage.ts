/** The versions that a damaged body is of. One body can have very many, so all but the first few have rows of their own. */
import type { Damage } from '../audit/ports.ts';
import type { Rows } from './catalog.ts';
import { seqKey, type DamageRow, type Sharer } from './rows.ts';

const MOST_IN_ROW = 16;

export function sharerKey(sha256: string, { ordinal }: Sharer): string {
  return sha256 + seqKey(ordinal);
}

/** The body's row after a finding, and the sharers that it has no room for. */
export function withSharers(
  known: DamageRow | undefined,
  { chunks, versions }: DamageRow,
): { row: DamageRow; rest: Sharer[] } {
  const all = [...new Map([...(known?.versions ?? []), ...versions].map((v) => [v.ordinal, v])).values()];
  const rest = all.splice(MOST_IN_ROW);
  return { row: { chunks, versions: all, hasMore: rest.length > 0 || known?.hasMore }, rest };
}

export function sharerPages(rows: Rows, sha256: string): AsyncGenerator<[string, Sharer][]> {
  return rows.between('sharer', { gte: sha256, lt: `${sha256}~` });
}

/** Whether the body's damage is known to be that of all these versions. */
export async function listsAll(
  rows: Rows,
  sha256: string,
  row: DamageRow,
  sharers: Sharer[],
): Promise<boolean> {
  const others = sharers.filter(({ ordinal }) => !row.versions.some((known) => known.ordinal === ordinal));
  if (others.length === 0 || !row.hasMore) return others.length === 0;
  const keys = others.map((sharer) => sharerKey(sha256, sharer));
  return !(await rows.get('sharer', keys)).includes(undefined);
}

/** All that an AU has. Give it frozen rows. */
export async function damageIn(rows: Rows): Promise<Damage[]> {
  const damage: Damage[] = [];
  for await (const page of rows.pages('damage'))
    for (const [sha256, { chunks, versions, hasMore }] of page) {
      for (const sharer of versions) damage.push({ ...sharer, chunks });
      if (!hasMore) continue;
      for await (const more of sharerPages(rows, sha256))
        for (const [, sharer] of more) damage.push({ ...sharer, chunks });
    }
  return damage;
}
