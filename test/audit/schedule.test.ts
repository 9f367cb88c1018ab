import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DAY_MS, DEFAULT_RULES as rules, HOUR_MS } from '../../src/audit/rules.ts';
import { afterTask, newPlan, noteDamage, reinIn, tasksDue } from '../../src/audit/schedule.ts';

function seeded(seed: number) {
  const fractions = fc.sample(fc.noBias(fc.nat(999_999)), { seed, numRuns: 10_000 });
  let next = 0;
  return { fraction: () => fractions[next++ % fractions.length] / 1e6, token: () => '' };
}

it('spreads full polls over half to one and a half intervals', () => {
  const random = seeded(1);
  const plan = newPlan({}, 0, rules, random);
  const days = Array.from(
    { length: 500 },
    () => (afterTask(plan, 'full', { setback: false }, 0, rules, random), plan.due.full / DAY_MS),
  );
  expect([Math.floor(Math.min(...days)), Math.ceil(Math.max(...days))]).toEqual([15, 45]);
});

it('polls within an hour of new content, but once a day when the source changes every minute', () => {
  const random = seeded(2);
  const plan = newPlan({ sync: 0, full: 0 }, 0, rules, random);
  const polls = [];
  for (let now = 0; now < 10 * DAY_MS; now += 60_000) {
    afterTask(plan, 'sync', { setback: false, newContent: true }, now, rules, random);
    if (!tasksDue(plan, now).includes('full')) continue;
    polls.push(now);
    afterTask(plan, 'full', { setback: false }, now, rules, random);
  }
  expect(polls[0]).toBeLessThanOrEqual(HOUR_MS);
  expect(polls).toHaveLength(10);
  polls.slice(1).forEach((at, index) => expect(at - polls[index]).toBeGreaterThanOrEqual(DAY_MS));
});

it('tries again soon after a setback, and ever less often', () => {
  const random = { fraction: () => 0.5, token: () => '' };
  const plan = newPlan({}, 0, rules, random);
  const hours = Array.from(
    { length: 12 },
    () => (afterTask(plan, 'full', { setback: true }, 0, rules, random), plan.due.full / HOUR_MS),
  );
  expect(hours).toEqual([1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 720, 720]);
});

it('does not wait years after the clock was set back', () => {
  const random = seeded(3);
  const plan = newPlan({ sync: 1e12, full: 1e12 }, 1e12, rules, random);
  expect(reinIn(plan, 0, rules, random)).toBe(true);
  expect(plan.due.full).toBeLessThanOrEqual(rules.pollIntervalMs);
  expect(reinIn(plan, 0, rules, random)).toBe(false);
});

it('repairs new damage at once, though older damage has resisted for long', () => {
  const random = seeded(4);
  const plan = newPlan({ sync: 0, full: 0 }, 0, rules, random);
  noteDamage(plan, 1, 0);
  for (let tries = 0; tries < 10; tries++) afterTask(plan, 'repair', { setback: true }, 0, rules, random);
  noteDamage(plan, 1, 1);
  expect(tasksDue(plan, 1)).toEqual([]);
  noteDamage(plan, 2, 1);
  expect(tasksDue(plan, 1)).toEqual(['repair']);
});
