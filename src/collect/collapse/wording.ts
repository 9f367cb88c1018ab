/** What a page says, in a form that can be compared with other pages in any language. */
import { unescape } from 'node:querystring';
import { encodingsOf, likelyEncodingOf, textIn } from '../charset.ts';
import { fingerprint } from '../fingerprint.ts';
import { parseHtml } from '../html.ts';

const UNSEEN = new Set(['script', 'style', 'template']);
/** Scripts that put no spaces between words. Each of their characters counts as a word. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}`;
const RUNS = new RegExp(`[${UNSPACED}]|[^\\s${UNSPACED}]+`, 'gu');
const WORDS = new RegExp(`[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu');
const CODE = /\d|[!-~]{32}/;
/** A page is read no further once it has said this much, which bounds time and memory. */
const MOST_TERMS = 20_000;

/** Both hold fingerprints. What merely repeats the page's own URL is in neither. */
export interface Wording {
  /** One for each word, taken with the two words before it. */
  phrases: Set<number>;
  /** Numbers, dates, nonces, and the names of pictures. */
  codes: Set<number>;
}

export interface Page {
  bytes: Uint8Array;
  charset?: string;
}

/** `urls` are those by which the page was reached. */
export function wordingOf({ bytes, charset }: Page, urls: string[]): Wording {
  const wording: Wording = { phrases: new Set(), codes: new Set() };
  const echoes = new Set(urls.flatMap((url) => wordsIn(`${url} ${unescape(url)}`.toLowerCase())));
  const isFull = (): boolean => wording.phrases.size + wording.codes.size >= MOST_TERMS;
  let [text, unseen] = ['', 0];

  function endText(): void {
    // An echo is undefined here, and no phrase is made of it.
    let [first, second]: (string | undefined)[] = ['', ''];
    const say = (word: string | undefined): void => {
      if (first !== undefined && second !== undefined && word !== undefined)
        wording.phrases.add(fingerprint(`${first} ${second} ${word}`, 0));
      [first, second] = [second, word];
    };
    for (const [run] of text.toLowerCase().matchAll(RUNS)) {
      if (isFull()) break;
      const words = wordsIn(run);
      if (!CODE.test(run)) for (const word of words) say(echoes.has(word) ? undefined : word);
      else if (words.every((word) => echoes.has(word))) say(undefined);
      else {
        wording.codes.add(fingerprint(words.join(' '), 1));
        say('#');
      }
    }
    text = '';
  }

  parseHtml(
    textIn(bytes, encodingsOf(bytes, 'markup', charset)[0] ?? likelyEncodingOf(bytes)),
    {
      onopentag(name, { src }) {
        if (text) endText();
        if (UNSEEN.has(name)) unseen++;
        else if (src && !isFull()) wording.codes.add(fingerprint(src.split('?')[0]!.split('/').at(-1)!, 1));
      },
      onclosetag(name) {
        if (text) endText();
        if (UNSEEN.has(name)) unseen--;
      },
      ontext: (more) => void (text += unseen > 0 ? '' : more),
    },
    isFull,
  );
  endText();
  return wording;
}

function wordsIn(text: string): string[] {
  return text.match(WORDS) ?? [];
}

export function sizeOf({ phrases, codes }: Wording): number {
  return phrases.size + codes.size;
}

export function termsOf({ phrases, codes }: Wording): number[] {
  return [...phrases, ...codes];
}

export function says({ phrases, codes }: Wording, term: number): boolean {
  return phrases.has(term) || codes.has(term);
}

export function partOf({ phrases, codes }: Wording, isWanted: (term: number) => boolean): Wording {
  return { phrases: new Set([...phrases].filter(isWanted)), codes: new Set([...codes].filter(isWanted)) };
}

/** How much of `part` is also said by `whole`. */
export function sharedBy(part: Wording, whole: Wording): number {
  return termsOf(part).filter((term) => says(whole, term)).length;
}
