import type { Clock } from '../../src/audit/ports.ts';

interface Timer {
  at: number;
  /** Breaks ties, so that timers for one moment fire in the order they were set. */
  order: number;
  call: (() => void) | undefined;
}

function precedes(a: Timer, b: Timer): boolean {
  return a.at < b.at || (a.at === b.at && a.order < b.order);
}

/** Virtual time: a binary heap of timers. Cancelled ones stay in it until they are due. */
export class VirtualClock implements Clock {
  readonly #heap: Timer[] = [];
  #now = 0;
  #timersSet = 0;
  #failure: { error: unknown } | undefined;

  now(): number {
    return this.#now;
  }

  after(delayMs: number, call: () => void): () => void {
    const timer: Timer = { at: this.#now + Math.max(0, delayMs), order: this.#timersSet++, call };
    const heap = this.#heap;
    let index = heap.length;
    for (let parent; index > 0 && precedes(timer, heap[(parent = (index - 1) >> 1)]!); index = parent)
      heap[index] = heap[parent]!;
    heap[index] = timer;
    return () => (timer.call = undefined);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Ends the run with an error from work that nobody awaits. */
  readonly fail = (error: unknown): void => {
    this.#failure ??= { error };
  };

  runFor(durationMs: number): Promise<void> {
    const end = this.#now + durationMs;
    return this.#run(() => (this.#heap[0]?.at ?? Infinity) > end).then(() => void (this.#now = end));
  }

  /** Runs until the work is done, and throws if it is not done within the limit. */
  async complete<T>(work: Promise<T>, limitMs: number): Promise<T> {
    const end = this.#now + limitMs;
    let isDone = false;
    work.then(() => (isDone = true), this.fail);
    await this.#run(() => isDone || (this.#heap[0]?.at ?? Infinity) > end);
    if (!isDone) throw new Error(`The work did not end within ${limitMs} ms of virtual time.`);
    return work;
  }

  #run(isOver: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const settled = Promise.resolve();
      // A tick that is asked for inside a microtask runs once no microtask is left, and before any I/O.
      const stepWhenDrained = (): void => process.nextTick(step);
      const step = (): void => {
        let call: Timer['call'];
        while (!call) {
          if (this.#failure) return reject(this.#failure.error);
          if (isOver()) return resolve();
          ({ call, at: this.#now } = this.#pop());
        }
        try {
          call();
        } catch (error) {
          this.fail(error);
        }
        void settled.then(stepWhenDrained);
      };
      void settled.then(stepWhenDrained);
    });
  }

  #pop(): Timer {
    const heap = this.#heap;
    const first = heap[0]!;
    const last = heap.pop()!;
    if (last === first) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1]!, heap[child]!)) child++;
      if (!precedes(heap[child]!, last)) break;
      heap[index] = heap[child]!;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
