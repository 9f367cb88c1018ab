/** Fetches one URL of a crawl, and stages it. */
import { charsetIn } from '../charset.ts';
import { gather } from '../coding.ts';
import type { Destination, Known, Staged } from '../destination.ts';
import { downloadListed, UNCHANGED, type Download, type DownloadOptions } from '../download.ts';
import { headerOf, WHOLE_BODY_BYTES } from '../exchange.ts';
import { fingerprint } from '../fingerprint.ts';
import { isHtmlType } from '../page.ts';
import { isSignpost, typedLinksIn } from '../promised.ts';
import { REDIRECT_TYPE, redirectBody, type Redirect } from '../redirect.ts';
import type { SyncOptions } from '../source.ts';
import { standInOf, type StandIn } from '../stand-in.ts';
import type { CallOptions } from './caller.ts';
import { syntaxOf } from './link-reader.ts';
import type { Document } from './links.ts';

export const MOST_DOCUMENT_MIB = 32;

export interface Captured {
  /** Undefined if the copy held is still right. */
  staged?: Download;
  /** Undefined for what has no links. */
  document?: Document | 'too large';
  mediaType: string;
  /** What it is, if it could not pass for every kind of file. */
  standIn?: StandIn;
}

export type CaptureOptions = DownloadOptions &
  Pick<SyncOptions, 'readHeld' | 'choice'> &
  Pick<CallOptions, 'spelled'>;

/** It throws `Redirected` for a redirect. */
export async function capture(
  url: string,
  known: Known | undefined,
  options: CaptureOptions,
): Promise<Captured> {
  const masks = options.choice?.mask?.length
    ? fingerprint(options.choice.mask.toSorted().join('\n'), 0)
    : undefined;
  const isMaskable = (mediaType = ''): boolean => /^text\/|xml|json/.test(mediaType);
  const mayBeUnchanged =
    known &&
    !known.isDoubted &&
    (!isHtmlType(known.mediaType) || known.validators?.hasSignposts === false) &&
    (!isMaskable(known.mediaType) || known.validators?.masks === masks);
  let captured!: Captured;
  const stage: Destination['stage'] = async (arrival, arriving) => {
    const charset = charsetIn(arrival.headers);
    const syntax = syntaxOf(url, arrival.mediaType);
    const { mediaType } = arrival;
    const link = syntax && headerOf(arrival.headers, 'link');
    const hasSignposts = isHtmlType(mediaType) ? typedLinksIn(link ?? '').some(isSignpost) : undefined;
    if (arrival.validators) Object.assign(arrival.validators, { charset, masks, hasSignposts });
    const bytes =
      !syntax || Buffer.isBuffer(arriving) ? arriving : await gather(arriving, MOST_DOCUMENT_MIB * 2 ** 20);
    captured = Buffer.isBuffer(bytes)
      ? {
          mediaType,
          document: syntax && { url, syntax, charset, link, bytes },
          standIn: standInOf(bytes, mediaType),
        }
      : { mediaType, document: syntax && 'too large' };
    const isStreamed = syntax && Buffer.isBuffer(bytes) && bytes.length > WHOLE_BODY_BYTES;
    return options.destination.stage(arrival, isStreamed ? streamOf(bytes) : bytes);
  };
  try {
    const staged = await downloadListed(url, [{}], {
      ...options,
      destination: { stage },
      heldType: known?.mediaType,
      validators: mayBeUnchanged ? known.validators : undefined,
    });
    return { ...captured, staged };
  } catch (error) {
    if (error !== UNCHANGED) throw error;
    return (
      (await recall(url, known!, options)) ?? capture(url, { ...known!, validators: undefined }, options)
    );
  }
}

/** The copy held. Undefined if its links are needed and it cannot be read. */
export async function recall(
  url: string,
  known: Known,
  { readHeld }: Pick<SyncOptions, 'readHeld'>,
): Promise<Captured | undefined> {
  const { mediaType = 'application/octet-stream' } = known;
  const syntax = syntaxOf(url, known.mediaType);
  if (!syntax) return { mediaType };
  const bytes = await readHeld?.(url);
  const charset = known.validators?.charset;
  return (
    bytes && { mediaType, document: { url, syntax, charset, bytes }, standIn: standInOf(bytes, mediaType) }
  );
}

export function stageRedirect(
  destination: Pick<Destination, 'stage'>,
  url: string,
  redirect: Redirect,
): Promise<Staged> {
  return destination.stage({ url, headers: [], mediaType: REDIRECT_TYPE }, redirectBody(redirect));
}

async function* streamOf(bytes: Buffer): AsyncGenerator<Buffer> {
  yield bytes;
}
