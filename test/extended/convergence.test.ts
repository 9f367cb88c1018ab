import { setTimeout as sleep } from 'node:timers/promises';
import { stat } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { bytesOf, flipBit, MIB, segmentsIn } from '../support/disk.ts';
import { TestNetwork } from '../support/nodes.ts';
import { BRISK, collect, smallFiles, sourceOf } from '../support/scene.ts';

const SEED = Number(process.env.SEED ?? 1);
const HOLDERS = { north: [0, 1, 2, 3, 6], south: [2, 3, 4, 5, 6], all: [0, 1, 2, 3, 4, 5, 6] };
const TAMPER_ALARMS = /"outcome":"alarm"|peer-changed|coordinated-change|unverified-update|displaced/;
const settings = {
  audit: {
    ...BRISK.audit,
    syncInterval: '3s',
    pollInterval: '12s',
    sampledInterval: '8s',
    localInterval: '15s',
    soon: '2s',
    promptGap: '5s',
    silence: '60s',
  },
};

it('converges by itself through rot, a changing source, an outage and a late joiner', async () => {
  const dice = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed: SEED, numRuns: 5000 });
  const roll = (below: number) => dice.pop()! % below;
  const network = await TestNetwork.start(6, settings, { paused: false });
  onTestFinished(() => network.close());
  const { nodes } = network;
  const aus = await Promise.all(
    Object.entries(HOLDERS).map(async ([id, holders]) => {
      const source = await sourceOf({ ...smallFiles(60, id), 'large.bin': bytesOf(id, 5 * MIB) });
      onTestFinished(() => source.stop());
      await collect(
        holders.flatMap((index) => nodes[index] ?? []),
        source,
        { id },
      );
      return { id, holders, source };
    }),
  );
  const states = () =>
    Promise.all(nodes.map(async ({ client }) => (await client.status()).aus.map(({ state }) => state)));
  const safe = () =>
    nodes.map((_, index) => aus.filter(({ holders }) => holders.includes(index)).map(() => 'safe'));
  await expect.poll(states, { timeout: 120_000, interval: 500 }).toEqual(safe());
  // A version that only one node ever saw has no other copy to be repaired from, so rot keeps to what is here by now.
  const rotten = await Promise.all(
    nodes.map(async (node) =>
      Promise.all(
        (await segmentsIn(node.home)).map(async (path) => ({ path, size: (await stat(path)).size })),
      ),
    ),
  );

  for (let step = 0; step < 80; step++) {
    const { id, source } = aus[roll(aus.length)];
    const path = `${id}-${roll(70)}.bin`;
    if (roll(5) === 0) source.remove(path);
    else source.put(roll(3) === 0 ? `${id}-0.bin` : path, bytesOf(`step ${roll(40)}`, 200));
    if (step % 2 === 0) {
      const segments = rotten[roll(rotten.length)];
      const { path: segment, size } = segments[roll(segments.length)];
      await flipBit(segment, roll(size));
    }
    if (step === 10) await nodes[3].stop('SIGKILL');
    if (step === 55) await nodes[3].start({ paused: false });
    if (step === 35) {
      const joiner = await network.admit(await (await network.make(settings)).start({ paused: false }));
      for (const each of aus) await collect([joiner], each.source, { id: each.id });
    }
    await sleep(500);
  }

  // Each node must have been through a full poll of its own since the last fault, with nobody asking it to.
  const calmAt = Date.now();
  const hasPolled = (log: string, id: string) =>
    log
      .split('\n')
      .some(
        (line) =>
          line.includes(`"au":"${id}","kind":"full","outcome":"agreed"`) &&
          JSON.parse(line).time > calmAt + 3000,
      );
  for (const { id, holders, source } of aus) {
    for (const node of holders.map((index) => nodes[index])) {
      await expect
        .poll(() => hasPolled(node.log, id), {
          timeout: 180_000,
          interval: 500,
          message: `seed ${SEED}: ${node.name} ${id}`,
        })
        .toBe(true);
      expect(await node.holdings(id)).toEqual(source.expected);
    }
  }
  await expect.poll(states, { timeout: 120_000, interval: 500 }).toEqual(safe());
  for (const node of nodes) {
    expect(await node.client.alarms()).toEqual([]);
    expect(node.log).not.toMatch(TAMPER_ALARMS);
    for (const { id } of aus.filter(({ holders }) => holders.includes(nodes.indexOf(node)))) {
      expect(await node.client.poll(id, { kind: 'local' }), `${node.name} ${id}`).toMatchObject({
        outcome: 'agreed',
      });
    }
  }
  const repairs = nodes
    .flatMap(({ log }) => [...log.matchAll(/"repaired":(\d+)/g)])
    .reduce((sum, [, count]) => sum + Number(count), 0);
  expect(repairs).toBeGreaterThan(5);
  console.log(
    `seed ${SEED}: ${repairs} versions repaired, in ${nodes.flatMap(({ log }) => log.match(/"polled"/g) ?? []).length} polls`,
  );
});
