import { expect, it } from 'vitest';
import { bytesOf, damage, MIB } from '../support/disk.ts';
import { flood } from '../support/flood.ts';
import { AU, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';

it('finishes honest polls while one member floods invitations and stalls as a voter', async () => {
  const files: Record<string, Buffer> = { ...smallFiles(30), 'large.bin': bytesOf('large', 20 * MIB) };
  const { nodes, source } = await scene(4, files, { settings: { audit: { patience: '24s' } } });
  const honest = nodes.slice(0, 3);
  await nodes[0].client.poll(AU);
  await source.stop();
  const flooding = await flood(nodes[3], honest, [AU], { abandon: true });
  await damage(nodes[0].home, files['file-1.bin']);
  expect(await nodes[0].client.poll(AU)).toMatchObject({
    outcome: 'repaired',
    votes: 2,
    absent: [{ peer: 'node3' }],
  });
  await expect.poll(() => flooding.counts.declined, EVENTUALLY).toBeGreaterThan(0);
  expect(await nodes[1].client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2 });
  await flooding.stop();
  expect(flooding.counts.started).toBeLessThanOrEqual(3 * 200);
  for (let count = 0; count < 20; count++) expect((await nodes[2].client.poll(AU)).votes).toBe(2);
});
