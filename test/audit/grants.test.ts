import fc from 'fast-check';
import { expect, it } from 'vitest';
import { covers, grantFor } from '../../src/audit/grants.ts';
import { includes, rangesOf, sizeOf, union } from '../../src/audit/ranges.ts';

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);

/** The ordinals granted beyond those proved. Each version has its own URL unless it says otherwise. */
function earned(overrides: object[], proved: number[], options = {}) {
  const versions = overrides.map((override, ordinal): any => ({
    urlKey: `url${ordinal}`,
    ordinal,
    batch: 1,
    length: 1,
    current: true,
    origin: 'source',
    ...override,
  }));
  const grant = grantFor(versions, ({ ordinal }) => proved.includes(ordinal), {
    batchShare: 0.9,
    volatile: [],
    ...options,
  });
  return range(0, versions.length).filter((ordinal) => covers(grant, ordinal) && !proved.includes(ordinal));
}

const times = (count: number, override = {}) => range(0, count).map(() => override);

it('gives the rest of a batch for 90% of it, and not for less', () => {
  expect(earned(times(10), range(0, 9))).toEqual([9]);
  expect(earned(times(100), range(0, 89))).toEqual([]);
  expect(earned(times(10), range(0, 9), { batchShare: 1 })).toEqual([]);
});

it('gives nothing of another batch, or of what came outside any', () => {
  expect(earned([...times(99), { batch: 2 }], range(0, 99))).toEqual([]);
  expect(earned(times(10, { batch: undefined }), range(0, 9))).toEqual([]);
});

it('holds back what the source dates after all that was proved', () => {
  expect(
    earned([...times(18, { sourceDate: 5 }), { sourceDate: 5 }, { sourceDate: 6 }], range(0, 18)),
  ).toEqual([18]);
});

it('does not open the history of a batch for the sliver of it that is still current', () => {
  expect(earned([...times(10), ...times(90, { current: false })], range(0, 9))).toEqual([9]);
});

it("gives a URL's earlier versions, never its later ones", () => {
  const editions = range(0, 3).map((batch) => ({ urlKey: 'same', batch, current: batch === 2 }));
  expect(earned(editions, [1])).toEqual([0]);
});

it('does not take a version that came from peers, or that is dated earlier, for the later one', () => {
  expect(
    earned(
      [{ urlKey: 'same' }, { urlKey: 'same', batch: undefined, origin: 'shelved', current: false }],
      [1],
    ),
  ).toEqual([]);
  expect(
    earned(
      [
        { urlKey: 'same', current: false, sourceDate: 9 },
        { urlKey: 'same', batch: 2, sourceDate: 1 },
      ],
      [1],
    ),
  ).toEqual([]);
});

it('gives nothing for proving empty bodies', () => {
  expect(earned([...times(99, { length: 0 }), {}], range(0, 99))).toEqual([]);
  expect(
    earned(
      [
        { urlKey: 'same', current: false },
        { urlKey: 'same', batch: 2, length: 0 },
      ],
      [1],
    ),
  ).toEqual([]);
});

it('leaves volatile versions out of the share, and does not give them', () => {
  expect(earned(times(100), range(0, 9), { volatile: [[10, 99]] })).toEqual([9]);
});

it('keeps sets of numbers as ranges', () => {
  const numbers = fc.array(fc.nat(60));
  const property = fc.property(numbers, numbers, (a, b) => {
    const both = union(rangesOf(a), rangesOf(b));
    expect(range(0, 62).filter((n) => includes(both, n))).toEqual(
      [...new Set([...a, ...b])].sort((x, y) => x - y),
    );
    expect(sizeOf(both)).toBe(new Set([...a, ...b]).size);
    expect(both).toEqual(rangesOf([...a, ...b]));
  });
  fc.assert(property, { seed: 1 });
});
