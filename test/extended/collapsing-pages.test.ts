import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { answering, redirecting } from '../collect/crawl-site.ts';
import { botCheck, collected, journalSite, parked, prose } from '../support/collapsing-site.ts';
import { bytesOf } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';

let network: TestNetwork;
let node: TestNode;

beforeAll(async () => {
  network = await TestNetwork.start(1);
  [node] = network.nodes;
});
afterAll(() => network.close());

describe.for(['crawl', 'sitemap'] as const)('the pages of a %s', (way) => {
  type Journal = Awaited<ReturnType<typeof journalSite>>;
  const ads = (path: string) =>
    [0, 1, 2].map((n) => `<li>${prose(`ad ${bytesOf(path, 3)[n] % 4}`, 6)}`).join('');
  const STAND_INS: Record<string, (path: string, journal: Journal) => string> = {
    'a parking page that echoes its path': parked,
    'a parking page with changing advertisements': (path) => parked(path) + prose('terms', 40) + ads(path),
    'a bot check with a fresh nonce': botCheck,
    'a bot check in Chinese': () => `<html><p>正在验证您的浏览器，请稍候。编号${randomUUID()}。`,
    "a paywall in the site's own template": (_, { framed }) => framed(`Abonnez-vous ici. ${randomUUID()}`),
    'a page of script alone': () => `<html><script>solve("${randomUUID()}")</script>`,
    'one and the same page': () => '<html>Willkommen',
    'an error in a few words': () => 'DB Error: Too many connections',
    nothing: () => '',
  };

  test.for(Object.keys(STAND_INS))('are not replaced by %s, until they come back', async (name) => {
    const journal = await journalSite(20);
    const au = await collected(node, journal.ways[way]);
    const { versions } = await node.client.au(au.id);
    journal.standIn = (path) => STAND_INS[name](path, journal);
    journal.touch();
    await au.expectHeld('copies');
    await au.expectHeld('copies');
    expect((await node.client.au(au.id)).versions).toBe(versions);

    journal.standIn = (path) => (path === '/article-3' ? journal.framed(prose('corrected', 30)) : undefined);
    await au.expectApplied({ updated: 1, failed: 0 });
  });

  test('are not replaced by redirects to one place', async () => {
    const journal = await journalSite(20);
    const au = await collected(node, journal.ways[way]);
    for (const path of journal.paths)
      journal.site.pages[path] = redirecting(`/kaufen?artikel=${path.slice(9)}`);
    journal.standIn = (path) => (path.startsWith('/kaufen') ? parked(path) : undefined);
    journal.touch();
    await au.expectHeld('copies');
  });

  test('are protected in a site of three', async () => {
    const journal = await journalSite(3);
    const au = await collected(node, journal.ways[way]);
    journal.standIn = botCheck;
    journal.touch();
    await au.expectHeld('copies');
  });

  test('go through a redesign, a rewriting, a few deletions and growth by themselves', async () => {
    const journal = await journalSite(20);
    const au = await collected(node, journal.ways[way]);
    const front = Number(way === 'crawl');
    journal.design = 'second';
    journal.touch();
    await au.expectApplied({ updated: 20 + front });
    journal.article = (path) => journal.framed(prose(`${path} rewritten`, 20));
    journal.touch();
    await au.expectApplied({ updated: 20 });
    journal.paths.splice(0, 4, ...Array.from({ length: 40 }, (_, n) => `/new-${n}`));
    await au.expectApplied({ created: 40, deleted: 4 });
  });

  test('that give way one at a time are held back once they are many', async () => {
    const journal = await journalSite(20);
    const au = await collected(node, journal.ways[way]);
    const lose = (count: number) => {
      journal.standIn = (path) => (journal.paths.slice(0, count).includes(path) ? parked(path) : undefined);
      journal.touch([journal.paths[count - 1]]);
    };
    for (let count = 1; count < 5; count++) {
      lose(count);
      await au.expectApplied({ updated: 1 });
    }
    lose(5);
    await au.expectHeld('copies', await node.holdings(au.id));
  });

  test('stay under their hold while the source does not answer for them', async () => {
    const journal = await journalSite(10);
    const au = await collected(node, journal.ways[way]);
    journal.standIn = botCheck;
    journal.touch();
    await au.expectHeld('copies');
    journal.standIn = undefined;
    for (const path of journal.paths) journal.site.pages[path] = answering(403);
    await au.expectHeld('copies');
  });

  test('may go on changing their nonce once they are accepted', async () => {
    const journal = await journalSite(10);
    const au = await collected(node, journal.ways[way]);
    journal.standIn = botCheck;
    journal.touch();
    await au.expectHeld('copies');
    await au.expectApplied({ failed: 0 }, { accept: true });
    journal.touch();
    await au.expectApplied({ updated: Object.keys(au.before).length });
  });
});

test('masked pages are judged as they were collected', async () => {
  const journal = await journalSite(10);
  const { article } = journal;
  journal.article = (path) => `${article(path)}<aside>${randomUUID()}</aside>`;
  const au = await collected(node, { ...journal.ways.crawl, mask: ['element aside'] });
  await au.expectApplied({ updated: 0 });
  journal.standIn = (path) => `${parked(path)}<aside>${randomUUID()}</aside>`;
  await au.expectHeld('copies');
  journal.standIn = undefined;
  journal.design = 'second';
  await au.expectApplied({ updated: 11 });
});

test('a site that loses all its pages has collapsed, however many pictures stay', async () => {
  const journal = await journalSite(10);
  const pictures = Array.from({ length: 30 }, (_, n) => `/${n}.png`);
  for (const path of pictures) journal.site.pages[path] = bytesOf(path, 200);
  const { framed } = journal;
  journal.framed = (content) => framed(content + pictures.map((path) => `<img src="${path}">`).join(''));
  const au = await collected(node, journal.ways.crawl);
  journal.paths.length = 0;
  await au.expectHeld('deletions');
});
