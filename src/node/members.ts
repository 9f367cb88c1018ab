import type { KeyObject } from 'node:crypto';
import type { Logger } from 'pino';
import type { PeerId, Reply, Request } from '../audit/messages.ts';
import type { Delivery, Peers } from '../audit/ports.ts';
import { QuorateError } from '../errors.ts';
import { pollProtocol, repairProtocol } from '../network/audit-messages.ts';
import type { Membership } from '../network/membership.ts';
import type { Network } from '../network/network.ts';
import { serve } from '../network/protocol.ts';
import type { Invitation, Peer } from './shapes.ts';
import { isoTime } from './times.ts';

/** A voter answers within its hold time, if only to say `wait`. A repair may cross a slow link. */
const TIMEOUTS_MS = { invite: 20_000, poll: 60_000, repair: 300_000 };

export interface MembersOptions {
  key: KeyObject;
  membership: Membership;
  listen: string[];
  log: Logger;
  answer: (peer: PeerId, request: Request) => Promise<Reply>;
}

/** This node among the other members. libp2p is started only once it is needed. */
export class Members implements Peers {
  readonly #options: MembersOptions;
  #starting: Promise<Network> | undefined;
  #started: Network | undefined;

  constructor(options: MembersOptions) {
    this.#options = options;
  }

  network(): Promise<Network> {
    return (this.#starting ??= import('../network/network.ts').then(async ({ Network }) => {
      const { answer } = this.#options;
      const services = [serve(pollProtocol, answer), serve(repairProtocol, answer)];
      return (this.#started = await Network.start({ ...this.#options, services }));
    }));
  }

  async stop(): Promise<void> {
    await (await this.#starting?.catch(() => undefined))?.stop();
  }

  holders(): PeerId[] {
    const { membership } = this.#options;
    return membership
      .members()
      .map(({ peerId }) => peerId)
      .filter((peerId) => peerId !== membership.self);
  }

  async send(peer: PeerId, request: Request, signal?: AbortSignal): Promise<Delivery> {
    const network = await this.network();
    try {
      if (request.type === 'describe' || request.type === 'fetch') {
        return await network.request(peer, repairProtocol, request, {
          signal,
          timeoutMs: TIMEOUTS_MS.repair,
        });
      }
      const timeoutMs = TIMEOUTS_MS[request.type === 'invite' ? 'invite' : 'poll'];
      return await network.request(peer, pollProtocol, request, { signal, timeoutMs });
    } catch (error) {
      if (!(error instanceof QuorateError)) throw error;
      const name = this.#options.membership.member(peer)?.name ?? peer;
      return {
        failure: error.message.replace(`${name} `, '').replace(/\.$/, ''),
        transient: error.kind === 'unavailable',
      };
    }
  }

  list(): Peer[] {
    const { membership } = this.#options;
    return membership
      .members()
      .map((member) => ({
        ...member,
        self: member.peerId === membership.self,
        connected: this.#started?.isConnected(member.peerId) ?? false,
      }))
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  async invite(options: { steward?: boolean }): Promise<Invitation> {
    const { code, expiresAt } = await this.#options.membership.invite(options);
    return { code, expiresAt: isoTime(expiresAt) };
  }

  async join(code: string): Promise<Peer[]> {
    await (await this.network()).join(code);
    return this.list();
  }

  async remove(name: string): Promise<Peer> {
    const member = await this.#options.membership.remove(name);
    await (await this.network()).spreadRoster();
    return { ...member, self: false, connected: false };
  }
}
