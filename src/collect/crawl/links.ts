/** The URLs that a document leads to. */
import { encodingsOf, isLikeAscii, likelyEncodingOf, referenceDecoderOf, textIn } from '../charset.ts';
import { hasRel, promiseOf, typedLinksIn, type TypedLink } from '../promised.ts';
import { resolveUrl } from '../url.ts';
import { referencesInCss } from './css-links.ts';
import { noReferences, referencesInHtml, type Decode, type References } from './html-links.ts';

/** A short reference can stand for a long URL. */
export const MOST_LINKS_MIB = 64;

export interface Document {
  url: string;
  syntax: 'html' | 'css' | 'linkset';
  /** What its Content-Type header declares. */
  charset?: string;
  /** Its Link header. */
  link?: string;
  bytes: Uint8Array;
}

export interface Links {
  links: string[];
  requisites: string[];
  /** What it shows in a frame, or goes on to by itself. */
  embeds?: string[];
  /** The media types that it gives other URLs. */
  promises?: [url: string, type: string][];
  asksForPassword?: boolean;
  /** It leads to more than `MOST_LINKS_MIB` of URLs, and the rest are left out. */
  isCutShort?: boolean;
}

export function linksIn(document: Document): Links {
  const found = referencesIn(document);
  const base = (found.base && resolved(found.base, document.url)) || document.url;
  let room = MOST_LINKS_MIB * 2 ** 20;
  const all = (references: Iterable<string>, against = base): string[] => {
    const urls: string[] = [];
    for (const reference of references) {
      if (room < 0) break;
      if (/^(?:#|$)/.test(reference)) continue;
      const url = resolved(reference, against);
      // One that comes to nothing may have cost as much as its base.
      room -= url?.length ?? base.length;
      if (url !== undefined) urls.push(url);
    }
    return urls;
  };
  const [requisites, links] = [all(found.requisites), all(found.links)];
  const promises: NonNullable<Links['promises']> = [];
  const note = (link: TypedLink, against: string): void => {
    const type = promiseOf(link);
    const [url] = type ? all([link.href.trim()], against) : [];
    // A page that gives its own URL another type offers that by content negotiation.
    if (url && url !== document.url) promises.push([url, type!]);
  };
  for (const link of found.typed) note(link, base);
  for (const link of signpostsOf(document)) {
    if (hasRel(link, 'item', 'linkset')) links.push(...all([link.href], document.url));
    note(link, document.url);
  }
  const [embeds, { asksForPassword }] = [all(found.embeds), found];
  return { links, requisites, embeds, promises, asksForPassword, ...(room < 0 && { isCutShort: true }) };
}

/** As of a page and its frames. */
export function joinLinks(one: Links, other: Links): Links {
  return {
    links: one.links.concat(other.links),
    requisites: one.requisites.concat(other.requisites),
    embeds: (one.embeds ?? []).concat(other.embeds ?? []),
    promises: (one.promises ?? []).concat(other.promises ?? []),
    asksForPassword: one.asksForPassword === true || other.asksForPassword,
  };
}

function referencesIn(document: Document): References {
  if (document.syntax === 'linkset') return noReferences();
  const { text, decode } = textOf(document);
  return document.syntax === 'html'
    ? referencesInHtml(text, decode)
    : { ...noReferences(), requisites: new Set(referencesInCss(decode(text))) };
}

function signpostsOf({ link, syntax, bytes }: Document): TypedLink[] {
  return [link, syntax === 'linkset' && new TextDecoder().decode(bytes)].flatMap((text) =>
    text ? typedLinksIn(text) : [],
  );
}

/** Undefined for `mailto:`, `data:` and all else that cannot be fetched. */
export function resolved(reference: string, base: string): string | undefined {
  if (/^(?!https?:)[a-z][\w+.-]*:/i.test(reference)) return undefined;
  try {
    // In a page, as browsers read it, a backslash before the query is a slash.
    return resolveUrl(
      reference.replace(/^[^?]*\\/, (path) => path.replaceAll('\\', '/')),
      base,
    );
  } catch {
    return undefined;
  }
}

/** Where it can be, it is searched byte by byte, and only what is found gets decoded. */
function textOf({ bytes, syntax, charset }: Document): { text: string; decode: Decode } {
  const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const kind = syntax === 'css' ? 'css' : 'markup';
  const [encoding = likelyEncodingOf(body)] = encodingsOf(body, kind, charset);
  return isLikeAscii(encoding, kind)
    ? { text: body.toString('latin1'), decode: referenceDecoderOf(encoding) }
    : { text: textIn(body, encoding), decode: (same) => same };
}
