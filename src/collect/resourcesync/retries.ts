/** Makes sure that the next sync comes back to every failure, while the state stays small. */
import type { Change } from './changes.ts';
import type { SyncState } from './state.ts';
import { matcherOf, UrlFilterBuilder } from './url-filter.ts';

const MAX_SAVED_BYTES = 4096;

type Retry = SyncState['retry'][number];

/** Tells the URLs that failed in the last sync, and rarely one that did not. */
export function failedIn(previous: SyncState | undefined): (url: string) => boolean {
  const named = new Set(previous?.retry.map(({ url }) => url));
  const isAmongMore = matcherOf(previous?.moreRetries);
  return (url) => named.has(url) || isAmongMore(url);
}

export class Retries {
  readonly #previous: SyncState | undefined;
  readonly #earlier: Set<string>;
  /** Those of the last sync go first: nothing else may lead to them again. */
  readonly #again: Retry[] = [];
  readonly #fresh: Retry[] = [];
  readonly #more = new UrlFilterBuilder();
  #hasDroppedChanges = false;

  constructor(previous: SyncState | undefined) {
    this.#previous = previous;
    this.#earlier = new Set(previous?.retry.map(({ url }) => url));
  }

  /** For a failed change, or for a held copy that only its date or a revalidation put in doubt. */
  add(url: string, change: Change | undefined): void {
    const retry: Retry = { url };
    if (change) {
      const { hash, length, date, mediaType, deleted, exact, repeats, isMember } = change;
      retry.change = { hash, length, date, mediaType, deleted, exact, repeats, isMember };
    }
    if (this.#earlier.has(url)) this.#again.push(retry);
    else if (this.#fresh.length < MAX_SAVED_BYTES / 32) this.#fresh.push(retry);
    else this.#drop(retry);
  }

  /** What does not fit goes into a filter. Its changes are found by reading the same span again. */
  saveIn(state: SyncState): void {
    let bytes = 0;
    for (const retry of [...this.#again, ...this.#fresh]) {
      bytes += JSON.stringify(retry).length;
      if (bytes <= MAX_SAVED_BYTES) state.retry.push(retry);
      else this.#drop(retry);
    }
    state.moreRetries = this.#more.build();
    if (!this.#hasDroppedChanges) return;
    const previous = this.#previous;
    Object.assign(state, { seenUntil: state.cursor, cursor: previous?.cursor, replayed: previous?.replayed });
  }

  #drop({ url, change }: Retry): void {
    this.#more.add(url);
    if (change) this.#hasDroppedChanges = true;
  }
}
