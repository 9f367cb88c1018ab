// A file that the source withholds, behind a page that says so in no words that a node knows.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Bookmark } from '../../src/collect/crawl/bookmarks.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { dc, TestRepository } from '../support/oai.ts';
import { answering, crawlerOf, linking, redirecting, siteOf, type Pages } from './crawl-site.ts';
import { capabilityList, entry, list, md5 } from './harness.ts';
import { harvester } from './oai-harness.ts';

const PDF = '%PDF-1.7 the thesis';
const LOGIN = `<!DOCTYPE html><html><title>Anmeldung</title><body>${'Bitte melden Sie sich an. '.repeat(30)}
  <a type="application/pdf" href="/hilfe.pdf">Hilfe</a></body></html>`;
const SHELL = '<!DOCTYPE html><html><title>DSpace</title><body><ds-app></ds-app></body></html>';
const IS_PAGE = 'it should be application/pdf, but is an HTML page';

const bitstream = (n: number) =>
  `/bitstreams/${String(n).padStart(8, '0')}-aaaa-4bbb-8ccc-dddddddddddd/download`;
const THESIS = bitstream(1);
const promising = (path: string, type = 'application/pdf') => `<a type="${type}" href="${path}">file</a>`;
const labelled = (type: string, body: string, headers = {}) =>
  answering(200, { 'content-type': type, ...headers }, body);

let network: TestNetwork;
let node: TestNode;
let count = 0;

beforeAll(async () => void ([node] = (network = await TestNetwork.start(1)).nodes), 60_000);
afterAll(() => network.close());

/** An AU on the node. Failures and holdings are by path. */
async function collected(origin: string, path: string, ...options: string[]) {
  const id = `au-${count++}`;
  const byPath = ({ failures }: { failures: { url: string; reason: string }[] }) =>
    Object.fromEntries(failures.map(({ url, reason }) => [url.replace(origin, ''), reason]));
  const added = await node.run('au', 'add', origin + path, '--id', id, ...options, '--json');
  return {
    id,
    code: added.code,
    failures: byPath(JSON.parse(added.stdout.toString())),
    sync: async () => byPath(await node.client.sync(id)),
    paths: async () => Object.keys(await node.holdings(id)).map((url) => url.replace(origin, '')),
    text: async (held: string) => (await node.read(id, origin + held)).toString(),
  };
}

async function crawled(pages: Pages, ...options: string[]) {
  const site = await siteOf(Object.assign(pages, { '/hilfe.pdf': '%PDF help' }));
  const au = await collected(site.origin, '/', '--crawl', '--own-content', '--rate', 'none', ...options);
  return { site, ...au };
}

describe('a crawl', () => {
  test('keeps no page for a file, wherever the promise is made and whenever it is met', async () => {
    const paths = Array.from({ length: 11 }, (_, n) => bitstream(n));
    const links = { linkset: [{ anchor: '/', item: [{ href: paths[6], type: 'application/pdf' }] }] };
    const au = await crawled({
      ...Object.fromEntries(paths.map((path, n) => [path, n % 2 ? `${LOGIN}<!--${n}-->` : SHELL])),
      [paths[9]]: LOGIN + ' '.repeat(2 ** 21),
      '/': `${linking(paths[7], '/item', '/header', '/set', '/set.json')}${promising(paths[0])}
        <link rel="item" type="Application/PDF; x=y" href="${paths[1]}">
        <meta name="citation_pdf_url" content="${paths[2]}"><embed type="application/pdf" src="${paths[3]}">
        ${promising(paths[8], 'text/csv')}${promising(paths[9])}${promising(paths[10])}`,
      [paths[10]]: labelled('text/html', `Warning: no session\n${SHELL}`),
      '/header': labelled('text/html', '<html>item', {
        link: `<${paths[4]}> ; rel="item" ; type="application/pdf" , </> ; rel="collection" `,
        etag: '"same"',
      }),
      '/set': labelled(
        'application/linkset',
        `<${paths[5]}> ; rel="item" ; type="application/pdf" ; anchor="/" ,\n`,
      ),
      '/set.json': labelled('application/linkset+json', JSON.stringify(links)),
      '/item': linking('/full'),
      '/full': `<html>${promising(paths[7])}`,
    });
    const expected = {
      ...Object.fromEntries(paths.map((path) => [path, IS_PAGE])),
      [paths[8]]: 'it should be text/csv, but is an HTML page',
    };
    expect([au.code, au.failures]).toEqual([3, expected]);
    expect((await node.json(['au', 'show', au.id])).versions).toBe((await au.paths()).length);
    expect(await au.sync()).toEqual(expected);
    expect(au.site.unchanged).toBeGreaterThan(0);
    expect((await au.paths()).filter((path) => paths.includes(path))).toEqual([]);
    expect((await node.run('au', 'seal', au.id)).code).not.toBe(0);
  });

  test('keeps files with sloppy labels, and lets neither a page nor a redirect take their place', async () => {
    const files = ['/bytes', '/as-html', '/moved', '/elsewhere', '/data', '/unlinked', '/content'];
    const pages: Pages = {
      '/': `${linking('/item')}${files
        .slice(0, 4)
        .map((path) => promising(path))
        .join('')}
        ${promising('/data', 'text/csv')}${promising('/download', 'text/csv')}`,
      '/item': `<html>${promising('/unlinked')}`,
      ...Object.fromEntries(files.map((path) => [path, labelled('application/octet-stream', PDF)])),
      '/as-html': labelled('text/html', PDF),
      '/download': redirecting('/content'),
    };
    const au = await crawled(pages);
    expect(au.failures).toEqual({});
    Object.assign(pages, Object.fromEntries(files.map((path) => [path, LOGIN + path])), {
      '/moved': redirecting('/konto?sitzung=secret'),
      '/konto?sitzung=secret': LOGIN,
      '/elsewhere': redirecting('http://127.0.0.1:1/konto?sitzung=secret'),
      '/item': answering(403),
    });
    const failures = await au.sync();
    expect(Object.keys(failures).sort()).toEqual([...files, '/item', '/download'].sort());
    expect(failures['/moved']).toBe(
      `it should be application/pdf, but leads to ${au.site.origin}/konto, which is an HTML page`,
    );
    expect(failures['/elsewhere']).toMatch(/\/konto, which is outside the crawl$/);
    for (const path of files) expect(await au.text(path), path).toBe(PDF);
    expect(await au.paths()).toContain('/download');
  });

  test('keeps a viewer with its file, and a page that is only wrongly taken for a file', async () => {
    const honest = ['/view/5/11', '/framed', '/wait', '/both', '/feed', '/self', '/notes'];
    const pages: Pages = {
      '/': `<html>${['/view/5/11', '/framed', '/wait', '/both', '/doi'].map((path) => promising(path)).join('')}
        <link rel="alternate" type="application/rss+xml" href="/feed">${linking('/self', '/about')}${promising('/notes', 'text/plain')}`,
      '/view/5/11': linking('/download/5/11'),
      '/framed': '<html><iframe src="/a"></iframe>',
      '/wait': '<html><meta http-equiv="refresh" content="2;url=/b">',
      '/doi': redirecting('/framed'),
      '/b': redirecting('/a'),
      '/download/5/11': labelled('application/pdf', PDF),
      '/a': labelled('application/octet-stream', `${PDF} a`),
      '/about': '<html><meta name="citation_fulltext_html_url" content="/both">',
      '/both': '<html>The full text',
      '/feed': '<html>News',
      '/self': '<html><link rel="alternate" type="application/pdf" href="/self">',
      '/notes': labelled('text/plain', '<html> is how a page begins'),
    };
    const au = await crawled(pages);
    expect(au.failures).toEqual({});
    expect(await au.paths()).toEqual(expect.arrayContaining([...honest, '/doi', '/download/5/11', '/a']));
    expect(await node.client.sync(au.id)).toMatchObject({ failed: 0, created: 0, updated: 0, deleted: 0 });
    pages['/download/5/11'] = answering(403);
    expect(Object.keys(await au.sync())).toEqual(['/download/5/11']);
    expect(await au.paths()).toContain('/view/5/11');
  });

  test('withdraws a page or a redirect that was kept as the file, and serves the file before it again', async () => {
    const pages: Pages = {
      '/': `<html>${['/never', '/once', '/moved', '/barred'].map((path) => promising(path)).join('')}`,
      '/never': LOGIN,
      '/barred': SHELL,
      '/once': labelled('text/html', PDF),
      '/moved': redirecting('/konto'),
      '/konto': LOGIN,
    };
    const au = await crawled(pages, '--any-page');
    pages['/once'] = SHELL;
    await au.sync();
    expect([await au.text('/never'), await au.text('/once')]).toEqual([LOGIN, SHELL]);
    await node.json(['au', 'set', au.id, '--unset', 'reject']);
    pages['/barred'] = answering(403);
    expect(Object.keys(await au.sync()).sort()).toEqual(['/barred', '/moved', '/never', '/once']);
    expect((await au.paths()).sort()).toEqual(['/', '/hilfe.pdf', '/konto', '/once']);
    expect(await au.text('/once')).toBe(PDF);
    pages['/never'] = labelled('application/pdf', PDF);
    await au.sync();
    expect(await au.text('/never')).toBe(PDF);
  });

  test('remembers promises and their breaches across a pause, without asking again', async () => {
    const site = await siteOf({
      '/': labelled('text/html', linking('/item'), { link: `<${THESIS}>; rel=item; type="application/pdf"` }),
      [THESIS]: SHELL,
      '/item': linking('/last'),
      '/last': '<html>The end',
    });
    const [crawler, marks] = [crawlerOf(site), new Map<string, Bookmark>()];
    const bookmarks = {
      get: async (urls: string[]) => urls.map((url) => marks.get(url)),
      put: (url: string, mark: Bookmark) => void marks.set(url, mark),
    };
    const mayGoOn = () => !marks.has(site.origin + THESIS);
    await expect(crawler.sync({ bookmarks, mayGoOn })).rejects.toThrow('may not be crawled now');
    expect((await crawler.sync({ bookmarks })).reasons).toEqual({ [THESIS]: IS_PAGE });
    expect(site.requests).not.toContain(THESIS);
    expect([crawler.paths(), crawler.destination.undecided]).toEqual([['/', '/item', '/last'], 0]);
  });
});

describe('an OAI-PMH harvest', () => {
  const ore = (url: string, type = 'application/pdf') =>
    `<entry xmlns="urn:x"><link href="${url}" type="${type}"/></entry>`;

  test('keeps no page for a file that a record or its page gives a type', async () => {
    const repository = await TestRepository.start();
    const { origin } = repository;
    const urls = Array.from({ length: 8 }, (_, n) => repository.file(bitstream(n), `${SHELL}<!--${n}-->`));
    const formats = [
      ore(urls[0]),
      `<DIDL xmlns="urn:x"><Resource ref="${urls[1]}" mimeType="application/pdf"/></DIDL>`,
      `<mets xmlns="urn:x"><id>${urls[2]}</id><file MIMETYPE="application/pdf"><FLocat type="simple" href="${urls[2]}"/></file></mets>`,
      `<metadata xmlns="urn:x"><element><field name="format">application/pdf</field><field name="url">${urls[3]}</field></element></metadata>`,
      ore(repository.file(bitstream(20), '<html>A thesis in HTML'), 'text/html'),
      ore(repository.file(bitstream(21), PDF)),
    ];
    for (const [n, metadata] of formats.entries()) repository.put(n, undefined, { metadata });
    const page = (n: number, head: string) => {
      repository.put(`page-${n}`, dc('identifier', repository.file(`/handle/1/${n}`, `<html>${head}`)));
    };
    page(4, `<meta name="citation_pdf_url" content="${urls[4]}">`);
    page(5, `<link rel="item" type="application/pdf" href="${urls[5]}">`);
    page(6, 'Signposts in the header');
    page(7, '<link rel="linkset" type="application/linkset" href="/set">');
    repository.file('/set', `<${urls[7]}> ; rel="item" ; type="application/pdf" ; anchor="/handle/1/7" ,`);
    repository.intercept = (path, response) =>
      path === '/handle/1/6' &&
      response.setHeader('link', `<${urls[6]}> ; rel="item" ; type="application/pdf" `);
    repository.file('/article/download/5/10', '<html>The full text');
    repository.file('/article/download/5/11', LOGIN);
    const galleys = dc('relation', `${origin}/article/view/5/10`, `${origin}/article/view/5/11`);
    repository.put('ojs', dc('format', 'text/html', 'application/pdf') + galleys);
    page(8, '<meta name="citation_pdf_url" content="/reader/8">');
    repository.file('/reader/8', '<html><iframe src="/stream"></iframe>');
    repository.file('/stream', PDF);

    const au = await collected(origin, '/oai');
    const withheld = [...urls.map((url) => url.replace(origin, '')), '/article/download/5/11'];
    expect([au.code, au.failures]).toEqual([3, Object.fromEntries(withheld.map((path) => [path, IS_PAGE]))]);
    expect(await au.sync()).toEqual(au.failures);
    expect((await au.paths()).filter((path) => !path.startsWith('/oai')).sort()).toEqual([
      '/article/download/5/10',
      bitstream(20),
      bitstream(21),
      '/reader/8',
    ]);
    expect(await au.text('/reader/8')).toBe(PDF);
  });

  test('withdraws a page that was kept as the file', async () => {
    const repository = await TestRepository.start();
    repository.put(1, undefined, {
      metadata: ore(repository.file(THESIS, LOGIN)),
      date: Date.now() - 3_600_000,
    });
    const au = await collected(repository.origin, '/oai', '--any-page');
    expect(await au.text(THESIS)).toBe(LOGIN);
    await node.json(['au', 'set', au.id, '--unset', 'reject']);
    expect(await au.sync()).toEqual({ [THESIS]: IS_PAGE });
    expect(await au.paths()).not.toContain(THESIS);
  });

  test('reads all records again after one that did not read their types', async () => {
    const repository = (await TestRepository.start()).fill(2);
    const au = harvester(repository);
    const { state } = await au.sync();
    expect((await au.sync()).windows).not.toEqual(['all']);
    expect((await au.sync({ state: { ...(state as object), format: 'oai-pmh/1' } })).windows).toEqual([
      'all',
    ]);
  });
});

test('a list gives its type to data files and large pages too, but "bytes" promises nothing', async () => {
  const pages: Pages = { '/data': LOGIN, '/large': LOGIN + ' '.repeat(2 ** 21), '/page': SHELL };
  const types = { '/data': 'text/csv', '/large': 'application/pdf', '/page': 'application/octet-stream' };
  const site = await siteOf(pages);
  const entries = Object.entries(types).map(([path, type]) => entry(site.origin + path, `type="${type}"`));
  pages['/list.xml'] = list('capability="resourcelist"', entries);
  const au = await collected(site.origin, '/list.xml');
  expect(au.failures).toEqual({ '/data': 'it should be text/csv, but is an HTML page', '/large': IS_PAGE });
  expect(await au.paths()).toEqual(['/page']);
});

test('a change that failed keeps its type for the next try', async () => {
  const changes = (...entries: string[]) =>
    list('capability="changelist" from="2020-01-01T00:00:00Z"', entries);
  const pages: Pages = {
    '/capabilities.xml': capabilityList('resourcelist', 'changelist'),
    '/resourcelist.xml': list('capability="resourcelist" at="2020-01-01T00:00:00Z"', [entry('/a', md5('a'))]),
    '/changelist.xml': changes(),
    '/a': 'a',
    '/b': 'b',
    [THESIS]: SHELL,
  };
  const au = await collected((await siteOf(pages)).origin, '/capabilities.xml');
  pages['/changelist.xml'] = changes(
    entry(THESIS, 'change="created" datetime="2020-01-02T00:00:00Z" type="application/pdf"'),
  );
  expect(await au.sync()).toEqual({ [THESIS]: IS_PAGE });
  pages['/changelist.xml'] = changes(
    entry('/b', `change="created" datetime="2020-01-03T00:00:00Z" ${md5('b')}`),
  );
  expect(await au.sync()).toEqual({ [THESIS]: IS_PAGE });
});

test("a sitemap's pages promise types for its other URLs, even when they are not fetched again", async () => {
  const files = [bitstream(1), bitstream(2), bitstream(3)];
  const pages: Pages = {
    [files[0]]: SHELL,
    [files[1]]: LOGIN,
    [files[2]]: labelled('application/octet-stream', PDF),
    '/item': `<html><meta name="citation_pdf_url" content="${files[0]}">${promising(files[2])}`,
    '/other': labelled('text/html', '<html>Another item', {
      link: `<${files[1]}>; rel=item; type="application/pdf"`,
    }),
  };
  const site = await siteOf(pages);
  const paths = Object.keys(pages);
  const publish = (year: number) => {
    const dateOf = (path: string) => `${files.includes(path) ? year : 2020}-01-01`;
    const urls = paths.map(
      (path) => `<url><loc>${site.origin}${path}</loc><lastmod>${dateOf(path)}</lastmod></url>`,
    );
    pages['/sitemap.xml'] =
      `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">${urls.join('')}</urlset>`;
  };
  publish(2020);
  const au = await collected(site.origin, '/sitemap.xml');
  expect([au.code, au.failures]).toEqual([3, { [files[0]]: IS_PAGE, [files[1]]: IS_PAGE }]);
  pages[files[2]] = `${SHELL} `;
  publish(2021);
  site.requests.length = 0;
  expect(await au.sync()).toEqual(Object.fromEntries(files.map((path) => [path, IS_PAGE])));
  expect(site.requests).not.toContain('/item');
  expect((await au.paths()).sort()).toEqual([files[2], '/item', '/other']);
  expect(await au.text(files[2])).toBe(PDF);
  expect((await node.json(['au', 'show', au.id])).versions).toBe(3);
});

test('a poll does not take from the source a page or a redirect that peers serve as the file', async () => {
  const files = ['/bytes', '/as-html', '/moved'];
  const pages: Pages = {
    '/': `<html>${[...files, '/never'].map((path) => promising(path)).join('')}`,
    '/bytes': labelled('application/octet-stream', PDF),
    '/as-html': labelled('text/html', PDF),
    '/moved': labelled('application/pdf', PDF),
    '/never': SHELL,
    '/konto': LOGIN,
  };
  const au = await crawled(pages, '--any-page');
  const peer = await network.admit(await (await network.make()).start());
  const rules = ['--crawl', '--own-content', '--rate', 'none', '--any-page'];
  await peer.json(['au', 'add', `${au.site.origin}/`, '--id', au.id, ...rules]);
  await node.json(['au', 'set', au.id, '--unset', 'reject']);
  Object.assign(pages, { '/bytes': `${SHELL} `, '/as-html': `${SHELL}  `, '/moved': redirecting('/konto') });
  await peer.client.sync(au.id);
  au.site.requests.length = 0;
  await node.client.poll(au.id);
  expect(au.site.requests.filter((path) => path === '/bytes').length).toBeGreaterThan(1);
  for (const path of files) expect(await au.text(path), path).toBe(PDF);
  expect(await au.paths()).not.toContain('/never');
});
