import { randomInt } from 'node:crypto';

/** 32 well-mixed bits of a text. It guards against accidents only, and is far cheaper than a digest. */
export function fingerprint(text: string, seed: number): number {
  let bits = seed;
  for (let i = 0; i < text.length; i++) {
    bits = Math.imul(bits ^ text.charCodeAt(i), 0x9e3779b1);
    bits ^= bits >>> 15;
  }
  return Math.imul(bits, 0x85ebca6b) >>> 0;
}

/**
 * A set of URLs at 16 to 32 bytes each, whatever their length. Among a million, two are taken for the same
 * about once in 20 million sets; the seeds are random, so the next sync tells them apart.
 */
export class UrlSet {
  readonly #highSeed = randomInt(2 ** 32);
  readonly #lowSeed = randomInt(2 ** 32);
  /** Pairs of words, by open addressing. The second word is odd in a slot that is taken. */
  #words = new Uint32Array(2048);
  #size = 0;

  has(url: string): boolean {
    const slot = this.#slotOf(fingerprint(url, this.#highSeed), this.#low(url));
    return this.#words[slot + 1] !== 0;
  }

  /** False if the URL was already there. */
  add(url: string): boolean {
    if (!this.#insert(fingerprint(url, this.#highSeed), this.#low(url))) return false;
    if (++this.#size * 4 > this.#words.length) this.#grow();
    return true;
  }

  #low(url: string): number {
    return (fingerprint(url, this.#lowSeed) | 1) >>> 0;
  }

  #slotOf(high: number, low: number): number {
    const words = this.#words;
    const mask = words.length - 1;
    let slot = (high >>> Math.clz32(mask)) & ~1;
    while (words[slot + 1] !== 0 && (words[slot] !== high || words[slot + 1] !== low))
      slot = (slot + 2) & mask;
    return slot;
  }

  #insert(high: number, low: number): boolean {
    const slot = this.#slotOf(high, low);
    if (this.#words[slot + 1] !== 0) return false;
    this.#words[slot] = high;
    this.#words[slot + 1] = low;
    return true;
  }

  #grow(): void {
    const old = this.#words;
    this.#words = new Uint32Array(old.length * 2);
    for (let slot = 0; slot < old.length; slot += 2) {
      if (old[slot + 1] !== 0) this.#insert(old[slot]!, old[slot + 1]!);
    }
  }
}
