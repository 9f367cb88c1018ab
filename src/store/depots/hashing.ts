/** Gets the bytes of a hashing task from a depot. */
import { dirname, join } from 'node:path';
import { inParallel } from '../../audit/packing.ts';
import { ITEM_FIELDS, type Fetched, type PassResult, type PassTask } from '../hash-tasks.ts';
import { keyOf } from '../names.ts';
import { RECORD_END } from '../warc-record.ts';
import type { Depots } from './depots.ts';

/** A request costs more than this many bytes that nobody wants. */
const BRIDGED_BYTES = 128 * 1024;
const MAX_BRIDGED_BYTES = 8 * 1024 * 1024;
const READS_AT_ONCE = 4;

/** Undefined if the segment is lost. */
export function hashInDepot(
  depots: Depots,
  task: PassTask,
  run: (task: PassTask) => Promise<PassResult>,
): Promise<PassResult | undefined> {
  const key = keyOf(task.folder, task.segment);
  return depots.withHolder(key, async (depot) => {
    if (depot.path) {
      const result = await run({ ...task, folder: join(depot.path, dirname(key)) });
      if (result.isAbsent) return undefined;
      // The disk may have gone away in the middle.
      if (result.faults.some(Boolean)) await depots.requireStillThere(depot);
      return result;
    }
    const [spans, fetched] = [spansOf(task.items), [] as Fetched[]];
    await inParallel(spans, READS_AT_ONCE, async ({ start, end }) => {
      const bytes = await depot.read(key, start, end - start);
      if (bytes) fetched.push({ start, bytes });
    });
    return fetched.length < spans.length ? undefined : run({ ...task, fetched });
  });
}

function spansOf(items: Float64Array): { start: number; end: number }[] {
  const spans: { start: number; end: number }[] = [];
  let bridged = 0;
  for (let at = 0; at < items.length; at += ITEM_FIELDS) {
    const start = items[at]!;
    const end = start + items[at + 1]! + items[at + 2]! + items[at + 3]! * RECORD_END.length;
    const last = spans.at(-1);
    const gap = last ? Math.max(0, start - last.end) : Infinity;
    if (last && gap <= Math.min(BRIDGED_BYTES, MAX_BRIDGED_BYTES - bridged)) {
      bridged += gap;
      last.end = Math.max(last.end, end);
    } else spans.push({ start, end });
  }
  return spans;
}
