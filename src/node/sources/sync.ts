import { Paused } from '../../collect/crawl/bookmarks.ts';
import { nextOpening } from '../../collect/crawl/windows.ts';
import { formatLocator, isCrawl } from '../../collect/locator.ts';
import { maskOf } from '../../collect/mask/mask.ts';
import type { Channel } from '../../collect/source.ts';
import { messageOf } from '../../errors.ts';
import type { Archive } from '../../store/archive.ts';
import { Collection } from '../../store/collection.ts';
import { sha256 } from '../../store/digests.ts';
import type { Collapse } from '../../store/hold.ts';
import type { SyncResult } from '../../store/journal.ts';
import { collapseInWords } from '../../words.ts';
import { SavedBookmarks } from '../bookmarks.ts';
import type { Job } from '../jobs.ts';
import { failuresOf } from '../status/describe-au.ts';
import { isoTime } from '../times.ts';
import { masksIn } from '../transfer/importer.ts';
import { Gate } from './collapse/gate.ts';
import { pendingOf } from './collapse/pending.ts';
import { probe } from './collapse/probe.ts';
import { dropSuspects, settleFailure, settlePart, settleSync } from './collapse/settle.ts';
import { mayVisit, visiting, type Trip } from './visit.ts';

/** In the journal. The node's soft state has them all. */
const FAILURES_KEPT = 100;

export async function sync(
  archive: Archive,
  trip: Trip,
  job?: Job,
): Promise<
  SyncResult & { warnings: string[]; channels?: Channel[]; resumesAt?: string; heldBack?: Collapse }
> {
  const { summary, facilities } = archive;
  const { config, log, failures: allFailures } = trip.surroundings;
  const paused = (counts = { created: 0, updated: 0, deleted: 0 }): Awaited<ReturnType<typeof sync>> => {
    const at = Date.now();
    const resumesAt = isoTime(nextOpening(archive.summary.windows, at));
    return { at, ...counts, failed: 0, failures: [], warnings: [], resumesAt };
  };
  if (!mayVisit(summary)) return paused();
  const wasInterrupted = summary.batchIsOpen || summary.lastSync?.error !== undefined;
  const collection = await Collection.begin(
    archive,
    summary.connections ?? config.connections,
    maskOf(masksIn(summary.source)),
  );
  // A new text to reject may be in a page that is held, so all pages are fetched again, and those that fail until they do not.
  const { rejects, lastSync, hold, resources } = summary;
  const isRescreening =
    Array.isArray(rejects) && rejects.some((text: string) => !lastSync?.rejects?.includes(text));
  const failedBefore = new Set((await failuresOf(archive, trip.surroundings)).map(({ url }) => url));
  // So are they all after a collapse that no list shows, since nothing else would tell when it is over.
  const rereadsPages = isRescreening || hold?.isUnlisted === true;
  collection.doubts = (url, mediaType) =>
    /^text\/|html/.test(mediaType)
      ? rereadsPages || (Array.isArray(rejects) && failedBefore.has(url))
      : hold?.isUnlisted === true && hold.urls.includes(url);
  const bookmarks = isCrawl(summary.source)
    ? await SavedBookmarks.open(trip.surroundings.state, archive.summary)
    : undefined;
  // An AU that serves nothing has nothing to lose.
  const gate =
    resources > 0 || hold
      ? new Gate(archive, collection, await pendingOf(archive, nameOfChanges(archive)))
      : undefined;
  const destination = gate ?? collection;
  const circumstances = { resources, signal: trip.signal };
  let isPaused = false;
  try {
    if (gate) await dropSuspects(archive, gate, circumstances);
    const { state, failed, failures, warnings, channels, isPartial } = await visiting(
      summary,
      facilities.volume,
      trip,
      async (arrival) => {
        const synced = await arrival.kind.sync({
          ...arrival,
          state: rereadsPages ? undefined : summary.syncState,
          wasInterrupted,
          destination,
          readHeld: (url) => destination.read(url),
          withdraw: (url, isWrong) => collection.withdraw(url, isWrong),
          onBarePage: gate && ((...page) => gate.pending.putItemPage(...page)),
          bookmarks,
          mayGoOn: () => mayVisit(archive.summary),
          onProgress: job && (({ done, total }) => job.update({ done, total })),
        });
        // A crawl has asked for every page.
        if (gate && !isCrawl(summary.source) && archive.summary.hold?.acceptedBy === undefined)
          await probe(archive, gate, arrival, circumstances);
        if (summary.undiscovered)
          await archive.redefine(() => ({ source: formatLocator(arrival.found), undiscovered: undefined }));
        return synced;
      },
    );
    await destination.drain();
    const failedUrls = new Set(failures.map(({ url }) => url));
    const { heldBack, lost } = gate
      ? await settleSync(archive, gate, { ...circumstances, failed: failedUrls, isPartial })
      : {};
    const result = {
      at: Date.now(),
      ...collection.counts,
      failed,
      failures: failures.slice(0, FAILURES_KEPT),
    };
    if (heldBack) {
      log.warn({ au: summary.id, kind: heldBack.kind, count: heldBack.count }, 'held back a collapse');
      // With its state not saved, the next sync meets all these changes again.
      const error = `${collapseInWords(heldBack)}, so the change is held back`;
      await archive.record([{ type: 'sync-end', result: { ...result, error, rejects: lastSync?.rejects } }]);
    } else
      await archive.record([
        ...(hold ? [{ type: 'hold-ended' as const, at: result.at, acceptedBy: hold.acceptedBy }] : []),
        {
          type: 'sync-end',
          result: { ...result, rejects: Array.isArray(rejects) ? rejects : undefined },
          state,
          lost,
        },
      ]);
    await bookmarks?.clear();
    if (archive.summary.resources + failed === 0 && summary.source.includes('#'))
      warnings.push('Nothing that the source lists fits the choice');
    if (failed > FAILURES_KEPT) await allFailures.put(summary.id, { at: result.at, failures });
    else if (lastSync?.failed) await allFailures.del(summary.id);
    return { ...result, failures, warnings, channels, heldBack };
  } catch (error) {
    await bookmarks?.save();
    const settle = error instanceof Paused ? settlePart : settleFailure;
    const settling = destination.drain().then(() => gate && settle(archive, gate, circumstances));
    // Its batch stays open, and the next sync goes on with it.
    if (error instanceof Paused) {
      await settling;
      isPaused = true;
      return paused(collection.counts);
    }
    // If storage is what failed, the first error says so.
    await settling.catch(() => collection.drain()).catch(() => {});
    const result = {
      at: Date.now(),
      ...collection.counts,
      failed: 0,
      failures: [],
      error: messageOf(error),
      rejects: lastSync?.rejects,
    };
    // A sync that was stopped leaves its batch open, as a crash does.
    if (!trip.signal.aborted) await archive.record([{ type: 'sync-end', result }]).catch(() => {});
    throw error;
  } finally {
    await gate?.pending.close({ keepsChanges: isPaused || (trip.signal.aborted && !archive.summary.hold) });
  }
}

/** Like a crawl's bookmarks, the changes that wait hold for one batch, under one set of rules. */
function nameOfChanges(archive: Archive): string {
  const { id, definedAt, batch, source, rejects } = archive.summary;
  return sha256(JSON.stringify([id, definedAt, batch, source, rejects]));
}
