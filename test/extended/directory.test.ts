import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { checkAtScale } from '../network/directory-scale.ts';

function heapMiB() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
  return Math.round(process.memoryUsage().heapUsed / 2 ** 20);
}

test('1,000 members, 100,000 AUs on offer and a million holdings are learnt in full and fit modest memory', async () => {
  const { world, late, timed, figures } = await checkAtScale({ holdingsEach: 902, offers: 100_000 });
  const before = heapMiB();
  const restarted = await timed('open', () => world.open(1, late.rows));
  for (let au = 0; au < 1000; au++) restarted.directory.holders(`journal-${au}`);
  expect((await restarted.refresh()).bytes).toBeLessThan(200);
  const directoryMiB = heapMiB() - before;
  const storedMiB = Math.round([...late.rows.values()].reduce((sum, row) => sum + row.length, 0) / 2 ** 20);
  console.log(JSON.stringify({ ...figures, directoryMiB, storedMiB }));
  expect(directoryMiB).toBeLessThan(200);
});
