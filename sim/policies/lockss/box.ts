import type { PeerId } from '../../../src/audit/messages.ts';
import { DAY_MS, MINUTE_MS } from '../../../src/audit/rules.ts';
import type { Resource } from '../../model/content.ts';
import type { Copy } from '../../model/copy.ts';
import type { Edition } from '../../model/edition.ts';
import { isReachable } from '../../model/network.ts';
import { ModelledNode } from '../../model/node.ts';
import type { Simulation } from '../../model/simulation.ts';
import { ballotOf, latestOf, type Ballot } from './ballot.ts';

const ENVELOPE_BYTES = 300;
const INVITATION_TIMEOUT_MS = 2 * MINUTE_MS;
const WORK_TIMEOUT_MS = 21 * DAY_MS;
const RETRY_MS = DAY_MS;
/** A voter declines unless it can be done within this many times its hashing time, and the padding. */
const DEADLINE_FACTOR = 5;
const DEADLINE_PADDING_MS = 5 * MINUTE_MS;

export interface Habits {
  syncIntervalMs: number;
  intervalDays: number;
  jitter: number;
  /** The first poll falls evenly within this many days of collection. By default, within one interval. */
  firstPollDays?: number;
  /** Peers that first collected the same content count as having agreed in polls before the run began. */
  priorAgreement?: boolean;
}

export interface Transfer {
  resource: Resource;
  badChunks: number[];
}

interface Duty {
  /** The peers that it will repair: all of the AU, for ever. */
  agreed: Set<PeerId>;
  firstEdition?: Edition;
  hasLostDisk?: boolean;
  isCrawlDue: boolean;
  /** The kinds that are open. */
  alarms: Set<string>;
  failingSince?: number;
  cancelPoll?: () => void;
}

/** What the LOCKSS protocols share: crawling, a schedule, invitations, and repairs for those who once agreed. */
export abstract class Box extends ModelledNode {
  readonly #habits: Habits;
  readonly #duties = new Map<string, Duty>();

  constructor(self: PeerId, simulation: Simulation, habits: Habits) {
    super(self, simulation);
    this.#habits = habits;
  }

  /** Tells whether the poll had a quorum. */
  protected abstract conductPoll(copy: Copy): Promise<boolean>;

  protected preserve(copy: Copy): void {
    const { intervalDays, firstPollDays = intervalDays } = this.#habits;
    this.#crawlIn(copy, 0, () => this.#pollIn(copy, this.random.fraction() * firstPollDays * DAY_MS));
  }

  sourceChanged(copy: Copy): void {
    this.#crawlIn(copy, this.random.fraction() * this.#habits.syncIntervalMs);
  }

  /** It keeps its name, so peers remember it, but it has forgotten them. It crawls again, and then polls. */
  diskReplaced(copy: Copy): void {
    Object.assign(this.#duty(copy), { agreed: new Set(), hasLostDisk: true });
    this.observer.noticed?.(copy);
    this.#recrawl(copy, 0);
  }

  async poll(au: string): Promise<boolean> {
    const copy = this.copy(au)!;
    const hadQuorum = await this.conductPoll(copy);
    const duty = this.#duty(copy);
    const now = this.clock.now();
    duty.failingSince = hadQuorum ? undefined : (duty.failingSince ?? now);
    if (hadQuorum) duty.alarms.delete('poll-overdue');
    else if (now - duty.failingSince! > this.#habits.intervalDays * DAY_MS)
      this.raise(copy, 'poll-overdue', false);
    this.observer.polled?.(copy, hadQuorum);
    return hadQuorum;
  }

  async askFor(peer: PeerId, au: string, wanted: readonly Resource[]): Promise<void> {
    await this.fetch(
      peer,
      au,
      wanted.map(({ urlKey }) => urlKey),
    );
  }

  override alarmAnswered(copy: Copy, kind: string): void {
    this.#duty(copy).alarms.delete(kind);
  }

  /** As in Quorate, there is one alarm of each kind for an AU until it is answered. It blames nobody. */
  protected raise(copy: Copy, kind: string, isTamper: boolean): void {
    const { alarms } = this.#duty(copy);
    if (alarms.size < alarms.add(kind).size) this.observer.alarmed?.(copy, { kind, isTamper, accused: [] });
  }

  /** Stores a repair unchecked. A URL that the source has deleted stays deleted. */
  protected accept(copy: Copy, { resource, badChunks }: Transfer): void {
    const record = copy.shelf.urls.get(resource.urlKey);
    const version = copy.store(resource, badChunks);
    if (!record || record.served) copy.serve(resource.urlKey, version, 'peers');
  }

  /** Undefined when the peer cannot be reached, or has nothing to say. */
  protected call<Reply>(
    peer: PeerId,
    answer: (peer: this) => Promise<Reply | undefined> | Reply | undefined,
    cost: { bytes?: number; sizeOf?: (reply: Reply) => number; timeoutMs?: number } = {},
  ): Promise<Reply | undefined> {
    const to = this.simulation.node(peer) as this;
    return this.simulation.network.ask<Reply | undefined>(this, to, {
      bytes: ENVELOPE_BYTES + (cost.bytes ?? 0),
      timeoutMs: cost.timeoutMs ?? WORK_TIMEOUT_MS,
      answer: async () => answer(to),
      sizeOf: (reply) => ENVELOPE_BYTES + (reply === undefined ? 0 : (cost.sizeOf?.(reply) ?? 0)),
    });
  }

  /** Invites from the front of the pool until `count` have accepted. `digests` is how many each would have to make. */
  protected async invite(au: string, pool: PeerId[], count: number, digests: number): Promise<PeerId[]> {
    const accepted: PeerId[] = [];
    for (let next = 0; accepted.length < count && next < pool.length;) {
      const asked = pool.slice(next, (next += count - accepted.length));
      const answers = await Promise.all(
        asked.map((peer) =>
          this.call(peer, (box) => box.#accepts(this.self, au, digests), {
            timeoutMs: INVITATION_TIMEOUT_MS,
          }),
        ),
      );
      accepted.push(...asked.filter((_, index) => answers[index]));
    }
    return accepted;
  }

  /** Runs on a voter. */
  protected async vote(poller: Copy, voters: readonly PeerId[], digests: number): Promise<Ballot> {
    const copy = this.votingCopy(this.copy(poller.au)!, poller.node.self, voters);
    const { versions, bytes } = copy.listing;
    this.observer.hashing?.(copy, { nonce: '', versions, poller });
    const ballot = ballotOf(copy);
    await this.disk.hash(bytes, digests);
    return ballot;
  }

  protected grant(copy: Copy, peer: PeerId): void {
    const { agreed } = this.#duty(copy);
    if (agreed.size < agreed.add(peer).size) this.observer.granted?.(copy, peer);
  }

  /** The peer's latest versions, as they are on its disk. Undefined if it refuses. */
  protected fetch(peer: PeerId, au: string, urlKeys: string[]): Promise<Transfer[] | undefined> {
    const sizeOf = (transfers: Transfer[]): number =>
      transfers.reduce((sum, { resource }) => sum + resource.length, 0);
    return this.call(peer, (box) => box.#supply(this.self, au, urlKeys), { sizeOf });
  }

  /** Takes URLs from the source again, and tells whether it gave them all. */
  protected async refetch({ au }: Copy, urlKeys: string[]): Promise<boolean> {
    const resources = this.simulation.publisher(au).shownTo(this.self)?.resources;
    const questions = urlKeys.map((urlKey) => ({ urlKey, keep: [resources?.get(urlKey)?.digest ?? ''] }));
    return (await this.source.ask(au, questions)).every((answer) => typeof answer === 'object');
  }

  /** Some of the AU's other holders, in random order. */
  protected holdersOf(au: string, count: number): PeerId[] {
    const drawn = this.random.some(this.simulation.holders(au), count + 1);
    return drawn.filter((peer) => peer !== this.self).slice(0, count);
  }

  #accepts(poller: PeerId, au: string, digests: number): boolean {
    const bytes = digests * (this.copy(au)?.listing.bytes ?? 0);
    const deadlineMs = (DEADLINE_FACTOR * bytes) / this.disk.bytesPerMs + DEADLINE_PADDING_MS;
    return bytes > 0 && !this.conduct?.refuses?.(poller) && this.disk.msFor(bytes) <= deadlineMs;
  }

  #supply(peer: PeerId, au: string, urlKeys: string[]): Transfer[] | undefined {
    const own = this.copy(au);
    if (!own || this.conduct?.refuses?.(peer)) return undefined;
    const copy = this.repairingCopy(own, peer);
    if (!copy.isOpen && !this.#remembers(own, peer)) return undefined;
    const ballot = ballotOf(copy);
    return urlKeys.flatMap((urlKey) => {
      const resource = latestOf(ballot, urlKey)?.resource;
      if (!resource) return [];
      const badChunks = copy.flaws.get(resource.digest)?.chunks ?? [];
      this.observer.supplied?.(copy, peer, resource, badChunks.length === 0);
      return { resource, badChunks };
    });
  }

  #remembers(copy: Copy, peer: PeerId): boolean {
    const { agreed, firstEdition, hasLostDisk } = this.#duty(copy);
    if (agreed.has(peer)) return true;
    const theirs = (this.simulation.node(peer) as Box).#duties.get(copy.au)?.firstEdition;
    return (
      this.#habits.priorAgreement === true && !hasLostDisk && theirs !== undefined && theirs === firstEdition
    );
  }

  #crawlIn(copy: Copy, delayMs: number, then?: () => void): void {
    const duty = this.#duty(copy);
    if (duty.isCrawlDue) return;
    duty.isCrawlDue = true;
    this.#later(delayMs, async () => {
      await this.source.catchUp(copy.au);
      duty.firstEdition ??= copy.edition;
      duty.isCrawlDue = false;
      if (this.source.hasNews(copy)) this.sourceChanged(copy);
      then?.();
    });
  }

  #recrawl(copy: Copy, delayMs: number): void {
    this.#later(delayMs, async () => {
      const isCutOff = !isReachable(this);
      await this.refetch(copy, [...copy.shelf.urls.keys()]);
      if (isCutOff) this.#recrawl(copy, RETRY_MS);
      else this.#pollIn(copy, 0);
    });
  }

  #pollIn(copy: Copy, delayMs: number): void {
    const duty = this.#duty(copy);
    const { intervalDays, jitter } = this.#habits;
    duty.cancelPoll?.();
    duty.cancelPoll = this.#later(delayMs, async () => {
      const nextAt =
        this.clock.now() + intervalDays * DAY_MS * (1 + jitter * (2 * this.random.fraction() - 1));
      const hadQuorum = await this.poll(copy.au);
      this.#pollIn(copy, hadQuorum ? nextAt - this.clock.now() : RETRY_MS);
    });
  }

  #later(delayMs: number, work: () => Promise<void>): () => void {
    let isCancelled = false;
    this.clock.after(delayMs, () => this.whenUp(() => void (isCancelled || work().catch(this.clock.fail))));
    return () => (isCancelled = true);
  }

  #duty({ au }: Copy): Duty {
    let duty = this.#duties.get(au);
    if (!duty) this.#duties.set(au, (duty = { agreed: new Set(), isCrawlDue: false, alarms: new Set() }));
    return duty;
  }
}
