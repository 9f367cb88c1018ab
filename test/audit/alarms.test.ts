import { expect, it } from 'vitest';
import { sift } from '../../src/audit/alarms.ts';

const alarm = {
  kind: 'peer-changed' as const,
  urlKey: 'u',
  peers: ['a'],
  ours: 'x',
  theirs: 'y',
  raisedAt: 1,
  nonce: 'n',
};
const resolved = { ...alarm, closed: { at: 2, by: 'operator' as const } };

it('keeps a resolved dispute closed, but not against another peer or other bytes', () => {
  expect(sift([alarm], [resolved]).open).toEqual([]);
  for (const other of [
    { ...alarm, peers: ['a', 'b'] },
    { ...alarm, theirs: 'z' },
  ])
    expect(sift([other], [resolved]).fresh).toEqual([other]);
});
