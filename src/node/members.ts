import type { KeyObject } from 'node:crypto';
import type { Logger } from 'pino';
import type { PeerId, Reply, Request } from '../audit/messages.ts';
import type { Delivery, Peers } from '../audit/ports.ts';
import type { Rules } from '../audit/rules.ts';
import { Silence, type Silent } from '../audit/silence.ts';
import { QuorateError } from '../errors.ts';
import { written } from '../level-writes.ts';
import { pollProtocol, repairProtocol } from '../network/audit-messages.ts';
import { Directory } from '../network/directory/directory.ts';
import { journalProtocol, type JournalReply, type JournalRequest } from '../network/journal-messages.ts';
import type { Membership } from '../network/membership.ts';
import type { Network } from '../network/network.ts';
import { serve, type Service } from '../network/protocol.ts';
import { inRandomOrder } from '../random.ts';
import type { Throttle } from '../throttle.ts';
import { Disowners } from './disowners.ts';
import type { Home } from './home.ts';
import { Institutions } from './institutions.ts';
import { PeerCalls } from './peer-calls.ts';
import type { Invitation, Peer } from './shapes.ts';
import { Notes, type SoftState } from './soft-state.ts';
import type { Tenancy } from './tenancy/tenancy.ts';
import { isoTime } from './times.ts';

export interface MembersOptions {
  key: KeyObject;
  home: Home;
  membership: Membership;
  tenancy: Tenancy;
  listen: string[];
  log: Logger;
  rules: Rules;
  state: SoftState;
  networkRate: Throttle;
  answer: (peer: PeerId, request: Request) => Promise<Reply>;
  keep: (peer: PeerId, request: JournalRequest) => Promise<JournalReply>;
  /** The further protocols that it answers. */
  services: Service[];
}

/** A refusal goes to the peer, which has no business with this machine's paths, or with remedies meant for its operator. */
function discreet({ protocol, handle }: Service, { home, log }: MembersOptions): Service {
  return serve(protocol, (peer, request, signal) =>
    handle(peer, request, signal).catch((error: unknown) => {
      if (!(error instanceof QuorateError) || !`${error.message} ${error.remedy}`.includes(home.dir))
        throw error;
      log.error({ peer, cause: error.message }, 'could not answer a peer');
      throw new QuorateError(error.kind, 'Its storage has a fault.', 'Tell its operator.', { cause: error });
    }),
  );
}

/** This node among the other members. libp2p is started only once it is needed. */
export class Members implements Peers {
  readonly self: PeerId;
  readonly calls: PeerCalls;
  readonly disowners: Disowners;
  readonly #options: MembersOptions;
  readonly #silence: Silence;
  readonly #institutions = new Institutions();
  #starting: Promise<{ network: Network; directory: Directory }> | undefined;
  #started: { network: Network; directory: Directory } | undefined;

  private constructor(
    options: MembersOptions,
    silenceNotes: Notes<Silent>,
    silent: Map<PeerId, Silent>,
    disowners: Disowners,
  ) {
    this.#options = options;
    this.disowners = disowners;
    this.self = options.membership.self;
    this.#silence = new Silence(options.rules, silent);
    this.calls = new PeerCalls({
      network: async () => (await this.started()).network,
      nameOf: (peer) => this.nameOf(peer),
      networkRate: options.networkRate,
      silence: this.#silence,
      silenceNotes,
    });
  }

  static async open(options: MembersOptions): Promise<Members> {
    const notes = new Notes<Silent>(options.state, 'silent');
    return new Members(
      options,
      notes,
      await notes.all(),
      await Disowners.open(options.membership, options.state),
    );
  }

  started(): Promise<{ network: Network; directory: Directory }> {
    return (this.#starting ??= this.#start());
  }

  /** Hears the latest of the roster and of who holds what, from a few members. */
  async catchUp(): Promise<void> {
    const { network, directory } = await this.started();
    await network.spreadRoster();
    await directory.refresh(network);
  }

  async stop(): Promise<void> {
    const started = await this.#starting?.catch(() => undefined);
    await Promise.all([started?.directory.stop(), started?.network.stop()]);
  }

  isMember(peer: PeerId): boolean {
    return this.#options.membership.member(peer) !== undefined;
  }

  /** It is the same map until it changes. */
  institutions(): ReadonlyMap<PeerId, string> {
    return this.#institutions.in(this.#options.membership.roster);
  }

  institutionOf(peer: PeerId): string | undefined {
    return this.institutions().get(peer);
  }

  others(): PeerId[] {
    return this.#options.membership
      .members()
      .map(({ peerId }) => peerId)
      .filter((peer) => peer !== this.self);
  }

  holders(au: string): PeerId[] {
    return this.#started?.directory.holders(au) ?? [];
  }

  some(count: number): PeerId[] {
    return inRandomOrder(this.others()).slice(0, count);
  }

  isResting(peer: PeerId): boolean {
    return !this.#isConnected(peer) && this.#silence.isResting(peer, Date.now());
  }

  /** The members that have been silent for too long, and since when. */
  silent(): [PeerId, Silent][] {
    return this.#silence.overdue().filter(([peer]) => this.isMember(peer));
  }

  nameOf(peer: PeerId): string {
    const { membership } = this.#options;
    return membership.member(peer)?.name ?? membership.roster.chosenNameOf(peer) ?? peer;
  }

  find(nameOrPeerId: string): PeerId {
    const peer = this.others().find(
      (other) => other === nameOrPeerId || this.nameOf(other).toLowerCase() === nameOrPeerId.toLowerCase(),
    );
    if (peer) return peer;
    throw new QuorateError(
      'not-found',
      `No other member is named ${nameOrPeerId}.`,
      '`quorate peer list` shows them.',
    );
  }

  send(peer: PeerId, request: Request, signal?: AbortSignal): Promise<Delivery> {
    return this.calls.send(peer, request, signal);
  }

  list(): Peer[] {
    return this.#options.membership
      .members()
      .map((member) => {
        const since = this.#silence.peers.get(member.peerId)?.since;
        const silentSince = since === undefined ? undefined : isoTime(since);
        return {
          ...member,
          institution: this.institutionOf(member.peerId)!,
          self: member.peerId === this.self,
          connected: this.#isConnected(member.peerId),
          silentSince,
        };
      })
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  async invite(options: { steward?: boolean }): Promise<Invitation> {
    const { code, expiresAt } = await this.#options.membership.invite(options);
    return { code, expiresAt: isoTime(expiresAt) };
  }

  async join(code: string): Promise<Peer[]> {
    await (await this.started()).network.join(code);
    return this.list();
  }

  async remove(name: string): Promise<Peer> {
    const member = await this.#options.membership.remove(name);
    await (await this.started()).network.spreadRoster();
    return { ...member, self: false, connected: false };
  }

  async #start(): Promise<{ network: Network; directory: Directory }> {
    const { answer, keep, state, tenancy } = this.#options;
    tenancy.requireOwnVoice();
    const records = state.sublevel<string, Uint8Array>('directory', { valueEncoding: 'view' });
    // It is closed whenever its database is opened again.
    const opened = (): Promise<typeof records> => records.open().then(() => records);
    const storage = {
      entries: () => records.iterator(),
      put: (key: string, value: Uint8Array) => written(state, async () => (await opened()).put(key, value)),
      del: (key: string) => written(state, async () => (await opened()).del(key)),
    };
    const [{ Network }, directory] = await Promise.all([
      import('../network/network.ts'),
      Directory.open({ ...this.#options, storage }),
    ]);
    const services = [
      ...this.#options.services,
      this.calls.serve(pollProtocol, answer),
      this.calls.serve(repairProtocol, answer),
      this.calls.serve(journalProtocol, keep),
      directory.service,
    ].map((service) => discreet(service, this.#options));
    const onAnswer = (peer: PeerId, isDisowned: boolean): void => this.disowners.heard(peer, isDisowned);
    const network = await Network.start({ ...this.#options, services, onAnswer });
    return (this.#started = { directory, network });
  }

  #isConnected(peer: PeerId): boolean {
    return this.#started?.network.isConnected(peer) ?? false;
  }
}
