import { signerOf } from '../../src/node/cryptography.ts';
import { Home } from '../../src/node/home.ts';
import { readKey } from '../../src/node/init.ts';
import { Store } from '../../src/store/store.ts';
import type { TestNode } from './nodes.ts';

/** Stops the node, and opens its store in this process. */
export async function storeOf(node: TestNode) {
  await node.stop();
  const home = new Home(node.home);
  return Store.open({
    catalogPath: home.catalog,
    volumePath: home.volume,
    minFreeBytes: 0,
    signer: signerOf(readKey(home), node.peerId),
  });
}
