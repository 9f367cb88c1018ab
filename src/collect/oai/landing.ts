/** Reads the page about an item for the files that it offers. */
import { linksIn } from '../crawl/links.ts';
import { headerOf } from '../exchange.ts';
import { FetchError } from '../fetch-error.ts';
import type { Fetcher, RequestOptions } from '../fetcher.ts';
import { parseHtml } from '../html.ts';
import { mediaTypeOf } from '../page.ts';
import { hasRel, promiseOf, typedLinksIn, type TypedLink } from '../promised.ts';
import { couldBeRefusal, refusalIn, rejectedTextIn, type Rejects } from '../screen.ts';
import { bodyOf } from '../body.ts';
import { isOnSite, shapeOf, targetOf } from './links.ts';

const MAX_PAGE_MIB = 8;
const MAX_TAGS = 100_000;
const DSPACE_DOWNLOAD = /\/bitstreams\/[\da-f-]{36}\/download$/;

export interface LandingPage {
  /** Where redirects led. */
  url: string;
  files: string[];
  /** The media types that it gives URLs. */
  promises: [url: string, type: string][];
  /** Of a page that names no files, and so may be standing in for the item's. */
  doubtfulBody?: Buffer;
}

interface LookOptions extends RequestOptions {
  fetcher: Fetcher;
  rejects?: Rejects;
  /** The item's, if it is in DSpace. */
  handle?: string;
}

/** Undefined if the URL gives no page, and so is a file itself. */
export async function lookAt(url: string, options: LookOptions): Promise<LandingPage | undefined> {
  const { fetcher, handle, rejects = [] } = options;
  const read = await fetcher.get(url, options, async (reply) => {
    const contentType = headerOf(reply.headers, 'content-type') ?? '';
    const [saysHtml, isLanding] = [/html/i.test(contentType), shapeOf(url) === 'landing'];
    if (!saysHtml && !(isLanding && Buffer.isBuffer(reply.body))) return undefined;
    const body = await bodyOf(url, reply, MAX_PAGE_MIB);
    const mediaType = saysHtml ? 'text/html' : mediaTypeOf(contentType);
    const answer = { url, finalUrl: reply.url, body, mediaType, expectedType: 'text/html' };
    // A broken script gives nothing, an error in a few words, or warnings before its page. None is the item's file.
    const hasPage = saysHtml && isLanding && /<html[\s>]/i.test(body.toString('latin1'));
    if (!hasPage && !couldBeRefusal(answer)) return undefined;
    return { answer, header: typedLinksIn(headerOf(reply.headers, 'link') ?? '') };
  });
  if (!read) return undefined;

  const { answer, header } = read;
  const page = answer.finalUrl;
  const { signposts, declared, linked } = tagsOn(answer.body.toString(), page);
  signposts.push(...header.flatMap((link) => absolute(link, page)));
  if (!signposts.some((link) => hasRel(link, 'item')))
    signposts.push(...(await linkSetOf(signposts, page, options)));
  const items = signposts.filter((link) => hasRel(link, 'item')).map(({ href }) => href);
  const files = filesAmong([...declared, ...items], linked, handle);
  const promises = [
    ...(linksIn({ url: page, syntax: 'html', bytes: answer.body }).promises ?? []),
    ...signposts.map((link) => [link.href, promiseOf(link)] as const),
  ].flatMap(([href, type]): LandingPage['promises'] => (type ? [[targetOf(href) ?? href, type]] : []));
  // A login page names no files, and must not pass for an item that has none.
  if (files.length > 0 || rejects === 'nothing') return { url: page, files, promises };
  const refusal = rejectedTextIn(answer, rejects) ?? refusalIn(answer);
  if (refusal) throw new FetchError(url, refusal);
  return { url: page, files, promises, doubtfulBody: answer.body };
}

function absolute(link: TypedLink, base: string): TypedLink[] {
  const href = link.href.trim() && targetOf(link.href, base);
  return href ? [{ ...link, href }] : [];
}

/** An item with many files may name them only there. One that cannot be had for now fails the page, which is read again. */
async function linkSetOf(signposts: TypedLink[], page: string, options: LookOptions): Promise<TypedLink[]> {
  const url = signposts.find((link) => hasRel(link, 'linkset') && isOnSite(link.href, page))?.href;
  if (url === undefined) return [];
  try {
    const body = await options.fetcher.get(url, options, (reply) => bodyOf(url, reply, MAX_PAGE_MIB));
    return typedLinksIn(body.toString()).flatMap((link) => absolute(link, url));
  } catch (error) {
    if (error instanceof FetchError && !error.details.transient) return [];
    throw error;
  }
}

function tagsOn(
  html: string,
  page: string,
): { signposts: TypedLink[]; declared: string[]; linked: string[] } {
  const signposts: TypedLink[] = [];
  const declared: string[] = [];
  const linked: string[] = [];
  let tags = 0;
  const add = (list: string[], href: string | undefined): void => {
    const url = href?.trim() && targetOf(href, page);
    if (url) list.push(url);
  };
  parseHtml(html, {
    onopentag(tag, { name, content, rel, href, type }): void {
      if (++tags > MAX_TAGS) throw new FetchError(page, `the page has more than ${MAX_TAGS} elements`);
      if (tag === 'meta' && name?.toLowerCase() === 'citation_pdf_url') add(declared, content);
      else if (tag === 'link' && href && rel) signposts.push(...absolute({ href, rel, type }, page));
      else if (tag === 'a') add(linked, href);
    },
  });
  return { signposts, declared, linked };
}

function filesAmong(declared: string[], linked: string[], handle: string | undefined): string[] {
  // DSpace declares one file of an item, and links to all of them, that one under another spelling.
  const isItems = (url: string): boolean =>
    DSPACE_DOWNLOAD.test(url) || url.replace('/handle/', '/').includes(`/bitstream/${handle}/`);
  const names = new Set(declared.map(fileNameOf));
  const others = linked.filter((url) => handle !== undefined && isItems(url) && !names.has(fileNameOf(url)));
  return [...new Set([...declared, ...others])];
}

function fileNameOf(url: string): string {
  return DSPACE_DOWNLOAD.test(url) ? url : new URL(url).pathname.split('/').at(-1)!;
}
