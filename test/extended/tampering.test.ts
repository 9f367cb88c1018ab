// One network of seven, in order. Each test has its own AU and source.
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { bytesOf, sha256 } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { collect, smallFiles, sourceOf } from '../support/scene.ts';
import { tamper } from '../support/tamper.ts';

let network: TestNetwork;
let nodes: TestNode[];

beforeAll(async () => {
  network = await TestNetwork.start(7);
  nodes = network.nodes;
});

afterAll(() => network.close());

/** An AU that every node has collected and polled. */
async function polledAu(id: string) {
  const [original, forgery] = [bytesOf(`${id} original`, 500), bytesOf(`${id} forgery`, 500)];
  const source = await sourceOf({ ...smallFiles(12), 'article.txt': original });
  onTestFinished(() => source.stop());
  await collect(nodes, source, { id });
  for (const { client } of nodes) expect((await client.poll(id)).outcome).toBe('agreed');
  const url = source.urlOf('article.txt');
  const alarmsOf = async (node: TestNode) => (await node.client.alarms()).filter(({ au }) => au === id);
  return { id, source, url, original, forgery, alarmsOf };
}

it.each(['answers', 'is gone'])(
  'raises peer-changed for one changed node, which comes to serve the right bytes when the source %s',
  async (state) => {
    const { id, source, url, original, forgery, alarmsOf } = await polledAu(`one, source ${state}`);
    const [changed, ...honest] = nodes;
    if (state === 'is gone') await source.stop();
    await tamper(changed, original, forgery);
    expect(await changed.read(id, url)).toEqual(forgery);
    expect((await changed.client.poll(id, { kind: 'local' })).outcome).toBe('agreed');

    for (const node of honest) {
      expect(await node.client.poll(id)).toMatchObject({
        outcome: 'alarm',
        verdicts: { changed: 1, agreed: 12 },
      });
      expect(await alarmsOf(node)).toMatchObject([
        { kind: 'peer-changed', au: id, urls: [url], peers: [changed.name] },
      ]);
      expect(await node.read(id, url)).toEqual(original);
    }
    await changed.client.poll(id);
    expect(await changed.read(id, url)).toEqual(original);
    // Only the source may change what is served without an alarm.
    expect((await alarmsOf(changed)).map(({ kind }) => kind)).toEqual(
      state === 'answers' ? [] : ['displaced'],
    );

    const [alarm] = await alarmsOf(honest[0]);
    expect(await honest[0].client.au(id)).toMatchObject({ state: 'at-risk' });
    expect((await honest[0].json(['alarm', 'show', alarm.id])).evidence).toMatchObject([
      {
        url,
        peers: [changed.name],
        ours: { sha256: sha256(original), served: true },
        theirs: { sha256: null },
      },
    ]);
    expect(await honest[0].run('alarm', 'resolve', alarm.id, '--serve', 'theirs')).toMatchObject({ code: 1 });
    await honest[0].json(['alarm', 'resolve', alarm.id]);
    expect(await honest[0].client.poll(id)).toMatchObject({ outcome: 'agreed' });
    expect(await honest[0].client.au(id)).toMatchObject({ state: 'safe', verifiedCopies: 7 });
  },
);

it.each([2, 5])(
  'raises coordinated-change when %i of seven are changed and the source is gone',
  async (count) => {
    const { id, source, url, original, forgery, alarmsOf } = await polledAu(`${count} of seven`);
    await source.stop();
    const [changed, honest] = [nodes.slice(0, count), nodes.slice(count)];
    await Promise.all(changed.map((node) => tamper(node, original, forgery)));
    for (const node of [...honest, ...honest]) {
      expect(await node.client.poll(id)).toMatchObject({ outcome: 'alarm', repaired: 0 });
      expect(await alarmsOf(node)).toMatchObject([
        { kind: 'coordinated-change', urls: [url], peers: changed.map(({ name }) => name) },
      ]);
    }
    for (const node of [...changed, ...honest]) await node.client.poll(id);
    for (const node of honest) expect(await node.read(id, url)).toEqual(original);
  },
);

it('goes on serving its own when a majority adds a forged newer version, until the operator says otherwise', async () => {
  const { id, source, url, original, forgery, alarmsOf } = await polledAu('forged update');
  const [node, other] = nodes.slice(5);
  source.put('article.txt', forgery);
  for (const { client } of nodes.slice(0, 5)) await client.sync(id);
  await source.stop();
  // Five of seven are a landslide of each honest node's six voters.
  for (const honest of [node, other, node]) {
    expect((await honest.client.poll(id)).outcome).toBe('alarm');
    expect(await honest.read(id, url)).toEqual(original);
    expect(await honest.read(id, url, new Date().toISOString())).toEqual(original);
  }
  await node.client.reindex();
  const [alarm] = await node.json(['alarms'], 3).then((all) => all.filter(({ au }: any) => au === id));
  expect(alarm).toMatchObject({ kind: 'unverified-update', urls: [url] });

  // It was given the forgery only if it had a grant for it, which it has not earned.
  expect(await node.run('alarm', 'resolve', alarm.id, '--serve', 'theirs')).toMatchObject({ code: 1 });
  for (const { client } of nodes.slice(0, 5)) await client.changeAu(id, { open: true });
  expect(await node.client.poll(id)).toMatchObject({ outcome: 'alarm', repaired: 1 });
  expect(await node.read(id, url)).toEqual(original);
  expect((await node.run('cat', id, url, '--sha256', sha256(forgery))).stdout).toEqual(forgery);
  await node.json(['alarm', 'resolve', alarm.id, '--serve', 'theirs']);
  expect([await node.read(id, url), await alarmsOf(node)]).toEqual([forgery, []]);
  expect((await node.client.history(id, url)).map(({ by }) => by)).toEqual(['source', 'operator']);

  // When the source turns out to give that version, the other node's alarm ends by itself.
  await source.start();
  await other.client.sync(id);
  expect(await alarmsOf(other)).toEqual([]);
});

it('finds a resource volatile when the source stamps each download, and repairs nothing', async () => {
  const id = 'stamped';
  const source = await sourceOf(smallFiles(12));
  onTestFinished(() => source.stop());
  const list = [...Object.keys(source.expected), source.urlOf('stamped.html')].map(
    (url) => `<url><loc>${url}</loc></url>`,
  );
  let downloads = 0;
  source.intercept((request, response) => {
    if (request.url === '/stamped.html') return !!response.end(`Downloaded by reader ${++downloads}`);
    return (
      request.url === '/plain.xml' &&
      !!response.end(`<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">${list.join('')}</urlset>`)
    );
  });
  await collect(nodes, { url: `${source.url}plain.xml` }, { id });
  for (const { client } of [...nodes, nodes[0]]) {
    expect(await client.poll(id)).toMatchObject({
      outcome: 'agreed',
      repaired: 0,
      repairBytes: 0,
      verdicts: { volatile: 1, agreed: 12 },
    });
  }
  expect(downloads).toBe(7);
  expect(await nodes[0].client.au(id)).toMatchObject({ state: 'safe', versions: 13 });
});

it('compares only a sample in a sampled poll, and counts it as no evidence', async () => {
  const id = 'sampled';
  const source = await sourceOf(smallFiles(800));
  onTestFinished(() => source.stop());
  await collect(nodes.slice(0, 3), source, { id });
  const poll = await nodes[0].json(['poll', id, '--kind', 'sampled']);
  expect(poll).toMatchObject({ kind: 'sampled', outcome: 'agreed', votes: 2, absent: [] });
  expect(poll.verdicts.agreed).toBeGreaterThan(10);
  expect(poll.verdicts.agreed).toBeLessThan(120);
  const au = await nodes[0].client.au(id);
  expect(poll.bytesHashed).toBeLessThan(au.bytes / 5);
  expect(au).toMatchObject({
    state: 'unknown',
    verifiedCopies: 0,
    peers: [1, 2].map(() => ({ proved: poll.verdicts.agreed, earned: 0 })),
  });
});
