/** Tells a login page or an error that came with status 200 from the resource that was asked for. */
import { lookup } from 'mime-types';
import { isHtml, isHtmlType, quoted, readPage, squeezed, type Page } from './page.ts';
import { breachOf, isDocumentType, isNote, NOTE_TYPE, standInOf } from './stand-in.ts';
import { originOf } from './url.ts';

/** Text that marks a page as a refusal, beside the signs that are always looked for. `nothing` takes every page. */
export type Rejects = readonly string[] | 'nothing';

/** A refusal is short. A longer page is content, whatever its title. */
export const MOST_REFUSAL_TEXT = 3000;
/** With less than this beside it, a password field is all that a page is for. */
const MOST_FORM_TEXT = 300;

const STATUS = String.raw`(?:(?:http )?(?:error )?40[134](?: error)?)`;
const MISSING = String.raw`(?:(?:page|file|item|article|resource|content|document) )?(?:not found|not available|does not exist)`;
const DENIED =
  'access (?:denied|restricted)|forbidden|unauthori[sz]ed|permission denied|(?:subscription|authentication|authorization) required';
const LOGIN = String.raw`(?:please )?(?:log[ -]?(?:in|on)|sign[ -]?in)(?: (?:required|page|to continue))?`;
const REFUSING = new RegExp(`^(?:${STATUS}|(?:${STATUS} )?(?:${MISSING}|${DENIED})|${LOGIN})[.!]?$`, 'i');
const LOGIN_PATH =
  /\/(?:(?:password-|ldap-|show|wp-)?log-?(?:in|on)|sign[-_]?in|sso|shibboleth|saml2?|idp|wayf)(?:\.\w+)?(?:\/|$)/i;
const ERROR_PATH = /\b(?:40[134]|not-?found|error)(?:\.\w+|\/)?$/i;

const LOGIN_HOST = /^https?:\/\/(?:log[io]n|signin|sso|idp|shibboleth|wayf|auth)\./;
const MISSING_QUOTED = new RegExp(
  `^it is (?:a page that says|only the text) ".*(?:\\b404\\b|${MISSING})`,
  'i',
);

export interface Answer {
  url: string;
  /** Where redirects led. */
  finalUrl: string;
  body: Buffer;
  mediaType: string | undefined;
  charset?: string;
  /** What the source lists it as, or else what the copy held is. */
  expectedType: string | undefined;
  /** `expectedType` is the source's word. A copy held binds only if it is a document, since a text may become a page. */
  isPromised?: boolean;
}

/** Whether several URLs that gave this same body would show it to be none of them. A file may well have twins. */
export function couldBeRefusal(answer: Answer): boolean {
  return (
    isHtml(answer.body, answer.mediaType) ||
    (isNote(answer.body, answer.mediaType) && isNoteOutOfPlace(answer))
  );
}

export function isLoginUrl(url: string): boolean {
  return LOGIN_HOST.test(url) || LOGIN_PATH.test(pathOf(url));
}

/** Of a reason that `refusalIn` gave. */
export function saysLogin(reason: string): boolean {
  return /^it (?:is a|leads to the) login page/.test(reason);
}

/** Of a reason that `refusalIn` gave: whether it is a 404 in all but status. "Not available" may be a paywall. */
export function saysMissing(reason: string): boolean {
  return MISSING_QUOTED.test(reason) && !/not available/i.test(reason);
}

export function rejectedTextIn(answer: Answer, rejects: readonly string[]): string | undefined {
  const { body, mediaType } = answer;
  if (rejects.length === 0 || !(isHtml(body, mediaType) || NOTE_TYPE.test(mediaType ?? ''))) return undefined;
  const markup = new TextDecoder(answer.charset).decode(body);
  const text = `${markup} ${readPage(markup)!.text}`.toLowerCase();
  const found = rejects.find((reject) => text.includes(squeezed(reject).toLowerCase()));
  return found && `it has the text ${quoted(found)}, which this AU rejects`;
}

/** For a body that no listed hash or length vouches for. */
export function refusalIn(answer: Answer): string | undefined {
  return isHtml(answer.body, answer.mediaType)
    ? (refusalInPage(answer) ?? breachIn(answer) ?? refusalByName(answer))
    : (breachIn(answer) ?? refusalInNote(answer));
}

/** Why it is not of the type that is expected. */
export function breachIn({ body, mediaType, expectedType, isPromised }: Answer): string | undefined {
  return isPromised || isDocumentType(expectedType)
    ? breachOf(standInOf(body, mediaType), expectedType)
    : undefined;
}

function refusalInNote(answer: Answer): string | undefined {
  if (!isNote(answer.body, answer.mediaType) || !isNoteOutOfPlace(answer)) return undefined;
  const text = squeezed(answer.body.toString());
  return REFUSING.test(text) ? `it is only the text ${quoted(text)}` : undefined;
}

/** A script that dies gives a line of text, or nothing at all, where its page or file should be. */
function isNoteOutOfPlace({ url, mediaType, expectedType }: Answer): boolean {
  return isHtmlType(mediaType) || isHtmlType(expectedType) || isDocumentType(typeByNameOf(url));
}

function refusalInPage({ url, finalUrl, body }: Answer): string | undefined {
  const path = pathOf(url);
  const page = readPage(body, MOST_REFUSAL_TEXT);
  // A site may list its own login and error pages.
  const isMeant = (LOGIN_PATH.test(path) || ERROR_PATH.test(path)) && finalUrl === url;
  if (page && !isMeant) {
    const words = refusingWordsOf(page);
    if (page.asksForPassword && (words || page.text.length < MOST_FORM_TEXT)) return 'it is a login page';
    if (words) return `it is a page that says ${quoted(words)}`;
  }
  if (LOGIN_PATH.test(pathOf(finalUrl)) && !LOGIN_PATH.test(path))
    return `it leads to the login page ${originOf(finalUrl)}${pathOf(finalUrl)}`;
  return undefined;
}

function refusalByName({ url, body, expectedType }: Answer): string | undefined {
  const typeByName = isHtmlType(expectedType) ? '' : typeByNameOf(url);
  return isDocumentType(typeByName) && !isAboutFile(pathOf(url), body)
    ? `its name says ${typeByName}, but it is an HTML page`
    : undefined;
}

function refusingWordsOf({ title, heading, text, asksForPassword }: Page): string | undefined {
  const isBare = text.length < MOST_FORM_TEXT;
  // Before a colon there may stand the title of a book.
  const isRefusing = (line: string): boolean =>
    line
      .split(
        isBare || asksForPassword || /\b40[134]\b/.test(line)
          ? / [-–—·] | ?[|:]+ ?/
          : / [-–—·] | ?(?:\||::) ?/,
      )
      .some((part) => REFUSING.test(part));
  return [title, heading, isBare ? text : ''].find(isRefusing);
}

/** Wikis and code hosts describe a file at a URL that ends in its name. */
function isAboutFile(path: string, body: Buffer): boolean {
  const bare = (text: string): string => text.replace(/%[\da-f]{2}|[^a-z\d]/gi, '').toLowerCase();
  return bare(readPage(body)!.title).includes(bare(path.slice(path.lastIndexOf('/'))));
}

function pathOf(url: string): string {
  return url.slice(originOf(url).length).replace(/[?;].*/, '');
}

function typeByNameOf(url: string): string {
  return lookup(/\.\w+$/.exec(pathOf(url))?.[0] ?? '') || '';
}
