import { once } from 'node:events';
import { cp, mkdir, readdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { checkConfig } from '../../src/api/config-check.ts';
import { backup, recover } from '../../src/node/recovery/kit.ts';
import { Client, connect, start } from '../../src/index.ts';
import { ownerToken } from '../api/calls.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';

it('acts on the copy of a running node, and never on the node', async () => {
  const { network, nodes, source } = await scene(1, smallFiles(3));
  const [node] = nodes;
  const home = join(network.root, 'copy');
  await cp(node.home, home, { recursive: true });
  await rm(join(home, 'catalog'), { recursive: true });
  const stray = new Client({ url: node.client.url, token: ownerToken(node), home });
  await expect(stray.removeAu(AU, { purge: true })).rejects.toThrow('another home');
  await expect(start({ home })).rejects.toThrow('whose node is running');
  await expect(checkConfig({ home })).rejects.toThrow('whose node is running');

  const copy = await connect({ home });
  try {
    await copy.client.removeAu(AU, { purge: true });
    expect((await copy.client.status()).aus).toEqual([]);
  } finally {
    await copy.close();
  }
  expect(await node.holdings(AU)).toEqual(source.expected);
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed', repaired: 0 });
});

async function command<T>(home: string, work: (client: Client) => Promise<T>): Promise<T> {
  const connection = await connect({ home });
  return work(connection.client).finally(() => connection.close());
}

it.each(['link', 'depot'])(
  'only reads a %s that notes no home, from a home that may be a copy',
  async (kind) => {
    const { network, nodes, source } = await scene(1, smallFiles(3));
    const [node] = nodes;
    const [home, disk] = [join(network.root, 'copy'), join(network.root, 'disk')];
    await node.stop();
    if (kind === 'link') {
      await rename(join(node.home, 'segments'), disk);
      await symlink(disk, join(node.home, 'segments'));
    } else {
      await mkdir(disk);
      await node.configure({ depots: { name: 'shelf', path: disk } });
      await command(node.home, (client) => client.offload());
    }
    // As 0.1.0 left them.
    for (const folder of [node.home, disk]) await rm(join(folder, 'quorate-home'), { force: true });
    await cp(node.home, home, { recursive: true });
    // Every opening clears the scratch folder.
    const kept = async () => (await readdir(disk, { recursive: true })).filter((name) => name !== 'scratch');
    const stored = await kept();

    expect((await command(home, (client) => client.status())).aus).toHaveLength(1);
    await expect(command(home, (client) => client.removeAu(AU, { purge: true }))).rejects.toThrow(
      'may be a copy',
    );
    await expect(command(home, (client) => client.offers())).rejects.toThrow('does not speak');
    expect(await kept()).toEqual(stored);
    expect(await (await node.start()).holdings(AU)).toEqual(source.expected);
    expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed', repaired: 0 });
  },
);

it('takes a kit that is tried beside its node for a copy', async () => {
  const { network, nodes } = await scene(1, smallFiles(1));
  const [home, file] = [join(network.root, 'trial'), join(network.root, 'kit.json')];
  await backup({ home: nodes[0].home, file });
  await recover({ home, file });
  await expect(start({ home })).rejects.toThrow('whose node is running');
  await expect(command(home, (client) => client.offers())).rejects.toThrow('does not speak');
});

it('sends no command for a copy to a node that answers for any home, as one of 0.1.0 does', async () => {
  const { network, nodes } = await scene(1, smallFiles(1));
  const [node] = nodes;
  const old = createServer((_, response) => response.end('{}')).listen(0, '127.0.0.1');
  onTestFinished(() => void old.close());
  await once(old, 'listening');
  const url = `http://127.0.0.1:${(old.address() as AddressInfo).port}`;
  await writeFile(join(node.home, 'running.json'), JSON.stringify({ url, pid: process.pid }));
  await rm(join(node.home, 'quorate-home'));
  const home = join(network.root, 'copy');
  await cp(node.home, home, { recursive: true, filter: (path) => !path.endsWith('catalog') });
  const urlOf = (client: Client) => Promise.resolve(client.url);
  expect(await command(node.home, urlOf)).toBe(url);
  await expect(command(home, urlOf)).rejects.toThrow('whose node is running');
  await expect(start({ home })).rejects.toThrow('whose node is running');
});
