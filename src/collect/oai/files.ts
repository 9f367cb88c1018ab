/** Gathers the files that records point to, each URL once. */
import { hash } from 'node:crypto';
import { CROWD } from '../crowds.ts';
import { FetchError } from '../fetch-error.ts';
import { UrlSet } from '../fingerprint.ts';
import { jointPromise } from '../promised.ts';
import type { Report } from '../report.ts';
import { scopeOf } from '../scope.ts';
import type { SyncOptions, Visit } from '../source.ts';
import { lookAt } from './landing.ts';
import { handleOf, isOnSite, localPageOf, shapeOf, targetOf } from './links.ts';
import { baseOf, type Repository } from './repository.ts';
import { mapTogether, Requests } from './requests.ts';
import type { Entry } from './response.ts';
import type { Spool, Table } from './spool.ts';

export const DISALLOWED = 'robots.txt forbids a page or file that a record points to, so it is left out';
const ELSEWHERE = 'Files on other sites are left out; to collect them, include a pattern that names the site';
const NO_LOCAL_PAGE =
  "An item's page is not at /handle/ on this site; to find its files, include the pattern http*://hdl.handle.net/*";
const CROWDED = `the same page, with no files, came for ${CROWD} or more URLs, so it is taken for an error page`;

export interface NamedFile {
  /** A record that names it. */
  identifier: string;
  /** The latest datestamp of those that do. */
  date?: number;
  /** One of them has changed. */
  changed: boolean;
  /** It is the record's own, though no Dublin Core value may show that. */
  isOwn?: boolean;
  /** The media type that records and their pages promise. */
  type?: string;
}

interface Link {
  url: string;
  identifies: boolean;
  /** The record does not give this URL, so it is no failure if nothing is there. */
  isGuess?: boolean;
}

interface DoubtfulPage {
  link: Link;
  identifier: string;
  digest: string;
}

export class FileFinder {
  readonly files: Table<NamedFile>;
  /** False once a record or a page could not be read, since it may name any file. */
  isComplete = true;
  /** robots.txt forbids the page about an item, which may name any file too. */
  isBarred = false;

  #reliesOnPages = false;
  /** Links that may be files on another day, though they gave a page or nothing. */
  readonly #unsettled = new UrlSet();
  readonly #doubtfulPages: Table<DoubtfulPage>;
  /** No more than make a crowd. */
  readonly #urlsByDigest: Table<string[]>;
  readonly #repository: Repository;
  readonly #base: string;
  readonly #visit: Visit & Pick<SyncOptions, 'onBarePage'>;
  readonly #report: Report;
  readonly #requests: Requests;
  readonly #isInScope: (url: string) => boolean;
  readonly #isNotExcluded: (url: string) => boolean;
  readonly #isInvited: (url: string) => boolean;

  constructor(
    repository: Repository,
    spool: Spool,
    visit: Visit & Pick<SyncOptions, 'onBarePage'>,
    report: Report,
  ) {
    const { include = [], exclude } = visit.choice ?? {};
    // `*.pdf` chooses among the repository's files. Only a pattern that names a site reaches beyond it.
    const sites = include.filter((pattern) => pattern.includes('://'));
    this.files = spool.table();
    this.#doubtfulPages = spool.table();
    this.#urlsByDigest = spool.table();
    this.#repository = repository;
    this.#base = repository.base;
    this.#visit = visit;
    this.#report = report;
    this.#requests = new Requests(repository);
    this.#isInScope = scopeOf(visit.choice);
    this.#isNotExcluded = scopeOf({ exclude });
    this.#isInvited = sites.length > 0 ? scopeOf({ include: sites }) : () => false;
  }

  /** Returns the identifiers of the records that have a page which failed. */
  async add(records: { entry: Entry; changed: boolean }[]): Promise<string[]> {
    const unfinished = new Set<string>();
    const doubtful: DoubtfulPage[] = [];
    const rows = await mapTogether(records, async ({ entry, changed }) => {
      const { identifier, date } = entry;
      const types = new Map<string | undefined, string | undefined>();
      const promise = (url: string | undefined, type: string | undefined): void =>
        void types.set(url, jointPromise(types.get(url), type));
      for (const { href, type } of entry.mentions ?? []) promise(targetOf(href), type);
      const urls = await this.#filesOf(entry, doubtful, () => unfinished.add(identifier), promise);
      const given = new Set(entry.mentions?.map(({ href }) => targetOf(href)));
      return urls
        .filter((url) => this.#isInScope(url) && baseOf(url) !== this.#base)
        .map((url): [string, NamedFile] => [
          url,
          {
            identifier,
            date,
            changed,
            type: types.get(url),
            isOwn: !given.has(url) || url.includes('/bitstream'),
          },
        ]);
    });
    await this.files.put(rows.flat(), (held, next) => ({
      ...((next.date ?? -Infinity) > (held.date ?? -Infinity) ? next : held),
      changed: held.changed || next.changed,
      type: jointPromise(held.type, next.type),
    }));
    await this.#doubtfulPages.put(doubtful.map((page) => [`${page.link.url} ${page.identifier}`, page]));
    await this.#urlsByDigest.put(
      doubtful.map(({ digest, link }) => [digest, [link.url]]),
      (held, next) => [...new Set([...held, ...next])].slice(0, CROWD),
    );
    return [...unfinished];
  }

  /** Call it after the last `add`, since one body that comes for many items is the page of none of them. */
  async failCrowds(onFailure: (identifier: string) => void = () => {}): Promise<void> {
    for await (const rows of this.#doubtfulPages.pages()) {
      const urls = await this.#urlsByDigest.get(rows.map(([, { digest }]) => digest));
      for (const [i, [, { link, identifier }]] of rows.entries()) {
        if (urls[i]!.length >= CROWD)
          this.#fail(link, new FetchError(link.url, CROWDED), () => onFailure(identifier));
      }
    }
  }

  /** Whether a URL that is not in `files` may be a live record's all the same, and only a page leaves it out. */
  mayHaveMissed(url: string): boolean {
    return this.#isInScope(url) && (this.#reliesOnPages || this.#unsettled.has(url));
  }

  async #filesOf(
    entry: Entry,
    doubtful: DoubtfulPage[],
    onFailure: () => void,
    onPromise: (url: string, type: string) => void,
  ): Promise<string[]> {
    if (entry.mentions === undefined) this.isComplete = false;
    const links = this.#linksOf(entry).map((link) => ({ ...link, shape: shapeOf(link.url) }));
    const files = links.filter(({ shape }) => shape === 'file' || shape === 'html').map(({ url }) => url);
    const namesFiles = links.some(({ shape }) => shape === 'file');
    for (const link of links) {
      const leadsOn = link.identifies && link.shape !== 'file' && !namesFiles;
      const mayBeFile = link.shape === 'unknown' && this.#isInScope(link.url);
      if (!(leadsOn || mayBeFile) || !this.#isNotExcluded(link.url)) continue;
      const options = { ...this.#visit, obeysRobots: true, handle: handleOf(entry.identifier) };
      const page = await this.#requests.try(link.url, (attempts) =>
        lookAt(link.url, { ...options, attempts }),
      );
      if (page === undefined) {
        // What came for an item's page may be an error, and must not make its files look unnamed.
        if (link.shape === 'landing') this.#reliesOnPages = true;
        files.push(link.url);
        continue;
      }
      if (leadsOn) this.#reliesOnPages = true;
      else this.#unsettled.add(link.url);
      if (page instanceof FetchError) {
        if (leadsOn && page.details.disallowed) this.isBarred = true;
        this.#fail(link, page, onFailure);
      } else if (page.doubtfulBody) {
        const { identifier } = entry;
        doubtful.push({ link, identifier, digest: hash('sha256', page.doubtfulBody) });
        if (leadsOn)
          await this.#visit.onBarePage?.(link.url, this.#repository.recordUrl(identifier), page.doubtfulBody);
      } else if (leadsOn) {
        for (const [url, type] of page.promises) onPromise(url, type);
        files.push(...page.files.filter((url) => isOnSite(url, page.url) || this.#admits(url)));
      }
    }
    return files;
  }

  #linksOf({ identifier, mentions = [] }: Entry): Link[] {
    const handle = handleOf(identifier);
    const links = new Map<string, Link>();
    for (const { href, identifies } of mentions) {
      const url = targetOf(href);
      if (url === undefined || baseOf(url) === this.#base) continue;
      // DSpace's pages can be on another host than its interface for harvesters.
      const isOwnPage = identifies && handle !== undefined && url.endsWith(`/handle/${handle}`);
      const localPage = localPageOf(url, identifier, this.#base);
      if (isOwnPage || this.#admits(url))
        links.set(url, { url, identifies: identifies || links.get(url)?.identifies === true });
      else if (localPage && !links.has(localPage))
        links.set(localPage, { url: localPage, identifies: true, isGuess: true });
    }
    return [...links.values()];
  }

  #admits(url: string): boolean {
    if (isOnSite(url, this.#base) || this.#isInvited(url)) return true;
    if (shapeOf(url) === 'file' && this.#isInScope(url)) this.#report.warn(ELSEWHERE, url);
    return false;
  }

  #fail({ url, isGuess }: Link, error: FetchError, onFailure: () => void): void {
    if (error.details.disallowed) return this.#report.warn(DISALLOWED, url);
    if (error.gone && isGuess) return this.#report.warn(NO_LOCAL_PAGE, url);
    if (!error.gone) this.isComplete = false;
    // An HTML file fails again when it is fetched, and is counted then.
    if (shapeOf(url) !== 'html' || !this.#isInScope(url)) this.#report.fail(url, error.reason);
    onFailure();
  }
}
