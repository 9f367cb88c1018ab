import { randomBytes, type KeyObject } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { QuorateError } from '../errors.ts';
import {
  checkAddresses,
  checkName,
  hashOf,
  nameKey,
  signChange,
  type Location,
  type SignedChange,
} from './changes.ts';
import { peerIdOf } from './identity.ts';
import { formatCode } from './invite-code.ts';
import {
  readInvitations,
  readRoster,
  writeInvitations,
  writeRoster,
  type Invitation,
} from './membership-files.ts';
import { Roster, type Member } from './roster.ts';

export type { Member };

const DAY_MS = 24 * 60 * 60 * 1000;
const DEFAULT_INVITATION_TTL_MS = 7 * DAY_MS;
/** For this long a late user of a code hears that it expired, rather than that it is unknown. */
const EXPIRED_INVITATION_MEMORY_MS = 30 * DAY_MS;
const ASK_AGAIN = 'Ask a steward for a new code.';

/** This node's roster and invitations. Every change is on disk before it takes effect. */
export class Membership {
  readonly self: string;
  /** The name that this node gives when it joins. */
  readonly name: string;
  readonly #dir: string;
  readonly #key: KeyObject;
  readonly #listeners = new Set<(before: Roster) => void>();
  #roster: Roster;
  #invitations: Invitation[];
  #lastTurn: Promise<unknown> = Promise.resolve();

  private constructor(dir: string, key: KeyObject, roster: Roster, invitations: Invitation[]) {
    this.self = peerIdOf(key);
    const name = roster.chosenNameOf(this.self);
    if (name === undefined) {
      throw new QuorateError(
        'failed',
        `The roster in ${dir} does not know this node's key.`,
        'One of key.pem and roster.json is damaged, or from another home. `quorate recover KIT` puts that right, as do both files from one backup.',
      );
    }
    this.name = name;
    this.#dir = dir;
    this.#key = key;
    this.#roster = roster;
    this.#invitations = invitations;
  }

  /** Starts a network of one, with this node as its steward, in place of any roster in `dir`. */
  static async found(o: {
    dir: string;
    key: KeyObject;
    name: string;
    addresses: string[];
    institution?: string;
  }): Promise<Membership> {
    checkName(o.name);
    checkAddresses(o.addresses);
    const nonce = randomBytes(16).toString('base64url');
    const founding = signChange(o.key, {
      type: 'found',
      by: peerIdOf(o.key),
      at: Date.now(),
      name: o.name,
      nonce,
    });
    const membership = new Membership(o.dir, o.key, Roster.of(hashOf(founding.text), [founding]), []);
    await mkdir(o.dir, { recursive: true });
    await membership.#commit(membership.#located(membership.#roster, o));
    return membership;
  }

  static async open(o: { dir: string; key: KeyObject }): Promise<Membership> {
    return new Membership(o.dir, o.key, await readRoster(o.dir), await readInvitations(o.dir));
  }

  get roster(): Roster {
    return this.#roster;
  }

  members(): Member[] {
    return [...this.#roster.members.values()];
  }

  member(peerId: string): Member | undefined {
    return this.#roster.members.get(peerId);
  }

  /** Calls the listener after each change of the roster, until the returned function is called. */
  watch(listener: (before: Roster) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves when the writes asked for so far have ended. */
  async settled(): Promise<void> {
    await this.#lastTurn;
  }

  invite(o: { ttlMs?: number; steward?: boolean } = {}): Promise<{ code: string; expiresAt: number }> {
    return this.#inTurn(async () => {
      const { network } = this.#asSteward('invite');
      const { ttlMs = DEFAULT_INVITATION_TTL_MS, steward = false } = o;
      if (!Number.isFinite(ttlMs) || ttlMs <= 0) {
        throw new QuorateError(
          'invalid',
          `An invitation cannot last ${ttlMs} ms.`,
          'Give a positive duration.',
        );
      }
      const addresses = this.#ownAddresses();
      if (addresses.length === 0) {
        throw new QuorateError(
          'conflict',
          'This node has no address, so nobody could reach it with a code.',
          'Give it an address to listen on, or invite from another steward.',
        );
      }
      const secret = randomBytes(16).toString('base64url');
      const expiresAt = Date.now() + ttlMs;
      await this.#commitInvitations([
        ...this.#invitations.filter((each) => each.expiresAt + EXPIRED_INVITATION_MEMORY_MS > Date.now()),
        { secretHash: hashOf(network + secret), expiresAt, steward },
      ]);
      return { code: formatCode({ network, steward: this.self, secret, addresses }), expiresAt };
    });
  }

  /** Admits the bearer of a code. The same bearer may present it again, in case the reply was lost. */
  redeem(o: { secret: string; peerId: string; name: string }): Promise<void> {
    return this.#inTurn(async () => {
      const invitation = this.#invitationFor(o.secret, o.peerId);
      const member = this.member(o.peerId);
      if (member !== undefined && (member.steward || !invitation.steward))
        return this.#spend(invitation, o.peerId);
      if (this.#roster.isRemoved(o.peerId)) {
        throw new QuorateError(
          'conflict',
          'This key was removed from the network, and cannot join again.',
          'Make a new key with `quorate init` in a new home.',
        );
      }
      if (invitation.expiresAt <= Date.now()) {
        throw new QuorateError(
          'invalid',
          `The code expired at ${new Date(invitation.expiresAt).toISOString()}.`,
          ASK_AGAIN,
        );
      }
      if (member === undefined && this.#named(o.name) !== undefined) {
        throw new QuorateError(
          'conflict',
          `The network already has a member named ${o.name}.`,
          'Run `quorate init` with another name in a new home; the code is still good.',
        );
      }
      const admission = { peerId: o.peerId, name: o.name, steward: invitation.steward };
      const roster = this.#with(
        signChange(this.#key, { type: 'admit', ...this.#asSteward('admit'), ...admission }),
      );
      // Spent first: a crash between the two writes must not leave a code that admits a second node.
      await this.#spend(invitation, o.peerId);
      await this.#commit(roster);
    });
  }

  remove(nameOrPeerId: string): Promise<Member> {
    return this.#inTurn(async () => {
      const authority = this.#asSteward('remove a member');
      const member = this.member(nameOrPeerId) ?? this.#named(nameOrPeerId);
      if (member === undefined) {
        throw new QuorateError(
          'not-found',
          `No member is named ${nameOrPeerId}.`,
          '`quorate peer list` shows them.',
        );
      }
      if (member.peerId === this.self) {
        throw new QuorateError(
          'invalid',
          'A steward cannot remove itself.',
          'Ask another steward to remove it.',
        );
      }
      const removal = { peerId: member.peerId, keep: this.#roster.workOf(member.peerId) };
      await this.#commit(this.#with(signChange(this.#key, { type: 'remove', ...authority, ...removal })));
      return member;
    });
  }

  announce(addresses: string[], institution?: string): Promise<void> {
    return this.#inTurn(async () => {
      checkAddresses(addresses);
      const known = this.#roster.locationOf(this.self);
      if (addresses.join(' ') !== this.#ownAddresses().join(' ') || institution !== known?.institution)
        await this.#commit(this.#located(this.#roster, { addresses, institution }));
    });
  }

  /** Takes in changes from a peer, unless `accept` refuses the roster that they would make. */
  merge(changes: SignedChange[], accept: (merged: Roster) => boolean = () => true): Promise<void> {
    return this.#inTurn(async () => {
      const merged = this.#roster.merge(changes);
      if (merged !== this.#roster && accept(merged)) await this.#commit(merged);
    });
  }

  /** Throws if joining that network would abandon fellow members. */
  checkFreeToJoin(network: string): void {
    if (network === this.#roster.network || this.members().every((member) => member.peerId === this.self))
      return;
    throw new QuorateError(
      'conflict',
      'This node is already in a network with other members.',
      'To join another network, run `quorate init` in a new home.',
    );
  }

  /** Moves to the network whose steward sent these changes. */
  adopt(network: string, changes: SignedChange[]): Promise<void> {
    return this.#inTurn(async () => {
      this.checkFreeToJoin(network);
      const returning = network === this.#roster.network;
      const roster = returning ? this.#roster.merge(changes) : Roster.of(network, changes);
      if (!roster.members.has(this.self)) {
        throw new QuorateError(
          'failed',
          "The steward's roster does not admit this node to the code's network.",
          ASK_AGAIN,
        );
      }
      await this.#commit(
        returning ? roster : this.#located(roster, this.#roster.locationOf(this.self) ?? { addresses: [] }),
      );
    });
  }

  #invitationFor(secret: string, bearer: string): Invitation {
    const secretHash = hashOf(this.#roster.network + secret);
    const invitation = this.#invitations.find((each) => each.secretHash === secretHash);
    if (invitation === undefined)
      throw new QuorateError('invalid', 'The steward knows no such code.', ASK_AGAIN);
    if ((invitation.usedBy ?? bearer) !== bearer) {
      throw new QuorateError('conflict', 'The code was already used by another node.', ASK_AGAIN);
    }
    return invitation;
  }

  #spend(invitation: Invitation, usedBy: string): Promise<void> {
    return this.#commitInvitations(
      this.#invitations.map((each) => (each === invitation ? { ...each, usedBy } : each)),
    );
  }

  #asSteward(action: string): { network: string; by: string; under: string; at: number } {
    const stewardship = this.#roster.stewardshipOf(this.self);
    if (stewardship !== undefined)
      return { network: this.#roster.network, by: this.self, under: stewardship.id, at: Date.now() };
    const stewards = this.members().filter((member) => member.steward);
    throw new QuorateError(
      'conflict',
      `Only a steward can ${action}, and this node is not one.`,
      `Ask one of: ${stewards.map((member) => member.name).join(', ')}.`,
    );
  }

  #named(name: string): Member | undefined {
    return this.members().find((member) => nameKey(member.name) === nameKey(name));
  }

  #ownAddresses(): string[] {
    return this.#roster.locationOf(this.self)?.addresses ?? [];
  }

  #located(roster: Roster, { addresses, institution }: Pick<Location, 'addresses' | 'institution'>): Roster {
    // The new location must win even if the clock was set back.
    const at = Math.max(Date.now(), (roster.locationOf(this.self)?.at ?? 0) + 1);
    return roster.merge([
      signChange(this.#key, {
        type: 'locate',
        network: roster.network,
        by: this.self,
        at,
        addresses,
        institution,
      }),
    ]);
  }

  #with(change: SignedChange): Roster {
    const roster = this.#roster.merge([change]);
    if (roster !== this.#roster) return roster;
    throw new QuorateError(
      'failed',
      "The change is beyond the roster's limits.",
      'Ask a more senior steward to make it.',
    );
  }

  async #commit(roster: Roster): Promise<void> {
    await writeRoster(this.#dir, roster);
    const before = this.#roster;
    this.#roster = roster;
    for (const listener of this.#listeners) listener(before);
  }

  async #commitInvitations(invitations: Invitation[]): Promise<void> {
    await writeInvitations(this.#dir, invitations);
    this.#invitations = invitations;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastTurn.then(work);
    this.#lastTurn = result.catch(() => undefined);
    return result;
  }
}
