/** What a crawl does with one URL. */
import type { Known } from '../destination.ts';
import { FetchError } from '../fetch-error.ts';
import { OutageWatch } from '../outage.ts';
import { readPage } from '../page.ts';
import type { Redirect } from '../redirect.ts';
import { MOST_REFUSAL_TEXT, saysLogin, saysMissing } from '../screen.ts';
import type { SyncOptions } from '../source.ts';
import type { StandIn } from '../stand-in.ts';
import type { Bookmark, Trouble } from './bookmarks.ts';
import { Redirected } from './caller.ts';
import { capture, MOST_DOCUMENT_MIB, recall } from './capture.ts';
import { fileTypeOf } from './expectations.ts';
import type { Findings } from './findings.ts';
import type { Lead } from './frontier.ts';
import type { Keeper } from './keeper.ts';
import { readLinks } from './link-reader.ts';
import { joinLinks, MOST_LINKS_MIB, type Document, type Links } from './links.ts';
import type { Renderer } from './renderer.ts';
import type { Site } from './site.ts';

/** The link is at fault, and not the resource. */
const BROKEN = new Set([400, 404, 405, 410, 414]);

export interface Task extends Lead {
  known: Known | undefined;
  bookmark: Bookmark | undefined;
  /** It is held, but nothing links to it now; or such a URL redirects to it. */
  isOrphan?: boolean;
}

export interface Outcome {
  links?: Links;
  redirect?: Redirect;
  /** What to request for the redirect's location. */
  spelled?: string;
  /** Why nothing came. */
  error?: FetchError;
  bytes?: number;
}

interface Parts {
  site: Site;
  keeper: Keeper;
  findings: Findings;
  renderer: Renderer;
}

export class Stepper {
  readonly outage: OutageWatch;
  readonly #options: SyncOptions;
  readonly #parts: Parts;

  constructor(options: SyncOptions, parts: Parts) {
    this.#options = options;
    this.#parts = parts;
    const { caller, reach } = parts.site;
    this.outage = new OutageWatch(() =>
      caller
        .get(reach.starts[0]!, { signal: options.signal }, async () => {})
        .catch((error: unknown) => (error instanceof Redirected ? undefined : Promise.reject(error))),
    );
  }

  async step(task: Task): Promise<Outcome> {
    const { url } = task;
    const { bookmarks, signal, destination } = this.#options;
    const replayed = task.bookmark && (await this.#replay(task, task.bookmark));
    if (replayed) return replayed;
    try {
      return await this.#fetch(task);
    } catch (error) {
      if (error instanceof Redirected) {
        this.outage.answered(url);
        const spelled = this.#parts.site.caller.spellingOf(error);
        // A token would be stale by the time that a crawl goes on.
        if (!spelled) bookmarks?.put(url, { redirect: error.redirect });
        return { ...(await this.#redirected(url, error.redirect)), spelled };
      }
      if (signal.aborted || !(error instanceof FetchError)) throw error;
      await this.outage.failed(url, error);
      const trouble = troubleOf(task, error);
      if (trouble.kind === 'broken' && error.gone && task.known) await destination.delete(url);
      else await this.#parts.keeper.expectations.noteFailure(url, task.known, !error.details.transient);
      if (!error.details.transient && !task.isStart && !task.spelled) bookmarks?.put(url, { trouble });
      this.#tell(task, trouble);
      return { error };
    }
  }

  async #fetch(task: Task): Promise<Outcome> {
    const { url, known, spelled } = task;
    const { keeper, findings, renderer } = this.#parts;
    const { destination, signal, rejects, readHeld, choice, bookmarks } = this.#options;
    const attempts = (): number | undefined => this.outage.attemptsFor(url);
    const { fetcher } = renderer;
    const options = { fetcher, destination, signal, rejects, readHeld, choice, attempts, spelled };
    const { staged, document, mediaType, standIn } = await capture(url, known, options);
    this.outage.answered(url);
    const readable = document === 'too large' ? undefined : document;
    let links: Links | undefined;
    try {
      links = readable && (await readLinks(readable, choice?.mask));
    } catch (error) {
      await staged?.discard();
      throw error;
    }
    // The link that promised a file may be on a page that failed.
    const heldType = task.isOrphan ? fileTypeOf(known) : undefined;
    if (heldType) keeper.expectations.promise(url, heldType);
    const isWithheld =
      staged !== undefined && !task.isStart && keeper.expectations.withholds(url, standIn, known);
    if (isWithheld) await staged.discard();
    else if (staged) await keeper.keep(url, staged, known, shortPageOf(readable, links));
    const outcome = { links, bytes: staged?.length };
    const mark = { sha256: (staged ?? known)!.sha256, standIn, isWithheld };
    if (document === 'too large')
      findings.report.fail(url, `it is kept, but links are not read in more than ${MOST_DOCUMENT_MIB} MiB`);
    else if (links?.isCutShort)
      findings.report.fail(
        url,
        `it is kept, but only the first ${MOST_LINKS_MIB} MiB of its links are followed`,
      );
    else if (readable && !task.isOrphan && renderer.fits(readable)) {
      const { found, problem } = await renderer.render(readable);
      outcome.links = joinLinks(links!, found);
      if (problem) findings.report.fail(url, `it is kept, but ${problem}`);
      else bookmarks?.put(url, { ...mark, links: outcome.links });
    } else {
      // Without validators, the charset of its header is not kept.
      const hasEscapes =
        readable?.charset && [...links!.links, ...links!.requisites].some((each) => /%[89A-F]/.test(each));
      bookmarks?.put(url, { ...mark, links: hasEscapes || isWithheld || readable?.link ? links : undefined });
    }
    await this.#note(url, mediaType, standIn, outcome.links, isWithheld);
    return outcome;
  }

  async #replay(task: Task, bookmark: Bookmark): Promise<Outcome | undefined> {
    const { sha256, standIn, isWithheld = false, redirect, trouble } = bookmark;
    const { url, known } = task;
    if (redirect) return this.#redirected(url, redirect);
    if (trouble) {
      if (trouble.kind === 'broken' && known) return undefined;
      await this.#parts.keeper.expectations.noteFailure(url, known, true);
      this.#tell(task, trouble);
      return {};
    }
    if (!isWithheld && (!known || known.sha256 !== sha256)) return undefined;
    if (isWithheld && task.isOrphan) return undefined;
    let { links } = bookmark;
    if (!links && !isWithheld) {
      const held = await recall(url, known!, this.#options);
      if (!held) return undefined;
      if (typeof held.document === 'object')
        links = await readLinks(held.document, this.#options.choice?.mask);
    }
    await this.#note(url, known?.mediaType ?? '', standIn, links, isWithheld);
    return { links };
  }

  async #note(
    url: string,
    mediaType: string,
    standIn: StandIn | undefined,
    links: Links | undefined,
    isWithheld: boolean,
  ): Promise<void> {
    const { expectations } = this.#parts.keeper;
    if (standIn) await expectations.noteStandIn(url, standIn, links, isWithheld);
    else expectations.noteFile(url, mediaType);
  }

  async #redirected(url: string, redirect: Redirect): Promise<Outcome> {
    await this.#parts.keeper.redirect(url, redirect);
    return { redirect };
  }

  #tell(task: Task, { kind, reason }: Trouble): void {
    const { findings, keeper } = this.#parts;
    if (kind === 'login') keeper.loginPages.add(task.url);
    if (kind === 'disallowed') findings.cut(task.url, `because ${reason}`);
    else if (kind !== 'broken') findings.report.fail(task.url, reason);
    else if (!task.isOrphan) findings.broken(task, reason);
  }
}

function troubleOf(task: Task, { reason, details, gone }: FetchError): Trouble {
  if (saysLogin(reason)) return { kind: 'login', reason };
  if (task.isStart) return { kind: 'failed', reason };
  if (details.disallowed) return { kind: 'disallowed', reason };
  // It may be the token that has gone.
  if (task.spelled && task.known) return { kind: 'failed', reason };
  const isBroken = gone || (!task.known && (BROKEN.has(details.status ?? 0) || saysMissing(reason)));
  return { kind: isBroken ? 'broken' : 'failed', reason };
}

function shortPageOf(
  document: Document | undefined,
  links: Links | undefined,
): { isGate: boolean } | undefined {
  const isShort =
    document?.syntax === 'html' &&
    readPage(
      Buffer.from(document.bytes.buffer, document.bytes.byteOffset, document.bytes.length),
      MOST_REFUSAL_TEXT,
    ) !== undefined;
  return isShort ? { isGate: links?.asksForPassword === true } : undefined;
}
