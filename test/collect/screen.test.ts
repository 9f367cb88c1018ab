import { describe, expect, test } from 'vitest';
import { collect } from '../../src/collect/collector.ts';
import type { Listed } from '../../src/collect/download.ts';
import type { Rejects } from '../../src/collect/screen.ts';
import { digest, MemoryDestination, openFetcher, openSource, signal } from './harness.ts';

type Page = string | { status?: number; headers?: Record<string, string>; body?: string | Buffer };

const html = (title: string, body = '') =>
  `<!DOCTYPE html><html><head><title>${title}</title></head><body>${body}</body></html>`;
const PROSE = `<p>${'A sentence about the matter in hand. '.repeat(120)}</p>`;
const FORM = '<form><input name=user><INPUT TYPE="Password" name=pw></form>';

/** A site whose pages can change, and a node that collects some of its paths. */
async function visitor(pages: Record<string, Page>) {
  const site = await openSource();
  const destination = new MemoryDestination();
  const sent: object[] = [];
  site.intercept((request, response) => {
    const page = pages[request.url!.slice(1)] ?? { status: 404 };
    const { status = 200, headers = {}, body } = typeof page === 'string' ? { body: page } : page;
    sent.push(request.headers);
    const isUnchanged = headers.etag !== undefined && headers.etag === request.headers['if-none-match'];
    return !!response.writeHead(isUnchanged ? 304 : status, headers).end(body);
  });
  const run = async (
    paths: string[],
    listed: Listed = {},
    options: { rejects?: Rejects; trustsValidators?: boolean } = {},
  ) => {
    const failures: Record<string, string> = {};
    async function* plan() {
      yield paths.map((path) => ({
        url: site.urlOf(path),
        versions: [listed],
        force: false,
        mayBeGone: false,
      }));
    }
    await collect(plan, {
      ...options,
      destination,
      signal,
      fetcher: openFetcher(),
      isCurrent: () => false,
      checkSource: async () => {},
      onProgress: () => {},
      onFailure: ({ url }, { reason }) => (failures[url.slice(site.url.length)] = reason),
    });
    expect(destination.undecided).toBe(0);
    return failures;
  };
  return { site, destination, run, sent };
}

describe('a page that comes with status 200', () => {
  test.for<[string, string, Page, Listed, RegExp]>([
    ['a login form', 'a', html('The Journal', FORM), {}, /login page/],
    [
      'a login form among menus',
      'a',
      html('Sign in | The Journal', FORM + 'Menu '.repeat(200)),
      {},
      /login page/,
    ],
    ['a soft 404', 'a', html('Page Not Found - The Journal', 'Sorry.'), {}, /"Page Not Found - The Journal"/],
    ['a soft 403 in a heading', 'a', html('The Journal', '<h1>403: Access denied</h1>'), {}, /Access denied/],
    ['a bare refusal', 'a', '<html><body>Subscription required.</body></html>', {}, /Subscription required/],
    [
      'HTML for a listed PDF',
      'a',
      html('Buy this article', PROSE),
      { mediaType: 'application/pdf' },
      /should be application\/pdf/,
    ],
    [
      'HTML, labelled PDF, under a PDF name',
      'a.pdf',
      { headers: { 'content-type': 'application/pdf' }, body: html('Shop', PROSE) },
      {},
      /name says application\/pdf/,
    ],
    [
      'a redirect to single sign-on',
      'a',
      { status: 302, headers: { location: '/idp/profile?token=secret' } },
      {},
      /login page http:[^?]*\/idp\/profile$/,
    ],
    [
      'a paywall under a PDF name, listed as bytes',
      'a.pdf',
      html('Shop', PROSE),
      { mediaType: 'application/octet-stream' },
      /name says/,
    ],
    [
      'a login form behind a long comment',
      'a',
      `<!--${' x'.repeat(2000)} -->${html('Sign in', FORM)}`,
      {},
      /login page/,
    ],
    [
      'bare words under a PDF name',
      'a.pdf',
      { headers: { 'content-type': 'text/plain' }, body: 'Access denied' },
      {},
      /only the text/,
    ],
    [
      'a note for a listed PDF',
      'a',
      { headers: { 'content-type': 'application/json' }, body: '{"quota":0}' },
      { mediaType: 'application/pdf' },
      /is the text/,
    ],
    ['nothing, for a listed PDF', 'a', '', { mediaType: 'application/pdf' }, /is empty/],
    ['other than the listed length', 'a', html('Shop'), { length: 5 }, /listed length/],
    ['other than the listed hash', 'a', html('Shop'), { hash: `md5:${digest('md5', 'x')}` }, /listed hash/],
  ])('is reported and not kept: %s', async ([, path, page, listed, reason]) => {
    const { run, destination } = await visitor({
      [path]: page,
      'idp/profile?token=secret': html('Choose your institution', PROSE),
    });
    expect(await run([path], listed)).toEqual({ [path]: expect.stringMatching(reason) });
    expect(destination.held.size).toBe(0);
  });

  const refusal = html('Not found', FORM);
  test.for<[string, string, Page, Listed]>([
    ['an article with a login box', 'a', html('On bees', FORM + PROSE), {}],
    ['an article with an unlucky title', 'a', html('Forbidden: a history', PROSE), {}],
    ['a short page whose title only contains the words', 'a', html('Paradise not found', 'A poem.'), {}],
    [
      'an abstract of a book with an unlucky title',
      'a',
      html('Access Denied: On Filtering | Press', 'Abstract. '.repeat(100)),
      {},
    ],
    [
      'an article whose address has an unlucky word',
      'a',
      { status: 301, headers: { location: '/a/health-in-idp-camps' } },
      {},
    ],
    ['a page of endless nesting', 'a', html('Deep', `${'<b>'.repeat(150_000)}${'</i>'.repeat(100_000)}`), {}],
    ["the site's own login page", 'login', html('Log in', FORM), {}],
    ['a page about a file', 'wiki/Bee_map.pdf', html('Bee map.pdf - Wiki', 'A map.'), {}],
    ['a file that is not HTML', 'a.txt', 'Access denied', {}],
    ['what the listed hash vouches for', 'a.pdf', refusal, { hash: `md5:${digest('md5', refusal)}` }],
  ])('is kept: %s', async ([, path, page, listed]) => {
    const { run, destination } = await visitor({
      [path]: page,
      'a/health-in-idp-camps': html('Health', PROSE),
    });
    expect([await run([path], listed), destination.held.size]).toEqual([{}, 1]);
  });

  test("is refused by the operator's own words, or taken on the operator's word", async () => {
    const { run, destination } = await visitor({
      a: html('Zeitschrift', `Kein <b>Zugriff</b>\n für Sie ${PROSE}`),
      b: refusal,
    });
    expect(await run(['a'], {}, { rejects: ['kein zugriff FÜR'] })).toEqual({
      a: expect.stringContaining('rejects'),
    });
    expect(await run(['b'], {}, { rejects: 'nothing' })).toEqual({});
    expect(Object.keys(destination.contents())).toEqual(['b']);
  });

  test('is not kept when it comes for many new URLs, though files may be alike', async () => {
    const articles = Array.from({ length: 30 }, (_, n) => `article-${n}`);
    const licences = articles.map((path) => `${path}.txt`);
    const pages: Record<string, Page> = Object.fromEntries([
      ...articles.map((path) => [path, html(path, PROSE)]),
      ...licences.map((path) => [path, 'The same licence.']),
      ...['home', 'index.html'].map((path) => [path, html('Home', PROSE)]),
    ]);
    for (const path of articles.slice(10)) pages[path] = html('Willkommen', PROSE);
    const { run, destination } = await visitor(pages);
    const failures = await run(Object.keys(pages));
    expect(Object.keys(failures).sort()).toEqual(articles.slice(10).sort());
    expect(failures[articles[10]]).toMatch(/same page came for 5 or more URLs/);
    expect(Object.keys(destination.contents()).sort()).toEqual(
      [...articles.slice(0, 10), ...licences, 'home', 'index.html'].sort(),
    );
  });

  test.for(['', 'DB Error: Too many connections'])(
    'is not kept when a broken site gives only %j for each article',
    async (body) => {
      const articles = Array.from({ length: 6 }, (_, n) => `article-${n}`);
      const pages: Record<string, Page> = Object.fromEntries(
        articles.map((path) => [path, { headers: { 'content-type': 'text/html' }, body }]),
      );
      const { run, destination } = await visitor(pages);
      expect(Object.keys(await run(articles)).sort()).toEqual(articles);
      expect(destination.contents()).toEqual({});
    },
  );
});

test('mirrors are tried in turn when the source fails, and only the listed bytes are taken', async () => {
  const { site, run, destination } = await visitor({ wrong: 'other', right: 'bytes' });
  const mirrors = ['missing', 'wrong', 'right'].map(site.urlOf);
  expect(await run(['a'], { mirrors })).toEqual({ a: 'HTTP 404 Not Found' });
  expect(await run(['a'], { mirrors: mirrors.slice(0, 2), hash: `md5:${digest('md5', 'bytes')}` })).toEqual({
    a: 'HTTP 404 Not Found',
  });
  expect(await run(['a'], { mirrors, hash: `md5:${digest('md5', 'bytes')}` })).toEqual({});
  expect(destination.contents()).toEqual({ a: 'bytes' });
});

test('a resource with no listed hash is asked for conditionally, unless its length or the calendar says otherwise', async () => {
  const headers = { etag: '"1"', 'last-modified': 'Tue, 01 Dec 2020 10:00:00 GMT' };
  const pages = { a: { headers, body: 'first' } };
  const { run, destination, sent } = await visitor(pages);
  await run(['a']);
  pages.a.body = 'second';
  await run(['a'], {}, { trustsValidators: true });
  expect(sent.at(-1)).toMatchObject({
    'if-none-match': '"1"',
    'if-modified-since': headers['last-modified'],
  });
  expect(destination.contents()).toEqual({ a: 'first' });
  await run(['a'], { length: 6 }, { trustsValidators: true });
  expect(destination.contents()).toEqual({ a: 'second' });
  pages.a.body = 'third!';
  await run(['a']);
  expect(destination.contents()).toEqual({ a: 'third!' });
});

test('a text to reject is found in the encoding that the page came in', async () => {
  const body = Buffer.from(html('Revue', `Accès refusé ${PROSE}`), 'latin1');
  const { run } = await visitor({
    a: { headers: { 'content-type': 'text/html; charset=ISO-8859-1' }, body },
  });
  expect(await run(['a'], {}, { rejects: ['accès refusé'] })).toEqual({
    a: expect.stringContaining('rejects'),
  });
});

test('the pages that came before a quota ran out are kept', async () => {
  const paths = Array.from({ length: 60 }, (_, n) => `${n}`);
  const { run, destination } = await visitor(
    Object.fromEntries(paths.map((path, n) => [path, n < 40 ? html(path, PROSE) : { status: 429 }])),
  );
  await expect(run(paths)).rejects.toThrow('429');
  expect(destination.held.size).toBe(40);
});
