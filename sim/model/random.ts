import type { Random } from '../../src/audit/ports.ts';

function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return (word ^ (word >>> 16)) >>> 0;
}

/** 52 well-mixed bits, so that the sum of two is still exact. It stands in for a hash, and resists no attack. */
export function fingerprint(text: string, key: number = 0): number {
  let low = key >>> 0;
  let high = (key / 2 ** 32) ^ 0x9e3779b9;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    low ^= low >>> 15;
    high = (Math.imul(high, 0x2c1b3c6d) + low) | 0;
  }
  return (scramble(high) >>> 12) * 2 ** 32 + scramble(low + high);
}

const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** The low 48 bits. Evenly spread leading digits are all that the protocol needs of a digest. */
export function hexOf(bits: number): string {
  const pair = (word: number): string => HEX_PAIRS[word & 255]!;
  const high = bits / 2 ** 32;
  return (
    pair(bits) + pair(bits >>> 8) + pair(bits >>> 16) + pair(bits >>> 24) + pair(high) + pair(high >>> 8)
  );
}

/** Marsaglia's xorshift128, with its output scrambled. */
export class SeededRandom implements Random {
  readonly #state: Uint32Array;

  constructor(seed: number | string) {
    this.#state = Uint32Array.from([1, 2, 3, 4], (lane) => fingerprint(`${seed}`, lane) | 1);
  }

  fraction(): number {
    return this.#word() / 2 ** 32;
  }

  /** Shorter than a real one, and as good as unique. */
  token(): string {
    return hexOf(this.bits());
  }

  bits(): number {
    return (this.#word() >>> 12) * 2 ** 32 + this.#word();
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length)];
  }

  #word(): number {
    const state = this.#state;
    const oldest = state[0]! ^ (state[0]! << 11);
    const newest = state[3]!;
    state[0] = state[1]!;
    state[1] = state[2]!;
    state[2] = newest;
    return scramble((state[3] = newest ^ (newest >>> 19) ^ oldest ^ (oldest >>> 8)));
  }
}
