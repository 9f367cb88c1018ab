/** Copies segments between the home volume and a depot. */
import { chmod, mkdir, open, stat, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, QuorateError } from '../../errors.ts';
import { readAt, syncFolder } from '../../files.ts';
import { markAsInDoubt } from '../darkening.ts';
import { isSegmentKey, keyOf } from '../names.ts';
import { segmentSizes, type SegmentLengths } from '../segments.ts';
import { blaming, DepotError, piecesOf, theDepot, type Depot, type Supply } from './depot.ts';
import type { Depots } from './depots.ts';

const PIECE_BYTES = 16 * 1024 * 1024;
/** Enough to hold the signature of a journal's last entry. */
const END_BYTES = 256;

export interface Copy {
  depot: Depot;
  size: number;
}

function supplyFrom(depot: Depot, key: string): Supply {
  return async (offset, length) => {
    const bytes = await depot.read(key, offset, length).catch(blaming(key));
    if (bytes?.length === length) return bytes;
    throw new DepotError(`${theDepot(depot)} did not give all of ${key}.`, 'Check it, and try again.');
  };
}

async function areAlike(one: Supply, other: Supply, length: number): Promise<boolean> {
  for (const piece of piecesOf(0, length, PIECE_BYTES)) {
    const [ours, theirs] = await Promise.all([one(...piece), other(...piece)]);
    if (!ours.equals(theirs)) return false;
  }
  return true;
}

async function putAndCompare(depot: Depot, key: string, length: number, supply: Supply): Promise<void> {
  await depot.put(key, length, supply);
  if ((await depot.size(key)) === length && (await areAlike(supply, supplyFrom(depot, key), length))) return;
  await depot.remove(key);
  throw new DepotError(
    `${theDepot(depot)} gave back other bytes than it was sent for ${key}.`,
    'Nothing was dropped. Check its disk or object store.',
  );
}

/** Through a link or a second mount it would pass every comparison, and then be dropped. */
async function requireApart(file: FileHandle, path: string, depot: Depot, key: string): Promise<void> {
  if (!depot.path) return;
  const ours = await file.stat({ bigint: true });
  const theirs = await stat(join(depot.path, key), { bigint: true }).catch(() => undefined);
  if (theirs?.dev !== ours.dev || theirs.ino !== ours.ino) return;
  throw new QuorateError(
    'failed',
    `${path} and its copy in the depot at ${depot.place} are the same file.`,
    'Nothing was dropped. Undo the link or mount that joins them, or take the depot out of config.yaml.',
  );
}

/** When it resolves, the first `length` bytes of the segment have been read back from the depot. */
export async function deposit(
  depot: Depot,
  { folder, segment, length }: { folder: string; segment: string; length: number },
  signal: AbortSignal,
): Promise<void> {
  const [key, path] = [keyOf(folder, segment), join(folder, segment)];
  const file = await open(path);
  const local: Supply = async (offset, wanted) => {
    signal.throwIfAborted();
    const bytes = await readAt(file, offset, wanted).catch(messageOf);
    if (typeof bytes !== 'string' && bytes.length === wanted) return bytes;
    const problem = typeof bytes === 'string' ? bytes : 'it ends too soon';
    throw new QuorateError(
      'failed',
      `Cannot read ${path}: ${problem}.`,
      'Poll its AU, then run `quorate reclaim`.',
    );
  };
  try {
    await requireApart(file, path, depot, key);
    const [size = 0, held] = [await depot.size(key), supplyFrom(depot, key)];
    const agrees = await areAlike(local, held, Math.min(size, length));
    if (agrees && size >= length) return;
    // It may be the better one, as when the home volume has rotted or came from an old backup.
    if (!agrees) await putAndCompare(depot, `${key}.replaced-${Date.now()}`, size, held);
    await putAndCompare(depot, key, length, local);
  } finally {
    await file.close();
  }
}

/** By segment. Of two copies, the longer. */
export async function copiesOf(depots: Pick<Depots, 'list'>, folder: string): Promise<Map<string, Copy>> {
  const copies = new Map<string, Copy>();
  for await (const { key, size, depot } of depots.list(basename(folder)))
    if (isSegmentKey(key) && size > (copies.get(basename(key))?.size ?? -1))
      copies.set(basename(key), { depot, size });
  return copies;
}

/** Fetches what the home volume lacks of an AU's journal and of the segments that it has. Returns what the depots hold. */
export async function takeBack(
  depots: Pick<Depots, 'list'>,
  folder: string,
  known: SegmentLengths,
): Promise<SegmentLengths> {
  const [copies, local] = await Promise.all([copiesOf(depots, folder), segmentSizes(folder)]);
  for (const [segment, { depot, size }] of copies) {
    const from = local[segment] ?? (segment.startsWith('journal') ? 0 : size);
    if (from >= size) continue;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const [path, held] = [join(folder, segment), supplyFrom(depot, keyOf(folder, segment))];
    if (segment in local) await chmod(path, 0o600);
    const file = await open(path, 'a+', 0o600);
    try {
      // The rest of a journal that has gone another way is not ours.
      const end = [Math.max(0, from - END_BYTES), Math.min(from, END_BYTES)] as const;
      if (segment.startsWith('journal') && !(await readAt(file, ...end)).equals(await held(...end))) continue;
      // A depot lags, so a home that knows less than it does has lost what came last.
      if (segment.startsWith('journal') && size > (known[segment] ?? 0)) await markAsInDoubt(folder);
      for (const piece of piecesOf(from, size, PIECE_BYTES)) await file.writeFile(await held(...piece));
      await file.datasync();
    } finally {
      await file.close();
    }
    await Promise.all([folder, dirname(folder)].map(syncFolder));
  }
  return Object.fromEntries([...copies].map(([segment, { size }]) => [segment, size]));
}
