export interface Activity {
  au: string;
  kind: string;
  startedAt: number;
  /** Resources for a sync, bytes for a hash pass. */
  done: number;
  total: number;
}

export interface Job {
  signal: AbortSignal;
  activity: Activity;
}

/** Runs the work that changes an AU, one job at a time for each. */
export class Jobs {
  readonly #lastJobs = new Map<string, Promise<unknown>>();
  readonly #running = new Map<Activity, AbortController>();
  #stopped: Error | undefined;
  readonly #onIdle: () => void;

  /** `onIdle` is told when an AU's last job has ended. */
  constructor(onIdle: () => void) {
    this.#onIdle = onIdle;
  }

  isBusy(au: string): boolean {
    return this.#lastJobs.has(au);
  }

  run<T>(au: string, kind: string, work: (job: Job) => Promise<T>): Promise<T> {
    const result = (this.#lastJobs.get(au) ?? Promise.resolve()).then(async () => {
      if (this.#stopped) throw this.#stopped;
      const abort = new AbortController();
      const activity = { au, kind, startedAt: Date.now(), done: 0, total: 0 };
      this.#running.set(activity, abort);
      try {
        return await work({ signal: abort.signal, activity });
      } catch (error) {
        throw abort.signal.reason ?? error;
      } finally {
        this.#running.delete(activity);
      }
    });
    const ended: Promise<unknown> = result
      .catch(() => {})
      .then(() => {
        if (this.#lastJobs.get(au) !== ended) return;
        this.#lastJobs.delete(au);
        this.#onIdle();
      });
    this.#lastJobs.set(au, ended);
    return result;
  }

  activities(): Activity[] {
    return [...this.#running.keys()];
  }

  cancel(au: string, reason: Error): void {
    for (const [activity, abort] of this.#running) if (activity.au === au) abort.abort(reason);
  }

  async stop(reason: Error): Promise<void> {
    this.#stopped = reason;
    for (const abort of this.#running.values()) abort.abort(reason);
    await Promise.all(this.#lastJobs.values());
  }
}
