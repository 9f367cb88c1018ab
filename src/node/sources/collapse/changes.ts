/** Sets the changes that wait beside what the AU serves, and reads the pages of both. */
import { CHUNK_BYTES } from '../../../audit/versions.ts';
import { charsetIn } from '../../../collect/charset.ts';
import type { Former, Replacement } from '../../../collect/collapse/copies.ts';
import { wordingOf, type Page } from '../../../collect/collapse/wording.ts';
import { UrlSet } from '../../../collect/fingerprint.ts';
import { isHtmlType } from '../../../collect/page.ts';
import { REDIRECT_TYPE, redirectIn } from '../../../collect/redirect.ts';
import type { Archive } from '../../../store/archive.ts';
import { unlabelled } from '../../../store/derivatives.ts';
import { urlKeyOf } from '../../../store/digests.ts';
import { excerptsOf } from '../../../store/history.ts';
import { readChunks } from '../../../store/reading.ts';
import { servedIn, type UrlRow, type VersionRow } from '../../../store/rows.ts';
import { firstServedSince, rememberedSince } from './past.ts';
import type { Change, Fetched, ItemPage, Pending } from './pending.ts';

const MOST_HOPS = 5;
const TEXT_TYPE = /^text\/|xml|json/;

export interface Compared {
  url: string;
  last: Change;
  row: UrlRow | undefined;
  served: VersionRow | undefined;
}

/** A version, whether it waits or is served. */
interface Readable {
  sha256: string;
  mediaType: string;
  /** Undefined if it is too large or is damaged. */
  read(): Promise<Page | undefined>;
}

export class Changes {
  readonly archive: Archive;
  readonly #pending: Pending;
  readonly #since: number;

  constructor(archive: Archive, pending: Pending) {
    this.archive = archive;
    this.#pending = pending;
    this.#since = rememberedSince(archive);
  }

  /** Each URL with its last change, unless that leaves it as it is served. */
  async *all(): AsyncGenerator<Compared> {
    for await (const page of this.#pending.changes()) yield* await this.compare(page);
  }

  async compare(page: [string, Change[]][]): Promise<Compared[]> {
    const sought = page.map(([url, changes]) => {
      const last = changes.at(-1);
      return { urlKey: urlKeyOf(url), sha256: last === 'deleted' ? undefined : last?.sha256 };
    });
    const rows = await excerptsOf(this.archive.rows, sought);
    return page.flatMap(([url, changes], index) => {
      const [last, row] = [changes.at(-1), rows[index]];
      const served = servedIn(row);
      const isNews = last !== undefined && served?.sha256 !== (last === 'deleted' ? undefined : last.sha256);
      return isNews ? { url, last, row, served } : [];
    });
  }

  /** Of all that the AU would serve. */
  async digestsLeft(): Promise<UrlSet> {
    const digests = new UrlSet();
    for await (const { last } of this.all()) if (last !== 'deleted') digests.add(last.sha256);
    for await (const page of this.archive.rows.pages('url')) {
      const waiting = await this.#pending.changesOf(page.map(([, { url }]) => url));
      for (const [index, [, row]] of page.entries()) {
        const served = waiting[index]?.length ? undefined : servedIn(row);
        if (served) digests.add(served.sha256);
      }
    }
    return digests;
  }

  /** Whether it is a redirect to something that the AU would not serve. */
  async leadsAway(url: string, fetched: Fetched): Promise<boolean> {
    if (fetched.capture.mediaType !== REDIRECT_TYPE) return false;
    return (await this.#follow(url, this.#waiting(fetched))).end === undefined;
  }

  async waitingReplacement({ url, row, served }: Compared, fetched: Fetched): Promise<Replacement> {
    const formers = served ? [served, await firstServedSince(this.archive, row!, this.#since)] : [];
    return this.#replacement(url, this.#waiting(fetched), formers, true);
  }

  async servedReplacement(row: UrlRow): Promise<Replacement> {
    const formers = [await firstServedSince(this.archive, row, this.#since)];
    return this.#replacement(row.url, this.#held(servedIn(row)!), formers, false);
  }

  /** An item's page is not kept, so its record tells what it should say. */
  async itemReplacement(url: string, page: ItemPage): Promise<Replacement> {
    const record = await this.#latest(page.recordUrl);
    const wording = wordingOf({ bytes: await this.#pending.read(page) }, [url]);
    const formers = record ? [formerOf(record, url)] : [];
    return { url, isWaiting: true, isAnswer: true, wording, formers, isDescribed: true };
  }

  async #replacement(
    url: string,
    version: Readable,
    earlier: (VersionRow | undefined)[],
    isWaiting: boolean,
  ): Promise<Replacement> {
    const formers = [...new Set(earlier)].flatMap((each) => (each ? this.#held(each) : []));
    const { urls, end } = await this.#follow(url, version);
    const wasType = formers[0]?.mediaType;
    const isPage =
      end && (isHtmlType(end.mediaType) || (end.mediaType !== wasType && TEXT_TYPE.test(end.mediaType)));
    const page = isPage ? await end.read() : undefined;
    // A paywall's query names the item that it withholds.
    const isNewRedirect = urls.length > 1 && wasType !== REDIRECT_TYPE;
    return {
      url,
      isWaiting,
      likeness: isNewRedirect ? urls.at(-1)!.split('?', 1)[0] : version.sha256,
      isAnswer: page !== undefined || urls.length > 1,
      wording: page && wordingOf(page, urls),
      formers: formers.filter(({ sha256 }) => sha256 !== end?.sha256).map((each) => formerOf(each, url)),
    };
  }

  /** The URLs that redirects lead through, and what the last would serve. */
  async #follow(url: string, version: Readable): Promise<{ urls: string[]; end: Readable | undefined }> {
    const urls = [url];
    let end: Readable | undefined = version;
    while (end?.mediaType === REDIRECT_TYPE && urls.length <= MOST_HOPS) {
      const redirect = redirectIn(REDIRECT_TYPE, Buffer.from((await end.read())?.bytes ?? []));
      if (!redirect) break;
      urls.push(redirect.location);
      end = await this.#latest(redirect.location);
    }
    return { urls, end };
  }

  async #latest(url: string): Promise<Readable | undefined> {
    const last = (await this.#pending.changesOf([url]))[0]?.at(-1);
    if (last) return last === 'deleted' ? undefined : this.#waiting(last);
    const served = servedIn((await this.archive.rows.get('url', [urlKeyOf(url)]))[0]);
    return served && this.#held(served);
  }

  #waiting(fetched: Fetched): Readable {
    const { sha256, length, capture } = fetched;
    const read = async (): Promise<Page | undefined> =>
      length > CHUNK_BYTES
        ? undefined
        : { bytes: await this.#pending.read(fetched), charset: charsetIn(capture.headers) };
    return { sha256, mediaType: capture.mediaType, read };
  }

  /** A page that waits is not yet masked, so one that is held is read as it was collected. */
  #held(version: VersionRow): Readable {
    const read = async (): Promise<Page | undefined> => {
      if (version.length > CHUNK_BYTES) return undefined;
      const [bytes] = await readChunks(this.archive, [{ version: version.original ?? version, chunk: 0 }]);
      return bytes && { bytes, charset: version.charset };
    };
    return { sha256: version.sha256, mediaType: unlabelled(version.mediaType), read };
  }
}

function formerOf(version: Readable, url: string): Former {
  const { sha256, mediaType } = version;
  return {
    sha256,
    isRedirect: mediaType === REDIRECT_TYPE,
    async wording() {
      const page = TEXT_TYPE.test(mediaType) ? await version.read() : undefined;
      return page && wordingOf(page, [url]);
    },
  };
}
