/** What an operator is alerted to, and what is said of it. */
import { counted, size } from '../../words.ts';
import { ADVICE, ALARM_KINDS, type AlarmKind } from '../status/advice.ts';
import type { Assessment } from '../status/assessment.ts';
import { auStatusOf } from '../status/describe-au.ts';
import { hasFailedSync } from '../status/gaps.ts';
import type { Board } from '../status/board.ts';
import type { Surroundings } from '../surroundings.ts';

const NODE_CAUSES = {
  'volume-unavailable': 'A disk or bucket that holds content is not there. `quorate doctor` says which.',
  'store-failed': 'The node cannot open its store, so it does no work. It keeps trying.',
  'volume-read-only': 'The volume cannot be written to, so nothing is collected or repaired.',
  'not-member': 'This node was removed from the network, so no peer will poll or repair it.',
  'disk-low': 'Free space is below the floor, so collection has stopped. Free some, or lower minFreeMiB.',
};

export type NodeKind = keyof typeof NODE_CAUSES;
export type Kind =
  NodeKind | AlarmKind | 'storage-failing' | 'damage' | 'original-lost' | 'not-safe' | 'sync-failing';

/** Gravest first. */
export const CAUSES: Record<Kind, string> = {
  ...NODE_CAUSES,
  ...ADVICE,
  'storage-failing': 'These AUs could not be read or written, and have not been through a poll since.',
  damage: 'Stored bytes failed their digest. If this recurs, the disk may be failing.',
  'original-lost':
    'A masked page, as it was collected, failed its digest. No peer has those bytes, so its masked form is served.',
  'not-safe': 'These AUs have stayed short of the policy.',
  'sync-failing': 'Syncs of these AUs keep failing, or leaving resources out.',
};

export const KINDS = Object.keys(CAUSES) as Kind[];
export const AU_KINDS: Kind[] = [
  ...ALARM_KINDS.filter((kind) => kind !== 'silent-peer'),
  'storage-failing',
  'damage',
  'original-lost',
  'not-safe',
  'sync-failing',
];
/** Happenings that are told of even if nothing is left to see of them. */
export const FINDINGS: Kind[] = ['damage', 'original-lost'];

export interface Condition {
  kind: Kind;
  /** An AU's id, a peer's, or nothing for the node itself. */
  subject: string;
}

/** `au`, `peer` and `detail` may be a stranger's words. */
export interface Example {
  au?: string;
  peer?: string;
  detail?: string;
  command?: string;
}

export function conditionsOf({ summary, standing, alarms, fault }: Assessment): Kind[] {
  const kinds: Kind[] = alarms.map(({ kind }) => kind);
  if (fault) kinds.push('storage-failing');
  if (summary.damagedBodies > 0) kinds.push('damage');
  if (standing.state !== 'safe') kinds.push('not-safe');
  if (!summary.sealed && hasFailedSync(summary)) kinds.push('sync-failing');
  return kinds;
}

export function describeSpace({ freeBytes, floorBytes }: { freeBytes: number; floorBytes: number }): string {
  return `${size(freeBytes)} free, and the floor is ${size(floorBytes)}.`;
}

/** `details` are of the node's own conditions. */
export function exampleOf(
  { kind, subject }: Condition,
  hasEnded: boolean,
  scene: { board: Board | undefined; surroundings: Surroundings; details: Partial<Record<Kind, string>> },
): Example {
  const { board, surroundings, details } = scene;
  if (kind in NODE_CAUSES) return hasEnded ? {} : { detail: details[kind], command: 'quorate doctor' };
  if (kind === 'silent-peer')
    return {
      peer: surroundings.members.nameOf(subject),
      command: hasEnded ? undefined : 'quorate peer list',
    };
  const entry = board?.entry(subject);
  if (!entry) return { au: subject, detail: 'It is no longer held here.' };
  return { au: subject, ...(!hasEnded && adviceOn(kind, entry, surroundings)) };
}

function adviceOn(kind: Kind, entry: Assessment, surroundings: Surroundings): Example {
  const { lastSync, damagedBodies } = entry.summary;
  if (kind === 'sync-failing') {
    // Mail and chat are no place for the URLs of licensed content.
    const detail =
      lastSync?.error?.replace(/(https?:\/\/[^\s/]+)\S*/g, '$1') ??
      `${counted(lastSync?.failed ?? 0, 'resource')} failed.`;
    return { detail, command: 'quorate au list --incomplete' };
  }
  if (kind === 'original-lost') return { command: 'quorate doctor' };
  if (kind === 'damage' && damagedBodies === 0)
    return { detail: 'It has been repaired.', command: 'quorate doctor' };
  const alarm = entry.alarms.find((open) => open.kind === kind);
  if (alarm) return { command: `quorate alarm show ${alarm.id}` };
  const status = auStatusOf(entry, surroundings);
  return { detail: status.reason, command: status.command };
}
