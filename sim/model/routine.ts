import type { World } from '../../src/audit/ports.ts';
import {
  afterTask,
  newPlan,
  nextDue,
  noteDamage,
  tasksDue,
  type Plan,
  type Task,
  type TaskResult,
} from '../../src/audit/schedule.ts';
import type { VirtualClock } from './clock.ts';

/** Runs one AU's tasks on one node, one at a time, when the schedule says. */
export class Routine {
  readonly #world: World & { clock: VirtualClock };
  readonly #run: (task: Task) => Promise<TaskResult>;
  readonly #plan: Plan;
  /** Undefined while a task runs. */
  #cancelWait: (() => void) | undefined;

  constructor(world: World & { clock: VirtualClock }, run: (task: Task) => Promise<TaskResult>) {
    this.#world = world;
    this.#run = run;
    this.#plan = newPlan({}, world.clock.now(), world.rules, world.random);
    this.#wait();
  }

  damageFound(damaged: number): void {
    noteDamage(this.#plan, damaged, this.#world.clock.now());
    if (this.#cancelWait) this.#wait();
  }

  #wait(): void {
    const { clock } = this.#world;
    const dueAt = nextDue(this.#plan);
    this.#cancelWait?.();
    this.#cancelWait = clock.after(dueAt - clock.now(), () => void this.#work(dueAt).catch(clock.fail));
  }

  async #work(dueAt: number): Promise<void> {
    const { clock, rules, random } = this.#world;
    this.#cancelWait = undefined;
    // Rounding may wake it a hair early.
    const task = tasksDue(this.#plan, Math.max(dueAt, clock.now()))[0]!;
    const result = await this.#run(task);
    afterTask(this.#plan, task, result, clock.now(), rules, random);
    this.#wait();
  }
}
