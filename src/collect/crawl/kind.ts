/** A crawl as a kind of source. */
import { hash } from 'node:crypto';
import type { Destination } from '../destination.ts';
import { download, StandInError } from '../download.ts';
import { headerOf } from '../exchange.ts';
import { FetchError } from '../fetch-error.ts';
import { UrlSet } from '../fingerprint.ts';
import { Spool } from '../oai/spool.ts';
import { Report } from '../report.ts';
import { Spool as Pages } from '../resourcesync/spool.ts';
import type { Listing, Offered, SourceKind, SyncOptions, Visit } from '../source.ts';
import { breach } from '../stand-in.ts';
import { Redirected } from './caller.ts';
import { stageRedirect } from './capture.ts';
import { siteOf } from './site.ts';
import { isLogout } from './traps.ts';
import { Walk } from './walk.ts';

export const crawl: SourceKind = {
  async sync(options) {
    const report = new Report();
    await walk(options, report);
    return { state: undefined, failed: report.failed, failures: report.failures, warnings: report.warnings };
  },
  list,
  async refetch(url, visit, options) {
    const { reach, consent, caller } = await siteOf(visit);
    if (!reach.mayCover(url) || !consent.covers(url) || isLogout(url))
      throw new FetchError(url, 'it is outside the crawl');
    try {
      return await download(url, { ...options, fetcher: caller, signal: visit.signal });
    } catch (error) {
      if (!(error instanceof Redirected)) throw error;
      const { promisedType, rejects } = options;
      // Only a crawl can tell whether a redirect leads to the file.
      if (promisedType && rejects !== 'nothing')
        throw new StandInError(url, breach(promisedType, 'redirects'), promisedType, []);
      return stageRedirect(options.destination, url, error.redirect);
    }
  },
  permitted: async (visit) => (await siteOf(visit)).consent.statement,
};

async function walk(options: SyncOptions, report: Report): Promise<void> {
  const site = await siteOf(options);
  const spool = await Spool.open(options.scratch);
  try {
    await new Walk(options, site, spool, report).run();
  } finally {
    await spool.close();
  }
}

/** A site has no list but its links, so this is a crawl that keeps nothing and reads no large file to its end. */
async function list(visit: Visit, report: Report): Promise<Listing> {
  const [found, gone] = [new Pages<Offered>(), new UrlSet()];
  const destination: Destination = {
    known: async (urls) =>
      ((await visit.held?.known(urls)) ?? []).map((known) => known && { ...known, validators: undefined }),
    async *currentUrls() {
      if (visit.held) yield* visit.held.currentUrls();
    },
    delete: async (url) => void gone.add(url),
    async stage({ url, headers }, body) {
      const isWhole = Buffer.isBuffer(body);
      // A body that is not read must not be taken for the twin of another.
      const sha256 = hash('sha256', isWhole ? body : url);
      const length = isWhole ? body.length : Number(headerOf(headers, 'content-length')) || undefined;
      // The version that is held of a masked page has another hash, and its stamps may have another length.
      const isComparable = !(visit.held && visit.choice?.mask?.length);
      const facts = isComparable ? { length, hash: isWhole ? `sha256:${sha256}` : undefined } : {};
      const nothing = async (): Promise<void> => {};
      const keep = async (): Promise<void> => found.push({ url, ...facts });
      return {
        sha256,
        length: length ?? 0,
        versionDigest: () => sha256,
        keep,
        shelve: nothing,
        discard: nothing,
      };
    },
  };
  await walk({ ...visit, state: undefined, destination }, report);
  async function* pages(): AsyncGenerator<Offered[]> {
    yield* found.pages();
  }
  return { pages: pages(), isGone: (url) => gone.has(url) };
}
