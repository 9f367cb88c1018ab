import { Canvass, type CanvassOptions } from './canvass.ts';
import { resultOf } from './conclusion.ts';
import { Findings } from './findings.ts';
import { MOST_NAMED, type Account, type LedgerEvent, type Outcome, type PollKind } from './ledger.ts';
import type { PeerId } from './messages.ts';
import type { Replica, World } from './ports.ts';
import { Repair } from './repair.ts';
import { sampleSize, versionsToHash } from './sample.ts';
import { Settlement } from './settlement.ts';
import { VERDICTS, type Verdict } from './tally.ts';

export interface PollReport extends Omit<Account, 'findings' | 'restored' | 'absent' | 'refusals'> {
  kind: PollKind;
  outcome: Outcome;
  /** The first verdicts of each kind other than `agreed`, by URL key. */
  findings: Map<string, Verdict>;
  alarms: number;
  absent: Map<PeerId, string>;
  refusals: Map<PeerId, string>;
}

/** What one round found, before it is summed up. */
type Round = Omit<
  PollReport,
  'kind' | 'outcome' | 'verdicts' | 'findings' | 'repaired' | 'repairBytes' | 'refusals'
> & {
  findings: Findings;
  /** How many peers that hold something went through the round, whether or not their votes count. */
  responses: number;
  events: LedgerEvent[];
  result: Omit<
    Extract<LedgerEvent, { type: 'poll' }>,
    'type' | 'kind' | 'at' | 'startedAt' | 'outcome' | 'hadQuorum' | 'account'
  >;
};

export type PollOptions = Omit<CanvassOptions, 'sample'>;

/**
 * Polls an AU and repairs it. The caller runs one poll or sync of an AU at a time. With `only`, what this node
 * never observed is restored on that one peer's word.
 */
export async function poll(
  world: World,
  replica: Replica,
  kind: PollKind,
  options: PollOptions = {},
): Promise<PollReport> {
  const startedAt = world.clock.now();
  const repair = new Repair(world, replica, options.signal);
  let round = await runRound(world, replica, kind, repair, options);
  if (round.votes < round.quorum && round.responses >= round.quorum && repair.repaired > 0) {
    // It had lost all that it could have proved itself by. Now that it is repaired, the others can vote.
    await replica.record(round.events);
    round = following(round, await runRound(world, replica, kind, repair, options, round));
  }
  const report = reportOf(kind, round, repair);
  await replica.record([
    ...round.events,
    {
      type: 'poll',
      kind,
      at: world.clock.now(),
      startedAt,
      outcome: report.outcome,
      hadQuorum: round.votes >= Math.max(round.quorum, world.rules.minQuorum),
      account: accountOf(report, repair),
      ...round.result,
    },
  ]);
  return report;
}

/** Whether the poll left work undone that calls for another soon. */
export function isSetback({ votes, quorum, unrepaired, verdicts }: PollReport): boolean {
  return votes < quorum || unrepaired > 0 || verdicts.inconclusive > 0;
}

async function runRound(
  world: World,
  replica: Replica,
  kind: PollKind,
  repair: Repair,
  options: PollOptions,
  earlier?: Round,
): Promise<Round> {
  const findings = new Findings();
  if (earlier) findings.addDamaged(earlier.findings.damaged);
  const sample = kind === 'sampled' ? sampleSize(replica.resources, world.rules) : undefined;
  const canvass = new Canvass(world, replica, { ...options, sample });
  const canvassed = kind === 'local' ? undefined : await canvass.run();
  const { absent, discredited } = canvass;
  const voteBytes = canvass.meter.bytes;

  if (!canvassed) {
    // With no voters, the recorded digests are all there is to go by.
    const { revision, resources } = replica;
    const only = await versionsToHash(replica, world.random.token(), sample);
    const bytesHashed = await replica.check(only, options.signal);
    const damage = await replica.damage();
    const unrepaired = (await repair.mend(damage)).length;
    findings.addDamaged(damage.map(({ urlKey }) => urlKey));
    if (kind === 'local') findings.agreeOn(resources);
    return {
      absent,
      voteBytes,
      findings,
      unrepaired,
      bytesHashed,
      bytesRechecked: 0,
      votes: 0,
      responses: 0,
      alarms: 0,
      quorum: kind === 'local' ? 0 : world.rules.minQuorum,
      events: [],
      result: { revision, voters: [], discredited },
    };
  }

  const { responses, proof, context } = canvassed;
  const settled = await new Settlement(canvassed, repair, findings, {
    onOneWord: options.only !== undefined,
  }).run();
  const { inventory, volatile, bluffers, quorum, unrepaired, lacking, events } = settled;
  for (const { peer, signed } of responses) {
    if (settled.voters.includes(peer)) continue;
    const isRefusal = signed.finding.held > 0 && !signed.finding.willing && proof.bytesHashed === 0;
    absent.set(
      peer,
      isRefusal ? 'names no versions to a node that has proved none' : 'proved nothing of this AU',
    );
  }
  const ours = {
    versions: inventory.versions,
    volatile,
    damage: unrepaired > 0 ? await replica.damage() : [],
  };
  const voters = responses.map(({ peer, card, signed }) =>
    kind === 'full' ? resultOf(card, signed, ours) : { peer, complete: false, ...signed },
  );
  return {
    absent,
    voteBytes,
    quorum,
    unrepaired,
    events,
    findings,
    votes: settled.voters.length,
    responses: responses.filter(({ signed }) => signed.finding.held > 0).length,
    alarms: settled.alarms.length,
    bytesHashed: proof.bytesHashed,
    bytesRechecked: canvassed.bytesChecked + settled.bytesChecked,
    result: {
      nonce: context.nonce,
      revision: inventory.revision,
      voters,
      volatile,
      discredited,
      bluffers,
      lacking,
    },
  };
}

function following(first: Round, second: Round): Round {
  return {
    ...second,
    bytesRechecked: first.bytesHashed + first.bytesRechecked + second.bytesRechecked,
    voteBytes: first.voteBytes + second.voteBytes,
  };
}

function reportOf(kind: PollKind, round: Round, { repaired, meter, refusals }: Repair): PollReport {
  const { findings, votes, quorum, unrepaired, alarms, bytesHashed, bytesRechecked, voteBytes, absent } =
    round;
  const verdicts = findings.counts;
  const conditions: [Outcome, boolean][] = [
    ['alarm', alarms > 0],
    ['unrepaired', unrepaired > 0],
    ['no-quorum', votes < quorum],
    ['inconclusive', verdicts.inconclusive > 0],
    ['repaired', repaired > 0],
  ];
  const outcome = conditions.find(([, holds]) => holds)?.[0] ?? 'agreed';
  return {
    kind,
    outcome,
    verdicts,
    findings: findings.named,
    votes,
    quorum,
    repaired,
    unrepaired,
    alarms,
    bytesHashed,
    bytesRechecked,
    voteBytes,
    repairBytes: meter.bytes,
    absent,
    refusals,
  };
}

function accountOf(report: PollReport, { restored }: Repair): Account {
  const { kind: _, outcome: __, alarms: ___, ...figures } = report;
  const gravest = [...report.findings].sort(([, a], [, b]) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b));
  return {
    ...figures,
    findings: gravest.slice(0, MOST_NAMED),
    restored,
    absent: [...report.absent],
    refusals: [...report.refusals],
  };
}
