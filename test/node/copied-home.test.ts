import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checkConfig } from '../../src/api/config-check.ts';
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
