/** The words and marks for the API's names. Each has its own words and icon, so colour is never the only sign. */
import type * as shapes from '../../../node/shapes.ts';
import { peerDamageInWords } from '../../../words.ts';
import { counted } from '../../../words.ts';
import type { IconName } from './parts/icon.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';
export type State = shapes.AuStatus['state'];
export type Evidence = shapes.Copy['evidence'] | 'none';

export interface Label {
  text: string;
  tone: Tone;
  icon: IconName;
  meaning?: string;
}

export function label(text: string, tone: Tone, icon: IconName, meaning?: string): Label {
  return { text, tone, icon, meaning };
}

export const STATES: Record<State, Label> = {
  safe: label('Safe', 'good', 'shield'),
  'at-risk': label('At risk', 'warn', 'warning'),
  unknown: label('Unknown', 'plain', 'question'),
  damaged: label('Damaged', 'bad', 'cross'),
};

/** While the node is out of touch, what it once called safe is not shown as safe. */
export function stateLabel(state: State, isCurrent: boolean): Label {
  return isCurrent || state !== 'safe' ? STATES[state] : label('Was safe', 'plain', 'clock');
}

export const EVIDENCE: Record<Evidence, Label> = {
  verified: label('Verified', 'good', 'check', 'Proved to this node in a poll. Only these count.'),
  attested: label('Attested', 'info', 'speech', 'Proved to a peer, on its word. Not counted.'),
  outdated: label('Outdated', 'warn', 'clock', 'Its proof has expired, or is older than the content.'),
  untested: label('Untested', 'plain', 'question', 'Damage here kept this node from testing all of it.'),
  incomplete: label('Incomplete', 'bad', 'cross', 'It was damaged, or lacked versions.'),
  claimed: label('Claimed', 'plain', 'dashed', 'Said to be held, but never proved.'),
  none: label('None', 'plain', 'dash', 'No copy is known there.'),
};

export const OUTCOMES: Record<shapes.Polled['outcome'], Label> = {
  agreed: label('Agreed', 'good', 'check', 'This node’s copy needed no repair.'),
  repaired: label('Repaired', 'good', 'wrench', 'What was damaged or missing is whole again.'),
  inconclusive: label('Inconclusive', 'warn', 'question', 'The votes did not settle every URL. Poll again.'),
  'no-quorum': label('No quorum', 'warn', 'people', 'Too few peers voted for the poll to count.'),
  unrepaired: label(
    'Unrepaired',
    'bad',
    'cross',
    'Some versions could not be repaired. The node keeps trying.',
  ),
  alarm: label('Alarm', 'bad', 'bell', 'It found a difference that a person must look at.'),
};

/** A poll that agreed may still have found damage at a peer. */
export function outcomeLabel({
  outcome,
  damagedPeers,
}: Pick<shapes.Polled, 'outcome' | 'damagedPeers'>): Label {
  const is = OUTCOMES[outcome];
  if (damagedPeers.length === 0) return is;
  const meaning = [is.meaning, ...peerDamageInWords(damagedPeers)].join(' ');
  return { ...is, meaning, ...(is.tone === 'good' && { tone: 'warn', icon: 'warning' }) };
}

export const VERDICTS: Record<keyof shapes.Polled['verdicts'], string> = {
  agreed: 'The voters hold the same bytes.',
  damaged: 'The copy here failed its own digest.',
  volatile: 'Every node was given different bytes.',
  changed: 'A peer replaced a version that it once proved.',
  missing: 'Peers serve something that this node lacked.',
  unconfirmed: 'No peer has proved the version here.',
  behind: 'This node and a peer serve versions of different ages.',
  inconclusive: 'The votes did not settle it.',
};

export const JOB_STATES: Record<shapes.Job['state'], Label> = {
  queued: label('Queued', 'plain', 'clock'),
  running: label('Running', 'info', 'sync'),
  done: label('Done', 'good', 'check'),
  failed: label('Failed', 'bad', 'cross'),
  cancelled: label('Cancelled', 'plain', 'dash'),
};

export const ALARMS: Record<shapes.Alarm['kind'], string> = {
  'peer-changed': 'A peer changed its copy',
  'coordinated-change': 'Several peers made the same change',
  'unverified-update': 'Peers serve an update that this node never saw',
  displaced: 'The peers’ version replaced this node’s',
  'source-collapsed': 'The source has collapsed',
  unrepaired: 'Damage could not be repaired',
  inconclusive: 'Polls keep ending inconclusive',
  'poll-overdue': 'A poll is overdue',
  'no-repairer': 'No peer would repair it',
  'silent-peer': 'A member has gone silent',
};

/** `never-polled` and `addAu` become `Never polled` and `Add AU`. */
export function spelled(name: string): string {
  const words = name.replace(/-|(?=[A-Z])/g, ' ').toLowerCase();
  return words.replace(/^./, (first) => first.toUpperCase()).replace(/\bau\b/i, 'AU');
}

export function totalOf(totals: shapes.Status['totals']): number {
  return Object.values(totals).reduce((sum, count) => sum + count, 0);
}

export function policyInWords({
  copies,
  institutions,
  repairers,
  verifiedWithinDays,
}: shapes.Policy): string {
  const days = counted(Number(verifiedWithinDays.toPrecision(3)), 'day');
  return `${counted(copies, 'copy', 'copies')} at ${counted(institutions, 'institution')}, verified within ${days}, and ${counted(repairers, 'willing repairer')}`;
}

export const ACCESS: Record<shapes.Au['access'], string> = {
  dark: 'Dark',
  institution: 'Institution',
  open: 'Open',
};
