/** One crawl: from the start URLs along the links, and then a look at what is held but was not reached. */
import { QuorateError } from '../../errors.ts';
import { Slices } from '../../slices.ts';
import { UrlSet } from '../fingerprint.ts';
import type { Spool } from '../oai/spool.ts';
import { REDIRECT_TYPE } from '../redirect.ts';
import { progressOf, type Progress, type Report } from '../report.ts';
import type { SyncOptions } from '../source.ts';
import { hostOf } from '../url.ts';
import { Paused } from './bookmarks.ts';
import { Findings } from './findings.ts';
import { Frontier, MOST_HOPS, type Lead, type Round } from './frontier.ts';
import { Keeper } from './keeper.ts';
import { Renderer } from './renderer.ts';
import type { Site } from './site.ts';
import { Stepper, type Outcome, type Task } from './step.ts';
import { Traps } from './traps.ts';

/** So that no connection idles while pages are read and stored. */
const TASKS_PER_CONNECTION = 6;
/** At a slower pace more tasks would only wait, and go on after the window has closed. */
const BRISK_INTERVAL_MS = 20;
const MOST_UNPERMITTED_HOSTS = 100;

export class Walk {
  readonly #options: SyncOptions;
  readonly #site: Site;
  readonly #stop = new AbortController();
  readonly #frontier: Frontier;
  readonly #traps: Traps;
  readonly #findings: Findings;
  readonly #keeper: Keeper;
  readonly #renderer: Renderer;
  readonly #stepper: Stepper;
  readonly #advance: (step: Progress) => void;
  readonly #taken = new UrlSet();
  readonly #unpermitted = new Set<string>();
  readonly #startErrors: QuorateError[] = [];

  constructor(given: SyncOptions, site: Site, spool: Spool, report: Report) {
    const options = { ...given, signal: AbortSignal.any([given.signal, this.#stop.signal]) };
    this.#options = options;
    this.#site = site;
    this.#frontier = new Frontier(spool, (count) => this.#expect(count));
    this.#traps = new Traps(options.choice?.depth);
    const findings = (this.#findings = new Findings(report));
    const keeper = (this.#keeper = new Keeper(options, spool, report));
    const renderer = (this.#renderer = new Renderer(options, site, findings));
    this.#stepper = new Stepper(options, { site, keeper, findings, renderer });
    this.#advance = progressOf(options.onProgress);
  }

  async run(): Promise<void> {
    const { starts } = this.#site.reach;
    try {
      await this.#renderer.start();
      for (const url of starts) await this.#frontier.add({ url, isStart: true }, false);
      for (const round of this.#frontier.rounds()) {
        await this.#work(this.#admitted(round), false);
        // A site that has lost its front door is not believed about the rest.
        if (this.#startErrors.length >= starts.length) throw this.#startErrors[0];
      }
      // Where a redirect leads may be served only with the token that it gives.
      await this.#askAgain(this.#redirectsAmong(this.#orphans()));
      await this.#askAgain(this.#orphans());
      await this.#askAgain(this.#cleared());
      await this.#stepper.outage.finish();
      await this.#keeper.finish((url) => this.#taken.has(url));
      this.#findings.finish();
    } finally {
      await Promise.all([this.#keeper.giveUp(), this.#renderer.close()]);
    }
  }

  async *#admitted({ depth, hops, pages }: Round): AsyncGenerator<Lead[]> {
    for await (const page of pages) {
      const admitted = page.filter(({ url, from }) => {
        if (this.#taken.has(url) || !this.#isPermitted(url)) return false;
        const objection =
          from &&
          (hops > MOST_HOPS
            ? `after ${MOST_HOPS} redirects or frames in a row`
            : this.#traps.objectionTo(url, depth));
        if (objection) this.#findings.cut(url, objection);
        return !objection && this.#taken.add(url);
      });
      this.#expect(admitted.length - page.length);
      yield admitted;
    }
  }

  #expect(more: number): void {
    this.#advance({ done: 0, total: more, bytes: 0 });
  }

  #isPermitted(url: string): boolean {
    if (this.#site.consent.covers(url)) return true;
    const [host, told] = [hostOf(url), this.#unpermitted];
    if (told.size < MOST_UNPERMITTED_HOSTS && told.size < told.add(host).size)
      this.#findings.report.fail(url, `no permission covers ${host}; give its permission page with --start`);
    return false;
  }

  /** That nothing links to a URL does not say that it is gone, so the source is asked. */
  async *#orphans(): AsyncGenerator<Lead[]> {
    const { reach, consent } = this.#site;
    const isOrphan = (url: string): boolean =>
      !this.#taken.has(url) &&
      reach.mayCover(url) &&
      consent.covers(url) &&
      reach.cleaned(url) === url &&
      !this.#traps.objectionToForm(url);
    for await (const urls of this.#options.destination.currentUrls())
      yield urls.filter(isOrphan).map((url) => ({ url }));
  }

  async *#redirectsAmong(pages: AsyncIterable<Lead[]>): AsyncGenerator<Lead[]> {
    for await (const page of pages) {
      const known = await this.#options.destination.known(page.map(({ url }) => url));
      yield page.filter((_, index) => known[index]?.mediaType === REDIRECT_TYPE);
    }
  }

  async *#cleared(): AsyncGenerator<Lead[]> {
    for await (const urls of this.#keeper.expectations.settle()) yield urls.map((url) => ({ url }));
  }

  /** Their links are not followed, but their redirects are, or what has moved would be served no more. */
  async #askAgain(orphans: AsyncIterable<Lead[]>): Promise<void> {
    await this.#work(this.#takenUp(orphans), true);
    for (const round of this.#frontier.rounds()) await this.#work(this.#admitted(round), true);
  }

  async *#takenUp(pages: AsyncIterable<Lead[]>): AsyncGenerator<Lead[]> {
    for await (const page of pages) {
      for (const { url } of page) this.#taken.add(url);
      this.#expect(page.length);
      yield page;
    }
  }

  async *#tasksOf(pages: AsyncIterable<Lead[]>, isOrphan: boolean): AsyncGenerator<Task> {
    const { destination, bookmarks } = this.#options;
    for await (const page of pages) {
      const urls = page.map(({ url }) => url);
      const [known, marks] = await Promise.all([destination.known(urls), bookmarks?.get(urls)]);
      yield* page.map((lead, index) => ({
        ...lead,
        isOrphan,
        known: known[index],
        bookmark: marks?.[index],
      }));
    }
  }

  /** When it settles, no task is still running. */
  async #work(pages: AsyncIterable<Lead[]>, areOrphans: boolean): Promise<void> {
    const { fetcher, signal, mayGoOn } = this.#options;
    const tasks = this.#tasksOf(pages, areOrphans);
    let isPaused = false;
    const worker = async (): Promise<void> => {
      try {
        for await (const task of tasks) {
          if (signal.aborted || (isPaused ||= mayGoOn?.() === false)) return;
          const outcome = await this.#stepper.step(task);
          await this.#follow(task, areOrphans ? { ...outcome, links: undefined } : outcome);
          this.#advance({ done: 1, total: 0, bytes: outcome.bytes ?? 0 });
        }
      } catch (error) {
        if (error instanceof Paused) isPaused = true;
        else this.#stop.abort(error);
      }
    };
    const perConnection = this.#site.intervalMs > BRISK_INTERVAL_MS ? 1 : TASKS_PER_CONNECTION;
    await Promise.all(Array.from({ length: fetcher.connections * perConnection }, worker));
    signal.throwIfAborted();
    if (isPaused) throw new Paused();
  }

  async #followRedirect(
    { url: from, isRequisite, isStart }: Task,
    url: string,
    spelled?: string,
  ): Promise<void> {
    const { reach } = this.#site;
    if (isRequisite ? reach.coversRequisite(url, from) : reach.covers(url))
      await this.#frontier.add({ url, from, spelled, isRequisite, isStart }, false);
    else if (isStart) {
      const reason = `redirects to ${url}, which is outside the crawl`;
      const remedy = 'Start there, or bring it in with --include.';
      this.#findings.report.fail(from, `it ${reason}`);
      this.#startErrors.push(new QuorateError('failed', `The start URL ${from} ${reason}.`, remedy));
    } else this.#findings.cut(url, 'to which redirects lead out of scope');
  }

  async #follow(task: Task, { links, redirect, spelled, error }: Outcome): Promise<void> {
    const { reach } = this.#site;
    const from = task.url;
    if (error && task.isStart) this.#startErrors.push(error);
    if (redirect) await this.#followRedirect(task, redirect.location, spelled);
    const slices = new Slices();
    for (const [each, type] of links?.promises ?? []) {
      if (slices.isSpent()) await slices.next();
      const url = reach.cleaned(each);
      if (reach.mayCover(url) && !reach.starts.includes(url)) this.#keeper.expectations.promise(url, type);
    }
    for (const [found = [], isNeeded] of [
      [links?.requisites, true],
      [links?.links, false],
    ] as const) {
      for (const each of found) {
        if (slices.isSpent()) await slices.next();
        const url = reach.cleaned(each);
        if (this.#taken.has(url) || !(isNeeded ? reach.coversRequisite(url, from) : reach.covers(url)))
          continue;
        const writing = this.#frontier.add({ url, from, isRequisite: isNeeded || undefined }, !isNeeded);
        if (writing) await writing;
      }
    }
  }
}
