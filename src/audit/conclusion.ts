/** The steps that poller and voter both take: hash, self-check, grant, and sign. */
import { adds, grantFor } from './grants.ts';
import { grantOf, type LedgerEvent } from './ledger.ts';
import type { Finding, PeerId, Signed } from './messages.ts';
import type { Damage, Proof, Replica, World } from './ports.ts';
import { versionsToHash } from './sample.ts';
import type { Scorecard } from './scorecard.ts';
import type { Held } from './versions.ts';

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
  const { proved, earned } = grantOf(replica.ledger, peer);
  return replica.open || proved.length + earned.length > 0;
}

export async function hashPass({ replica, nonce, sample, signal }: PollContext): Promise<Proof> {
  const only = await versionsToHash(replica, nonce, sample);
  return replica.prove(nonce, { only, signal });
}

/** The event that widens the peer's grant, if it has proved anything new. A sample is no measure of a batch. */
export function grantEvents(
  { world, replica, sample }: PollContext,
  versions: readonly Held[],
  card: Scorecard,
): LedgerEvent[] {
  const { ledger } = replica;
  const batchShare = sample === undefined ? world.rules.batchShare : Infinity;
  const grant = grantFor(versions, (version) => card.proved(version), {
    batchShare,
    volatile: ledger.volatile,
  });
  return adds(grant, grantOf(ledger, card.peer)) ? [{ type: 'grant', peer: card.peer, grant }] : [];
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
  const known = new Set((await replica.damage()).map((damage) => damage.ordinal));
  const doubtful = proof.versions.filter(
    (v) => witnesses.length === 0 || known.has(v.ordinal) || witnesses.some((card) => !card.provedWhole(v)),
  );
  const bytesChecked = doubtful.length === 0 ? 0 : await replica.check(doubtful, signal);
  return { damage: await replica.damage(), bytesChecked };
}

/** Call only after the peer's grant is recorded: the statement is a promise to repair. */
export function signFinding(context: PollContext, proof: Proof, card: Scorecard, damaged: number): Signed {
  const { world, replica, nonce } = context;
  const willing = isTrusted(replica, card.peer);
  // A poller can steer a sample onto a URL that it has guessed, so a stranger is not told what lies in one.
  const isSecret = context.sample !== undefined && !willing;
  const finding: Finding = {
    at: world.clock.now(),
    held: isSecret ? 0 : proof.versions.length,
    proved: proof.versions.reduce((count, version) => count + Number(card.proved(version)), 0),
    damaged: isSecret ? 0 : damaged,
    willing,
  };
  const signature = world.crypto.sign({
    ...finding,
    au: replica.au,
    nonce,
    by: world.self,
    about: card.peer,
  });
  return { finding, signature };
}

export function isSignedBy({ world, replica, nonce }: PollContext, peer: PeerId, signed: Signed): boolean {
  const statement = { ...signed.finding, au: replica.au, nonce, by: peer, about: world.self };
  return world.crypto.verify(statement, signed.signature);
}
