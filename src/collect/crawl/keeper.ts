/** Decides what of a crawl is kept. Some answers can be told from refusals only by those that come later. */
import { CROWD, Crowds } from '../crowds.ts';
import type { Destination, Known } from '../destination.ts';
import type { Download } from '../download.ts';
import { UrlSet } from '../fingerprint.ts';
import type { Spool, Table } from '../oai/spool.ts';
import type { Redirect } from '../redirect.ts';
import type { Report } from '../report.ts';
import type { SyncOptions } from '../source.ts';
import { ledToLogin } from './caller.ts';
import { stageRedirect } from './capture.ts';
import { Expectations } from './expectations.ts';
import { MOST_HOPS } from './frontier.ts';
import { Tally } from './traps.ts';
import { WaitingRoom } from '../waiting-room.ts';

const CROWDED = `the same answer came for ${CROWD} or more URLs, so it is taken for a login or an error page`;

interface Suspect {
  url: string;
  /** Suspects with the same key may rightly be the same page. */
  key: string;
}

export class Keeper {
  /** Redirects to these are refusals. */
  readonly loginPages = new UrlSet();
  readonly expectations: Expectations;
  readonly #destination: Destination;
  readonly #report: Report;
  readonly #crowds: Crowds<Suspect>;
  readonly #redirects: Table<Redirect>;
  readonly #waiting = new WaitingRoom();
  readonly #pathsOfBody = new Tally();

  constructor(options: SyncOptions, spool: Spool, report: Report) {
    this.#destination = options.destination;
    this.#report = report;
    this.#redirects = spool.table();
    this.expectations = new Expectations(options, spool, report, this.#redirects);
    this.#crowds = new Crowds(
      ({ url }) => report.fail(url, CROWDED),
      ({ key }) => key,
    );
  }

  /** A short page may be a login page or an empty shell, so it waits for the promises of the rest of the crawl. */
  keep(
    url: string,
    staged: Download,
    known: Known | undefined,
    shortPage?: { isGate: boolean },
  ): Promise<void> {
    const keep = (): Promise<void> => this.#keep(url, staged, shortPage?.isGate === true);
    const mayWait = shortPage && staged.isDoubtful && staged.sha256 !== known?.sha256;
    return mayWait ? this.#waiting.add(url, staged, keep) : keep();
  }

  /**
   * Sort orders, aliases and the shell of a scripted site all give one page for many URLs. So that counts against a
   * page here only if it is short and asks for a password. One that would replace pages that differed is a collapse.
   */
  #keep(url: string, staged: Download, isGate: boolean): Promise<void> {
    if (!staged.isDoubtful) return staged.keep();
    if (isGate) return this.#crowds.add({ url, key: url.split('?', 1)[0]! }, staged);
    if (!url.includes('?') && this.#pathsOfBody.add(staged.sha256) === CROWD)
      this.#report.warn(
        `The same page came for ${CROWD} or more paths. If it is a refusal, use --reject`,
        url,
      );
    return staged.keep();
  }

  /** It is kept at the end, when it is known where it leads. */
  async redirect(url: string, redirect: Redirect): Promise<void> {
    await this.#redirects.put([[url, redirect]]);
  }

  async finish(wasAsked: (url: string) => boolean): Promise<void> {
    await this.#release();
    for await (const page of this.#redirects.pages()) {
      const known = await this.#destination.known(page.map(([url]) => url));
      await Promise.all(
        page.map(async ([url, redirect], index) => {
          const held = known[index];
          const breach = await this.expectations.judgeRedirect(url, redirect, held, wasAsked);
          const objection = (await this.#objectionTo(url, redirect)) ?? breach;
          if (objection) return this.#report.fail(url, objection);
          await (await stageRedirect(this.#destination, url, redirect)).keep();
        }),
      );
    }
    await this.#crowds.keepAll();
  }

  /** For a crawl that ends early. If storage is what failed, the first error says so. */
  async giveUp(): Promise<void> {
    await this.#release().catch(() => {});
    await this.#crowds.giveUp().catch(() => {});
  }

  #release(): Promise<void> {
    return this.#waiting.empty((url) => this.expectations.allows(url));
  }

  /** A site that wants a cookie which it does not get may send the crawler round for ever. */
  async #objectionTo(url: string, first: Redirect): Promise<string | undefined> {
    const passed = new Set([url]);
    for (let next: Redirect | undefined = first; next && passed.size <= MOST_HOPS;) {
      if (this.loginPages.has(next.location)) return ledToLogin(url, next.location).reason;
      if (passed.has(next.location)) return 'its redirects go round in a circle';
      passed.add(next.location);
      [next] = await this.#redirects.get([next.location]);
    }
    return undefined;
  }
}
