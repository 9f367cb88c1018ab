import type { PollKind } from '../../src/audit/ledger.ts';
import { isRepair, type PeerId, type Reply, type Request } from '../../src/audit/messages.ts';
import { isSetback, poll, type PollOptions, type PollReport } from '../../src/audit/poll.ts';
import type { Replica, World } from '../../src/audit/ports.ts';
import { Repair } from '../../src/audit/repair.ts';
import type { Rules } from '../../src/audit/rules.ts';
import type { Task, TaskResult } from '../../src/audit/schedule.ts';
import { standingOf, type Standing } from '../../src/audit/standing.ts';
import { supply } from '../../src/audit/supplier.ts';
import { Voter } from '../../src/audit/voter.ts';
import type { VirtualClock } from './clock.ts';
import { Collector } from './collector.ts';
import { Copy } from './copy.ts';
import { modelledCryptography } from './cryptography.ts';
import { Disk } from './disk.ts';
import type { Endpoint } from './network.ts';
import type { Observer } from './observer.ts';
import { ModelledPeers } from './peers.ts';
import type { SeededRandom } from './random.ts';
import { ModelledReplica } from './replica.ts';
import { Routine } from './routine.ts';
import type { Simulation } from './simulation.ts';

/** Where a node departs from the ordinary: the seam for adversaries, and for faults in its ports. */
export interface Conduct {
  answer?(from: PeerId, request: Request, honestly: () => Promise<Reply>): Promise<Reply>;
  replica?(replica: Replica, copy: Copy): Replica;
}

/** One member. It is the `World` that the protocol runs in. */
export class ModelledNode implements World, Endpoint {
  readonly self: PeerId;
  readonly rules: Rules;
  readonly peers: ModelledPeers;
  readonly source: Collector;
  readonly crypto = modelledCryptography;
  readonly clock: VirtualClock;
  readonly random: SeededRandom;
  readonly observer: Observer;
  readonly disk: Disk;
  isOnline = true;
  partition = 0;
  conduct: Conduct | undefined;
  readonly #simulation: Simulation;
  readonly #voter: Voter;
  readonly #holdings = new Map<string, { copy: Copy; routine: Routine | undefined }>();

  constructor(self: PeerId, simulation: Simulation, rules: Rules) {
    this.self = self;
    this.rules = rules;
    this.clock = simulation.clock;
    this.random = simulation.random;
    this.observer = simulation.observer;
    this.disk = new Disk(this.clock, simulation.hashBytesPerMs);
    this.peers = new ModelledPeers(this, simulation);
    this.source = new Collector(this, simulation);
    this.#simulation = simulation;
    this.#voter = new Voter(this);
  }

  /** Starts with an empty copy. A paused one is synced and polled only on demand. */
  hold(au: string, { paused = false }: { paused?: boolean } = {}): Copy {
    const copy = new Copy(this.self, au, this.clock, this.observer);
    const routine = paused ? undefined : new Routine(this, (task) => this.#run(copy, task));
    this.#holdings.set(au, { copy, routine });
    this.#simulation.holders(au).push(this.self);
    return copy;
  }

  copy(au: string): Copy | undefined {
    return this.#holdings.get(au)?.copy;
  }

  replica(au: string, forPeer?: PeerId): Replica | undefined {
    const copy = this.copy(au);
    if (!copy) return undefined;
    const replica = new ModelledReplica(copy, this, forPeer);
    return this.conduct?.replica?.(replica, copy) ?? replica;
  }

  damageFound(au: string): void {
    const holding = this.#holdings.get(au);
    holding?.routine?.damageFound(holding.copy.knownDamage.size);
  }

  /** Journals are not sent to peers here: `Copy.loseBodies` gives the state that a recovery leaves. */
  voted(): void {}

  answer(from: PeerId, request: Request): Promise<Reply> {
    const honestly = (): Promise<Reply> =>
      isRepair(request) ? supply(this, from, request) : this.#voter.handle(from, request);
    const replying = this.conduct?.answer?.(from, request, honestly) ?? honestly();
    const copy = isRepair(request) && this.copy(request.au);
    if (!copy) return replying;
    return replying.then((reply) => {
      this.observer.supplied?.(copy, from, request, reply);
      return reply;
    });
  }

  async poll(au: string, kind: PollKind, options?: PollOptions): Promise<PollReport> {
    const report = await poll(this, this.replica(au)!, kind, options);
    this.observer.polled?.(this.copy(au)!, report);
    return report;
  }

  standing(au: string): Standing {
    const { ledger, revision, isAvailable, knownDamage, alarms } = this.copy(au)!;
    const hasAlarm = alarms.some(({ closed }) => !closed);
    const condition = { ledger, revision, isAvailable, isDamaged: knownDamage.size > 0, hasAlarm };
    return standingOf(condition, (peer) => this.peers.isMember(peer), this.rules, this.clock.now());
  }

  async #run(copy: Copy, task: Task): Promise<TaskResult> {
    const { au, revision } = copy;
    if (!copy.isAvailable) return { setback: true };
    if (task === 'sync')
      return { setback: !(await this.source.catchUp(au)), newContent: copy.revision !== revision };
    if (task === 'repair') {
      const replica = this.replica(au)!;
      return {
        setback: (await new Repair(this, replica, undefined).mend(await replica.damage())).length > 0,
      };
    }
    const report = await this.poll(au, task);
    this.damageFound(au);
    return { setback: isSetback(report) };
  }
}
