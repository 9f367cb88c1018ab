import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UrlSet } from '../../src/collect/fingerprint.ts';
import { normalizeUrl } from '../../src/collect/url.ts';

test.for([
  ['http://h/a b/é.txt', 'http://h/a%20b/%C3%A9.txt'],
  ['http://h/a%20b/%c3%a9.txt', 'http://h/a%20b/%C3%A9.txt'],
  [' HTTP://H:80/x/../%7Ea%2Db#part ', 'http://h/~a-b'],
  ['https://bücher.example:443', 'https://xn--bcher-kva.example/'],
  ['http://h/100%.txt', 'http://h/100%25.txt'],
  ['http://h/a|b^c\\d?e={f}', 'http://h/a%7Cb%5Ec%5Cd?e=%7Bf%7D'],
])('%s has one spelling', ([text, spelling]) => {
  expect(normalizeUrl(text!)).toBe(spelling);
});

test('URLs that a server may tell apart stay apart', () => {
  const paths = [
    'a/b',
    'a%2Fb',
    'a%252Fb',
    'a\\b',
    'a//b',
    'A/b',
    'a/b/',
    'a/b?',
    'é',
    'e\u0301',
    '?a+b',
    '?a%2Bb',
    '?a b',
  ];
  expect(new Set(paths.map((path) => normalizeUrl(`http://h/${path}`))).size).toBe(paths.length);
});

test('normalising twice changes nothing', () => {
  const unit = fc.constantFrom(..."%2eEfF5./\\?# é|^'a".split(''));
  const property = fc.property(fc.string({ unit }), (path) => {
    const once = normalizeUrl(`http://h/${path}`);
    expect(normalizeUrl(once)).toBe(once);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test.for(['', 'a/b', 'file:///etc/hosts', 'ftp://h/a', `http://h/${'é'.repeat(1400)}`])(
  'refuses %#',
  (text) => {
    expect(() => normalizeUrl(text)).toThrow(expect.objectContaining({ kind: 'invalid' }));
  },
);

test.for(['http://me:secret@h/', 'ftp://me:secret@h/', 'http://me:secret/x@h:bad/', 'me:secret@h'])(
  'refuses %s without repeating the password',
  (text) => {
    const message = expect.not.stringContaining('secret');
    expect(() => normalizeUrl(text)).toThrow(expect.objectContaining({ kind: 'invalid', message }));
  },
);

test('a UrlSet tells 100,000 similar URLs apart as it grows', () => {
  const set = new UrlSet();
  const urls = Array.from({ length: 200_000 }, (_, i) => `http://h/item/${i}.pdf`);
  expect(urls.filter((url, i) => i % 2 === 0 && !set.add(url))).toEqual([]);
  expect(urls.filter((url, i) => set.has(url) !== (i % 2 === 0))).toEqual([]);
  expect(set.add(urls[0]!)).toBe(false);
});
