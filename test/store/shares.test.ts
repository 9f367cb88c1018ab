import { expect, it, onTestFinished, vi } from 'vitest';
import { Shares } from '../../src/store/shares.ts';
import { Throttle } from '../../src/throttle.ts';

async function orderOf(slots: number, owners: (string | undefined)[]) {
  const shares = new Shares(slots, new Throttle());
  const order: string[] = [];
  await Promise.all(
    owners.map((owner) => shares.run(owner, 1000, async () => void order.push(owner ?? 'own'))),
  );
  return order;
}

it('serves a peer that has used little ahead of a flood that came first', async () => {
  const order = await orderOf(2, [...Array<string>(20).fill('flood'), 'honest', 'honest']);
  expect(order.lastIndexOf('honest')).toBeLessThan(5);
});

it("keeps half for the node's own work, however many peers ask", async () => {
  const peers = Array.from({ length: 40 }, (_, n) => `peer${n}`);
  const order = await orderOf(4, [...peers, ...Array<undefined>(10).fill(undefined)]);
  expect(order.lastIndexOf('own')).toBeLessThan(26);
});

it('holds work to the disk rate', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const shares = new Shares(2, new Throttle(1000));
  let done = 0;
  for (let task = 0; task < 10; task++) void shares.run(undefined, 500, async () => done++);
  await vi.advanceTimersByTimeAsync(2100);
  expect(done).toBe(5);
});

it('has a heavy user give way to a pass that is under way', async () => {
  const shares = new Shares(2, new Throttle());
  await shares.run('flood', 2 ** 30, async () => {});
  const order: string[] = [];
  const honest = shares.pass('honest', undefined, async () => {
    await new Promise(setImmediate);
    order.push('honest');
  });
  await Promise.all([honest, shares.pass('flood', undefined, async () => order.push('flood'))]);
  expect(order).toEqual(['honest', 'flood']);
});
