/** An AU's journal: a signed hash chain of all that happened to it. It names no place on disk. */
import type { LedgerEvent } from '../audit/ledger.ts';
import type { Damage } from '../audit/ports.ts';
import type { Validators } from '../collect/destination.ts';
import type { Rejects } from '../collect/screen.ts';
import { sha256 } from './digests.ts';
import type { HoldEvent } from './hold.ts';
import type { RecordSpec } from './warc-record.ts';

/** What an AU can have set for itself, or take from its collections. */
export interface Settings {
  open?: boolean;
  /** The institution's readers may see it. An AU that is neither this nor open is dark. */
  readers?: boolean;
  /** Its id and source are on offer to the other members. */
  offered?: boolean;
  connections?: number;
  /** The page that must give leave to collect. */
  permission?: string;
  rejects?: Rejects;
  /** The operator's word that it may be crawled with no permission page. */
  ownContent?: boolean;
  /** Crawl rules that came from a peer may raise the rate, and start a browser. */
  trustRules?: boolean;
  /** When it may be crawled. */
  windows?: readonly string[];
}

/** Its settings are those in force. */
export interface Definition extends Settings {
  id: string;
  /** What people here call it. */
  title?: string;
  /** What a title list said of it, by KBART's column names. */
  kbart?: Record<string, string>;
  /** A locator: the source's URL, with the choice in its fragment. */
  source: string;
  open: boolean;
  /** `source` is as it was given, and may be a site rather than the document that defines the AU. */
  undiscovered?: boolean;
  /** The origin that the operator typed, which may be a private one. For an AU that an import made, its source. */
  typed?: string;
  /** It takes nothing new from its source. */
  sealed?: boolean;
  /** The path of its collection. */
  in?: string;
  /** The settings that it does not take from there. */
  own?: Settings;
}

export function definitionIn(from: Definition): Definition {
  const { id, source, undiscovered, typed, sealed, own, open, offered, connections, permission, rejects } =
    from;
  return {
    id,
    title: from.title,
    kbart: from.kbart,
    source,
    undiscovered,
    typed,
    sealed,
    in: from.in,
    own,
    open,
    offered,
    connections,
    permission,
    rejects,
    readers: from.readers,
    ownContent: from.ownContent,
    trustRules: from.trustRules,
    windows: from.windows,
  };
}

/** The opening of an AU to the public, as when its publisher has gone. */
export interface Trigger {
  at: number;
  /** The name of the token that did it. */
  by: string;
  /** Who decided, on that token's word. */
  person?: string;
  reason: string;
  /** An http(s) URL. It is the only part that readers are shown, besides the time. */
  licence: string;
}

export interface VersionRecord {
  ordinal: number;
  batch?: number;
  sha256: string;
  length: number;
  /** Left out for a body of one chunk, whose digest is the body's. */
  chunks?: string[];
  mediaType: string;
  /** As its `Content-Type` declared it. Without it a page may be unreadable. */
  charset?: string;
  sourceDate?: number;
  /** The page as it was collected, if this is its masked form. It has one chunk. */
  original?: { sha256: string; length: number };
}

export type Witness = 'source' | 'peers' | 'operator';

export interface SyncResult {
  at: number;
  created: number;
  updated: number;
  deleted: number;
  failed: number;
  failures: { url: string; reason: string }[];
  /** The texts that the pages held have been searched for. */
  rejects?: readonly string[];
  /** Why the sync ended early, if it did. */
  error?: string;
}

export interface ObserveEvent {
  type: 'observe';
  url: string;
  at: number;
  /** Absent when the version is only shelved. */
  by?: Witness;
  /** It was made elsewhere, so the order in which such events came says nothing. */
  isDated?: boolean;
  /** Absent for a deletion. It is given in full each time, so that a lost entry costs no other its meaning. */
  version?: VersionRecord;
  listedHash?: string;
  validators?: Validators;
  sourceDate?: number;
}

export type JournalEvent =
  | ({ type: 'define'; at: number } & Definition)
  | { type: 'remove' }
  | ({ type: 'trigger' } & Trigger)
  | { type: 'sync-start'; batch: number }
  /** `lost` counts the resources that the source no longer gives under any URL. */
  | { type: 'sync-end'; result: SyncResult; state?: unknown; lost?: number }
  | { type: 'import-start'; batch: number; name?: string }
  | ({ type: 'import-end'; name: string } & Pick<
      SyncResult,
      'created' | 'updated' | 'deleted' | 'failed' | 'error'
    >)
  | ObserveEvent
  | HoldEvent
  | { type: 'original-lost'; urlKey: string; ordinal: number }
  | { type: 'damage'; sha256: string; chunks: number[]; versions: Omit<Damage, 'chunks'>[] }
  | { type: 'mended'; sha256: string }
  | LedgerEvent;

export interface Entry {
  seq: number;
  /** The hash of the entry before. */
  previous: string;
  at: number;
  events: JournalEvent[];
}

export interface Signer {
  sign(hash: string): string;
  verify(hash: string, signature: string): boolean;
}

export interface Sealed {
  text: string;
  hash: string;
}

/** Two lines of JSON: the entry, then its hash and this node's signature on that. */
export function seal(entry: Entry, signer: Signer): Sealed {
  const line = JSON.stringify(entry);
  const hash = sha256(line);
  return { text: `${line}\n${JSON.stringify({ hash, signature: signer.sign(hash) })}\n`, hash };
}

export function unseal(text: string): Sealed & { entry: Entry; signature: string } {
  const [line, sealLine] = text.split('\n') as [string, string];
  const { signature } = JSON.parse(sealLine) as { signature: string };
  return { text, entry: JSON.parse(line) as Entry, hash: sha256(line), signature };
}

export function journalRecord(seq: number, text: string): RecordSpec {
  const fields = `Quorate-Journal-Entry: ${seq}\r\nContent-Type: application/jsonl\r\n`;
  return { type: 'metadata', at: Date.now(), fields, preamble: Buffer.from(text) };
}
