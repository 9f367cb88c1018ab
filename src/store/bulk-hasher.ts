import { digestsOf } from './digests.ts';
import type { Hashers } from './hashers.ts';

const BULK_BODIES = 128;
const BULK_BYTES = 1024 * 1024;
const LINGER_MS = 15;
/** Less than this is hashed here sooner than it could be sent to a worker. */
const WORTH_A_TRIP_BYTES = 64 * 1024;

interface Waiting {
  bytes: Uint8Array;
  algorithm: string | undefined;
  resolve: (digests: string) => void;
  reject: (error: unknown) => void;
}

/** Hashes small bodies on the workers, many to a trip, which leaves this thread to the network. */
export class BulkHasher {
  readonly #hashers: Hashers;
  readonly #spareSlabs: Buffer[] = [];
  #waiting: Waiting[] = [];
  #bytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(hashers: Hashers) {
    this.#hashers = hashers;
  }

  /** Gives what `digestsOf` would. */
  digest(bytes: Uint8Array, algorithm: string | undefined): Promise<string> | string {
    if (bytes.length < 1024 || bytes.length > BULK_BYTES) return digestsOf(bytes, algorithm);
    return new Promise((resolve, reject) => {
      this.#waiting.push({ bytes, algorithm, resolve, reject });
      this.#bytes += bytes.length;
      if (this.#waiting.length >= BULK_BODIES || this.#bytes >= BULK_BYTES) void this.#send();
      else this.#timer ??= setTimeout(() => void this.#send(), LINGER_MS);
    });
  }

  async #send(): Promise<void> {
    const [waiting, total] = [this.#waiting, this.#bytes];
    clearTimeout(this.#timer);
    [this.#waiting, this.#bytes, this.#timer] = [[], 0, undefined];
    if (total < WORTH_A_TRIP_BYTES)
      return waiting.forEach(({ bytes, algorithm, resolve }) => resolve(digestsOf(bytes, algorithm)));

    const slab = this.#spareSlabs.pop() ?? Buffer.from(new SharedArrayBuffer(2 * BULK_BYTES));
    let end = 0;
    // `set` copies into shared memory word by word. `fill` copies it whole, four times as fast.
    for (const { bytes } of waiting) slab.fill(bytes, end, (end += bytes.length));
    const lengths = waiting.map(({ bytes }) => bytes.length);
    try {
      const digests = await this.#hashers.digestBulk({
        bytes: slab,
        lengths,
        algorithms: waiting.map(({ algorithm }) => algorithm),
      });
      waiting.forEach(({ resolve }, index) => resolve(digests[index]!));
      this.#spareSlabs.push(slab);
    } catch (error) {
      for (const { reject } of waiting) reject(error);
    }
  }
}
