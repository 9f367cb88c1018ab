// A copy of a home must not reach its original, and a home that was moved or restored must go on working.
import { mkdir, readdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { run, TestNode, type TestNetwork } from '../support/nodes.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';

const PURGE = ['au', 'remove', AU, '--purge'];

async function copyOf(network: TestNetwork, { home }: TestNode, name: string, flags = '-a') {
  const copy = new TestNode(name, join(network.root, name));
  network.nodes.push(copy);
  expect((await run('cp', [flags, home, copy.home])).code).toBe(0);
  return copy;
}

const errorOf = async (node: TestNode, args: string[]) => (await node.json(args, 1)).error;

async function expectWhole(node: TestNode, expected: object) {
  expect(await node.holdings(AU)).toEqual(expected);
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed', repaired: 0 });
}

/** As if the home that wrote the records in these folders were on a machine that this one cannot see. */
async function comeFromElsewhere(...folders: string[]) {
  for (const path of folders.map((folder) => join(folder, 'quorate-home'))) {
    const record = JSON.parse(await readFile(path, 'utf8'));
    await rm(path);
    await writeFile(path, JSON.stringify({ ...record, host: 'elsewhere', home: '/absent/quorate' }));
  }
}

it('tells no peer of a purge in a copy', async () => {
  const { network, nodes, source } = await scene(2, smallFiles(3));
  const [node, peer] = nodes;
  await node.client.poll(AU);
  const copy = await copyOf(network, node, 'copy');
  await rm(join(copy.home, 'catalog'), { recursive: true });
  expect((await errorOf(copy, ['health'])).message).toContain('No node answers');

  // With the original stopped, all that the peer hears comes from the copy.
  await node.stop();
  const kept = async () =>
    (await run('sh', ['-c', 'cat "$0"/peer-journals/*.log | cksum', peer.home])).stdout.toString();
  const before = await kept();
  await copy.json(PURGE);
  expect(await copy.json(['au', 'list'])).toEqual([]);
  expect((await errorOf(copy, ['offers'])).message).toContain('does not speak to the other members');
  expect(await kept()).toBe(before);
  await expectWhole(await node.start(), source.expected);
});

it('keeps a copy from the volume that its link leads to, until the original is gone', async () => {
  const { network, nodes, source } = await scene(1, smallFiles(3));
  const [node] = nodes;
  const disk = join(network.root, 'disk');
  await node.stop();
  await rename(join(node.home, 'segments'), disk);
  await symlink(disk, join(node.home, 'segments'));
  await node.start();
  const copy = await copyOf(network, node, 'copy');
  expect((await errorOf(copy, PURGE)).message).toContain(`the home ${node.home}`);
  await expectWhole(node, source.expected);
  await node.stop();
  for (const command of [['reclaim'], ['take-over'], ['config', 'check']])
    expect((await errorOf(copy, command)).remedy).toContain('rename or delete');

  await rename(node.home, `${node.home}.old`);
  await expectWhole(await copy.start(), source.expected);
  const former = new TestNode('former', `${node.home}.old`);
  expect((await errorOf(former, PURGE)).message).toContain(`the home ${copy.home}`);
});

it('refuses a copy that is made of hard links', async () => {
  const { network, nodes, source } = await scene(1, smallFiles(3));
  const [node] = nodes;
  await node.stop();
  const copy = await copyOf(network, node, 'copy', '-al');
  expect((await errorOf(copy, PURGE)).message).toContain('hard links');
  await expectWhole(await node.start(), source.expected);
});

it("keeps a copy from the original's depot, and gives it to a home from another machine on the operator's word", async () => {
  const { network, nodes, source } = await scene(1, smallFiles(3));
  const [node] = nodes;
  const shelf = join(network.root, 'shelf');
  await mkdir(shelf);
  await node.configure({ depots: { name: 'shelf', path: shelf } });
  await (await node.restart()).client.offload();
  await node.stop();
  const shelved = await readdir(shelf, { recursive: true });
  const [copy, heir] = [await copyOf(network, node, 'copy'), await copyOf(network, node, 'heir')];
  for (const command of [PURGE, ['reclaim']])
    expect((await errorOf(copy, command)).message).toContain(`the home ${node.home}`);

  const [kit, trial] = [join(network.root, 'kit.json'), new TestNode('trial', join(network.root, 'trial'))];
  await node.json(['backup', kit]);
  await trial.json(['recover', kit]);
  expect((await errorOf(trial, ['reclaim'])).message).toContain(`the home ${node.home}`);

  await comeFromElsewhere(shelf, heir.home);
  await heir.start();
  expect((await errorOf(heir, ['offload'])).remedy).toContain('quorate take-over');
  expect(await readdir(shelf, { recursive: true })).toEqual(shelved);
  await heir.json(['take-over']);
  await heir.client.offload();
  await expectWhole(heir, source.expected);
});
