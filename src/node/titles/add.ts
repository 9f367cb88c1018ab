/** Defines the AUs of a title list. */

import { inParallel } from '../../audit/packing.ts';
import { originOf } from '../../collect/url.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import { Slices } from '../../slices.ts';
import { counted } from '../../words.ts';
import { defineAu } from '../aus.ts';
import type { Job, Started } from '../jobs.ts';
import type { Node } from '../node.ts';
import { Library } from '../plugins/library.ts';
import type { NewAu, Synced, TitleList, TitlesAdded } from '../shapes.ts';
import { planOf } from './plan.ts';

/** Each waits for the disk. */
const DEFINED_AT_ONCE = 16;
/** As many as the schedule runs. */
const COLLECTED_AT_ONCE = 2;

export async function addTitles(node: Node, list: TitleList, by: string, job: Job): Promise<TitlesAdded> {
  const { surroundings, sharing, work } = node;
  if (surroundings.isRecovering() && !list.dryRun)
    throw new QuorateError(
      'unavailable',
      'The node is still asking its peers for its AUs.',
      'Add the list when the recovery has ended.',
    );
  const engine = await node.engine();
  const { store } = engine;
  const { entries, warnings } = await planOf(
    list,
    await Library.open(surroundings.home),
    (id) => store.evenRemoved(id)?.summary,
  );
  const aus: TitlesAdded['aus'] = entries.map(({ line, au: { id = null, title, url, kbart } }) => ({
    line,
    id,
    title,
    source: url.split('#')[0]!,
    kbart,
    isNew: id === null || !store.archive(id),
  }));
  const each = async (
    width: number,
    step: (au: NewAu, row: (typeof aus)[number]) => Promise<void>,
  ): Promise<void> => {
    let done = 0;
    const slices = new Slices();
    await inParallel([...entries.keys()], width, async (index) => {
      if (slices.isSpent()) await slices.next();
      job.signal.throwIfAborted();
      await step(entries[index]!.au, aus[index]!);
      job.update({ done: ++done, total: entries.length });
    });
  };
  if (!list.dryRun) {
    await store.volume.requireAvailable();
    await each(DEFINED_AT_ONCE, async ({ id, url, ...au }) => {
      if (id !== undefined)
        await defineAu(engine, { ...au, id, source: url, typed: originOf(url), undiscovered: true });
    });
    if (entries.some(({ au }) => store.archive(au.id ?? '')?.summary.offered)) await sharing.announce();
    const before = new Set(store.archives());
    await each(COLLECTED_AT_ONCE, async (au, row) => {
      if (au.id !== undefined && !(list.collect && engine.upstream.isFollowed(engine.archive(au.id).summary)))
        return;
      try {
        // Only its source can tell the id of a row that has none.
        const synced = await resultOf(
          au.id === undefined ? work.add(au, by) : await work.sync(au.id, {}, by),
          node,
          by,
          job,
        );
        if (row.id === null)
          Object.assign(row, { id: synced.id, isNew: !before.has(engine.archive(synced.id)) });
        if (synced.failed > 0) row.error = `${counted(synced.failed, 'resource')} failed`;
      } catch (error) {
        job.signal.throwIfAborted();
        row.error = messageOf(error);
      }
    });
  }
  const added = aus.filter(({ isNew, id }) => isNew && (list.dryRun || id !== null)).length;
  const existing = aus.filter(({ isNew }) => !isNew).length;
  return { added, existing, failed: aus.filter(({ error }) => error).length, aus, warnings };
}

/** Cancelling the list's job cancels the one that it waits for. */
async function resultOf(
  { id, result }: Started<Synced>,
  node: Node,
  by: string,
  { signal }: Job,
): Promise<Synced> {
  const { jobs } = node.surroundings;
  const cancel = (): void => void (jobs.show(id).endedAt ?? jobs.cancel(id, by));
  signal.addEventListener('abort', cancel);
  return result.finally(() => signal.removeEventListener('abort', cancel));
}
