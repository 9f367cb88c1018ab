/** Asks a source for one resource, as a poll does to settle a doubt. */
import { Turns } from '../../turns.ts';
import type { Destination, Staged } from '../destination.ts';
import { download, type DownloadOptions } from '../download.ts';
import { FetchError } from '../fetch-error.ts';
import type { Fetcher } from '../fetcher.ts';
import { Report } from '../report.ts';
import type { Visit } from '../source.ts';
import { normalizeUrl } from '../url.ts';
import { isFault } from './faults.ts';
import { NOTHING_HELD } from './holdings.ts';
import { load, readerOf } from './lists.ts';
import { type Offer, readOffer, type ResourceSet } from './offer.ts';
import { syncOnly } from './sync.ts';

type Options = Pick<DownloadOptions, 'destination' | 'rejects'>;

interface Acquaintance {
  source: string;
  offer: Promise<Offer | undefined>;
  /** One package at a time lies on the disk. */
  unpacking: Turns;
}

/** A fetcher lasts for one round of questions, and so does what is known of the source. */
const acquaintances = new WeakMap<Fetcher, Acquaintance>();

/** From its own URL. A source that lists by dumps need not serve that, so then its packages have the last word. */
export async function refetch(url: string, visit: Visit, options: Options): Promise<Staged> {
  const { fetcher, signal } = visit;
  const known = acquaintanceWith(visit);
  const offer = await known.offer;
  try {
    return await download(url, {
      ...options,
      fetcher,
      signal,
      obeysRobots: offer?.isPlain,
      followsViewers: true,
    });
  } catch (error) {
    if (!(error instanceof FetchError) || !offer?.sets.some(isPacked)) throw error;
    return (
      (await known.unpacking.run(() => unpack(normalizeUrl(url), visit, options))) ?? Promise.reject(error)
    );
  }
}

function acquaintanceWith(visit: Visit): Acquaintance {
  const known = acquaintances.get(visit.fetcher);
  if (known?.source === visit.source) return known;
  const reader = readerOf(visit, new Report());
  // A source that has lost its lists may still serve its resources.
  const offer = load(normalizeUrl(visit.source), reader)
    .then((top) => readOffer(top, reader))
    .catch(() => undefined);
  const fresh = { source: visit.source, offer, unpacking: new Turns(1) };
  acquaintances.set(visit.fetcher, fresh);
  return fresh;
}

function isPacked(set: ResourceSet): boolean {
  return !set.resourcelist && Object.keys(set).some((capability) => capability.includes('dump'));
}

/** The version that a first sync would end with. */
async function unpack(url: string, visit: Visit, options: Options): Promise<Staged | undefined> {
  let last: Staged | undefined;
  async function replace(staged: Staged | undefined): Promise<void> {
    const earlier = last;
    last = staged;
    await earlier?.discard();
  }
  const destination: Destination = {
    ...NOTHING_HELD,
    delete: () => replace(undefined),
    async stage(capture, body) {
      const staged = await options.destination.stage(capture, body);
      return { ...staged, keep: () => replace(staged), shelve: () => staged.discard() };
    },
  };
  try {
    const { failures } = await syncOnly(url, { ...visit, rejects: options.rejects, destination });
    const failure = failures.find((each) => each.url === url);
    if (failure) throw new FetchError(url, failure.reason);
    return last;
  } catch (error) {
    await replace(undefined);
    // A package that is missing does not show that the resource is gone.
    throw isFault(error) ? new FetchError(url, error.reason) : error;
  }
}
