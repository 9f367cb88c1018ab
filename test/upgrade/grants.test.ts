// Journals of 0.1.0 have grants of more than was proved, in the shape that `record` writes here.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { grantOf } from '../../src/audit/ledger.ts';
import type { Archive } from '../../src/store/archive.ts';
import { bequeath, settleHeirs } from '../../src/store/heirs.ts';
import { entriesAfter } from '../../src/store/journal-files.ts';
import { mergeJournal } from '../../src/store/journal-merge.ts';
import { storeFixture } from '../store/fixture.ts';
import type { TestNode } from '../support/nodes.ts';
import { AU, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';
import { storeOf } from '../support/stores.ts';

const ALL = [[0, 9]];
const PROVED_ALL = { proved: ALL, earned: [] };
const EARNED_ONE = { proved: [[0, 8]], earned: [[9, 9]] };
const BEQUEST = { proved: [], earned: ALL };

function record(archive: Archive, grants: [string, object][]) {
  return archive.record(grants.map(([peer, grant]): any => ({ type: 'grant', peer, grant })));
}

async function grantsAt(node: TestNode) {
  const { peers } = await node.client.au(AU);
  return Object.fromEntries(peers.map(({ name, proved, earned }) => [name, [proved, earned]]));
}

it('narrows grants to what was proved, in a home and in a journal that comes back from peers', async () => {
  const { network, nodes } = await scene(4, smallFiles(10), { holders: 2 });
  const [node, keeper, partial, heir] = nodes;
  const store = await storeOf(node);
  await record(store.archive(AU)!, [
    [partial.peerId, EARNED_ONE],
    ['a removed key', PROVED_ALL],
    [heir.peerId, BEQUEST],
  ]);
  await store.close();
  await node.configure({ audit: { batchShare: 1 } });
  await node.start();
  expect(await grantsAt(node)).toEqual({ [partial.name]: [9, 0], [heir.name]: [0, 10] });

  await node.client.poll(AU);
  const kit = join(network.root, 'kit');
  await node.json(['backup', kit]);
  await node.stop();
  await rm(node.home, { recursive: true });
  await node.json(['recover', kit]);
  await node.start({ paused: false });
  await expect
    .poll(() => grantsAt(node), EVENTUALLY)
    .toEqual({ [keeper.name]: [10, 0], [partial.name]: [9, 0], [heir.name]: [0, 10] });
});

it.for([
  [['whole'], ALL],
  [['partial'], [[0, 8]]],
  [['whole', 'partial'], [[0, 8]]],
  [[], [[0, 8]]],
] as const)(
  'gives an heir, in a journal that is merged in, where %j were removed: %j',
  async ([removed, inherited]) => {
    const [lost, fresh] = [await storeFixture(), await storeFixture()];
    await lost.sync(Object.fromEntries(Array.from({ length: 10 }, (_, n) => [`${n}`, `body ${n}`])));
    await record(lost.archive, [
      ['whole', PROVED_ALL],
      ['partial', EARNED_ONE],
      ['heir', BEQUEST],
    ]);
    const roster = { isMember: (peer: string) => !removed.some((gone) => gone === peer) };
    await mergeJournal(fresh.archive, entriesAfter(lost.archive, 0), roster);
    const { ledger } = fresh.archive.summary;
    expect(grantOf(ledger, 'partial')).toEqual({ proved: [[0, 8]], inherited: [] });
    expect(grantOf(ledger, 'heir')).toEqual({ proved: [], inherited });
  },
);

it('gives an heir the empty files of the lost key, of which 0.1.0 recorded no proof, whichever version made it heir', async () => {
  const fixture = await storeFixture();
  for (const [name, body] of [
    ['proved', 'abstract'],
    ['empty', ''],
    ['licensed', 'article'],
    ['later', ''],
  ])
    await fixture.sync({ [name]: body });
  const { archive } = fixture;
  await record(archive, [
    ['lost', { proved: [[0, 0]], earned: [[1, 2]] }],
    ['old heir', { proved: [], earned: [[0, 2]] }],
  ]);
  const roster = { isMember: (peer: string) => peer !== 'lost' };
  await settleHeirs(archive, roster);
  await bequeath(archive, 'lost', 'new heir', roster);
  for (const heir of ['old heir', 'new heir'])
    expect(grantOf(archive.summary.ledger, heir)).toEqual({ proved: [], inherited: [[0, 1]] });
});
