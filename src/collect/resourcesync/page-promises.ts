/** A sitemap gives no types, but the pages that it lists may promise some for its other URLs. */
import { charsetIn } from '../charset.ts';
import type { Wanted } from '../collector.ts';
import { readLinks, syntaxOf } from '../crawl/link-reader.ts';
import { linksIn, type Document } from '../crawl/links.ts';
import type { Destination, Known } from '../destination.ts';
import { promiseIn } from '../download.ts';
import { headerOf } from '../exchange.ts';
import { UrlSet } from '../fingerprint.ts';
import { isHtmlType, readPage } from '../page.ts';
import { jointPromise } from '../promised.ts';
import { MOST_REFUSAL_TEXT } from '../screen.ts';
import type { SyncOptions } from '../source.ts';
import { isStandIn, standInOf } from '../stand-in.ts';
import { TypeMap } from '../type-map.ts';
import { WaitingRoom } from '../waiting-room.ts';
import { Spool } from './spool.ts';

const MOST_HEADER_PROMISES = 32;

export class PagePromises {
  readonly #options: SyncOptions;
  readonly #isAfterFailure: boolean;
  readonly #promised = new TypeMap();
  readonly #waiting = new WaitingRoom();
  /** The URLs that are fetched with nothing in the lists to judge them by. */
  readonly #untyped = new UrlSet();
  readonly #wanted = new Spool<Wanted>();
  readonly #heldPages = new UrlSet();
  readonly #read = new UrlSet();
  /** Those of the untyped that gave a page. */
  readonly #pages = new UrlSet();
  /** A page has come that may be a refusal, and the one that promised its URL may not have changed. */
  #needsHeldPages = false;

  constructor(options: SyncOptions, isAfterFailure: boolean) {
    this.#options = options;
    this.#isAfterFailure = isAfterFailure;
  }

  /** Call it for each URL that is about to be fetched. */
  expect(wanted: Wanted, known: Known | undefined): void {
    const [listed = {}] = wanted.versions;
    if (
      this.#options.rejects === 'nothing' ||
      (listed.hash ?? listed.length ?? promiseIn(listed)) !== undefined
    )
      return;
    if (this.#untyped.add(wanted.url)) this.#wanted.push({ ...wanted, before: undefined });
    if (isHtmlType(known?.mediaType)) this.#heldPages.add(wanted.url);
  }

  /** Pages that are kept there wait for `settle`. */
  watching(destination: Destination): Destination {
    return {
      ...destination,
      stage: async (capture, body) => {
        const { url, mediaType, headers } = capture;
        if (!this.#untyped.has(url)) return destination.stage(capture, body);
        const bytes = Buffer.isBuffer(body) ? body : undefined;
        const syntax = syntaxOf(url, mediaType);
        if (bytes && syntax) {
          const link = headerOf(headers, 'link');
          await this.#readPromises({ url, syntax, charset: charsetIn(headers), link, bytes });
          const promises = link ? linksIn({ url, syntax, link, bytes: Buffer.alloc(0) }).promises : [];
          if (promises?.length)
            capture.validators = { ...capture.validators, promises: promises.slice(0, MOST_HEADER_PROMISES) };
        }
        const staged = await destination.stage(capture, body);
        if (!(bytes ? standInOf(bytes, mediaType)?.isPlainlyPage : isHtmlType(mediaType))) return staged;
        const isShort = bytes !== undefined && readPage(bytes, MOST_REFUSAL_TEXT) !== undefined;
        const keep = (): Promise<void> => {
          this.#pages.add(url);
          this.#needsHeldPages ||= !this.#heldPages.has(url) && (isShort || this.#isAfterFailure);
          return bytes ? this.#waiting.add(url, staged, () => staged.keep()) : staged.keep();
        };
        return { ...staged, keep };
      },
    };
  }

  /** Keeps the pages that fail no promise. The other URLs are to be fetched again as files, which tells why they fail. */
  async settle(): Promise<Wanted[]> {
    await this.release();
    const broken: Wanted[] = [];
    for (const page of this.#pages.size > 0 ? this.#wanted.pages() : []) {
      for (const wanted of page) {
        const promisedType = this.#pages.has(wanted.url) && this.#fileTypeOf(wanted.url);
        if (!promisedType) continue;
        await this.#options.withdraw?.(wanted.url, (body, held) => isStandIn(body, held, promisedType));
        broken.push({ ...wanted, promisedType, force: true });
      }
    }
    return broken;
  }

  /** For a sync that ends early too. Where the pages held cannot be read, a new page is left to the next sync. */
  async release(): Promise<void> {
    let isJudged = false;
    try {
      if (this.#needsHeldPages) await this.#readHeldPages();
      isJudged = true;
    } finally {
      await this.#waiting.empty((url) => (isJudged || this.#heldPages.has(url)) && !this.#fileTypeOf(url));
    }
  }

  #fileTypeOf(url: string): string | undefined {
    const type = this.#promised.get(url);
    return isHtmlType(type) ? undefined : type;
  }

  async #readHeldPages(): Promise<void> {
    const { destination, readHeld, signal } = this.#options;
    for await (const urls of destination.currentUrls()) {
      for (const [i, known] of (await destination.known(urls)).entries()) {
        const url = urls[i]!;
        const syntax = known && !this.#read.has(url) && syntaxOf(url, known.mediaType);
        if (!syntax) continue;
        signal.throwIfAborted();
        this.#note(known.validators?.promises);
        const bytes = await readHeld?.(url);
        if (bytes) await this.#readPromises({ url, syntax, bytes });
      }
    }
  }

  async #readPromises(document: Document): Promise<void> {
    this.#read.add(document.url);
    this.#note((await readLinks(document, undefined)).promises);
  }

  #note(promises: [string, string][] = []): void {
    for (const [url, type] of promises) this.#promised.set(url, jointPromise(this.#promised.get(url), type)!);
  }
}
