/** The long tasks that an operator can ask for. Each is a job. `by` names the token that asks. */
import type { PollKind } from '../audit/ledger.ts';
import { isOpen } from '../collect/crawl/windows.ts';
import { isCrawl } from '../collect/locator.ts';
import { originOf } from '../collect/url.ts';
import { QuorateError } from '../errors.ts';
import type { Definition } from '../store/journal.ts';
import type { Volume } from '../store/volume.ts';
import { defineAu, defineFromPeer, isSameCrawl, locatorOf } from './aus.ts';
import { changed } from './collections.ts';
import type { EngineHolder } from './engine-holder.ts';
import type { Engine } from './engine.ts';
import type { Job, Started } from './jobs.ts';
import type { Recovery } from './recovery/recovery.ts';
import type * as shapes from './shapes.ts';
import type { Sharing } from './sharing.ts';
import type { Trip, Wanted } from './sources/visit.ts';
import { polledAt } from './status/polls.ts';
import type { Surroundings } from './surroundings.ts';

/** `au show` has them all. */
const FAILURES_SHOWN = 1000;

interface Parts {
  surroundings: Surroundings;
  engines: EngineHolder;
  sharing: Sharing;
  recovery: Recovery;
}

export class Work {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  add(wanted: shapes.NewAu, by: string): Started<shapes.Synced> {
    const { surroundings, sharing } = this.#parts;
    const { collect = true } = wanted;
    if (!collect && wanted.id === undefined)
      throw new QuorateError(
        'invalid',
        'Without asking the source, there is no way to tell the id.',
        'Give the id that its holders use.',
      );
    const typed = this.#asTyped(wanted);
    return surroundings.jobs.start({ kind: 'add', au: wanted.id ?? null, by }, async (job) => {
      const { findSource, defaultIdOf } = await import('./sources/survey.ts');
      const asked = await this.#withKnownSettings(wanted, typed, defaultIdOf);
      const isAsked = collect && (!isCrawl(asked.source) || isOpen(asked.windows));
      const source = isAsked ? await this.#lookAt(asked, findSource, job) : typed.source;
      const id = wanted.id ?? defaultIdOf(source);
      job.update({ au: id, state: 'running' });
      const engine = await this.#engineWith(id);
      await defineAu(engine, { ...wanted, id, source, typed: typed.typed, undiscovered: !collect }, job);
      const { offered, sealed } = engine.archive(id).summary;
      const result =
        collect && !sealed
          ? await this.#sync(id, false, job)
          : { id, created: 0, updated: 0, deleted: 0, failed: 0, failures: [], warnings: [] };
      if (offered) await sharing.announce();
      return result;
    });
  }

  preview(wanted: shapes.NewAu, by: string): Started<shapes.Preview> {
    const typed = this.#asTyped(wanted);
    return this.#parts.surroundings.jobs.start(
      { kind: 'preview', au: wanted.id ?? null, by },
      async (job) => {
        const { preview, defaultIdOf } = await import('./sources/survey.ts');
        const found = await this.#lookAt(
          await this.#withKnownSettings(wanted, typed, defaultIdOf),
          preview,
          job,
        );
        return { ...found, id: wanted.id ?? found.id };
      },
    );
  }

  take(id: string, from: string | undefined, by: string): Started<shapes.Synced> {
    const { surroundings, sharing } = this.#parts;
    return surroundings.jobs.start({ kind: 'add', au: id, by }, async (job) => {
      await sharing.take(id, from, job);
      return this.#sync(id, false, job);
    });
  }

  import(id: string, request: shapes.ImportRequest, by: string): Started<shapes.Synced> {
    const { surroundings, sharing } = this.#parts;
    return surroundings.jobs.start({ kind: 'import', au: id, by }, async (job) => {
      const engine = await this.#engineWith(id);
      const result = await (await import('./transfer/import.ts')).importInto(engine, id, request, job);
      if (engine.archive(id).summary.offered) await sharing.announce();
      return result;
    });
  }

  export(id: string, request: shapes.ExportRequest, by: string): Started<shapes.Exported> {
    const { surroundings, engines } = this.#parts;
    return surroundings.jobs.start({ kind: 'export', au: id, by }, async (job) =>
      (await import('./transfer/export.ts')).exportFrom(await engines.ready(), id, request, job),
    );
  }

  async sync(
    id: string,
    { audit = false, accept }: shapes.SyncRequest,
    by: string,
  ): Promise<Started<shapes.Synced>> {
    const { surroundings, engines } = this.#parts;
    if (audit && accept)
      throw new QuorateError(
        'invalid',
        'An audit changes nothing, so it cannot accept a change.',
        'Ask for one or the other.',
      );
    (await engines.ready()).archive(id);
    return surroundings.jobs.start({ kind: audit ? 'audit' : 'sync', au: id, by }, async (job) => {
      const isNeedless = accept && !(await this.#accept(id, by, job));
      const synced = await this.#sync(id, audit, job);
      if (isNeedless) synced.warnings.push('No change had been held back, so none was accepted');
      return synced;
    });
  }

  async poll(id: string, kind: PollKind, by: string): Promise<Started<shapes.Polled>> {
    const { surroundings, engines, recovery } = this.#parts;
    if (!recovery.isUnderWay) (await engines.ready()).archive(id);
    return surroundings.jobs.start({ kind: 'poll', au: id, by }, async (job) => {
      const engine = await this.#engineWith(id);
      const seq = await engine.poll(id, kind, { insist: true }, job);
      return polledAt(engine, engine.archive(id), seq);
    });
  }

  /** Takes one willing repairer's word for what this node has never observed. */
  restore(id: string, from: string, by: string): Started<shapes.Polled> {
    const { members, jobs } = this.#parts.surroundings;
    const only = members.find(from);
    return jobs.start({ kind: 'restore', au: id, by }, async (job) => {
      const engine = await this.#engineWith(id);
      if (!engine.store.archive(id)) await defineFromPeer(engine, id, only, members.nameOf(only), job);
      const seq = await engine.poll(id, 'full', { only }, job);
      return polledAt(engine, engine.archive(id), seq);
    });
  }

  reindex(by: string): Started<shapes.Reindexed> {
    const { surroundings, engines } = this.#parts;
    return surroundings.jobs.start({ kind: 'reindex', au: null, by }, async () => {
      await (await engines.ready()).store.volume.requireReadable();
      const { store, board } = await engines.reopen(true);
      await store.volume.requireAvailable();
      const { corruption: _, ...opening } = store.opening;
      return {
        aus: board.size,
        versions: board.sums.versions,
        damaged: board.sums.damagedBodies,
        ...opening,
      };
    });
  }

  offload(by: string): Started<shapes.Offloaded> {
    const { surroundings, engines } = this.#parts;
    if (surroundings.config.depots.length === 0)
      throw new QuorateError(
        'invalid',
        'The node has no depot.',
        'Set `depots` in config.yaml, and restart it.',
      );
    return surroundings.jobs.start({ kind: 'offload', au: null, by }, async (job) => {
      const { store } = await engines.ready();
      await store.volume.requireReadable();
      const onProgress = (done: number): void => job.update({ done });
      return store.offloader.round({
        changedBefore: Infinity,
        isThorough: true,
        signal: job.signal,
        onProgress,
      });
    });
  }

  reclaim(request: shapes.ReclaimRequest, by: string): Started<shapes.Reclaimed> {
    const { surroundings, engines } = this.#parts;
    return surroundings.jobs.start({ kind: 'reclaim', au: request.au ?? null, by }, async (job) =>
      (await import('./reclaim.ts')).reclaim(await engines.ready(), request, job),
    );
  }

  /** Only what has been held back can be accepted, so that a script cannot accept a collapse unseen. */
  async #accept(id: string, by: string, job: Job): Promise<boolean> {
    const engine = await this.#parts.engines.ready();
    const accept = async (): Promise<boolean> => {
      const archive = engine.archive(id);
      if (!archive.summary.hold || archive.summary.sealed) return false;
      await archive.record([{ type: 'hold-accepted', at: Date.now(), by }]);
      return true;
    };
    return engine.turns.run(id, accept, job);
  }

  async #sync(id: string, audit: boolean, job: Job): Promise<shapes.Synced> {
    const engine = await this.#parts.engines.ready();
    const { failures, ...result } = await (audit ? engine.audit(id, job) : engine.sync(id, job));
    return { id, ...result, failures: failures.slice(0, FAILURES_SHOWN) };
  }

  /** A node that is recovering first looks for the AU's journal. */
  async #engineWith(id: string): Promise<Engine> {
    await this.#parts.recovery.recoverOne(id);
    return this.#parts.engines.ready();
  }

  /** New rules for a crawl need not come with its permission and its windows again. */
  async #withKnownSettings(
    wanted: shapes.NewAu,
    typed: Wanted,
    defaultIdOf: (locator: string) => string,
  ): Promise<Wanted> {
    const { store } = await this.#parts.engines.ready();
    const known = store.archive(wanted.id ?? defaultIdOf(typed.source))?.summary;
    return known && isSameCrawl(known.source, typed.source) ? this.#asTyped(wanted, known) : typed;
  }

  #asTyped(wanted: shapes.NewAu, known?: Definition): Wanted {
    const source = locatorOf(wanted);
    const settings = this.#parts.surroundings.collections.inForce({
      in: wanted.in ?? known?.in,
      own: changed(known?.own, wanted),
    });
    return { ...settings, source, typed: originOf(source), undiscovered: true };
  }

  /** It takes a turn, so that it ends when the node does. */
  async #lookAt<T>(
    au: Wanted,
    look: (au: Wanted, volume: Volume, trip: Trip) => Promise<T>,
    job: Job,
  ): Promise<T> {
    const { turns, store, surroundings } = await this.#parts.engines.ready();
    return turns.run(au.source, (signal) => look(au, store.volume, { surroundings, signal }), job);
  }
}
