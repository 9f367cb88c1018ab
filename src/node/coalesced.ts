/** Runs a task for each request, but never two at once: requests that come meanwhile share one further run. */
export class Coalesced {
  readonly #task: () => Promise<void>;
  #running: Promise<void> | undefined;
  #next: Promise<void> | undefined;

  /** The task must not reject. */
  constructor(task: () => Promise<void>) {
    this.#task = task;
  }

  /** Resolves when a run that began after this call has ended. */
  request(): Promise<void> {
    if (!this.#running) return (this.#running = this.#task().finally(() => (this.#running = undefined)));
    return (this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      return this.request();
    }));
  }

  get isIdle(): boolean {
    return !this.#running && !this.#next;
  }

  async idle(): Promise<void> {
    while (!this.isIdle) await (this.#next ?? this.#running);
  }
}
