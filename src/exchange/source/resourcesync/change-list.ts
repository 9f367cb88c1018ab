/** The AU's chronicle as change lists, which reach back to its beginning. A part that is closed never changes. */
import { notFound, type Visit } from '../../../access/visit.ts';
import { pagesOf } from '../../../audit/packing.ts';
import { writeChangeList, writeIndex, type Times } from '../../../collect/resourcesync/write.ts';
import type { Archive } from '../../../store/archive.ts';
import type { Rows } from '../../../store/catalog.ts';
import { changeKey, type Chronicle } from '../../../store/chronicle.ts';
import { versionsNamed } from '../../../store/history.ts';
import { capabilityListOf, folderOf } from '../places.ts';
import { Entries, filled, sendList } from './documents.ts';

const ROWS_PER_READ = 50;

export function sendChangeList(visit: Visit, archive: Archive, part: number | undefined): Promise<void> {
  const folder = folderOf(visit.base, archive);
  const up = capabilityListOf(visit.base, archive);
  return archive.frozen(async (rows) => {
    const summary = (await rows.get('summary', ['']))[0]!;
    const { chronicle } = summary;
    if ((part ?? 0) > chronicle.lastPart) throw notFound();
    await sendList(visit, summary, async () => {
      if (part === undefined && chronicle.lastPart > 0) {
        const spans = await spansOf(rows, chronicle, 0, chronicle.lastPart);
        const parts = spans.map((span, index) => ({ url: `${folder}changelist-${index + 1}.xml`, ...span }));
        return [writeIndex('changelist', parts, { up, from: chronicle.since })];
      }
      const [span] = await spansOf(rows, chronicle, part ?? 0, part ?? 0);
      const index = part === undefined ? undefined : `${folder}changelist.xml`;
      return filled(
        writeChangeList([], { up, index, ...span }),
        changesIn(rows, part ?? 0, new Entries(folder)),
      );
    });
  });
}

/** One part gives way to the next just before that one's first change. */
async function spansOf(rows: Rows, { since }: Chronicle, first: number, last: number): Promise<Times[]> {
  const keys = Array.from({ length: last - first + 2 }, (_, index) => changeKey(first + index, 0));
  const starts: (number | undefined)[] = [];
  for (const page of pagesOf(keys, ROWS_PER_READ))
    for (const row of await rows.get('change', page)) starts.push(row && row.at - 1);
  if (first === 0) starts[0] = since;
  return starts.slice(0, -1).map((from, index) => ({ from, until: starts[index + 1] }));
}

async function* changesIn(rows: Rows, part: number, entries: Entries): AsyncGenerator<string> {
  for (let offset = 0; ;) {
    const [row] = await rows.get('change', [changeKey(part, offset)]);
    if (!row) return;
    const { at, changes } = row;
    const found = await versionsNamed(
      rows,
      changes.map(([, urlKey, ordinal]) => ({ urlKey, ordinal })),
    );
    const written = changes.map(([kind, urlKey], index) => {
      const { row: urlRow, version } = found[index]!;
      return entries.of(urlKey, urlRow!.url, at, version, kind);
    });
    yield written.join('');
    offset += changes.length;
  }
}
