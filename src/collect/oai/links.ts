/** Which of the URLs in a record are its files, and which are pages that may lead to them. */
import { lookup } from 'mime-types';
import { QuorateError } from '../../errors.ts';
import { mediaTypeOf } from '../page.ts';
import { resolveUrl } from '../url.ts';
import { descendantsOf, type Element, elementsOf, textOf } from './xml.ts';

const DUBLIN_CORE = /^https?:\/\/purl\.org\/dc\/(elements\/1\.[01]|terms)\/?$/i;
const RELATIONS = new Set(['relation', 'hasPart', 'hasFormat']);
const WEB_ADDRESS = /^https?:\/\/[^\n]+$/i;

const BITSTREAM = /\/bitstreams?\//;
const OJS_VIEWER =
  /\/(article|preprint)\/view(\/[^/?]+(?:\/version\/\d+)?\/(?!version\/|0$)[^/?]+(?:\/\d+)?)\/?$/;
const OJS_QUERY_VIEWER = /([?&]page=article&op=)view((?:&path(?:\[\]|%5B%5D)=[^&]+){2})$/;
const OJS_FILE = /\/(article|preprint)\/(download|viewFile)\/|[?&]page=article&op=download&/;
/** The page about an item in DSpace, OJS and EPrints. */
const LANDING =
  /\/(handle\/[^/]+\/[^/]+|items\/[\da-f-]{36}|(article|preprint)\/view\/.+|id\/eprint\/\d+)\/?$|^\/\d+\/$/;
const SCRIPT = /\.(php|pl|cgi|jsp|aspx?)$/i;

/** A URL as a record gives it. One that `identifies` is about the item itself; a relation may be about another. */
export interface Mention {
  href: string;
  identifies: boolean;
  /** The media type that the record gives it. */
  type?: string;
}

/** `unknown` is settled by asking. An `html` file is kept, and may lead to others. */
export type Shape = 'file' | 'html' | 'landing' | 'unknown';

export function mentionsIn(metadata: Element): Mention[] {
  const mentions: Mention[] = [];
  const formats: string[] = [];
  const named: Mention[] = [];
  for (const parent of descendantsOf(metadata)) {
    const children = elementsOf(parent);
    const shared = typeAmong(parent, children);
    for (const element of children) {
      if (!DUBLIN_CORE.test(element.uri)) {
        // DSpace's richer formats each put an item's files in another place.
        for (const href of [textOf(element), ...element.attributes.values()])
          if (BITSTREAM.test(href) && WEB_ADDRESS.test(href))
            mentions.push({ href, identifies: false, type: typeOn(element) ?? shared });
        continue;
      }
      const [text, identifies] = [textOf(element), element.local === 'identifier'];
      if (element.local === 'format' && mediaTypeOf(text)) formats.push(mediaTypeOf(text)!);
      else if ((identifies || RELATIONS.has(element.local)) && WEB_ADDRESS.test(text))
        named.push({ href: text, identifies });
    }
  }
  // Dublin Core ties no format to a URL, but OJS gives one for each file, in the same order.
  const files = named.filter(({ href }) => isFile(targetOf(href)));
  if (files.length === formats.length) for (const [i, file] of files.entries()) file.type = formats[i];
  return [...named, ...mentions];
}

/** As ORE's `type`, DIDL's and OpenAIRE's `mimeType`, or METS's `MIMETYPE`. */
function typeOn({ attributes }: Element): string | undefined {
  const types = [...attributes].filter(([name]) => /^(?:mime)?type$/i.test(name));
  return types.map(([, value]) => mediaTypeOf(value)).find(Boolean);
}

/** METS puts a file's URL below its type, and xoai beside it. */
function typeAmong(parent: Element, children: Element[]): string | undefined {
  if (parent.local === 'file') return typeOn(parent);
  return mediaTypeOf(textOf(children.find(({ attributes }) => attributes.get('name') === 'format')));
}

function isFile(url: string | undefined): boolean {
  return url !== undefined && ['file', 'html'].includes(shapeOf(url));
}

/** The normalised URL to fetch for a link, without what varies by visitor. Undefined if it is not one to fetch. */
export function targetOf(href: string, base?: string): string | undefined {
  try {
    return resolveUrl(href, base)
      .replace(/;jsessionid=[^/?]*/i, '')
      .replace(/[?&]isAllowed=[yn]$/, '')
      .replace(OJS_VIEWER, '/$1/download$2')
      .replace(OJS_QUERY_VIEWER, '$1download$2');
  } catch (error) {
    if (error instanceof QuorateError) return undefined;
    throw error;
  }
}

export function shapeOf(url: string): Shape {
  const { pathname } = new URL(url);
  if (BITSTREAM.test(pathname) || OJS_FILE.test(url)) return 'file';
  if (LANDING.test(pathname)) return 'landing';
  const mediaType = !SCRIPT.test(pathname) && lookup(pathname);
  if (!mediaType) return 'unknown';
  return mediaType.includes('html') ? 'html' : 'file';
}

/** Records often keep `http` or `www.` after a site has dropped it, and DSpace often answers harvesters on a port of their own. */
export function isOnSite(url: string, site: string): boolean {
  const [link, home] = [new URL(url), new URL(site)];
  const nameOf = ({ hostname }: URL): string => hostname.replace(/^www\./, '');
  return nameOf(link) === nameOf(home) && (link.port === '' || link.port === home.port);
}

/** The handle in a DSpace identifier, such as `oai:example.org:1721.1/42`. */
export function handleOf(identifier: string): string | undefined {
  return /:(\d[\w.]*\/[\w.-]+)$/.exec(identifier)?.[1];
}

/** Where DSpace shows an item whose record names only the Handle resolver. Undefined for any other link. */
export function localPageOf(url: string, identifier: string, base: string): string | undefined {
  const handle = handleOf(identifier);
  if (!handle || url.replace(/^https?:/, '') !== `//hdl.handle.net/${handle}`) return undefined;
  const folder = /^(.*?)(\/server)?\/[\w-]*oai\//.exec(new URL(base).pathname)?.[1] ?? '';
  return resolveUrl(`${folder}/handle/${handle}`, base);
}
