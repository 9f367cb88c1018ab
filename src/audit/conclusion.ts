/** The steps that poller and voter both take: hash, self-check, grant, and sign. */
import { perSnapshot } from './census.ts';
import { adds, grantFor } from './grants.ts';
import { grantOf, hasGrant, type LedgerEvent, type PeerResult } from './ledger.ts';
import type { Finding, PeerId, Signed, Statement } from './messages.ts';
import type { Damage, Proof, Replica, World } from './ports.ts';
import { includes, rangesOf, union, type Ranges } from './ranges.ts';
import { versionsToHash } from './sample.ts';
import type { Scorecard } from './scorecard.ts';
import type { Versions } from './versions.ts';

export interface PollContext {
  world: World;
  replica: Replica;
  nonce: string;
  /** Undefined in a full poll. */
  sample: number | undefined;
  signal: AbortSignal | undefined;
}

/** Whether a peer may be given repairs, and be told of versions that it lacks. */
export function isTrusted(replica: Replica, peer: PeerId): boolean {
  return replica.open || hasGrant(replica.ledger, peer);
}

export function hashPass({ replica, nonce, sample, signal }: PollContext): Promise<Proof> {
  if (sample === undefined) return replica.prove(nonce, { signal });
  return versionsToHash(replica, nonce, sample).then((only) => replica.prove(nonce, { only, signal }));
}

/** Peers that prove all of a snapshot get the same grant, so it is worked out once. */
const wholeGrantOf = perSnapshot((versions) => grantFor(versions, () => true));

/** The event that widens the peer's grant, if it has proved anything new. */
export function grantEvents({ replica }: PollContext, versions: Versions, card: Scorecard): LedgerEvent[] {
  const grant = card.matchedAll(versions)
    ? wholeGrantOf(versions)
    : grantFor(versions, (version) => card.proved(version));
  return adds(grant, grantOf(replica.ledger, card.peer)) ? [{ type: 'grant', peer: card.peer, grant }] : [];
}

/**
 * Checks against the recorded digests every version that is known to be damaged, or that some peer did
 * not match. A peer that proved nothing casts no doubt, unless nobody proved anything.
 */
export async function selfCheck(
  { replica, signal }: PollContext,
  proof: Proof,
  cards: Scorecard[],
): Promise<{ damage: Damage[]; bytesChecked: number }> {
  const witnesses = cards.filter((card) => card.provedAny);
  const damage = await replica.damage();
  if (
    damage.length === 0 &&
    witnesses.length > 0 &&
    witnesses.every((card) => card.matchedAll(proof.versions))
  )
    return { damage, bytesChecked: 0 };
  const known = new Set(damage.map(({ ordinal }) => ordinal));
  const doubtful = proof.versions.filter(
    (v) => witnesses.length === 0 || known.has(v.ordinal) || witnesses.some((card) => !card.provedWhole(v)),
  );
  const bytesChecked = doubtful.length === 0 ? 0 : await replica.check(doubtful, signal);
  return { damage: await replica.damage(), bytesChecked };
}

/** What a full poll showed of the peer's copy. `damage` is this node's own, which is no fault of the peer's. */
export function resultOf(
  card: Scorecard,
  { finding, signature }: Signed,
  { versions, volatile, damage }: { versions: Versions; volatile: Ranges; damage: Damage[] },
): PeerResult {
  const isSound = finding.damaged === 0;
  const result = {
    peer: card.peer,
    complete: isSound && card.isComplete(versions, volatile),
    finding,
    signature,
  };
  if (result.complete || !isSound || damage.length === 0 || finding.held === 0) return result;
  const untestable = union(volatile, rangesOf(damage.map(({ ordinal }) => ordinal)));
  for (const version of versions)
    if (version.current && !card.provedWhole(version) && !includes(untestable, version.ordinal))
      return result;
  return { ...result, isUntested: true };
}

/** Call only after the peer's grant is recorded: the statement is a promise to repair. */
export function signFinding(context: PollContext, proof: Proof, card: Scorecard, damaged: number): Signed {
  const { world, replica } = context;
  const willing = isTrusted(replica, card.peer);
  // A poller can steer a sample onto a URL that it has guessed, so a stranger is not told what lies in one.
  const isSecret = context.sample !== undefined && !willing;
  const finding: Finding = {
    at: world.clock.now(),
    held: isSecret ? 0 : proof.versions.length,
    proved: card.countProved(proof.versions),
    damaged: isSecret ? 0 : damaged,
    willing,
  };
  return { finding, signature: world.crypto.sign(statementOf(context, finding, world.self, card.peer)) };
}

export function isSignedBy(context: PollContext, peer: PeerId, { finding, signature }: Signed): boolean {
  const { crypto, self } = context.world;
  return crypto.verify(statementOf(context, finding, peer, self), signature);
}

function statementOf(
  { replica, nonce }: PollContext,
  finding: Finding,
  by: PeerId,
  about: PeerId,
): Statement {
  const { at, held, proved, damaged, willing } = finding;
  return { au: replica.au, nonce, by, about, at, held, proved, damaged, willing };
}
