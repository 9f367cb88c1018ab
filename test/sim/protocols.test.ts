import { describe, expect, test } from 'vitest';
import { SeededRandom } from '../../sim/model/random.ts';
import { ADVERSARIES } from '../../sim/scenario/schema.ts';
import { measured, within } from './measured.ts';

const AU_BYTES = 40 * 2 ** 20;
const ROT = { nodes: 30, years: 10, damageEveryYears: 1 };

describe('against rot alone', async () => {
  const [ours, v3] = [await measured(ROT), await measured({ ...ROT, protocol: 'lockss-v3' })];

  test('lockss-v3 leaves damage for half an interval, and makes 2N+1 digests at the poller and 3 at a voter', () => {
    expect(v3.daysToRepair).toSatisfy(within(0.15, 35));
    expect(v3.bytesHashed / v3.polls / AU_BYTES).toSatisfy(within(0.01, 15 + 7 * 3));
  });

  test('Quorate, within that hashing, leaves it a quarter as long, and has three repairers in a tenth of the time', () => {
    // Seven voters and the poller each read the AU once, however many digests they make.
    expect(v3.bytesRead / v3.polls / AU_BYTES).toSatisfy(within(0.01, 8));
    expect(ours.bytesRead).toBe(ours.bytesHashed);
    expect(ours.bytesHashed).toBeLessThan(v3.bytesHashed);
    expect(ours.damagedShare).toBeLessThan(v3.damagedShare / 4);
    expect(ours.daysToRepairer3).toBeLessThan(v3.daysToRepairer3 / 10);
    expect(ours).toMatchObject({ alarms: 0, breaches: 0, irrecoverable: 0 });
  });

  test('without symmetry only voters gain repairers, and each side makes fewer digests', async () => {
    const plain = await measured({ ...ROT, protocol: 'lockss-v3', lockssV3: { symmetric: false } });
    expect(plain.bytesHashed / plain.polls / AU_BYTES).toSatisfy(within(0.01, 8 + 7 * 2));
    expect(plain.daysToRepairer6).toBeGreaterThan(1.3 * v3.daysToRepairer6);
  });
});

describe('a stealthy majority', () => {
  const siege = {
    nodes: 30,
    years: 3,
    source: { diesAfterYears: 0.5 },
    operators: { removeCulprits: false },
  };
  const adversary = { kind: 'stealth', share: 0.8, startYear: 1 } as const;

  test.each(['lockss-v3', 'lockss-2003'] as const)(
    'overwrites copies under %s, and the checkers say so',
    async (protocol) => {
      const found = await measured({ ...siege, protocol, adversary });
      expect(found.silentOverwrites).toBeGreaterThan(0);
      expect(found.breaches).toBeGreaterThanOrEqual(found.silentOverwrites);
    },
  );

  test.each(['replace', 'append'] as const)(
    'only raises alarms under Quorate, when it tries to %s',
    async (method) => {
      const found = await measured({
        ...siege,
        damageEveryYears: 'never',
        adversary: { ...adversary, method },
      });
      expect(found).toMatchObject({ silentOverwrites: 0, damagedShare: 0, falseAlarms: 0, breaches: 0 });
      expect(found.trueAlarms).toBeGreaterThan(0);
    },
  );

  test('does not quietly change what later members took from their peers', async () => {
    const found = await measured({
      ...siege,
      years: 6,
      content: { open: true },
      faults: { memberLifeYears: 2 },
      adversary: { ...adversary, share: 0.6, method: 'append' },
    });
    expect(found).toMatchObject({ silentOverwrites: 0, breaches: 0 });
    expect(found.trueAlarms).toBeGreaterThan(0);
  });
});

test.each(['replace', 'garble'] as const)(
  'a nuisance that would %s is named, so its alarms end with its removal',
  async (method) => {
    const world = {
      nodes: 12,
      years: 3,
      adversary: { kind: 'nuisance', share: 0.35, startYear: 0.5, method },
    } as const;
    const [removed, later] = [await measured(world), await measured({ ...world, years: 6 })];
    expect(removed.trueAlarms).toBeGreaterThan(0);
    expect([later.trueAlarms, later.falseAlarms]).toEqual([removed.trueAlarms, 0]);
  },
);

test('thieves with 60% of an AU get the rest from lockss-v3, and nothing from Quorate', async () => {
  const world = {
    nodes: 12,
    years: 2,
    damageEveryYears: 'never',
    adversary: { kind: 'theft', share: 0.17 },
  } as const;
  expect((await measured({ ...world, protocol: 'lockss-v3' })).leaks).toBe(2 * 4);
  expect(await measured(world)).toMatchObject({ leaks: 0, adversaryRepairs: 0 });
});

test('a flooder gets a large AU hashed twice a day, after its first burst', async () => {
  const world = { nodes: 5, years: 0.25, damageEveryYears: 'never', content: { sizeMiB: 2048 } } as const;
  const flooded = await measured({ ...world, adversary: { kind: 'flood', pollsPerDay: 24 } });
  const passesEach = flooded.bytesHashed / 4 / 2 ** 31;
  const honestPasses = (91 / 30) * 6;
  expect(passesEach).toSatisfy(within(0.05, 33 + 2 * 91 + honestPasses));
});

test('a blackout delays repairs, and free riders are repaired without voting', async () => {
  const world = { nodes: 10, years: 3, damageEveryYears: 0.5, operators: { responseDays: 'never' } } as const;
  const calm = await measured(world);
  const dark = await measured({ ...world, adversary: { kind: 'blackout', victims: 1, startYear: 0.1 } });
  expect(dark.daysToRepair).toBeGreaterThan(4 * calm.daysToRepair);
  expect(dark.healthAlarms).toBeGreaterThan(0);
  const ridden = await measured({
    ...world,
    source: { diesAfterYears: 0.1 },
    adversary: { kind: 'free-ride', share: 0.5, startYear: 0.1 },
  });
  expect(ridden.adversaryRepairs).toBeGreaterThan(0);
  expect(ridden.daysToRepair).toBeGreaterThan(calm.daysToRepair);
});

test('Quorate keeps its promises in random scenarios with every kind of fault and adversary', async () => {
  const seeds = process.env.SEED
    ? [Number(process.env.SEED)]
    : Array.from({ length: 100 }, (_, seed) => seed);
  for (const seed of seeds) {
    const dice = new SeededRandom(`scenario ${seed}`);
    const often = () => (dice.chance(0.6) ? 0.2 + dice.fraction() : ('never' as const));
    const kind = dice.pick(ADVERSARIES)!;
    const found = await measured(
      {
        nodes: 4 + dice.below(6),
        years: 0.7,
        damageEveryYears: often(),
        content: { open: dice.chance(0.3), takenOverDays: dice.below(30) },
        source: {
          additionsPerYear: dice.below(8),
          changesPerYear: dice.below(8),
          deletionsPerYear: dice.below(3),
          meanLifeYears: often(),
        },
        faults: {
          sites: 3,
          diskLossEveryYears: often(),
          siteOutageEveryYears: often(),
          partitionEveryYears: often(),
          memberLifeYears: often(),
        },
        machines: { latencySpread: 2 },
        audit: { sampledInterval: dice.chance(0.3) ? '20d' : 'never' },
        adversary: {
          kind,
          share: 0.8 * dice.fraction(),
          startYear: 0.2,
          pollsPerDay: 0.2,
          method: dice.pick(['replace', 'append', 'garble'] as const),
        },
      },
      { seed },
    );
    expect(found, `SEED=${seed}`).toMatchObject({ breaches: 0, silentOverwrites: 0 });
  }
});

test.each(['lockss-v3', 'lockss-2003'] as const)(
  '%s is not faulted for deletions, late joiners or a quick rebuild',
  async (protocol) => {
    const world = { protocol, nodes: 24, years: 3, damageEveryYears: 'never' } as const;
    const deleting = await measured({
      ...world,
      content: { takenOverDays: 365 },
      source: { deletionsPerYear: 3 },
    });
    expect(deleting.falseAlarms).toBe(0);
    const rebuilt = await measured({ ...world, faults: { diskLossEveryYears: 3, rebuildDays: 0 } });
    expect(rebuilt.daysToRepair).toBeLessThan(0.01);
  },
);

test('a member that waits for its peers to fill an empty copy fails its readers meanwhile', async () => {
  const found = await measured({
    protocol: 'lockss-v3',
    damageEveryYears: 'never',
    years: 4,
    content: { open: true },
    source: { diesAfterYears: 0.1 },
    faults: { memberLifeYears: 2 },
  });
  expect(found.damagedShare).toBe(0);
  expect(found.accessFailureProbability).toSatisfy(within(0.5, 35 / 730));
});

test('evidence is as old as the start of a poll that takes days', async () => {
  const found = await measured({
    nodes: 4,
    years: 3,
    damageEveryYears: 'never',
    content: { sizeMiB: 100_000 },
    machines: { hashMiBPerSecond: 1 },
    faults: { outageEveryYears: 0.3, outageDays: 100 },
  });
  expect(found.polls).toBeGreaterThan(0);
  expect(found.breaches).toBe(0);
});
