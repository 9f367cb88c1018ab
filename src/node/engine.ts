import { setTimeout as sleep } from 'node:timers/promises';
import type { PollKind } from '../audit/ledger.ts';
import { isRepair, type PeerId, type Reply, type Request } from '../audit/messages.ts';
import { isSetback, poll, type PollOptions } from '../audit/poll.ts';
import type { World } from '../audit/ports.ts';
import { Repair } from '../audit/repair.ts';
import { hasNewsOfRepair, type Task } from '../audit/schedule.ts';
import { supply } from '../audit/supplier.ts';
import { Voter } from '../audit/voter.ts';
import { QuorateError } from '../errors.ts';
import { systemRandom } from '../random.ts';
import type { Archive } from '../store/archive.ts';
import { unmapCatalog } from '../store/catalog-limits.ts';
import { isWholePass } from '../store/happenings.ts';
import { settleHeirs } from '../store/heirs.ts';
import { StoredReplica } from '../store/replica.ts';
import type { Store } from '../store/store.ts';
import { findUnplaced } from '../store/unplaced.ts';
import { AuTurns } from './au-turns.ts';
import { SavedBookmarks } from './bookmarks.ts';
import { systemClock } from './cryptography.ts';
import { laneOf } from './due-work.ts';
import type { Job } from './jobs.ts';
import { JournalSender } from './recovery/journal-sender.ts';
import { Scheduler, type Ending } from './scheduler.ts';
import { Notes } from './soft-state.ts';
import { Board } from './status/board.ts';
import { noteFault } from './status/storage-faults.ts';
import { openStore } from './storage.ts';
import { dropPending } from './sources/collapse/pending.ts';
import type { Surroundings } from './surroundings.ts';
import { Upstream } from './upstream.ts';

export const MIB = 1024 * 1024;
/** A poll waits this long for peers to take its journal. The sending then goes on behind it. */
const JOURNAL_WAIT_MS = 10_000;

/** An open store with the protocol running over it. A node replaces its engine when the catalog is rebuilt. */
export class Engine {
  readonly store: Store;
  readonly board: Board;
  readonly turns: AuTurns;
  readonly scheduler: Scheduler;
  readonly upstream = new Upstream(this);
  readonly world: World;
  readonly surroundings: Surroundings;
  readonly #voter: Voter;
  readonly #journals: JournalSender;
  readonly #prompted = new Set<string>();

  private constructor(store: Store, surroundings: Surroundings) {
    this.store = store;
    this.surroundings = surroundings;
    const { config, members, crypto, log, state, jobs, obstacles } = surroundings;
    const rules = config.audit;
    this.board = new Board(store, surroundings);
    store.onChange = (archive, happenings) => {
      if (archive.brief.removed || happenings.some(isWholePass))
        void obstacles.passed('storage', archive.brief.id);
      this.board.changed(archive, happenings);
      this.scheduler.wake(archive.brief.id);
    };
    store.volume.onFault = (archive, error) => void noteFault(obstacles, archive, error);
    obstacles.onChange = (id) => {
      const archive = store.archive(id);
      if (archive) store.onChange(archive, []);
    };
    this.turns = new AuTurns((id) => this.scheduler.wake(id));
    this.#journals = new JournalSender(surroundings);
    this.world = {
      self: members.self,
      peers: members,
      rules,
      source: this.upstream,
      crypto,
      clock: systemClock,
      random: systemRandom,
      replica(au, forPeer) {
        const archive = store.archive(au);
        return archive && new StoredReplica(archive, { forPeer });
      },
      damageFound: (au) => this.damageFound(au),
      voted: (au) => {
        const archive = store.archive(au);
        if (archive) void this.#journals.send(archive);
      },
    };
    this.#voter = new Voter(this.world);
    this.scheduler = new Scheduler({
      store,
      rules,
      log,
      notes: new Notes(state, 'plan'),
      quietHours: config.quietHours,
      board: this.board,
      follows: (definition) => this.upstream.isFollowed(definition),
      isBusy: (id) => this.turns.isBusy(id),
      run: (id, task) =>
        jobs.start<unknown>({ kind: laneOf(task), au: id, by: null }, (job) =>
          task === 'sync'
            ? this.sync(id, job)
            : task === 'repair'
              ? this.#repair(id, job)
              : this.poll(id, task, {}, job),
        ).result,
    });
  }

  static async open(surroundings: Surroundings, reindex: boolean): Promise<Engine> {
    const { home, log } = surroundings;
    const store = await openStore(surroundings, reindex);
    const { opening } = store;
    if (opening.corruption) log.warn(opening, 'rebuilt a corrupt catalog from the segments');
    else if (opening.records > 0) log.info(opening, 'indexed records that the catalog lacked');
    if (opening.darkened > 0)
      log.warn({ aus: opening.darkened }, 'made AUs dark, since their journals may lack a later closing');
    if (store.volume.isStrange) log.warn({ volume: home.volume }, 'the volume is unavailable');
    try {
      await unmapCatalog(store);
      if (!store.volume.isStrange) {
        await surroundings.collections.passDown(store.archives());
        for (const archive of store.archives()) await settleHeirs(archive, surroundings.members);
      }
      const engine = new Engine(store, surroundings);
      await engine.board.current();
      return engine;
    } catch (error) {
      // Or its lock would fail every later try.
      await store.close();
      throw error;
    }
  }

  /** Starts the node's own work. */
  start(): void {
    this.scheduler.start();
    void this.#journals.keepSending(this.store.archives(), this.world.rules.soonMs);
  }

  async close(reason: Error): Promise<void> {
    this.scheduler.stop();
    this.board.close();
    this.#voter.leave();
    // Closing the depots ends the work that is waiting for one.
    await Promise.all([this.turns.stop(reason), this.#journals.stop(), this.store.volume.depots.close()]);
    await this.store.close();
  }

  archive(id: string): Archive {
    const archive = this.store.archive(id);
    if (archive) return archive;
    throw new QuorateError(
      'not-found',
      `There is no AU with the id ${JSON.stringify(id)}.`,
      '`quorate au list` shows them.',
    );
  }

  /** Call it once alerts and metrics are listening. */
  tellOfOpening(): void {
    for (const { id, happenings } of this.store.foundAtOpening.splice(0)) {
      const archive = this.store.archive(id);
      if (archive) this.board.changed(archive, happenings);
    }
  }

  damageFound(id: string): void {
    this.surroundings.log.warn({ au: id }, 'found damage');
    this.scheduler.wake(id);
  }

  /** Without `purge` the segments stay, and adding the AU again brings all of it back. */
  async remove(id: string, purge: boolean): Promise<void> {
    this.turns.cancel(id, new QuorateError('conflict', `The AU ${id} was removed.`));
    await this.turns.run(id, async () => {
      const archive = (purge && this.store.evenRemoved(id)) || this.archive(id);
      if (!archive.summary.removed) await archive.record([{ type: 'remove' }]);
      this.#voter.leave(id);
      // Otherwise a recovery would bring it back.
      await this.#leaveJournal(archive);
      if (purge) await this.store.purge(archive);
      await Promise.all([
        this.scheduler.forget(id),
        this.surroundings.failures.del(id),
        SavedBookmarks.forget(this.surroundings.state, id),
        dropPending(archive),
      ]);
    });
    this.surroundings.onHoldingsChanged();
    this.surroundings.log.warn({ au: id, purge }, 'removed an AU');
  }

  answer(peer: PeerId, request: Request): Promise<Reply> {
    return isRepair(request) ? supply(this.world, peer, request) : this.#voter.handle(peer, request);
  }

  sync(id: string, job: Job): ReturnType<Upstream['sync']> {
    const { surroundings } = this;
    return this.#task(id, 'sync', job, async (archive, signal) => {
      const result = await this.upstream.sync(archive, { surroundings, signal }, job);
      const { created, updated, deleted, failed, channels, resumesAt } = result;
      const level = failed > 0 ? 'warn' : created + updated + deleted > 0 ? 'info' : 'debug';
      surroundings.log[level](
        { au: id, created, updated, deleted, failed, resumesAt },
        resumesAt ? 'paused a crawl' : 'synced',
      );
      surroundings.onChannels(id, channels ?? []);
      return { value: result, setback: failed > 0, resumesAt };
    });
  }

  /** It waits for a sync under way, which may have begun before the news. */
  syncSoon(archive: Archive): void {
    const { id } = archive.summary;
    if (this.#prompted.size === this.#prompted.add(id).size) return;
    const prompt = (): Promise<void> => (this.#prompted.delete(id), this.scheduler.hastenSync(archive));
    this.turns.run(id, prompt).catch(() => {});
  }

  audit(id: string, job: Job): ReturnType<Upstream['audit']> {
    const { surroundings } = this;
    return this.turns.run(
      id,
      (signal) => this.upstream.audit(this.archive(id), { surroundings, signal }),
      job,
    );
  }

  /** Gives the number of the journal entry that records the poll. */
  poll(id: string, kind: PollKind, options: Omit<PollOptions, 'signal'>, job: Job): Promise<number> {
    return this.#task(id, kind, job, async (archive, signal) => {
      if (kind !== 'local') await this.surroundings.members.started();
      const replica = new StoredReplica(archive, {
        onProgress: (done, total) => job.update({ done, total }),
      });
      const report = await poll(this.world, replica, kind, { ...options, signal });
      const { outcome, verdicts, votes, repaired, unrepaired } = report;
      this.surroundings.log[outcome === 'agreed' ? 'info' : 'warn'](
        { au: id, kind, outcome, verdicts, votes, repaired, unrepaired },
        'polled',
      );
      if (kind !== 'local') await this.#leaveJournal(archive);
      return { value: archive.summary.lastPollSeq!, setback: isSetback(report), repaired };
    });
  }

  #repair(id: string, job: Job): Promise<void> {
    return this.#task(id, 'repair', job, async (archive, signal) => {
      const replica = new StoredReplica(archive);
      const repair = new Repair(this.world, replica, signal);
      const unrepaired = (await repair.mend(await replica.damage())).length;
      this.surroundings.log[unrepaired > 0 ? 'error' : 'info'](
        { au: id, repaired: repair.repaired, unrepaired },
        'ended a repair',
      );
      return { value: undefined, setback: unrepaired > 0, repaired: repair.repaired };
    });
  }

  /** Whoever asked for it, a task's end sets the time of the next. */
  #task<T>(
    id: string,
    task: Task,
    job: Job,
    work: (
      archive: Archive,
      signal: AbortSignal,
    ) => Promise<{ value: T; setback: boolean; repaired?: number; resumesAt?: string }>,
  ): Promise<T> {
    const inTurn = async (signal: AbortSignal): Promise<T> => {
      const archive = this.archive(id);
      const { revision } = archive.summary;
      const result: Ending = { setback: true };
      try {
        const { volume } = this.store;
        await (task === 'sync' ? volume.requireAvailable() : volume.requireWithinReach(archive));
        volume.requireIndexed(archive.rows.auKey);
        if (task !== 'sync') await findUnplaced(archive, signal);
        const { value, setback, repaired = 0, resumesAt } = await work(archive, signal);
        result.resumesAt = resumesAt;
        result.setback = setback;
        result.newsOfRepair = hasNewsOfRepair(repaired, archive.summary.ledger, this.world.rules);
        return value;
      } catch (error) {
        // A sync fails for its source's reasons too, and the store tells of its own.
        if (task !== 'sync' && !signal.aborted) await noteFault(this.surroundings.obstacles, archive, error);
        throw error;
      } finally {
        // Half a crawl is nothing to poll.
        result.newContent = task === 'sync' && !result.resumesAt && archive.summary.revision !== revision;
        // A task that the node had to stop is still due. One that an operator cancelled must not start again at once.
        if (!signal.aborted || job.signal.aborted) await this.scheduler.ended(archive, task, result);
      }
    };
    return this.turns.run(id, inTurn, job);
  }

  async #leaveJournal(archive: Archive): Promise<void> {
    const sent = new AbortController();
    void this.#journals.send(archive).then(() => sent.abort());
    await sleep(JOURNAL_WAIT_MS, undefined, { signal: sent.signal }).catch(() => {});
  }
}
