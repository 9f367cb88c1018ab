/** `quorate reclaim`: purges the AUs that were removed, and drops replaced records from the others. */
import type { Archive } from '../store/archive.ts';
import { folderNameOf } from '../store/names.ts';
import type { Retained } from '../store/purges.ts';
import { Reclaim } from '../store/reclaim/reclaim.ts';
import type { Engine } from './engine.ts';
import type { Job } from './jobs.ts';
import type * as shapes from './shapes.ts';

export async function reclaim(
  engine: Engine,
  { au, dryRun = false }: shapes.ReclaimRequest,
  job: Job,
): Promise<shapes.Reclaimed> {
  const { store, turns, surroundings } = engine;
  await store.volume.requireReadable();
  const { purges } = store;
  const begun = (await purges.unfinished()).filter((name) => au === undefined || name === folderNameOf(au));
  const all: Archive[] =
    au === undefined
      ? [...store.keys()].flatMap((auKey) => store.withKey(auKey) ?? [])
      : begun.length > 0
        ? []
        : [store.evenRemoved(au) ?? engine.archive(au)];
  const result: shapes.Reclaimed = { dryRun, bytes: 0, purged: [], records: 0, segments: 0, kept: [] };
  const notePurge = (id: string, folder: string, bytes: number, retained: Retained | undefined): void => {
    if (retained) result.kept.push({ au: id, segment: `${folder}/`, reason: retained.reason });
    else {
      result.purged.push(id);
      result.bytes += bytes;
    }
  };
  for (const name of begun) {
    const before = await purges.retained(name);
    notePurge(before?.au ?? name, name, 0, dryRun ? before : await purges.finish(name));
  }
  const removed = new Set(all.filter(({ brief }) => brief.removed));
  // They go first, since rewriting needs room.
  for (const archive of new Set([...removed, ...all])) {
    const { id } = archive.brief;
    const inTurn = async (signal: AbortSignal): Promise<void> => {
      if (store.evenRemoved(id) !== archive) return;
      if (!archive.brief.removed) {
        const { kept, ...freed } = await new Reclaim(store, archive, { dryRun }).run(signal);
        for (const count of ['bytes', 'records', 'segments'] as const) result[count] += freed[count];
        result.kept.push(...kept.map((segment) => ({ au: id, ...segment })));
      } else if (removed.has(archive)) {
        // One that was removed after the operator asked is not what they asked for.
        const bytes = Object.values(archive.summary.segments).reduce((sum, length) => sum + length, 0);
        if (!dryRun) await store.purge(archive);
        const folder = folderNameOf(id);
        notePurge(id, folder, bytes, await purges.retained(folder));
      }
      job.update({ done: result.bytes });
    };
    await turns.run(id, inTurn, job);
  }
  if (!dryRun) surroundings.log.warn({ ...result, kept: result.kept.length }, 'reclaimed space');
  return result;
}
