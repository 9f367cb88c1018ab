// A node that knows it cannot read, write or be repaired is not safe. obstacles.test.ts has failing disks.
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { startBucket } from '../support/bucket.ts';
import { bytesOf, damage } from '../support/disk.ts';
import type { TestNode } from '../support/nodes.ts';
import { scrape } from '../support/prometheus.ts';
import { AU, collect, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';
import { expectVerdict } from '../support/verdicts.ts';

const files = smallFiles(5);

async function historyOf({ client }: TestNode) {
  const texts = [];
  for await (const { text } of client.auEvents(AU)) texts.push(text);
  return texts;
}

it('is not safe once its segments are in Glacier, whoever met that, until a poll has read them', async () => {
  const { nodes, source } = await scene(3, files);
  const [node, peer] = nodes;
  const bucket = await startBucket();
  await bucket.giveTo(node);
  await node.client.offload();
  const meetings = [
    () => expect(node.client.poll(AU)).rejects.toThrow('Glacier'),
    () => peer.client.poll(AU),
    () => expect(node.read(AU, source.urlOf('file-1.bin'))).rejects.toThrow('Glacier'),
  ];
  const stuck = { state: 'unknown', cause: 'storage', reason: expect.stringContaining('Glacier') };
  for (const meet of meetings) {
    await node.client.poll(AU);
    expect(await node.client.au(AU)).toMatchObject({ state: 'safe' });
    bucket.archive();
    await meet();
    await expect.poll(() => node.client.au(AU), EVENTUALLY).toMatchObject(stuck);
    bucket.restore();
  }
  await node.restart();
  await node.client.sync(AU);
  expect((await expectVerdict(node, false)).aus).toMatchObject([stuck]);
  await node.client.poll(AU, { kind: 'local' });
  await expectVerdict(node, true);
});

it('is not safe once its peers have told it that it was removed', async () => {
  const { nodes } = await scene(4, files);
  const [steward, , , node] = nodes;
  await node.client.poll(AU);
  await expectVerdict(node, true);
  await steward.client.removePeer(node.name);
  expect(await node.client.network()).toMatchObject({ verdict: 'not-safe' });
  const removed = {
    obstacles: [{ cause: 'not-member', reason: expect.stringContaining('removed') }],
    aus: [{ state: 'at-risk', cause: 'not-member', willingRepairers: 0 }],
  };
  expect(await expectVerdict(node, false)).toMatchObject(removed);
  expect((await node.json(['doctor'], 3)).checks).toContainEqual(
    expect.objectContaining({ name: 'peers', found: expect.stringContaining('was removed') }),
  );
  await node.stop();
  expect(await node.json(['status'], 3)).toMatchObject(removed);
});

it('is not safe while no peer will keep its journal, and tries again by itself', async () => {
  const { nodes } = await scene(3, files);
  const [node, ...keepers] = nodes;
  await node.client.poll(AU);
  const setFloor = (minFreeMiB: number, peers: TestNode[]) =>
    Promise.all(peers.map((peer) => peer.configure({ minFreeMiB }).then(() => peer.restart())));
  await setFloor(2 ** 30, keepers);
  expect(await node.client.poll(AU)).toMatchObject({ outcome: 'agreed' });
  expect((await expectVerdict(node, false)).aus).toMatchObject([
    { state: 'at-risk', cause: 'journal', reason: expect.stringContaining('node1 refused: It has no room') },
  ]);
  await node.restart({ paused: false });
  expect(await node.client.au(AU)).toMatchObject({ cause: 'journal' });
  await setFloor(16, keepers.slice(1));
  await expect.poll(async () => (await node.client.status()).safe, EVENTUALLY).toBe(true);
});

it('stays safe through an outage of its peers, unless the journal that they keep lacks versions', async () => {
  const { nodes, source } = await scene(3, files);
  const [node, ...keepers] = nodes;
  await node.client.poll(AU);
  await Promise.all(keepers.map((peer) => peer.stop()));
  expect(await node.client.poll(AU)).toMatchObject({ outcome: 'no-quorum' });
  expect(await node.client.au(AU)).toMatchObject({ state: 'safe' });
  source.put('new.bin', 'new');
  await node.client.sync(AU);
  await node.client.poll(AU);
  expect(await scrape(node)).toMatchObject({ 'quorate_obstructed_aus{cause="journal"}': 1 });
});

it('does not take a wiped disk for a safe node with no AUs, and gets the AUs back', async () => {
  const { nodes, source } = await scene(3, files);
  const [peer, , node] = nodes;
  await node.client.poll(AU);
  await source.stop();
  await node.stop();
  const volume = join(node.home, 'segments');
  const folders = (await readdir(volume)).filter((name) => name !== 'quorate-volume');
  for (const path of ['catalog', 'state', ...folders.map((name) => join('segments', name))])
    await rm(join(node.home, path), { recursive: true });
  await node.start();
  expect(await expectVerdict(node, false)).toMatchObject({ recovering: true, aus: [] });
  expect(await peer.client.network()).toMatchObject({ verdict: 'not-safe' });
  await node.restart({ paused: false });
  await expect
    .poll(() => node.read(AU, source.urlOf('file-1.bin')).catch(() => undefined), EVENTUALLY)
    .toEqual(files['file-1.bin']);
});

it('counts a collection that was cancelled as incomplete, but not one that is running', async () => {
  const { nodes, source } = await scene(1, files, { holders: 0 });
  const [node] = nodes;
  const folder = join(node.home, '../imported');
  await mkdir(folder);
  await writeFile(join(folder, 'one.txt'), 'An import does not end a sync.');
  const incomplete = async () => (await node.client.status()).incomplete;
  for (const [path, begin, whileRunning] of [
    ['first.bin', () => collect([node], source), 1],
    ['later.bin', () => node.client.sync(AU), 0],
  ] as const) {
    source.put(path, bytesOf(path, 100));
    source.intercept(({ url }) => url === `/${path}`);
    const ending = begin().catch((error) => error.message);
    await expect.poll(() => source.requests, EVENTUALLY).toContain(`/${path}`);
    expect(await incomplete()).toBe(whileRunning);
    await node.client.cancelJob((await node.client.jobs({ state: ['running'] }))[0].id);
    expect(await ending).toContain('cancelled');
    await node.client.importFiles(AU, { path: folder });
    expect([await incomplete(), (await node.client.au(AU)).unfinished]).toEqual([1, expect.any(String)]);
    source.intercept(undefined);
    await node.client.sync(AU);
    expect(await incomplete()).toBe(0);
  }
});

it("tells of a voter's damage at both ends, and blames it on nobody else", async () => {
  const { nodes } = await scene(4, files);
  const [poller, voter] = nodes;
  await poller.client.poll(AU);
  await damage(voter.home, files['file-1.bin']);
  expect(String((await poller.run('poll', AU)).stdout)).toContain('It found damage at node1');
  expect((await historyOf(poller))[0]).toContain('It found damage at node1');
  expect((await historyOf(voter))[0]).toBe(
    "Voted in a poll by node0: damage to this node's own copy kept it from testing the other.",
  );
  expect((await voter.client.au(AU)).copies.slice(0, 2)).toMatchObject([
    { name: 'node1', evidence: 'incomplete' },
    { name: 'node0', evidence: 'untested' },
  ]);
});
