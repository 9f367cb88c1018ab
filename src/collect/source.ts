/** What every kind of source gives. */
import type { Bookmarks } from './crawl/bookmarks.ts';
import type { Destination, Staged } from './destination.ts';
import type { DownloadOptions, Listed } from './download.ts';
import type { Fetcher } from './fetcher.ts';
import type { Choice } from './locator.ts';
import type { Failure, Progress, Report } from './report.ts';
import type { Rejects } from './screen.ts';

/** What allows a crawl. */
export interface Leave {
  /** The page that must give leave to collect. */
  permission?: string;
  ownContent?: boolean;
  /** The operator gave the rules, or has accepted them. Otherwise they get no more than the default rate, and no browser. */
  trustRules?: boolean;
}

export interface Visit {
  /** The document, or base URL, that discovery found. */
  source: string;
  choice?: Choice;
  fetcher: Fetcher;
  signal: AbortSignal;
  /** A folder for temporary files, which exists. By default, the system's. */
  scratch?: string;
  leave?: Leave;
  rejects?: Rejects;
  /** What an audit compares with. A source that has no lists must be asked about each URL. */
  held?: Pick<Destination, 'known' | 'currentUrls'>;
  /** A crawl asks before each URL, and throws `Paused` if it may not. */
  mayGoOn?: () => boolean;
}

export interface SyncOptions extends Visit {
  /** Undefined at first, then what the last sync returned. Save it only when its resources are durable. */
  state: unknown;
  /** A later sync did not reach its end, so the destination may have changes that `state` does not know of. */
  wasInterrupted?: boolean;
  destination: Destination;
  /** The body that is served for a URL, if it is intact and of at most 4 MiB. */
  readHeld?: (url: string) => Promise<Buffer | undefined>;
  /** If what is served for a URL is wrong, the last version that is not is served again, or else none. */
  withdraw?: (url: string, isWrong: (body: Buffer, mediaType: string) => boolean) => Promise<void>;
  /** Told of the page about an item, if it names no files. It is not kept, but may show that the source has collapsed. */
  onBarePage?: (url: string, recordUrl: string, body: Buffer) => Promise<void>;
  bookmarks?: Bookmarks;
  /** Called for every resource. */
  onProgress?: (progress: Progress) => void;
}

/** Where a source announces its changes, by WebSub. */
export interface Channel {
  topic: string;
  hub: string;
}

export interface SyncResult {
  state: unknown;
  failed: number;
  failures: Failure[];
  warnings: string[];
  channels?: Channel[];
  /** A list did not reach its end, so nothing was deleted. */
  isPartial?: boolean;
}

export interface Offered extends Listed {
  url: string;
}

export interface Listing {
  /** What the source has now, within the choice, each URL once. Nothing is fetched that the lists do not need. */
  pages: AsyncIterable<Offered[]>;
  /** Ask after the last page, of any URL that is held: whether the source no longer has it. */
  isGone(url: string): boolean;
}

export interface SourceKind {
  /** Brings the destination up to date. If the source's lists cannot be read, it throws and deletes nothing. */
  sync(options: SyncOptions): Promise<SyncResult>;
  list(visit: Visit, report: Report): Promise<Listing>;
  /** Stages what a sync would now keep for a URL that one has kept before. */
  refetch(
    url: string,
    visit: Visit,
    options: Pick<DownloadOptions, 'destination' | 'rejects' | 'heldType' | 'promisedType'>,
  ): Promise<Staged>;
  /** For a kind that checks its own permission. It gives the statement, if one was needed, or throws. */
  permitted?(visit: Visit): Promise<string | undefined>;
}

export interface Discovered {
  source: string;
  /** As every node will spell it, with its defaults filled in. */
  choice: Choice;
  /** What else could have been chosen, for a dry run to show. */
  sets?: { id: string; name?: string }[];
  formats?: string[];
}
