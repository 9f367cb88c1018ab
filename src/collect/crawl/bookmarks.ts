/**
 * What a crawl has done so far. One that goes on after a stop walks the same way again, but takes these in place of
 * requests, so its depths and limits come out as they would have.
 */
import { QuorateError } from '../../errors.ts';
import type { Redirect } from '../redirect.ts';
import type { StandIn } from '../stand-in.ts';
import type { Links } from './links.ts';

export interface Trouble {
  kind: 'broken' | 'disallowed' | 'login' | 'failed';
  reason: string;
}

export interface Bookmark {
  /** It counts only if this version is held, since a crash may have come first. */
  sha256?: string;
  /** Those that the copy held may not give again. */
  links?: Links;
  standIn?: StandIn;
  /** The answer waits for a verdict and is not held, so `links` has all its links. */
  isWithheld?: boolean;
  redirect?: Redirect;
  trouble?: Trouble;
}

export interface Bookmarks {
  get(urls: string[]): Promise<(Bookmark | undefined)[]>;
  /** It may be lost, which costs a request. */
  put(url: string, bookmark: Bookmark): void;
}

/** A sync goes on later. To a dry run or an audit it is an error. */
export class Paused extends QuorateError {
  override readonly name: string = 'Paused';

  constructor() {
    super('conflict', 'The site may not be crawled now.', 'Wait for its window to open, or change --window.');
  }
}
