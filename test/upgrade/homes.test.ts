// Homes that each version wrote. Their keys and tokens were made for this test, and guard nothing.
import { createWriteStream, readdirSync } from 'node:fs';
import { mkdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { VERSION } from '../../src/version.ts';
import { openZipFile } from '../../src/zip-file.ts';
import { quorate, TestNetwork, TestNode } from '../support/nodes.ts';
import { EVENTUALLY } from '../support/scene.ts';
import { contentsOf, PASSPHRASE } from './contents.ts';

const HOMES = join(import.meta.dirname, 'homes');

async function unpack(name: string) {
  const network = await TestNetwork.start(0);
  onTestFinished(() => network.close());
  const zip = await openZipFile(join(HOMES, name));
  for await (const entry of zip.eachEntry()) {
    const path = join(network.root, entry.fileName);
    await mkdir(dirname(path), { recursive: true });
    const mode = entry.externalFileAttributes >>> 16;
    await pipeline(await zip.openReadStreamPromise(entry), createWriteStream(path, { mode }));
  }
  zip.close();
  const node = new TestNode('node0', join(network.root, 'node0'));
  network.nodes.push(node);
  const stored = JSON.parse(await readFile(join(network.root, 'contents.json'), 'utf8'));
  // A grant is narrowed to what was proved, and none of these homes has an heir.
  for (const { grants } of Object.values<any>(stored.aus)) for (const grant of grants) grant.earned = 0;
  return { node, stored, kit: join(network.root, 'kit.json') };
}

async function start(node: TestNode) {
  await node.configure({ listen: [] });
  return node.start();
}

async function expectWhole(node: TestNode, stored: { aus: object }) {
  const contents = await contentsOf(node);
  expect(contents).toMatchObject(stored);
  expect(Object.keys(contents.aus)).toEqual(Object.keys(stored.aus));
  for (const id of Object.keys(stored.aus))
    expect(await node.client.poll(id, { kind: 'local' })).toMatchObject({ outcome: 'agreed', repaired: 0 });
}

it('has a home that this version wrote', () => {
  expect(readdirSync(HOMES)).toContain(`${VERSION}.zip`);
});

describe.each(readdirSync(HOMES))('the home %s', (name) => {
  it('opens whole, and takes more', async () => {
    const { node, stored } = await unpack(name);
    await expectWhole(await start(node), stored);
    const removed = { url: stored.aus.journal.source, id: 'removed', include: ['*.txt'], collect: false };
    await node.client.addAu(removed);
    const url = new URL('a b/é.txt', removed.url).href;
    expect(String(await node.read('removed', url))).toBe('second edition');
    await node.json(['import', 'site', import.meta.dirname, '--base-url', 'http://later.example/']);
    await node.client.reindex();
    expect(await node.read('site', 'http://later.example/contents.ts')).toEqual(
      await readFile(join(import.meta.dirname, 'contents.ts')),
    );
  });

  it('opens whole from its segments, with no catalog', async () => {
    const { node, stored } = await unpack(name);
    for (const folder of ['catalog', 'state']) await rm(join(node.home, folder), { recursive: true });
    await expectWhole(await start(node), stored);
  });

  it('goes on with the AUs that are at home while its depot is away, and opens whole when that is back', async () => {
    const { node, stored } = await unpack(name);
    const shelf = join(node.home, '..', 'shelf');
    await rename(shelf, `${shelf}.away`);
    await start(node);
    const { aus } = await node.client.status();
    expect(aus.map(({ id }) => id).sort()).toEqual(Object.keys(stored.aus).sort());
    const stopped = aus.filter(({ reason }) => reason?.includes('The depot shelf'));
    expect(stopped).toMatchObject(['journal', 'masked'].map((id) => ({ id, state: 'unknown' })));
    const read = await Promise.all(
      Object.keys(await node.holdings('site')).map((url) => node.read('site', url)),
    );
    expect(Buffer.concat(read)).toHaveLength(stored.aus.site.bytes);
    await rename(`${shelf}.away`, shelf);
    await vi.waitFor(async () => expect((await node.client.status()).volumeAvailable).toBe(true), EVENTUALLY);
    await expectWhole(node, stored);
  });

  it('gives back from its kit what its depot holds, dark', async () => {
    const { node, stored, kit } = await unpack(name);
    await rm(node.home, { recursive: true });
    const env = { ...process.env, QUORATE_PASSPHRASE: PASSPHRASE };
    expect(await quorate(['recover', kit, '--home', node.home], { env })).toMatchObject({ code: 0 });
    const { members, collections, aus } = stored;
    const journal = { ...aus.journal, readers: false, events: [{ type: 'defined' }, ...aus.journal.events] };
    const expected = {
      members,
      collections: collections.map(({ path, aus }) => ({ path, aus })),
      aus: { journal, masked: aus.masked },
    };
    await expectWhole(await start(node), expected);
  });
});
