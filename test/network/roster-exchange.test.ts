import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { encodeCbor } from '../../src/network/cbor.ts';
import { hashOf, signChange } from '../../src/network/changes.ts';
import { peerIdOf } from '../../src/network/identity.ts';
import { Membership } from '../../src/network/membership.ts';
import { exchangeRosters, rosterService, type RosterReply } from '../../src/network/roster-exchange.ts';
import { newHome, newKey } from './nodes.ts';

/** Two copies of one steward's roster, which can then drift apart. */
async function twoCopies() {
  const [{ dir, key, membership: ours }, spare] = await Promise.all([newHome('a'), newHome('spare')]);
  await copyFile(join(dir, 'roster.json'), join(spare.dir, 'roster.json'));
  const theirs = await Membership.open({ dir: spare.dir, key });
  const { network } = ours.roster;
  const authority = () => ({ network, by: ours.self, under: network, at: 1, peerId: peerIdOf(newKey()) });
  const admission = (name: string) =>
    signChange(key, { type: 'admit', ...authority(), name, steward: false });
  const removal = (keep: string[]) => signChange(key, { type: 'remove', ...authority(), keep });
  const exchange = async () => {
    const sizes: number[] = [];
    await exchangeRosters(ours, async (request) => {
      const reply = await rosterService(theirs).handle(ours.self, request, new AbortController().signal);
      sizes.push(encodeCbor(request).length + encodeCbor(reply).length);
      return reply as RosterReply;
    });
    expect(ours.roster.digest).toBe(theirs.roster.digest);
    return { total: sizes.reduce((sum, size) => sum + size), largest: Math.max(...sizes) };
  };
  return { ours, theirs, admission, removal, exchange };
}

test('among 1,000 members, agreement costs a digest and news a few kilobytes', async () => {
  const { ours, theirs, admission, exchange } = await twoCopies();
  await theirs.merge(Array.from({ length: 999 }, (_, i) => admission(`n${i}`)));
  await exchange();
  expect(ours.members()).toHaveLength(1000);
  expect((await exchange()).total).toBeLessThan(100);

  await ours.merge([admission('ours')]);
  await theirs.merge([admission('theirs')]);
  expect((await exchange()).total).toBeLessThan(8192);
  expect(theirs.members()).toHaveLength(1002);
});

test('a large difference goes across in pages, both ways', async () => {
  const { ours, theirs, removal, exchange } = await twoCopies();
  const keep = Array.from({ length: 13_000 }, (_, i) => hashOf(String(i)));
  for (const side of [ours, theirs]) await side.merge([removal(keep), removal(keep), removal(keep)]);
  expect((await exchange()).largest).toBeLessThan(1.5 * 1024 * 1024);
  expect(ours.roster.changes).toHaveLength(8);
});

test('an exchange with a peer that never agrees comes to an end', async () => {
  const { membership } = await newHome('a');
  let requests = 0;
  await exchangeRosters(membership, async () => (requests++, { buckets: { A: hashOf('never') } }));
  expect(requests).toBe(3);
});
