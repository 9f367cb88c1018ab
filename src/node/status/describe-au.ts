/** An AU for people and programs, at three levels of detail. */
import { sizeOf } from '../../audit/ranges.ts';
import type { Failure } from '../../collect/report.ts';
import type { Archive } from '../../store/archive.ts';
import type { Settings } from '../../store/journal.ts';
import type { Engine } from '../engine.ts';
import { SETTING_NAMES, type Au, type AuDetail, type AuStatus } from '../shapes.ts';
import type { Surroundings } from '../surroundings.ts';
import { isoTime } from '../times.ts';
import { explain, type Spread } from './advice.ts';
import type { Assessment } from './assessment.ts';
import { copiesOf, holdersOf } from './copies.ts';
import { grantsIn } from './grants.ts';
import { pollIdOf } from './poll-names.ts';
import { damagedUrlKeys, knownUrlsOf } from './urls.ts';

/** All of the last sync's. */
export async function failuresOf({ summary }: Archive, { failures }: Surroundings): Promise<Failure[]> {
  const { id, lastSync } = summary;
  if (!lastSync?.failed) return [];
  const all = await failures.get(id);
  return all?.at === lastSync.at ? all.failures : lastSync.failures;
}

export function auStatusOf(
  { summary, standing, outage, obstacle }: Assessment,
  { members, config }: Surroundings,
): AuStatus {
  const { id, title } = summary;
  const { state, cause, verifiedCopies, institutions, willingRepairers, verifiedAt } = standing;
  const spread = (): Spread => {
    const others = holdersOf(summary, members);
    const places = new Set([members.self, ...others].map((peer) => members.institutionOf(peer)));
    return { others: others.length, institutions: places.size, isOffered: summary.offered ?? false };
  };
  return {
    id,
    title,
    state,
    cause,
    ...explain(
      id,
      standing,
      config.audit.policy,
      spread,
      cause === 'unavailable' ? outage : obstacle?.reason,
    ),
    verifiedCopies,
    institutions,
    willingRepairers,
    verifiedAt: verifiedAt === undefined ? undefined : isoTime(verifiedAt),
  };
}

export function accessOf({ open, readers }: Settings): Au['access'] {
  return open ? 'open' : readers ? 'institution' : 'dark';
}

export function auOf(entry: Assessment, surroundings: Surroundings): Au {
  const { archive, summary } = entry;
  const { source, open, offered = false, sealed = false, resources, versions, bytes, lastSync } = summary;
  const { lastPoll, lacking = 0 } = summary.ledger;
  return {
    ...auStatusOf(entry, surroundings),
    source,
    open,
    access: accessOf(summary),
    trigger: summary.trigger && { ...summary.trigger, at: isoTime(summary.trigger.at) },
    offered,
    sealed,
    in: summary.in,
    resources,
    versions,
    bytes,
    lacking,
    unfinished: entry.unfinished,
    lastSync: lastSync && { ...lastSync, at: isoTime(lastSync.at) },
    lastPoll: lastPoll && {
      ...lastPoll,
      id: pollIdOf(archive, summary.lastPollSeq!),
      at: isoTime(lastPoll.at),
    },
  };
}

/** With `ask`, its holders are asked what they have verified. */
export async function auDetailOf(engine: Engine, id: string, ask: boolean = false): Promise<AuDetail> {
  const { surroundings, board, scheduler } = engine;
  const { members } = surroundings;
  await board.current();
  const archive = engine.archive(id);
  const entry = board.entry(id)!;
  const { ledger, own = {} } = entry.summary;
  const [{ due }, [copies]] = await Promise.all([scheduler.planOf(archive), copiesOf(engine, [entry], ask)]);
  const au = auOf(entry, surroundings);
  if (au.lastSync) au.lastSync.failures = await failuresOf(archive, surroundings);
  return {
    ...Object.fromEntries(SETTING_NAMES.map((name) => [name, entry.summary[name]])),
    ...au,
    own,
    due: {
      sync: isoTime(due.sync),
      full: isoTime(due.full),
      sampled: due.sampled === undefined ? null : isoTime(due.sampled),
      local: isoTime(due.local),
    },
    holders: members
      .holders(id)
      .map((peer) => members.nameOf(peer))
      .sort(),
    damaged: await knownUrlsOf(archive, await damagedUrlKeys(archive)),
    volatile: sizeOf(ledger.volatile),
    copies: copies!,
    peers: grantsIn(entry.summary, members),
  };
}
