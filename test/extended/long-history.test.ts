import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { urlKeyOf } from '../../src/store/digests.ts';
import { PAGE, textOf, timeOf, warcOf } from '../exchange/histories.ts';
import { concat, response, SITE } from '../exchange/warcs.ts';
import { segmentsIn } from '../support/disk.ts';
import { TestNetwork } from '../support/nodes.ts';
import { AU, EVENTUALLY } from '../support/scene.ts';

const CAPTURES = 5200;
const LEAN = { nodeArgs: ['--max-old-space-size=256'] };

/** So many come before the long history that the first page of an inventory ends in the middle of it. */
function otherPages() {
  const pages = [];
  for (let number = 0; pages.length < 1995; number++)
    if (urlKeyOf(SITE + number) < urlKeyOf(PAGE)) pages.push(response(String(number), 'the same for all'));
  return pages;
}

it('imports, hands on, rebuilds and repairs thousands of captures of one URL in a small heap', async () => {
  const network = await TestNetwork.start(2, {}, LEAN);
  onTestFinished(() => network.close());
  const [node, peer] = network.nodes;
  const [path, others] = [join(network.root, 'crawl.warc'), otherPages()];
  const versions = CAPTURES + others.length;
  await writeFile(path, concat([warcOf('shuffled', CAPTURES), ...others]));
  expect(await node.client.importFiles(AU, { path })).toMatchObject({ updated: CAPTURES - 1, failed: 0 });
  const history = await node.client.history(AU, PAGE);
  expect(history.map(({ at }) => at)).toEqual(Array.from({ length: CAPTURES }, (_, index) => timeOf(index)));

  await node.client.changeAu(AU, { open: true, offered: true });
  await expect.poll(() => peer.client.offers(), EVENTUALLY).toHaveLength(1);
  expect(await peer.client.takeAu(AU)).toMatchObject({ failed: 0 });
  expect(await peer.client.history(AU, PAGE)).toEqual(history);
  expect(await node.client.poll(AU)).toMatchObject({ votes: 1, unrepaired: 0 });

  await node.stop('SIGKILL');
  await rm(join(node.home, 'catalog'), { recursive: true });
  for (const segment of await segmentsIn(node.home, 'content')) await rm(segment);
  await node.start(LEAN);
  expect(await node.client.poll(AU)).toMatchObject({ repaired: versions, unrepaired: 0 });
  expect(await node.client.history(AU, PAGE)).toEqual(history);
  expect(String(await node.read(AU, PAGE, timeOf(1234)))).toBe(textOf(1234));
});
