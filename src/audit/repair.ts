/** Fetches chunks from willing repairers, one repairer after another, and believes none of them. */
import { shuffled } from './chance.ts';
import { Channel, PeerError, type Meter } from './channel.ts';
import { possibleRepairers } from './holders.ts';
import { evidenceOf, grantOf, MOST_NAMED, type Restoration } from './ledger.ts';
import { LIMITS, type Description, type PeerId, type Refusal, type Want } from './messages.ts';
import { groupedBy, inParallel, packed, pagesOf } from './packing.ts';
import type { Damage, Replica, World } from './ports.ts';
import { includes } from './ranges.ts';
import { MINUTE_MS } from './rules.ts';
import { CHUNK_BYTES, chunkLength, chunkNumbers, nameOf, type VersionKey } from './versions.ts';

const JOBS_AT_ONCE = 3;
/** A repairer that takes longer over one message goes to the back. */
const SLOW_MS = 30_000;
/** Unlike a voter, a repairer has done no work that is lost with it, and another can take its place. */
const MOST_RETRYING_MS = 5 * MINUTE_MS;
const NAMES_TRIED = 16;

const REFUSALS: Record<Refusal, string> = {
  'no-grant': 'has no grant that covers the version: this node has not proved to it that it had it',
  damaged: 'has a damaged copy too',
  'no-room': 'cannot describe so large a version in one message',
};

/** A version that this node lacks, with the peers that say they hold it. */
export interface Missing extends VersionKey {
  mediaType: string;
  holders: PeerId[];
}

interface Need {
  key: VersionKey;
  description: Description;
  lacking: number[];
  repairers: PeerId[];
  /** Those of them whose chunks were taken. */
  suppliers?: Set<PeerId>;
}

interface Piece {
  need: Need;
  chunk: number;
  bytes?: Uint8Array;
}

export class Repair {
  /** Versions made whole so far. */
  repaired = 0;
  /** The first of them. */
  readonly restored: Restoration[] = [];
  readonly meter: Meter = { bytes: 0 };
  /** The last reason that each peer gave, or showed, for not helping. */
  readonly refusals = new Map<PeerId, string>();
  readonly #world: World;
  readonly #replica: Replica;
  readonly #signal: AbortSignal | undefined;
  readonly #channels = new Map<PeerId, Channel>();
  /** Peers that failed or lied. They are not asked again in this repair. */
  readonly #dropped = new Set<PeerId>();
  readonly #slow = new Set<PeerId>();

  constructor(world: World, replica: Replica, signal: AbortSignal | undefined) {
    this.#world = world;
    this.#replica = replica;
    this.#signal = signal;
  }

  /** Repairs the damage from peers, else from the source, and returns what is left of it. */
  async mend(damage: Damage[], claimants: (key: VersionKey) => PeerId[] = () => []): Promise<Damage[]> {
    if (damage.length === 0) return [];
    const replica = this.#replica;
    const trusted = this.#inOrder(possibleRepairers(this.#world, replica));
    const tried = new Set<number>();
    const earlier = this.restored.length;
    let left = damage;
    // A body that several URLs share is fetched once. A grant may cover only one of them, so the others are tried after.
    for (let round = 0; round < NAMES_TRIED; round++) {
      const keys = [...groupedBy(left, ({ digest }) => digest).values()].flatMap(
        (sharers) => this.#nextName(sharers, tried, trusted, claimants) ?? [],
      );
      if (keys.length === 0) break;
      const stored = await replica.find(keys);
      const needs = keys.map((key, index): Need => {
        tried.add(key.ordinal);
        const claiming = claimants(key);
        const repairers = claiming.length === 0 ? trusted : [...new Set([...trusted, ...claiming])];
        return { key, description: stored[index]!.description, lacking: key.chunks, repairers };
      });
      await this.#restore(needs);
      left = await replica.damage();
    }
    if (left.length > 0) {
      const questions = left.map(({ urlKey, digest }) => ({ urlKey, keep: [digest] }));
      await this.#world.source.ask(replica.au, questions, this.#signal);
      const asked = left;
      left = await replica.damage();
      const unmended = new Set(left.map(({ ordinal }) => ordinal));
      for (const key of asked) if (!unmended.has(key.ordinal)) this.#noteRestored(key, []);
    }
    const unmended = new Set(left.map(({ ordinal }) => ordinal));
    const repaired = damage.filter(({ ordinal }) => !unmended.has(ordinal)).length;
    const outcome = { repaired, unrepaired: left.length, restored: this.restored.slice(earlier) };
    await replica.record([{ type: 'repair', at: this.#world.clock.now(), ...outcome }]);
    this.repaired += repaired;
    return left;
  }

  /** Fetches and shelves versions that this node lacks, but for those that its operator left out. Gives URL keys. */
  async obtain(missing: Missing[]): Promise<{ obtained: Set<string>; leftOut: Set<string> }> {
    const { au, source } = this.#replica;
    const needs: Need[] = [];
    const leavesOut = await this.#world.source.leavesOut?.(au);
    const order = this.#inOrder([...new Set(missing.flatMap(({ holders }) => holders))]);
    const undescribed = new Set(missing);
    const refusedBefore = new Set(this.refusals.keys());
    const wanted = new Set<Missing>();
    for (const peer of order) {
      const asked = [...undescribed].filter(({ holders }) => holders.includes(peer));
      const theirs =
        leavesOut && asked.length > 0
          ? await this.#from(peer, (channel) => channel.ask({ type: 'source', au }))
          : undefined;
      for (const page of pagesOf(asked, LIMITS.descriptionsPerMessage)) {
        const descriptions = await this.#from(peer, (channel) => this.#describe(channel, page));
        page.forEach((key, index) => {
          const description = descriptions?.[index];
          const isLeftOut = leavesOut?.(description?.url, theirs?.source ?? source);
          if (!isLeftOut) wanted.add(key);
          if (!description) return;
          undescribed.delete(key);
          if (isLeftOut) return void wanted.delete(key);
          needs.push({
            key,
            description: { ...description, mediaType: key.mediaType },
            lacking: chunkNumbers(description.length),
            repairers: order.filter((other) => key.holders.includes(other)),
          });
        });
      }
    }
    const leftOut = new Set(missing.flatMap((key) => (wanted.has(key) ? [] : key.urlKey)));
    // To refuse what this node does not want is no refusal to help.
    if (leftOut.size === missing.length)
      for (const peer of order) if (!refusedBefore.has(peer)) this.refusals.delete(peer);
    const obtained = await this.#restore(needs);
    this.repaired += obtained.size;
    return { obtained, leftOut };
  }

  /** Only a few of a body's names are tried, so first come those that a repairer has proved or a voter claims. */
  #nextName(
    sharers: Damage[],
    tried: Set<number>,
    repairers: PeerId[],
    claimants: (key: VersionKey) => PeerId[],
  ): Damage | undefined {
    const untried = sharers.filter(({ ordinal }) => !tried.has(ordinal));
    if (untried.length <= 1) return untried[0];
    for (const peer of repairers) {
      const { proved } = grantOf(this.#replica.ledger, peer);
      const name = sharers.findLast(({ ordinal }) => includes(proved, ordinal));
      if (name && !tried.has(name.ordinal)) return name;
    }
    return untried.findLast((key) => claimants(key).length > 0) ?? untried.at(-1);
  }

  /** Those that answer and have promised repairs come first. Chance spreads the load among them. */
  #inOrder(peers: PeerId[]): PeerId[] {
    const { ledger } = this.#replica;
    const rank = (peer: PeerId): number =>
      this.#world.peers.isResting(peer) ? 2 : Number(!evidenceOf(ledger, peer)?.willing);
    return shuffled(peers, this.#world.random).sort((a, b) => rank(a) - rank(b));
  }

  async #restore(needs: Need[]): Promise<Set<string>> {
    const restored = new Set<string>();
    const jobs = packed(needs, (need) => need.description.length, CHUNK_BYTES, LIMITS.wantsPerMessage);
    await inParallel(jobs, JOBS_AT_ONCE, async (job) => {
      const take = this.#pipeline(job);
      for (const need of job) {
        this.#signal?.throwIfAborted();
        const isWhole = await this.#replica.restore(need.description, need.lacking, (chunk) =>
          take(need, chunk),
        );
        if (!isWhole) continue;
        restored.add(need.key.urlKey);
        this.#noteRestored(need.key, need.suppliers ?? []);
      }
    });
    await this.#replica.record([]);
    return restored;
  }

  #noteRestored({ urlKey, digest }: VersionKey, from: Iterable<PeerId>): void {
    if (this.restored.length < MOST_NAMED) this.restored.push({ urlKey, digest, from: [...from] });
  }

  /** Hands out a job's chunks, fetched a message at a time and one message ahead. */
  #pipeline(job: Need[]): (need: Need, chunk: number) => Promise<Uint8Array | undefined> {
    const pieces = job.flatMap((need) => need.lacking.map((chunk): Piece => ({ need, chunk })));
    const messages = packed(
      pieces,
      ({ need, chunk }) => chunkLength(need.description.length, chunk),
      CHUNK_BYTES,
    );
    const places = new Map<string, { piece: Piece; message: number }>();
    messages.forEach((inMessage, message) => {
      for (const piece of inMessage)
        places.set(`${nameOf(piece.need.key)} ${piece.chunk}`, { piece, message });
    });
    const fetches: Promise<void>[] = [];
    return async (need, chunk) => {
      const { piece, message } = places.get(`${nameOf(need.key)} ${chunk}`)!;
      fetches[message] ??= this.#gather(messages[message]!);
      const ahead = messages[message + 1];
      // The job may end before it needs the message ahead.
      if (ahead) (fetches[message + 1] ??= this.#gather(ahead)).catch(() => {});
      await fetches[message];
      const { bytes } = piece;
      piece.bytes = undefined;
      return bytes;
    };
  }

  async #gather(pieces: Piece[]): Promise<void> {
    for (const piece of pieces) if (piece.need.description.length === 0) piece.bytes = new Uint8Array();
    const { clock } = this.#world;
    const lists = [...new Set(pieces.map(({ need }) => need.repairers))];
    const repairers = lists.length === 1 ? lists[0]! : [...new Set(lists.flat())];
    const bySpeed = (a: PeerId, b: PeerId): number => Number(this.#slow.has(a)) - Number(this.#slow.has(b));
    for (const peer of this.#slow.size > 0 ? repairers.toSorted(bySpeed) : repairers) {
      if (pieces.every(({ bytes }) => bytes)) return;
      const asked = pieces.filter(({ need, bytes }) => !bytes && need.repairers.includes(peer));
      if (asked.length === 0) continue;
      const askedAt = clock.now();
      await this.#from(peer, (channel) => this.#fetch(channel, asked));
      if (clock.now() - askedAt > SLOW_MS) this.#slow.add(peer);
    }
  }

  async #fetch(channel: Channel, pieces: Piece[]): Promise<void> {
    const wants = pieces.map(({ need: { key }, chunk }): Want => ({
      urlKey: key.urlKey,
      digest: key.digest,
      chunk,
    }));
    const { chunks } = await channel.ask({ type: 'fetch', au: this.#replica.au, wants });
    pieces.forEach((piece, index) => {
      const bytes = chunks[index];
      if (typeof bytes === 'string') this.refusals.set(channel.peer, REFUSALS[bytes]);
      else if (bytes && this.#world.crypto.isChunk(piece.need.description, piece.chunk, bytes)) {
        piece.bytes = bytes;
        (piece.need.suppliers ??= new Set()).add(channel.peer);
      } else throw new PeerError('sent bytes that fail their digest');
    });
  }

  async #describe(channel: Channel, keys: VersionKey[]): Promise<(Description | undefined)[]> {
    const versions = keys.map(({ urlKey, digest }) => ({ urlKey, digest }));
    const { descriptions } = await channel.ask({ type: 'describe', au: this.#replica.au, versions });
    const crowdedOut = keys.filter((_, index) => descriptions[index] === 'no-room');
    const later =
      crowdedOut.length > 0 && crowdedOut.length < keys.length
        ? await this.#describe(channel, crowdedOut)
        : undefined;
    return keys.map((key, index) => {
      const description = descriptions[index];
      if (description === 'no-room' && later) return later.shift();
      if (typeof description === 'string') return void this.refusals.set(channel.peer, REFUSALS[description]);
      if (description && this.#world.crypto.describes(description, key)) return description;
      throw new PeerError('described another version than the one asked for');
    });
  }

  async #from<T>(peer: PeerId, work: (channel: Channel) => Promise<T>): Promise<T | undefined> {
    if (this.#dropped.has(peer)) return undefined;
    const channel = this.#channels.get(peer) ?? new Channel(this.#world, peer, this.meter, this.#signal);
    channel.mostRetryingMs = MOST_RETRYING_MS;
    this.#channels.set(peer, channel);
    try {
      return await work(channel);
    } catch (error) {
      if (!(error instanceof PeerError)) throw error;
      this.refusals.set(peer, error.message);
      this.#dropped.add(peer);
      return undefined;
    }
  }
}
