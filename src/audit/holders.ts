/** Whom a node turns to about an AU. */
import { shuffled } from './chance.ts';
import { isTrusted } from './conclusion.ts';
import { hasProved } from './ledger.ts';
import type { PeerId } from './messages.ts';
import type { Replica, World } from './ports.ts';

/** Members that have proved something, and have not since failed a proof or given the AU up. Quorum is counted on these. */
export function provenHolders({ peers }: World, { ledger }: Replica): PeerId[] {
  return Object.keys(ledger.evidence).filter((peer) => hasProved(ledger, peer) && peers.isMember(peer));
}

export interface Candidates {
  proven: PeerId[];
  /** Those that say they hold it, then a few guesses, since word of a new holder takes time to spread. */
  others: PeerId[];
  guessed: Set<PeerId>;
}

/** Each list is in random order. */
export function candidatesFor(world: World, replica: Replica): Candidates {
  const { peers, random, rules } = world;
  const proven = shuffled(provenHolders(world, replica), random);
  const known = new Set(proven);
  const claiming = shuffled(
    peers.holders(replica.au).filter((peer) => !known.has(peer)),
    random,
  );
  for (const peer of claiming) known.add(peer);
  const guessed =
    known.size < rules.voters
      ? peers.some(rules.voters + rules.newcomers).filter((peer) => !known.has(peer))
      : [];
  return { proven, others: [...claiming, ...guessed], guessed: new Set(guessed) };
}

/** Asking for a version names it, so only peers that could be told of it anyway are asked. */
export function possibleRepairers(world: World, replica: Replica): PeerId[] {
  const { peers } = world;
  const granted = Object.keys(replica.ledger.grants).filter(
    (peer) => peers.isMember(peer) && isTrusted(replica, peer),
  );
  return replica.open ? [...new Set([...granted, ...candidatesFor(world, replica).others])] : granted;
}
