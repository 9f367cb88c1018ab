// When, and with whom, this node exchanges directories.
import type { Logger } from 'pino';
import { messageOf, QuorateError } from '../../errors.ts';
import { withDeadline } from '../deadline.ts';
import type { Member, Membership } from '../membership.ts';
import type { Network } from '../network.ts';
import { inRandomOrder } from '../../random.ts';
import { directoryProtocol, exchange, type Side } from './exchange.ts';

export type Transport = Pick<Network, 'request' | 'isConnected'>;

const ROUND_INTERVAL_MS = 60_000;
/** Changes that come close together travel in one round. A large network always has news, so it waits longer. */
const CHANGE_DELAY_MS = 200;
const CHANGE_DELAY_PER_MEMBER_MS = 5;
const ROUND_FANOUT = 6;
const REFRESH_FANOUT = 8;
const REQUEST_TIMEOUT_MS = 30_000;
const EXCHANGE_TIMEOUT_MS = 5 * 60_000;
const REFRESH_TIMEOUT_MS = 10_000;
const FIRST_BACKOFF_MS = 2000;
const MAX_BACKOFF_MS = 60 * 60_000;

export class Rounds {
  readonly #membership: Membership;
  readonly #side: Side;
  readonly #log: Logger;
  readonly #stopping = new AbortController();
  readonly #backoffs = new Map<string, { delayMs: number; until: number }>();
  /** Peers that a round is exchanging with, and whether a later round chose them meanwhile. */
  readonly #engaged = new Map<string, { again: boolean }>();
  readonly #running = new Set<Promise<void>>();
  #network: Transport | undefined;
  #interval: NodeJS.Timeout | undefined;
  #pending: NodeJS.Timeout | undefined;

  constructor(membership: Membership, side: Side, log: Logger) {
    this.#membership = membership;
    this.#side = side;
    this.#log = log;
  }

  start(network: Transport): void {
    this.#network = network;
    // One new partner each time keeps a circle of connected members from closing on itself.
    const round = (): void => this.#round(network, 1);
    this.#interval = setInterval(round, ROUND_INTERVAL_MS).unref();
    round();
  }

  async stop(): Promise<void> {
    this.#network = undefined;
    clearInterval(this.#interval);
    clearTimeout(this.#pending);
    this.#stopping.abort(new Error('this node is stopping'));
    await Promise.all(this.#running);
  }

  changed(): void {
    const network = this.#network;
    if (network === undefined) return;
    const delayMs = CHANGE_DELAY_MS + CHANGE_DELAY_PER_MEMBER_MS * this.#membership.roster.members.size;
    this.#pending ??= setTimeout(() => {
      this.#pending = undefined;
      this.#round(network, 0);
    }, delayMs).unref();
  }

  heardFrom(peerId: string): void {
    this.#backoffs.delete(peerId);
  }

  /** Someone is waiting for the answer, so members that were silent are asked too, if there is room. */
  async refresh(network: Transport, signal: AbortSignal | undefined): Promise<void> {
    const { connected, dialable, silent } = this.#fellows(network);
    const partners = [...connected, ...dialable, ...silent].slice(0, REFRESH_FANOUT);
    await Promise.all(
      partners.map(({ peerId }) => this.#exchangeWith(network, peerId, REFRESH_TIMEOUT_MS, signal)),
    );
  }

  #round(network: Transport, newPartners: number): void {
    const { connected, dialable } = this.#fellows(network);
    const partners = new Set([
      ...[...connected, ...dialable].slice(0, ROUND_FANOUT),
      ...dialable.slice(0, newPartners),
      ...connected.filter((member) => member.addresses.length === 0),
    ]);
    for (const { peerId } of partners) void this.#engage(network, peerId);
  }

  /** The members that might be reached, each kind in random order. */
  #fellows(network: Transport): Record<'connected' | 'dialable' | 'silent', Member[]> {
    const fellows = { connected: [] as Member[], dialable: [] as Member[], silent: [] as Member[] };
    for (const member of inRandomOrder(this.#membership.members())) {
      const connected = network.isConnected(member.peerId);
      if (member.peerId === this.#membership.self || (!connected && member.addresses.length === 0)) continue;
      if (this.#isSilent(member.peerId)) fellows.silent.push(member);
      else fellows[connected ? 'connected' : 'dialable'].push(member);
    }
    return fellows;
  }

  #isSilent(peerId: string): boolean {
    return (this.#backoffs.get(peerId)?.until ?? 0) > performance.now();
  }

  async #engage(network: Transport, peerId: string): Promise<void> {
    const engaged = this.#engaged.get(peerId);
    if (engaged !== undefined) {
      engaged.again = true;
      return;
    }
    const engagement = { again: false };
    this.#engaged.set(peerId, engagement);
    do {
      engagement.again = false;
      await this.#exchangeWith(network, peerId, EXCHANGE_TIMEOUT_MS);
    } while (engagement.again && !this.#isSilent(peerId));
    this.#engaged.delete(peerId);
  }

  /** Never rejects: a member that is down catches up when it starts. */
  #exchangeWith(network: Transport, peerId: string, timeoutMs: number, cancel?: AbortSignal): Promise<void> {
    const running = withDeadline(timeoutMs, [cancel, this.#stopping.signal], (signal) =>
      exchange(this.#side, async (request) => {
        signal.throwIfAborted();
        const options = { signal, timeoutMs: REQUEST_TIMEOUT_MS };
        return (await network.request(peerId, directoryProtocol, request, options)).reply;
      }),
    )
      .then(() => this.heardFrom(peerId))
      .catch((error: unknown) => {
        if (!cancel?.aborted && !this.#stopping.signal.aborted) this.#backOff(peerId, error);
      })
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  #backOff(peerId: string, error: unknown): void {
    const lastMs = this.#backoffs.get(peerId)?.delayMs;
    const delayMs = lastMs === undefined ? FIRST_BACKOFF_MS : Math.min(2 * lastMs, MAX_BACKOFF_MS);
    this.#backoffs.set(peerId, { delayMs, until: performance.now() + delayMs });
    const level = error instanceof QuorateError && error.kind === 'unavailable' ? 'debug' : 'warn';
    this.#log[level]({ peer: peerId, cause: messageOf(error) }, 'could not exchange directories');
  }
}
