/** What an AU's choice leaves out of what its other holders have. */
import { isDeepStrictEqual } from 'node:util';
import type { LeavesOut } from '../audit/ports.ts';
import { Reach } from './crawl/reach.ts';
import { parseLocator, type Choice } from './locator.ts';
import { scopeOf } from './scope.ts';

/** Nothing in a URL tells whether these take it in. */
const OF_THE_SOURCE = ['set', 'collection'] as const;

export function leftOutBy(source: string): LeavesOut | undefined {
  const locator = parseLocator(source);
  const ours = locator.choice;
  if (!ours.include && !ours.exclude && !ours.depth && OF_THE_SOURCE.every((key) => ours[key] === undefined))
    return undefined;
  const isNotExcluded = scopeOf({ exclude: ours.exclude });
  const reach = ours.via === 'crawl' ? new Reach(locator) : undefined;
  const isIncluded = reach ? (url: string) => reach.covers(url) : scopeOf(ours);
  let last: { source: string; choice: Choice } | undefined;
  return (url, theirSource) => {
    if (last?.source !== theirSource)
      last = { source: theirSource, choice: parseLocator(theirSource).choice };
    const theirs = last.choice;
    if (OF_THE_SOURCE.some((key) => ours[key] !== undefined && ours[key] !== theirs[key])) return true;
    if (Number(ours.depth ?? Infinity) < Number(theirs.depth ?? Infinity)) return true;
    const includesLess = ours.include !== undefined && !isDeepStrictEqual(ours.include, theirs.include);
    if (url === undefined)
      return includesLess || (ours.exclude ?? []).some((pattern) => !theirs.exclude?.includes(pattern));
    // A crawl also takes what its pages need, which its own `include` may not cover.
    return !isNotExcluded(url) || ((includesLess || !reach) && !isIncluded(url));
  };
}
