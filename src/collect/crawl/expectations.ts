/**
 * Holds a crawl's answers to the types that its links promise. The link that promises a file may be met after the URL
 * was fetched, and a viewer is known only by what it leads to, so the verdicts come at the end.
 */
import type { Known } from '../destination.ts';
import { UrlSet } from '../fingerprint.ts';
import type { Spool, Table } from '../oai/spool.ts';
import { isHtmlType } from '../page.ts';
import { jointPromise } from '../promised.ts';
import { REDIRECT_TYPE, redirectIn, type Redirect } from '../redirect.ts';
import type { Report } from '../report.ts';
import type { SyncOptions } from '../source.ts';
import { breach, breachOf, isDocumentType, isStandIn, type StandIn } from '../stand-in.ts';
import { TypeMap } from '../type-map.ts';
import { filesShownBy, mayBeShown, namesakesOf } from '../viewer.ts';
import { MOST_HOPS } from './frontier.ts';
import { linksIn, type Links } from './links.ts';

const BUFFERED = 500;

/** An answer that would fail a promise of a file. */
interface Suspect {
  standIn: StandIn;
  /** Where the file may be, if it is a viewer. */
  embeds: string[];
  namesakes: string[];
  /** It was not kept, and must be fetched again if it is cleared. */
  isWithheld: boolean;
}

export class Expectations {
  readonly #options: SyncOptions;
  readonly #report: Report;
  readonly #promised = new TypeMap();
  readonly #files = new TypeMap();
  readonly #suspects: Table<Suspect>;
  /** They hold a page, and gave nothing this time. */
  readonly #unanswered: Table<true>;
  readonly #redirects: Table<Redirect>;
  readonly #cleared = new UrlSet();
  readonly #broken = new UrlSet();
  #isSettled = false;
  #buffer: [string, Suspect][] = [];

  constructor(options: SyncOptions, spool: Spool, report: Report, redirects: Table<Redirect>) {
    this.#options = options;
    this.#report = report;
    this.#suspects = spool.table();
    this.#unanswered = spool.table();
    this.#redirects = redirects;
  }

  promise(url: string, type: string): void {
    if (this.#options.rejects !== 'nothing' && !this.#cleared.has(url))
      this.#promised.set(url, jointPromise(this.#promised.get(url), type)!);
  }

  /** Whether an answer must wait for the verdict: it fails a promise, or would take the place of a file. */
  withholds(url: string, standIn: StandIn | undefined, known: Known | undefined): boolean {
    if (this.#options.rejects === 'nothing' || this.#cleared.has(url)) return false;
    return breachOf(standIn, this.#promised.get(url) ?? fileTypeOf(known)) !== undefined;
  }

  noteFile(url: string, mediaType: string): void {
    this.#files.set(url, mediaType);
  }

  async noteStandIn(
    url: string,
    standIn: StandIn,
    links: Links | undefined,
    isWithheld: boolean,
  ): Promise<void> {
    const shown = links ? filesShownBy(url, links) : [];
    const embeds = shown.filter((each) => links!.embeds?.includes(each));
    if (this.#buffer.push([url, { standIn, embeds, namesakes: shown, isWithheld }]) >= BUFFERED)
      await this.#flush();
  }

  /** For a URL that is not gone, so its copy stays. */
  async noteFailure(url: string, known: Known | undefined, isLasting: boolean): Promise<void> {
    const type = fileTypeOf(known);
    if (type) this.noteFile(url, type);
    else if (isLasting && isHtmlType(known?.mediaType)) await this.#unanswered.put([[url, true]]);
  }

  /** Fails each URL that broke its promise, and gives those that were withheld for nothing. */
  async *settle(): AsyncGenerator<string[]> {
    await this.#flush();
    await this.#promiseAlongRedirects();
    await this.#withdrawUnanswered();
    for await (const page of this.#suspects.pages()) {
      const cleared: string[] = [];
      for (const [url, suspect] of page) {
        const type = this.#promised.get(url);
        const reason = breachOf(suspect.standIn, type);
        if (reason && !(await this.#isViewer(url, suspect, type!))) {
          this.#broken.add(url);
          this.#report.fail(url, reason);
          await this.#options.withdraw?.(url, (body, held) => isStandIn(body, held, type!));
        } else if (suspect.isWithheld && this.#cleared.add(url)) cleared.push(url);
      }
      yield cleared;
    }
    this.#isSettled = true;
  }

  /** Of a page that has waited. Before the verdicts, as when a crawl is paused, any promise stands against it. */
  allows(url: string): boolean {
    return this.#isSettled ? !this.#broken.has(url) : isHtmlType(this.#promised.get(url) ?? 'text/html');
  }

  /** Why a redirect is not to be kept, where a file is expected. One that is held and leads the same wrong way is withdrawn. */
  async judgeRedirect(
    url: string,
    redirect: Redirect,
    known: Known | undefined,
    wasAsked: (url: string) => boolean,
  ): Promise<string | undefined> {
    const [promised, held] = [this.#promised.get(url), fileTypeOf(known)];
    const type = promised ?? (isDocumentType(held) ? held : undefined);
    if (type === undefined || isHtmlType(type) || this.#options.rejects === 'nothing') return undefined;
    const end = await this.#endOf(redirect.location);
    if (this.#files.get(end) !== undefined) return undefined;
    const leads = `leads to ${placeOf(end)}`;
    const [suspect] = await this.#suspects.get([end]);
    if (!suspect && !wasAsked(end)) return promised && breach(type, `${leads}, which is outside the crawl`);
    if (!suspect) return held && breach(type, `${leads}, which gave nothing`);
    if (!breachOf(suspect.standIn, type) || (await this.#isViewer(url, suspect, type))) return undefined;
    await this.#options.withdraw?.(url, (body, mediaType) => {
      const earlier = redirectIn(mediaType, body)?.location;
      if (!earlier) return isStandIn(body, mediaType, type);
      // Where the page was withheld, the redirect still leads to the file that is held there.
      return !suspect.isWithheld && placeOf(earlier) === placeOf(redirect.location);
    });
    return breach(type, `${leads}, which is ${suspect.standIn.what}`);
  }

  /** Where a promised URL redirects to a file that is held, the promise protects that file too. */
  async #promiseAlongRedirects(): Promise<void> {
    for await (const page of this.#redirects.pages()) {
      for (const [url] of page) {
        const type = this.#promised.get(url);
        if (type === undefined || isHtmlType(type)) continue;
        const end = await this.#endOf(url);
        if ((await this.#suspects.get([end]))[0]?.isWithheld) this.promise(end, type);
      }
    }
  }

  async #withdrawUnanswered(): Promise<void> {
    for await (const page of this.#unanswered.pages()) {
      for (const [url] of page) {
        const type = this.#promised.get(url);
        if (type === undefined) continue;
        const isViewer = (bytes: Buffer): boolean =>
          filesShownBy(url, linksIn({ url, syntax: 'html', bytes })).some((shown) =>
            this.#isFile(shown, type),
          );
        await this.#options.withdraw?.(url, (body, held) => isStandIn(body, held, type) && !isViewer(body));
      }
    }
  }

  #isFile(url: string, promisedType: string): boolean {
    const found = this.#files.get(url);
    return found !== undefined && mayBeShown(found, promisedType);
  }

  /** `url` is the one that was promised, which may have redirected to the suspect. */
  async #isViewer(url: string, { embeds, namesakes }: Suspect, type: string): Promise<boolean> {
    for (const shown of [...embeds, ...namesakesOf(url, namesakes)])
      if (this.#isFile(await this.#endOf(shown), type)) return true;
    return false;
  }

  async #endOf(first: string): Promise<string> {
    let url = first;
    for (let hops = 0; hops <= MOST_HOPS; hops++) {
      const [next] = await this.#redirects.get([url]);
      if (!next) break;
      url = next.location;
    }
    return url;
  }

  async #flush(): Promise<void> {
    await this.#suspects.put(this.#buffer.splice(0));
  }
}

/** Undefined if the copy held is a page or a redirect. */
export function fileTypeOf(known: Known | undefined): string | undefined {
  const type = known?.mediaType;
  return isHtmlType(type) || type === REDIRECT_TYPE ? undefined : type;
}

/** A query may hold a token. */
function placeOf(url: string): string {
  return url.split(/[?;]/, 1)[0]!;
}
