import type { Tree } from './messages.ts';
import { firstWhere } from './ranges.ts';

export const CHUNK_BYTES = 4 * 1024 * 1024;
const EFFORT_PER_RESOURCE = 2048;

/** Names a version the same way on every node, without giving its URL. */
export interface VersionKey {
  urlKey: string;
  digest: string;
}

/** A version as one node holds it. */
export interface Held extends VersionKey {
  /** Counts this node's versions of the AU in the order they came. Grants are sets of these. */
  ordinal: number;
  length: number;
  mediaType: string;
  current: boolean;
  /** On whose word it was ever served. A version that is kept but was never served is `shelved`. */
  origin: 'source' | 'peers' | 'shelved';
  /** Whether this node has its own observation of the URL, of any version or of a deletion. */
  urlObserved: boolean;
}

/**
 * Versions, sorted by `urlKey` and then by `ordinal`. An array is one. A store keeps millions in packed form and makes
 * each `Held` when it is asked for, so loops over them collect none, and never compare them by identity.
 */
export interface Versions extends Iterable<Held> {
  readonly length: number;
  at(index: number): Held | undefined;
  filter(isWanted: (version: Held, index: number) => boolean): Versions;
}

export interface Inventory<V extends Versions = Versions> {
  versions: V;
  /** Rises whenever a URL gets a new current version, so that older proofs are known to be partial. */
  revision: number;
}

export function treeOf(version: Held): Tree {
  return version.current ? 'current' : 'history';
}

export function nameOf({ urlKey, digest }: VersionKey): string {
  return urlKey + digest;
}

/** The work of a pass, in bytes. Beside its body, each resource has a record to check and rows to read. */
export function effortOf({ bytes, resources }: { bytes: number; resources: number }): number {
  return bytes + resources * EFFORT_PER_RESOURCE;
}

export function chunkCount(length: number): number {
  return Math.max(1, Math.ceil(length / CHUNK_BYTES));
}

export function chunkLength(length: number, chunk: number): number {
  return Math.min(CHUNK_BYTES, length - chunk * CHUNK_BYTES);
}

export function chunkNumbers(length: number): number[] {
  const chunks = [0];
  while (chunks.length < chunkCount(length)) chunks.push(chunks.length);
  return chunks;
}

/** The indexes, end excluded, of the versions whose URL key starts with the hex `prefix`. */
export function spanOf(versions: Versions, prefix: string): [number, number] {
  if (prefix === '') return [0, versions.length];
  const pastPrefix = `${prefix}g`;
  return [
    firstWhere(versions.length, (index) => versions.at(index)!.urlKey >= prefix),
    firstWhere(versions.length, (index) => versions.at(index)!.urlKey >= pastPrefix),
  ];
}

export function versionsOfUrl(versions: Versions, urlKey: string): Held[] {
  const [start, end] = spanOf(versions, urlKey);
  return Array.from({ length: end - start }, (_, index) => versions.at(start + index)!);
}

/** All the versions of each URL that has one for which `isWanted` holds. */
export function* urlsWhere(versions: Versions, isWanted: (version: Held) => boolean): Generator<Held[]> {
  for (let index = 0; index < versions.length;) {
    if (!isWanted(versions.at(index)!)) {
      index++;
      continue;
    }
    const { urlKey } = versions.at(index)!;
    while (index > 0 && versions.at(index - 1)!.urlKey === urlKey) index--;
    const ofUrl: Held[] = [];
    while (versions.at(index)?.urlKey === urlKey) ofUrl.push(versions.at(index++)!);
    yield ofUrl;
  }
}
