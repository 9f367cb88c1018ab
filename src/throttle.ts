/** Holds the bytes that pass to an average rate. */
export class Throttle {
  readonly #waiting = new Set<() => void>();
  #bytesPerMs: number;
  #freeAt = 0;

  constructor(bytesPerSecond: number = Infinity) {
    this.#bytesPerMs = bytesPerSecond / 1000;
  }

  /** Waits until the bytes before these have had their time. */
  pass(bytes: number): Promise<void> | undefined {
    if (this.#bytesPerMs === Infinity) return undefined;
    const now = performance.now();
    const waitMs = this.#freeAt - now;
    this.#freeAt = Math.max(now, this.#freeAt) + bytes / this.#bytesPerMs;
    if (waitMs < 1) return undefined;
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(end);
        resolve();
      };
      const timer = setTimeout(end, waitMs);
      this.#waiting.add(end);
    });
  }

  /** Ends every wait, so that a node that is stopping need not sit them out. */
  lift(): void {
    this.#bytesPerMs = Infinity;
    for (const end of this.#waiting) end();
  }

  async *paced(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const piece of pieces) {
      await this.pass(piece.length);
      yield piece;
    }
  }

  get isLimited(): boolean {
    return this.#bytesPerMs !== Infinity;
  }
}
