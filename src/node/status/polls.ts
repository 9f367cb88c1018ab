/** Past polls, read from the journals. */
import { QuorateError } from '../../errors.ts';
import type { Archive } from '../../store/archive.ts';
import type { Happening } from '../../store/happenings.ts';
import { unseal } from '../../store/journal.ts';
import { seqKey } from '../../store/rows.ts';
import type { Engine } from '../engine.ts';
import { pageOfRows } from '../paging.ts';
import type { Paging, PollDetail, Polled, PollSummary } from '../shapes.ts';
import { isoTime } from '../times.ts';
import { parsePollId, pollIdOf, pollSummaryOf } from './poll-names.ts';
import { urlsOf } from './urls.ts';

export interface PollFilter extends Paging, Partial<Pick<PollSummary, 'au' | 'kind' | 'outcome'>> {}

/** Newest first. */
export async function pollsOf(
  engine: Engine,
  { au, kind, outcome, ...paging }: PollFilter,
): Promise<{ polls: PollSummary[]; next: string | null }> {
  const { store } = engine;
  const one = au === undefined ? undefined : engine.archive(au);
  const { page, next } = await pageOfRows<Happening & { au?: string }, PollSummary>(
    (cursor, step) =>
      (one?.rows ?? store.rows).from(one ? 'happening' : 'poll', { cursor, step, backwards: true }),
    (row) => {
      const isWanted =
        row.type === 'poll' && row.kind === (kind ?? row.kind) && row.outcome === (outcome ?? row.outcome);
      const archive = isWanted && (one ?? store.archive(row.au!));
      return archive ? [pollSummaryOf(archive, row)] : [];
    },
    paging,
  );
  return { polls: page, next };
}

export async function pollWithId(engine: Engine, id: string): Promise<PollDetail> {
  const { auKey, seq } = parsePollId(id);
  const archive = engine.store.withKey(auKey);
  const poll = archive && (await pollAt(engine, archive, seq));
  if (poll) return poll;
  throw new QuorateError('not-found', `There is no poll with the id ${id}.`, '`quorate polls` shows them.');
}

/** The result of the poll that the entry records, as the one who asked for it gets it. */
export async function polledAt(engine: Engine, archive: Archive, seq: number): Promise<Polled> {
  const poll = (await pollAt(engine, archive, seq))!;
  return { ...poll, id: poll.au, pollId: poll.id };
}

async function pollAt(
  { surroundings: { members } }: Engine,
  archive: Archive,
  seq: number,
): Promise<PollDetail | undefined> {
  const [text] = await archive.rows.get('entry', [seqKey(seq)]);
  const entry = text === undefined ? undefined : unseal(text).entry;
  const event = entry?.events.find((each) => each.type === 'poll');
  if (!entry || !event) return undefined;
  const { findings, restored, absent, refusals, ...figures } = event.account;
  const [foundUrls, restoredUrls] = await Promise.all([
    urlsOf(
      archive,
      findings.map(([urlKey]) => urlKey),
    ),
    urlsOf(
      archive,
      restored.map(({ urlKey }) => urlKey),
    ),
  ]);
  const named = (reasons: [string, string][]): Polled['absent'] =>
    reasons.map(([peer, reason]) => ({ peer: members.nameOf(peer), reason }));
  return {
    id: pollIdOf(archive, seq),
    au: archive.summary.id,
    kind: event.kind,
    outcome: event.outcome,
    startedAt: isoTime(event.startedAt),
    at: isoTime(entry.at),
    nonce: event.nonce,
    ...figures,
    findings: findings.map(([, verdict], index) => ({ url: foundUrls[index]!, verdict })),
    repairs: restored.map(({ from }, index) => ({
      url: restoredUrls[index]!,
      from: from.map((peer) => members.nameOf(peer)),
    })),
    damagedPeers: event.voters.flatMap(({ peer, finding }) =>
      finding.damaged > 0 ? members.nameOf(peer) : [],
    ),
    absent: named(absent),
    refusals: named(refusals),
    voters: event.voters.map(({ peer, complete, isUntested = false, finding, signature }) => ({
      name: members.nameOf(peer),
      peerId: peer,
      complete,
      untested: isUntested,
      statement: { ...finding, at: isoTime(finding.at), signature },
    })),
  };
}
