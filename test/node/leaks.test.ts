// A member gets from its peers only what it proved it had, and only what its operator chose.
import { readFile, rm } from 'node:fs/promises';
import { describe, expect, it } from 'vitest';
import { repairProtocol } from '../../src/network/audit-messages.ts';
import { urlKeyOf, versionDigestOf } from '../../src/store/digests.ts';
import { segmentsIn, sha256 } from '../support/disk.ts';
import { impersonate } from '../support/impostor.ts';
import type { TestNode } from '../support/nodes.ts';
import { AU, collect, scene, smallFiles } from '../support/scene.ts';
import { storeOf } from '../support/stores.ts';

async function diskOf({ home }: TestNode) {
  return Buffer.concat(await Promise.all((await segmentsIn(home)).map((path) => readFile(path))));
}

function keyOf(url: string, body: string) {
  const digests = { sha256: sha256(body), length: body.length, chunks: [sha256(body)] };
  return { urlKey: urlKeyOf(url), digest: versionDigestOf(digests) };
}

it('gives no PDF for 95 public abstracts, and no article for the notice of its withdrawal', async () => {
  const pdfs = Object.fromEntries(
    [0, 1, 2, 3, 4].map((n) => [`${n}.pdf`, Buffer.from(`%PDF-1.7 licensed ${n}`)]),
  );
  const files = { ...smallFiles(95, 'abstract'), ...pdfs, 'article.txt': Buffer.from('licensed article') };
  const { nodes, source } = await scene(3, files, { holders: 2 });
  const [subscriber, other, outsider] = nodes;
  source.put('article.txt', 'This article has been withdrawn.');
  for (const { client } of [subscriber, other]) await client.sync(AU);
  source.intercept((request, response) => request.url!.endsWith('.pdf') && !!response.writeHead(403).end());
  await collect([outsider], source);

  expect(await outsider.client.poll(AU)).toMatchObject({ votes: 2, repaired: 0, unrepaired: 5 });
  await subscriber.client.poll(AU);
  expect(await outsider.client.poll(AU)).toMatchObject({ repaired: 0, verdicts: { missing: 5 } });
  expect((await diskOf(outsider)).includes('licensed')).toBe(false);

  const { network } = await impersonate(outsider);
  const wants = [
    keyOf(source.urlOf('0.pdf'), '%PDF-1.7 licensed 0'),
    keyOf(source.urlOf('article.txt'), 'licensed article'),
    keyOf(source.urlOf('article.txt'), 'This article has been withdrawn.'),
  ].map((key) => ({ ...key, chunk: 0 }));
  const { reply } = await network.request(subscriber.peerId, repairProtocol, {
    type: 'fetch',
    au: AU,
    wants,
  });
  expect(reply).toMatchObject({ chunks: ['no-grant', 'no-grant', expect.any(Uint8Array)] });
});

it('gives a new key all that the lost one proved, empty files too', async () => {
  const { network, nodes, source } = await scene(3, smallFiles(3));
  const [steward, other, lost] = nodes;
  source.put('empty.txt', '');
  for (const { client } of nodes) await client.sync(AU);
  await lost.client.poll(AU);
  const had = await lost.holdings(AU);
  await lost.stop();
  await rm(lost.home, { recursive: true });
  source.put('empty and later.txt', '');
  for (const { client } of [steward, other]) await client.sync(AU);
  await source.stop();

  await steward.client.removePeer(lost.name);
  await network.admit(await (await lost.init()).start());
  await steward.json(['peer', 'replace', lost.name, lost.name]);
  expect(await lost.client.restore(AU, { from: steward.name })).toMatchObject({ repaired: 4, unrepaired: 1 });
  expect(await lost.holdings(AU)).toEqual(had);
  expect((await diskOf(lost)).includes('later')).toBe(false);
});

describe.each([
  ['open', true],
  ['closed', false],
])('a node that chose less of an %s AU than its peers', (_, open) => {
  it('fetches none of what it left out, and does not count it as lacking', async () => {
    const files = { ...smallFiles(5), 'deep/8.bin': Buffer.from('left out') };
    const { nodes, source } = await scene(4, files, { holders: 2, open });
    await nodes[2].json(['au', 'add', source.url, '--id', AU, '--exclude', '*/8.bin']);
    await nodes[3].json(['au', 'add', source.url, '--id', AU, '--include', '/file-*']);
    for (const node of nodes.slice(2)) {
      expect(await node.json(['poll', AU])).toMatchObject({ outcome: 'agreed', findings: [], refusals: [] });
      expect(await node.client.au(AU)).toMatchObject({ state: 'safe', resources: 5, lacking: 0 });
      expect((await diskOf(node)).includes('left out')).toBe(false);
    }
  });
});

it('takes no later version of a file that it holds and has left out, from peers or from the source', async () => {
  const { nodes, source } = await scene(
    3,
    { ...smallFiles(5), '8.bin': Buffer.from('first') },
    { open: true },
  );
  const [node, ...peers] = nodes;
  const store = await storeOf(node);
  await store.archive(AU)!.redefine((au) => ({ source: `${au.source}#exclude=*/8.bin` }));
  await store.close();
  await node.start();
  source.put('8.bin', 'left out');
  for (const { client } of peers) await client.sync(AU);
  await node.client.poll(AU);
  expect((await diskOf(node)).includes('left out')).toBe(false);
  expect(await node.client.alarms()).toEqual([]);
});
