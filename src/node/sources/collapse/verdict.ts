/** Judges the changes that wait at a gate, by what they would do to the AU. */
import { CopyFinder, type Crowd } from '../../../collect/collapse/copies.ts';
import { CROWD } from '../../../collect/crowds.ts';
import { UrlSet } from '../../../collect/fingerprint.ts';
import { isHtmlType } from '../../../collect/page.ts';
import { REDIRECT_TYPE } from '../../../collect/redirect.ts';
import type { Archive } from '../../../store/archive.ts';
import { unlabelled } from '../../../store/derivatives.ts';
import type { Collapse } from '../../../store/hold.ts';
import { Changes } from './changes.ts';
import { findDeletions } from './deletions.ts';
import type { Gate } from './gate.ts';
import { replacedLately, servesFewerThan } from './past.ts';

const LEAST_PAST_COMPARED = 256;

export interface Circumstances {
  /** What the AU served when the visit began. */
  resources: number;
  /** The URLs that have already been reported as failures. */
  failed?: ReadonlySet<string>;
  /** The changes are of a sample of the URLs. */
  isSample?: boolean;
  /** New URLs are compared too, which changes only who is a suspect. */
  comparesNew?: boolean;
  signal: AbortSignal;
}

export interface Verdict {
  collapse: Collapse | undefined;
  suspects: UrlSet;
  /** How many pages that are served would change. */
  changedPages: number;
  /** How many resources the AU would lose. */
  lost: number;
}

/** A large site retires more pages in the ordinary way, though a smaller share of them. */
export function manyAmong(resources: number): number {
  return Math.max(CROWD, Math.ceil(Math.sqrt(resources)));
}

export async function judge(archive: Archive, gate: Gate, circumstances: Circumstances): Promise<Verdict> {
  const { resources, failed, isSample, comparesNew, signal } = circumstances;
  const { pending } = gate;
  const many = isSample ? CROWD : manyAmong(resources);
  const changes = new Changes(archive, pending);
  const finder = new CopyFinder();
  const arrived = new UrlSet();
  let [replaced, changedPages, left, mayLose] = [0, 0, archive.summary.resources, false];

  for await (const compared of changes.all()) {
    signal.throwIfAborted();
    const { last, served } = compared;
    left += last === 'deleted' ? -1 : Number(!served);
    mayLose ||= last === 'deleted' || (served !== undefined && last.capture.mediaType === REDIRECT_TYPE);
    if (last !== 'deleted' && !served) arrived.add(last.sha256);
    if (last === 'deleted' || !(served || comparesNew)) continue;
    const replacement = await changes.waitingReplacement(compared, last);
    replaced += Number(served !== undefined);
    changedPages += Number(served !== undefined && replacement.isAnswer);
    await finder.add(replacement);
  }
  let past = replaced > 0 ? Math.max(LEAST_PAST_COMPARED, 4 * many) : 0;
  for await (const row of past > 0 ? replacedLately(archive) : []) {
    signal.throwIfAborted();
    if ((await pending.changesOf([row.url]))[0]) continue;
    await finder.add(await changes.servedReplacement(row));
    if (--past === 0) break;
  }

  let hasFiles: boolean | undefined;
  for await (const page of pending.itemPages()) {
    // A repository of metadata alone has no files to lose.
    hasFiles ??= !(await servesFewerThan(archive, 1, ({ mediaType }) => !/\bxml$/.test(mediaType)));
    if (!hasFiles) break;
    for (const [url, item] of page) {
      signal.throwIfAborted();
      if (!failed?.has(url)) await finder.add(await changes.itemReplacement(url, item));
    }
  }

  const { exact, near } = await finder.finish();
  const [largest] = [...exact, ...near].filter(({ waiting }) => waiting > 0).sort((a, b) => b.size - a.size);
  const crowd =
    largest && (largest.size >= many || (await isMostOfSmallSite(archive, largest)))
      ? largest
      : exact.find(({ areAnswers, waiting }) => areAnswers && waiting >= CROWD);
  const sound = { collapse: undefined, suspects: finder.suspects, changedPages, lost: 0 };
  if (crowd) return { ...sound, collapse: { kind: 'copies', count: crowd.size, urls: crowd.urls } };
  if (!mayLose) return sound;
  return { ...sound, ...(await findDeletions(changes, { resources, left, arrived, changedPages, many })) };
}

async function isMostOfSmallSite(archive: Archive, { size, areAnswers }: Crowd): Promise<boolean> {
  if (size < 2 || !areAnswers) return false;
  const isPage = ({ mediaType }: { mediaType: string }): boolean => isHtmlType(unlabelled(mediaType));
  if (2 * size > archive.summary.resources) return true;
  return (
    (await servesFewerThan(archive, 2 * size, isPage)) && !(await servesFewerThan(archive, size, isPage))
  );
}
