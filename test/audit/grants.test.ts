import fc from 'fast-check';
import { expect, it } from 'vitest';
import { covers, grantFor } from '../../src/audit/grants.ts';
import { includes, intersection, rangesOf, sizeOf, union } from '../../src/audit/ranges.ts';

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);

function granted(lengths: number[], proved: number[]) {
  const versions = lengths.map((length, ordinal): any => ({ urlKey: 'same', ordinal, length }));
  const grant = grantFor(versions, ({ ordinal }) => proved.includes(ordinal));
  return range(0, lengths.length).filter((ordinal) => covers(grant, ordinal));
}

it('grants what was proved, and no version beside it, before it or after it', () => {
  const property = fc.property(fc.subarray(range(0, 100)), (proved) => {
    expect(granted(Array(100).fill(1), proved)).toEqual(proved);
  });
  fc.assert(property, { seed: 1, examples: [[range(0, 99)], [[99]]] });
});

it('grants an empty version only to a peer that also proved a body', () => {
  expect(granted([0, 0, 1], [0, 1])).toEqual([]);
  expect(granted([0, 0, 1], [1, 2])).toEqual([1, 2]);
});

it('keeps sets of numbers as ranges', () => {
  const numbers = fc.array(fc.nat(60));
  const property = fc.property(numbers, numbers, (a, b) => {
    const both = union(rangesOf(a), rangesOf(b));
    expect(range(0, 62).filter((n) => includes(both, n))).toEqual(
      [...new Set([...a, ...b])].sort((x, y) => x - y),
    );
    expect(intersection(rangesOf(a), rangesOf(b))).toEqual(rangesOf(a.filter((n) => b.includes(n))));
    expect(sizeOf(both)).toBe(new Set([...a, ...b]).size);
    expect(both).toEqual(rangesOf([...a, ...b]));
  });
  fc.assert(property, { seed: 1 });
});
