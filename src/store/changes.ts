/** Turns a group of arrivals and deletions into records and journal events. */
import { charsetIn } from '../collect/charset.ts';
import type { Validators } from '../collect/destination.ts';
import { Slices } from '../slices.ts';
import type { Archive } from './archive.ts';
import { contentRecord, provenanceOf, revisitRecord, type Provenance } from './content-records.ts';
import { unlabelled } from './derivatives.ts';
import { urlKeyOf, type BodyDigests } from './digests.ts';
import { faultsOf } from './fixity.ts';
import type { VersionRecord, Witness } from './journal.ts';
import { readHeader } from './reading.ts';
import { servedIn, type UrlRow } from './rows.ts';
import type { Appender } from './segments.ts';
import { discard, writeHead, type StagedBody } from './staging.ts';
import type { Transaction } from './transaction.ts';

export interface Counts {
  created: number;
  updated: number;
  deleted: number;
}

/** A body arrives. With no witness it only mends or shelves a version, and changes nothing that is served. */
export interface Arrival extends Provenance {
  /** With no bytes, it is one that the AU already has. */
  body: StagedBody;
  /** The page as it was collected, if the body is its masked form. */
  original?: StagedBody;
  /** `at` is not now, but the time of a capture made elsewhere. */
  isDated?: boolean;
  by?: Witness;
  listedHash?: string;
  validators?: Validators;
  counts?: Counts;
}

/** Someone says which held version to serve, or with no digest that the URL is deleted. */
export interface Ruling {
  url: string;
  at: number;
  isDated?: boolean;
  digest?: string;
  by: Witness;
  counts?: Counts;
}

export type Change = Arrival | Ruling;

type FirstRecord = { url: string; at: number };

export async function applyChanges(
  archive: Archive,
  transaction: Transaction,
  changes: Change[],
): Promise<void> {
  const urlKeys = changes.map(({ url }) => urlKeyOf(url));
  const arrivals = changes.filter((change) => 'body' in change);
  await transaction.load(
    changes.map((change, index) => ({
      urlKey: urlKeys[index]!,
      sha256: 'body' in change ? change.body.sha256 : undefined,
      digest: 'body' in change ? undefined : change.digest,
      at: change.isDated ? change.at : undefined,
    })),
    arrivals.flatMap(({ body, original }) => (original ? [body.sha256, original.sha256] : body.sha256)),
  );
  const firstRecords = await intactRecords(archive, transaction, arrivals);
  await archive.facilities.volume.requireAvailable();

  let shared: Appender | undefined;
  const sharedAppender = async (): Promise<Appender> => {
    transaction.appenders.push((shared = await archive.segments.take('content')));
    return shared;
  };
  const append = (appender: Appender, of: Provenance, body: StagedBody): void => {
    const { segment, offset, headBytes } = appender.add(contentRecord(of, body), body.bytes);
    transaction.place(body.sha256, { segment, offset, headBytes, length: body.length });
  };
  const slices = new Slices();
  for (const [index, change] of changes.entries()) {
    if (slices.isSpent()) await slices.next();
    const row = transaction.get('url', urlKeys[index]!);
    // A clock that is set back must not put a new observation behind an old one.
    if (!change.isDated) change.at = Math.max(change.at, row?.observations.at(-1)?.at ?? 0);
    if (!('body' in change)) {
      rule(transaction, row, change);
      continue;
    }
    const { body } = change;
    const held = row?.versions.find(({ sha256 }) => sha256 === body.sha256);
    const isNews = !held || (change.by !== undefined && !isKnown(row!, change, held));
    const [first, isWhole] = [firstRecords.get(body.sha256), hasBytes(change)];
    if (first) {
      await discard(archive, body);
      const place = isNews && (shared ?? (await sharedAppender())).add(revisitRecord(change, body, first));
      if (place && !held) transaction.set('revisit', urlKeys[index]! + body.sha256, place);
    } else if (body.streamed) {
      await writeHead(change, body);
      transaction.appenders.push(body.streamed.appender);
      transaction.place(body.sha256, body.streamed.place);
      body.streamed = undefined;
    } else if (isWhole) append(shared ?? (await sharedAppender()), change, body);
    if (isWhole && !first) firstRecords.set(body.sha256, change);
    if (isWhole && transaction.get('damage', body.sha256))
      transaction.add({ type: 'mended', sha256: body.sha256 });

    // One stamp of a page is as good as another, so only the first is kept.
    if (held?.original) change.original = undefined;
    if (change.original?.bytes) {
      const of = { ...change, mediaType: unlabelled(change.mediaType), originalOf: body.sha256 };
      append(shared ?? (await sharedAppender()), of, change.original);
    }
    if (isNews || (change.by && !change.isDated && !isLastWord(row!, change)))
      observe(transaction, row, change, held);
    else if (change.original)
      observe(transaction, row, { ...change, by: undefined, counts: undefined }, held);
  }
}

function hasBytes({ body }: Arrival): boolean {
  return body.bytes !== undefined || body.streamed !== undefined;
}

/** Whether the URL's history already says what the change would. */
function isKnown(row: UrlRow, { at, isDated }: Change, version: VersionRecord | undefined): boolean {
  if (!isDated) return servedIn(row) === version;
  return row.observations.some(
    (observation) => observation.at === at && observation.ordinal === version?.ordinal,
  );
}

/** New bytes give way only to a stored copy that has just been read back whole. */
async function intactRecords(
  archive: Archive,
  transaction: Transaction,
  arrivals: Arrival[],
): Promise<Map<string, FirstRecord>> {
  const bodies = new Map(
    arrivals
      .filter(({ body }) => transaction.get('body', body.sha256))
      .map(({ body }) => [body.sha256, body]),
  );
  const stored = [...bodies.values()].map((body) => ({ body, place: transaction.get('body', body.sha256)! }));
  const faults = await faultsOf(archive, stored);
  const records = new Map<string, FirstRecord>();
  for (const [index, { body, place }] of stored.entries()) {
    if (!faults[index]) records.set(body.sha256, provenanceOf((await readHeader(archive, place)).fields));
  }
  return records;
}

function isLastWord(row: UrlRow, { by, listedHash, sourceDate, validators }: Arrival): boolean {
  // Other validators for the same bytes are not noted: some servers make up new ones for every answer.
  if (validators && (!row.validators || validators.hasSignposts !== row.validators.hasSignposts))
    return false;
  const isListedAlike =
    (listedHash ?? row.listedHash) === row.listedHash && (sourceDate ?? row.sourceDate) === row.sourceDate;
  return row.observations.at(-1)?.by === by && isListedAlike;
}

export function newVersion(transaction: Transaction, of: Provenance, body: BodyDigests): VersionRecord {
  const { sha256, length, chunks } = body;
  const { batch, mediaType, sourceDate } = of;
  const ordinal = transaction.summary.nextOrdinal;
  return {
    ordinal,
    batch,
    sha256,
    length,
    chunks: chunks.length > 1 ? chunks : undefined,
    mediaType,
    charset: of.charset ?? (of.headers && charsetIn(of.headers)),
    sourceDate,
  };
}

function observe(
  transaction: Transaction,
  row: UrlRow | undefined,
  arrival: Arrival,
  held: VersionRecord | undefined,
): void {
  const { url, at, by, isDated, listedHash, sourceDate, validators, counts, original } = arrival;
  const before = servedIn(row);
  if (counts && (isDated ? !held : before?.sha256 !== arrival.body.sha256))
    counts[(isDated ? row?.versions.length : before) ? 'updated' : 'created']++;
  const version = held ? recordOf(held) : newVersion(transaction, arrival, arrival.body);
  if (original) version.original = { sha256: original.sha256, length: original.length };
  transaction.add({ type: 'observe', url, at, by, isDated, version, listedHash, sourceDate, validators });
}

function rule(transaction: Transaction, row: UrlRow | undefined, ruling: Ruling): void {
  const { url, at, isDated, digest, by, counts } = ruling;
  const held = row?.versions.find((version) => version.digest === digest);
  if (row ? isKnown(row, ruling, held) : !isDated) return;
  if (counts && !held) counts.deleted++;
  else if (counts && !row!.observations.some(({ ordinal }) => ordinal === held!.ordinal))
    counts[row!.observations.length > 0 ? 'updated' : 'created']++;
  transaction.add({ type: 'observe', url, at, by, isDated, version: held && recordOf(held) });
}

export function recordOf(version: VersionRecord): VersionRecord {
  const { ordinal, batch, sha256, length, chunks, mediaType, charset, sourceDate, original } = version;
  return { ordinal, batch, sha256, length, chunks, mediaType, charset, sourceDate, original };
}
