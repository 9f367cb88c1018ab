// One network's life, in order: each test starts from what the last one left.
import { rm, stat } from 'node:fs/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { bytesOf, damage, flipBit, MIB, readWithWarcio, segmentsIn, sha256 } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { AU, collect, EVENTUALLY, smallFiles, sourceOf } from '../support/scene.ts';

const large = bytesOf('large', 50_000_000);
const files: Record<string, Buffer> = {
  ...smallFiles(1996),
  'empty.txt': Buffer.alloc(0),
  'large.bin': large,
  'a folder/with spaces.txt': bytesOf('spaces', 300),
  'études/crème brûlée.txt': bytesOf('accents', 300),
};
const totalBytes = Object.values(files).reduce((sum, body) => sum + body.length, 0);

let network: TestNetwork;
let nodes: TestNode[];
let source: Awaited<ReturnType<typeof sourceOf>>;

beforeAll(async () => {
  [network, source] = await Promise.all([TestNetwork.start(5), sourceOf(files)]);
  nodes = network.nodes;
});

afterAll(() => Promise.all([network.close(), source.stop()]));

async function expectWhole(node: TestNode) {
  expect(await node.holdings(AU)).toEqual(source.expected);
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({
    outcome: 'agreed',
    verdicts: { damaged: 0 },
  });
}

describe('five nodes and a source', () => {
  it('collect 2,000 resources', async () => {
    expect(await nodes[0].json(['au', 'add', source.url, '--id', AU])).toMatchObject({
      id: AU,
      created: 2000,
      updated: 0,
      deleted: 0,
      failed: 0,
    });
    await collect(nodes.slice(1), source);
    const listed = await nodes[0].json(['ls', AU]);
    expect(Object.fromEntries(listed.map(({ url, sha256 }: any) => [url, sha256]))).toEqual(source.expected);
    expect(listed.find(({ length }: any) => length === 0).cid).toBe(
      'bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku',
    );
    for (const path of ['empty.txt', 'large.bin', 'a folder/with spaces.txt', 'études/crème brûlée.txt']) {
      expect(sha256((await nodes[0].run('cat', AU, source.url + path)).stdout), path).toBe(
        sha256(files[path]),
      );
    }
    expect((await nodes[0].json(['status'], 3)).aus).toMatchObject([
      { id: AU, state: 'unknown', verifiedCopies: 0 },
    ]);
  });

  it('give nothing for a small file that rotted before any poll, which the source then mends', async () => {
    await source.stop();
    await damage(nodes[0].home, files['file-7.bin']);
    expect(await nodes[0].json(['poll', AU], 3)).toMatchObject({ outcome: 'unrepaired', unrepaired: 1 });
    await source.start();
    expect(await nodes[0].json(['poll', AU])).toMatchObject({
      outcome: 'repaired',
      repaired: 1,
      verdicts: { damaged: 1, agreed: 1999 },
    });
    expect(await nodes[0].read(AU, source.urlOf('file-7.bin'))).toEqual(files['file-7.bin']);
  });

  it('agree in a poll that hashes each byte once', async () => {
    const poll = await nodes[0].json(['poll', AU]);
    expect(poll).toMatchObject({
      outcome: 'agreed',
      votes: 4,
      bytesHashed: totalBytes,
      bytesRechecked: 0,
      repairBytes: 0,
    });
    expect(poll.verdicts.agreed).toBe(2000);
    expect(poll.voteBytes).toBeLessThanOrEqual(4 * 4096);
    expect((await nodes[0].json(['status'])).aus).toMatchObject([
      { state: 'safe', verifiedCopies: 5, willingRepairers: 4 },
    ]);
    // The poll was symmetric, so a voter has learnt of the poller's copy.
    expect(await nodes[1].client.au(AU)).toMatchObject({
      state: 'at-risk',
      verifiedCopies: 2,
      willingRepairers: 1,
    });
  });

  it('follow the source, and keep the old and the deleted bytes', async () => {
    const before = new Date().toISOString();
    source.put('new.txt', 'a new file');
    source.put('file-1.bin', 'a second edition');
    source.remove('file-2.bin');
    for (const node of nodes)
      expect(await node.json(['sync', AU])).toMatchObject({ created: 1, updated: 1, deleted: 1, failed: 0 });
    expect(await nodes[0].holdings(AU)).toEqual(source.expected);
    expect(await nodes[0].client.au(AU)).toMatchObject({ state: 'at-risk', verifiedCopies: 1 });

    const cat = (path: string, ...more: string[]) => nodes[0].run('cat', AU, source.urlOf(path), ...more);
    expect((await cat('file-1.bin')).stdout.toString()).toBe('a second edition');
    expect((await cat('file-1.bin', '--at', before)).stdout).toEqual(files['file-1.bin']);
    expect((await cat('file-2.bin', '--at', before)).stdout).toEqual(files['file-2.bin']);
    expect(await cat('file-2.bin')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('was deleted at'),
    });
    expect(await cat('new.txt', '--at', before)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('not been collected'),
    });
    expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'agreed', verdicts: { agreed: 2000 } });
    for (const node of nodes) expect((await readWithWarcio(node.home)).length).toBeGreaterThan(2002);
  });
});

describe('with the source switched off', () => {
  beforeAll(() => source.stop());

  it('never gives out a damaged body, and repairs it for good', async () => {
    const url = source.urlOf('file-9.bin');
    await damage(nodes[0].home, files['file-9.bin']);
    expect(await nodes[0].run('cat', AU, url)).toMatchObject({
      code: 1,
      stdout: Buffer.alloc(0),
      stderr: expect.stringContaining('damaged'),
    });
    expect((await nodes[0].json(['status'], 3)).totals.damaged).toBe(1);
    expect(await nodes[0].json(['poll', AU])).toMatchObject({ outcome: 'repaired', repaired: 1 });
    await nodes[0].restart();
    await nodes[0].json(['reindex']);
    expect(await nodes[0].read(AU, url)).toEqual(files['file-9.bin']);
    expect(await nodes[0].client.au(AU)).toMatchObject({ state: 'safe', verifiedCopies: 5 });
  });

  it('repairs a deleted version too', async () => {
    await damage(nodes[0].home, files['file-2.bin']);
    expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'repaired', repaired: 1 });
  });

  it('moves one chunk to repair a bit of the 50 MB file', async () => {
    await damage(nodes[0].home, large, 30_000_000);
    const cut = await nodes[0].run('cat', AU, source.urlOf('large.bin'));
    expect(cut).toMatchObject({ code: 1, stderr: expect.stringContaining('damaged') });
    expect(cut.stdout.equals(large.subarray(0, cut.stdout.length))).toBe(true);

    const poll = await nodes[0].client.poll(AU);
    expect(poll).toMatchObject({ outcome: 'repaired', repaired: 1 });
    expect(poll.repairBytes).toBeGreaterThan(4 * MIB);
    expect(poll.repairBytes).toBeLessThan(4 * MIB + 1024);
    expect(sha256(await nodes[0].read(AU, source.urlOf('large.bin')))).toBe(sha256(large));
  });

  it('repairs the loss of any one segment, and the repair outlives a restart and a reindex', async () => {
    const node = nodes[1];
    for (const path of await segmentsIn(node.home)) {
      await rm(path);
      expect((await node.client.poll(AU)).outcome, path).toBe(
        path.includes('journal-') ? 'agreed' : 'repaired',
      );
      await node.restart();
      expect(await node.json(['reindex'])).toMatchObject({ versions: 2002, damaged: 0, lostEntries: 0 });
      await expectWhole(node);
    }
  });

  it('repairs the loss of every segment at once', async () => {
    const node = nodes[2];
    await node.stop();
    for (const path of await segmentsIn(node.home)) await rm(path);
    await node.start();
    expect((await node.client.au(AU)).state).toBe('damaged');
    expect(await node.client.poll(AU)).toMatchObject({ outcome: 'repaired', repaired: 2002, unrepaired: 0 });
    await node.client.reindex();
    await expectWhole(node);
    expect(await node.client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 4 });
  });

  it('repairs a rotten header from its own disk', async () => {
    const sizes = await Promise.all(
      (await segmentsIn(nodes[3].home, 'content')).map(async (path) => ({
        path,
        size: (await stat(path)).size,
      })),
    );
    await flipBit(sizes.sort((a, b) => a.size - b.size)[0].path, 700);
    expect(await nodes[3].client.poll(AU)).toMatchObject({
      outcome: 'repaired',
      repaired: 1,
      repairBytes: 0,
    });
  });

  it('heals a damaged voter, unless it is paused', async () => {
    await nodes[3].restart({ paused: false });
    for (const node of nodes.slice(3)) await damage(node.home, files['file-11.bin']);
    expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 4 });
    await expect.poll(async () => (await nodes[3].client.au(AU)).damaged, EVENTUALLY).toEqual([]);
    expect(await nodes[3].read(AU, source.urlOf('file-11.bin'))).toEqual(files['file-11.bin']);
    expect(await nodes[4].client.au(AU)).toMatchObject({
      state: 'damaged',
      damaged: [source.urlOf('file-11.bin')],
    });
    expect((await nodes[0].client.au(AU)).verifiedCopies).toBe(3);
  });

  it('makes every copy whole when each is damaged in a different chunk', async () => {
    await Promise.all(nodes.map((node) => node.restart({ paused: false })));
    for (const [index, node] of nodes.entries()) await damage(node.home, large, (2 * index + 1) * 4 * MIB);
    expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'repaired', repaired: 1 });
    for (const node of nodes) {
      await expect.poll(async () => (await node.client.au(AU)).damaged, EVENTUALLY).toEqual([]);
      await expectWhole(node);
    }
    expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 4, bytesRechecked: 0 });
  });
});
