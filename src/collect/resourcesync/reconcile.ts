/**
 * What to do about one URL, given its resource list entry and its last change. Either list may be
 * stale. The one known to be later wins; if neither is, and they disagree, the server is asked.
 */
import type { Wanted } from '../collector.ts';
import type { Listed } from '../download.ts';
import { type Change, differ, happenedBefore } from './changes.ts';
import type { Survey } from './survey.ts';

export type Decision = Wanted | 'delete';

/** True if the change came after the resource lists were made. Even a `lastmod` proves that much. */
export function followsLists(change: Change, at: Survey['at']): boolean {
  return at !== undefined && change.date !== undefined && change.date > at.latest;
}

/** `unseen` says that the change may be news although its date and length are those of the copy held. */
export function fromChange(url: string, change: Change, unseen: boolean, { log }: Survey): Decision {
  if (change.deleted && !(change.rivals && log.unordered)) return 'delete';
  const events = [change, ...(change.rivals ?? [])];
  const versions = events.filter((event) => !event.deleted);
  return { url, versions, force: unseen || events.length > 1, mayBeGone: versions.length < events.length };
}

/** For a URL that the resource lists name. */
export function fromBoth(
  url: string,
  listed: Listed,
  change: Change,
  unseen: boolean,
  survey: Survey,
): Decision {
  const changedSinceEntry = (change.date ?? NaN) > (listed.date ?? NaN);
  const entryIsLater = (listed.date ?? NaN) > (change.date ?? NaN);
  if (followsLists(change, survey.at) && !entryIsLater) return fromChange(url, change, unseen, survey);
  if (change.deleted) return { url, versions: [listed], force: true, mayBeGone: true };
  if (happenedBefore(change, survey.at?.earliest)) {
    return { url, versions: [listed], force: unseen && listed.hash === undefined, mayBeGone: false };
  }
  if (
    !differ(listed, change) &&
    (listed.hash !== undefined || change.hash === undefined) &&
    !changedSinceEntry
  ) {
    return { url, versions: [listed], force: unseen, mayBeGone: false };
  }
  // A change without a hash must not excuse a body that fails the entry's, unless it is the later one.
  const rivals = change.hash === undefined && listed.hash !== undefined && !changedSinceEntry ? [] : [change];
  const versions =
    change.hash !== undefined && listed.hash === undefined ? [change, listed] : [listed, ...rivals];
  const agree =
    change.hash !== undefined && !differ(listed, change) && !(entryIsLater && listed.hash === undefined);
  return { url, versions: agree ? versions.slice(0, 1) : versions, force: !agree, mayBeGone: false };
}

/** For a URL that a complete listing leaves out. */
export function fromChangeAlone(url: string, change: Change, unseen: boolean, survey: Survey): Decision {
  if (followsLists(change, survey.at)) return fromChange(url, change, unseen, survey);
  if (happenedBefore(change, survey.at?.earliest)) return 'delete';
  const decision = fromChange(url, change, unseen, survey);
  return decision === 'delete' ? decision : { ...decision, force: true, mayBeGone: true };
}
