/** One page in the browser, until it has nothing more to ask for. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page, Route } from 'playwright-core';
import { messageOf } from '../../errors.ts';
import { joinLinks, resolved, type Document, type Links } from './links.ts';

/** Time spent waiting for the source, or for its rate, counts only towards the second. */
const MOST_OWN_MS = 30_000;
const MOST_WHOLE_MS = 30 * 60_000;
const MOST_REQUESTS = 500;
const MOST_DOM_CHARACTERS = 32 * 2 ** 20;
const TICK_MS = 50;
const QUIET_TICKS = 4;
/** The page's clock is put forward, so that what it does after a delay is not left to chance. */
const LEAPS_MS = [1000, 4000];

export interface Served {
  contentType: string | undefined;
  headers: Record<string, string>;
  body: Buffer;
}

export interface Rendered {
  found: Links;
  /** Why some of what it needs may be missing. */
  problem?: string;
}

export interface Supplier {
  /** Undefined for what the page may not have, or the source does not give. */
  serve(url: string, signal: AbortSignal): Promise<Served | undefined>;
  readLinks(document: Document): Promise<Links>;
  onRefused(url: string): void;
}

export class Tab {
  readonly #document: Document;
  readonly #supplier: Supplier;
  #found: Links = { links: [], requisites: [] };
  readonly #ended = new AbortController();
  #hasDocument = false;
  #requests = 0;
  #pending = 0;

  constructor(document: Document, supplier: Supplier) {
    this.#document = document;
    this.#supplier = supplier;
  }

  async render(browser: Browser, stop: AbortSignal): Promise<Rendered> {
    const context = await browser.newContext({
      serviceWorkers: 'block',
      acceptDownloads: false,
      // The same on every node, and tall enough to bring on what loads when it comes into view.
      locale: 'en-US',
      timezoneId: 'UTC',
      viewport: { width: 1280, height: 8000 },
    });
    try {
      context.setDefaultTimeout(0);
      await context.clock.install();
      const page = await context.newPage();
      await context.route('**/*', (route) => this.#answer(route, page).catch(() => {}));
      await Promise.race([this.#load(page), this.#watch(stop)]);
      return { found: this.#found };
    } catch (error) {
      stop.throwIfAborted();
      return { found: this.#found, problem: `its rendering stopped: ${messageOf(error).split('\n', 1)[0]}` };
    } finally {
      this.#ended.abort();
      await context.close().catch(() => {});
    }
  }

  async #load(page: Page): Promise<void> {
    await page.goto(this.#document.url, { waitUntil: 'commit' });
    await this.#settle(page);
    for (const leapMs of LEAPS_MS) {
      // It rejects if one of the page's timers throws.
      await page.clock.runFor(leapMs).catch(() => {});
      await this.#settle(page);
    }
    for (const frame of page.frames()) {
      const url = frame.url().startsWith('about:')
        ? this.#document.url
        : resolved(frame.url(), this.#document.url);
      if (!url) continue;
      const html: unknown = await frame.evaluate(MARKUP).catch((error: unknown) => {
        if (frame === page.mainFrame()) throw error;
      });
      if (typeof html !== 'string') continue;
      const links = await this.#supplier.readLinks({
        url,
        syntax: 'html',
        charset: 'utf-8',
        bytes: Buffer.from(html),
      });
      this.#found = joinLinks(this.#found, links);
    }
  }

  async #settle(page: Page): Promise<void> {
    for (let quiet = 0; quiet < QUIET_TICKS;) {
      const before = this.#requests;
      await sleep(TICK_MS, undefined, { signal: this.#ended.signal });
      // This waits for a script that is running.
      await page.evaluate('0');
      quiet = this.#pending === 0 && this.#requests === before ? quiet + 1 : 0;
    }
  }

  async #watch(stop: AbortSignal): Promise<never> {
    for (let [ownMs, wholeMs] = [0, 0]; ; wholeMs += TICK_MS) {
      await sleep(TICK_MS, undefined, { signal: this.#ended.signal });
      stop.throwIfAborted();
      if (this.#pending === 0) ownMs += TICK_MS;
      if (this.#requests > MOST_REQUESTS) throw new Error(`it made more than ${MOST_REQUESTS} requests`);
      if (ownMs > MOST_OWN_MS || wholeMs > MOST_WHOLE_MS) throw new Error('it did not come to rest in time');
    }
  }

  async #answer(route: Route, page: Page): Promise<void> {
    const request = route.request();
    const { url: own, bytes, charset } = this.#document;
    const url = resolved(request.url(), own);
    if (++this.#requests > MOST_REQUESTS || !url) return route.abort();
    if (!this.#hasDocument) {
      this.#hasDocument = true;
      return route.fulfill({
        contentType: `text/html${charset ? `; charset=${charset}` : ''}`,
        body: Buffer.from(bytes),
      });
    }
    if (request.method() !== 'GET') {
      this.#supplier.onRefused(url);
      return route.abort();
    }
    if (request.isNavigationRequest() && !isInFrameOf(route, page)) {
      // It is a link like any other, and "no content" keeps the page where it is.
      this.#found.links.push(url);
      return route.fulfill({ status: 204 });
    }
    this.#found.requisites.push(url);
    this.#pending++;
    try {
      const served = await this.#supplier.serve(url, this.#ended.signal);
      await route.fulfill(served ?? { status: 404 });
    } finally {
      this.#pending--;
    }
  }
}

/** With what is in open shadow roots. */
const MARKUP = `(() => {
  const within = (root) => [...root.querySelectorAll('*')].flatMap(({ shadowRoot }) =>
    shadowRoot ? [shadowRoot.innerHTML, ...within(shadowRoot)] : []);
  return [document.documentElement?.outerHTML, ...within(document)].join('').slice(0, ${MOST_DOM_CHARACTERS});
})()`;

function isInFrameOf(route: Route, page: Page): boolean {
  try {
    const frame = route.request().frame();
    return frame.page() === page && frame !== page.mainFrame();
  } catch {
    // A new window has no frame yet.
    return false;
  }
}
