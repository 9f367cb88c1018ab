import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { join, relative } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { answering, crawlerOf, linking, redirecting, siteOf, STATEMENT } from '../collect/crawl-site.ts';
import { sha256 } from '../support/disk.ts';
import { run, TestNetwork } from '../support/nodes.ts';
import { MIRROR, serveDocs } from '../support/real-site.ts';
import { EVENTUALLY } from '../support/scene.ts';

const FREELY = ['--crawl', '--own-content', '--rate', 'none'];
let network: TestNetwork;

beforeAll(async () => void (network = await TestNetwork.start(2)), 120_000);
afterAll(() => network.close());

it('finds all that wget finds in a real site, with the same bytes', async () => {
  const [node] = network.nodes;
  const site = await serveDocs(network.root);
  onTestFinished(() => site.stop());
  const out = join(network.root, 'wget');
  await mkdir(out);
  const [added] = await Promise.all([
    node.json(['au', 'add', site.url, ...FREELY, '--id', 'docs']),
    run('wget', [...MIRROR, site.url], { cwd: out }),
  ]);
  const mirrored: Record<string, string> = {};
  for (const entry of await readdir(out, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) mirrored[new URL(relative(out, path), site.url).href] = sha256(await readFile(path));
  }
  expect(Object.keys(mirrored).length).toBeGreaterThan(500);
  expect(await node.holdings('docs')).toMatchObject(mirrored);
  expect(added.failed).toBe(0);
  expect(await node.json(['sync', 'docs'])).toMatchObject({ created: 0, updated: 0, deleted: 0, failed: 0 });
});

it("shares a crawl by an offer, which carries neither the operator's word nor their trust", async () => {
  const [giver, taker] = network.nodes;
  const site = await siteOf({ '/': linking('a', 'old', 'broken'), '/a': '<p>a', '/old': redirecting('/a') });
  const add = ['au', 'add', site.origin, '--id', 'shared'];
  expect((await giver.run(...add, '--crawl')).stderr).toMatch('No permission to collect');
  expect((await giver.run(...add, '--depth', '1')).stderr).toMatch('--depth is only for a crawl');
  expect((await giver.run(...add, '--mask', 'comment')).stderr).toMatch('--mask is only for a crawl');
  expect(await giver.json([...add, ...FREELY, '--dry-run'])).toMatchObject({ resources: 3 });
  await giver.json([...add, ...FREELY, '--offer', '--render', '/a']);
  expect((await taker.run('au', 'take', 'shared')).stderr).toMatch('No permission to collect');
  await taker.json(['au', 'set', 'shared', '--own-content']);
  expect((await taker.json(['sync', 'shared'], 3)).failures).toEqual([
    { url: `${site.origin}/a`, reason: expect.stringContaining('--trust-rules') },
  ]);
  expect(await taker.holdings('shared')).toEqual(await giver.holdings('shared'));
  expect(await taker.json(['au', 'set', 'shared', '--trust-rules'])).toMatchObject({
    own: { trustRules: true },
  });
  expect((await taker.json(['sync', 'shared'])).failed).toBe(0);

  Object.assign(site.pages, { '/more/': linking('b'), '/more/b': 'b' });
  const redesigned = ['--crawl', '--rate', 'none', '--start', `${site.origin}/more/`];
  expect(await giver.json([...add, ...redesigned])).toMatchObject({ created: 2, deleted: 0 });
  expect(await giver.json(['sync', 'shared', '--audit'])).toMatchObject({ differences: [] });
  expect((await giver.run('au', 'add', `${site.origin}/more/`, '--id', 'shared', ...FREELY)).stderr).toMatch(
    'belongs to',
  );
});

it("collects with a peer's masks only on the operator's word, which another URL of the site does not give", async () => {
  const [giver, taker] = network.nodes;
  const site = await siteOf({ '/': `<html><main><p>Paid</p></main>${STATEMENT}` });
  await giver.json([
    'au',
    'add',
    site.origin,
    '--id',
    'm',
    ...FREELY,
    '--offer',
    '--mask',
    'element main > *',
  ]);
  site.requests.length = 0;
  const refusal = /"element main > \*".*quorate au set m --trust-rules/s;
  expect((await taker.run('au', 'take', 'm')).stderr).toMatch(refusal);
  expect(site.requests).toEqual([]);
  await taker.json(['au', 'set', 'm', '--trust-rules']);
  expect(await taker.json(['sync', 'm'])).toMatchObject({ created: 1 });
  await taker.client.changeAu('m', { trustRules: null });
  const other = await taker.run('au', 'add', `${site.origin}/other/`, '--id', 'm', '--no-collect');
  expect(other.stderr).toMatch('belongs to');
  expect((await taker.run('sync', 'm')).stderr).toMatch(refusal);
});

it('agrees with another node on pages that are stamped for each, once it has a mask', async () => {
  let visits = 0;
  const stamped = (padding: number) => (request, response) => {
    const banner = `<aside><a href="/library${++visits}">Library</a></aside>`;
    const page = `${linking('long')}${banner}${'<p>The text of the article.</p>'.repeat(padding)}`;
    const status = request.headers['if-none-match'] ? 304 : 200;
    answering(status, { 'content-type': 'text/html', etag: '"same"' }, page)(request, response);
  };
  const site = await siteOf({ '/': stamped(50), '/long': stamped(5000) });
  const au = { url: site.origin, id: 'stamped', crawl: true, ownContent: true, rate: 'none' as const };
  const [one, two] = network.nodes;
  await one.client.addAu(au);
  await expect(one.client.addAu({ ...au, mask: ['banner'] })).rejects.toThrow('The mask rule');
  for (const { client } of [one, two])
    expect((await client.addAu({ ...au, mask: ['element aside'] })).warnings).toEqual([]);
  const [ours, theirs]: unknown[][] = [[], []];
  for await (const { masked } of one.client.resources('stamped')) ours.push(masked);
  for await (const { masked } of two.client.resources('stamped')) theirs.push(masked);
  expect(ours).toEqual([expect.any(String), expect.any(String)]);
  expect(ours).toEqual(theirs);
  const before = site.requests.length;
  expect(await one.client.sync('stamped')).toMatchObject({ updated: 0, warnings: [] });
  expect(site.requests.slice(before)).toEqual(['/', '/long']);
});

it('stops when its window closes, and goes on by itself where it was', async () => {
  const node = await (await network.make({ audit: { soon: '1s' } })).start();
  const paths = Array.from({ length: 40 }, (_, n) => `/p${n}`);
  const site = await siteOf({ '/': linking(...paths) + STATEMENT }, String);
  const hour = (new Date().getUTCHours() + 12) % 24;
  const shut = `${hour}:00-${hour}:30 UTC`;
  const add = ['au', 'add', site.origin, '--crawl', '--rate', '40', '--id', 'nightly', '--window', shut];
  expect(await node.json(add)).toMatchObject({ created: 0, resumesAt: expect.stringMatching(/:00:00/) });
  expect(site.requests).toEqual([]);

  for (const path of paths.filter((each) => each.startsWith('/p2')))
    site.pages[path] = async (request, response) => {
      await node.client.changeAu('nightly', { windows: [shut] });
      for (const each of paths) delete site.pages[each];
      answering(200, {}, path)(request, response);
    };
  await node.json(['au', 'set', 'nightly', '--unset', 'window']);
  const stopped = await node.json(['sync', 'nightly']);
  expect(stopped).toMatchObject({ failed: 0, resumesAt: expect.any(String) });
  expect(stopped.created).toBeLessThan(41);
  expect((await node.client.au('nightly')).lastSync).toBeUndefined();
  expect((await node.run('au', 'seal', 'nightly')).stderr).toMatch('has not finished a sync');

  await node.restart({ paused: false });
  await node.client.changeAu('nightly', { windows: ['Mon-Sun'] });
  await expect.poll(async () => (await node.client.au('nightly')).lastSync?.failed, EVENTUALLY).toBe(0);
  expect(site.requests.filter((path) => path.startsWith('/p')).sort()).toEqual(paths.sort());
  await node.stop();
});

it('collects what scripts ask for, through a browser that reaches nothing itself', async () => {
  const seen: string[] = [];
  const tcp = createServer((socket) => (seen.push('tcp'), socket.destroy())).listen(0, '127.0.0.1');
  const udp = createSocket('udp4', () => seen.push('udp')).bind(0, '127.0.0.1');
  await Promise.all([once(tcp, 'listening'), once(udp, 'listening')]);
  onTestFinished(() => void (tcp.close(), udp.close()));
  const { port } = tcp.address() as AddressInfo;
  const [away, stun] = [`127.0.0.1:${port}`, `127.0.0.1:${udp.address().port}`];
  const page = `<html><link rel=preconnect href="http://${away}"><link rel=prefetch href="http://localhost:${port}/p">
    <script type=speculationrules>{"prefetch":[{"urls":["http://${away}/s"]}]}</script>
    <iframe src="http://${away}/f"></iframe><script src=/app.js></script><script src=/escape.js></script>`;
  const site = await siteOf({
    '/robots.txt': 'User-agent: *\nDisallow: /private',
    '/j/': page,
    '/app.js': `fetch('/moved').then((reply) => reply.json()).then(({ link }) => {
      document.body.innerHTML += '<a href="' + link + '">x</a>';
      setTimeout(() => (new Image().src = '/late.png'), 3000);
    });
    for (const path of ['/private', '/ads/x', '/logout', '/leak']) fetch(path);
    fetch('/form', { method: 'POST' });`,
    '/escape.js': `for (const attempt of [
      () => fetch('http://${away}/x'),
      () => new WebSocket('ws://${away}/'),
      () => new WebSocket('ws://localhost:${port}/'),
      () => new EventSource('http://${away}/e'),
      () => new WebTransport('https://${stun}/'),
      () => navigator.sendBeacon('http://${away}/b', 'x'),
      () => navigator.serviceWorker.register('/worker.js'),
      () => new Worker('/worker.js'),
      () => new SharedWorker(URL.createObjectURL(new Blob(['fetch("http://${away}/sw")']))),
      () => open('http://${away}/w'),
      async () => {
        const turn = { urls: 'turn:${away}?transport=tcp', username: 'u', credential: 'c' };
        const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:${stun}' }, turn] });
        peer.createDataChannel('x');
        await peer.setLocalDescription();
        await fetch('/tried.txt');
      },
    ]) (async () => attempt())().catch(() => {});`,
    '/worker.js': `fetch('http://${away}/k'); new WebSocket('ws://${away}/');`,
    '/moved': redirecting('/data.json'),
    '/leak': redirecting(`http://${away}/r`),
    '/data.json': '{"link":"article"}',
    '/j/article': '<script>location = "next"</script>',
    '/j/next': '<script>for (let i = 0; i < 600; i++) fetch("/data.json")</script>',
    '/late.png': 'png',
    '/tried.txt': 'tried',
  });
  const crawler = crawlerOf(site, '/j/', { render: ['*'], exclude: ['/ads/*'] });
  const { reasons, said } = await crawler.sync();
  expect(reasons).toEqual({ '/j/next': expect.stringContaining('more than 500 requests') });
  expect(crawler.paths()).toEqual(
    Object.keys(site.pages)
      .filter((path) => path !== '/robots.txt')
      .sort(),
  );
  expect(crawler.text('/j/')).toBe(page);
  expect(site.requests.filter((path) => !site.pages[path])).toEqual([]);
  expect(site.requests.filter((path) => path === '/data.json')).toHaveLength(1);
  expect(said).toMatch('another method than GET');
  expect(seen).toEqual([]);
});

it('keeps no shell for a file that only the rendered page promises', async () => {
  const tag = '<a type="application/pdf" href="/download">The thesis</a>';
  const site = await siteOf({
    '/': `<html><body><script>document.body.innerHTML = '${tag}'</script>`,
    '/download': '<html><body><ds-app></ds-app>',
  });
  const [node] = network.nodes;
  const added = await node.json(['au', 'add', site.origin, ...FREELY, '--render', '/*', '--id', 'shell'], 3);
  expect(added.failures).toEqual([
    { url: `${site.origin}/download`, reason: 'it should be application/pdf, but is an HTML page' },
  ]);
  expect(Object.keys(await node.holdings('shell'))).toEqual([`${site.origin}/`]);
});

it('says so if there is no browser', async () => {
  const crawler = crawlerOf(await siteOf({ '/': 'page' }), '/', { render: ['*'] });
  vi.stubEnv('PATH', network.root);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(crawler.sync()).rejects.toThrow("there is no chromium on the node's PATH");
});
