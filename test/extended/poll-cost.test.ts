import { expect, it } from 'vitest';
import { bytesOf, damage } from '../support/disk.ts';
import { AU, scene } from '../support/scene.ts';

const VOTERS = 4;
const LENGTH = 80;

it.each([100, 100_000])('keeps votes small with %i resources', async (count) => {
  const all = bytesOf('all', count * LENGTH);
  const files = Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`${n}.bin`, all.subarray(n * LENGTH, (n + 1) * LENGTH)]),
  );
  const { nodes, source } = await scene(VOTERS + 1, files);
  await source.stop();
  const agreeing = await nodes[0].client.poll(AU);
  expect(agreeing).toMatchObject({ outcome: 'agreed', votes: VOTERS, bytesHashed: all.length });
  expect(agreeing.voteBytes / VOTERS).toBeLessThanOrEqual(4 * 1024);

  await damage(nodes[0].home, files['42.bin']);
  const repairing = await nodes[0].client.poll(AU);
  expect(repairing).toMatchObject({ outcome: 'repaired', repaired: 1, bytesHashed: all.length });
  const added = (repairing.voteBytes + repairing.repairBytes - agreeing.voteBytes) / VOTERS;
  expect(added).toBeLessThanOrEqual(64 * 1024);
  console.log(
    `${count} resources: ${agreeing.voteBytes / VOTERS} bytes for each voter, and ${added} more with one damaged`,
  );

  await Promise.all(nodes.slice(3).map((node) => node.stop()));
  expect(await nodes[0].client.poll(AU)).toMatchObject({ votes: 2, bytesHashed: all.length });
});
