import type { Held, Inventory, VersionKey } from '../../src/audit/versions.ts';
import { bytesOf, isForgery, MEDIA_TYPE, type Resource } from './content.ts';

export interface Version {
  readonly resource: Resource;
  readonly ordinal: number;
  readonly batch: number | undefined;
  /** What it was before its record was rewritten. The journal does not bear out the change. */
  readonly forgedFrom?: Resource;
}

export interface Observation {
  /** Of the version. Undefined for a deletion. */
  readonly ordinal: number | undefined;
  readonly by: 'source' | 'peers' | 'operator';
}

/** Never changed, so that shelves can share it. */
export class UrlRecord {
  readonly versions: readonly Version[];
  readonly observations: readonly Observation[];
  readonly served: Version | undefined;
  readonly isObserved: boolean;
  #held: Held[] | undefined;

  constructor(versions: readonly Version[], observations: readonly Observation[]) {
    this.versions = versions;
    this.observations = observations;
    this.served = this.versionIn(observations.at(-1));
    this.isObserved = observations.some(({ by }) => by !== 'peers');
  }

  versionIn(observation: Observation | undefined): Version | undefined {
    return this.versions.find(({ ordinal }) => ordinal === observation?.ordinal);
  }

  get held(): Held[] {
    return (this.#held ??= this.versions.map((version): Held => {
      const { urlKey, digest, length } = version.resource;
      const { ordinal } = version;
      const witnesses = this.observations.filter((seen) => seen.ordinal === ordinal).map(({ by }) => by);
      return {
        urlKey,
        digest,
        ordinal,
        length,
        mediaType: MEDIA_TYPE,
        current: version === this.served,
        origin: witnesses.includes('source') ? 'source' : witnesses.length > 0 ? 'peers' : 'shelved',
        urlObserved: this.isObserved,
      };
    }));
  }
}

export interface Listing extends Inventory<readonly Held[]> {
  bytes: number;
  resources: number;
  servesForgery: boolean;
}

const NO_RECORD = new UrlRecord([], []);

/** The versions that a copy holds, and which it serves. Copies with one history share one shelf. */
export class Shelf {
  readonly urls: Map<string, UrlRecord>;
  /** Somebody else relies on it, so a change must be made to a fork. */
  isShared = false;
  revision: number;
  /** Counts its changes. One sync is one step, and its batch is numbered by it. */
  step: number;
  /** The newest date that its last sync saw. Infinity before the first, which reads no changes. */
  listedUntil: number;
  #nextOrdinal: number;
  #listing: Listing | undefined;

  constructor(from?: Shelf) {
    this.urls = new Map(from?.urls);
    this.revision = from?.revision ?? 0;
    this.step = from?.step ?? 0;
    this.listedUntil = from?.listedUntil ?? Infinity;
    this.#nextOrdinal = from ? from.#nextOrdinal : 0;
  }

  /** A snapshot: a later change makes a new one. */
  get listing(): Listing {
    if (this.#listing) return this.#listing;
    const versions = [...this.urls.keys()].sort().flatMap((urlKey) => this.urls.get(urlKey)!.held);
    const current = versions.filter((version) => version.current);
    return (this.#listing = {
      versions,
      revision: this.revision,
      bytes: bytesOf(versions),
      resources: current.length,
      servesForgery: current.some(isForgery),
    });
  }

  find({ urlKey, digest }: VersionKey): Version | undefined {
    return this.urls.get(urlKey)?.versions.find(({ resource }) => resource.digest === digest);
  }

  add(resource: Resource, batch: number | undefined): Version {
    const held = this.find(resource);
    if (held) return held;
    const version = { resource, ordinal: this.#nextOrdinal++, batch };
    const { versions, observations } = this.urls.get(resource.urlKey) ?? NO_RECORD;
    this.#set(resource.urlKey, [...versions, version], observations);
    return version;
  }

  observe(urlKey: string, version: Version | undefined, by: Observation['by']): void {
    const { versions, observations, served } = this.urls.get(urlKey)!;
    if (version && version !== served) this.revision++;
    this.#set(urlKey, versions, [...observations, { ordinal: version?.ordinal, by }]);
  }

  /** With no replacement, the version is gone. */
  replace(version: Version, replacement: Version | undefined): void {
    const { urlKey } = version.resource;
    const { versions, observations } = this.urls.get(urlKey)!;
    this.#set(
      urlKey,
      versions.flatMap((other) => (other === version ? (replacement ?? []) : other)),
      observations,
    );
  }

  #set(urlKey: string, versions: readonly Version[], observations: readonly Observation[]): void {
    this.urls.set(urlKey, new UrlRecord(versions, observations));
    this.#listing = undefined;
  }
}
