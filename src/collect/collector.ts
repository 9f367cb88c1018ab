import { abortedWith } from './abort.ts';
import { CROWD, Crowds } from './crowds.ts';
import type { Destination, Known } from './destination.ts';
import { downloadListed, promiseIn, UNCHANGED, type Listed } from './download.ts';
import { FetchError } from './fetch-error.ts';
import type { Fetcher } from './fetcher.ts';
import { OutageWatch } from './outage.ts';
import { isHtmlType } from './page.ts';
import type { Progress } from './report.ts';
import type { Rejects } from './screen.ts';
import type { SyncOptions } from './source.ts';
import { isStandIn } from './stand-in.ts';

/** More downloads than connections are under way, so that none idles while storage is busy. */
const DOWNLOADS_PER_CONNECTION = 40;
const KNOWN_PAGE = 500;
const CROWDED = `the same page came for ${CROWD} or more URLs, so it is taken for a login or an error page`;

/** A resource that the source is said to have. */
export interface Wanted {
  url: string;
  /** The likeliest first. There are several when the source's lists disagree. */
  versions: Listed[];
  /** What a link or a record says that it is. */
  promisedType?: string;
  /** Fetch it even if the copy held looks right. */
  force: boolean;
  /** The lists disagree on whether it exists, so a 404 settles that and is no failure. */
  mayBeGone: boolean;
  /** The source's robots.txt applies to it. */
  obeysRobots?: boolean;
  /** Runs first, if it is to be fetched at all, as to keep the versions that came before. */
  before?: () => Promise<void>;
}

type Missing = [Wanted, Known | undefined, holdsStandIn?: boolean];

export interface CollectOptions extends Pick<SyncOptions, 'readHeld' | 'withdraw'> {
  destination: Destination;
  fetcher: Fetcher;
  signal: AbortSignal;
  rejects?: Rejects;
  /** A resource with no listed hash may be asked for conditionally, unless it is forced. */
  trustsValidators?: boolean;
  isCurrent(wanted: Wanted, known: Known | undefined): boolean;
  /** Rejects if the source no longer answers. */
  checkSource(signal: AbortSignal): Promise<unknown>;
  onFailure(wanted: Wanted, error: FetchError): void;
  onProgress(step: Progress): void;
}

/** Fetches and keeps what is wanted and not yet held. When it settles, no download is still running. */
export async function collect(
  plan: (signal: AbortSignal) => AsyncIterable<Wanted[]>,
  options: CollectOptions,
): Promise<void> {
  const { destination, fetcher } = options;
  options.signal.throwIfAborted();
  const stop = new AbortController();
  const { signal } = stop;
  const outage = new OutageWatch(() => options.checkSource(signal));
  const pages = missingPages(plan(signal), options);
  const crowds = new Crowds<Wanted>((wanted) =>
    options.onFailure(wanted, new FetchError(wanted.url, CROWDED)),
  );
  let queue: Missing[] = [];
  let refill: Promise<boolean> | undefined;

  async function takePage(): Promise<boolean> {
    const page = await pages.next();
    refill = undefined;
    if (!page.done) queue = page.value.toReversed();
    return !page.done;
  }

  async function fetchOne([wanted, known, isWrong]: Missing): Promise<void> {
    const { url, versions, obeysRobots, promisedType } = wanted;
    let bytes = 0;
    try {
      if (wanted.before) await wanted.before();
      const staged = await downloadListed(url, versions, {
        fetcher,
        destination,
        signal,
        obeysRobots,
        attempts: () => outage.attemptsFor(url),
        rejects: options.rejects,
        heldType: known?.mediaType,
        promisedType,
        followsViewers: true,
        validators: options.trustsValidators && mayBeUnchanged(wanted, known) ? known?.validators : undefined,
      });
      outage.answered(url);
      bytes = staged.length;
      // Whether a page may take the place of another is judged when the whole sync is known.
      await (staged.isDoubtful && !known ? crowds.add(wanted, staged) : staged.keep());
    } catch (error) {
      if (error === UNCHANGED) outage.answered(url);
      else if (signal.aborted || !(error instanceof FetchError)) throw error;
      else {
        await outage.failed(url, error);
        if (isWrong && !error.details.transient)
          await options.withdraw?.(url, (body, mediaType) =>
            isStandIn(body, mediaType, typePromisedFor(wanted)!),
          );
        options.onFailure(wanted, error);
      }
    }
    options.onProgress({ done: 1, total: 0, bytes });
  }

  async function work(): Promise<void> {
    try {
      while (!signal.aborted) {
        const missing = queue.pop();
        if (missing) await fetchOne(missing);
        else if (!(await (refill ??= takePage()))) return;
      }
    } catch (error) {
      stop.abort(error);
    }
  }

  const followers = abortedWith(options.signal).add(stop);
  try {
    await Promise.all(Array.from({ length: fetcher.connections * DOWNLOADS_PER_CONNECTION }, work));
    signal.throwIfAborted();
    await crowds.keepAll();
    await outage.finish();
  } finally {
    // If storage is what failed, the first error says so.
    await crowds.giveUp().catch(() => {});
    followers.delete(stop);
    await pages.return(undefined);
  }
}

function mayBeUnchanged({ force, versions: [listed] }: Wanted, known: Known | undefined): boolean {
  return (
    !force &&
    !known?.isDoubted &&
    listed!.hash === undefined &&
    (listed!.length ?? known?.length) === known?.length
  );
}

function typePromisedFor({ promisedType, versions: [listed = {}] }: Wanted): string | undefined {
  return promisedType ?? promiseIn(listed);
}

/** A page may have been kept before anything said what the URL should be. */
async function holdsStandIn(wanted: Wanted, { rejects, readHeld }: CollectOptions): Promise<boolean> {
  const {
    url,
    versions: [listed = {}],
  } = wanted;
  const type = typePromisedFor(wanted);
  const isVouchedFor = listed.hash !== undefined || listed.length !== undefined;
  if (type === undefined || isHtmlType(type) || isVouchedFor || rejects === 'nothing') return false;
  const body = await readHeld?.(url);
  return body !== undefined && isStandIn(body, 'text/html', type);
}

async function* missingPages(
  plan: AsyncIterable<Wanted[]>,
  options: CollectOptions,
): AsyncGenerator<Missing[]> {
  for await (const batch of plan) {
    for (let start = 0; start < batch.length; start += KNOWN_PAGE) {
      const page = batch.slice(start, start + KNOWN_PAGE);
      const known = await options.destination.known(page.map((wanted) => wanted.url));
      const missing: Missing[] = [];
      for (const [i, wanted] of page.entries()) {
        const isPage = isHtmlType(known[i]?.mediaType);
        const isWrong = isPage && (await holdsStandIn(wanted, options));
        const held = isWrong ? { ...known[i]!, isDoubted: true } : known[i];
        if (!options.isCurrent(wanted, held) || held?.isDoubted) missing.push([wanted, held, isWrong]);
      }
      options.onProgress({ done: page.length - missing.length, total: page.length, bytes: 0 });
      yield missing;
    }
  }
}
