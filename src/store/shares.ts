import type { Throttle } from '../throttle.ts';

/** Use is forgotten this fast. */
const HALF_LIFE_MS = 30_000;
const OWN = '';

interface Account {
  /** Bytes, halved for each half-life before `usedAt`. */
  used: number;
  usedAt: number;
  running: number;
  waiting: { bytes: number; start: () => void }[];
}

/**
 * Divides the disk and the hashing threads. The node's own work can always have half. Otherwise the next turn
 * goes to whoever has lately used least, so a peer that floods gets what the others leave.
 */
export class Shares {
  readonly #slots: number;
  readonly #throttle: Throttle;
  readonly #accounts = new Map<string, Account>();
  readonly #queued = new Set<Account>();
  #running = 0;

  constructor(slots: number, throttle: Throttle) {
    this.#slots = slots;
    this.#throttle = throttle;
  }

  async run<T>(forPeer: string | undefined, bytes: number, task: () => Promise<T>): Promise<T> {
    const account = this.#accounts.get(forPeer ?? OWN) ?? { used: 0, usedAt: 0, running: 0, waiting: [] };
    this.#accounts.set(forPeer ?? OWN, account);
    await new Promise<void>((start) => {
      account.waiting.push({ bytes, start });
      this.#queued.add(account);
      this.#dispatch();
    });
    try {
      await this.#throttle.pass(bytes);
      return await task();
    } finally {
      account.running--;
      this.#running--;
      this.#dispatch();
    }
  }

  #dispatch(): void {
    const now = performance.now();
    const useOf = ({ used, usedAt }: Account): number => used * 0.5 ** ((now - usedAt) / HALF_LIFE_MS);
    const own = this.#accounts.get(OWN);
    while (this.#running < this.#slots && this.#queued.size > 0) {
      const isOwed = own && this.#queued.has(own) && own.running < this.#slots / 2;
      const account = isOwed
        ? own
        : [...this.#queued].reduce((least, other) => (useOf(other) < useOf(least) ? other : least));
      const { bytes, start } = account.waiting.shift()!;
      if (account.waiting.length === 0) this.#queued.delete(account);
      account.used = useOf(account) + bytes;
      account.usedAt = now;
      account.running++;
      this.#running++;
      start();
    }
  }
}
