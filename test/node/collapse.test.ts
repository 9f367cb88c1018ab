import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { linking, redirecting, siteOf, STATEMENT } from '../collect/crawl-site.ts';
import { botCheck, collapsesOf, collected, journalSite, parked, prose } from '../support/collapsing-site.ts';
import { bytesOf } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { dc, TestRepository } from '../support/oai.ts';
import { smallFiles, sourceOf } from '../support/scene.ts';

let network: TestNetwork;
let node: TestNode;

beforeAll(async () => {
  network = await TestNetwork.start(1);
  [node] = network.nodes;
});
afterAll(() => network.close());

async function listOf(files: Record<string, Buffer>) {
  const source = await sourceOf(files);
  onTestFinished(() => source.stop());
  return { source, au: await collected(node, { url: source.url }), paths: Object.keys(files) };
}

describe('a list that collapses', () => {
  test('into one notice is held back until the operator accepts it', async () => {
    const { source, au, paths } = await listOf(smallFiles(60));
    paths.forEach(source.remove);
    source.put('notice.txt', 'We have moved.');
    const { code, stdout } = await node.run('sync', au.id);
    expect([code, stdout.toString()]).toEqual([3, expect.stringContaining(`quorate sync ${au.id} --accept`)]);
    await au.expectHeld('deletions');
    expect(await collapsesOf(node, au.id)).toMatchObject([
      { urlCount: 60, advice: expect.stringContaining(`quorate sync ${au.id} --accept`) },
    ]);

    expect(await node.json(['sync', au.id, '--accept'])).toMatchObject({ created: 1, deleted: 60 });
    expect(await node.holdings(au.id)).toEqual(source.expected);
    await au.expectApplied({ deleted: 0 });
    const told = [];
    for await (const { text } of node.client.auEvents(au.id)) told.push(text);
    expect(told).toContain('Closed the alarm source-collapsed: owner accepted the change.');
  });

  test.for([1, 3, 60])(
    'from %d files to none is held back, and its recovery misses nothing',
    async (count) => {
      const files = smallFiles(count);
      const { source, au, paths } = await listOf(files);
      source.put(paths[0], 'changed before the collapse');
      paths.forEach(source.remove);
      await au.expectHeld('deletions');
      for (const path of paths) source.put(path, files[path]);
      source.put(paths[0], 'changed meanwhile');
      await au.expectApplied({ updated: 1, deleted: 0 });
      expect(await node.holdings(au.id)).toEqual(source.expected);
    },
  );

  test('a little at a time is held back once most has gone', async () => {
    const { source, au, paths } = await listOf(smallFiles(30));
    for (let round = 0; round < 3; round++) {
      paths.splice(0, 5).forEach(source.remove);
      await au.expectApplied({ deleted: 5 });
    }
    const served = await node.holdings(au.id);
    paths.splice(0, 5).forEach(source.remove);
    await au.expectHeld('deletions', served);
    await au.expectApplied({ deleted: 5 }, { accept: true });
    source.remove(paths[0]);
    await au.expectApplied({ deleted: 1 });
  });

  test('is not accepted before it has been held back', async () => {
    const { source, au, paths } = await listOf(smallFiles(10));
    paths.forEach(source.remove);
    expect(await node.client.sync(au.id, { accept: true })).toMatchObject({ heldBack: { count: 10 } });
    await expect(node.client.sync(au.id, { accept: true, audit: true })).rejects.toThrow('cannot accept');
  });

  test('has its new files kept, though not served, and its alarm ends with a seal', async () => {
    const { source, au, paths } = await listOf(smallFiles(10));
    paths.forEach(source.remove);
    source.put('last-issue.bin', bytesOf('last', 1_500_000));
    await au.expectHeld('deletions');
    source.put('last-issue.bin', bytesOf('again', 1_500_000));
    await au.expectHeld('deletions');
    expect((await node.client.au(au.id)).versions).toBe(11);
    await node.client.changeAu(au.id, { sealed: true, force: true });
    expect(await collapsesOf(node, au.id)).toEqual([]);
  });

  test('into one large file for every URL is held back', async () => {
    const { source, au, paths } = await listOf(smallFiles(6));
    for (const path of paths) source.put(path, bytesOf('withdrawn', 1_200_000));
    await au.expectHeld('copies');
    await au.expectApplied({ updated: 6 }, { accept: true });
    expect(await node.holdings(au.id)).toEqual(source.expected);
  });
});

test('files that all move to other URLs are no collapse', async () => {
  const files = { ...smallFiles(10), 'large.bin': bytesOf('large', 1_200_000) };
  const { source, au } = await listOf(files);
  for (const [path, body] of Object.entries(files)) {
    source.remove(path);
    source.put(`moved/${path}`, body);
  }
  await au.expectApplied({ created: 11, deleted: 11 });
});

test.for([
  ['crawl', parked],
  ['crawl', botCheck],
  ['sitemap', botCheck],
] as const)(
  'the pages of a %s survive a stand-in, and go through a redesign (%#)',
  async ([way, standIn]) => {
    const journal = await journalSite(12);
    const au = await collected(node, journal.ways[way]);
    journal.standIn = standIn;
    journal.touch();
    await au.expectHeld('copies');
    Object.assign(journal, { standIn: undefined, design: 'second' });
    await au.expectApplied({ updated: Object.keys(au.before).length });
  },
);

test('files are kept when each redirects to its own offer of sale', async () => {
  const paths = Array.from({ length: 6 }, (_, n) => `/p${n}`);
  const site = await siteOf({ '/': linking(...paths) + STATEMENT }, String);
  const au = await collected(node, { url: site.origin, crawl: true, rate: 'none', exclude: ['/purchase*'] });
  for (const path of paths) site.pages[path] = redirecting(`/purchase?item=${path.at(-1)}`);
  await au.expectHeld('copies');
  for (const path of paths) site.pages[path] = redirecting(`/purchase${path}`);
  await au.expectHeld('deletions');
});

test("a bot check in place of a repository's item pages is held back, and its files are found later", async () => {
  const repository = await TestRepository.start();
  const add = (from: number, until: number, date?: number) => {
    for (let n = from; n < until; n++) {
      const file = `<meta name="citation_pdf_url" content="${repository.file(`/${n}.pdf`, `%PDF ${n}`)}">`;
      const page = repository.file(`/handle/1/${n}`, `<html>${file}<h1>${prose(`title ${n}`, 6)}</h1>`);
      repository.put(n, dc('identifier', page), date ? { date } : {});
    }
  };
  add(0, 10);
  const au = await collected(node, { url: repository.url });
  add(0, 12, Date.now());
  repository.intercept = (path, response) =>
    path.startsWith('/handle/') &&
    response
      .writeHead(200, { 'content-type': 'text/html' })
      .end(`${botCheck()}<code>${Math.random()}</code>`);
  await au.expectHeld('copies');
  repository.intercept = undefined;
  await au.expectApplied({ failed: 0, deleted: 0 });
  expect(Object.keys(await node.holdings(au.id))).toHaveLength(24);

  for (let n = 20; n < 30; n++) {
    const title = prose(`title ${n}`, 4);
    const page = repository.file(`/handle/1/${n}`, `<html><nav>${prose('menu', 50)}</nav><h1>${title}</h1>`);
    repository.put(
      n,
      dc('title', title) + dc('description', prose(`abstract ${n}`, 80)) + dc('identifier', page),
      {
        date: Date.now(),
      },
    );
  }
  await au.expectApplied({ created: 10 });
});
