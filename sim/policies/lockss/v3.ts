/** The polling of today's LOCKSS boxes. docs/simulator.md says which of it is confirmed, and which assumed. */
import type { PeerId } from '../../../src/audit/messages.ts';
import type { Copy } from '../../model/copy.ts';
import type { Policy } from '../../model/node.ts';
import type { Simulation } from '../../model/simulation.ts';
import type { Scenario } from '../../scenario/schema.ts';
import { agreeOn, ballotOf, differences, latestOf, type Ballot } from './ballot.ts';
import { Box } from './box.ts';

const BYTES_PER_VERSION = 295;
/** How many it invites at most, for each vote that it wants. */
const INVITATIONS_PER_VOTE = 3;

export type V3Settings = Scenario['lockssV3'] & { syncIntervalMs: number };

export function lockssV3(settings: V3Settings): Policy {
  return (self, simulation) => new V3Box(self, simulation, settings);
}

function sizeOf({ shelf }: Ballot): number {
  return BYTES_PER_VERSION * shelf.listing.versions.length;
}

class V3Box extends Box {
  readonly #settings: V3Settings;

  constructor(self: PeerId, simulation: Simulation, settings: V3Settings) {
    super(self, simulation, settings);
    this.#settings = settings;
  }

  protected async conductPoll(copy: Copy): Promise<boolean> {
    const { voters: wanted, quorum, symmetric } = this.#settings;
    // Each side makes a plain digest, and one for each nonce. A symmetric poll has a nonce in each direction.
    const nonces = symmetric ? 2 : 1;
    const pool = this.holdersOf(copy.au, INVITATIONS_PER_VOTE * wanted);
    const voters = await this.invite(copy.au, pool, wanted, 1 + nonces);
    if (voters.length < quorum) return false;
    const asked = voters.map((peer) =>
      this.call(peer, (box) => box.vote(copy, voters, 1 + nonces), { sizeOf }),
    );
    const votes = (await Promise.all(asked)).filter((vote) => vote !== undefined);
    if (votes.length < quorum) return false;

    const ours = ballotOf(copy);
    await this.disk.hash(copy.listing.bytes, 1 + nonces * votes.length);
    const disputes = votes.map((vote) => differences(ours, vote));
    votes.forEach((vote, index) => this.#exchangeGrants(copy, ours, vote, disputes[index]!));
    for (const urlKey of new Set(disputes.flat())) await this.#settle(copy, urlKey, votes);
    return true;
  }

  /** The voter's proof earns it a grant. The poller earns one only if its receipt carries a proof as well. */
  #exchangeGrants(copy: Copy, ours: Ballot, vote: Ballot, disputed: string[]): void {
    const { grantAgreement, symmetric } = this.#settings;
    const urls = ours.shelf.urls.size + disputed.filter((urlKey) => !ours.shelf.urls.has(urlKey)).length;
    const isAgreed = 1 - disputed.length / urls >= grantAgreement;
    if (isAgreed) this.grant(copy, vote.peer);
    const receive = (box: this): void => {
      if (symmetric && isAgreed) box.grant(box.copy(copy.au)!, this.self);
    };
    void this.call(vote.peer, receive, { bytes: symmetric ? sizeOf(ours) : 0 });
  }

  /** Repairs the URL if a landslide disagrees. A repair that cannot be had, or does not win it over, raises an alarm. */
  async #settle(copy: Copy, urlKey: string, votes: Ballot[]): Promise<void> {
    const { landslide, peerRepairs } = this.#settings;
    const isLandslide = (count: number): boolean => count >= landslide * votes.length;
    const dissenters = (): Ballot[] => {
      const ours = ballotOf(copy);
      return votes.filter((vote) => !agreeOn(ours, vote, urlKey));
    };
    const isWon = (): boolean => isLandslide(votes.length - dissenters().length);
    // A URL that most voters lack is kept, and one that is too close to call is left.
    const holders = dissenters().filter((vote) => latestOf(vote, urlKey));
    if (
      !isLandslide(dissenters().length) ||
      isLandslide(votes.filter((vote) => !latestOf(vote, urlKey)).length)
    )
      return;
    this.observer.noticed?.(copy);
    const isFromSource = !this.random.chance(peerRepairs) && (await this.refetch(copy, [urlKey]));
    let isRepaired = isFromSource;
    for (const { peer } of isFromSource ? [] : this.random.some(holders, holders.length)) {
      const [transfer] = (await this.fetch(peer, copy.au, [urlKey])) ?? [];
      if (!transfer) continue;
      isRepaired = true;
      this.accept(copy, transfer);
      if (isWon()) break;
    }
    isRepaired ||= await this.refetch(copy, [urlKey]);
    if (isRepaired && !isWon()) this.raise(copy, 'persistent-disagreement', true);
    else if (!isRepaired && copy.shelf.urls.has(urlKey)) this.raise(copy, 'unrepaired', false);
  }
}
