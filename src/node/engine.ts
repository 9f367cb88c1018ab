import type { KeyObject } from 'node:crypto';
import type { Logger } from 'pino';
import type { PollKind } from '../audit/ledger.ts';
import type { PeerId, Reply, Request } from '../audit/messages.ts';
import { poll, type PollReport } from '../audit/poll.ts';
import type { Peers, Source, World } from '../audit/ports.ts';
import { Repair } from '../audit/repair.ts';
import { supply } from '../audit/supplier.ts';
import { Voter } from '../audit/voter.ts';
import { messageOf, QuorateError } from '../errors.ts';
import { sign } from '../network/identity.ts';
import type { Archive } from '../store/archive.ts';
import { StoredReplica } from '../store/replica.ts';
import { Store } from '../store/store.ts';
import type { Config } from './config.ts';
import { cryptographyOf, systemClock, systemRandom } from './cryptography.ts';
import type { Home } from './home.ts';
import { Jobs, type Job } from './jobs.ts';
import type { SourceOptions } from './sources.ts';

const MIB = 1024 * 1024;
/** A poll has peers to turn to, so it does not wait long on a source. */
const IN_A_POLL: Partial<SourceOptions> = { attempts: 2, backoffMs: 100, timeoutMs: 10_000 };

export interface Surroundings {
  home: Home;
  config: Config;
  key: KeyObject;
  self: PeerId;
  log: Logger;
  peers: Peers;
  paused: boolean;
  onCorruptCatalog(): void;
}

/** The HTTP client is slow to load, and most commands have no use for it. */
export const loadSources = (): Promise<typeof import('./sources.ts')> => import('./sources.ts');

/** An open store with the protocol running over it. A node replaces its engine when the catalog is rebuilt. */
export class Engine {
  readonly store: Store;
  readonly jobs = new Jobs();
  readonly #surroundings: Surroundings;
  readonly #world: World;
  readonly #voter: Voter;
  readonly #awaitingRepair = new Set<string>();

  private constructor(store: Store, surroundings: Surroundings) {
    this.store = store;
    this.#surroundings = surroundings;
    const { self, config, peers, key } = surroundings;
    this.#world = {
      self,
      peers,
      rules: config.audit,
      source: this.#source(),
      crypto: cryptographyOf(key),
      clock: systemClock,
      random: systemRandom,
      replica(au) {
        const archive = store.archive(au);
        return archive && new StoredReplica(archive);
      },
      damageFound: (au) => this.repairSoon(au),
    };
    this.#voter = new Voter(this.#world);
  }

  static async open(surroundings: Surroundings, reindex: boolean): Promise<Engine> {
    const { home, config, key, log } = surroundings;
    const store = await Store.open({
      catalogPath: home.catalog,
      volumePath: home.volume,
      minFreeBytes: config.minFreeMiB * MIB,
      sealBytes: config.segmentMiB * MIB,
      sign: (hash) => sign(key, 'journal', hash),
      reindex,
      onCorrupt: () => surroundings.onCorruptCatalog(),
    });
    const { opening } = store;
    if (opening.corruption) log.warn(opening, 'rebuilt a corrupt catalog from the segments');
    else if (opening.records > 0) log.info(opening, 'indexed records that the catalog lacked');
    if (store.volume.missedAtStart) log.warn({ volume: home.volume }, 'the volume is unavailable');
    return new Engine(store, surroundings);
  }

  async close(reason: Error): Promise<void> {
    this.#voter.leave();
    await this.jobs.stop(reason);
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

  /** Runs a job on an AU that must still be there when its turn comes. */
  run<T>(id: string, kind: string, work: (archive: Archive, job: Job) => Promise<T>): Promise<T> {
    return this.jobs.run(id, kind, async (job) => {
      const archive = this.archive(id);
      await this.store.volume.requireAvailable();
      return work(archive, job);
    });
  }

  /** Without `purge` the segments stay, and adding the AU again brings all of it back. */
  async remove(id: string, purge: boolean): Promise<void> {
    this.jobs.cancel(id, new QuorateError('conflict', `The AU ${id} was removed.`));
    await this.jobs.run(id, 'remove', async () => {
      const archive = (purge && this.store.evenRemoved(id)) || this.archive(id);
      if (!archive.summary.removed) await archive.record([{ type: 'remove' }]);
      this.#voter.leave(id);
      if (purge) await this.store.purge(archive);
    });
    this.#surroundings.log.warn({ au: id, purge }, 'removed an AU');
  }

  answer(peer: PeerId, request: Request): Promise<Reply> {
    const isRepair = request.type === 'describe' || request.type === 'fetch';
    return isRepair ? supply(this.#world, peer, request) : this.#voter.handle(peer, request);
  }

  sync(id: string): ReturnType<typeof import('./sources.ts').sync> {
    return this.run(id, 'sync', async (archive, job) => {
      const result = await (await loadSources()).sync(archive, this.#sourceOptions(archive), job);
      const { created, updated, deleted, failed } = result;
      this.#surroundings.log[failed > 0 ? 'warn' : 'info'](
        { au: id, created, updated, deleted, failed },
        'synced',
      );
      return result;
    });
  }

  poll(id: string, kind: PollKind): Promise<PollReport> {
    return this.run(id, `${kind} poll`, async (archive, { signal, activity }) => {
      const replica = new StoredReplica(
        archive,
        (done, total) => void Object.assign(activity, { done, total }),
      );
      const report = await poll(this.#world, replica, kind, signal);
      const { outcome, verdicts, votes, repaired, unrepaired } = report;
      const level = outcome === 'agreed' ? 'info' : 'warn';
      this.#surroundings.log[level](
        { au: id, kind, outcome, verdicts, votes, repaired, unrepaired },
        'polled',
      );
      return report;
    });
  }

  /** Queues a repair of the AU's known damage, unless the node is paused. */
  repairSoon(id: string): void {
    const { log, paused } = this.#surroundings;
    if (this.#awaitingRepair.has(id)) return;
    log.warn({ au: id }, 'found damage');
    if (paused) return;
    this.#awaitingRepair.add(id);
    this.run(id, 'repair', async (archive, { signal }) => {
      const replica = new StoredReplica(archive);
      const repair = new Repair(this.#world, replica, signal);
      const unrepaired = (await repair.mend(await replica.damage())).length;
      log[unrepaired > 0 ? 'error' : 'info'](
        { au: id, repaired: repair.repaired, unrepaired },
        'ended a repair',
      );
    })
      .catch((error: unknown) => log.error({ au: id, cause: messageOf(error) }, 'could not repair'))
      .finally(() => this.#awaitingRepair.delete(id));
  }

  #sourceOptions({ summary }: Archive): SourceOptions {
    return { connections: summary.connections ?? this.#surroundings.config.connections };
  }

  #source(): Source {
    const never = new AbortController().signal;
    return {
      catchUp: async (au, signal = never) => {
        const archive = this.archive(au);
        try {
          await (
            await loadSources()
          ).sync(archive, { ...this.#sourceOptions(archive), ...IN_A_POLL }, { signal });
        } catch (error) {
          signal.throwIfAborted();
          this.#surroundings.log.info(
            { au, cause: messageOf(error) },
            'the source did not answer during a poll',
          );
        }
      },
      ask: async (au, questions, signal = never) => {
        const archive = this.archive(au);
        return (await loadSources()).askSource(
          archive,
          questions,
          { ...this.#sourceOptions(archive), ...IN_A_POLL },
          signal,
        );
      },
    };
  }
}
