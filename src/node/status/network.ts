/** The whole network's verdict: what this node tells a member that asks, and what the members tell it. */
import { evidenceOf } from '../../audit/ledger.ts';
import type { PeerId } from '../../audit/messages.ts';
import { inParallel } from '../../audit/packing.ts';
import { isFresh, STATES, verifies } from '../../audit/standing.ts';
import { messageOf } from '../../errors.ts';
import {
  MOST_ATTESTED,
  WORST_SHOWN,
  type StatusReply,
  type StatusRequest,
} from '../../network/status-messages.ts';
import type { Engine } from '../engine.ts';
import type { MemberStatus, Network } from '../shapes.ts';
import { holdersOf, MEMBERS_AT_ONCE } from './copies.ts';
import { statusOf } from './overview.ts';

const NOT_SAFE = STATES.filter((state) => state !== 'safe');

export async function answerStatus(
  engine: Engine,
  asker: PeerId,
  request: StatusRequest,
): Promise<StatusReply> {
  const {
    board,
    surroundings: { members, config },
  } = engine;
  const { aus: worst, ...status } = await statusOf(engine, { state: NOT_SAFE, limit: WORST_SHOWN });
  const { safe, paused, recovering, volumeAvailable, diskLow, alarms, policy, totals, oldestVerifiedAt } =
    status;
  // An id can tell what a library subscribes to, so a member is told only those that it knows already.
  const isKnown = (id: string): boolean => {
    const summary = board.entry(id)?.summary;
    return (
      summary !== undefined &&
      (asker === members.self || summary.offered === true || holdersOf(summary, members).includes(asker))
    );
  };
  const now = Date.now();
  return {
    report: {
      safe,
      paused,
      recovering,
      volumeAvailable,
      diskLow,
      obstacles: status.obstacles.map(({ cause }) => cause),
      alarms,
      policy,
      totals,
      oldestVerifiedAt,
      worst: worst.map(({ id, state, cause }) => ({ id: isKnown(id) ? id : null, state, cause })),
    },
    aus: request.aus.map((id) => {
      const entry = board.entry(id);
      if (!entry) return null;
      const { summary, standing } = entry;
      const verified = summary.ledger.peers.flatMap((peer): [PeerId, number][] => {
        const proof = evidenceOf(summary.ledger, peer);
        return proof && isFresh(proof.at, config.audit.policy, now) && verifies(proof, summary)
          ? [[peer, proof.at]]
          : [];
      });
      return {
        state: standing.state,
        verified: verified.sort(([, a], [, b]) => b - a).slice(0, MOST_ATTESTED),
      };
    }),
  };
}

/** Every member is asked now. Nothing is remembered, so nothing is called safe on an old answer. */
export async function networkOf(engine: Engine): Promise<Network> {
  const { members } = engine.surroundings;
  const all = members
    .list()
    .map(({ name, peerId, institution, self }): MemberStatus => ({ name, peerId, institution, self }));
  const others = all.filter(({ self }) => !self);
  await inParallel(others, MEMBERS_AT_ONCE, async (member) => {
    try {
      member.report = (await members.calls.askStatus(member.peerId, { aus: [] })).report;
    } catch (error) {
      member.failure = messageOf(error);
    }
  });
  // Last, since the others may just have told this node that it is no member.
  const own = all.find(({ self }) => self);
  if (own) own.report = (await answerStatus(engine, members.self, { aus: [] })).report;
  const reports = all.flatMap(({ report }) => report ?? []);
  const sum = (state: (typeof STATES)[number]): number =>
    reports.reduce((count, { totals }) => count + totals[state], 0);
  return {
    verdict:
      !own || reports.some(({ safe }) => !safe)
        ? 'not-safe'
        : reports.length < all.length
          ? 'unknown'
          : 'safe',
    totals: Object.fromEntries(STATES.map((state) => [state, sum(state)])) as Network['totals'],
    members: all,
  };
}
