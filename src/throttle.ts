/** Holds the bytes that pass to an average rate. */
export class Throttle {
  readonly #bytesPerMs: number;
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
    return waitMs >= 1 ? new Promise((resolve) => setTimeout(resolve, waitMs)) : undefined;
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
