// Where a collapse and an ordinary change are hardest to tell apart, and what becomes of changes that wait.
import { randomBytes, randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { answering, linking, redirecting, siteOf } from '../collect/crawl-site.ts';
import { botCheck, collected, journalSite, prose } from '../support/collapsing-site.ts';
import { bytesOf } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';

let network: TestNetwork;
let node: TestNode;

beforeAll(async () => {
  network = await TestNetwork.start(1);
  [node] = network.nodes;
});
afterAll(() => network.close());

const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);
const crawlOf = (origin: string) => ({ url: origin, crawl: true, rate: 'none' as const, ownContent: true });
const pdf = (seed: string) => Buffer.concat([Buffer.from('%PDF-1.7\n'), bytesOf(seed, 2000)]);
const closedWindows = () => {
  const hour = (new Date().getUTCHours() + 12) % 24;
  return { windows: [`${hour}:00-${hour}:30 UTC`] };
};

describe('pages are not replaced by', () => {
  const STAND_INS: Record<string, (path: string) => string> = {
    'a check that names its visitor': () =>
      `<!DOCTYPE html><html lang="ja"><title>しばらくお待ちください...</title><h1>journal.example</h1>
       <p>あなたが人間であることを確認します。これには数秒かかる場合があります。<noscript>JavaScript を有効にしてください</noscript>
       <div>Ray ID: <code>${randomBytes(8).toString('hex')}</code></div><script>opt={cH:'${randomUUID()}'}</script>`,
    'a proof of work': (path) =>
      `<html><title>Wir prüfen, ob Sie ein Mensch sind</title><script type="application/json">{"challenge":"${randomUUID()}"}</script>
       <img src="/.check/pensive.webp?v=1"><p>Wird geladen …<a href="/.check/pass?redir=${path}">weiter</a>`,
    'a parking page that echoes its path in Chinese': (path) =>
      `<html><meta charset="utf-8"><title>域名出售</title><p>您访问的页面${path}不存在，该域名正在出售中。时间：${Date.now()}`,
    'a parking page whose advertisements are never the same': (path) =>
      `<html><h1>Ce domaine est à vendre</h1><ul>${upTo(8)
        .map((n) => `<li>${prose(`${path} ad ${n}`, 3)}`)
        .join('')}</ul>
       <footer>${prose('terms', 70)}</footer>`,
    'a bot check with a large script': () =>
      `${botCheck()}<script>${randomBytes(1_200_000).toString('base64')}</script>`,
  };

  test.for(Object.keys(STAND_INS))('%s', async (name) => {
    const journal = await journalSite(8);
    const au = await collected(node, journal.ways.crawl);
    journal.standIn = STAND_INS[name];
    await au.expectHeld('copies');
  });

  test('a parked front page, when the rest is gone', async () => {
    const journal = await journalSite(8);
    const au = await collected(node, journal.ways.crawl);
    journal.paths.length = 0;
    journal.site.pages['/'] = '<html>Zu verkaufen';
    await au.expectHeld('deletions');
  });

  test('a parked front page, when the rest is refused', async () => {
    const journal = await journalSite(8);
    const au = await collected(node, journal.ways.crawl);
    for (const path of journal.paths) journal.site.pages[path] = answering(403);
    journal.site.pages['/'] = '<html>Zu verkaufen';
    expect((await node.run('sync', au.id)).code).toBe(3);
  });
});

describe('when a sitemap asks only for its new pages', () => {
  async function grown(count: number) {
    const journal = await journalSite(30);
    const date = '<lastmod>2020-01-01</lastmod>';
    journal.site.pages['/sitemap.xml'] = (_, response) => {
      const urls = journal.paths.map((path) => `<url><loc>${journal.site.origin}${path}</loc>${date}</url>`);
      response.end(`<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">${urls.join('')}</urlset>`);
    };
    const au = await collected(node, journal.ways.sitemap);
    journal.paths.push(...upTo(count).map((n) => `/new-${n}`));
    journal.site.requests.length = 0;
    return { journal, au };
  }

  test.for([2, 12])('a bot check is not kept for %d of them', async (count) => {
    const { journal, au } = await grown(count);
    journal.standIn = botCheck;
    await au.expectHeld('copies');
    await au.expectHeld('copies');
    expect((await node.client.au(au.id)).versions).toBe(30);
    journal.standIn = undefined;
    await au.expectApplied({ created: count, updated: 0 });
  });

  test('a bot check is not kept for the rest of a first collection that was cut short', async () => {
    const journal = await journalSite(60);
    const id = randomUUID();
    let stopping: Promise<unknown> | undefined;
    // The last pages never come, so the node is stopped before its end.
    for (const path of journal.paths.slice(45)) journal.site.pages[path] = () => (stopping ??= node.stop());
    await expect(node.client.addAu({ ...journal.ways.sitemap, id, connections: 1 })).rejects.toThrow();
    await stopping;
    for (const path of journal.paths) delete journal.site.pages[path];
    await node.start();
    const before = await node.holdings(id);
    journal.standIn = botCheck;
    expect(await node.client.sync(id)).toMatchObject({ heldBack: { kind: 'copies' } });
    expect(await node.holdings(id)).toEqual(before);
  });

  test('short ones are kept, for three requests that change nothing', async () => {
    const { journal, au } = await grown(12);
    journal.standIn = (path) => journal.article(path) + Math.random();
    await au.expectApplied({ created: 12, updated: 0 });
    expect(journal.site.requests.filter((path) => path.startsWith('/article'))).toHaveLength(3);
  });
});

describe('no collapse is seen in', () => {
  test('a redesign that replaces more style sheets and scripts than the site has pages', async () => {
    const journal = await journalSite(6);
    const useTheme = (theme: string, count = 12) => {
      for (const path of Object.keys(journal.site.pages)) delete journal.site.pages[path];
      const paths = upTo(count).map((n) => `/${theme}/${n}.${n % 2 ? 'css' : 'js'}`);
      for (const path of paths) journal.site.pages[path] = `/* ${path} */`;
      const head = paths.map((path) =>
        path.endsWith('css') ? `<link rel="stylesheet" href="${path}">` : `<script src="${path}"></script>`,
      );
      journal.framed = (content) =>
        `<html>${head.join('')}<nav>${prose(theme, 50)}</nav><main>${content}</main>`;
    };
    useTheme('first');
    const au = await collected(node, journal.ways.crawl);
    useTheme('second');
    await au.expectApplied({ created: 12, updated: 7, deleted: 12 });
    useTheme('third', 1);
    await au.expectApplied({ created: 1, updated: 7, deleted: 12 });
  });

  test('a redesign that moves every page by a redirect', async () => {
    const journal = await journalSite(8);
    const au = await collected(node, journal.ways.crawl);
    journal.design = 'second';
    for (const path of journal.paths) {
      journal.site.pages[path] = redirecting(`/new${path}`, 301);
      journal.site.pages[`/new${path}`] = journal.article(path);
    }
    await au.expectApplied({ created: 8, updated: 9 });
  });

  test.for([
    [
      'short records in Chinese',
      (n: number) =>
        `<h1>${[...bytesOf(`${n}`, 6)].map((byte) => String.fromCharCode(0x4e00 + 7 * byte)).join('')}</h1>`,
    ],
    [
      'pages of a few numbers',
      (n: number) => `<h1>Station ${n}</h1><td>${1000 + 17 * n}<td>${2000 + 31 * n}`,
    ],
    [
      'large pages that say little',
      (n: number) => `<h1>${prose(`figure ${n}`, 5)}</h1><script>${'0,'.repeat(600_000)}</script>`,
    ],
  ] as const)('a new footer or design for %s', async ([, content]) => {
    const journal = await journalSite(8);
    let footer = '';
    journal.article = (path) => journal.framed(content(journal.paths.indexOf(path))) + footer;
    const au = await collected(node, journal.ways.sitemap);
    footer = '<p>版权所有 2027';
    journal.touch();
    await au.expectApplied({ updated: 8 });
    journal.design = 'second';
    journal.touch();
    await au.expectApplied({ updated: 8 });
  });

  test('the deletion of files that an earlier sync found at their new URLs', async () => {
    const pathsIn = (folder: string) => upTo(8).map((n) => `/${folder}/${n}.pdf`);
    const site = await siteOf({});
    const publish = (...paths: string[]) => {
      for (const path of Object.keys(site.pages)) delete site.pages[path];
      for (const path of paths) site.pages[path] = pdf(path.split('/')[2]);
      site.pages['/'] = linking(...paths);
    };
    publish(...pathsIn('a'), ...pathsIn('b'), ...pathsIn('c'));
    const au = await collected(node, crawlOf(site.origin));
    publish(...pathsIn('c'));
    await au.expectApplied({ deleted: 16 });
    publish(...pathsIn('c').slice(1));
    await au.expectApplied({ deleted: 1 });
  });

  test('a deletion beside the withdrawal of many login pages, or after it', async () => {
    const links = (type: string) =>
      upTo(20)
        .map((n) => `<a ${type} href="/bitstreams/${n}/download">${n}</a>`)
        .join('');
    const site = await siteOf({ '/': linking('/a', '/b', '/c') + links('') }, (path) =>
      path.startsWith('/bitstreams')
        ? '<!DOCTYPE html><html><title>DSpace</title><ds-app></ds-app>'
        : undefined,
    );
    for (const path of ['/a', '/b', '/c']) site.pages[path] = `<html>${prose(path, 30)}`;
    const au = await collected(node, crawlOf(site.origin));
    site.pages['/'] = linking('/a', '/b', '/c') + links('type="application/pdf"');
    delete site.pages['/a'];
    await au.expectApplied({ deleted: 21, failed: 20 });
    delete site.pages['/b'];
    await au.expectApplied({ deleted: 1 });
  });
});

test('the few files that a dying source still gave are kept', async () => {
  const journal = await journalSite(8);
  const au = await collected(node, { ...journal.ways.sitemap, connections: 1 });
  const { versions } = await node.client.au(au.id);
  const [last, more] = [['/last-1.pdf', '/last-2.pdf'], upTo(30).map((n) => `/more-${n}`)];
  for (const path of last) journal.site.pages[path] = pdf(path);
  journal.site.pages['/article-0'] = journal.framed(prose('corrected', 30));
  journal.paths.push(...last, ...more);
  journal.touch();
  for (const path of more)
    journal.site.pages[path] = (request, response) =>
      (journal.site.pages['/sitemap.xml'] = answering(503))(request, response);
  await expect(node.client.sync(au.id)).rejects.toThrow('503');
  expect(Object.keys(await node.holdings(au.id))).toHaveLength(10);
  expect((await node.client.au(au.id)).versions).toBe(versions + 3);
});

test.for(['is removed', 'is sealed', 'gets other rules'])(
  'what a paused crawl fetched leaves scratch when its AU %s',
  async (end) => {
    const journal = await journalSite(20);
    const au = await collected(node, { ...journal.ways.crawl, rate: 40 });
    const scratch = () => readdir(join(node.home, 'segments', 'scratch'));
    const before = await scratch();
    let asked = 0;
    journal.design = 'second';
    journal.standIn = () => void (++asked === 4 && node.client.changeAu(au.id, closedWindows()));
    expect((await node.client.sync(au.id)).resumesAt).toBeDefined();
    expect(await scratch()).toHaveLength(before.length + 1);
    if (end === 'is removed') await node.client.removeAu(au.id, { purge: true });
    else if (end === 'is sealed') await node.client.changeAu(au.id, { sealed: true, force: true });
    else {
      await node.client.changeAu(au.id, { windows: ['Mon-Sun'], rejects: ['no such text'] });
      await au.expectApplied({ updated: 21 });
    }
    expect(await scratch()).toEqual(before);
  },
);
