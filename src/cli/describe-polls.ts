/** Polls, and what else has happened to an AU, as lines for a person. */
import type * as shapes from '../node/shapes.ts';
import { counted, peerDamageInWords, size } from '../words.ts';
import { firstOf, table } from './output.ts';

export function polled(poll: Omit<shapes.Polled, 'pollId'>): string[] {
  const verdicts = Object.entries(poll.verdicts).filter(([, count]) => count > 0);
  const differing = verdicts.reduce((sum, [verdict, count]) => sum + (verdict === 'agreed' ? 0 : count), 0);
  const votes =
    poll.kind === 'local' ? 'local poll' : `${counted(poll.votes, 'vote')}, quorum ${poll.quorum}`;
  const reasons = [...poll.absent, ...(poll.unrepaired > 0 ? poll.refusals : [])];
  return [
    `${poll.id}: ${poll.outcome} (${votes})`,
    `URLs: ${verdicts.map(([verdict, count]) => `${count} ${verdict}`).join(', ') || 'none judged'}`,
    ...firstOf(
      poll.findings.map(({ url, verdict }) => `${verdict}: ${url ?? 'a URL that only peers know'}`),
      differing,
    ),
    ...(poll.repaired + poll.unrepaired > 0
      ? [`Versions: ${poll.repaired} repaired, ${poll.unrepaired} not repaired`]
      : []),
    ...firstOf(
      poll.repairs.map(
        ({ url, from }) => `${url ?? 'a version'}, from ${from.join(', ') || 'the source or its own bytes'}`,
      ),
      poll.repaired,
    ),
    ...peerDamageInWords(poll.damagedPeers),
    `Hashed ${size(poll.bytesHashed)}; votes took ${size(poll.voteBytes)} and repairs ${size(poll.repairBytes)}`,
    ...firstOf(reasons.map(({ peer, reason }) => `${peer} ${reason}`)),
  ];
}

export function pastPoll(poll: shapes.PollDetail): string[] {
  const votes = poll.voters.map(
    ({ name, complete, untested, statement: { held, proved, damaged, willing } }) => [
      name,
      complete ? 'yes' : untested ? 'untested' : 'no',
      held,
      proved,
      damaged,
      willing ? 'yes' : 'no',
    ],
  );
  return [
    ...polled({ ...poll, id: poll.au }),
    `From ${poll.startedAt} to ${poll.at}`,
    ...(votes.length > 0
      ? [
          '',
          ...table([['VOTER', 'COPY VERIFIED', 'HOLDS', 'WE PROVED', 'DAMAGED', 'WILL REPAIR US'], ...votes]),
        ]
      : []),
  ];
}

export function polls(all: shapes.PollSummary[]): string[] {
  return table([
    ['POLL', 'TIME', 'KIND', 'OUTCOME', 'VOTES', 'REPAIRED', 'AU'],
    ...all.map(({ id, at, kind, outcome, votes, repaired, au }) => [
      id,
      at,
      kind,
      outcome,
      votes,
      repaired,
      au,
    ]),
  ]);
}

export function events(all: shapes.HistoryEvent[]): string[] {
  return all.flatMap(({ at, text, urls }) => [`${at}  ${text}`, ...firstOf(urls)]);
}

export function grants(all: shapes.Grant[]): string[] {
  return table([
    ['AU', 'PEER', 'PROVED', 'INHERITED', 'WILL REPAIR US', 'LAST POLLED'],
    ...all.map(({ au, name, proved, earned, willingRepairer, lastPolledAt }) => [
      au,
      name,
      proved,
      earned,
      willingRepairer ? 'yes' : 'no',
      lastPolledAt ?? 'never',
    ]),
  ]);
}
