/**
 * Stands between every kind of source and the AU. What would change what is served waits outside the AU until all of it
 * can be judged together, so a crash or a failure half way serves no part of a collapse.
 */
import { randomUUID } from 'node:crypto';
import { CHUNK_BYTES } from '../../../audit/versions.ts';
import type { Capture, Destination, Known, Staged } from '../../../collect/destination.ts';
import { headerOf } from '../../../collect/exchange.ts';
import { isCrawl } from '../../../collect/locator.ts';
import { isHtmlType } from '../../../collect/page.ts';
import { QuorateError } from '../../../errors.ts';
import type { Archive } from '../../../store/archive.ts';
import type { Collection } from '../../../store/collection.ts';
import { urlKeyOf } from '../../../store/digests.ts';
import { servedIn } from '../../../store/rows.ts';
import type { Change, Fetched, Pending } from './pending.ts';

/** Bodies are hashed in bulk, so those that were small are staged again this many at a time. */
const STAGED_AT_ONCE = 32;
const MOST_NEW_LARGE_BYTES = 32 * 1024 * 1024;
const MOST_QUEUED = 500;
const MOST_QUEUED_BYTES = 4 * 1024 * 1024;

interface Request {
  url: string;
  /** Absent for a deletion. */
  arrival?: { staged: Staged; fetched: Fetched; bytes?: Buffer; isCopied: boolean };
}

export class Gate implements Destination {
  readonly pending: Pending;
  readonly #archive: Archive;
  readonly #collection: Collection;
  /** A first collection that was cut short has no earlier state of the source to differ from. */
  readonly #isFirstCollection: boolean;
  readonly #isOnHold: boolean;
  #requests: Request[] = [];
  #spareBytes = MOST_NEW_LARGE_BYTES;
  #queuedBytes = 0;
  #routing: Promise<void> = Promise.resolve();
  #failure: { error: unknown } | undefined;

  constructor(archive: Archive, collection: Collection, pending: Pending) {
    this.#archive = archive;
    this.#collection = collection;
    this.pending = pending;
    this.#isOnHold = archive.summary.hold !== undefined;
    this.#isFirstCollection = !archive.summary.lastSync && archive.summary.batch <= 1 && !this.#isOnHold;
  }

  async known(urls: string[]): Promise<(Known | undefined)[]> {
    await this.#routing;
    const [held, waiting] = await Promise.all([this.#collection.known(urls), this.pending.changesOf(urls)]);
    return held.map((known, index) => {
      const last = waiting[index]?.at(-1);
      return last === undefined ? known : last === 'deleted' ? undefined : knownOf(last);
    });
  }

  /** New files that wait count too, since the source may have dropped them while the sync was stopped. */
  async *currentUrls(): AsyncGenerator<string[]> {
    yield* this.#collection.currentUrls();
    for await (const page of this.pending.changes()) {
      const urls = page.flatMap(([url, each]) => (each.at(-1) === 'deleted' ? [] : url));
      const served = await this.#servedDigests(urls);
      yield urls.filter((_, index) => served[index] === undefined);
    }
  }

  async read(url: string): Promise<Buffer | undefined> {
    const last = (await this.pending.changesOf([url]))[0]?.at(-1);
    if (last === undefined) return this.#collection.read(url);
    return last === 'deleted' || last.length > CHUNK_BYTES ? undefined : this.pending.read(last);
  }

  async stage(capture: Capture, body: Buffer | AsyncIterable<Buffer>): Promise<Staged> {
    const { url } = capture;
    const [place, isLarge] = [randomUUID(), !Buffer.isBuffer(body)];
    const isCopied = isLarge && (await this.#mayHaveToWait(capture));
    const dropCopy = async (): Promise<void> => (isCopied ? this.pending.dropCopy(place) : undefined);
    const staged = await this.#collection
      .stage(capture, isCopied ? this.pending.copying(place, body as AsyncIterable<Buffer>) : body)
      .catch((error: unknown) => dropCopy().then(() => Promise.reject(error)));
    const { sha256, length, digest } = staged;
    const fetched = {
      capture: { ...capture, fetchedAt: Date.now() },
      sha256,
      length,
      digest,
      place,
      isLarge,
    };
    const bytes = Buffer.isBuffer(body) ? body : undefined;
    return {
      ...staged,
      keep: () => this.#request({ url, arrival: { staged, fetched, bytes, isCopied } }),
      shelve: () => staged.shelve().finally(dropCopy),
      discard: () => staged.discard().finally(dropCopy),
    };
  }

  delete(url: string): Promise<void> {
    return this.#request({ url });
  }

  /** Resolves when each change so far either waits or is durable. */
  async drain(): Promise<void> {
    await this.#routing;
    if (this.#failure) throw this.#failure.error;
    await this.#collection.drain();
  }

  /** Serves the changes that `choose` picks from each page of those that wait, or with `shelves` only keeps them. */
  async release(
    choose: (page: [string, Change[]][]) => Promise<[string, Change[]][]> | [string, Change[]][],
    { shelves = false, signal }: { shelves?: boolean; signal: AbortSignal },
  ): Promise<void> {
    for await (const page of this.pending.changes()) {
      const chosen = await choose(page);
      for (let start = 0; start < chosen.length; start += STAGED_AT_ONCE) {
        signal.throwIfAborted();
        const some = chosen.slice(start, start + STAGED_AT_ONCE);
        const results = await Promise.allSettled(some.map(([url, each]) => this.#apply(url, each, shelves)));
        for (const result of results) if (result.status === 'rejected') throw result.reason;
      }
      await this.pending.remove(chosen.map(([url]) => url));
    }
    await this.#collection.drain();
  }

  async #apply(url: string, changes: Change[], shelves: boolean = false): Promise<void> {
    for (const change of changes) {
      if (change === 'deleted') await this.#collection.delete(url);
      else {
        const staged = await this.#collection.stage(change.capture, await this.pending.bodyOf(change));
        // What waits is not synced to disk, and may have waited through a power cut.
        if (staged.sha256 !== change.sha256) {
          await staged.discard();
          throw new QuorateError(
            'failed',
            `What was fetched for ${url} was damaged while it waited.`,
            'Sync again.',
          );
        }
        await (shelves ? staged.shelve() : staged.keep());
        if (change.isLarge) await this.pending.dropCopy(change.place);
      }
    }
  }

  /** Requests are routed in groups, which share one look at the catalog. It resolves when there is room for more. */
  async #request(request: Request): Promise<void> {
    if (this.#requests.push(request) === 1) this.#routing = this.#routing.then(() => this.#routeQueued());
    this.#queuedBytes += request.arrival?.fetched.length ?? 0;
    // A large body holds a segment until it is routed.
    const isFull = this.#requests.length >= MOST_QUEUED || this.#queuedBytes >= MOST_QUEUED_BYTES;
    if (isFull || request.arrival?.fetched.isLarge) await this.#routing;
    if (this.#failure) throw this.#failure.error;
  }

  /** Once a group has failed, so does all that follows. */
  async #routeQueued(): Promise<void> {
    const group = this.#requests.splice(0);
    this.#queuedBytes = 0;
    if (!this.#failure) await this.#route(group).catch((error: unknown) => (this.#failure = { error }));
    if (this.#failure) await Promise.allSettled(group.map(async ({ arrival }) => arrival?.staged.discard()));
  }

  /** It takes each request out of the group once the store has it. */
  async #route(group: Request[]): Promise<void> {
    const urls = group.map(({ url }) => url);
    const [served, earlier] = await Promise.all([this.#servedDigests(urls), this.pending.changesOf(urls)]);
    const [changes, bodies] = [new Map<string, Change[]>(), new Map<string, Buffer>()];
    const passing: Promise<void>[] = [];
    for (const [index, { url, arrival }] of [...group].entries()) {
      const before = changes.get(url) ?? earlier[index] ?? [];
      const isNews = before.length > 0 || served[index] !== arrival?.staged.sha256;
      if (!arrival) {
        if (isNews) changes.set(url, [...before, 'deleted']);
        continue;
      }
      const { staged, fetched, bytes, isCopied } = arrival;
      const mayWait = bytes !== undefined || isCopied;
      const isFirst = this.#passesAsFirst(fetched) && served[index] === undefined && before.length === 0;
      if (isNews && mayWait && !isFirst) {
        await staged.discard();
        changes.set(url, [...before, fetched]);
        if (bytes) bodies.set(fetched.place, bytes);
        continue;
      }
      if (before.length > 0) {
        // A large file overtakes small versions of a URL that is not served, which must come before it in its history.
        await this.pending.put(changes.set(url, []), bodies);
        await this.#apply(url, before);
      }
      group[index] = { url };
      const keeping = staged
        .keep()
        .finally(() => (isCopied ? this.pending.dropCopy(fetched.place) : undefined));
      keeping.catch(() => {});
      passing.push(keeping);
    }
    await Promise.all([...passing, changes.size > 0 && this.pending.put(changes, bodies)]);
  }

  /** A crawl asks for every page again. A list does not, so a stand-in that got through would stay. */
  #passesAsFirst(fetched: Fetched): boolean {
    return this.#isFirstCollection && (!isUnvouchedPage(fetched) || isCrawl(this.#archive.summary.source));
  }

  /** A large file that waits is written three times. New ones displace nothing, so only a few wait, as a notice might be. */
  async #mayHaveToWait({ url, headers }: Capture): Promise<boolean> {
    if (this.#isOnHold || (await this.#servedDigests([url]))[0] !== undefined) return true;
    const length = Number(headerOf(headers, 'content-length'));
    if (this.#isFirstCollection || !(length <= this.#spareBytes)) return false;
    this.#spareBytes -= length;
    return true;
  }

  async #servedDigests(urls: string[]): Promise<(string | undefined)[]> {
    return (await this.#archive.rows.get('url', urls.map(urlKeyOf))).map((row) => servedIn(row)?.sha256);
  }
}

/** No listed hash shows that it is what was asked for. */
export function isUnvouchedPage(change: Change): boolean {
  return change !== 'deleted' && isHtmlType(change.capture.mediaType) && !change.capture.algorithm;
}

function knownOf({ sha256, length, digest, capture }: Fetched): Known {
  const { algorithm, sourceDate, mediaType, validators } = capture;
  const listedHash = algorithm && `${algorithm}:${digest}`;
  return { sha256, length, listedHash, sourceDate, mediaType, validators };
}
