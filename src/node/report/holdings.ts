/** The versions that an AU holds. */
import type { Archive } from '../../store/archive.ts';
import { versionPages, versionsNamed } from '../../store/history.ts';
import { firstSightingsIn, type Observation, type UrlRow, type VersionRow } from '../../store/rows.ts';
import type { Subject } from './subject.ts';

export interface Holding {
  row: UrlRow;
  version: VersionRow;
  first: Observation | undefined;
  damaged: boolean;
}

/** Its identifier in PREMIS, for the AU or for one of its versions. */
export function objectIdOf({ rows }: Archive, ordinal?: number): string {
  return `au-${rows.auKey}${ordinal === undefined ? '' : `-v${ordinal}`}`;
}

export async function* holdingsOf({ signal }: Subject, { rows, summary }: Archive): AsyncGenerator<Holding> {
  let count = 0;
  for await (const page of versionPages(rows)) {
    signal.throwIfAborted();
    const held = page.flatMap(([, row]) => {
      const firsts = firstSightingsIn(row);
      return row.versions.map((version) => ({ row, version, first: firsts.get(version.ordinal) }));
    });
    const damage =
      summary.damagedBodies > 0
        ? await rows.get(
            'damage',
            held.map(({ version }) => version.sha256),
          )
        : [];
    for (const [index, holding] of held.entries()) yield { ...holding, damaged: damage[index] !== undefined };
    count += held.length;
  }
  // An inventory with rows left out must not be signed as whole.
  if (count !== summary.versions) throw rows.catalog.corrupt('rows are missing');
}

export interface Named {
  url?: string;
  sha256?: string;
  ordinal?: number;
}

/** The journal knows a version by hashes or by its ordinal. People need its URL and its SHA-256. */
export async function namesOf(
  { rows }: Archive,
  keys: { urlKey: string; digest?: string; ordinal?: number }[],
): Promise<Named[]> {
  const found = await versionsNamed(rows, keys);
  return found.map(({ row, version }) => ({
    url: row?.url,
    sha256: version?.sha256,
    ordinal: version?.ordinal,
  }));
}
