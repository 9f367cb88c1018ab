/** Joins the collectors to the store. */
import { inParallel } from '../audit/packing.ts';
import type { SourceAnswer } from '../audit/ports.ts';
import { download } from '../collect/download.ts';
import { FetchError } from '../collect/fetch-error.ts';
import { Fetcher, type FetcherOptions } from '../collect/fetcher.ts';
import { discover } from '../collect/resourcesync/discover.ts';
import { syncResourceSync } from '../collect/resourcesync/sync.ts';
import { messageOf } from '../errors.ts';
import type { Archive } from '../store/archive.ts';
import { Collection } from '../store/collection.ts';
import { sha256 } from '../store/digests.ts';
import type { SyncResult } from '../store/journal.ts';
import { VERSION } from '../version.ts';
import type { Job } from './jobs.ts';

const FAILURES_KEPT = 100;
/** After this many URLs in a row get no answer, a poll takes the source to be gone. */
const SILENCES_TOLERATED = 8;

export type SourceOptions = Omit<FetcherOptions, 'userAgent'> & { connections: number };

async function withFetcher<T>(options: SourceOptions, use: (fetcher: Fetcher) => Promise<T>): Promise<T> {
  const fetcher = new Fetcher({ ...options, userAgent: `Quorate/${VERSION} (digital preservation)` });
  try {
    return await use(fetcher);
  } finally {
    await fetcher.close();
  }
}

export function findSource(url: string): Promise<string> {
  return withFetcher({ connections: 1 }, (fetcher) => discover(url, fetcher));
}

/** The same on every node that finds the same source. */
export function defaultIdOf(source: string): string {
  const name = new URL(source).hostname
    .replace(/^www\./, '')
    .replace(/[^a-z0-9.-]/g, '')
    .slice(0, 48);
  return `${name}-${sha256(source).slice(0, 12)}`;
}

export async function sync(
  archive: Archive,
  options: SourceOptions,
  job: Partial<Job> & Pick<Job, 'signal'>,
): Promise<SyncResult & { warnings: string[] }> {
  const { signal, activity } = job;
  const destination = await Collection.begin(archive, options.connections);
  const { source, syncState, undiscovered } = archive.summary;
  try {
    const { state, failed, failures, warnings } = await withFetcher(options, async (fetcher) =>
      syncResourceSync({
        source: undiscovered ? await discover(source, fetcher, signal) : source,
        state: syncState,
        destination,
        fetcher,
        signal,
        onProgress: activity && (({ done, total }) => void Object.assign(activity, { done, total })),
      }),
    );
    await destination.drain();
    const result = {
      at: Date.now(),
      ...destination.counts,
      failed,
      failures: failures.slice(0, FAILURES_KEPT),
    };
    await archive.record([{ type: 'sync-end', result, state }]);
    return { ...result, failures, warnings };
  } catch (error) {
    // What arrived before the failure is good. If storage is what failed, the first error says so.
    await destination.drain().catch(() => {});
    const result = {
      at: Date.now(),
      ...destination.counts,
      failed: 0,
      failures: [],
      error: messageOf(error),
    };
    // A sync that was stopped leaves its batch open, as a crash does.
    if (!signal.aborted) await archive.record([{ type: 'sync-end', result }]).catch(() => {});
    throw error;
  }
}

/** With no listed hash to go by, a body is kept only if it is a version that this node or a peer already holds. */
export async function askSource(
  archive: Archive,
  questions: { urlKey: string; keep: string[] }[],
  options: SourceOptions,
  signal: AbortSignal,
): Promise<SourceAnswer[]> {
  const destination = new Collection(archive, undefined, options.connections);
  const rows = await archive.rows.get(
    'url',
    questions.map(({ urlKey }) => urlKey),
  );
  const answers: SourceAnswer[] = questions.map(() => undefined);
  let silences = 0;
  await withFetcher(options, (fetcher) =>
    inParallel([...questions.entries()], fetcher.connections, async ([index, { keep }]) => {
      if (silences >= SILENCES_TOLERATED) return;
      try {
        const staged = await download(rows[index]!.url, { fetcher, destination, signal });
        const digest = staged.versionDigest();
        await (keep.includes(digest) ? staged.keep() : staged.discard());
        answers[index] = { digest };
        silences = 0;
      } catch (error) {
        if (!(error instanceof FetchError)) throw error;
        if (error.gone) answers[index] = 'gone';
        else silences++;
      }
    }),
  ).finally(() => destination.drain());
  return answers;
}
