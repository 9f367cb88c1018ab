import type { Listed } from '../download.ts';
import { fingerprint } from '../fingerprint.ts';
import type { SourceDocument } from './document.ts';
import { describesDocument, listedOf, ListWalk, type Reader, resourceUrl } from './lists.ts';
import type { Entry } from './parser.ts';
import { endOf, parseTime } from './values.ts';

const MAX_RIVALS = 3;

export interface Change extends Listed {
  deleted: boolean;
  /** `date` is the time of the change. A `lastmod` may be older: a file keeps it when copied or deleted. */
  exact: boolean;
  /** How many events for the URL this one stands for that cannot be told apart by time. */
  repeats: number;
  /** Events that say something else, and may really be the later ones. */
  rivals?: Change[];
}

/** True if the change is known to have happened before that time. */
export function happenedBefore(change: Change, time: number | undefined): boolean {
  return change.exact && time !== undefined && endOf(change.date!) <= time;
}

export function differ(a: Listed, b: Listed): boolean {
  if (a.hash !== undefined && b.hash !== undefined) return a.hash !== b.hash;
  return a.length !== undefined && b.length !== undefined && a.length !== b.length;
}

/** The events of a source's change lists, folded to the last for each URL. */
export class ChangeLog {
  readonly changes = new Map<string, Change>();
  /** The latest time of any event. */
  newest: number | undefined;
  /** Every list reaches back at least to this time. */
  from: number | undefined;
  /** Some list does not run oldest first, so position says little. */
  unordered = false;
  readonly #mediaTypes = new Map<string | undefined, string | undefined>();

  /** Leaves out the parts of an index that closed before `partsFrom`, and events known to precede `eventsFrom`. */
  async read(top: SourceDocument, reader: Reader, partsFrom?: number, eventsFrom?: number): Promise<void> {
    const from = parseTime((await top.head()).from);
    if (from !== undefined) this.from = Math.max(from, this.from ?? from);
    const walk = new ListWalk('changelist', reader, (parts) => partsSince(parts, partsFrom));
    let previous = -Infinity;
    for await (const { base, entries } of walk.pages(top)) {
      for (const entry of entries) {
        if (entry.change === undefined && describesDocument(entry)) {
          reader.report.warn('A change list names packages, which are not read', top.url);
          continue;
        }
        const url = resourceUrl(entry, base, reader.report);
        if (url === undefined) continue;
        const { hash, length, date } = listedOf(entry, url, reader.report);
        const mediaType = this.#shared(entry.type);
        const exact = parseTime(entry.datetime) !== undefined;
        const change = {
          hash,
          length,
          date,
          mediaType,
          exact,
          deleted: entry.change === 'deleted',
          repeats: 1,
        };
        if (date !== undefined && (exact || !change.deleted)) {
          this.unordered ||= date < previous;
          this.newest = Math.max(date, this.newest ?? date);
          previous = date;
        }
        if (!happenedBefore(change, eventsFrom)) this.#add(url, change);
      }
    }
  }

  /** The same for the same chosen changes, in any order. */
  fingerprint(chosen: (change: Change) => boolean): string {
    let [high, low] = [0, 0];
    for (const [url, change] of this.changes) {
      if (!chosen(change)) continue;
      const text = `${url} ${change.deleted} ${change.date} ${change.hash} ${change.length} ${change.repeats}`;
      high ^= fingerprint(text, 1);
      low ^= fingerprint(text, 0x5bd1e995);
    }
    return `${high >>> 0}-${low >>> 0}`;
  }

  /** One string for each media type: a parsed one keeps the text around it in memory. */
  #shared(mediaType: string | undefined): string | undefined {
    if (!this.#mediaTypes.has(mediaType)) this.#mediaTypes.set(mediaType, mediaType);
    return this.#mediaTypes.get(mediaType);
  }

  #add(url: string, change: Change): void {
    const earlier = this.changes.get(url);
    this.changes.set(url, earlier ? fold(earlier, change) : change);
  }
}

/** `second` comes after `first` in the lists, which is later in time only if they run oldest first. */
function fold(first: Change, second: Change): Change {
  const lead = (second.date ?? NaN) - (first.date ?? NaN);
  if (lead > 0) return second;
  if (lead < 0 && first.exact && second.exact) return first;
  const [last, other] = lead < 0 && !second.deleted ? [first, second] : [second, first];
  const rivals = [{ ...other, rivals: undefined }, ...(first.rivals ?? [])]
    .filter((rival) => rival.deleted !== last.deleted || differ(rival, last))
    .slice(0, MAX_RIVALS);
  return { ...last, repeats: first.repeats + 1, rivals: rivals.length > 0 ? rivals : undefined };
}

/** Oldest first. The newest part is always read: some sources set `until` on a list that still grows. */
function partsSince(parts: Entry[], since: number | undefined): Entry[] {
  const dated = parts.map((part) => ({ part, until: parseTime(part.until) ?? Number.MAX_SAFE_INTEGER }));
  dated.sort((a, b) => a.until - b.until);
  const newest = dated.at(-1)?.until;
  return dated
    .filter(({ until }) => since === undefined || until === newest || endOf(until) > since)
    .map(({ part }) => part);
}
