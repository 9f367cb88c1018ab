// Real nodes, one of which has two depots and loses one for a time.
import { mkdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { damage } from '../support/disk.ts';
import { AU, BRISK, collect, EVENTUALLY, scene, smallFiles, sourceOf } from '../support/scene.ts';

it('stops only the AUs that have content in a depot which is away', async () => {
  const settings = { policy: { copies: 3, institutions: 1, repairers: 1 } };
  const { nodes, network, source } = await scene(3, smallFiles(3, 'away'), { settings });
  const [node, peer] = nodes;
  const [first, second] = await Promise.all(
    ['first', 'second'].map(async (name) => {
      const path = join(network.root, name);
      await mkdir(path);
      return { name, path };
    }),
  );
  const others = { shelved: smallFiles(3, 'shelved'), home: smallFiles(3, 'home') };
  const sources = { shelved: await sourceOf(others.shelved), home: await sourceOf(others.home) };
  for (const each of Object.values(sources)) onTestFinished(() => each.stop());
  for (const [depots, id] of [
    [[first, second], 'shelved'],
    [[second, first], 'home'],
  ] as const) {
    await node.configure({ depots });
    await node.restart();
    await node.client.offload();
    await collect(nodes, sources[id], { id });
  }
  for (const id of [AU, 'shelved', 'home']) for (const { client } of nodes) await client.poll(id);
  for (const id of [AU, 'shelved', 'home']) await node.client.poll(id);
  const states = async () =>
    Object.fromEntries((await node.client.status()).aus.map(({ id, state }) => [id, state]));
  expect(await states()).toEqual({ [AU]: 'safe', shelved: 'safe', home: 'safe' });

  await rename(first.path, `${first.path}.away`).then(() => mkdir(first.path));
  const events = {
    outage: async () => {},
    restart: () => node.restart(),
    rebuild: async () => {
      await node.stop();
      await rm(join(node.home, 'catalog'), { recursive: true });
      await node.start();
    },
  };
  for (const event of Object.values(events)) {
    await event();
    await expect(node.client.poll(AU)).rejects.toThrow('The depot first');
    await expect(node.read(AU, source.urlOf('away-0.bin'))).rejects.toThrow('The depot first');
    expect(await peer.client.poll(AU)).toMatchObject({ votes: 1 });
    for (const id of ['shelved', 'home'] as const) {
      expect(await node.client.poll(id)).toMatchObject({ outcome: 'agreed', votes: 2 });
      expect(await peer.client.poll(id)).toMatchObject({ outcome: 'agreed', votes: 2 });
      expect(await node.read(id, sources[id].urlOf(`${id}-0.bin`))).toEqual(others[id][`${id}-0.bin`]);
    }
    expect(await states()).toEqual({ [AU]: 'unknown', shelved: 'safe', home: 'safe' });
    expect(await node.client.status()).toMatchObject({ safe: false, volumeAvailable: false });
    expect((await node.client.au(AU)).reason).toContain('The depot first');
  }
  await damage(node.home, others.home['home-1.bin']);
  expect(await node.client.poll('home')).toMatchObject({ outcome: 'repaired', repaired: 1 });

  await node.configure(BRISK);
  await node.restart({ paused: false });
  sources.shelved.put('new.bin', 'collected in the outage');
  await vi.waitFor(
    async () => expect(await node.holdings('shelved')).toEqual(sources.shelved.expected),
    EVENTUALLY,
  );

  const { lastPoll } = await node.client.au(AU);
  await rmdir(first.path).then(() => rename(`${first.path}.away`, first.path));
  await vi.waitFor(async () => {
    const au = await node.client.au(AU);
    expect(au.lastPoll!.id).not.toBe(lastPoll!.id);
    expect(au).toMatchObject({ state: 'safe', lastPoll: { outcome: 'agreed' } });
  }, EVENTUALLY);
  expect(node.log).not.toMatch(new RegExp(`"au":"${AU}".*found damage`));
});
