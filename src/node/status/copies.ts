/** Who has a copy of an AU, and how this node knows. */
import { evidenceOf } from '../../audit/ledger.ts';
import type { PeerId } from '../../audit/messages.ts';
import { inParallel } from '../../audit/packing.ts';
import { isFresh, isOwnCopyVerified, verifies } from '../../audit/standing.ts';
import type { Attestation } from '../../network/status-messages.ts';
import type { Summary } from '../../store/rows.ts';
import type { Engine } from '../engine.ts';
import type { Members } from '../members.ts';
import type { Copy } from '../shapes.ts';
import { isoTime } from '../times.ts';
import { conditionOf, type Assessment } from './assessment.ts';

export const MEMBERS_AT_ONCE = 64;

/** What each member that answered says of one AU. Null if it does not hold it. */
type Words = Map<PeerId, Attestation | null>;

/** The other members that say they hold it, or have proved something of it. */
export function holdersOf({ id, ledger }: Summary, members: Members): PeerId[] {
  const proven = ledger.peers.filter((peer) => evidenceOf(ledger, peer));
  return [...new Set([...members.holders(id), ...proven])].filter((peer) => members.isMember(peer));
}

/** For each AU, this node's copy and then the others'. With `ask`, the holders are asked what they have verified. */
export async function copiesOf(engine: Engine, entries: Assessment[], ask: boolean): Promise<Copy[][]> {
  const words = entries.map((): Words => new Map());
  if (ask) await hear(engine.surroundings.members, entries, words);
  return entries.map((entry, index) => copiesIn(engine, entry, words[index]!));
}

/** An id goes only to members that hold the AU. One that does not answer is left out. */
async function hear(members: Members, entries: Assessment[], words: Words[]): Promise<void> {
  if (members.others().length === 0) return;
  await members.started();
  const asked = new Map<PeerId, number[]>();
  entries.forEach(({ summary }, index) => {
    for (const peer of holdersOf(summary, members)) asked.set(peer, [...(asked.get(peer) ?? []), index]);
  });
  await inParallel([...asked], MEMBERS_AT_ONCE, async ([peer, indexes]) => {
    const aus = indexes.map((index) => entries[index]!.summary.id);
    const reply = await members.calls.askStatus(peer, { aus }).catch(() => undefined);
    if (reply?.aus.length === aus.length)
      indexes.forEach((index, at) => words[index]!.set(peer, reply.aus[at]!));
  });
}

function copiesIn({ surroundings: { members, config } }: Engine, entry: Assessment, words: Words): Copy[] {
  const { summary } = entry;
  const { ledger } = summary;
  const { policy } = config.audit;
  const now = Date.now();
  const isVerified = (peer: PeerId): boolean => {
    const evidence = evidenceOf(ledger, peer);
    return evidence !== undefined && isFresh(evidence.at, policy, now) && verifies(evidence, summary);
  };
  // A peer verifies against its own copy, so its word means something only if that copy is known to be this one.
  const attestations = new Map<PeerId, { by: PeerId; at: number }[]>();
  for (const [by, word] of words) {
    if (!word || !isVerified(by)) continue;
    for (const [about, at] of new Map(word.verified))
      if (about !== by && isFresh(at, policy, now))
        attestations.set(about, [...(attestations.get(about) ?? []), { by, at }]);
  }
  const describe = (peerId: PeerId, evidence: Copy['evidence'], at: number | undefined): Copy => {
    const proof = evidenceOf(ledger, peerId);
    const word = words.get(peerId);
    return {
      name: members.nameOf(peerId),
      peerId,
      institution: members.institutionOf(peerId) ?? members.nameOf(peerId),
      self: peerId === members.self,
      evidence,
      at: at === undefined ? undefined : isoTime(at),
      attestedBy: (attestations.get(peerId) ?? []).map(({ by }) => members.nameOf(by)).sort(),
      willingRepairer: proof !== undefined && proof.willing && isFresh(proof.at, policy, now),
      reported: word === null ? 'absent' : word?.state,
    };
  };

  const others = [...new Set([...holdersOf(summary, members), ...attestations.keys()])]
    .filter((peer) => peer !== members.self && members.isMember(peer))
    .map((peer) => {
      const proof = evidenceOf(ledger, peer);
      if (isVerified(peer)) return describe(peer, 'verified', proof!.at);
      const attestedAt = Math.max(...(attestations.get(peer) ?? []).map(({ at }) => at));
      if (attestedAt > (proof?.at ?? 0)) return describe(peer, 'attested', attestedAt);
      if (!proof) return describe(peer, 'claimed', undefined);
      return describe(
        peer,
        proof.complete ? 'outdated' : proof.isUntested ? 'untested' : 'incomplete',
        proof.at,
      );
    });
  const condition = conditionOf(summary, entry);
  const unverified = condition.isDamaged
    ? 'incomplete'
    : ledger.auditedAt === undefined
      ? 'claimed'
      : 'outdated';
  const own = describe(
    members.self,
    isOwnCopyVerified(condition, policy, now) ? 'verified' : unverified,
    ledger.auditedAt,
  );
  return [own, ...others.sort((a, b) => a.name.localeCompare(b.name))];
}
