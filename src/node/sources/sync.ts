import { Paused } from '../../collect/crawl/bookmarks.ts';
import { nextOpening } from '../../collect/crawl/windows.ts';
import { formatLocator, isCrawl } from '../../collect/locator.ts';
import { maskOf } from '../../collect/mask/mask.ts';
import type { Channel } from '../../collect/source.ts';
import { messageOf } from '../../errors.ts';
import type { Archive } from '../../store/archive.ts';
import { Collection } from '../../store/collection.ts';
import type { SyncResult } from '../../store/journal.ts';
import { SavedBookmarks } from '../bookmarks.ts';
import type { Job } from '../jobs.ts';
import { failuresOf } from '../status/describe-au.ts';
import { isoTime } from '../times.ts';
import { masksIn } from '../transfer/importer.ts';
import { mayVisit, visiting, type Trip } from './visit.ts';

/** In the journal. The node's soft state has them all. */
const FAILURES_KEPT = 100;

export async function sync(
  archive: Archive,
  trip: Trip,
  job?: Job,
): Promise<SyncResult & { warnings: string[]; channels?: Channel[]; resumesAt?: string }> {
  const { summary, facilities } = archive;
  const { config, failures: allFailures } = trip.surroundings;
  const paused = (counts = { created: 0, updated: 0, deleted: 0 }): Awaited<ReturnType<typeof sync>> => {
    const at = Date.now();
    const resumesAt = isoTime(nextOpening(archive.summary.windows, at));
    return { at, ...counts, failed: 0, failures: [], warnings: [], resumesAt };
  };
  if (!mayVisit(summary)) return paused();
  const wasInterrupted = summary.batchIsOpen || summary.lastSync?.error !== undefined;
  const destination = await Collection.begin(
    archive,
    summary.connections ?? config.connections,
    maskOf(masksIn(summary.source)),
  );
  // A new text to reject may be in a page that is held, so all pages are fetched again, and those that fail until they do not.
  const { rejects, lastSync } = summary;
  const isRescreening =
    Array.isArray(rejects) && rejects.some((text: string) => !lastSync?.rejects?.includes(text));
  const failedBefore = new Set((await failuresOf(archive, trip.surroundings)).map(({ url }) => url));
  destination.doubts = (url, mediaType) =>
    (isRescreening || (Array.isArray(rejects) && failedBefore.has(url))) && /^text\/|html/.test(mediaType);
  const bookmarks = isCrawl(summary.source)
    ? await SavedBookmarks.open(trip.surroundings.state, archive.summary)
    : undefined;
  try {
    const { state, failed, failures, warnings, channels } = await visiting(
      summary,
      facilities.volume,
      trip,
      async (arrival) => {
        const synced = await arrival.kind.sync({
          ...arrival,
          state: isRescreening ? undefined : summary.syncState,
          wasInterrupted,
          destination,
          readHeld: (url) => destination.read(url),
          withdraw: (url, isWrong) => destination.withdraw(url, isWrong),
          bookmarks,
          mayGoOn: () => mayVisit(archive.summary),
          onProgress: job && (({ done, total }) => job.update({ done, total })),
        });
        if (summary.undiscovered)
          await archive.redefine(() => ({ source: formatLocator(arrival.found), undiscovered: undefined }));
        return synced;
      },
    );
    await destination.drain();
    const result = {
      at: Date.now(),
      ...destination.counts,
      failed,
      failures: failures.slice(0, FAILURES_KEPT),
    };
    await archive.record([
      {
        type: 'sync-end',
        result: { ...result, rejects: Array.isArray(rejects) ? rejects : undefined },
        state,
      },
    ]);
    await bookmarks?.clear();
    if (archive.summary.resources + failed === 0 && summary.source.includes('#'))
      warnings.push('Nothing that the source lists fits the choice');
    if (failed > FAILURES_KEPT) await allFailures.put(summary.id, { at: result.at, failures });
    else if (lastSync?.failed) await allFailures.del(summary.id);
    return { ...result, failures, warnings, channels };
  } catch (error) {
    await bookmarks?.save();
    // Its batch stays open, and the next sync goes on with it.
    if (error instanceof Paused) return destination.drain().then(() => paused(destination.counts));
    // What arrived before the failure is good. If storage is what failed, the first error says so.
    await destination.drain().catch(() => {});
    const result = {
      at: Date.now(),
      ...destination.counts,
      failed: 0,
      failures: [],
      error: messageOf(error),
      rejects: lastSync?.rejects,
    };
    // A sync that was stopped leaves its batch open, as a crash does.
    if (!trip.signal.aborted) await archive.record([{ type: 'sync-end', result }]).catch(() => {});
    throw error;
  }
}
