/** What a collector needs from the place where resources are kept. */

export type HashAlgorithm = 'md5' | 'sha1' | 'sha256' | 'sha512';

/** What a conditional request needs, and what else is known of a resource only as it is fetched. */
export interface Validators {
  etag?: string;
  lastModified?: string;
  /** A crawl needs the charset that the header declared, to read the links of a page that has not changed. */
  charset?: string;
  /** A fingerprint of the masks that it was kept under. Under others it must be fetched again. */
  masks?: number;
  /** Its Link header names files. That is not kept, and a 304 need not repeat it, so a crawl asks for the page whole. */
  hasSignposts?: boolean;
  /** The types that its Link header gives other URLs, if it is listed and may not be fetched again for long. */
  promises?: [url: string, type: string][];
  /** The documents that describe it, by its source's lists. */
  describedBy?: string[];
}

/** The version that is now served for a URL, as this node last saw it at the source. */
export interface Known {
  sha256: string;
  length: number;
  /** The listed hash that its body was verified against, as `algorithm:hex`. */
  listedHash?: string;
  /** When the source last said it changed, in epoch milliseconds. */
  sourceDate?: number;
  mediaType?: string;
  /** It is to be fetched again, whatever the lists say. */
  isDoubted?: boolean;
  validators?: Validators;
}

export interface Capture {
  /** The listed URL, normalised, whatever redirects led to the body. */
  url: string;
  /** Response headers as received: name, value, name, value. The destination drops the unsafe ones. */
  headers: string[];
  mediaType: string;
  /** When it was captured, if that was not just now. It takes its place in the URL's history by this. */
  at?: number;
  sourceDate?: number;
  /** A further digest to compute, to compare with a listed hash. */
  algorithm?: HashAlgorithm;
  validators?: Validators;
}

/** A body that has been received and hashed, but is not yet part of the AU. Call one method, once. */
export interface Staged {
  /** Of the version. Where a mask applies, that is the masked form. */
  sha256: string;
  /** As it arrived. */
  length: number;
  /** In hex, by `Capture.algorithm`. Keeping the body records it as `Known.listedHash`. */
  digest?: string;
  /** The name that polls know this version by. */
  versionDigest(): string;
  /** Serves it from now on. Calls take effect in order. It resolves when there is room for more, before the body is durable. */
  keep(): Promise<void>;
  /** Keeps it as a version that was missed, and changes nothing that is served. */
  shelve(): Promise<void>;
  discard(): Promise<void>;
}

/** A method rejects with a QuorateError when storage fails. That ends the sync: it is no fault of the resource. */
export interface Destination {
  /** Undefined for a URL that was never seen, or is deleted. Ask for hundreds at a time. */
  known(urls: string[]): Promise<(Known | undefined)[]>;
  /** Every URL that was served on this node's own observation when the sync began, in pages. It may add newer ones. */
  currentUrls(): AsyncIterable<string[]>;
  /** Pass a body of up to 1 MiB whole, and a larger one as a stream. If the stream fails, nothing stays. */
  stage(capture: Capture, body: Buffer | AsyncIterable<Buffer>): Promise<Staged>;

  /** Records that the source no longer has the URL. Harmless for a URL that is not served. */
  delete(url: string): Promise<void>;
}
