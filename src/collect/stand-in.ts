/** What comes in place of a file. Where a source has promised a type, this is told by form alone, in any language. */
import { isHtml, isHtmlType, quoted, squeezed } from './page.ts';

/** An error in a few words, where a document should be. */
const MOST_NOTE_BYTES = 1024;
export const NOTE_TYPE = /^text\/(?:plain|html)$|^application\/(?:problem\+)?json$/;
const DOCUMENT_TYPE =
  /^(?:image|audio|video)\/|^application\/(?:(?:x-)?pdf|epub\+zip|zip|gzip|msword|vnd\.open|vnd\.oasis)/;
/** Enough of a body to tell whether it is a page. */
export const TELLING_BYTES = 16 * 1024;
const PAGE = 'an HTML page';

export interface StandIn {
  /** Completes "it is …". */
  what: string;
  /** Both the server and the markup say that it is HTML. */
  isPlainlyPage: boolean;
}

/** Of a format that no page or line of text can be. */
export function isDocumentType(mediaType: string | undefined): boolean {
  return DOCUMENT_TYPE.test(mediaType ?? '');
}

export function isNote(body: Buffer, mediaType: string = ''): boolean {
  return (
    body.length < MOST_NOTE_BYTES &&
    NOTE_TYPE.test(mediaType) &&
    !/^(?:%PDF|<)|\0/.test(body.toString('latin1'))
  );
}

/** Undefined for a body that could be any file, whatever its label. Its first `TELLING_BYTES` will do. */
export function standInOf(body: Buffer, mediaType: string | undefined): StandIn | undefined {
  if (body.length === 0) return { what: 'empty', isPlainlyPage: false };
  if (isHtmlType(mediaType) && (isHtml(body, undefined) || hasPageAfterText(body)))
    return { what: PAGE, isPlainlyPage: true };
  if (isHtml(body, mediaType) && !/<svg[\s>]/.test(/<[a-z]\w*./i.exec(startOf(body))?.[0] ?? ''))
    return { what: PAGE, isPlainlyPage: false };
  if (!isNote(body, mediaType)) return undefined;
  return { what: `the text ${quoted(squeezed(body.toString()))}`, isPlainlyPage: false };
}

/** A script may print warnings before its page. */
function hasPageAfterText(body: Buffer): boolean {
  const start = startOf(body);
  const at = start.search(/<html[\s>]/i);
  return at >= 0 && !/%PDF|\0/.test(start.slice(0, at));
}

function startOf(body: Buffer): string {
  return body.toString('latin1', 0, TELLING_BYTES);
}

/** Why it is not the file that was expected. A text or data file may be empty or hold markup, so only a plain page fails one. */
export function breachOf(standIn: StandIn | undefined, expectedType: string | undefined): string | undefined {
  if (!standIn || expectedType === undefined || isHtmlType(expectedType)) return undefined;
  return isDocumentType(expectedType) || standIn.isPlainlyPage
    ? breach(expectedType, `is ${standIn.what}`)
    : undefined;
}

export function isStandIn(body: Buffer, mediaType: string, expectedType: string): boolean {
  return breachOf(standInOf(body, mediaType), expectedType) !== undefined;
}

/** `instead` completes "but …". */
export function breach(expectedType: string, instead: string): string {
  return `it should be ${expectedType}, but ${instead}`;
}

/** Of a reason that `breach` gave. */
export function expectedTypeIn(reason: string): string | undefined {
  return /^it should be (\S+), but /.exec(reason)?.[1];
}
