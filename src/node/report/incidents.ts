/** What went wrong with an AU, and how it ended. */
import type { Alarm } from '../../audit/alarms.ts';
import type { Archive } from '../../store/archive.ts';
import type { Entry } from '../../store/journal.ts';
import { counted } from '../../words.ts';
import { Assessment } from '../status/assessment.ts';
import { isoTime } from '../times.ts';
import { failuresOf, lostCopiesOf } from './episodes.ts';
import { namesOf, type Named } from './holdings.ts';
import { holdsOf } from './holds.ts';
import { entriesWith, type Reading } from './journal.ts';
import type { Subject } from './subject.ts';
import { triggersOf } from './triggers.ts';

export interface Incident extends Named {
  at: number;
  /** Of one that lasted: when it last recurred, or ended. */
  lastAt?: number;
  kind:
    | 'damage'
    | 'damage-mended'
    | 'original-lost'
    | 'copy-lost'
    | 'copy-regained'
    | 'alarm'
    | 'alarm-closed'
    | 'sync-failed'
    | 'import-failed'
    | 'triggered'
    | 'trigger-ended'
    | 'au-removed';
  /** At the date of the report. A row that tells how an incident ended has none. */
  status?: 'open' | 'closed';
  peers?: string[];
  detail: string;
  entry?: number;
}

const CLOSINGS = {
  operator: 'closed by the operator',
  source: "closed when the source gave the peers' version",
};

/** By a body's SHA-256, where in the journal it was last mended. */
type Mendings = Map<string, { seq: number; index: number }>;

export async function* incidentsOf(subject: Subject, archive: Archive): AsyncGenerator<Incident> {
  const { surroundings, reach, now } = subject;
  yield* recordedIncidentsOf(subject, archive);
  for await (const row of triggersOf(subject, archive)) if (row.at >= subject.since) yield row;
  // These follow from the passing of time, so no journal entry has them.
  for (const { kind, lapse } of new Assessment(archive, surroundings, reach, now).alarms)
    if (lapse)
      yield { at: lapse.since, kind: 'alarm', status: 'open', peers: lapse.peers, detail: `Alarm ${kind}.` };
}

/** One that is still open is given whatever the period. */
export async function* recordedIncidentsOf(reading: Reading, archive: Archive): AsyncGenerator<Incident> {
  for (const read of [ownTroublesOf, holdsOf, failuresOf, lostCopiesOf])
    for await (const incident of read(reading, archive))
      if ((incident.lastAt ?? incident.at) >= reading.since || incident.status === 'open') yield incident;
}

async function* ownTroublesOf(reading: Reading, archive: Archive): AsyncGenerator<Incident> {
  const mendings = await mendingsOf(reading, archive);
  for await (const entry of entriesWith(reading, archive, [
    'damage',
    'mended',
    'original-lost',
    'alarms',
    'remove',
  ])) {
    const found = [
      await damageIn(entry, archive, mendings),
      await lostOriginalsIn(entry, archive),
      await alarmsIn(entry, archive),
      othersIn(entry),
    ];
    for (const incident of found.flat()) yield { ...incident, entry: entry.seq };
  }
}

/** They tell a body's old damage from its present one, so an AU with none needs none. */
async function mendingsOf(reading: Reading, archive: Archive): Promise<Mendings> {
  const mendings: Mendings = new Map();
  if (archive.summary.damagedBodies === 0) return mendings;
  for await (const { seq, events } of entriesWith(reading, archive, ['mended']))
    for (const [index, event] of events.entries())
      if (event.type === 'mended') mendings.set(event.sha256, { seq, index });
  return mendings;
}

async function damageIn(
  { seq, at, events }: Entry,
  archive: Archive,
  mendings: Mendings,
): Promise<Incident[]> {
  const found = events.flatMap((event, index) => {
    if (event.type !== 'damage') return [];
    const last = mendings.get(event.sha256);
    const isMended = last !== undefined && (last.seq - seq || last.index - index) > 0;
    return event.versions.map((version) => ({ ...event, ...version, isMended }));
  });
  if (found.length === 0) return [];
  const names = await namesOf(archive, found);
  const standing = await archive.rows.get(
    'damage',
    found.map(({ sha256 }) => sha256),
  );
  return found.map(({ sha256, chunks, isMended }, index) => ({
    ...names[index],
    at,
    kind: 'damage',
    status: standing[index] && !isMended ? 'open' : 'closed',
    sha256,
    detail:
      chunks.length === 0
        ? "The record's header was damaged. The body was whole."
        : `${counted(chunks.length, 'chunk')} failed the recorded SHA-256, or could not be read.`,
  }));
}

/** Nothing can bring an original back, so nothing is left open. */
async function lostOriginalsIn({ at, events }: Entry, archive: Archive): Promise<Incident[]> {
  const lost = events.filter((event) => event.type === 'original-lost');
  const names = await namesOf(archive, lost);
  return lost.map(({ ordinal }, index) => ({
    at,
    kind: 'original-lost',
    status: 'closed',
    ...names[index],
    ordinal,
    detail: 'The page as it was collected is damaged, and no peer has it. Its masked form is served instead.',
  }));
}

async function alarmsIn({ at, events }: Entry, archive: Archive): Promise<Incident[]> {
  const alarms = events.flatMap((event) => (event.type === 'alarms' ? event.alarms : []));
  if (alarms.length === 0) return [];
  const names = await namesOf(
    archive,
    alarms.map(({ urlKey, ours }) => ({ urlKey, digest: ours })),
  );
  const standing = await archive.rows.get(
    'alarms',
    alarms.map(({ urlKey }) => urlKey),
  );
  return alarms.flatMap(({ kind, peers, raisedAt, closed }, index): Incident[] => {
    const common = { ...names[index], peers };
    const closing = ({ at, by }: NonNullable<Alarm['closed']>): Incident => ({
      ...common,
      at,
      kind: 'alarm-closed',
      detail: `Alarm ${kind} of ${isoTime(raisedAt)}, ${CLOSINGS[by]}.`,
    });
    if (closed) return [closing(closed)];
    const latest = standing[index]?.find((alarm) => alarm.kind === kind && alarm.raisedAt === raisedAt);
    const ending = !latest
      ? ', closed, and later raised anew'
      : latest.closed
        ? `, ${CLOSINGS[latest.closed.by]}`
        : '';
    const status = ending ? 'closed' : 'open';
    const raising: Incident = { ...common, at, kind: 'alarm', status, detail: `Alarm ${kind}${ending}.` };
    // The source closes an alarm by an observation, with no event of its own.
    const isBySource = latest?.closed?.by === 'source' && latest.nonce === alarms[index]!.nonce;
    return isBySource ? [raising, closing(latest.closed!)] : [raising];
  });
}

function othersIn({ at, events }: Entry): Incident[] {
  return events.flatMap((event): Incident[] => {
    if (event.type === 'mended')
      return [
        {
          at,
          kind: 'damage-mended',
          sha256: event.sha256,
          detail: 'The body matches its recorded SHA-256 again.',
        },
      ];
    if (event.type === 'remove')
      return [
        {
          at,
          kind: 'au-removed',
          status: 'closed',
          detail: 'The operator removed the AU, and later added it again.',
        },
      ];
    return [];
  });
}
