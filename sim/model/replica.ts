import type { Alarm } from '../../src/audit/alarms.ts';
import type { Ledger, LedgerEvent } from '../../src/audit/ledger.ts';
import type { Description, PeerId, Want } from '../../src/audit/messages.ts';
import type { ChunkSupply, Damage, Proof, Replica, Stored } from '../../src/audit/ports.ts';
import {
  chunkNumbers,
  nameOf,
  type Held,
  type Inventory,
  type VersionKey,
} from '../../src/audit/versions.ts';
import { ChunkBytes, descriptionOf, isChunkOf, resourceOf } from './content.ts';
import { bytesOf, type Copy } from './copy.ts';
import type { Disk } from './disk.ts';
import type { Observer } from './observer.ts';
import { ModelledProof } from './proof.ts';
import type { SeededRandom } from './random.ts';

export interface Host {
  disk: Disk;
  random: SeededRandom;
  observer: Observer;
}

/** A copy as the audit protocol sees it. It behaves as the store's replica does. */
export class ModelledReplica implements Replica {
  readonly #copy: Copy;
  readonly #host: Host;
  readonly #forPeer: PeerId | undefined;

  constructor(copy: Copy, host: Host, forPeer: PeerId | undefined) {
    this.#copy = copy;
    this.#host = host;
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
    return this.#copy.revision;
  }

  get ledger(): Ledger {
    return this.#copy.ledger;
  }

  async available(): Promise<boolean> {
    return this.#copy.isAvailable;
  }

  async inventory(): Promise<Inventory> {
    return this.#copy.listing;
  }

  async prove(nonce: string, { only }: { only?: readonly VersionKey[] }): Promise<Proof> {
    const copy = this.#copy;
    const { disk, random, observer } = this.#host;
    const chosen = this.#chosen(only);
    observer.hashing?.(copy, { nonce, versions: chosen.versions, forPeer: this.#forPeer });
    const proof = new ModelledProof(chosen, copy.flaws, nonce, random.bits());
    await disk.read(chosen.bytes);
    if (copy.flaws.size > 0)
      for (const { digest } of chosen.versions)
        if (copy.flaws.get(digest)?.isUnreadable) this.#notice(digest);
    return proof;
  }

  async check(only?: readonly VersionKey[]): Promise<number> {
    const { versions, bytes } = this.#chosen(only);
    await this.#host.disk.read(bytes);
    for (const { digest } of versions) this.#notice(digest);
    return bytes;
  }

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
      this.#notice(want.digest);
      return undefined;
    });
  }

  async restore(description: Description, lacking: number[], supply: ChunkSupply): Promise<boolean> {
    const { url, sha256: digest, length, sourceDate } = description;
    for (const chunk of chunkNumbers(length)) {
      if (lacking.includes(chunk)) {
        const bytes = await supply(chunk);
        if (!bytes || !isChunkOf(digest, chunk, bytes)) return false;
      } else if (!this.#copy.isIntact(digest, chunk)) return false;
    }
    this.#copy.store(resourceOf(url, { digest, length }, sourceDate), undefined);
    return true;
  }

  async serve(urlKey: string, digest: string | undefined): Promise<void> {
    this.#copy.observe(
      urlKey,
      digest === undefined ? undefined : this.#copy.find({ urlKey, digest }),
      'peers',
    );
  }

  async forged(versions: Held[]): Promise<number[]> {
    return versions.filter((key) => this.#copy.find(key)?.isForged).map(({ ordinal }) => ordinal);
  }

  async alarms(): Promise<Alarm[]> {
    return this.#copy.alarms;
  }

  async record(events: LedgerEvent[]): Promise<void> {
    for (const event of events) this.#copy.record(event);
  }

  #chosen(only: readonly VersionKey[] | undefined): Inventory & { bytes: number } {
    const { listing } = this.#copy;
    if (!only) return listing;
    const names = new Set(only.map(nameOf));
    const versions = listing.versions.filter((version) => names.has(nameOf(version)));
    return { versions, revision: listing.revision, bytes: bytesOf(versions) };
  }

  #notice(digest: string): void {
    const flaw = this.#copy.flaws.get(digest);
    if (flaw) this.#copy.knownDamage.set(digest, flaw.chunks);
  }
}
