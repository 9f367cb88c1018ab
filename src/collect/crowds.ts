import type { Staged } from './destination.ts';

/** A front page may have this many names less one. */
export const CROWD = 5;
const MOST_HELD = 1024;
const MOST_HELD_BYTES = 24 * 1024 * 1024;

interface Held<T> {
  item: T;
  staged: Staged;
}

/** Holds pages back for a while, since one body that comes for many URLs is the content of none of them. */
export class Crowds<T> {
  /** By likeness, oldest first. */
  readonly #held = new Map<string, Held<T>[]>();
  readonly #crowded = new Set<string>();
  readonly #onCrowded: (item: T) => void;
  readonly #keyOf: (item: T) => unknown;
  #bytes = 0;

  /** Items with the same key count as one. */
  constructor(onCrowded: (item: T) => void, keyOf: (item: T) => unknown = (item) => item) {
    this.#keyOf = keyOf;
    this.#onCrowded = onCrowded;
  }

  /** Keeps or discards it, now or later. */
  async add(item: T, staged: Staged): Promise<void> {
    const likeness = staged.sha256;
    this.#held.set(likeness, [...(this.#held.get(likeness) ?? []), { item, staged }]);
    this.#bytes += staged.length;
    if (this.#crowded.has(likeness) || this.#sizeOf(this.#held.get(likeness)!) >= CROWD) {
      this.#crowded.add(likeness);
      for (const held of this.#take(likeness)) {
        this.#onCrowded(held.item);
        await held.staged.discard();
      }
    }
    while (this.#held.size > MOST_HELD || this.#bytes > MOST_HELD_BYTES) await this.#keepOldest();
  }

  async keepAll(): Promise<void> {
    while (this.#held.size > 0) await this.#keepOldest();
  }

  /** For a sync that has failed, and so may not have met the rest of a crowd. Pages like no other are still kept. */
  async giveUp(): Promise<void> {
    for (const likeness of this.#held.keys()) {
      const held = this.#take(likeness);
      const isAlone = this.#sizeOf(held) === 1;
      for (const { staged } of held) await (isAlone ? staged.keep() : staged.discard());
    }
  }

  #sizeOf(held: Held<T>[]): number {
    return new Set(held.map(({ item }) => this.#keyOf(item))).size;
  }

  async #keepOldest(): Promise<void> {
    for (const { staged } of this.#take(this.#held.keys().next().value!)) await staged.keep();
  }

  #take(likeness: string): Held<T>[] {
    const held = this.#held.get(likeness)!;
    this.#held.delete(likeness);
    this.#bytes -= held.reduce((sum, { staged }) => sum + staged.length, 0);
    return held;
  }
}
