import { includes, rangesOf, type Ranges } from '../audit/ranges.ts';
import type { Archive } from './archive.ts';
import { narrowAccess } from './darkening.ts';
import { urlKeyOf } from './digests.ts';
import { entriesAfter } from './journal-files.ts';
import { unseal, type JournalEvent, type ObserveEvent } from './journal.ts';
import { GrantHistory, type Roster } from './recorded-grants.ts';
import { presumedSizes, reportAbsent } from './salvage.ts';
import { segmentSizes } from './segments.ts';

type Defining = Extract<JournalEvent, { type: 'define' }>;

/**
 * Adds the observations and grants of another branch of this node's own journal, such as a longer copy that turns
 * up after a recovery. Doing it twice adds nothing. The branches number their versions apart, so ordinals are mapped.
 * Of its settings, only a later closing is taken.
 */
export async function mergeJournal(
  archive: Archive,
  entries: AsyncIterable<{ text: string }>,
  roster: Roster,
): Promise<void> {
  const ordinals = new Map<number, number>();
  const mapped = (ranges: Ranges): Ranges =>
    rangesOf([...ordinals].flatMap(([theirs, ours]) => (includes(ranges, theirs) ? ours : [])));
  const history = new GrantHistory(roster);
  let defined: Defining | undefined;
  for await (const { text } of entries) {
    const { events } = unseal(text).entry;
    defined = events.findLast((event) => event.type === 'define') ?? defined;
    history.add(events);
    const observed = events.filter((event) => event.type === 'observe');
    if (observed.length === 0) continue;
    await archive.commit(async (transaction) => {
      await transaction.load(
        observed.map(({ url, at, version }) => ({ urlKey: urlKeyOf(url), sha256: version?.sha256, at })),
        [],
      );
      for (const event of observed) {
        const row = transaction.get('url', urlKeyOf(event.url));
        const held = row?.versions.find(({ sha256 }) => sha256 === event.version?.sha256);
        const ordinal = held?.ordinal ?? transaction.summary.nextOrdinal;
        if (event.version) ordinals.set(event.version.ordinal, ordinal);
        // Two captures of a URL can have the same time.
        const seen = event.version && ordinal;
        const isKnown = event.by
          ? row?.observations.some(
              (one) => one.at === event.at && one.by === event.by && one.ordinal === seen,
            )
          : held;
        if (!isKnown) transaction.add(renumbered(event, ordinal));
      }
    });
  }
  if (defined && defined.at > (await lastDefinedAt(archive))) await narrowAccess(archive, defined);
  await archive.record(
    [...history.grants].map(([peer, grant]) => ({
      type: 'grant',
      peer,
      grant: { proved: mapped(grant.proved), inherited: mapped(grant.inherited) },
    })),
  );
  const local = await segmentSizes(archive.segments.folder);
  await reportAbsent(archive, presumedSizes(archive, archive.summary.segments, local));
}

async function lastDefinedAt(archive: Archive): Promise<number> {
  let at = 0;
  for await (const { text } of entriesAfter(archive, 0))
    at = unseal(text).entry.events.findLast((event) => event.type === 'define')?.at ?? at;
  return at;
}

/** Its batch's number may be another batch's here, so it joins none. */
function renumbered(event: ObserveEvent, ordinal: number): ObserveEvent {
  return { ...event, version: event.version && { ...event.version, ordinal, batch: undefined } };
}
