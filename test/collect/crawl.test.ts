import { describe, expect, it, vi } from 'vitest';
import { Paused, type Bookmark } from '../../src/collect/crawl/bookmarks.ts';
import { crawl } from '../../src/collect/crawl/kind.ts';
import { intervalMsOf } from '../../src/collect/crawl/rules.ts';
import { Report } from '../../src/collect/report.ts';
import { compare } from '../../src/collect/survey.ts';
import { answering, crawlerOf, linking, redirecting, siteOf, STATEMENT, type Pages } from './crawl-site.ts';
import { openFetcher, openWeb } from './harness.ts';

const LOGIN = '<html><title>Welcome</title><form><input type=password></form>';
const numbered = (count: number) => Array.from({ length: count }, (_, n) => `/p${n}`);
const pagesOf = (paths: string[], page: (path: string) => Pages[string]) =>
  Object.fromEntries(paths.map((path) => [path, page(path)]));

describe('scope', () => {
  it("is the start URL's folder, and what its pages need from the same host", async () => {
    const other = await siteOf({});
    const site = await siteOf(
      {
        '/j/': `${linking('a', '/about', 'x.zip', `${other.origin}/j/`)}<link rel=stylesheet href=/s.css><img src=${other.origin}/i.png>`,
        '/j/a': '<img src=/old.png><img src=/ads/b.png>',
        '/s.css': '@import "t.css";',
        '/t.css': 'p { background: url(f.png) }',
        '/old.png': redirecting('/new.png', 301),
      },
      (path) => path,
    );
    const crawler = crawlerOf(site, '/j/', { exclude: ['*.zip', '/ads/*'] });
    expect(await crawler.sync()).toMatchObject({ failed: 0, warnings: [] });
    expect(crawler.paths()).toEqual(['/f.png', '/j/', '/j/a', '/new.png', '/old.png', '/s.css', '/t.css']);
    expect(site.requests.toSorted()).toEqual([...crawler.paths(), '/robots.txt'].sort());
    expect(other.requests).toEqual([]);
  });

  it('counts depth by the shortest way, and not for requisites or redirects', async () => {
    const site = await siteOf({
      '/': linking('a', 'r'),
      '/a': linking('b'),
      '/r': redirecting('/r2'),
      '/r2': redirecting('/b'),
      '/b': linking('c'),
      '/c': `${linking('d')}<img src=i.png>`,
      '/i.png': 'i',
      '/d': 'd',
    });
    const crawler = crawlerOf(site, '/', { depth: '2' });
    const onProgress = vi.fn();
    expect((await crawler.sync({ onProgress })).said).toContain('Left out 1 URL past the depth of 2');
    expect(onProgress.mock.lastCall![0]).toMatchObject({ done: 7, total: 7 });
    expect(crawler.paths()).toEqual(['/', '/a', '/b', '/c', '/i.png', '/r', '/r2']);
  });

  it('reads the links of a page that is too large to come whole', async () => {
    const site = await siteOf({ '/': `${'<p>text</p>'.repeat(200_000)}<a href=a>`, '/a': 'a' });
    const crawler = crawlerOf(site);
    await crawler.sync();
    expect(crawler.text('/')).toBe(site.pages['/']);
    expect(crawler.text('/a')).toBe('a');
  });

  it('cuts traps at the same place whatever the order of answers', async () => {
    let session = 0;
    const site = await siteOf(
      { '/': linking('cal?month=50', 'loop/', 'grow?a', 'login/signOut', 'list?page=1') },
      (path) => {
        const n = Number(/\d+$/.exec(path)?.[0]);
        if (path.startsWith('/cal'))
          return linking(`?month=${n + 1}`, `?month=${n - 1}&PHPSESSID=${session++}`);
        if (path.startsWith('/list')) return linking(`?page=${Math.min(n + 1, 30)}`);
        return path.startsWith('/loop') ? linking('x/', 'y/') : linking(`${path}&a`);
      },
    );
    site.jitterMs = 4;
    const [one, two] = [crawlerOf(site), crawlerOf(site)];
    const [{ said, failed }] = await Promise.all([
      one.sync(),
      two.sync({ fetcher: openFetcher({ connections: 9 }) }),
    ]);
    expect(one.paths()).toEqual(two.paths());
    expect(failed).toBe(0);
    for (const reason of ['calendar without end', 'repeats itself', 'keeps growing', 'log out'])
      expect(said).toContain(reason);
    expect(one.paths().filter((path) => path.startsWith('/cal'))).toHaveLength(47);
    expect(one.paths()).toContain('/list?page=30');
    expect(site.requests.filter((path) => /signOut|SESS/.test(path))).toEqual([]);
  });
});

describe('redirects and refusals', () => {
  it('keeps a redirect, and follows it only in scope', async () => {
    const site = await siteOf({
      '/j/': linking('in', 'out'),
      '/j/in': redirecting('a#top', 301),
      '/j/a': 'a',
      '/j/out': redirecting('/b'),
    });
    const crawler = crawlerOf(site, '/j/');
    expect((await crawler.sync()).failed).toBe(0);
    expect(['/j/in', '/j/out', '/j/a'].map(crawler.text)).toEqual([
      `301 ${site.origin}/j/a\n`,
      `302 ${site.origin}/b\n`,
      'a',
    ]);
    expect(site.requests).not.toContain('/b');
    const again = await crawl.refetch(`${site.origin}/j/in`, crawler.visit(), crawler);
    expect(again.sha256).toBe(crawler.destination.held.get(`${site.origin}/j/in`)!.sha256);
    await expect(crawlerOf(site, '/j/out').sync()).rejects.toThrow('which is outside the crawl');
    site.pages['/j/a'] = undefined;
    await expect(crawlerOf(site, '/j/in').sync()).rejects.toThrow('404');
    expect((await crawlerOf(site, '/j/', { start: [`${site.origin}/j/out`] }).sync()).failed).toBe(1);
  });

  it('takes no redirects that go round in a circle, and keeps what it held', async () => {
    const site = await siteOf({ '/': linking('a', 'b'), '/a': 'a', '/b': 'b' });
    const crawler = crawlerOf(site);
    await crawler.sync();
    Object.assign(site.pages, {
      '/a': redirecting('/check'),
      '/b': redirecting('/check'),
      '/check': redirecting('/a'),
    });
    const reason = 'its redirects go round in a circle';
    expect((await crawler.sync()).reasons).toEqual({ '/a': reason, '/b': reason, '/check': reason });
    expect(crawler.paths().slice(1).map(crawler.text)).toEqual(['a', 'b']);
  });

  it('takes no redirect to a login page, and keeps what it held', async () => {
    const site = await siteOf({
      '/': linking('a', 'b', 'c'),
      '/a': 'a',
      '/b': 'b',
      '/c': 'c',
      '/door': redirecting('/gate'),
      '/gate': LOGIN,
    });
    const crawler = crawlerOf(site);
    await crawler.sync();
    Object.assign(site.pages, {
      '/a': redirecting('/user/login'),
      '/b': redirecting('/door'),
      '/c': redirecting('/pay?return=%2Fc'),
    });
    const { reasons } = await crawler.sync();
    for (const path of ['/a', '/b', '/c']) expect(reasons[path]).toMatch('it leads to the login page');
    expect(crawler.paths().map(crawler.text).slice(1)).toEqual(['a', 'b', 'c']);
  });

  it.for(['', '?cookieSet=1'])('takes the cookie for which a page redirects to itself%s', async (suffix) => {
    const guarded =
      (page: string): Pages[string] =>
      (request, response) =>
        (request.headers.cookie === 'seen=1'
          ? answering(200, { 'content-type': 'text/html' }, page)
          : answering(302, { location: request.url + suffix, 'set-cookie': 'seen=1; Path=/' }))(
          request,
          response,
        );
    const site = await siteOf({
      '/': guarded(linking('a', 'never') + STATEMENT),
      '/a': guarded('a'),
      '/?cookieSet=1': redirecting('/'),
      '/never': redirecting('/never'),
    });
    const crawler = crawlerOf(site);
    expect((await crawler.sync({ leave: { trustRules: true } })).reasons).toEqual({
      '/never': 'it keeps redirecting to itself',
    });
    expect(crawler.paths()).toEqual(['/', '/a']);
  });

  it('lets many URLs be one page', async () => {
    const paths = numbered(6);
    const site = await siteOf({ '/': linking(...paths), ...pagesOf(paths, () => '<html>Same') });
    const crawler = crawlerOf(site);
    const serve = (page: (path: string) => Pages[string]) => (
      Object.assign(site.pages, pagesOf(paths, page)),
      crawler.sync()
    );
    expect(await crawler.sync()).toMatchObject({ failed: 0, said: expect.stringContaining('The same page') });
    expect((await serve(() => '<html>Same again')).failed).toBe(0);
    expect(crawler.text('/p0')).toBe('<html>Same again');
    expect(crawler.destination.undecided).toBe(0);
  });
});

describe('a second crawl', () => {
  it('asks conditionally, and finds what is new behind pages that have not changed', async () => {
    const site = await siteOf({
      '/': (request, response) =>
        answering(
          request.headers['if-none-match'] ? 304 : 200,
          { etag: '"x"', 'content-type': 'text/html; charset=koi8-r' },
          Buffer.from(linking('a', '\xc1'), 'latin1'),
        )(request, response),
      '/a': linking('b'),
      '/b': 'b',
      '/%D0%B0': 'cyrillic',
    });
    const crawler = crawlerOf(site);
    await crawler.sync();
    Object.assign(site.pages, { '/b': linking('c'), '/c': 'c' });
    expect(await crawler.sync()).toMatchObject({ failed: 0, warnings: [] });
    expect([site.unchanged, crawler.destination.kept.length, crawler.text('/c')]).toEqual([2, 6, 'c']);
    site.pages['/c'] = linking('d');
    site.pages['/d'] = 'd';
    await crawler.sync({ readHeld: async () => undefined });
    expect(crawler.text('/d')).toBe('d');
  });

  it('deletes only what the source says is gone', async () => {
    const site = await siteOf({
      '/': linking('hub', 'gone', 'unlinked', 'both'),
      '/hub': linking('leaf'),
      ...pagesOf(['/leaf', '/gone', '/unlinked', '/both'], String),
    });
    const crawler = crawlerOf(site);
    await crawler.sync();
    Object.assign(site.pages, {
      '/': linking('hub', 'gone', 'typo', 'soft'),
      '/hub': answering(500),
      '/gone': undefined,
      '/both': answering(410),
      '/soft': '<html><title>Page not found</title>',
    });
    const report = new Report();
    const held = crawler.destination;
    expect(await compare(await crawl.list(crawler.visit({ held }), report), held)).toMatchObject({
      created: 0,
      updated: 1,
      deleted: 2,
    });
    const { reasons, warnings } = await crawler.sync();
    expect(Object.keys(reasons)).toEqual(['/hub']);
    expect(warnings.filter((warning) => warning.startsWith('Broken link'))).toHaveLength(3);
    expect(crawler.paths()).toEqual(['/', '/hub', '/leaf', '/unlinked']);
    for (const path in site.pages) delete site.pages[path];
    await expect(crawler.sync()).rejects.toThrow('404');
    expect(crawler.paths()).toHaveLength(4);
  });

  it('follows the redirect of what is no longer linked', async () => {
    const site = await siteOf({ '/': linking('old', 'closed'), '/old': 'old', '/closed': 'closed' });
    const crawler = crawlerOf(site);
    await crawler.sync();
    Object.assign(site.pages, {
      '/': linking(),
      '/old': redirecting('/newer', 301),
      '/newer': redirecting('/newest', 301),
      '/newest': linking('beyond'),
      '/closed': redirecting('/gate'),
      '/gate': LOGIN,
    });
    const onProgress = vi.fn();
    expect((await crawler.sync({ onProgress })).reasons['/closed']).toMatch('it leads to the login page');
    expect(onProgress.mock.lastCall![0]).toMatchObject({ done: 6, total: 6 });
    expect(['/newest', '/closed'].map(crawler.text)).toEqual([linking('beyond'), 'closed']);
    await crawler.sync();
    expect(site.requests.toSorted().join(' ')).toBe('/ /closed /gate /newer /newest /old /robots.txt');
  });

  it('goes on where a closed window stopped it', async () => {
    const paths = numbered(60);
    const site = await siteOf(
      {
        '/': linking('broken', 'moved', ...paths),
        '/moved': redirecting('/end'),
        '/end': 'end',
        ...pagesOf(paths, (path) => linking(`${path}.txt`)),
      },
      (path) => (path.endsWith('.txt') ? path : undefined),
    );
    const crawler = crawlerOf(site);
    const marks = new Map<string, Bookmark>();
    const bookmarks = {
      get: async (urls: string[]) => urls.map((url) => marks.get(url)),
      put: marks.set.bind(marks),
    };
    await expect(crawler.sync({ bookmarks, mayGoOn: () => site.requests.length < 20 })).rejects.toThrow(
      Paused,
    );
    const before = site.requests.filter((path) => path !== '/robots.txt');
    expect(crawler.paths().length).toBeLessThan(60);
    expect((await crawler.sync({ bookmarks })).said).toContain('/broken');
    expect(site.requests.filter((path) => before.includes(path))).toEqual([]);
    expect(crawler.paths()).toHaveLength(123);
  });
});

describe('manners', () => {
  it('obeys robots.txt', async () => {
    const site = await siteOf(
      { '/robots.txt': 'User-agent: *\nDisallow: /private', '/': linking('private/a') },
      String,
    );
    expect(await crawlerOf(site).sync()).toMatchObject({
      failed: 0,
      said: expect.stringContaining('robots.txt disallows /private'),
    });
    expect(site.requests).toEqual(['/robots.txt', '/']);
    await expect(crawlerOf(site, '/private/a').sync()).rejects.toThrow('robots.txt disallows');
  });

  it.for([
    ['its rate', { rate: '5' }, '', true, 200],
    ['Crawl-delay', {}, 'User-agent: *\nCrawl-delay: 0.3', true, 300],
    ["the default rate under a peer's rules", {}, '', false, 1000],
  ] as const)('keeps to %s', async ([, choice, robots, trustRules, leastMs]) => {
    const site = await siteOf({ '/robots.txt': robots, '/': linking('a'), '/a': 'a' });
    const started = performance.now();
    await crawlerOf(site, '/', choice).sync({ leave: { ownContent: true, trustRules } });
    expect(performance.now() - started).toBeGreaterThanOrEqual(leastMs);
  });

  it('needs permission from each host', async () => {
    const other = await siteOf({ '/': 'nothing', '/yes': STATEMENT, '/b': 'b' });
    const site = await siteOf({
      '/': linking('a', `${other.origin}/b`),
      '/a': 'a',
      '/yes': STATEMENT,
      '/away': redirecting(`${other.origin}/yes`),
    });
    const sync = (permission: string | undefined, choice = {}) =>
      crawlerOf(site, '/', { include: ['/a', `${other.origin}/*`], ...choice }).sync({
        leave: { permission, trustRules: true },
      });
    await expect(sync(undefined)).rejects.toMatchObject({ remedy: expect.stringContaining('--own-content') });
    expect(site.requests).not.toContain('/a');
    await expect(sync(`${other.origin}/yes`)).rejects.toThrow('No permission');
    await expect(sync(`${site.origin}/away`)).rejects.toThrow('No permission');
    await expect(sync(`${site.origin}/yes`, { start: [`${other.origin}/`] })).rejects.toThrow(
      'No permission',
    );
    expect((await sync(`${site.origin}/yes`)).failures[0].reason).toMatch('no permission covers');
    expect(other.requests).not.toContain('/b');
    expect((await sync(`${site.origin}/yes`, { start: [`${other.origin}/yes`] })).failed).toBe(0);
    expect(other.requests).toContain('/b');
  });

  it('reaches no private address but the one that was typed', async () => {
    const other = await siteOf({}, String);
    const site = await siteOf({ '/': linking(`${other.origin}/b`) });
    const fetcher = openFetcher({ web: openWeb({ allow: [] }), typed: site.origin });
    expect((await crawlerOf(site, '/', { include: [`${other.origin}/*`] }).sync({ fetcher })).failed).toBe(1);
    expect(other.requests).toEqual([]);
  });
});

it("sends a redirect's token, and keeps the file without it", async () => {
  let token = 0;
  const site = await siteOf(
    { '/': linking('dl'), '/dl': (...exchange) => redirecting(`/f.pdf?token=${++token}`)(...exchange) },
    (path) => (path === `/f.pdf?token=${token}` ? '%PDF-1.4' : undefined),
  );
  const crawler = crawlerOf(site, '/', { drop: ['token'] });
  for (const expected of [1, 2]) {
    expect(await crawler.sync()).toMatchObject({ failed: 0, warnings: [] });
    expect(site.requests).toContain(`/f.pdf?token=${expected}`);
    expect(crawler.paths()).toEqual(['/', '/dl', '/f.pdf']);
    expect(['/dl', '/f.pdf'].map(crawler.text)).toEqual([`302 ${site.origin}/f.pdf\n`, '%PDF-1.4']);
  }
  site.pages['/dl'] = redirecting('/f.pdf?token=stale');
  expect((await crawler.sync()).failed).toBe(1);
  expect(crawler.text('/f.pdf')).toBe('%PDF-1.4');
});

it('does not delete a file that needs the token of a redirect which is no longer linked', async () => {
  const site = await siteOf({ '/': linking('get'), '/get': redirecting('/f?token=1'), '/f?token=1': 'f' });
  const crawler = crawlerOf(site, '/', { drop: ['token'] });
  await crawler.sync();
  site.pages['/'] = linking();
  await crawler.sync();
  expect(crawler.text('/f')).toBe('f');
});

it('keeps a masked parameter out of every URL, and loses no other with it', async () => {
  const site = await siteOf(
    {
      '/': `${linking('v?sid=LIB&#038;id=1', 'v?sid=LIB;id=2', 'moved')}<img srcset="i?sid=LIB 2x">`,
      '/moved': redirecting('/v?id=3&sid=LIB'),
    },
    (path) => path.replace('LIB', ''),
  );
  const crawler = crawlerOf(site, '/', { mask: ['parameter sid'] });
  await crawler.sync();
  expect(crawler.paths()).toEqual(['/', '/i', '/moved', '/v?id=1', '/v?id=2', '/v?id=3']);
  expect(crawler.text('/moved')).toBe(`302 ${site.origin}/v?id=3\n`);
});

it("holds a peer's rate between 0.1 and 1", () => {
  const intervals = (isTrusted: boolean) =>
    ['0.001', '0.5', 'none'].map((rate) => intervalMsOf({ rate }, isTrusted));
  expect(intervals(false)).toEqual([10_000, 2000, 1000]);
  expect(intervals(true)).toEqual([1_000_000, 2000, 0]);
});
