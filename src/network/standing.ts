// Which of a roster's changes count. The answer depends on the set alone, never on the order of arrival.
import { admittedBy, byTime, isAdmission, type Admission, type Change, type Removal } from './changes.ts';

/** A change, then the admission of its signer, then that of the signer's signer, back to the founding. */
export type Chain = [Change, ...Admission[]];

export interface Standing {
  /** Each member's admissions that count, earliest first. */
  admissions: Map<string, [Admission, ...Admission[]]>;
  removed: Set<string>;
  /** The founding, admissions and removals that count, those of former members included. */
  counted: Change[];
}

interface Claim {
  removal: Removal;
  chain: Chain;
  keep: Set<string>;
}

export function standingOf(chains: Chain[]): Standing {
  const upheld = upholdRemovals(chains);
  const removed = new Set(upheld.map((claim) => claim.removal.peerId));
  // Only the removal of someone who has signed anything can void a change.
  const signers = new Set(chains.map(([change]) => change.by));
  const voiding = upheld.filter((claim) => signers.has(claim.removal.peerId));
  const counted = chains
    .filter((chain) => isAdmission(chain[0]) && !voiding.some((claim) => voids(claim, chain)))
    .map(([change]) => change)
    .concat(upheld.map((claim) => claim.removal))
    .sort(byTime);

  const admissions: Standing['admissions'] = new Map();
  for (const admission of counted.filter(isAdmission)) {
    const peerId = admittedBy(admission);
    if (!removed.has(peerId))
      admissions.set(peerId, [...(admissions.get(peerId) ?? []), admission] as [Admission]);
  }
  return { admissions, removed, counted };
}

/**
 * A signer chooses its own dates, so they cannot tell what it signed before its removal from what it signed
 * after. The removal therefore lists what stays, and voids the rest with all that rests on it.
 */
function voids({ removal, keep }: Claim, chain: Chain): boolean {
  return chain.some((link) => link.by === removal.peerId && link.type !== 'found' && !keep.has(link.id));
}

/** Removals can void each other. Those that nothing disputes go first; seniority settles a circle. */
function upholdRemovals(chains: Chain[]): Claim[] {
  let open = chains
    .flatMap((chain) => {
      const [removal] = chain;
      return removal.type === 'remove' ? [{ removal, chain, keep: new Set(removal.keep) }] : [];
    })
    .filter((claim) => !voids(claim, claim.chain))
    .sort(bySeniority);
  const upheld: Claim[] = [];
  while (open.length > 0) {
    const undisputed = open.filter((claim) => !open.some((other) => voids(other, claim.chain)));
    const winners = undisputed.length > 0 ? undisputed : open.slice(0, 1);
    upheld.push(...winners);
    open = open.filter((claim) =>
      winners.every(
        (winner) => winner !== claim && !voids(winner, claim.chain) && !voids(claim, winner.chain),
      ),
    );
  }
  return upheld;
}

/** Seniority comes from the signer's own admission, which someone else signed, so it cannot be backdated. */
function bySeniority(a: Claim, b: Claim): number {
  return (
    a.chain.length - b.chain.length ||
    byTime(a.chain[1] ?? a.removal, b.chain[1] ?? b.removal) ||
    byTime(a.removal, b.removal)
  );
}
