import type { VirtualClock } from './clock.ts';

/** A node's reading and hashing. Passes take their turn. */
export class Disk {
  bytesPerMs: number;
  bytesRead = 0;
  readonly #clock: VirtualClock;
  #freeAt = 0;

  constructor(clock: VirtualClock, bytesPerMs: number) {
    this.#clock = clock;
    this.bytesPerMs = bytesPerMs;
  }

  read(bytes: number): Promise<void> {
    const now = this.#clock.now();
    this.bytesRead += bytes;
    this.#freeAt = Math.max(now, this.#freeAt) + bytes / this.bytesPerMs;
    return this.#clock.sleep(this.#freeAt - now);
  }
}
