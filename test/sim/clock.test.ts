import { expect, test } from 'vitest';
import { VirtualClock } from '../../sim/model/clock.ts';
import { SeededRandom } from '../../sim/model/random.ts';

test('timers fire by time, then in the order they were set, unless cancelled', async () => {
  const [clock, random] = [new VirtualClock(), new SeededRandom(1)];
  const timers = Array.from({ length: 500 }, (_, id) => ({ id, at: random.below(50) }));
  const fired: typeof timers = [];
  for (const { id, at } of timers) {
    const cancel = clock.after(at, () => fired.push({ id, at: clock.now() }));
    if (id % 7 === 0) cancel();
  }
  await clock.runFor(40);
  expect(fired).toEqual(timers.filter(({ id, at }) => id % 7 !== 0 && at <= 40).sort((a, b) => a.at - b.at));
});

test('a chain of promises runs to its end before time moves on', async () => {
  const clock = new VirtualClock();
  clock.after(2, () => {});
  const chain = async () => {
    await clock.sleep(1);
    for (let link = 0; link < 1000; link++) await Promise.resolve();
    return clock.now();
  };
  expect(await clock.complete(chain(), 10)).toBe(1);
});

test('work that fails, or never ends, fails the run', async () => {
  const clock = new VirtualClock();
  await expect(clock.complete(new Promise(() => {}), 10)).rejects.toThrow('did not end');
  clock.after(1, () => void Promise.reject(new Error('unawaited')).catch(clock.fail));
  await expect(clock.runFor(10)).rejects.toThrow('unawaited');
});
