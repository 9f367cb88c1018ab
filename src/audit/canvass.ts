/** A poll's conversation with its voters: invite, start, compare, and exchange statements and claims. */
import type { Response } from './ballots.ts';
import { Channel, PeerError, tolerating, type Meter } from './channel.ts';
import { grantEvents, hashPass, isSignedBy, selfCheck, signFinding, type PollContext } from './conclusion.ts';
import { candidatesFor } from './holders.ts';
import { grantOf } from './ledger.ts';
import { LIMITS, type Claim, type PeerId, type Signed } from './messages.ts';
import type { Damage, Proof, Replica, World } from './ports.ts';
import { compareWith } from './prober.ts';
import { HOUR_MS } from './rules.ts';
import { BRIEF_IDLE_MS, IDLE_MS } from './voter.ts';

/** Voters are waited for as if they hashed this slowly. */
const SLOWEST_BYTES_PER_MS = 5000;
const MOST_ON_THEIR_WORD_MS = 6 * HOUR_MS;

/** Once most have answered, the rest get this share of the patience, or this many times as long as it has taken so far. */
const STRAGGLER_SHARE = 1 / 12;
const STRAGGLER_FACTOR = 3;

/** A voter that has accepted waits only so long for the start. The last draw needs the rest of that time. */
const DRAWING_MS = BRIEF_IDLE_MS / 3;

export interface CanvassOptions {
  sample?: number;
  /** Invites peers that have been silent, too, as when an operator asks. */
  insist?: boolean;
  /** Invites this peer alone. */
  only?: PeerId;
  signal?: AbortSignal;
}

interface Invitee {
  channel: Channel;
  contribution: string;
  bytes: number;
}

export interface Canvassed {
  context: PollContext;
  proof: Proof;
  damage: Damage[];
  bytesChecked: number;
  responses: Response[];
}

export class Canvass {
  readonly meter: Meter = { bytes: 0 };
  /** Why each peer that was invited did not vote. */
  readonly absent = new Map<PeerId, string>();
  readonly discredited: PeerId[] = [];
  readonly #world: World;
  readonly #replica: Replica;
  readonly #signal: AbortSignal | undefined;
  readonly #options: CanvassOptions;
  readonly #startedAt: number;
  readonly #secret: string;
  readonly #poll: string;

  constructor(world: World, replica: Replica, options: CanvassOptions) {
    this.#options = options;
    this.#startedAt = world.clock.now();
    this.#world = world;
    this.#replica = replica;
    this.#signal = options.signal;
    this.#secret = world.random.token();
    this.#poll = world.crypto.hash('commitment', [this.#secret]);
  }

  /** Undefined when nobody accepts the invitation. */
  async run(): Promise<Canvassed | undefined> {
    const invitees = await this.#invite();
    return invitees.length === 0 ? undefined : this.#keepingAlive(invitees, this.#converse(invitees));
  }

  async #converse(invitees: Invitee[]): Promise<Canvassed> {
    const world = this.#world;
    const replica = this.#replica;
    const secret = this.#secret;
    const contributions = invitees.map(({ contribution }) => contribution);
    const nonce = world.crypto.hash('nonce', [secret, ...contributions]);
    const context: PollContext = {
      world,
      replica,
      nonce,
      sample: this.#options.sample,
      signal: this.#signal,
    };
    const starting = this.#each(invitees, async (invitee) => {
      await invitee.channel.ask({ type: 'start', poll: this.#poll, secret, contributions });
      return invitee;
    });
    const [started, proof] = await Promise.all([starting, hashPass(context)]);

    const patienceMs = this.#patienceMs(proof, started);
    const compared = await this.#each(started, async ({ channel }) => {
      channel.deadline = world.clock.now() + patienceMs;
      return { channel, card: await compareWith(channel, this.#poll, world.self, proof) };
    });
    const cards = compared.map(({ card }) => card);
    const { damage, bytesChecked } = await selfCheck(context, proof, cards);

    const before = cards.map(({ peer }) => grantOf(replica.ledger, peer));
    await replica.record(cards.flatMap((card) => grantEvents(context, proof.versions, card)));
    const responses = await this.#each(compared, async ({ channel, card }, index): Promise<Response> => {
      channel.deadline = world.clock.now() + patienceMs;
      const answer = await this.#finish(context, channel, signFinding(context, proof, card, damage.length));
      return { peer: card.peer, card, before: before[index]!, ...answer };
    });
    return { context, proof, damage, bytesChecked, responses };
  }

  /** Draws at random, and draws again in place of those that do not accept. */
  async #invite(): Promise<Invitee[]> {
    const { clock, peers, rules } = this.#world;
    const { au } = this.#replica;
    const { sample, insist, only } = this.#options;
    let drawUntil = Infinity;
    const draw = async (pool: PeerId[], count: number): Promise<Invitee[]> => {
      const accepted: Invitee[] = [];
      while (accepted.length < count && pool.length > 0 && clock.now() < drawUntil) {
        const asked = pool
          .splice(0, count - accepted.length)
          .map((peer) => ({ channel: new Channel(this.#world, peer, this.meter, this.#signal) }));
        const answered = await this.#each(asked, async ({ channel }): Promise<Invitee> => {
          const { contribution, bytes } = await channel.ask({ type: 'invite', poll: this.#poll, au, sample });
          drawUntil = Math.min(drawUntil, clock.now() + DRAWING_MS);
          return { channel, contribution, bytes };
        });
        accepted.push(...answered);
      }
      return accepted;
    };
    if (only) return draw([only], 1);

    const { proven, others, guessed } = candidatesFor(this.#world, this.#replica);
    const awake = (pool: PeerId[]): PeerId[] =>
      pool.filter((peer) => {
        const isResting = !insist && peers.isResting(peer);
        if (isResting) this.absent.set(peer, 'has been silent, and was not invited');
        return !isResting;
      });
    const newcomers = Math.max(rules.newcomers, rules.voters - proven.length);
    const invitees = await Promise.all([draw(awake(proven), rules.voters), draw(awake(others), newcomers)]);
    for (const peer of this.discredited) if (guessed.has(peer)) this.absent.delete(peer);
    return invitees.flat();
  }

  /** Voters forget a poll that goes quiet, so check in with them while this node, or a slower voter, is at work. */
  async #keepingAlive<T>(voters: { channel: Channel }[], work: Promise<T>): Promise<T> {
    const { clock } = this.#world;
    const checkIn = (): void => {
      for (const { peer } of voters.map(({ channel }) => channel)) {
        if (this.absent.has(peer)) continue;
        new Channel(this.#world, peer, this.meter, this.#signal)
          .ask({ type: 'probe', poll: this.#poll, probes: [] })
          .catch(() => {});
      }
      cancel = clock.after(IDLE_MS / 3, checkIn);
    };
    let cancel = clock.after(IDLE_MS / 3, checkIn);
    try {
      return await work;
    } finally {
      cancel();
    }
  }

  /** The voters' middle size counts too, since this node may hold next to nothing yet. */
  #patienceMs(proof: Proof, invitees: Invitee[]): number {
    const sizes = invitees.map(({ bytes }) => bytes).sort((a, b) => a - b);
    const theirsMs = Math.min(
      MOST_ON_THEIR_WORD_MS,
      (sizes[(sizes.length - 1) >> 1] ?? 0) / SLOWEST_BYTES_PER_MS,
    );
    const oursMs = proof.versions.reduce((bytes, { length }) => bytes + length, 0) / SLOWEST_BYTES_PER_MS;
    return this.#world.rules.patienceMs + Math.max(oursMs, theirsMs);
  }

  async #finish(
    context: PollContext,
    channel: Channel,
    ours: Signed,
  ): Promise<Pick<Response, 'signed' | 'claims'>> {
    const poll = this.#poll;
    const { signed, claims: count } = await channel.ask({ type: 'finish', poll, signed: ours });
    if (!isSignedBy(context, channel.peer, signed))
      throw new PeerError('sent a statement that is not for this poll');
    const claims = new Map<string, Claim[]>();
    for (let from = 0; from < Math.min(count, LIMITS.claimsPerVote); from += LIMITS.claimsPerMessage) {
      const page = await channel.ask({ type: 'claims', poll, from });
      for (const claim of page.claims) {
        const ofUrl = claims.get(claim.urlKey);
        if (ofUrl) ofUrl.push(claim);
        else claims.set(claim.urlKey, [claim]);
      }
    }
    return { signed, claims };
  }

  /** Runs a step with every voter at once, and returns the results of those that came through it in time. */
  #each<V extends { channel: Channel }, T>(
    voters: V[],
    step: (voter: V, index: number) => Promise<T>,
  ): Promise<T[]> {
    const { clock, rules } = this.#world;
    const results: (T | undefined)[] = voters.map(() => undefined);
    const pending = new Set(voters.map(({ channel }) => channel));
    let succeeded = 0;
    let cancelGrace: (() => void) | undefined;
    return new Promise((resolve, reject) => {
      const end = (): void => {
        cancelGrace?.();
        for (const channel of pending) {
          channel.deadline = -Infinity;
          this.absent.set(channel.peer, 'was far slower than the other voters');
        }
        pending.clear();
        resolve(results.filter((result) => result !== undefined));
      };
      const settle = (channel: Channel, index: number, result: T | undefined): void => {
        if (!pending.delete(channel)) return;
        results[index] = result;
        if (result !== undefined) succeeded++;
        if (pending.size === 0) return end();
        if (succeeded < rules.minQuorum || succeeded <= pending.size) return;
        const graceMs = Math.max(
          STRAGGLER_SHARE * rules.patienceMs,
          STRAGGLER_FACTOR * (clock.now() - this.#startedAt),
        );
        cancelGrace ??= clock.after(graceMs, end);
      };
      if (voters.length === 0) end();
      voters.forEach((voter, index) => {
        const { channel } = voter;
        tolerating(step(voter, index), ({ message, discredits }) => {
          if (!pending.has(channel)) return;
          this.absent.set(channel.peer, message);
          if (discredits) this.discredited.push(channel.peer);
        }).then(
          (result) => settle(channel, index, result),
          (error: Error) => (reject(error), end()),
        );
      });
    });
  }
}
