/** The media types that a source's links promise: in markup, in Link headers (RFC 8288) and in link sets (RFC 9264). */
import LinkHeader from 'http-link-header';
import { z } from 'zod';
import { isHtmlType, mediaTypeOf, squeezed } from './page.ts';
import { isDocumentType } from './stand-in.ts';

export interface TypedLink {
  href: string;
  /** Undefined where the link itself offers the file, as `a` and `embed` do. */
  rel?: string;
  type?: string;
}

export const LINK_SET_TYPE = /^application\/linkset(?:\+json)?$/;

const MOST_LINK_CHARACTERS = 16 * 1024;

const TYPE_OF_META = new Map([
  ['pdf', 'application/pdf'],
  ['epub', 'application/epub+zip'],
  ['xml', 'application/xml'],
  ['html', 'text/html'],
]);

const jsonLinkSet = z.object({ linkset: z.array(z.record(z.string(), z.unknown())) });
const jsonTargets = z.array(z.object({ href: z.string(), type: z.string().optional() }));

/** As `citation_pdf_url` or `citation_fulltext_html_url` promises. */
export function typeOfMeta(name: string): string | undefined {
  return TYPE_OF_META.get(/_([a-z]+)_url$/.exec(name.toLowerCase())?.[1] ?? '');
}

export function hasRel({ rel = '' }: TypedLink, ...wanted: string[]): boolean {
  return rel
    .toLowerCase()
    .split(/\s+/)
    .some((each) => wanted.includes(each));
}

/** A feed or a description is often had only by content negotiation, from a URL that rightly gives others a page. */
export function promiseOf(link: TypedLink): string | undefined {
  const type = mediaTypeOf(link.type?.trim());
  const offersFile = link.rel === undefined || hasRel(link, 'item', 'enclosure');
  return offersFile || isDocumentType(type) || isHtmlType(type) ? type : undefined;
}

/** Whether a crawl learns anything from it. */
export function isSignpost(link: TypedLink): boolean {
  return hasRel(link, 'item', 'linkset') || promiseOf(link) !== undefined;
}

/** What two promises for one URL come to, in either order. If one says that it is a page, it may be. */
export function jointPromise(one: string | undefined, other: string | undefined): string | undefined {
  const types = [one, other].filter((type) => type !== undefined).sort();
  return types.find(isHtmlType) ?? types.find(isDocumentType) ?? types[0];
}

/** Of a Link header, or of a link set in either form. What is malformed has none. */
export function typedLinksIn(text: string): TypedLink[] {
  if (text.trimStart().startsWith('{')) return linksInJson(text);
  // The parser's time grows with the square of a run of spaces, and one bad link would lose it all the others.
  return squeezed(text)
    .split(/, ?(?=<)/)
    .flatMap(linksInValue);
}

function linksInValue(value: string): TypedLink[] {
  try {
    return LinkHeader.parse(value.slice(0, MOST_LINK_CHARACTERS)).refs.map(({ uri, rel, type }) => ({
      href: uri,
      rel: typeof rel === 'string' ? rel : '',
      type: typeof type === 'string' ? type : undefined,
    }));
  } catch {
    return [];
  }
}

function linksInJson(text: string): TypedLink[] {
  try {
    return jsonLinkSet
      .parse(JSON.parse(text))
      .linkset.flatMap(Object.entries)
      .flatMap(([rel, targets]) =>
        (jsonTargets.safeParse(targets).data ?? []).map((each) => ({ ...each, rel })),
      );
  } catch {
    return [];
  }
}
