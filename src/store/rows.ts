/** What the catalog holds. All of it can be rebuilt from the segments. */
import type { Alarm, AlarmKind } from '../audit/alarms.ts';
import { emptyLedger, type Ledger } from '../audit/ledger.ts';
import type { Description } from '../audit/messages.ts';
import type { Damage } from '../audit/ports.ts';
import { firstWhere } from '../audit/ranges.ts';
import type { Held } from '../audit/versions.ts';
import type { Validators } from '../collect/destination.ts';
import { REDIRECT_TYPE } from '../collect/redirect.ts';
import type { ArticleRow } from './article-rows.ts';
import { blankChronicle, type ChangeRow, type Chronicle } from './chronicle.ts';
import type { Definition, SyncResult, Trigger, VersionRecord, Witness } from './journal.ts';
import type { Happening, PollHappening } from './happenings.ts';
import type { Located } from './hashers.ts';
import type { Holds } from './hold.ts';
import type { SegmentLengths } from './segments.ts';
import type { Place } from './warc-record.ts';

export interface VersionRow extends VersionRecord {
  digest: string;
}

export interface Observation {
  at: number;
  /** Absent for a deletion. */
  ordinal?: number;
  by: Witness;
  /** In a long history only. It counts the URL's observations in the order they came. */
  serial?: number;
  /** In a long history only. Those of one time lie in runs of rising rank, and this counts the runs. */
  run?: number;
}

export interface UrlRow {
  url: string;
  /** Set if the history is long. This is then only an excerpt of it: see `history.ts`. */
  spread?: { observations: number };
  /** By ordinal. */
  versions: VersionRow[];
  /** By time. The last says what is served. */
  observations: Observation[];
  listedHash?: string;
  validators?: Validators;
  sourceDate?: number;
  /** When this node last changed what it serves for the URL. A capture that it imports may be far older. */
  changedAt?: number;
}

export interface DamageRow {
  chunks: number[];
  /** The first few that have the body. */
  versions: Sharer[];
  /** The rest are in the table `sharer`. */
  hasMore?: boolean;
}

export type Sharer = Omit<Damage, 'chunks'>;

/** Raise it when the shape of a row changes. A catalog with another is then rebuilt. */
export const LAYOUT = 6;

export interface Summary extends Definition, Holds {
  layout: number;
  definedAt: number;
  removed: boolean;
  /** False until the segments have been read through once. */
  indexed: boolean;
  segments: SegmentLengths;
  /** The journal's last entry. */
  seq: number;
  head: string;
  /** Fewer than `seq` if some were lost. */
  entries: number;
  nextOrdinal: number;
  batch: number;
  batchIsOpen: boolean;
  /** The names of the imports that began, and have not ended well since. */
  unfinishedImports?: string[];
  revision: number;
  resources: number;
  versions: number;
  /** Distinct bodies, and their total length. */
  bodies: number;
  bytes: number;
  damagedBodies: number;
  alarmedUrls: number;
  /** Of each kind that has any. */
  openAlarms: Partial<Record<AlarmKind, number>>;
  /** The entry that records its last poll. */
  lastPollSeq?: number;
  /** When it first had one willing repairer, two, and so on. */
  repairersAt: number[];
  syncState?: unknown;
  lastSync?: SyncResult;
  /** What opened it, for as long as it stays open. */
  trigger?: Trigger;
  ledger: Ledger;
  /** Peers that were given a lost key's grant by 0.1.0, and have yet to get what that key proved. */
  waitingHeirs?: string[];
  chronicle: Chronicle;
}

/** Within an AU, the rows are keyed by URL key, body digest or journal sequence number. */
export interface Tables {
  summary: Summary;
  url: UrlRow;
  /** These three hold long histories, under the keys of `spreading.ts`. An alias gives an ordinal. */
  version: Pick<UrlRow, 'versions' | 'observations'>;
  observation: Observation[];
  alias: number;
  alarms: Alarm[];
  body: Located;
  /** By URL key and body digest: where a version has its headers, if another URL's record has its bytes. */
  revisit: Place;
  damage: DamageRow;
  /** By body digest and ordinal. */
  sharer: Sharer;
  entry: string;
  entryPlace: Place;
  happening: Happening;
  change: ChangeRow;
  /** The last journal entry that each of the readers' indexes has taken in. */
  cursor: number;
  article: ArticleRow;
  /** The keys that this AU has in `lookup`, so that they can be cleared with it. */
  filed: string[];
  /** These span all AUs. Polls are keyed by time. In `lookup`, a key's first letter says whose index it is of. */
  poll: PollHappening & { au: string };
  lookup: unknown;
}

export function blankSummary(): Summary {
  return {
    layout: LAYOUT,
    id: '',
    source: '',
    open: false,
    definedAt: 0,
    removed: false,
    indexed: false,
    segments: {},
    seq: 0,
    head: '',
    entries: 0,
    nextOrdinal: 0,
    batch: 0,
    batchIsOpen: false,
    revision: 0,
    resources: 0,
    versions: 0,
    bodies: 0,
    bytes: 0,
    damagedBodies: 0,
    alarmedUrls: 0,
    openAlarms: {},
    repairersAt: [],
    ledger: emptyLedger(),
    chronicle: blankChronicle(),
  };
}

export function seqKey(seq: number): string {
  return String(seq).padStart(12, '0');
}

export function versionAt(row: UrlRow | undefined, ordinal: number | undefined): VersionRow | undefined {
  if (!row || ordinal === undefined) return undefined;
  const { versions } = row;
  const version = versions[firstWhere(versions.length, (index) => versions[index]!.ordinal >= ordinal)];
  return version?.ordinal === ordinal ? version : undefined;
}

/** The version that is served now. For a past time, give it a whole history or `excerptAt` that time. */
export function servedIn(row: UrlRow | undefined, at: number = Infinity): VersionRow | undefined {
  return versionAt(row, row?.observations.findLast((observation) => observation.at <= at)?.ordinal);
}

/** By ordinal. */
export function firstSightingsIn({ observations }: UrlRow): Map<number | undefined, Observation> {
  return new Map(observations.toReversed().map((observation) => [observation.ordinal, observation]));
}

/** A site that redirects a page to itself, to set a cookie, serves the page within the same second. */
export function rankOf(version: VersionRow | undefined): string {
  return version ? `${Number(version.mediaType !== REDIRECT_TYPE)}${version.sha256}` : '';
}

/**
 * Where an observation goes among a URL's. Of two at one time the later to come is the later, unless it is dated: then
 * the versions decide, so that nodes which import the same files in another order serve the same one.
 */
export function placeFor(
  row: UrlRow,
  time: number,
  dated: { version: VersionRow | undefined } | false | undefined,
): number {
  const { observations } = row;
  const past = firstWhere(observations.length, (index) => observations[index]!.at > time);
  if (!dated) return past;
  const rank = rankOf(dated.version);
  const follows = ({ at, ordinal }: Observation): boolean =>
    at === time && rankOf(versionAt(row, ordinal)) > rank;
  let place = past;
  while (place > 0 && follows(observations[place - 1]!)) place--;
  return place;
}

export function chunksOf(version: Pick<VersionRecord, 'sha256' | 'chunks'>): string[] {
  return version.chunks ?? [version.sha256];
}

export function descriptionOf(url: string, version: VersionRow): Description {
  const { sha256, length, mediaType, charset, sourceDate } = version;
  return { url, sha256, length, chunks: chunksOf(version), mediaType, charset, sourceDate };
}

export interface HeldBody extends Held {
  sha256: string;
  chunks: string[] | undefined;
  sourceDate: number | undefined;
  original: VersionRecord['original'];
}

export function heldIn(urlKey: string, { versions, observations }: UrlRow): HeldBody[] {
  const origins = new Map<number | undefined, Held['origin']>();
  for (const { ordinal, by } of observations) {
    if (origins.get(ordinal) !== 'source') origins.set(ordinal, by === 'source' ? 'source' : 'peers');
  }
  const current = observations.at(-1)?.ordinal;
  const urlObserved = observations.some(({ by }) => by !== 'peers');
  return versions.map(({ digest, ordinal, length, mediaType, sourceDate, sha256, chunks, original }) => ({
    urlKey,
    digest,
    ordinal,
    length,
    mediaType,
    sourceDate,
    sha256,
    chunks,
    original,
    current: ordinal === current,
    origin: origins.get(ordinal) ?? 'shelved',
    urlObserved,
  }));
}
