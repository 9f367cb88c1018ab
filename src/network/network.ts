import type { KeyObject } from 'node:crypto';
import type { Libp2p } from '@libp2p/interface';
import type { Logger } from 'pino';
import { QuorateError } from '../errors.ts';
import { Admissions, introduceProtocol, joinProtocol } from './admission.ts';
import { Caller, type Answer, type OnAnswer, type RequestOptions } from './caller.ts';
import { Connections } from './connections.ts';
import { Gossip } from './gossip.ts';
import { createHost, startHost } from './host.ts';
import { parseCode } from './invite-code.ts';
import type { Membership } from './membership.ts';
import type { Protocol, Service } from './protocol.ts';
import { Responder } from './responder.ts';
import { rosterService } from './roster-exchange.ts';

export interface NetworkOptions {
  key: KeyObject;
  membership: Membership;
  /** Empty for a node that only dials out. */
  listen: string[];
  log: Logger;
  services: Service[];
  onAnswer?: OnAnswer;
}

const RETIRED_PROTOCOLS = ['/quorate/poll/1', '/quorate/status/1'];
const JOIN_TIMEOUT_MS = 40_000;

/** This node's presence among the members: it serves them, calls them, and keeps the roster level with theirs. */
export class Network {
  readonly #host: Libp2p;
  readonly #membership: Membership;
  readonly #connections: Connections;
  readonly #caller: Caller;
  readonly #gossip: Gossip;
  readonly #stopping = new AbortController();

  private constructor(host: Libp2p, { membership, log, onAnswer }: NetworkOptions) {
    this.#host = host;
    this.#membership = membership;
    this.#connections = new Connections(host, membership, this.#stopping.signal);
    this.#caller = new Caller(this.#connections, membership, log, this.#stopping.signal, onAnswer);
    this.#gossip = new Gossip(membership, this.#connections, this.#caller, log);
  }

  static async start(options: NetworkOptions): Promise<Network> {
    const { key, membership, listen, log, services } = options;
    const host = await createHost(key, listen);
    const responder = new Responder(host, membership, log);
    const admissions = new Admissions(membership, log);
    await responder.serveAnyone(joinProtocol.id, (ip) => admissions.joinService(ip));
    await responder.serveAnyone(introduceProtocol.id, (ip) => admissions.introduceService(ip));
    for (const service of [rosterService(membership), ...services]) await responder.serveMembers(service);
    for (const id of RETIRED_PROTOCOLS) await responder.refuseRetired(id);

    const network = new Network(host, options);
    await startHost(host, listen);
    network.#followRoster();
    return network;
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new Error('this node is stopping'));
    this.#connections.disconnectAll();
    await this.#host.stop();
    await this.#membership.settled();
  }

  /** The addresses that it listens on, with the real port where 0 was asked for. */
  addresses(): string[] {
    return this.#host.getMultiaddrs().map((address) => address.toString().replace(/\/p2p\/\w+$/, ''));
  }

  /** Returns once the members that can be reached know of this node. */
  async join(code: string): Promise<void> {
    const { network, steward, secret, addresses } = parseCode(code);
    const membership = this.#membership;
    if (steward === membership.self) {
      throw new QuorateError(
        'invalid',
        'This node made that code itself.',
        'Use it on the node that is to join.',
      );
    }
    membership.checkFreeToJoin(network);
    const { reply } = await this.#caller.request(
      { name: `The steward at ${addresses.join(', ')}`, peerId: steward, addresses },
      joinProtocol,
      { secret, name: membership.name },
      { timeoutMs: JOIN_TIMEOUT_MS },
    );
    await membership.adopt(network, reply.changes);
    await this.spreadRoster();
  }

  spreadRoster(): Promise<void> {
    return this.#gossip.spread();
  }

  isConnected(peerId: string): boolean {
    return this.#membership.member(peerId) !== undefined && this.#connections.isConnected(peerId);
  }

  /** Rejects with a `QuorateError`, whose kind is `unavailable` if trying again may help, else `failed`. */
  request<Req, Res>(
    peerId: string,
    protocol: Protocol<Req, Res>,
    message: Req,
    o: RequestOptions = {},
  ): Promise<Answer<Res>> {
    return this.#caller.requestMember(peerId, protocol, message, o);
  }

  #followRoster(): void {
    const unwatch = this.#membership.watch((before) => {
      for (const peerId of before.members.keys()) {
        if (this.#membership.member(peerId) === undefined) this.#connections.disconnect(peerId);
      }
      this.#gossip.changed();
    });
    this.#host.addEventListener('connection:open', ({ detail: connection }) => {
      if (connection.direction === 'outbound') this.#gossip.dialled(connection.remotePeer.toString());
    });
    this.#stopping.signal.addEventListener('abort', () => {
      unwatch();
      this.#gossip.stop();
    });
    this.#gossip.start();
  }
}
