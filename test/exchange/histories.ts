// WARCs in which one URL has very many captures, or one body has very many URLs.
import { concat, head, record, response, sha1, SITE } from './warcs.ts';

const FIRST_MS = Date.UTC(2001, 0, 1);
const HOUR_MS = 3600_000;

export const PAGE = `${SITE}front.html`;
export const timeOf = (number: number) => new Date(FIRST_MS + number * HOUR_MS).toISOString();
export const textOf = (number: number) => `<title>News</title><p>Edition ${number}.</p>`;

const dated = (number: number) => ({ 'WARC-Date': timeOf(number) });
const edition = (number: number, fields: object = dated(number)) =>
  response('front.html', textOf(number), { fields });
const repeat = (number: number, of: number) =>
  record('revisit', 'front.html', head(), {
    ...dated(number),
    'WARC-Profile': 'http://netpreserve.org/warc/1.0/revisits/identical-payload-digest',
    'WARC-Payload-Digest': sha1(textOf(of)),
  });
/** A prime, so that its multiples reach every number below a count that it does not divide. */
const STRIDE = 61_813;
const shuffled = (index: number, count: number) => (index * STRIDE) % count;

/** Each gives one record of `count`. */
export const HISTORIES = {
  ascending: (index: number) => edition(index),
  descending: (index: number, count: number) => edition(count - 1 - index),
  shuffled: (index: number, count: number) => edition(shuffled(index, count)),
  simultaneous: (index: number) => edition(index, dated(0)),
  /** Ten bodies take turns. */
  revisits: (index: number, count: number) => {
    const number = shuffled(index, count);
    return number < 10 ? edition(number) : repeat(number, number % 10);
  },
  shared: (index: number) =>
    response(index === 0 ? 'front.html' : `${index}.html`, textOf(0), { fields: dated(0) }),
};

export function warcOf(history: keyof typeof HISTORIES, count: number) {
  return concat(Array.from({ length: count }, (_, index) => HISTORIES[history](index, count)));
}
