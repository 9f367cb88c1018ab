/** Whether the changes that wait would delete most of an AU. */
import { CROWD } from '../../../collect/crowds.ts';
import { UrlSet } from '../../../collect/fingerprint.ts';
import { isHtmlType } from '../../../collect/page.ts';
import { REDIRECT_TYPE } from '../../../collect/redirect.ts';
import { unlabelled } from '../../../store/derivatives.ts';
import type { Collapse } from '../../../store/hold.ts';
import type { VersionRow } from '../../../store/rows.ts';
import type { Changes } from './changes.ts';
import { servesFewerThan, shrinkageOf } from './past.ts';

/** Fewer deletions than this are a collapse only if they leave nothing of the AU. */
const FEW = 3;
const URLS_NAMED = 20;
const THEME_TYPE = /^text\/css$|javascript$|^font\/|^application\/.*font/;

/** Pictures, scripts and metadata may outnumber these, and stay when all of them have gone. */
const MAIN_TYPES: ((version: VersionRow) => boolean)[] = [
  ({ mediaType }) => isHtmlType(unlabelled(mediaType)),
  ({ mediaType }) => mediaType === 'application/pdf',
];

export interface Tally {
  /** What the AU served when the sync began. */
  resources: number;
  /** What it would serve. */
  left: number;
  /** The digests of the new files that wait. */
  arrived: UrlSet;
  changedPages: number;
  many: number;
}

/** `lost` is how many resources the AU would lose. */
export async function findDeletions(
  changes: Changes,
  tally: Tally,
): Promise<{ collapse?: Collapse; lost: number }> {
  const first = await weigh(changes, tally, tally.arrived);
  if (!first.collapse) return first;
  // A file may have moved in an earlier sync, or have been too large to wait. That takes a look at the whole AU.
  return weigh(changes, tally, await changes.digestsLeft());
}

/** `staying` has digests that the AU would serve under some URL. */
async function weigh(changes: Changes, tally: Tally, staying: UrlSet): ReturnType<typeof findDeletions> {
  const { archive } = changes;
  const { resources, left, changedPages, many } = tally;
  const content = { count: 0, urls: [] as string[] };
  const theme = structuredClone(content);
  const ofType = MAIN_TYPES.map(() => 0);
  for await (const { url, last, served } of changes.all()) {
    if (!served || served.mediaType === REDIRECT_TYPE || staying.has(served.sha256)) continue;
    if (last !== 'deleted' && !(await changes.leadsAway(url, last))) continue;
    const losses = THEME_TYPE.test(unlabelled(served.mediaType)) ? theme : content;
    if (losses.count++ < URLS_NAMED) losses.urls.push(url);
    MAIN_TYPES.forEach((isOfType, index) => (ofType[index]! += Number(isOfType(served))));
  }

  const isRedesign = changedPages > Math.max(1, content.count);
  const lost = content.count + (isRedesign ? 0 : theme.count);
  if (lost === 0) return { lost };
  const urls = [...content.urls, ...(isRedesign ? [] : theme.urls)].slice(0, URLS_NAMED);
  const found = { collapse: { kind: 'deletions' as const, count: lost, urls }, lost };
  if (lost === resources || (lost >= FEW && 2 * lost > resources)) return found;
  const shrinkage = Math.min(resources - left, lost) + (await shrinkageOf(archive));
  if (shrinkage >= CROWD && shrinkage > left) return found;
  for (const [index, isOfType] of MAIN_TYPES.entries())
    if (ofType[index]! >= many && (await servesFewerThan(archive, 2 * ofType[index]!, isOfType)))
      return found;
  return { lost };
}
