/** The members that have said, on seeing this node's admission, that it is no member. */
import type { PeerId } from '../audit/messages.ts';
import type { Membership } from '../network/membership.ts';
import { Notes, type SoftState } from './soft-state.ts';

const NAMES_SHOWN = 3;

export class Disowners {
  readonly #membership: Membership;
  readonly #notes: Notes<true>;
  readonly #peers: Set<PeerId>;

  private constructor(membership: Membership, notes: Notes<true>, peers: Set<PeerId>) {
    this.#membership = membership;
    this.#notes = notes;
    this.#peers = peers;
  }

  static async open(membership: Membership, state: SoftState): Promise<Disowners> {
    const notes = new Notes<true>(state, 'disowner');
    return new Disowners(membership, notes, new Set((await notes.all()).keys()));
  }

  /** Takes each answer to a request. A note that cannot be saved is made again at the member's next refusal. */
  heard(peer: PeerId, isDisowned: boolean): void {
    if (isDisowned === this.#peers.has(peer)) return;
    if (isDisowned) this.#peers.add(peer);
    else this.#peers.delete(peer);
    (isDisowned ? this.#notes.put(peer, true) : this.#notes.del(peer)).catch(() => {});
  }

  /** Why this node takes itself to have been removed, if it does. One ordinary member among many is not believed. */
  verdict(): string | undefined {
    const membership = this.#membership;
    const remedy = 'No peer will poll or repair it. Ask a steward why; to come back it needs a new key.';
    if (!membership.member(membership.self)) return `This node was removed from the network. ${remedy}`;
    const members = [...this.#peers].flatMap((peer) => membership.member(peer) ?? []);
    if (members.length === 0) return undefined;
    const others = membership.roster.members.size - 1;
    if (members.length === 1 && others > 2 && !members[0]!.steward) return undefined;
    const names = members.map(({ name }) => name).sort();
    return `This node was removed from the network, by the word of ${names.slice(0, NAMES_SHOWN).join(', ')}. ${remedy}`;
  }
}
