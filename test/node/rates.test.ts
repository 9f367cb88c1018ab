import { expect, it, onTestFinished, vi } from 'vitest';
import { start } from '../../src/index.ts';
import { Throttle } from '../../src/throttle.ts';
import { bytesOf, damage, MIB } from '../support/disk.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';

// test/store/shares.test.ts shows that a throttle keeps its rate. This shows that the bytes go through one.
it('passes collection, hashing and repairs through the limits on rate', async () => {
  const files = { ...smallFiles(20), 'large.bin': bytesOf('large', 5 * MIB) };
  const total = Object.values(files).reduce((sum, { length }) => sum + length, 0);
  const { nodes, source } = await scene(2, files, { holders: 1 });
  await nodes[1].stop();
  await nodes[1].configure({ networkMiBPerSecond: 1000, diskMiBPerSecond: 1000, logLevel: 'silent' });
  const node = await start({ home: nodes[1].home, paused: true });
  onTestFinished(() => node.stop());
  const pass = vi.spyOn(Throttle.prototype, 'pass');
  onTestFinished(() => pass.mockRestore());
  const limitedDuring = async (work: Promise<unknown>) => {
    await work;
    const bytes = pass.mock.calls.reduce(
      (sum, [count], call) => sum + ((pass.mock.contexts[call] as Throttle).isLimited ? count : 0),
      0,
    );
    pass.mockClear();
    return bytes;
  };

  expect(await limitedDuring(node.client.addAu({ url: source.url, id: AU }))).toBeGreaterThan(total);
  expect(await limitedDuring(node.client.poll(AU))).toBeGreaterThan(total);
  await source.stop();
  await damage(nodes[1].home, files['large.bin'], 100);
  expect(await limitedDuring(node.client.poll(AU, { kind: 'local' }))).toBeGreaterThan(total + 4 * MIB);
});
