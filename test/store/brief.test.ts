import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyToLedger } from '../../src/audit/ledger.ts';
import { pack, unpack } from '../../src/packed.ts';
import { Brief, KEPT_WHOLE } from '../../src/store/brief.ts';
import { blankSummary, type Summary } from '../../src/store/rows.ts';

const text = fc.string({ unit: 'grapheme' });
const time = fc.integer({ min: 0, max: 2 ** 45 });
const key = text.filter((each) => each !== '__proto__');
const summaries = fc
  .record({
    id: text,
    title: fc.option(text, { nil: undefined }),
    source: text,
    in: fc.option(text, { nil: undefined }),
    open: fc.boolean(),
    bytes: fc.maxSafeNat(),
    definedAt: time,
    // Many shapes, so that those which can be shared run out.
    kbart: fc.dictionary(fc.stringMatching(/^[a-z]{1,9}$/), text),
    syncState: fc.dictionary(key, fc.oneof(text, time, fc.double({ min: 0.1, max: 9, noNaN: true }))),
    segments: fc.dictionary(key, fc.maxSafeNat()),
    grants: fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', 'd', 'e'), fc.nat(50))),
  })
  .map(({ grants, ...fields }): Summary => {
    const summary = { ...blankSummary(), ...fields };
    for (const [peer, ordinal] of grants)
      applyToLedger(summary.ledger, {
        type: 'grant',
        peer,
        grant: { proved: [[ordinal, ordinal]], inherited: [] },
      });
    return summary;
  });

it('gives back records that have the same keys, whatever those are', () => {
  const alarms = [{ 'peer-changed': 1 }, { 'peer-changed': 2 }];
  expect(unpack(pack(alarms))).toEqual(alarms);
});

it('gives back every summary as it was, after others have taken its place', () => {
  const all = fc.sample(summaries, { seed: 1, numRuns: 6 * KEPT_WHOLE });
  const briefs = all.map((summary) => new Brief(summary));
  for (let pass = 0; pass < 2; pass++) {
    for (const [index, { summary }] of briefs.slice(0, -KEPT_WHOLE).entries()) {
      expect(summary).not.toBe(all[index]);
      expect(summary).toEqual(all[index]);
    }
  }
});
