/** The protocol of Maniatis et al., SOSP 2003, without its proofs of effort. A vote is on the whole AU. */
import type { PeerId } from '../../../src/audit/messages.ts';
import type { Copy } from '../../model/copy.ts';
import type { Policy } from '../../model/node.ts';
import type { Simulation } from '../../model/simulation.ts';
import type { Scenario } from '../../scenario/schema.ts';
import { ballotOf, differences, type Ballot } from './ballot.ts';
import { Box } from './box.ts';

const BYTES_PER_NOMINATION = 40;
const FIRST_BATCH = 1;

export type SampledVotingSettings = Scenario['lockss2003'] & { syncIntervalMs: number };

export function lockss2003(settings: SampledVotingSettings): Policy {
  return (self, simulation) => new SampledVoter(self, simulation, settings);
}

/** The protocol knows only finished AUs, so an addition or deletion that one side has missed is no disagreement. */
function agree(ours: Ballot, theirs: Ballot): boolean {
  const isNews = (urlKey: string): boolean => {
    const [mine, yours] = [ours.shelf.urls.get(urlKey), theirs.shelf.urls.get(urlKey)];
    const { served, versions } = (mine ?? yours)!;
    return !(mine && yours) && (!served || versions[0]!.batch! > FIRST_BATCH);
  };
  return differences(ours, theirs).every(isNews);
}

class SampledVoter extends Box {
  readonly #settings: SampledVotingSettings;
  readonly #circles = new Map<string, { friends: PeerId[]; references: PeerId[] }>();

  constructor(self: PeerId, simulation: Simulation, settings: SampledVotingSettings) {
    super(self, simulation, settings);
    this.#settings = settings;
  }

  protected async conductPoll(copy: Copy): Promise<boolean> {
    const { voters, quorum, dissenters, referenceList } = this.#settings;
    const { references } = this.#circlesOf(copy.au);
    const inner = await this.invite(copy.au, this.random.some(references, references.length), voters, 1);
    if (inner.length < quorum) return false;
    const votes = await this.#votesOf(copy, inner, inner);
    if (votes.length < quorum) return false;

    // The outer circle has no say. It votes to earn a place on the list.
    const nominees = new Set(votes.flatMap(({ nominations }) => nominations));
    for (const peer of [this.self, ...references]) nominees.delete(peer);
    const places = Math.max(0, referenceList - references.length + quorum);
    const outer = await this.invite(copy.au, this.random.some([...nominees], places), places, 1);
    const outerVotes = await this.#votesOf(copy, outer, inner);
    await this.disk.hash(copy.listing.bytes, votes.length + outerVotes.length);

    const agreeing = (ballots: Ballot[]): PeerId[] => {
      const ours = ballotOf(copy);
      return ballots.filter((ballot) => agree(ours, ballot)).map(({ peer }) => peer);
    };
    const isLost = (): boolean => agreeing(votes).length <= dissenters && !isWon();
    const isWon = (): boolean => votes.length - agreeing(votes).length <= dissenters;
    if (isLost()) {
      this.observer.noticed?.(copy);
      for (const vote of this.random.some(votes, votes.length)) {
        if (!agreeing([vote]).length) await this.#replaceWith(copy, vote, votes.length);
        if (!isLost()) break;
      }
    }
    if (isWon()) this.#update(copy, inner, agreeing(votes), agreeing(outerVotes));
    else this.raise(copy, isLost() ? 'unrepaired' : 'inconclusive', !isLost());
    return true;
  }

  async #votesOf(
    copy: Copy,
    peers: PeerId[],
    inner: PeerId[],
  ): Promise<(Ballot & { nominations: PeerId[] })[]> {
    const asked = peers.map((peer) =>
      this.call(
        peer,
        async (box) => ({ ...(await box.vote(copy, inner, 1)), nominations: box.#nominate(copy.au) }),
        { sizeOf: ({ nominations }) => BYTES_PER_NOMINATION * nominations.length },
      ),
    );
    return (await Promise.all(asked)).filter((vote) => vote !== undefined);
  }

  #nominate(au: string): PeerId[] {
    const known = this.conduct?.allies ?? (this.#circles.get(au) ?? this.#circlesOf(au)).references;
    return this.random.some(known, this.#settings.nominations);
  }

  /** Takes the peer's whole copy in place of its own, and hashes it against every vote again. */
  async #replaceWith(copy: Copy, { peer, shelf }: Ballot, votes: number): Promise<void> {
    const transfers = await this.fetch(peer, copy.au, [...shelf.urls.keys()]);
    if (!transfers) return;
    for (const { resource, badChunks } of transfers) {
      const before = copy.served(resource.urlKey);
      const isSame = before?.resource.digest === resource.digest;
      if (isSame && badChunks.length === 0 && !copy.flaws.has(resource.digest)) continue;
      this.accept(copy, { resource, badChunks });
      if (before && !isSame) copy.drop(before);
    }
    await this.disk.hash(copy.listing.bytes, votes);
  }

  /** A quorum of those who decided the poll leave the list, dissenters first. Nominees who agreed, and some friends, join it. */
  #update(copy: Copy, inner: PeerId[], agreed: PeerId[], nominees: PeerId[]): void {
    const { quorum, churn } = this.#settings;
    const circles = this.#circlesOf(copy.au);
    const leaving = inner.filter((peer) => !agreed.includes(peer));
    leaving.push(...this.random.some(agreed, Math.max(0, quorum - leaving.length)));
    const staying = circles.references.filter((peer) => !leaving.includes(peer));
    const friends = this.random.some(circles.friends, Math.ceil(churn * circles.references.length));
    circles.references = [...new Set([...staying, ...nominees, ...friends])];
    for (const peer of [...agreed, ...nominees]) this.grant(copy, peer);
  }

  /** Operators replace friends that have left, and fill a list that is too short for a poll with friends. */
  #circlesOf(au: string): { friends: PeerId[]; references: PeerId[] } {
    const { friends: friendCount, referenceList, voters } = this.#settings;
    const circles = this.#circles.get(au) ?? { friends: [], references: this.holdersOf(au, referenceList) };
    this.#circles.set(au, circles);
    const isMember = (peer: PeerId): boolean => this.simulation.node(peer)!.isMember;
    const topped = (list: PeerId[], count: number, more: () => PeerId[]): PeerId[] =>
      list.length >= count ? list : [...new Set([...list, ...more()])].slice(0, count);
    circles.friends = topped(circles.friends.filter(isMember), friendCount, () =>
      this.holdersOf(au, friendCount),
    );
    circles.references = topped(circles.references.filter(isMember), voters, () => circles.friends);
    return circles;
  }
}
