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

/** Pictures, scripts and metadata may outnumber these, and stay when all of them have gone. */
const MAIN_TYPES: ((version: VersionRow) => boolean)[] = [
  ({ mediaType }) => isHtmlType(unlabelled(mediaType)),
  ({ mediaType }) => mediaType === 'application/pdf',
];

/** `resources` is what the AU served when the sync began, and `passed` has the digests of new files that did not wait. */
export async function findDeletions(
  changes: Changes,
  { resources, passed, many }: { resources: number; passed: UrlSet; many: number },
): Promise<Collapse | undefined> {
  const { archive } = changes;
  let [created, deleted, redirected] = [0, 0, 0];
  for await (const { last, served } of changes.all()) {
    if (!served) created += Number(last !== 'deleted');
    else if (last === 'deleted') deleted++;
    else if (last.capture.mediaType === REDIRECT_TYPE) redirected++;
  }
  if (deleted + redirected === 0) return undefined;

  const moved = new UrlSet();
  for await (const { last, served } of changes.all())
    if (!served && last !== 'deleted') moved.add(last.sha256);
  const collapse: Collapse = { kind: 'deletions', count: 0, urls: [] };
  const ofType = MAIN_TYPES.map(() => 0);
  for await (const { url, last, served } of changes.all()) {
    if (!served || served.mediaType === REDIRECT_TYPE) continue;
    if (moved.has(served.sha256) || passed.has(served.sha256)) continue;
    if (last !== 'deleted' && !(await changes.leadsAway(url, last))) continue;
    if (collapse.count++ < URLS_NAMED) collapse.urls.push(url);
    MAIN_TYPES.forEach((isOfType, index) => (ofType[index]! += Number(isOfType(served))));
  }

  const { count } = collapse;
  if (count === 0) return undefined;
  if (count === resources || (count >= FEW && 2 * count > resources)) return collapse;
  const left = archive.summary.resources + created - deleted;
  const most = resources + (await shrinkageOf(archive));
  if (deleted > 0 && most - left >= CROWD && 2 * left < most) return collapse;
  for (const [index, isOfType] of MAIN_TYPES.entries())
    if (ofType[index]! >= many && (await servesFewerThan(archive, 2 * ofType[index]!, isOfType)))
      return collapse;
  return undefined;
}
