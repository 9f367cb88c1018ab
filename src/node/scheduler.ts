import type { Logger } from 'pino';
import { MINUTE_MS, type Rules } from '../audit/rules.ts';
import {
  afterTask,
  byRisk,
  newPlan,
  nextDue,
  onDamage,
  reinIn,
  tasksDue,
  type Plan,
  type Task,
  type TaskResult,
} from '../audit/schedule.ts';
import type { Standing } from '../audit/standing.ts';
import { messageOf } from '../errors.ts';
import type { Archive } from '../store/archive.ts';
import type { Store } from '../store/store.ts';
import { systemRandom } from './cryptography.ts';
import { isQuiet } from './quiet-hours.ts';
import type { Notes } from './soft-state.ts';

/** Each has its own slots, so that a long sync or poll never holds up a repair. */
const SLOTS = { sync: 2, poll: 2, repair: 2 };
type Lane = keyof typeof SLOTS;

/** A long queue is put in order again this often, and not after every task. */
const QUEUE_LIFE_MS = 10_000;
const LONG_QUEUE = 100;

export interface SchedulerOptions {
  store: Store;
  notes: Notes<Plan>;
  rules: Rules;
  quietHours: string[];
  log: Logger;
  standingOf(archive: Archive): Standing;
  isBusy(id: string): boolean;
  /** It must report the result to `ended`, as it does for an operator's commands. */
  run(id: string, task: Task): Promise<unknown>;
}

/** Keeps each AU's plan, and once started runs what is due. */
export class Scheduler {
  readonly #options: SchedulerOptions;
  #plans = new Map<string, Plan>();
  readonly #running: Record<Lane, Set<string>> = { sync: new Set(), poll: new Set(), repair: new Set() };
  #queue: string[] = [];
  #queueEndsAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #isStarted = false;

  constructor(options: SchedulerOptions) {
    this.#options = options;
  }

  async start(): Promise<void> {
    this.#plans = new Map([...(await this.#options.notes.all()), ...this.#plans]);
    this.#isStarted = true;
    this.wake();
  }

  stop(): void {
    this.#isStarted = false;
    clearTimeout(this.#timer);
  }

  async planOf(archive: Archive): Promise<Plan> {
    const { id } = archive.summary;
    const saved = this.#plans.get(id) ?? (await this.#options.notes.get(id));
    if (saved && !this.#plans.has(id)) this.#plans.set(id, saved);
    return this.#knownPlanOf(archive);
  }

  async ended(archive: Archive, task: Task, result: TaskResult): Promise<void> {
    const plan = await this.planOf(archive);
    afterTask(plan, task, result, Date.now(), this.#options.rules, systemRandom);
    await this.#save(archive.summary.id, plan);
  }

  async forget(id: string): Promise<void> {
    this.#plans.delete(id);
    await this.#options.notes.del(id);
  }

  /** Looks at every AU again, as when one is new or damaged. */
  wake(): void {
    this.#queueEndsAt = 0;
    this.#tickIn(0);
  }

  /** Fills the slot that a job has left. */
  jobEnded(): void {
    if (this.#queue.length < LONG_QUEUE) this.#queueEndsAt = 0;
    this.#tickIn(0);
  }

  #tickIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (this.#isStarted) this.#timer = setTimeout(() => void this.#tick(), delayMs);
  }

  async #tick(): Promise<void> {
    const { store, quietHours, rules } = this.#options;
    if (!(await store.volume.isAvailable())) return this.#tickIn(Math.min(MINUTE_MS, rules.soonMs));
    if (!this.#isStarted) return;
    const now = Date.now();
    if (now >= this.#queueEndsAt || this.#queueEndsAt > now + MINUTE_MS) this.#makeQueue(now);
    const quiet = isQuiet(quietHours, new Date(now));
    this.#queue = this.#queue.filter((id) => {
      const plan = this.#plans.get(id);
      if (!plan || nextDue(plan) > now) return false;
      return !tasksDue(plan, now).some((task) => (task === 'repair' || !quiet) && this.#begin(id, task));
    });
    this.#tickIn(Math.max(1, this.#queueEndsAt - now));
  }

  #makeQueue(now: number): void {
    const { store, rules } = this.#options;
    const due: { id: string; standing: Standing }[] = [];
    let next = now + MINUTE_MS;
    for (const archive of store.archives()) {
      const { id, damagedBodies } = archive.summary;
      const plan = this.#knownPlanOf(archive);
      if (reinIn(plan, now, rules, systemRandom)) void this.#save(id, plan);
      if (damagedBodies > 0) onDamage(plan, now);
      else plan.due.repair = plan.setbacks.repair = undefined;
      if (nextDue(plan) <= now) due.push({ id, standing: this.#options.standingOf(archive) });
      for (const at of Object.values(plan.due)) if (at > now) next = Math.min(next, at);
    }
    this.#queue = due.sort((a, b) => byRisk(a.standing, b.standing)).map(({ id }) => id);
    this.#queueEndsAt = due.length < LONG_QUEUE ? next : now + QUEUE_LIFE_MS;
  }

  #begin(id: string, task: Task): boolean {
    const lane = task === 'sync' || task === 'repair' ? task : 'poll';
    const running = this.#running[lane];
    if (running.size >= SLOTS[lane] || this.#options.isBusy(id)) return false;
    running.add(id);
    void this.#options
      .run(id, task)
      .catch(
        (error: unknown) =>
          this.#isStarted &&
          this.#options.log.warn({ au: id, task, cause: messageOf(error) }, 'a scheduled task failed'),
      )
      .finally(() => {
        running.delete(id);
        this.jobEnded();
      });
    return true;
  }

  #knownPlanOf({ summary }: Archive): Plan {
    const { id, lastSync, ledger } = summary;
    let plan = this.#plans.get(id);
    if (!plan) {
      plan = newPlan(
        { sync: lastSync?.at, full: ledger.succeededAt },
        Date.now(),
        this.#options.rules,
        systemRandom,
      );
      this.#plans.set(id, plan);
      void this.#save(id, plan);
    }
    return plan;
  }

  /** A plan that cannot be saved still holds until the node stops. */
  #save(id: string, plan: Plan): Promise<void> {
    return this.#options.notes
      .put(id, plan)
      .catch((error: unknown) =>
        this.#options.log.warn({ au: id, cause: messageOf(error) }, 'could not save a schedule'),
      );
  }
}
