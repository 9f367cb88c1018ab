import { alarmName, type Alarm } from '../../src/audit/alarms.ts';
import { applyToLedger, emptyLedger, type LedgerEvent } from '../../src/audit/ledger.ts';
import type { PeerId } from '../../src/audit/messages.ts';
import type { Clock } from '../../src/audit/ports.ts';
import { chunkNumbers, type Held, type Inventory, type VersionKey } from '../../src/audit/versions.ts';
import { MEDIA_TYPE, type Body, type Resource } from './content.ts';
import type { Observer } from './observer.ts';

export interface Version {
  resource: Resource;
  ordinal: number;
  batch: number | undefined;
  arrivedAt: number;
  /** Its record was rewritten, and the journal does not bear it out. */
  isForged: boolean;
}

export interface Observation {
  at: number;
  /** Undefined for a deletion. */
  version: Version | undefined;
  by: 'source' | 'peers';
}

export interface UrlRecord {
  versions: Version[];
  observations: Observation[];
}

export interface Flaw {
  chunks: number[];
  /** Any pass notices a body that cannot be read. Rot shows only against a digest or a peer. */
  isUnreadable: boolean;
}

/** What one node's disk holds of one AU: the ground truth. Bodies are stored once for each digest. */
export class Copy {
  readonly holder: PeerId;
  readonly au: string;
  readonly ledger = emptyLedger();
  readonly urls = new Map<string, UrlRecord>();
  /** By digest: what is wrong, and the chunks that the node knows to be. */
  readonly flaws = new Map<string, Flaw>();
  readonly knownDamage = new Map<string, number[]>();
  alarms: Alarm[] = [];
  isOpen = false;
  isAvailable = true;
  revision = 0;
  batches = 0;
  /** The publisher's edition at the last sync. */
  edition = -1;
  readonly #clock: Clock;
  readonly #observer: Observer;
  #nextOrdinal = 0;
  #listing: (Inventory & { bytes: number; resources: number }) | undefined;

  constructor(holder: PeerId, au: string, clock: Clock, observer: Observer) {
    this.holder = holder;
    this.au = au;
    this.#clock = clock;
    this.#observer = observer;
  }

  /** A snapshot: a later change makes a new one. */
  get listing(): Inventory & { bytes: number; resources: number } {
    if (this.#listing) return this.#listing;
    const versions = [...this.urls.keys()].sort().flatMap((urlKey) => heldIn(this.urls.get(urlKey)!));
    const resources = versions.filter(({ current }) => current).length;
    return (this.#listing = { versions, revision: this.revision, bytes: bytesOf(versions), resources });
  }

  find({ urlKey, digest }: VersionKey): Version | undefined {
    return this.urls.get(urlKey)?.versions.find(({ resource }) => resource.digest === digest);
  }

  served(urlKey: string): Version | undefined {
    return this.urls.get(urlKey)?.observations.at(-1)?.version;
  }

  isIntact(digest: string, chunk: number): boolean {
    return !this.flaws.get(digest)?.chunks.includes(chunk);
  }

  /** Writes a body anew, and shelves its version if that is new. `badChunks` are those written wrong. */
  store(resource: Resource, batch: number | undefined, badChunks: number[] = []): Version {
    this.#observer.storing?.(this, resource, badChunks);
    this.knownDamage.delete(resource.digest);
    if (badChunks.length > 0) this.flaws.set(resource.digest, { chunks: badChunks, isUnreadable: false });
    else this.flaws.delete(resource.digest);
    const held = this.find(resource);
    if (held) return held;
    const arrivedAt = this.#clock.now();
    const version = { resource, ordinal: this.#nextOrdinal++, batch, arrivedAt, isForged: false };
    const record = this.urls.get(resource.urlKey);
    if (record) record.versions.push(version);
    else this.urls.set(resource.urlKey, { versions: [version], observations: [] });
    this.#listing = undefined;
    return version;
  }

  observe(urlKey: string, version: Version | undefined, by: Observation['by']): void {
    const { observations } = this.urls.get(urlKey)!;
    const last = observations.at(-1);
    const isChange = last?.version !== version;
    if (!isChange && (by === 'peers' || last?.by === by)) return;
    const at = this.#clock.now();
    if (isChange) this.#observer.serving?.(this, urlKey, { at, version, by });
    observations.push({ at, version, by });
    if (version && isChange) this.revision++;
    this.#listing = undefined;
    if (by !== 'source') return;
    for (const alarm of this.alarms)
      if (alarm.urlKey === urlKey && alarm.theirs === version?.resource.digest) alarm.closed ??= { at, by };
  }

  record(event: LedgerEvent): void {
    this.#observer.recording?.(this, event);
    if (event.type !== 'alarms') return applyToLedger(this.ledger, event);
    const names = new Set(event.alarms.map(alarmName));
    this.alarms = [...this.alarms.filter((alarm) => !names.has(alarmName(alarm))), ...event.alarms];
  }

  rot({ digest, length }: Body, chunk: number): void {
    if (length === 0 || !this.isIntact(digest, chunk)) return;
    const { chunks = [], isUnreadable = false } = this.flaws.get(digest) ?? {};
    this.flaws.set(digest, { chunks: [...chunks, chunk].sort((a, b) => a - b), isUnreadable });
  }

  /** Every body is gone and the journal is not, as after a recovery. */
  loseBodies(): void {
    for (const { digest, length } of this.listing.versions)
      this.flaws.set(digest, { chunks: chunkNumbers(length), isUnreadable: true });
  }

  /** Changes a version together with its recorded digest, so that a local poll passes. */
  forge(version: Version, { digest, length }: Body): void {
    version.resource = { ...version.resource, digest, length };
    version.isForged = true;
    this.#listing = undefined;
  }
}

export function bytesOf(bodies: readonly Body[]): number {
  let bytes = 0;
  for (const length of new Map(bodies.map((body) => [body.digest, body.length])).values()) bytes += length;
  return bytes;
}

function heldIn({ versions, observations }: UrlRecord): Held[] {
  const urlObserved = observations.some(({ by }) => by === 'source');
  return versions.map((version): Held => {
    const { urlKey, digest, length, sourceDate } = version.resource;
    const { ordinal, batch } = version;
    const witnesses = observations.filter((seen) => seen.version === version).map(({ by }) => by);
    const origin = witnesses.includes('source') ? 'source' : (witnesses[0] ?? 'shelved');
    const current = observations.at(-1)?.version === version;
    return {
      urlKey,
      digest,
      ordinal,
      batch,
      length,
      mediaType: MEDIA_TYPE,
      sourceDate,
      current,
      origin,
      urlObserved,
    };
  });
}
