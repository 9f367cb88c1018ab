import { FetchError } from './fetch-error.ts';
import { originOf } from './url.ts';

/** After this many resources in a row fail every attempt, the trouble is the host's. */
const OUTAGE_STREAK = 8;

/** Keeps a sync from backing off for each of 100,000 resources when their host is down. */
export class OutageWatch {
  readonly #streaks = new Map<string, { length: number; last: FetchError }>();
  readonly #checkSource: () => Promise<unknown>;

  /** `checkSource` rejects if the source itself no longer answers. */
  constructor(checkSource: () => Promise<unknown>) {
    this.#checkSource = checkSource;
  }

  /** One attempt for a host in trouble, else undefined. Throws for a host that takes no connections. */
  attemptsFor(url: string): number | undefined {
    const streak = this.#streaks.size > 0 ? this.#streaks.get(originOf(url)) : undefined;
    if (!streak || streak.length < OUTAGE_STREAK) return undefined;
    if (streak.last.details.unreachable) throw new FetchError(url, streak.last.reason, streak.last.details);
    return 1;
  }

  answered(url: string): void {
    if (this.#streaks.size > 0) this.#streaks.delete(originOf(url));
  }

  /** Rejects if the sync should end. A run of broken resources at a live source must not hide the rest. */
  async failed(url: string, error: FetchError): Promise<void> {
    if (!error.details.transient) return this.answered(url);
    const length = (this.#streaks.get(originOf(url))?.length ?? 0) + 1;
    this.#streaks.set(originOf(url), { length, last: error });
    if (length >= OUTAGE_STREAK && error.details.status === 429) throw error;
    if (length === OUTAGE_STREAK) await this.#checkSource();
  }

  /** Rejects if the last resources failed because the source has gone. */
  async finish(): Promise<void> {
    if (this.#streaks.size > 0) await this.#checkSource();
  }
}
