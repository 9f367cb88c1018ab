import type { VirtualClock } from './clock.ts';

/** A node's reading and hashing. Passes take their turn. */
export class Disk {
  bytesPerMs: number;
  bytesRead = 0;
  bytesHashed = 0;
  readonly #clock: VirtualClock;
  #freeAt = 0;

  constructor(clock: VirtualClock, bytesPerMs: number) {
    this.#clock = clock;
    this.bytesPerMs = bytesPerMs;
  }

  /** How long a pass would take if it were asked for now. */
  msFor(bytes: number): number {
    return Math.max(0, this.#freeAt - this.#clock.now()) + bytes / this.bytesPerMs;
  }

  /** Reads the bytes once, and makes so many digests of them. */
  hash(bytes: number, digests: number = 1): Promise<void> {
    const waitMs = this.msFor(digests * bytes);
    this.bytesRead += bytes;
    this.bytesHashed += digests * bytes;
    this.#freeAt = this.#clock.now() + waitMs;
    return this.#clock.sleep(waitMs);
  }
}
