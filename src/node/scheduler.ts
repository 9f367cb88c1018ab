import type { Logger } from 'pino';
import { HOUR_MS, MINUTE_MS, type Rules } from '../audit/rules.ts';
import {
  afterTask,
  newPlan,
  noteDamage,
  reinIn,
  tasksDue,
  type Plan,
  type Task,
  type TaskResult,
} from '../audit/schedule.ts';
import { messageOf } from '../errors.ts';
import { pack, unpack, type Packed } from '../packed.ts';
import { systemRandom } from '../random.ts';
import type { Archive } from '../store/archive.ts';
import type { Definition } from '../store/journal.ts';
import type { Store } from '../store/store.ts';
import { DueWork, laneOf, LANES, type Lane } from './due-work.ts';
import { isQuiet } from './quiet-hours.ts';
import type { Notes } from './soft-state.ts';
import type { Board } from './status/board.ts';

/** Each has its own slots, so that a long sync or poll never holds up a repair. */
const SLOTS: Record<Lane, number> = { repair: 2, sync: 2, poll: 2 };
/** Few enough that nobody who is asking the node something notices the pause. */
const LOOKS_PER_TICK = 200;
const HORIZON_MS = 6 * HOUR_MS;
const PUSHES_PER_SOON = 60;

export interface Ending extends TaskResult {
  /** When the window of a crawl that has paused opens. */
  resumesAt?: string;
}

export interface SchedulerOptions {
  store: Store;
  notes: Notes<Plan>;
  rules: Rules;
  quietHours: string[];
  log: Logger;
  board: Board;
  follows(definition: Definition): boolean;
  isBusy(id: string): boolean;
  /** It must report the result to `ended`, as it does for an operator's commands. */
  run(id: string, task: Task): Promise<unknown>;
}

/** Keeps each AU's plan, and once started runs what is due. */
export class Scheduler {
  readonly #options: SchedulerOptions;
  /** Those that have been read from the notes, or made since. */
  readonly #plans = new Map<string, Packed<Plan>>();
  readonly #running: Record<Lane, Set<string>> = { sync: new Set(), poll: new Set(), repair: new Set() };
  readonly #due = new DueWork();
  /** The AUs whose place in `#due` may be wrong. */
  readonly #stale = new Set<string>();
  /** Those that a pass over them all has yet to come to. */
  #unseen: string[] = [];
  #tickedAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #isStarted = false;
  #isTicking = false;
  /** Another tick was asked for during this one. */
  #isWanted = false;

  constructor(options: SchedulerOptions) {
    this.#options = options;
  }

  start(): void {
    this.#isStarted = true;
    this.#tickIn(0);
  }

  stop(): void {
    this.#isStarted = false;
    clearTimeout(this.#timer);
  }

  async planOf(archive: Archive): Promise<Plan> {
    await this.#recall([archive.brief.id]);
    return this.#knownPlanOf(archive);
  }

  async ended(archive: Archive, task: Task, result: Ending): Promise<void> {
    await this.#recall([archive.brief.id]);
    const plan = this.#knownPlanOf(archive);
    // What a task leaves damaged is no news, and must not bring on another repair at once.
    if (task === 'repair') plan.damaged = archive.summary.damagedBodies;
    afterTask(plan, task, result, Date.now(), this.#options.rules, systemRandom);
    // The windows may be changed meanwhile, and to look at them costs no request.
    if (result.resumesAt)
      plan.due.sync = Math.min(Date.parse(result.resumesAt), Date.now() + this.#options.rules.soonMs);
    await this.#save(archive.brief.id, plan);
  }

  /** On a source's word, so not more often than the gap allows. */
  async hastenSync(archive: Archive): Promise<void> {
    const { id, lastSync } = archive.summary;
    await this.#recall([id]);
    const plan = this.#knownPlanOf(archive);
    const gapMs = this.#options.rules.soonMs / PUSHES_PER_SOON;
    plan.due.sync = Math.min(plan.due.sync, Math.max(Date.now(), (lastSync?.at ?? 0) + gapMs));
    await this.#save(id, plan);
  }

  async forget(id: string): Promise<void> {
    this.#plans.delete(id);
    await this.#options.notes.del(id);
  }

  /** Looks at the AU again, as when it has changed, or its work has ended. */
  wake(id: string): void {
    if (this.#isStarted && this.#stale.size < this.#stale.add(id).size) this.#tickIn(0);
  }

  #tickIn(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#isWanted = true;
    if (!this.#isStarted || this.#isTicking) return;
    const tick = async (): Promise<void> => {
      this.#isTicking = true;
      this.#isWanted = false;
      const nextMs = await this.#tick().finally(() => (this.#isTicking = false));
      this.#tickIn(this.#isWanted ? 0 : nextMs);
    };
    this.#timer = setTimeout(() => void tick(), Math.min(delayMs, MINUTE_MS));
  }

  /** Gives the time until the next. */
  async #tick(): Promise<number> {
    const { store, board, quietHours, rules } = this.#options;
    if (!(await board.current()).reach.hasHome) return rules.soonMs;
    const isSetBack = Date.now() < this.#tickedAt;
    this.#tickedAt = Date.now();
    if (isSetBack || this.#tickedAt >= this.#due.horizon) {
      this.#due.horizon = this.#tickedAt + HORIZON_MS;
      this.#unseen = store.archives().map(({ brief }) => brief.id);
    }
    const ids = this.#takeToLookAt();
    await this.#recall(ids);
    if (!this.#isStarted) return Infinity;
    const now = Date.now();
    for (const id of ids) this.#look(id, now);
    if (ids.length === LOOKS_PER_TICK) return 0;
    const quiet = isQuiet(quietHours, new Date());
    for (const lane of LANES) if (lane === 'repair' || !quiet) this.#fill(lane);
    return this.#stale.size > 0 ? 0 : (this.#due.soonest?.nextAt ?? Infinity) - now + 1;
  }

  #takeToLookAt(): string[] {
    const ids = this.#unseen.splice(-LOOKS_PER_TICK);
    for (const id of this.#stale) {
      if (ids.length === LOOKS_PER_TICK) break;
      this.#stale.delete(id);
      ids.push(id);
    }
    for (
      let next;
      ids.length < LOOKS_PER_TICK && (next = this.#due.soonest) && next.nextAt <= this.#tickedAt;
    ) {
      this.#due.drop(next.id);
      ids.push(next.id);
    }
    return ids;
  }

  async #recall(ids: string[]): Promise<void> {
    const wanted = ids.filter((id) => !this.#plans.has(id));
    if (wanted.length === 0) return;
    for (const [index, saved] of (await this.#options.notes.getMany(wanted)).entries())
      if (saved && !this.#plans.has(wanted[index]!)) this.#plans.set(wanted[index]!, pack(saved));
  }

  #look(id: string, now: number): void {
    const { board, rules } = this.#options;
    const entry = board.entry(id);
    // An AU that is busy or out of reach is passed over. The end of its work, or of the outage, brings another look.
    if (!entry || entry.outage || this.#options.isBusy(id)) return this.#due.drop(id);
    const { archive, summary, standing } = entry;
    const plan = this.#knownPlanOf(archive);
    if (reinIn(plan, now, rules, systemRandom)) void this.#save(id, plan);
    noteDamage(plan, summary.damagedBodies, now);
    // Only a pass shows that a fault in storage is over. The longer it has lasted, the later the next try.
    if (entry.fault)
      plan.due.local = Math.min(plan.due.local, now + Math.max(rules.soonMs, now - entry.fault.since));
    this.#plans.set(id, pack(plan));
    this.#due.put(id, plan, standing, this.#options.follows(summary), now);
  }

  #fill(lane: Lane): void {
    for (let id; this.#running[lane].size < SLOTS[lane] && (id = this.#due.mostUrgent(lane));) {
      this.#due.drop(id);
      if (!this.#options.isBusy(id)) this.#begin(id, lane);
    }
  }

  #begin(id: string, lane: Lane): void {
    const plan = this.#plans.get(id);
    const task = plan && tasksDue(unpack(plan), Date.now()).find((each) => laneOf(each) === lane);
    if (!task) return this.wake(id);
    this.#running[lane].add(id);
    void this.#options
      .run(id, task)
      .catch(
        (error: unknown) =>
          this.#isStarted &&
          this.#options.log.warn({ au: id, task, cause: messageOf(error) }, 'a scheduled task failed'),
      )
      .finally(() => {
        this.#running[lane].delete(id);
        this.#stale.add(id);
        this.#tickIn(0);
      });
  }

  /** A copy, so change it and save it without waiting in between. */
  #knownPlanOf({ brief }: Archive): Plan {
    const known = this.#plans.get(brief.id);
    if (known) return unpack(known);
    const { lastSync, ledger } = brief.summary;
    const last = { sync: lastSync?.at, full: ledger.succeededAt };
    const plan = newPlan(last, Date.now(), this.#options.rules, systemRandom);
    void this.#save(brief.id, plan);
    return plan;
  }

  /** A plan that cannot be saved still holds until the node stops. */
  #save(id: string, plan: Plan): Promise<void> {
    this.#plans.set(id, pack(plan));
    return this.#options.notes
      .put(id, plan)
      .catch((error: unknown) =>
        this.#options.log.warn({ au: id, cause: messageOf(error) }, 'could not save a schedule'),
      );
  }
}
