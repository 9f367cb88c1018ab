import { createHash } from 'node:crypto';
import { ChangeLog } from './changes.ts';
import { SourceDocument } from './document.ts';
import { type Reader, readOffer } from './lists.ts';
import type { SyncState } from './state.ts';
import { parseTime } from './values.ts';

/** What a source offers now, short of reading through its resource lists. */
export interface Survey {
  resourceLists: string[];
  hasChangeList: boolean;
  listsEverything: boolean;
  /** Of the top document of every resource list. */
  fingerprint: string;
  /** The earliest and latest `at` of the resource lists. Undefined unless they all have one and cover the source. */
  at: { earliest: number; latest: number } | undefined;
  log: ChangeLog;
  open(url: string, reader: Reader): Promise<SourceDocument>;
}

/** The change lists are read after the resource lists' `at` is known, so that no change falls between them. */
export async function surveySource(
  source: string,
  previous: SyncState | undefined,
  reader: Reader,
): Promise<Survey> {
  const top = await SourceDocument.fetch(source, reader);
  const offer = await readOffer(top, reader);
  // Only one list is held for the pass that may follow, since a source can have thousands.
  let held = top;
  const open = async (url: string, client: Reader): Promise<SourceDocument> =>
    url === held.url ? held : SourceDocument.fetch(url, client);

  const digest = createHash('sha256');
  let [earliest, latest] = [Infinity, -Infinity];
  for (const url of offer.resourcelist) {
    held = await open(url, reader);
    digest.update(held.digest());
    const time = parseTime((await held.head()).at) ?? NaN;
    [earliest, latest] = [Math.min(earliest, time), Math.max(latest, time)];
  }
  const at = offer.listsEverything && Number.isFinite(earliest) ? { earliest, latest } : undefined;

  const log = new ChangeLog();
  const eventsFrom = previous ? horizonOf(at, previous.cursor) : at?.earliest;
  // One cursor cannot speak for several change lists, since one may be published later than another.
  const partsFrom = eventsFrom ?? (offer.changelist.length === 1 ? previous?.cursor : undefined);
  for (const url of offer.changelist) await log.read(await open(url, reader), reader, partsFrom, eventsFrom);

  return {
    resourceLists: offer.resourcelist,
    hasChangeList: offer.changelist.length > 0,
    listsEverything: offer.listsEverything,
    fingerprint: digest.digest('base64url'),
    at,
    log,
    open,
  };
}

/** A change before this time has been applied, and the resource lists show it too. */
export function horizonOf(at: Survey['at'], cursor: number | undefined): number | undefined {
  return at && cursor !== undefined ? Math.min(at.earliest, cursor) : undefined;
}
