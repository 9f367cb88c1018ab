import { createPrivateKey } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hashOf, signChange, type Change, type SignedChange } from '../../src/network/changes.ts';
import { peerIdOf } from '../../src/network/identity.ts';
import { Roster } from '../../src/network/roster.ts';

// Fixed keys, since ids break ties and a seed must give the same history on every run.
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');
const actors = 'abcdef'.split('').map((name) => {
  const der = Buffer.concat([PKCS8_HEADER, Buffer.alloc(32, name)]);
  const key = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
  return { name, key, id: peerIdOf(key) };
});
type Actor = (typeof actors)[number];
const [a, b, c, d, e] = actors as [Actor, Actor, Actor, Actor, Actor];

const founding = signChange(a.key, { type: 'found', by: a.id, at: 1, name: 'a', nonce: '' });
const network = hashOf(founding.text);
const founded = Roster.of(network, [founding]);

const signedIn = (roster: Roster) => roster.changes.map((change) => change.signed);
const union = (...rosters: Roster[]) => rosters.reduce((all, each) => all.merge(signedIn(each)));
const names = (roster: Roster) => [...roster.members.values()].map((member) => member.name).sort();
const outcome = (roster: Roster) => [roster.digest, [...roster.members.values()]];

function authority(roster: Roster, by: Actor, at: number) {
  return { network, by: by.id, under: roster.stewardshipOf(by.id)?.id ?? network, at };
}

function admit(roster: Roster, by: Actor, whom: Actor, { steward = false, name = whom.name, at = 10 } = {}) {
  return roster.merge([
    signChange(by.key, { type: 'admit', ...authority(roster, by, at), peerId: whom.id, name, steward }),
  ]);
}

function remove(roster: Roster, by: Actor, whom: Actor, { keep = roster.workOf(whom.id), at = 10 } = {}) {
  return roster.merge([
    signChange(by.key, { type: 'remove', ...authority(roster, by, at), peerId: whom.id, keep }),
  ]);
}

function locate(roster: Roster, who: Actor, port: number, at: number) {
  const addresses = [`/ip4/127.0.0.1/tcp/${port}`];
  return roster.merge([signChange(who.key, { type: 'locate', network, by: who.id, at, addresses })]);
}

const withStewardB = admit(founded, a, b, { steward: true });

test('a removed steward keeps those it admitted, and nothing that it backdates counts', () => {
  const before = admit(withStewardB, b, c);
  const backdated = remove(admit(admit(before, b, d, { steward: true, at: 0 }), d, e, { at: 0 }), b, c, {
    at: 0,
  });
  expect(names(backdated)).toEqual(['a', 'b', 'd', 'e']);
  expect(names(union(remove(before, a, b), backdated))).toEqual(['a', 'c']);
});

test('a removed steward cannot strike back at a senior remover, even through a steward it makes up', () => {
  const before = admit(admit(withStewardB, a, c, { steward: true, at: 20 }), b, e);
  const revenge = remove(remove(before, c, b, { keep: [], at: 0 }), c, a, {
    keep: before.workOf(a.id).slice(2),
    at: 0,
  });
  const byProxy = remove(admit(before, c, d, { steward: true, at: 0 }), d, b, { keep: [], at: 0 });
  expect(names(union(remove(before, b, c), revenge, byProxy))).toEqual(['a', 'b', 'e']);
});

test('of two stewards that remove each other, the senior stays', () => {
  expect(names(union(remove(withStewardB, b, a, { at: 0 }), remove(withStewardB, a, b)))).toEqual(['a']);
});

test('the founder can be removed, and those whom it removed stay out', () => {
  const before = remove(admit(admit(withStewardB, a, c), a, d), a, d);
  expect(names(union(remove(before, b, a), admit(before, a, e), admit(withStewardB, b, d)))).toEqual([
    'b',
    'c',
  ]);
});

test('a name given out twice still picks out one member each', () => {
  const roster = union(
    admit(withStewardB, a, c, { name: 'x', at: 11 }),
    admit(withStewardB, b, d, { name: 'X', at: 12 }),
  );
  expect(names(roster)).toEqual([`X~${d.id.slice(-8)}`, 'a', 'b', 'x']);
});

test('the latest addresses replace the earlier ones, which are not kept', () => {
  const roster = union(locate(founded, a, 2, 20), locate(founded, a, 1, 10));
  expect(roster.members.get(a.id)?.addresses).toEqual(['/ip4/127.0.0.1/tcp/2']);
  expect(roster.changes).toHaveLength(2);
});

test('forged, foreign, unauthorised and malformed changes are left out', () => {
  const roster = admit(founded, a, b);
  const plainAdmission = roster.changes[1]!;
  const body = {
    type: 'admit',
    network,
    by: a.id,
    under: network,
    at: 1,
    peerId: c.id,
    name: 'c',
    steward: true,
  } as const;
  const location = { type: 'locate', network, by: b.id, at: 1, addresses: [] as string[] } as const;
  const good = signChange(a.key, body);
  const bad: SignedChange[] = [
    signChange(c.key, body),
    signChange(c.key, { ...body, by: c.id }),
    signChange(b.key, { ...body, by: b.id, under: plainAdmission.id }),
    signChange(a.key, { ...body, network: hashOf('another') }),
    signChange(c.key, { type: 'found', by: c.id, at: 0, name: 'c', nonce: '' }),
    signChange(a.key, location),
    signChange(b.key, { ...location, network: hashOf('another') }),
    signChange(c.key, { ...location, by: c.id }),
    { ...good, text: good.text.replace('"c"', '"z"') },
    { ...good, text: '{' },
  ];
  expect(roster.merge(bad)).toBe(roster);
  expect(names(roster.merge([...bad, good]))).toEqual(['a', 'b', 'c']);
});

const actor = fc.constantFrom(...actors);
const step = fc.record({
  action: fc.constantFrom('admit', 'appoint', 'appoint', 'remove', 'remove', 'locate', 'hear'),
  by: fc.nat(),
  whom: actor,
  at: fc.nat(5),
});

const history = fc.array(step, { minLength: 8, maxLength: 24 });

/** Each actor's view after acting on it, with wrong clocks and only occasional news from the others. */
function viewsAfter(steps: typeof history extends fc.Arbitrary<infer Steps> ? Steps : never) {
  const view = new Map(actors.map((each) => [each, withStewardB]));
  for (const { action, by: pick, whom, at } of steps) {
    const stewards = actors.filter((each) => view.get(each)!.stewardshipOf(each.id));
    const by = stewards[pick % stewards.length] ?? a;
    const roster = view.get(by)!;
    if (action === 'remove') view.set(by, by === whom ? roster : remove(roster, by, whom, { at }));
    else if (action === 'locate') view.set(by, locate(roster, by, pick % 100, at));
    else if (action !== 'hear') view.set(by, admit(roster, by, whom, { steward: action === 'appoint', at }));
    if (action === 'hear' || action === 'appoint') view.set(whom, union(view.get(whom)!, view.get(by)!));
  }
  return [...view.values()];
}

const settings = { seed: 2027, numRuns: 60 };
const shuffled = <T>(items: T[], order: Iterator<number>) =>
  items
    .map((item) => ({ item, rank: order.next().value }))
    .sort((x, y) => x.rank - y.rank)
    .map(({ item }) => item);

test('neither the order nor the repetition of merges changes the roster', () => {
  fc.assert(
    fc.property(history, fc.infiniteStream(fc.noBias(fc.nat())), (steps, order) => {
      const rosters = viewsAfter(steps);
      const all = union(...rosters);
      expect(outcome(union(...shuffled(rosters, order)))).toEqual(outcome(all));
      expect(outcome(Roster.of(network, shuffled(rosters.flatMap(signedIn), order)))).toEqual(outcome(all));
      expect(union(all, ...rosters)).toBe(all);
      expect(new Set(names(all)).size).toBe(all.members.size);
    }),
    settings,
  );
});

test('a removal beats every admission, unless its signer or one of its sponsors was removed', () => {
  let checked = 0;
  fc.assert(
    fc.property(history, (steps) => {
      const all = union(...viewsAfter(steps));
      const removals = all.changes.filter((change) => change.type === 'remove');
      const undisputed = (change: Change): boolean =>
        removals.every((removal) => removal.peerId !== change.by) &&
        (!('under' in change) || undisputed(all.changes.find(({ id }) => id === change.under)!));
      for (const removal of removals.filter(undisputed)) {
        expect(all.members.has(removal.peerId)).toBe(false);
        checked++;
      }
    }),
    settings,
  );
  expect(checked).toBeGreaterThan(30);
});

test('whatever a steward and its appointees sign after the founder removed it changes nothing', () => {
  const before = admit(withStewardB, b, c);
  const after = remove(before, a, b);
  fc.assert(
    fc.property(fc.array(fc.tuple(step, fc.boolean()), { minLength: 1, maxLength: 10 }), (steps) => {
      let rogue = before;
      for (const [{ action, by: pick, whom, at }, keepAll] of steps) {
        const stewards = actors.filter((each) => each !== a && rogue.stewardshipOf(each.id));
        const by = stewards[pick % stewards.length] ?? b;
        rogue =
          action === 'remove'
            ? remove(rogue, by, whom, { at, keep: keepAll ? rogue.workOf(whom.id) : [] })
            : admit(rogue, by, whom, { steward: true, name: 'made up', at });
      }
      expect(union(after, rogue).members).toEqual(after.members);
    }),
    settings,
  );
});
