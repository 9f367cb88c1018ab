/**
 * A list that names only what has changed hides a bot check on the rest: the few pages that a sync fetches have nothing
 * earlier to differ from. So if those are much alike, some pages that are served are fetched again, to be judged with them.
 */
import { CopyFinder, hasBlanks, type Replacement } from '../../../collect/collapse/copies.ts';
import { FetchError } from '../../../collect/fetch-error.ts';
import { leftOutBy } from '../../../collect/left-out.ts';
import { isHtmlType } from '../../../collect/page.ts';
import type { Archive } from '../../../store/archive.ts';
import { unlabelled } from '../../../store/derivatives.ts';
import { servedIn } from '../../../store/rows.ts';
import type { Arrival } from '../visit.ts';
import { Changes } from './changes.ts';
import { isUnvouchedPage, type Gate } from './gate.ts';
import type { Fetched, Pending } from './pending.ts';
import { judge, manyAmong, type Circumstances } from './verdict.ts';

const PAGES_COMPARED = 8;
/** After this many pages that have not given way, the source is taken to be sound. */
const MOST_SOUND = 3;

/** What it fetches goes on waiting only if it shows a collapse. */
export async function probe(
  archive: Archive,
  gate: Gate,
  arrival: Arrival,
  circumstances: Circumstances,
): Promise<void> {
  await gate.drain();
  const changes = new Changes(archive, gate.pending);
  const latest = await latestPages(changes, gate.pending);
  if (!hasBlanks(latest)) return;

  const hasGivenWay = async (url: string, mediaType: string): Promise<boolean> => {
    const options = { destination: gate, rejects: arrival.rejects, heldType: mediaType };
    const staged = await arrival.kind.refetch(url, arrival, options);
    if (staged.sha256 === (await gate.known([url]))[0]?.sha256) return staged.discard().then(() => false);
    await staged.keep();
    await gate.drain();
    const [compared] = await changes.compare([[url, (await gate.pending.changesOf([url]))[0] ?? []]]);
    if (!compared || compared.last === 'deleted') return false;
    const finder = new CopyFinder();
    for (const page of [...latest, await changes.waitingReplacement(compared, compared.last)])
      await finder.add(page);
    await finder.finish();
    return finder.suspects.has(url);
  };
  const [asked, sound]: [string[], string[]] = [[], []];
  for await (const { url, mediaType } of untouchedPages(archive, gate.pending)) {
    asked.push(url);
    const isGone = await hasGivenWay(url, mediaType).catch((error: unknown) => {
      if (error instanceof FetchError) return false;
      throw error;
    });
    if (!isGone) sound.push(url);
    if (sound.length >= MOST_SOUND || asked.length - sound.length >= manyAmong(circumstances.resources))
      break;
  }
  await gate.pending.remove(sound);
  if (asked.length > sound.length && !(await judge(archive, gate, circumstances)).collapse)
    await gate.pending.remove(asked);
}

/** The new pages that came last, since a check may begin half way. */
async function latestPages(changes: Changes, pending: Pending): Promise<Replacement[]> {
  let latest: { url: string; last: Fetched }[] = [];
  for await (const page of pending.changes()) {
    const unvouched = page.filter(([, each]) => each.some(isUnvouchedPage));
    for (const { url, last, served } of await changes.compare(unvouched))
      if (!served && last !== 'deleted') latest.push({ url, last });
    latest = latest
      .sort((a, b) => b.last.capture.fetchedAt - a.last.capture.fetchedAt)
      .slice(0, PAGES_COMPARED);
  }
  return Promise.all(
    latest.map(({ url, last }) =>
      changes.waitingReplacement({ url, last, row: undefined, served: undefined }, last),
    ),
  );
}

async function* untouchedPages(
  archive: Archive,
  pending: Pending,
): AsyncGenerator<{ url: string; mediaType: string }> {
  const { source } = archive.summary;
  const leavesOut = leftOutBy(source);
  for await (const page of archive.rows.pages('url'))
    for (const [, row] of page) {
      const [{ url }, mediaType] = [row, unlabelled(servedIn(row)?.mediaType ?? '')];
      if (isHtmlType(mediaType) && !leavesOut?.(url, source) && !(await pending.changesOf([url]))[0])
        yield { url, mediaType };
    }
}
