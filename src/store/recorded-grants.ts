/**
 * Grants as journals have them. Those of 0.1.0 also list versions that a peer `earned` without proving them, which now
 * count for nothing, but for empty ones: 0.1.0 recorded no proof of those, so an heir could get them in no other way.
 */
import { coveredBy, merged, NO_GRANT, type Grant } from '../audit/grants.ts';
import type { PeerId } from '../audit/messages.ts';
import type { Peers } from '../audit/ports.ts';
import { contains, intersection, NO_RANGES, rangesOf, union, type Ranges } from '../audit/ranges.ts';
import type { JournalEvent } from './journal.ts';

export interface RecordedGrant {
  proved: Ranges;
  inherited?: Ranges;
  earned?: Ranges;
}

export type Roster = Pick<Peers, 'isMember'>;

export function grantIn({ proved, inherited = NO_RANGES }: RecordedGrant): Grant {
  return { proved, inherited };
}

/** 0.1.0 wrote `peer replace` as all that the lost key had proved or earned, with no word of which key that was. */
export function isUnnamedBequest({ proved, earned = NO_RANGES }: RecordedGrant): boolean {
  return proved.length === 0 && earned.length > 0;
}

/** Every peer's grant, from a journal that is read from its start. */
export class GrantHistory {
  readonly grants = new Map<PeerId, Grant>();
  /** All that 0.1.0 would have supplied to each peer. */
  readonly #supplied = new Map<PeerId, Ranges>();
  readonly #emptyOrdinals = new Set<number>();
  readonly #roster: Roster;

  constructor(roster: Roster) {
    this.#roster = roster;
  }

  add(events: JournalEvent[]): void {
    for (const event of events) {
      if (event.type === 'observe' && event.version?.length === 0)
        this.#emptyOrdinals.add(event.version.ordinal);
      if (event.type !== 'grant') continue;
      const { peer } = event;
      const recorded: RecordedGrant = event.grant;
      const { proved, earned = NO_RANGES } = recorded;
      const grant = isUnnamedBequest(recorded)
        ? { proved, inherited: this.#provedByLostKey(peer, earned) }
        : grantIn(recorded);
      this.grants.set(peer, merged(this.grants.get(peer) ?? NO_GRANT, grant));
      this.#supplied.set(peer, union(this.#supplied.get(peer) ?? NO_RANGES, union(proved, earned)));
    }
  }

  /** What passes to the heir of a key. */
  bequestOf(lost: PeerId): Ranges {
    const empty = intersection(this.#supplied.get(lost) ?? NO_RANGES, rangesOf([...this.#emptyOrdinals]));
    return union(coveredBy(this.grants.get(lost) ?? NO_GRANT), empty);
  }

  /** The lost key had just that grant, and a steward removed it. Where several keys fit, it is what all of them proved. */
  #provedByLostKey(heir: PeerId, bequest: Ranges): Ranges {
    const fitting = [...this.#supplied].flatMap(([peer, supplied]) =>
      peer !== heir && contains(supplied, bequest) && contains(bequest, supplied) ? peer : [],
    );
    const removed = fitting.filter((peer) => !this.#roster.isMember(peer));
    const proofs = (removed.length > 0 ? removed : fitting).map((peer) => this.bequestOf(peer));
    return proofs.length > 0 ? proofs.reduce(intersection) : NO_RANGES;
  }
}
