import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { bytesOf, MIB, readWithWarcio } from '../support/disk.ts';
import type { TestNode } from '../support/nodes.ts';
import { AU, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';

async function expectCleanStop(node: TestNode, work: Promise<unknown>) {
  const told = work.then(() => 'it ended first', String);
  expect(await node.stop('SIGTERM')).toBe(0);
  expect(await told).toContain('The node is stopping');
  expect(existsSync(join(node.home, 'running.json'))).toBe(false);
  expect((await readWithWarcio(node.home)).filter(({ isIntact }) => !isIntact)).toEqual([]);
}

it('exits 0 on SIGTERM in the middle of a sync, keeps all that it had listed, and goes on where it stopped', async () => {
  const {
    nodes: [node],
    source,
  } = await scene(1, smallFiles(10));
  for (const [path, body] of Object.entries(smallFiles(30, 'later'))) source.put(path, body);
  const large = bytesOf('large', 4 * MIB);
  source.put('stalled.bin', large);
  source.intercept((request, response) => {
    if (request.url !== '/stalled.bin') return false;
    response.writeHead(200, { 'content-length': large.length }).write(large.subarray(0, 3 * MIB));
    return true;
  });
  const sync = node.client.sync(AU);
  await expect.poll(() => source.requests, EVENTUALLY).toContain('/stalled.bin');
  const laterAsked = () => source.requests.filter((path) => path.startsWith('/later')).length;
  await expect.poll(laterAsked, EVENTUALLY).toBe(30);
  await expect
    .poll(async () => (await node.client.jobs({ kind: 'sync' }))[0].done, EVENTUALLY)
    .toBeGreaterThanOrEqual(30);
  const acknowledged = await node.holdings(AU);
  await expectCleanStop(node, sync);

  source.intercept(undefined);
  source.remove('later-0.bin');
  await node.start();
  expect(await node.holdings(AU)).toMatchObject(acknowledged);
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed' });
  expect(await node.client.sync(AU)).toMatchObject({ failed: 0 });
  expect(await node.holdings(AU)).toEqual(source.expected);
  expect(laterAsked()).toBe(30);
});

it('exits 0 on SIGTERM in the middle of a poll, and keeps its earlier evidence', async () => {
  const {
    nodes: [node, voter],
    source,
  } = await scene(3, smallFiles(10));
  await node.client.poll(AU);
  const { aus } = await node.client.status();
  expect(aus).toMatchObject([{ state: 'safe' }]);
  // A frozen voter keeps the poll open.
  voter.child!.kill('SIGSTOP');
  onTestFinished(() => void voter.child?.kill('SIGCONT'));
  const poll = node.client.poll(AU);
  await expect
    .poll(() => node.client.jobs({ state: ['running'] }), EVENTUALLY)
    .toMatchObject([{ kind: 'poll' }]);
  await expectCleanStop(node, poll);

  voter.child!.kill('SIGCONT');
  await node.start();
  expect((await node.client.status()).aus).toEqual(aus);
  expect(await node.holdings(AU)).toEqual(source.expected);
  await expect.poll(async () => (await node.client.poll(AU)).outcome, EVENTUALLY).toBe('agreed');
});
