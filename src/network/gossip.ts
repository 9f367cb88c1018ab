// When, and with whom, this node exchanges rosters.
import type { Logger } from 'pino';
import { messageOf, QuorateError } from '../errors.ts';
import { inRandomOrder } from '../random.ts';
import type { Caller } from './caller.ts';
import type { Connections } from './connections.ts';
import type { Member, Membership } from './membership.ts';
import { exchangeRosters, rosterProtocol } from './roster-exchange.ts';

const ROUND_INTERVAL_MS = 60_000;
/** Changes that come close together travel in one round. */
const CHANGE_DELAY_MS = 200;
const REQUEST_TIMEOUT_MS = 10_000;
const ROUND_FANOUT = 3;
const MAX_SPREAD_DIALS = 64;

export class Gossip {
  readonly #membership: Membership;
  readonly #connections: Connections;
  readonly #caller: Caller;
  readonly #log: Logger;
  #interval: NodeJS.Timeout | undefined;
  #pending: NodeJS.Timeout | undefined;
  /** Peers that an exchange is under way with. */
  readonly #engaged = new Set<string>();

  constructor(membership: Membership, connections: Connections, caller: Caller, log: Logger) {
    this.#membership = membership;
    this.#connections = connections;
    this.#caller = caller;
    this.#log = log;
  }

  start(): void {
    // A node that cannot be dialled has to call the others, or they could never ask it anything.
    const round = (): void => {
      const dialOnly = this.#membership.member(this.#membership.self)?.addresses.length === 0;
      void (dialOnly ? this.spread() : this.#round());
    };
    this.#interval = setInterval(round, ROUND_INTERVAL_MS).unref();
    round();
  }

  stop(): void {
    clearInterval(this.#interval);
    clearTimeout(this.#pending);
  }

  changed(): void {
    this.#pending ??= setTimeout(() => {
      this.#pending = undefined;
      void this.#round();
    }, CHANGE_DELAY_MS).unref();
  }

  dialled(peerId: string): void {
    const member = this.#membership.member(peerId);
    if (member !== undefined && !this.#engaged.has(peerId)) void this.#exchangeWith(member);
  }

  /** Reaches all of a small network. In a large one, those who are told pass it on. */
  async spread(): Promise<void> {
    const { connected, dialable } = this.#fellows();
    await this.#exchangeWithAll([...connected, ...sample(dialable, MAX_SPREAD_DIALS)]);
  }

  async #round(): Promise<void> {
    const { connected, dialable } = this.#fellows();
    await this.#exchangeWithAll([
      ...sample(connected, ROUND_FANOUT),
      ...sample(dialable, ROUND_FANOUT),
      ...connected.filter((member) => member.addresses.length === 0),
    ]);
  }

  #fellows(): { connected: Member[]; dialable: Member[] } {
    const connected: Member[] = [];
    const dialable: Member[] = [];
    for (const member of this.#membership.members()) {
      if (this.#connections.isConnected(member.peerId)) connected.push(member);
      else if (member.peerId !== this.#membership.self && member.addresses.length > 0) dialable.push(member);
    }
    return { connected, dialable };
  }

  async #exchangeWithAll(members: Member[]): Promise<void> {
    await Promise.all([...new Set(members)].map((member) => this.#exchangeWith(member)));
  }

  /** Never rejects: a member that is down catches up when it starts. */
  async #exchangeWith({ peerId }: Member): Promise<void> {
    this.#engaged.add(peerId);
    try {
      await exchangeRosters(this.#membership, async (request) => {
        const answer = await this.#caller.requestMember(peerId, rosterProtocol, request, {
          timeoutMs: REQUEST_TIMEOUT_MS,
        });
        return answer.reply;
      });
    } catch (error) {
      const level = error instanceof QuorateError && error.kind === 'unavailable' ? 'debug' : 'warn';
      this.#log[level]({ peer: peerId, cause: messageOf(error) }, 'could not exchange rosters');
    } finally {
      this.#engaged.delete(peerId);
    }
  }
}

function sample<T>(items: T[], count: number): T[] {
  return inRandomOrder(items).slice(0, count);
}
