/** A link that promises a file may lead to a page that shows it or offers it. A login page may link to files too. */
import type { Links } from './crawl/links.ts';
import { isHtmlType } from './page.ts';
import { originOf } from './url.ts';

const MOST_TRIED = 6;

/** Where the file may be, if the page at `url` is its viewer: in a frame, behind a refresh, or under the same numbers. */
export function filesShownBy(url: string, { embeds = [], links, asksForPassword }: Links): string[] {
  if (asksForPassword) return [];
  const shown = new Set([...embeds, ...namesakesOf(url, links)]);
  shown.delete(url);
  return [...shown].slice(0, MOST_TRIED);
}

/** Those that repeat every word of `url` that has a digit, or else its last: `/view/5/11` and `/download/5/11.pdf`. */
export function namesakesOf(url: string, others: string[]): string[] {
  const words = wordsOf(url);
  const numbered = words.filter((word) => /\d/.test(word));
  const name = numbered.length > 0 ? numbered : words.slice(-1);
  if (name.length === 0) return [];
  return others.filter((other) => {
    if (!other.includes(name.at(-1)!)) return false;
    let found = 0;
    for (const word of wordsOf(other)) if (word === name[found]) found++;
    return found === name.length;
  });
}

function wordsOf(url: string): string[] {
  return (
    url
      .slice(originOf(url).length)
      .replace(/\.[a-z]+(?=\?|$)/i, '')
      .match(/[^/?&=.]+/g) ?? []
  );
}

/** Whether a file that a viewer leads to, and is no page, can be the one promised. Servers label files loosely. */
export function mayBeShown(mediaType: string, promisedType: string): boolean {
  return mediaType === promisedType || isHtmlType(mediaType) || /octet-stream|download/.test(mediaType);
}
