import type { Alarm } from './alarms.ts';
import { merged, NO_GRANT, type Grant } from './grants.ts';
import type { PeerId, Signed } from './messages.ts';
import { NO_RANGES, union, type Ranges } from './ranges.ts';
import type { Verdict } from './tally.ts';

export const POLL_KINDS = ['full', 'sampled', 'local'] as const;
export type PollKind = (typeof POLL_KINDS)[number];

export const OUTCOMES = ['alarm', 'unrepaired', 'no-quorum', 'inconclusive', 'repaired', 'agreed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** What a full poll showed of one peer's copy. */
export interface PeerResult extends Signed {
  peer: PeerId;
  /** It proved every current version whole, by tags that this node verified, and reports no damage. */
  complete: boolean;
  /** It is not complete only for versions that are damaged here, which this node could not test. */
  isUntested?: boolean;
}

/** How many findings and restorations the record of a poll or a repair names. */
export const MOST_NAMED = 100;

/** A version made whole. With no peer, its bytes came from the source, or only its record was rotten. */
export interface Restoration {
  urlKey: string;
  digest: string;
  from: PeerId[];
}

/** What a poll found and did, for people to read later. No decision rests on it. */
export interface Account {
  votes: number;
  quorum: number;
  /** How many URLs got each verdict. */
  verdicts: Record<Verdict, number>;
  /** Versions repaired, and versions still damaged or missing. */
  repaired: number;
  unrepaired: number;
  /** The one pass over the AU, and what was hashed again: self-checks and repaired versions. */
  bytesHashed: number;
  bytesRechecked: number;
  voteBytes: number;
  repairBytes: number;
  /** The first verdicts other than `agreed`, by URL key. */
  findings: [string, Verdict][];
  restored: Restoration[];
  /** Why invited peers did not vote, and why repairers did not help. */
  absent: [PeerId, string][];
  refusals: [PeerId, string][];
}

export type LedgerEvent =
  | { type: 'grant'; peer: PeerId; grant: Grant }
  | { type: 'alarms'; alarms: Alarm[] }
  /** The peer has said, since it last proved its copy, that it no longer holds the AU. */
  | { type: 'withdrawal'; at: number; peer: PeerId }
  /** A repair of damage has ended. The counts are of versions. */
  | { type: 'repair'; at: number; repaired: number; unrepaired: number; restored: Restoration[] }
  /** `at` is when the hashing began, which is the age of what it showed. */
  | { type: 'vote'; at: number; nonce: string; revision: number; poller: PeerResult }
  | {
      type: 'poll';
      kind: PollKind;
      at: number;
      /** What it showed is as old as this. */
      startedAt: number;
      nonce?: string;
      revision: number;
      outcome: Outcome;
      hadQuorum: boolean;
      account: Account;
      voters: PeerResult[];
      /** Peers that failed their proof, or said that they do not hold the AU. Their older evidence is void. */
      discredited?: PeerId[];
      /** Peers that claimed versions which they could not prove, and so made the poll inconclusive. */
      bluffers?: PeerId[];
      volatile?: Ranges;
      /** How many versions that a landslide holds could not be had. */
      lacking?: number;
    };

export interface Evidence {
  at: number;
  revision: number;
  complete: boolean;
  isUntested?: boolean;
  willing: boolean;
}

/** One flat record, since a node in a large network keeps thousands for each AU. Without `at` there is no evidence. */
interface Acquaintance extends Omit<Evidence, 'at'> {
  grant: Grant;
  at: number | undefined;
}

/** What a node remembers of an AU's polls. It is a fold of the events, and plain data. */
export interface Ledger {
  byPeer: Record<PeerId, Acquaintance>;
  /** The keys of `byPeer`, so that a few can be drawn without listing them all. */
  peers: PeerId[];
  /** The ordinals that any peer has proved. */
  everProved: Ranges;
  volatile: Ranges;
  /** When this node's own copy last went through a full poll, as poller or voter. */
  auditedAt?: number;
  /** When a full poll of its own last had a quorum. */
  succeededAt?: number;
  /** How many versions that poll found with its peers, and could not get. */
  lacking?: number;
  unrepairedSince?: number;
  /** The run of full polls, up to the last, that were inconclusive. */
  inconclusive?: { since: number; polls: number; bluffers: PeerId[] };
  lastPoll?: { at: number; kind: PollKind; outcome: Outcome };
}

export function emptyLedger(): Ledger {
  // With no prototype, V8 makes it a hash table from the start, and not a new class for each key.
  const byPeer = Object.create(null) as Ledger['byPeer'];
  return { byPeer, peers: [], everProved: NO_RANGES, volatile: NO_RANGES };
}

export function grantOf(ledger: Ledger, peer: PeerId): Grant {
  return ledger.byPeer[peer]?.grant ?? NO_GRANT;
}

export function hasGrant(ledger: Ledger, peer: PeerId): boolean {
  const { proved, inherited } = grantOf(ledger, peer);
  return proved.length + inherited.length > 0;
}

/** What the last full poll with the peer showed, unless it has since been discredited. */
export function evidenceOf(ledger: Ledger, peer: PeerId): Readonly<Evidence> | undefined {
  const known = ledger.byPeer[peer];
  return known?.at === undefined ? undefined : (known as Evidence);
}

function acquaintanceOf(ledger: Ledger, peer: PeerId): Acquaintance {
  const known = ledger.byPeer[peer];
  if (known) return known;
  ledger.peers.push(peer);
  return (ledger.byPeer[peer] = {
    grant: NO_GRANT,
    at: undefined,
    revision: 0,
    complete: false,
    willing: false,
  });
}

export function hasProved(ledger: Ledger, peer: PeerId): boolean {
  return grantOf(ledger, peer).proved.length > 0;
}

/** Alarms are left to the replica, since an AU can have as many as it has URLs. */
export function applyToLedger(ledger: Ledger, event: Exclude<LedgerEvent, { type: 'alarms' }>): void {
  if (event.type === 'grant') {
    const known = acquaintanceOf(ledger, event.peer);
    known.grant = merged(known.grant, event.grant);
    ledger.everProved = union(ledger.everProved, event.grant.proved);
    return;
  }
  const { at } = event;
  if (event.type === 'withdrawal') {
    acquaintanceOf(ledger, event.peer).at = undefined;
    return;
  }
  if (event.type === 'repair') {
    ledger.unrepairedSince = event.unrepaired > 0 ? (ledger.unrepairedSince ?? at) : undefined;
    return;
  }
  if (event.type === 'poll') {
    ledger.lastPoll = { at, kind: event.kind, outcome: event.outcome };
    for (const peer of event.discredited ?? []) if (ledger.byPeer[peer]) ledger.byPeer[peer].at = undefined;
    if (event.kind !== 'full') return;
    ledger.volatile = event.volatile ?? ledger.volatile;
    if (event.hadQuorum) {
      ledger.succeededAt = at;
      ledger.lacking = event.lacking;
    }
    const { since = at, polls = 0, bluffers = [] } = ledger.inconclusive ?? {};
    ledger.inconclusive =
      event.outcome === 'inconclusive'
        ? { since, polls: polls + 1, bluffers: [...new Set([...bluffers, ...(event.bluffers ?? [])])] }
        : undefined;
  }
  const shownAt = (ledger.auditedAt = event.type === 'poll' ? event.startedAt : at);
  for (const { peer, complete, isUntested, finding } of event.type === 'vote'
    ? [event.poller]
    : event.voters) {
    const known = acquaintanceOf(ledger, peer);
    known.at = shownAt;
    known.revision = event.revision;
    known.complete = complete;
    if (isUntested || known.isUntested) known.isUntested = isUntested;
    known.willing = finding.willing && known.grant.proved.length > 0;
  }
}

export function hasStayedInconclusive(ledger: Ledger): boolean {
  return (ledger.inconclusive?.polls ?? 0) >= 3;
}
