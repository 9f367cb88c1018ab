import { charsetIn, encodingNamed } from './charset.ts';
import { chunksOf, codingOf, decode, gather, peek, withoutCoding } from './coding.ts';
import { linksIn } from './crawl/links.ts';
import type { Capture, Destination, HashAlgorithm, Staged } from './destination.ts';
import { headerOf, type Reply } from './exchange.ts';
import { FetchError, MismatchError } from './fetch-error.ts';
import type { Fetcher, RequestOptions } from './fetcher.ts';
import { validatorsOf } from './http/validators.ts';
import { mediaTypeOf } from './page.ts';
import { breachIn, couldBeRefusal, refusalIn, rejectedTextIn, type Answer, type Rejects } from './screen.ts';
import { TELLING_BYTES } from './stand-in.ts';
import { normalizeUrl, originOf } from './url.ts';
import { filesShownBy, mayBeShown } from './viewer.ts';

/** What a source says about one version of a resource. */
export interface Listed {
  /** As `algorithm:hex`. */
  hash?: string;
  length?: number;
  /** When it changed, in epoch milliseconds. */
  date?: number;
  mediaType?: string;
  /** Other URLs with the same bytes, the preferred first. They are tried when its own fails, if it has a hash. */
  mirrors?: string[];
}

export interface DownloadOptions extends RequestOptions {
  fetcher: Pick<Fetcher, 'get'>;
  destination: Pick<Destination, 'stage'>;
  /** Where to fetch it, if not from its own URL. */
  from?: string;
  rejects?: Rejects;
  /** The media type of the copy held. */
  heldType?: string;
  /** What a link or a record says that it is. */
  promisedType?: string;
  /** Redirects are followed, so a viewer is too: the file that it shows is taken for this URL's. */
  followsViewers?: boolean;
}

export interface Download extends Staged {
  /** Nothing vouches for it, and it is of a kind that a refusal could be. */
  isDoubtful?: boolean;
}

const MIRRORS_TRIED = 3;

/** Thrown when the answer to a conditional request is 304. */
export const UNCHANGED = new Error('The resource has not changed.');

/** Something else came in place of the file. If it is a viewer, the file is among `shown`. */
export class StandInError extends FetchError {
  override readonly name: string = 'StandInError';
  readonly expectedType: string;
  readonly shown: string[];

  constructor(url: string, reason: string, expectedType: string, shown: string[]) {
    super(url, reason);
    this.expectedType = expectedType;
    this.shown = shown;
  }
}

/** Fetches one URL and stages it. The caller keeps or discards it. A FetchError blames the source. */
export async function download(url: string, options: DownloadOptions): Promise<Staged> {
  return downloadListed(normalizeUrl(url), [{}], options);
}

/** Stages a body that fits one of the listed versions, the likeliest first. `url` is already normalised. */
export async function downloadListed(
  url: string,
  versions: Listed[],
  options: DownloadOptions,
): Promise<Download> {
  let mismatch: unknown;
  for (const listed of versions) {
    try {
      return await (listed.mirrors && listed.hash ? downloadAnywhere : downloadEitherForm)(
        url,
        listed,
        options,
      );
    } catch (error) {
      if (error instanceof StandInError) return downloadShown(url, listed, error, options);
      if (!(error instanceof MismatchError)) throw error;
      mismatch ??= error;
    }
  }
  throw mismatch;
}

async function downloadShown(
  url: string,
  listed: Listed,
  standIn: StandInError,
  options: DownloadOptions,
): Promise<Download> {
  const destination: DownloadOptions['destination'] = {
    async stage(capture, body) {
      if (!mayBeShown(capture.mediaType, standIn.expectedType)) throw standIn;
      // The file's validators say nothing of its viewer, which is what the next sync asks for.
      return options.destination.stage({ ...capture, validators: undefined }, body);
    },
  };
  for (const from of standIn.shown) {
    try {
      return await downloadEitherForm(url, listed, { ...options, destination, from, validators: undefined });
    } catch (error) {
      if (!(error instanceof FetchError) || error.details.transient) throw error;
    }
  }
  throw standIn;
}

/** Mirrors are believed only because the listed hash is checked. If all fail, the source's own failure is told. */
async function downloadAnywhere(url: string, listed: Listed, options: DownloadOptions): Promise<Download> {
  let first: FetchError | undefined;
  for (const from of [undefined, ...listed.mirrors!.slice(0, MIRRORS_TRIED)]) {
    try {
      return await downloadEitherForm(url, listed, from ? { ...options, from, attempts: () => 1 } : options);
    } catch (error) {
      if (!(error instanceof FetchError)) throw error;
      first ??= error;
    }
  }
  throw first;
}

/** A listing may describe the compressed form, as for a `.tar.gz` that is sent with `Content-Encoding`. */
async function downloadEitherForm(url: string, listed: Listed, options: DownloadOptions): Promise<Download> {
  const { fetcher } = options;
  let compressed = false;
  try {
    return await fetcher.get(options.from ?? url, options, (reply) => {
      if (reply.status === 304) throw UNCHANGED;
      const coding = codingOf(reply.headers);
      compressed = coding !== undefined;
      return coding
        ? stageDecoded(url, listed, reply, coding, options)
        : stageScreened(url, listed, reply, options);
    });
  } catch (error) {
    const checkable = listed.hash !== undefined || listed.length !== undefined;
    if (!compressed || !checkable || !(error instanceof FetchError) || error.details.transient) throw error;
    return fetcher.get(options.from ?? url, options, (reply) => stageScreened(url, listed, reply, options));
  }
}

async function stageDecoded(
  url: string,
  listed: Listed,
  reply: Reply,
  coding: string,
  options: DownloadOptions,
): Promise<Download> {
  // The destination may wrap what its stream throws, and bad data must not pass for a storage failure.
  let undecodable: unknown;
  async function* decoded(): AsyncGenerator<Buffer> {
    try {
      yield* decode(url, coding, chunksOf(reply.body));
    } catch (error) {
      undecodable = error;
      throw error;
    }
  }
  const headers = withoutCoding(reply.headers);
  try {
    return await stageScreened(url, listed, { ...reply, headers, body: await gather(decoded()) }, options);
  } catch (error) {
    throw undecodable ?? error;
  }
}

/** A body too large to come whole is a refusal only if it is not of the type expected. */
async function stageScreened(
  url: string,
  listed: Listed,
  reply: Reply,
  options: DownloadOptions,
): Promise<Download> {
  const { destination, rejects = [], from = url } = options;
  const { body, headers } = reply;
  const isVouchedFor = listed.hash !== undefined || listed.length !== undefined;
  if (rejects === 'nothing' || (isVouchedFor && (rejects.length === 0 || !Buffer.isBuffer(body))))
    return stage(url, listed, reply, destination);
  const promisedType = options.promisedType ?? promiseIn(listed);
  const { start, body: whole } = Buffer.isBuffer(body)
    ? { start: body, body }
    : await peek(body, TELLING_BYTES);
  const answer: Answer = {
    url: from,
    finalUrl: reply.url,
    body: start,
    mediaType: mediaTypeOf(headerOf(headers, 'content-type')),
    charset: encodingNamed(charsetIn(headers)),
    expectedType: promisedType ?? options.heldType,
    isPromised: promisedType !== undefined,
  };
  const isWhole = Buffer.isBuffer(whole);
  const rejection = isWhole ? rejectedTextIn(answer, rejects) : undefined;
  const refusal = rejection ?? (isVouchedFor ? undefined : (isWhole ? refusalIn : breachIn)(answer));
  if (refusal && breachIn(answer)) {
    const shown = options.followsViewers && !rejection ? shownBy(answer) : [];
    throw new StandInError(url, refusal, answer.expectedType!, shown);
  }
  if (refusal) throw new FetchError(url, refusal);
  const staged: Download = await stage(url, listed, { headers, body: whole }, destination);
  staged.isDoubtful = isWhole && !isVouchedFor && couldBeRefusal(answer);
  return staged;
}

/** A list gives `application/octet-stream` for whatever its maker could not name, pages too. */
export function promiseIn({ mediaType }: Listed): string | undefined {
  const type = mediaTypeOf(mediaType);
  return type === 'application/octet-stream' ? undefined : type;
}

function shownBy({ url, finalUrl, body, charset }: Answer): string[] {
  const links = linksIn({ url: finalUrl, syntax: 'html', charset, bytes: body });
  return filesShownBy(url, links).filter((each) => originOf(each) === originOf(url));
}

/** Stages bytes that are already at hand, as from a package, if they fit what was listed. */
export async function stage(
  url: string,
  listed: Listed,
  { headers, body }: Pick<Reply, 'headers' | 'body'>,
  destination: DownloadOptions['destination'],
): Promise<Staged> {
  const capture: Capture = {
    url,
    headers,
    mediaType:
      mediaTypeOf(headerOf(headers, 'content-type')) ??
      mediaTypeOf(listed.mediaType) ??
      'application/octet-stream',
    sourceDate: listed.date,
    algorithm: listed.hash?.slice(0, listed.hash.indexOf(':')) as HashAlgorithm | undefined,
    validators: listed.hash === undefined ? validatorsOf(headers) : undefined,
  };
  const staged = await destination.stage(capture, body);
  const difference = differenceOf(listed, staged, capture.algorithm);
  if (difference === undefined) return staged;
  await staged.discard();
  throw new MismatchError(url, difference);
}

function differenceOf(
  listed: Listed,
  staged: Staged,
  algorithm: HashAlgorithm | undefined,
): string | undefined {
  if (listed.hash !== undefined) {
    const hash = `${algorithm}:${staged.digest}`;
    return hash === listed.hash ? undefined : `the listed hash is ${listed.hash}, but the body has ${hash}`;
  }
  if (listed.length === undefined || listed.length === staged.length) return undefined;
  return `the listed length is ${listed.length}, but the body has ${staged.length} bytes`;
}
