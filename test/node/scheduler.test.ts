import { expect, it, onTestFinished, vi } from 'vitest';
import { DAY_MS, DEFAULT_RULES, HOUR_MS, MINUTE_MS } from '../../src/audit/rules.ts';
import { Scheduler } from '../../src/node/scheduler.ts';
import { Brief } from '../../src/store/brief.ts';
import { blankSummary } from '../../src/store/rows.ts';

it('runs each of many saved plans when it falls due, however far off that was', async () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const dueAt = new Map(Array.from({ length: 450 }, (_, n) => [`au-${n}`, 1000 + n * 5 * MINUTE_MS]));
  const entries = new Map(
    [...dueAt.keys()].map((id) => {
      const brief = new Brief({ ...blankSummary(), id });
      const archive = { brief, summary: brief.summary };
      return [id, { archive, summary: brief.summary, standing: { state: 'safe' } }];
    }),
  );
  const planOf = (id) => ({ due: { sync: HOUR_MS, full: dueAt.get(id), local: 20 * DAY_MS }, setbacks: {} });
  const lateMs: [string, number][] = [];
  const scheduler = new Scheduler({
    store: { archives: () => [...entries.values()].map(({ archive }) => archive) },
    board: { current: async () => ({ reach: { hasHome: true } }), entry: (id) => entries.get(id) },
    notes: { getMany: async (ids) => ids.map(planOf), put: async () => {} },
    rules: DEFAULT_RULES,
    quietHours: [],
    follows: () => false,
    isBusy: () => false,
    async run(id, task) {
      lateMs.push([id, Date.now() - dueAt.get(id)!]);
      await scheduler.ended(entries.get(id)!.archive as any, task, { setback: false });
    },
  } as any);
  scheduler.start();
  await vi.advanceTimersByTimeAsync(2 * DAY_MS);
  scheduler.stop();
  expect(lateMs.map(([id]) => id)).toEqual([...dueAt.keys()]);
  expect(lateMs.filter(([, ms]) => ms < 0 || ms > MINUTE_MS)).toEqual([]);
});
