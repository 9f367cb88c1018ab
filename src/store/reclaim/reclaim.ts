/** Frees the space of an AU's records that have been replaced. Nothing else may add to the AU meanwhile. */
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { syncFolder } from '../../files.ts';
import { storageError, type Archive } from '../archive.ts';
import { copiesOf } from '../depots/copying.ts';
import { keyOf } from '../names.ts';
import { segmentSizes } from '../segments.ts';
import type { Store } from '../store.ts';
import { candidatesIn, Kept, planFor } from './plan.ts';
import { rewrite } from './rewrite.ts';
import { lacksNothing } from './wholeness.ts';

/** For the catalog and the journal, which go on being written. */
const SPARE_BYTES = 16 * 1024 * 1024;

export interface Freed {
  bytes: number;
  records: number;
  segments: number;
  kept: { segment: string; reason: string }[];
}

export class Reclaim {
  readonly #store: Store;
  readonly #archive: Archive;
  readonly #isDryRun: boolean;
  readonly #freed: Freed = { bytes: 0, records: 0, segments: 0, kept: [] };
  #lacksNothing: boolean | undefined;

  constructor(store: Store, archive: Archive, { dryRun = false }: { dryRun?: boolean } = {}) {
    this.#store = store;
    this.#archive = archive;
    this.#isDryRun = dryRun;
  }

  async run(signal?: AbortSignal): Promise<Freed> {
    const [store, archive] = [this.#store, this.#archive];
    const candidates = await candidatesIn(archive);
    if (candidates.size === 0) return this.#freed;
    const [local, copies] = await Promise.all([
      segmentSizes(archive.segments.folder),
      copiesOf(store.volume.depots, archive.segments.folder),
    ]);
    for (const [segment, bodies] of candidates) {
      const size = local[segment] ?? copies.get(segment)?.size;
      const before = this.#freed.segments;
      const work = async (either: AbortSignal): Promise<void> => {
        if ((copies.get(segment)?.size ?? 0) > Math.min(size ?? 0, archive.summary.segments[segment] ?? 0))
          throw new Kept('a depot has a longer copy, which a restart takes in');
        const held = await archive.segments.holding(segment, () =>
          this.#reclaim(segment, size, bodies, either).then(() => true),
        );
        if (!held) throw new Kept('it is being written to');
      };
      await store.upkeep(archive, work, signal).catch((error: unknown) => {
        signal?.throwIfAborted();
        if (!(error instanceof Kept)) throw storageError(error, archive);
        this.#freed.kept.push({ segment, reason: error.message });
      });
      // The new segments must not pile up at home. If this fails, the next round of offloading says why.
      if (!this.#isDryRun && copies.has(segment) && this.#freed.segments > before)
        await store.offloader.offload(archive, { isDue: true }, { signal }).catch(() => {});
    }
    return this.#freed;
  }

  async #reclaim(
    segment: string,
    size: number | undefined,
    bodies: number,
    signal: AbortSignal,
  ): Promise<void> {
    const archive = this.#archive;
    // A bucket may have old versions of it, which it kept at the last try.
    if (size === undefined)
      return bodies > 0 || this.#isDryRun ? undefined : this.#deleteLost(segment, signal);
    const plan = await planFor(archive, segment, signal);
    if (plan.bodies !== bodies)
      throw new Kept('it holds a body whose record is damaged and not yet repaired');
    if (plan.freedBytes <= 0) return;
    if (plan.gaps > 0 && !(this.#lacksNothing ??= await lacksNothing(archive, signal)))
      throw new Kept('it has a rotten stretch, which may hold something that the AU lacks');
    if (!this.#isDryRun) {
      if (plan.isWorthKeeping) {
        if ((await this.#store.volume.space()).freeBytes < size - plan.freedBytes + SPARE_BYTES)
          throw new Kept('the home volume has no room for a copy of the rest of it');
        await rewrite(archive, plan, signal);
      }
      await this.#delete(segment, signal);
    }
    this.#freed.segments++;
    this.#freed.records += plan.dropped.size + plan.gaps;
    this.#freed.bytes += plan.isWorthKeeping ? plan.freedBytes : size;
  }

  async #delete(segment: string, signal: AbortSignal): Promise<void> {
    const { segments, facilities } = this.#archive;
    await this.#store.syncCatalog();
    await facilities.hashers.retire(segments.folder, segment, signal);
    await facilities.volume.requireAvailable();
    const remains = await facilities.volume.depots.erase(keyOf(segments.folder, segment));
    await rm(join(segments.folder, segment), { force: true });
    await syncFolder(segments.folder);
    // The segment stays in the catalog, so that the next run tries again.
    if (remains) throw new Kept(remains.reason);
    await this.#forget(segment);
  }

  /** Those versions may be the last copy of something that is damaged. */
  async #deleteLost(segment: string, signal: AbortSignal): Promise<void> {
    if (this.#archive.summary.damagedBodies === 0) await this.#delete(segment, signal);
  }

  #forget(segment: string): Promise<void> {
    return this.#archive.commit(({ summary }) => {
      delete summary.segments[segment];
    });
  }
}
