/** What the node really holds, as KBART's rows. */
import { inSlices } from '../../slices.ts';
import type { Summary } from '../../store/rows.ts';
import { lineOf } from '../collections.ts';
import type { Engine } from '../engine.ts';
import { kbartOf } from '../plugins/compile.ts';
import { Library } from '../plugins/library.ts';
import { nameOf } from '../plugins/parameters.ts';
import { readerOf } from '../plugins/template.ts';
import type { Holdings } from '../shapes.ts';
import { hasGaps } from '../status/gaps.ts';
import { importerOf } from '../transfer/importer.ts';
import { FIRST_ISSUE, KBART_COLUMNS, LAST_ISSUE, type Kbart } from './kbart.ts';

const SPAN: readonly string[] = [...FIRST_ISSUE, ...LAST_ISSUE];
const ABOUT_TITLE = KBART_COLUMNS.filter((column) => !SPAN.includes(column));

/** Years that follow one another, and are held alike, are one row. */
export async function holdingsOf(
  { store, board, surroundings }: Engine,
  collection: string | undefined,
): Promise<Holdings> {
  const recognise = await recogniserOf(await Library.open(surroundings.home));
  const byTitle = new Map<string, Kbart[]>();
  let omitted = 0;
  await inSlices(store.archives(), ({ summary }) => {
    if (collection !== undefined && !lineOf(summary.in).includes(collection)) return;
    if (summary.resources === 0 || summary.damagedBodies >= summary.bodies) {
      omitted++;
      return;
    }
    const row = rowOf(summary, summary.kbart ?? recognise(summary.source), board.isSyncing(summary.id));
    const key = ABOUT_TITLE.map((column) => row[column]).join('\t');
    if (!byTitle.get(key)?.push(row)) byTitle.set(key, [row]);
  });
  const titles: Kbart[] = [];
  await inSlices([...byTitle.keys()].sort(), (key) => titles.push(...joined(byTitle.get(key)!)));
  return { titles, omitted };
}

/** An AU that came by an offer has no KBART of its own, but a plugin may know its start page. */
async function recogniserOf(library: Library): Promise<(source: string) => Kbart> {
  const plugins = (await Promise.all(library.names.map((name) => library.load(name).catch(() => [])))).flat();
  const readers = plugins.map((plugin) => ({
    plugin,
    read: readerOf(plugin.start[0]!, plugin.parameters, 'whole'),
  }));
  return (source) => {
    if (importerOf(source)) return {};
    const url = source.split('#', 1)[0]!;
    const found = readers.map(({ plugin, read }) => kbartOf(plugin, read(url) ?? {}) as Kbart);
    return { title_url: url, ...found.find((kbart) => kbart.date_first_issue_online) };
  };
}

function rowOf(summary: Summary, kbart: Kbart, isSyncing: boolean): Kbart {
  const { id, title, open, damagedBodies } = summary;
  const isWhole = damagedBodies === 0 && !hasGaps(summary, isSyncing);
  // An embargo is the publisher's, and says nothing of what is here.
  const { embargo_info: _, ...known } = kbart;
  const isYearOfTitle = kbart.title_url && kbart.date_first_issue_online;
  const ownName = title?.replace(` (${kbart.date_first_issue_online})`, '');
  return {
    publication_title: ownName ?? (isYearOfTitle ? nameOf(kbart.title_url!) : id),
    publication_type: kbart.date_monograph_published_online || kbart.first_author ? 'monograph' : 'serial',
    coverage_depth: 'fulltext',
    access_type: open ? 'F' : 'P',
    ...known,
    ...(!isWhole && {
      coverage_depth: 'selected articles',
      notes: 'Part of it is not held, or its last sync failed.',
    }),
  };
}

function joined(rows: Kbart[]): Kbart[] {
  const yearOf = (date: string | undefined): number => Number.parseInt(date ?? '');
  const spans: Kbart[] = [];
  for (const row of rows.sort(
    (a, b) => yearOf(a.date_first_issue_online) - yearOf(b.date_first_issue_online),
  )) {
    const last = spans.at(-1);
    const end = last?.date_last_issue_online;
    // Only whole years meet: a span that ends in June leaves a gap.
    const meets = end?.length === 4 && row.date_first_issue_online === String(yearOf(end) + 1);
    if (!last || !meets) spans.push(row);
    else {
      for (const column of LAST_ISSUE) delete last[column];
      for (const column of LAST_ISSUE) if (row[column]) last[column] = row[column];
    }
  }
  return spans;
}
