/** What an HTML page says, for deciding whether it is content, a refusal or a permission. */
import { parseHtml, type Handlers } from './html.ts';

const HTML_START = /^<(?:!doctype\s+html|html|head|body)\b/i;
const SNIFFED_BYTES = 256;
const MOST_PROLOGUES = 32;
const UNSEEN = new Set(['script', 'style', 'template']);
/** They end a word even where no space is written. */
const BLOCKS = /^(?:br|p|div|li|td|th|tr|h[1-6]|title|section|header|footer)$/;

const GLANCED_BYTES = 48 * 1024;
/** One piece of markup, or of text that does not count byte for character. What is cut off runs to the end. */
const UNCOUNTED =
  /<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:\]\]>|$)|<(script|style)\b[^]*?(?:<\/\1[\s>]|$)|<template\b[^]*|<[^>"']*(?:(?:"[^"]*"?|'[^']*'?)[^>"']*)*>?|&[#\w]*;?|[^!-~]+/iy;
const COUNTED = /[!-%'-;=-~]+(?: [!-%'-;=-~]+)*/y;

export interface Page {
  title: string;
  /** The first `h1`. */
  heading: string;
  /** What a reader sees, with runs of white space as one space. */
  text: string;
  comments: string[];
  asksForPassword: boolean;
  links: { href: string; rel: string }[];
}

export function isHtml(body: Buffer, mediaType: string | undefined): boolean {
  const start = startOf(body);
  // Servers label all sorts of things as HTML.
  return HTML_START.test(start) || (isHtmlType(mediaType) && /^<[a-z]/i.test(start));
}

/** After any byte order mark, XML declaration and comments. */
function startOf(body: Buffer): string {
  let at = body[0] === 0xef ? 3 : 0;
  for (let skipped = 0; ; skipped++) {
    while (body[at]! <= 0x20 && body[at] !== 0) at++;
    const start = body.toString('latin1', at, at + SNIFFED_BYTES);
    const closer = start.startsWith('<!--') ? '-->' : start.startsWith('<?') && '?>';
    const end = closer && skipped < MOST_PROLOGUES ? body.indexOf(closer, at) : -1;
    if (end < 0) return start;
    at = end + (closer as string).length;
  }
}

export function isHtmlType(mediaType: string | undefined): boolean {
  return mediaType === 'text/html' || mediaType === 'application/xhtml+xml';
}

export function squeezed(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** It stops early, and gives undefined, once the page has shown more than `mostText` characters. */
export function readPage(body: Buffer | string, mostText: number = Infinity): Page | undefined {
  if (mostText < Infinity && Buffer.isBuffer(body) && plainlyShowsMore(body, mostText)) return undefined;
  const page: Page = { title: '', heading: '', text: '', comments: [], asksForPassword: false, links: [] };
  let [unseen, shown] = [0, 0];
  let field: 'title' | 'heading' | undefined;
  const handlers: Handlers = {
    onopentag(name, { type = '', href, rel = '' }) {
      if (UNSEEN.has(name)) unseen++;
      if (BLOCKS.test(name)) page.text += ' ';
      if (name === 'title' && !page.title) field = 'title';
      if (name === 'h1' && !page.heading) field = 'heading';
      if (name === 'input' && type.toLowerCase() === 'password') page.asksForPassword = true;
      if (href && (name === 'a' || name === 'link')) page.links.push({ href: href.trim(), rel });
    },
    onclosetag(name) {
      if (UNSEEN.has(name)) unseen--;
      if (name === 'title' || name === 'h1') field = undefined;
    },
    ontext(text) {
      if (unseen > 0) return;
      page.text += text;
      if (field) page[field] += text;
      shown += text.trim().length;
    },
    oncomment: (comment) => page.comments.push(comment),
  };
  parseHtml(body.toString(), handlers, () => shown > mostText);
  if (shown > mostText) return undefined;
  return { ...page, title: squeezed(page.title), heading: squeezed(page.heading), text: squeezed(page.text) };
}

/** Most pages are long, and a glance that counts too little tells so far sooner than the parser. */
function plainlyShowsMore(body: Buffer, mostText: number): boolean {
  if (body.length <= mostText) return false;
  const start = body.toString('latin1', 0, GLANCED_BYTES);
  for (let at = 0, shown = 0; at < start.length;) {
    COUNTED.lastIndex = UNCOUNTED.lastIndex = at;
    if (COUNTED.test(start)) {
      if ((shown += COUNTED.lastIndex - at) > mostText) return true;
      at = COUNTED.lastIndex;
    } else if (UNCOUNTED.test(start)) at = UNCOUNTED.lastIndex;
    else break;
  }
  return false;
}

/** Text from a source, short enough for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 160 ? `${text.slice(0, 160)}…` : text);
}

export function mediaTypeOf(contentType: string | undefined): string | undefined {
  return contentType?.match(/^[\w.+-]{1,127}\/[\w.+-]{1,127}/)?.[0].toLowerCase();
}
