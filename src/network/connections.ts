import type { Connection, Libp2p, Stream } from '@libp2p/interface';
import { multiaddr } from '@multiformats/multiaddr';
import { isTimeout, withDeadline } from './deadline.ts';
import { MAX_STREAMS_PER_CONNECTION } from './host.ts';
import type { Member, Membership } from './membership.ts';

export type Peer = Pick<Member, 'name' | 'peerId' | 'addresses'>;

const DIAL_TIMEOUT_MS = 30_000;
const NEGOTIATION_TIMEOUT_MS = 15_000;
const STRANGER_GRACE_MS = 10_000;
const MAX_STRANGERS = 64;
const MAX_CONNECTIONS_PER_PEER = 4;

/** Opens connections to peers, and ends those that should not last. */
export class Connections {
  readonly #host: Libp2p;
  readonly #membership: Membership;
  readonly #stopping: AbortSignal;
  /** Oldest first. */
  readonly #byPeer = new Map<string, Connection[]>();
  readonly #strangers = new Set<Connection>();
  /** Connections that failed to open a stream. They are left to finish what they carry. */
  readonly #stale = new WeakSet<Connection>();
  readonly #dials = new Map<string, Promise<Connection>>();

  constructor(host: Libp2p, membership: Membership, stopping: AbortSignal) {
    this.#host = host;
    this.#membership = membership;
    this.#stopping = stopping;
    host.addEventListener('connection:open', ({ detail }) => this.#opened(detail));
    host.addEventListener('connection:close', ({ detail }) => this.#closed(detail));
  }

  isConnected(peerId: string): boolean {
    return this.#open(peerId).length > 0;
  }

  /** No request is sent yet, so it is safe to try again when a connection proves to be from before a restart. */
  async openStream(peer: Peer, protocolId: string, signal: AbortSignal): Promise<Stream> {
    for (;;) {
      const trusted = this.#open(peer.peerId).findLast((each) => !this.#stale.has(each));
      const connection = trusted ?? (await this.#reconnect(peer));
      try {
        return await withDeadline(NEGOTIATION_TIMEOUT_MS, [signal], (negotiating) =>
          connection.newStream(protocolId, {
            signal: negotiating,
            maxOutboundStreams: MAX_STREAMS_PER_CONNECTION,
          }),
        );
      } catch (error) {
        const cancelled = signal.aborted && !isTimeout(signal.reason);
        if (cancelled || isUnsupportedProtocol(error)) throw error;
        this.#stale.add(connection);
        if (trusted === undefined || signal.aborted) throw error;
      }
    }
  }

  disconnect(peerId: string): void {
    for (const connection of this.#byPeer.get(peerId) ?? []) drop(connection);
  }

  disconnectAll(): void {
    for (const connection of this.#host.getConnections()) drop(connection);
  }

  #open(peerId: string): Connection[] {
    return (this.#byPeer.get(peerId) ?? []).filter((connection) => connection.status === 'open');
  }

  async #reconnect(peer: Peer): Promise<Connection> {
    if (peer.addresses.length > 0) return this.#dial(peer);
    const lastResort = this.#open(peer.peerId).at(-1);
    if (lastResort === undefined) throw new Error('it has no address, and no connection to this node');
    return lastResort;
  }

  /** Requests share one dial, which none of them can cancel for the others. */
  #dial({ peerId, addresses }: Peer): Promise<Connection> {
    const dial =
      this.#dials.get(peerId) ??
      withDeadline(DIAL_TIMEOUT_MS, [this.#stopping], (signal) =>
        this.#host.dial(
          addresses.map((address) => multiaddr(`${address}/p2p/${peerId}`)),
          { signal, force: true },
        ),
      ).finally(() => this.#dials.delete(peerId));
    this.#dials.set(peerId, dial);
    return dial;
  }

  #opened(connection: Connection): void {
    if (connection.status !== 'open') return;
    const peerId = connection.remotePeer.toString();
    const connections = [...(this.#byPeer.get(peerId) ?? []), connection];
    this.#byPeer.set(peerId, connections);
    for (const surplus of connections.slice(0, -MAX_CONNECTIONS_PER_PEER)) drop(surplus);
    if (this.#membership.member(peerId) !== undefined) return;

    this.#strangers.add(connection);
    for (const oldest of [...this.#strangers].slice(0, -MAX_STRANGERS)) this.#endGrace(oldest);
    const timer = setTimeout(() => this.#endGrace(connection), STRANGER_GRACE_MS).unref();
    connection.addEventListener('close', () => clearTimeout(timer));
  }

  #endGrace(connection: Connection): void {
    this.#strangers.delete(connection);
    if (this.#membership.member(connection.remotePeer.toString()) === undefined) drop(connection);
  }

  #closed(connection: Connection): void {
    const peerId = connection.remotePeer.toString();
    const remaining = (this.#byPeer.get(peerId) ?? []).filter((each) => each !== connection);
    if (remaining.length > 0) this.#byPeer.set(peerId, remaining);
    else this.#byPeer.delete(peerId);
    this.#strangers.delete(connection);
  }
}

export function isUnsupportedProtocol(error: unknown): boolean {
  return error instanceof Error && error.name === 'UnsupportedProtocolError';
}

function drop(connection: Connection): void {
  if (connection.status === 'open') connection.abort(new Error('this node closed the connection'));
}
