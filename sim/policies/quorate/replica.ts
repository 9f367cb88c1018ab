import type { Alarm } from '../../../src/audit/alarms.ts';
import { perSnapshot } from '../../../src/audit/census.ts';
import { coveredBy } from '../../../src/audit/grants.ts';
import { grantOf, type Ledger, type LedgerEvent } from '../../../src/audit/ledger.ts';
import type { Description, PeerId, Want } from '../../../src/audit/messages.ts';
import type { ChunkSupply, Damage, Proof, Replica, Stored } from '../../../src/audit/ports.ts';
import { contains, rangesOf } from '../../../src/audit/ranges.ts';
import {
  chunkNumbers,
  nameOf,
  type Held,
  type Inventory,
  type VersionKey,
  type Versions,
} from '../../../src/audit/versions.ts';
import { bytesOf, ChunkBytes, descriptionOf, isChunkOf, resourceOf } from '../../model/content.ts';
import type { Copy } from '../../model/copy.ts';
import type { Answering } from './peers.ts';
import { ModelledProof, readableBytes } from './proof.ts';

const currentOrdinalsOf = perSnapshot((versions: readonly Held[]) =>
  rangesOf(versions.filter(({ current }) => current).map(({ ordinal }) => ordinal)),
);

/** A copy as the audit protocol sees it. It behaves as the store's replica does. */
export class ModelledReplica implements Replica {
  #copy: Copy;
  readonly #forPeer: PeerId | undefined;

  constructor(copy: Copy, forPeer: PeerId | undefined) {
    this.#copy = forPeer === undefined ? copy : copy.node.repairingCopy(copy, forPeer);
    this.#forPeer = forPeer;
  }

  get au(): string {
    return this.#copy.au;
  }

  get source(): string {
    return this.#copy.au;
  }

  get open(): boolean {
    return this.#copy.isOpen;
  }

  get bytes(): number {
    return this.#copy.listing.bytes;
  }

  get resources(): number {
    return this.#copy.listing.resources;
  }

  get revision(): number {
    return this.#copy.shelf.revision;
  }

  get ledger(): Ledger {
    return this.#copy.ledger;
  }

  async available(): Promise<boolean> {
    return this.#copy.isAvailable;
  }

  async inventory(isWanted?: (urlKey: string) => boolean): Promise<Inventory> {
    const { listing } = this.#copy;
    if (!isWanted) return listing;
    return {
      revision: listing.revision,
      versions: listing.versions.filter(({ urlKey }) => isWanted(urlKey)),
    };
  }

  async prove(nonce: string, { only }: { only?: Versions }): Promise<Proof> {
    const { node, au } = this.#copy;
    const poller = this.#forPeer === undefined ? undefined : node.simulation.node(this.#forPeer);
    if (poller && node.conduct)
      this.#copy = node.votingCopy(node.copy(au)!, poller.self, (poller as Answering).peers.lastStarted);
    const copy = this.#copy;
    const chosen = this.#chosen(only);
    node.observer.hashing?.(copy, { nonce, versions: chosen.versions, poller: poller?.copy(au) });
    const proof = new ModelledProof(chosen, copy.flaws, nonce, node.random.bits());
    await node.disk.hash(proof.bytesHashed);
    if (copy.flaws.size > 0)
      for (const { digest } of chosen.versions) if (copy.flaws.get(digest)?.isUnreadable) copy.notice(digest);
    return proof;
  }

  async check(only?: Versions): Promise<number> {
    const copy = this.#copy;
    const { versions, bytes: listedBytes } = this.#chosen(only);
    const bytes = readableBytes(versions, listedBytes, copy.flaws);
    await copy.node.disk.hash(bytes);
    if (copy.flaws.size > 0) for (const { digest } of versions) copy.notice(digest);
    return bytes;
  }

  /** A pass keeps its turn on the modelled disk. */
  abandon(): void {}

  async damage(): Promise<Damage[]> {
    const { knownDamage, listing } = this.#copy;
    if (knownDamage.size === 0) return [];
    return listing.versions.flatMap(({ urlKey, digest, ordinal }) => {
      const chunks = knownDamage.get(digest);
      return chunks ? [{ urlKey, digest, ordinal, chunks }] : [];
    });
  }

  async find(keys: VersionKey[]): Promise<(Stored | undefined)[]> {
    return keys.map((key) => {
      const version = this.#copy.find(key);
      return version && { ordinal: version.ordinal, description: descriptionOf(version.resource) };
    });
  }

  async read(wants: Want[]): Promise<(Uint8Array | undefined)[]> {
    return wants.map((want) => {
      const version = this.#copy.find(want);
      if (version && this.#copy.isIntact(want.digest, want.chunk))
        return new ChunkBytes(version.resource, want.chunk, true);
      this.#copy.notice(want.digest);
      return undefined;
    });
  }

  async restore(description: Description, lacking: number[], supply: ChunkSupply): Promise<boolean> {
    const { url, sha256: digest, length, sourceDate } = description;
    const isLacking = new Set(lacking);
    for (const chunk of chunkNumbers(length)) {
      if (isLacking.has(chunk)) {
        const bytes = await supply(chunk);
        if (!bytes || !isChunkOf(digest, chunk, bytes)) return false;
      } else if (!this.#copy.isIntact(digest, chunk)) return false;
    }
    this.#copy.store(resourceOf(url, { digest, length }, sourceDate));
    return true;
  }

  async serve(urlKey: string, digest: string | undefined): Promise<void> {
    this.#copy.serve(urlKey, digest === undefined ? undefined : this.#copy.find({ urlKey, digest }), 'peers');
  }

  async forged(versions: Held[]): Promise<number[]> {
    return versions.filter((key) => this.#copy.find(key)?.forgedFrom).map(({ ordinal }) => ordinal);
  }

  async alarms(): Promise<Alarm[]> {
    return this.#copy.alarms;
  }

  async record(events: LedgerEvent[]): Promise<void> {
    for (const event of events) {
      if (event.type === 'alarms') this.#reportAlarms(event.alarms);
      this.#copy.record(event);
      if (event.type === 'grant') this.#reportGrant(event.peer);
    }
  }

  /** An operator meets one alarm for each kind and AU, however many URLs it is about. */
  #reportAlarms(alarms: Alarm[]): void {
    const copy = this.#copy;
    for (const kind of new Set(alarms.map((alarm) => alarm.kind))) {
      if (copy.alarms.some((open) => open.kind === kind && !open.closed)) continue;
      const accused = kind.includes('change')
        ? alarms.flatMap((alarm) => (alarm.kind === kind ? alarm.peers : []))
        : [];
      copy.node.observer.alarmed?.(copy, { kind, isTamper: true, accused });
    }
  }

  #reportGrant(peer: PeerId): void {
    const copy = this.#copy;
    if (contains(coveredBy(grantOf(copy.ledger, peer)), currentOrdinalsOf(copy.listing.versions)))
      copy.node.observer.granted?.(copy, peer);
  }

  #chosen(only: Versions | undefined): Inventory<readonly Held[]> & { bytes: number } {
    const { listing } = this.#copy;
    if (!only) return listing;
    const names = new Set(Array.from(only, nameOf));
    const versions = listing.versions.filter((version) => names.has(nameOf(version)));
    return { versions, revision: listing.revision, bytes: bytesOf(versions) };
  }
}
