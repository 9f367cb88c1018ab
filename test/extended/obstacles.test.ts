// What keeps a node from being safe, on a real file system and with real quotas.
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { folderNameOf } from '../../src/store/names.ts';
import { bytesOf, damage } from '../support/disk.ts';
import { expectFiring } from '../support/prometheus.ts';
import { makeReadOnly } from '../support/read-only.ts';
import { AU, collect, EVENTUALLY, scene, smallFiles, sourceOf } from '../support/scene.ts';
import { expectVerdict } from '../support/verdicts.ts';

const files = smallFiles(5);

it.runIf(process.getuid?.() === 0)(
  'is not safe on a volume that has gone read-only, nor after that until the damage which it met is repaired',
  async () => {
    const { nodes } = await scene(3, files, { settings: { audit: { soon: '1s' } } });
    const [node] = nodes;
    await node.client.poll(AU);
    await damage(node.home, files['file-1.bin']);
    const makeWritable = await makeReadOnly(join(node.home, 'segments'));
    expect(await expectVerdict(node, false)).toMatchObject({
      obstacles: [{ cause: 'storage', reason: expect.stringContaining('read-only') }],
      aus: [{ state: 'unknown', cause: 'storage' }],
    });
    await expect(node.client.poll(AU)).rejects.toThrow('read-only');
    await makeWritable();

    await node.client.sync(AU);
    expect(await expectVerdict(node, false)).toMatchObject({
      obstacles: [],
      aus: [{ state: 'damaged', cause: 'storage', reason: expect.stringContaining('could not be recorded') }],
    });
    await expectFiring(node, ['DamageUnrepaired', 'NotSafe', 'Obstructed']);
    await node.restart({ paused: false });
    await expect.poll(async () => (await node.client.status()).safe, EVENTUALLY).toBe(true);
    expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed', repaired: 0 });
  },
);

it("is not safe for an AU whose journal is over every peer's quota", async () => {
  const { nodes } = await scene(3, files, { settings: { journalQuotaMiB: 1 } });
  const [node] = nodes;
  await node.client.poll(AU);
  const names = Array.from({ length: 900 }, (_, n) => bytesOf(`name ${n}`, 1500).toString('base64url'));
  const large = await sourceOf(
    Object.fromEntries(names.map((name) => [name, Buffer.from(name.slice(0, 9))])),
  );
  onTestFinished(() => large.stop());
  await collect(nodes, large, { id: 'large' });
  expect(await node.client.poll('large')).toMatchObject({ outcome: 'agreed' });
  expect((await expectVerdict(node, false)).aus).toMatchObject([
    { id: 'large', cause: 'journal', reason: expect.stringContaining('journalQuotaMiB') },
    { id: AU, state: 'safe' },
  ]);
});

it('looks for an AU that was lost with the catalog, though others are left, and for none that was deleted', async () => {
  const { nodes, source } = await scene(3, files);
  const [node] = nodes;
  for (const id of ['lost', 'deleted']) await collect(nodes, source, { id });
  for (const id of [AU, 'lost', 'deleted']) await node.client.poll(id);
  await node.client.removeAu('deleted', { purge: true });
  await node.stop();
  await rm(join(node.home, 'catalog'), { recursive: true });
  await expectVerdict(await node.start(), true);

  await node.stop();
  for (const path of ['catalog', join('segments', folderNameOf('lost'))])
    await rm(join(node.home, path), { recursive: true });
  expect(await node.json(['status'], 3)).toMatchObject({ recovering: true });
  await node.start({ paused: false });
  await expect.poll(() => node.client.status(), EVENTUALLY).toMatchObject({ recovering: false });
  expect((await node.client.status()).aus.map(({ id }) => id).sort()).toEqual(['lost', AU]);

  await node.stop();
  for (const path of ['catalog', 'state', join('segments', folderNameOf('lost'))])
    await rm(join(node.home, path), { recursive: true });
  expect(await node.json(['status'], 3)).toMatchObject({ recovering: true });
});

it.for(['missing', 'garbled'])(
  'gets back an AU that was lost while a file of the catalog was %s',
  async (fault) => {
    const { nodes } = await scene(3, files);
    const [node] = nodes;
    await node.client.poll(AU);
    // A restart moves the catalog's rows from its log into tables.
    await node.restart();
    await node.stop();
    const current = join(node.home, 'catalog', 'CURRENT');
    await (fault === 'missing' ? rm(current) : writeFile(current, 'garbled'));
    await rm(join(node.home, 'segments', folderNameOf(AU)), { recursive: true });
    expect(await node.json(['status'], 3)).toMatchObject({ recovering: true, aus: [] });
    await node.start({ paused: false });
    await expect
      .poll(() => node.client.status(), EVENTUALLY)
      .toMatchObject({ recovering: false, aus: [{ id: AU }] });
  },
);
