/**
 * Brings an AU's rows up to date with its segments. After a crash that is the few records beyond the
 * committed lengths; for a new catalog it is all of them.
 */
import { createReadStream, createWriteStream } from 'node:fs';
import { chmod, rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { syncFolder } from '../files.ts';
import type { Archive } from './archive.ts';
import { darkenIfInDoubt, markAsInDoubt } from './darkening.ts';
import { takeBack } from './depots/copying.ts';
import { DepotError } from './depots/depot.ts';
import type { Outage } from './depots/depots.ts';
import { mendJournal } from './fixity.ts';
import { OwnBranch } from './own-branch.ts';
import { rescueFromGaps } from './rescue.ts';
import { seqKey } from './rows.ts';
import { indexContent, presumedSizes, reportAbsent } from './salvage.ts';
import { endOf, scanSegment, type Gap, type Scanned } from './segment-scan.ts';
import { identityIn, segmentSizes, type Identity, type SegmentLengths } from './segments.ts';
import type { Place } from './warc-record.ts';

const RECORDS_PER_COMMIT = 2000;

export interface Replayed {
  records: number;
  /** Versions taken back in from their own records, because the journal had no word of them. */
  salvaged: number;
  /** Journal entries that are in no segment, and stretches of segments that are no record. */
  lostEntries: number;
  rottenStretches: number;
  /** AUs that were made dark, because their journals may lack a closing. */
  darkened: number;
}

interface Standing {
  /** A depot has more of the AU than the catalog knows. */
  isBehind?: boolean;
  /** Some depots could not be asked. */
  outage?: Pick<Outage, 'problem' | 'list'>;
}

/** An AU whose journal is whole, but whose content a depot does not give, is left in `Volume.unindexed`. */
export async function replay(archive: Archive, { isBehind, outage }: Standing = {}): Promise<Replayed> {
  const { folder } = archive.segments;
  const { depots, closedSegments, unindexed } = archive.facilities.volume;
  const { indexed, segments: committed } = archive.summary;
  let local = await segmentSizes(folder);
  let deposited: SegmentLengths | undefined;
  if (outage)
    for (const segment of Object.keys(local)) if (segment.startsWith('content')) closedSegments.add(segment);
  if (isBehind || (await needsDepots(archive, local))) {
    deposited = await takeBack(outage ?? depots, folder, committed);
    local = await segmentSizes(folder);
  }
  const sizesWith = (atHome: SegmentLengths): SegmentLengths =>
    deposited && !(outage && indexed)
      ? { ...deposited, ...atHome }
      : presumedSizes(archive, committed, atHome);
  const sizes = sizesWith(local);
  const replayed: Replayed = { records: 0, salvaged: 0, lostEntries: 0, rottenStretches: 0, darkened: 0 };
  const grown = Object.keys(sizes)
    .filter((segment) => sizes[segment]! > (committed[segment] ?? -1))
    .sort();
  const shrunk = Object.keys(committed).filter((segment) => (sizes[segment] ?? -1) < committed[segment]!);
  let identity: Identity | undefined;

  async function* recordsOf(kind: string, gaps: Gap[]): AsyncGenerator<Scanned> {
    for (const segment of grown.filter((name) => name.startsWith(kind))) {
      for await (const record of scanSegment(folder, segment, committed[segment] ?? 0, gaps, depots)) {
        replayed.records++;
        if (record.fields.get('WARC-Type') !== 'warcinfo') yield record;
        else identity = identityIn(record.head.toString('utf8', record.headerBytes));
      }
    }
  }
  const settle = async (kind: string, gaps: Gap[], rescued: Set<Gap> = new Set()): Promise<void> => {
    const lengths: SegmentLengths = {};
    for (const segment of grown) if (segment.startsWith(kind)) lengths[segment] = sizes[segment]!;
    for (const gap of gaps) {
      const { segment, start, end, cutShort, isUnreadable } = gap;
      if (end === local[segment] && !rescued.has(gap) && !isUnreadable) {
        if (kind === 'journal' && !indexed) await markAsInDoubt(folder);
        await cutTail(folder, gap, { keepCopy: !indexed });
        lengths[segment] = start;
        continue;
      }
      replayed.rottenStretches++;
      // The segment then counts as cut short, so nothing is ever appended inside that record.
      if (cutShort) lengths[segment] = endOf(cutShort);
    }
    const empty = Object.keys(lengths).filter((segment) => lengths[segment] === 0);
    for (const segment of empty)
      await rm(join(folder, segment), { force: true }).then(() => delete lengths[segment]);
    if (Object.keys(lengths).length > 0)
      await archive.commit(({ summary }) => void Object.assign(summary.segments, lengths));
  };

  const journalGaps: Gap[] = [];
  const entries = new Map<number, Place[]>();
  for await (const { fields, segment, offset, headBytes } of recordsOf('journal', journalGaps)) {
    const seq = Number(fields.get('Quorate-Journal-Entry'));
    entries.set(seq, [...(entries.get(seq) ?? []), { segment, offset, headBytes }]);
  }
  replayed.lostEntries = await replayEntries(archive, entries);
  // What the journal lacks may be in the depot that is away, and a new entry would fork it.
  if (outage && !indexed && (!archive.summary.id || replayed.lostEntries > 0 || journalGaps.length > 0))
    throw outage.problem;
  await settle('journal', journalGaps);

  // With the journal's word lost, the AU comes back closed: that is the safe side.
  const define = async (): Promise<void> => {
    if (!archive.summary.id && identity)
      await archive.record([{ type: 'define', at: Date.now(), ...identity, open: false }]);
  };
  const contentGaps: Gap[] = [];
  let page: Scanned[] = [];
  const indexPage = async (): Promise<void> => {
    await define();
    if (page.length > 0) replayed.salvaged += await indexContent(archive, page);
    page = [];
  };
  const { auKey } = archive.rows;
  const leaveUnindexed = (error: unknown): void => {
    if (!(error instanceof DepotError) || !archive.summary.id) throw error;
    unindexed.set(auKey, error);
  };
  try {
    for await (const record of recordsOf('content', contentGaps)) {
      // The head is a view of a large read buffer, which a page of them would keep alive.
      if (page.push({ ...record, head: Buffer.alloc(0) }) >= RECORDS_PER_COMMIT) await indexPage();
    }
    await indexPage();
    const rescued = indexed ? new Set<Gap>() : await rescueFromGaps(archive, contentGaps);
    await settle('content', contentGaps, rescued);
  } catch (error) {
    leaveUnindexed(error);
  }

  if (shrunk.some((segment) => segment.startsWith('journal'))) await mendJournal(archive);

  if (await darkenIfInDoubt(archive, !indexed)) replayed.darkened++;
  if (!archive.summary.id || unindexed.has(auKey) || (indexed && !isBehind && shrunk.length === 0))
    return replayed;
  try {
    // Without a catalog, only a body that has no place shows that the AU needs the depot which is away.
    if (outage && !indexed) unindexed.set(auKey, outage.problem);
    const needed = await reportAbsent(archive, sizesWith(await segmentSizes(folder)));
    unindexed.delete(auKey);
    await archive.commit(({ summary }) => {
      summary.indexed = true;
      for (const segment of shrunk)
        if (!(segment in sizes) && !needed.has(segment)) delete summary.segments[segment];
    });
  } catch (error) {
    leaveUnindexed(error);
  }
  return replayed;
}

/** Where the catalog and the home volume disagree, a depot may have what one of them lacks. Only a rebuild must ask. */
async function needsDepots(archive: Archive, local: SegmentLengths): Promise<boolean> {
  const { depots } = archive.facilities.volume;
  if (!depots.isInUse) return false;
  const { indexed, segments: committed } = archive.summary;
  const differs = (segment: string): boolean =>
    segment.startsWith('journal')
      ? local[segment] !== committed[segment]
      : (local[segment] ?? Infinity) < (committed[segment] ?? 0);
  return !indexed || (Object.keys({ ...local, ...committed }).some(differs) && depots.seemAvailable());
}

/** Returns how many entries are missing from the chain. */
async function replayEntries(archive: Archive, entries: Map<number, Place[]>): Promise<number> {
  let lost = 0;
  const branch = new OwnBranch(archive);
  for (const [seq, places] of [...entries].sort(([a], [b]) => a - b)) {
    const found = await branch.entryAmong(seq, places);
    if (!found) continue;
    const { entry, text, hash, place } = found;
    await archive.commit(async (transaction) => {
      const { summary } = transaction;
      if (!(await archive.rows.get('entryPlace', [seqKey(seq)]))[0]) summary.entries++;
      transaction.set('entry', seqKey(seq), text);
      transaction.set('entryPlace', seqKey(seq), place);
      if (seq <= summary.seq) return;
      lost += seq - summary.seq - 1;
      await transaction.replay(entry.events);
      transaction.advanceTo({ ...entry, seq }, hash);
    });
  }
  return lost;
}

/** Without a catalog to say what was acknowledged, a tail may be rot rather than a torn write, so a copy is kept. */
async function cutTail(
  folder: string,
  { segment, start }: Gap,
  options: { keepCopy: boolean },
): Promise<void> {
  const path = join(folder, segment);
  if (options.keepCopy) {
    const copy = createWriteStream(`${path}.tail-${start}-${Date.now()}`, { mode: 0o600, flush: true });
    await pipeline(createReadStream(path, { start }), copy);
    await syncFolder(folder);
  }
  await chmod(path, 0o600);
  await truncate(path, start);
}
