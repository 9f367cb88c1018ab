import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { answering, siteOf } from '../collect/crawl-site.ts';
import { launch, show, visit } from '../support/browser.ts';
import { botCheck, collapsesOf, journalSite, parked } from '../support/collapsing-site.ts';
import { bytesOf } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { scrape } from '../support/prometheus.ts';
import { startReceiver, writeSecret } from '../support/receivers.ts';
import { AU, collect, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';

async function nodesOf(count: number) {
  const network = await TestNetwork.start(count);
  onTestFinished(() => network.close());
  return network.nodes;
}

async function pollAll(nodes: TestNode[]) {
  for (const { client } of nodes) await client.poll(AU);
}

const stateOf = async ({ client }: TestNode) => (await client.au(AU)).state;

test('a hold makes a safe AU unsafe, shows everywhere, and lasts through a restart and a rebuild', async () => {
  const files = smallFiles(60);
  const { nodes, source } = await scene(4, files);
  const [node] = nodes;
  await pollAll(nodes);
  expect(await stateOf(node)).toBe('safe');
  const before = await node.holdings(AU);
  Object.keys(files).forEach(source.remove);
  await node.json(['sync', AU], 3);

  const hook = await startReceiver();
  onTestFinished(hook.stop);
  await writeSecret(node, 'hook-url', hook.url);
  await node.configure({ alerts: { webhooks: [{ urlFile: 'hook-url' }], gap: '100ms', settle: '200ms' } });
  await node.restart();
  await expect.poll(hook.told, EVENTUALLY).toContainEqual(expect.stringMatching(/^source-collapsed/));
  await node.client.reindex();
  await node.client.poll(AU);
  expect(await node.holdings(AU)).toEqual(before);
  expect(await node.client.au(AU)).toMatchObject({ state: 'at-risk', cause: 'alarm' });
  expect((await node.run('status')).code).toBe(3);
  expect((await node.run('alarms')).stdout.toString()).toMatch(`quorate sync ${AU} --accept`);
  expect(await scrape(node)).toMatchObject({ 'quorate_alarms{kind="source-collapsed"}': 1 });

  for (const [path, body] of Object.entries(files)) source.put(path, body);
  await node.json(['sync', AU]);
  expect(await stateOf(node)).toBe('safe');
  const bundle = join(node.home, '..', 'report');
  await node.run('report', bundle);
  expect(await readFile(join(bundle, 'incidents.csv'), 'utf8')).toMatch('closed when the source recovered');
  expect((await node.run('verify', bundle)).code).toBe(0);
});

describe('newcomers that collect a collapsed source', () => {
  test.for([
    ['parking pages', parked],
    ['bot checks', botCheck],
  ] as const)('of %s are not safe, and change nothing at the holders', async ([, standIn]) => {
    const nodes = await nodesOf(6);
    const [holders, newcomers] = [nodes.slice(0, 2), nodes.slice(2)];
    const journal = await journalSite(20);
    // A file that outlives the collapse lets newcomers prove something, and so vote.
    journal.paths.push('/logo.png');
    journal.site.pages['/logo.png'] = bytesOf('logo', 500);
    await collect(holders, journal.ways.sitemap);
    await pollAll(holders);
    const before = await holders[0].holdings(AU);

    // The sitemap does not change, so only a poll's own fetches meet the collapse.
    journal.standIn = standIn;
    await collect(newcomers.slice(0, 1), journal.ways.sitemap);
    await pollAll([newcomers[0], ...holders, newcomers[0]]);
    expect(await stateOf(newcomers[0])).not.toBe('safe');
    await collect(newcomers.slice(1), journal.ways.sitemap);
    await pollAll([...newcomers, ...holders]);
    for (const holder of holders) expect(await holder.holdings(AU)).toEqual(before);
    if (standIn !== parked) return;

    expect(await holders[0].client.sync(AU)).toMatchObject({ heldBack: { count: 20 } });
    journal.standIn = undefined;
    await holders[0].json(['sync', AU]);
    expect(await collapsesOf(holders[0], AU)).toEqual([]);
  });

  test('displace nothing at a holder that no peer has yet confirmed', async () => {
    const [holder, ...newcomers] = await nodesOf(5);
    const journal = await journalSite(20);
    journal.paths.push('/logo.png');
    journal.site.pages['/logo.png'] = bytesOf('logo', 500);
    await collect([holder], journal.ways.sitemap, { open: true });
    const before = await holder.holdings(AU);
    journal.standIn = parked;
    await collect(newcomers, journal.ways.sitemap, { open: true });
    await pollAll([holder, holder]);
    expect(await holder.holdings(AU)).toEqual(before);
  });

  test.for([0, 1])('of a notice and %d of its files are not safe', async (left) => {
    const files = smallFiles(60);
    const { nodes, source } = await scene(5, files, { holders: 4 });
    const [holders, newcomer] = [nodes.slice(0, 4), nodes[4]];
    await pollAll(holders);
    const before = await holders[0].holdings(AU);
    Object.keys(files).slice(left).forEach(source.remove);
    if (left === 0) source.put('notice.txt', 'We have moved.');
    await collect([newcomer], source);
    for (const { client } of holders) await client.sync(AU);
    await pollAll([newcomer, ...holders, newcomer]);
    expect(await stateOf(newcomer)).not.toBe('safe');
    for (const holder of holders) expect(await holder.holdings(AU)).toEqual(before);
  });
});

test.for(['is killed', 'pauses'])('a crawl that %s half way serves none of the collapse', async (stop) => {
  const [node] = await nodesOf(1);
  const journal = await journalSite(40);
  await node.client.addAu({ ...journal.ways.crawl, id: AU, rate: 40 });
  const before = await node.holdings(AU);
  const hour = (new Date().getUTCHours() + 12) % 24;
  let asked = 0;
  journal.site.requests.length = 0;
  journal.standIn = () => {
    if (++asked === 4)
      void (stop === 'pauses'
        ? node.client.changeAu(AU, { windows: [`${hour}:00-${hour}:30 UTC`] })
        : node.stop('SIGKILL'));
    return botCheck();
  };
  const first = await node.client.sync(AU).catch(() => undefined);
  if (stop === 'pauses') expect(first?.resumesAt).toBeDefined();
  else await node.start();
  expect(asked).toBeLessThan(41);
  expect(await node.holdings(AU)).toEqual(before);

  await node.client.changeAu(AU, { windows: ['Mon-Sun'] });
  expect(await node.client.sync(AU)).toMatchObject({ heldBack: { count: 41 } });
  expect(await node.holdings(AU)).toEqual(before);
  expect(await readdir(join(node.home, 'segments', 'scratch'))).toEqual([]);
});

test.for(['is stopped', 'pauses'])(
  'a crawl that %s goes on where it was, and fetches again only what may have been a collapse',
  async (stop) => {
    const [node] = await nodesOf(1);
    const journal = await journalSite(40);
    await node.client.addAu({ ...journal.ways.crawl, id: AU, rate: 20 });
    const hour = (new Date().getUTCHours() + 12) % 24;
    const [asked, checked] = [[] as string[], [] as string[]];
    let stopping: Promise<unknown> | undefined;
    journal.design = 'second';
    journal.standIn = (path) => {
      if (!journal.paths.includes(path) || asked.push(path) <= 5 || checked.length === 4) return undefined;
      if (checked.push(path) === 4)
        stopping =
          stop === 'pauses'
            ? node.client.changeAu(AU, { windows: [`${hour}:00-${hour}:30 UTC`] })
            : node.stop();
      return botCheck();
    };
    await node.client.sync(AU).catch(() => undefined);
    await stopping;
    await node.restart();

    const first = asked.splice(0).slice(0, 5);
    await node.client.changeAu(AU, { windows: ['Mon-Sun'] });
    expect((await node.client.sync(AU)).heldBack).toBeUndefined();
    expect(asked.filter((path) => first.includes(path))).toEqual([]);
    for (const path of [...first, ...checked])
      expect(String(await node.read(AU, journal.site.origin + path))).toBe(journal.article(path));
  },
);

test('a redesign that a rate limit always cuts short is served as far as it got', async () => {
  const [node] = await nodesOf(1);
  const journal = await journalSite(60);
  await node.client.addAu({ ...journal.ways.sitemap, id: AU, connections: 1 });
  journal.design = 'second';
  journal.touch();
  let asked = 0;
  journal.standIn = () => {
    if (++asked === 30)
      for (const path of ['/sitemap.xml', ...journal.paths]) journal.site.pages[path] = answering(503);
    return undefined;
  };
  await expect(node.client.sync(AU)).rejects.toThrow('503');
  expect((await node.client.au(AU)).lastSync!.updated).toBeGreaterThanOrEqual(25);
});

test("Python's manual goes through a redesign, and is not replaced by a paywall in its own template", async () => {
  const root = '/usr/share/doc/python3/html';
  const names = (await readdir(root, { recursive: true })).filter((name) => name.endsWith('.html'));
  const pages = new Map<string, string>();
  for (const name of names) pages.set(`/${name}`, await readFile(join(root, name), 'utf8'));
  let dress = (page: string) => page;
  const site = await siteOf({}, (path) => pages.get(path) && dress(pages.get(path)!));
  const [node] = await nodesOf(1);
  const how = { url: `${site.origin}/index.html`, crawl: true, rate: 'none' as const, ownContent: true };
  const { created } = await node.client.addAu({ ...how, id: AU });
  expect(created).toBeGreaterThan(400);

  const around = (page: string) =>
    /^([^]*?role="main">)([^]*)(<div class="sphinxsidebar"[^]*)$/.exec(page)!.slice(1);
  dress = (page) => `<html><header>Le nouveau manuel de Python</header><main>${around(page)[1]}</main>`;
  const redesigned = await node.client.sync(AU);
  expect([redesigned.heldBack, redesigned.updated]).toEqual([undefined, created]);

  const before = await node.holdings(AU);
  dress = () => `<html><header>Le nouveau manuel de Python</header><main>${botCheck()}</main>`;
  expect((await node.client.sync(AU)).heldBack!.count).toBeGreaterThan(0.95 * created);
  expect(await node.holdings(AU)).toEqual(before);
});

test.for(['aus', 'alarms'])('the dashboard shows a hold under %s, and accepts it', async (place) => {
  const files = smallFiles(10);
  const [{ nodes, source }, browser] = await Promise.all([scene(1, files), launch()]);
  onTestFinished(() => browser.close());
  const [node] = nodes;
  Object.keys(files).forEach(source.remove);
  const { page, faults } = await visit(browser, (await node.client.signIn()).url);
  await show(page, `aus/${AU}`);
  await page.getByRole('button', { name: 'Sync now' }).click();
  await page.getByText('That is held back.').waitFor();
  if (place === 'alarms') {
    await show(page, 'alarms');
    await page.getByRole('link', { name: 'The source has collapsed' }).click();
    await page.getByText(source.urlOf('file-0.bin')).waitFor();
  }
  await page.getByRole('button', { name: 'Accept the change…' }).click();
  await page.getByRole('button', { name: 'Accept and sync' }).click();
  await page.getByText('10 deleted, 0 failed').first().waitFor();
  await expect
    .poll(() => page.getByRole('button', { name: 'Accept the change…' }).count(), EVENTUALLY)
    .toBe(0);
  expect(await node.holdings(AU)).toEqual({});
  expect(faults).toEqual([]);
});
