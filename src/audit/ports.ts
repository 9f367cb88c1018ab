/** All that the protocol needs from outside. A node supplies the real things, a simulator modelled ones. */
import type { Alarm } from './alarms.ts';
import type { Ledger, LedgerEvent } from './ledger.ts';
import type { Description, PeerId, Reply, Request, Statement, Tree, Want } from './messages.ts';
import type { Rules } from './rules.ts';
import type { Held, Inventory, VersionKey, Versions } from './versions.ts';

/** `index` counts in the proof's `versions`. */
export type Position =
  | { level: 'branch'; tree: Tree; prefix: string }
  | { level: 'version'; index: number }
  | { level: 'chunk'; index: number; chunk: number };

/** One hash pass over a snapshot, under one nonce. */
export interface Proof extends Inventory {
  bytesHashed: number;
  /** Equal on two nodes exactly when both hashed the same bytes for the position. Unread bytes match nothing. */
  tag(position: Position, from: PeerId, to: PeerId): string;
}

export interface Damage extends VersionKey {
  ordinal: number;
  /** The chunks that fail their digests. None when only the record around them is rotten. */
  chunks: number[];
}

export interface Stored {
  ordinal: number;
  description: Description;
}

/** Gives a verified chunk, or undefined when nobody has it. Chunks are asked for in order. */
export type ChunkSupply = (chunk: number) => Promise<Uint8Array | undefined>;

/** One node's copy of one AU. */
export interface Replica {
  readonly au: string;
  readonly source: string;
  readonly open: boolean;
  readonly bytes: number;
  /** How many URLs it serves, and its inventory's revision. */
  readonly resources: number;
  readonly revision: number;
  /** Its source has collapsed, so peers that came later may all have collected the collapse. */
  readonly isOnHold?: boolean;
  readonly ledger: Ledger;
  /** False while the storage is out of reach, which is no sign of loss. */
  available(): Promise<boolean>;
  /** Of every URL, by default. */
  inventory(isWanted?: (urlKey: string) => boolean): Promise<Inventory>;
  prove(nonce: string, options: { only?: Versions; signal?: AbortSignal }): Promise<Proof>;
  /** Checks versions (all, by default) against their recorded digests, updates `damage`, and returns the bytes hashed. */
  check(only?: Versions, signal?: AbortSignal): Promise<number>;
  /** Stops the hashing that was asked of this handle with no signal of its own. */
  abandon(): void;
  damage(): Promise<Damage[]>;
  find(keys: VersionKey[]): Promise<(Stored | undefined)[]>;
  /** Verified chunks. One that fails is undefined, and becomes known damage. */
  read(wants: Want[]): Promise<(Uint8Array | undefined)[]>;
  /**
   * Writes a version anew from its own good chunks and the supplied rest, if the whole then verifies.
   * A version that was not held before is shelved.
   */
  restore(description: Description, lacking: number[], supply: ChunkSupply): Promise<boolean>;
  /** On peers' word, serves a held version, or with no digest stops serving the URL. */
  serve(urlKey: string, digest: string | undefined): Promise<void>;
  /** The ordinals of those versions that the signed journal does not bear out: someone has changed their record here. */
  forged(versions: Held[]): Promise<number[]>;
  alarms(): Promise<Alarm[]>;
  /** Resolves once these events, and all that was restored or served before, are durable. */
  record(events: LedgerEvent[]): Promise<void>;
}

/** What the source now gives for a URL: a version's digest, `gone`, or undefined when it does not answer. */
export type SourceAnswer = { digest: string } | 'gone' | undefined;

/**
 * Whether the operator's choice leaves out a version that a peer holds. The URL is undefined where the peer will not
 * describe the version. `theirSource` is the peer's own source and choice.
 */
export type LeavesOut = (url: string | undefined, theirSource: string) => boolean;

export interface Source {
  /** Undefined for an AU that is all that its source has. */
  leavesOut?(au: string): Promise<LeavesOut | undefined>;
  /** Syncs, and tells whether the source's lists could be read. */
  catchUp(au: string, signal?: AbortSignal): Promise<boolean>;
  /** Fetches known URLs again, and keeps a body only if it is one of the versions named. */
  ask(
    au: string,
    questions: { urlKey: string; keep: string[] }[],
    signal?: AbortSignal,
  ): Promise<SourceAnswer[]>;
}

export type Delivery =
  | { reply: Reply; bytes: number }
  | {
      failure: string;
      transient: boolean;
      /** The peer does not take this node for a member. */
      disowns?: boolean;
    };

export interface Peers {
  isMember(peer: PeerId): boolean;
  /** The other members that say they hold the AU. */
  holders(au: string): PeerId[];
  /** Up to `count` other members, drawn at random. */
  some(count: number): PeerId[];
  /** It has been silent, and is not yet due for another try. */
  isResting(peer: PeerId): boolean;
  send(peer: PeerId, request: Request, signal?: AbortSignal): Promise<Delivery>;
}

export interface Cryptography {
  hash(purpose: 'commitment' | 'nonce', parts: string[]): string;
  sign(statement: Statement): string;
  verify(statement: Statement, signature: string): boolean;
  describes(description: Description, key: VersionKey): boolean;
  isChunk(description: Description, chunk: number, bytes: Uint8Array): boolean;
}

export interface Clock {
  now(): number;
  /** Returns a function that cancels the call. */
  after(delayMs: number, call: () => void): () => void;
}

export interface Random {
  /** In [0, 1), and unpredictable to peers. */
  fraction(): number;
  /** 32 bytes, in hex. */
  token(): string;
}

export interface World {
  self: PeerId;
  rules: Rules;
  peers: Peers;
  source: Source;
  crypto: Cryptography;
  clock: Clock;
  random: Random;
  /** The work that is done through it counts towards the peer's share. */
  replica(au: string, forPeer: PeerId): Replica | undefined;
  /** Told of damage found while answering a peer. The node decides when to repair it. */
  damageFound(au: string): void;
  /** Told when a vote has added to the AU's journal. */
  voted(au: string): void;
}
