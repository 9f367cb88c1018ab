import { expect, it } from 'vitest';
import { readWithWarcio } from '../support/disk.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';

it('resumes a first collection where a killed node left it', async () => {
  const { nodes, source } = await scene(1, smallFiles(3000), { holders: 0 });
  const [node] = nodes;
  source.intercept(() => source.requests.length > 2500);
  const adding = node.run('au', 'add', source.url, '--id', AU);
  await expect
    .poll(async () => (await node.client.au(AU)).resources, { timeout: 60_000 })
    .toBeGreaterThan(2000);
  await node.stop('SIGKILL');
  expect(await adding).toMatchObject({ code: 1, stderr: expect.stringContaining('did not answer') });

  source.intercept(undefined);
  source.requests.length = 0;
  await node.start();
  await node.json(['au', 'add', source.url, '--id', AU]);
  expect(source.requests.length).toBeLessThan(1100);
  expect(await node.holdings(AU)).toEqual(source.expected);
  expect((await readWithWarcio(node.home)).filter(({ type }) => type === 'response')).toHaveLength(3000);
});
