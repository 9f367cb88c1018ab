/** The steps that poller and voter both take once they have compared: self-check, grant, and sign. */
import { hasProved } from './ledger.ts';
import type { Finding, PeerId, Signed } from './messages.ts';
import type { Damage, Proof, Replica, World } from './ports.ts';
import type { Scorecard } from './scorecard.ts';

export interface PollContext {
  world: World;
  replica: Replica;
  nonce: string;
  signal: AbortSignal | undefined;
}

/** Whether a peer may be given repairs, and be told of versions that it lacks. */
export function isTrusted(replica: Replica, peer: PeerId): boolean {
  return replica.open || hasProved(replica.ledger, peer);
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
  if (doubtful.length === 0) return { damage: [], bytesChecked: 0 };
  const bytesChecked = await replica.check(doubtful, signal);
  return { damage: await replica.damage(), bytesChecked };
}

/** Call only after the peer's grant is recorded: the statement is a promise to repair. */
export function signFinding(context: PollContext, proof: Proof, card: Scorecard, damaged: number): Signed {
  const { world, replica, nonce } = context;
  const finding: Finding = {
    at: world.clock.now(),
    held: proof.versions.length,
    proved: proof.versions.reduce((count, version) => count + Number(card.proved(version)), 0),
    damaged,
    willing: isTrusted(replica, card.peer),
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
