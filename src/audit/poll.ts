import { Canvass } from './canvass.ts';
import type { Outcome, PollKind } from './ledger.ts';
import type { PeerId } from './messages.ts';
import type { Replica, World } from './ports.ts';
import { Repair } from './repair.ts';
import { Settlement } from './settlement.ts';
import { VERDICTS, type Verdict } from './tally.ts';

export interface PollReport {
  kind: PollKind;
  outcome: Outcome;
  /** How many URLs got each verdict. */
  verdicts: Record<Verdict, number>;
  /** The verdicts other than `agreed`, by URL key. */
  findings: Map<string, Verdict>;
  votes: number;
  quorum: number;
  /** Versions repaired, and versions still damaged or missing. */
  repaired: number;
  unrepaired: number;
  alarms: number;
  /** The one pass over the AU, and what was hashed again: self-checks and repaired versions. */
  bytesHashed: number;
  bytesRechecked: number;
  voteBytes: number;
  repairBytes: number;
  /** Why invited peers did not vote, and why repairers did not help. */
  absent: Map<PeerId, string>;
  refusals: Map<PeerId, string>;
}

type Counts = Omit<PollReport, 'outcome' | 'verdicts' | 'repaired' | 'repairBytes' | 'refusals'> & {
  agreed: number;
};

/** Polls an AU and repairs it. The caller runs one poll or sync of an AU at a time. */
export async function poll(
  world: World,
  replica: Replica,
  kind: PollKind,
  signal?: AbortSignal,
): Promise<PollReport> {
  const repair = new Repair(world, replica, signal);
  const canvass = new Canvass(world, replica, signal);
  const canvassed = kind === 'local' ? undefined : await canvass.run();
  const common = { kind, voteBytes: canvass.meter.bytes, absent: canvass.absent };

  if (!canvassed) {
    // With no voters, the recorded digests are all there is to go by.
    const { versions, revision } = await replica.inventory();
    const bytesHashed = await replica.check(undefined, signal);
    const damage = await replica.damage();
    const unrepaired = (await repair.mend(damage)).length;
    const findings = new Map<string, Verdict>(damage.map(({ urlKey }) => [urlKey, 'damaged']));
    const agreed = kind === 'local' ? versions.filter((v) => v.current && !findings.has(v.urlKey)).length : 0;
    const quorum = kind === 'local' ? 0 : world.rules.minQuorum;
    const counts = {
      findings,
      agreed,
      votes: 0,
      quorum,
      unrepaired,
      alarms: 0,
      bytesHashed,
      bytesRechecked: 0,
    };
    const report = reportOf({ ...common, ...counts }, repair);
    await replica.record([
      { type: 'poll', kind, at: world.clock.now(), revision, outcome: report.outcome, voters: [] },
    ]);
    return report;
  }

  const settled = await new Settlement(canvassed, repair).run();
  const { inventory, volatile, agreed, votes, quorum, unrepaired } = settled;
  for (const { peer, card } of canvassed.responses) {
    if (!card.provedAny && votes < canvassed.responses.length)
      canvass.absent.set(peer, 'proved nothing of this AU');
  }
  const report = reportOf(
    {
      ...common,
      findings: settled.verdicts,
      agreed,
      votes,
      quorum,
      unrepaired,
      alarms: settled.alarms.length,
      bytesHashed: canvassed.proof.bytesHashed,
      bytesRechecked: canvassed.bytesChecked + settled.bytesChecked,
    },
    repair,
  );
  const voters = canvassed.responses.map(({ peer, card, signed }) => ({
    peer,
    complete: signed.finding.damaged === 0 && card.isComplete(inventory.versions, volatile),
    ...signed,
  }));
  const { nonce } = canvassed.context;
  const { revision } = inventory;
  await replica.record([
    ...settled.events,
    { type: 'poll', kind, at: world.clock.now(), nonce, revision, outcome: report.outcome, voters, volatile },
  ]);
  return report;
}

function reportOf({ agreed, ...counts }: Counts, repair: Repair): PollReport {
  const verdicts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, 0])) as Record<Verdict, number>;
  verdicts.agreed = agreed;
  for (const verdict of counts.findings.values()) verdicts[verdict]++;
  const conditions: [Outcome, boolean][] = [
    ['alarm', counts.alarms > 0],
    ['unrepaired', counts.unrepaired > 0],
    ['no-quorum', counts.votes < counts.quorum],
    ['inconclusive', verdicts.inconclusive > 0],
    ['repaired', repair.repaired > 0],
  ];
  const outcome = conditions.find(([, holds]) => holds)?.[0] ?? 'agreed';
  return {
    ...counts,
    outcome,
    verdicts,
    repaired: repair.repaired,
    repairBytes: repair.meter.bytes,
    refusals: repair.refusals,
  };
}
