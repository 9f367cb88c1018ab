/** What to tell an operator about an alarm, or an AU that is not safe. */
import type { AlarmKind as DisputeKind } from '../../audit/alarms.ts';
import type { LapseKind } from '../../audit/lapses.ts';
import type { Policy } from '../../audit/rules.ts';
import type { Cause, Standing } from '../../audit/standing.ts';

export type AlarmKind = DisputeKind | LapseKind | 'source-collapsed' | 'silent-peer';

/** Gravest first. */
export const ADVICE: Record<AlarmKind, string> = {
  'peer-changed':
    'A peer has replaced a version that it once proved, and the source does not bear it out. Tell its operator, then resolve this.',
  'coordinated-change':
    'Several peers have replaced a version with the same other bytes. This node still serves its own. Find out why, then resolve this.',
  'unverified-update':
    'Most peers serve a version that this node never saw at the source. It holds theirs, and serves its own. Compare them, then resolve this.',
  displaced:
    "This node's version was never confirmed by anyone, so it now serves the peers'. It keeps both. Compare them, then resolve this.",
  'source-collapsed':
    'The source has dropped most of the AU, or gives one page in place of many. What is served stays as it was. Look at the source. If the change is meant, run `quorate sync ID --accept`.',
  unrepaired:
    'No willing repairer, nor the source, could give these bytes. The node keeps trying. `quorate poll` shows who refused, and why.',
  inconclusive:
    'Three polls in a row were inconclusive. Each of these peers claimed a version in one of them that it could not prove. Tell their operators. `quorate poll` names the URLs.',
  'poll-overdue': 'No full poll has had a quorum for two intervals. `quorate poll` shows who is absent.',
  'no-repairer': 'No peer would repair this AU. Have other members collect it, then poll it.',
  'silent-peer':
    'This member has not answered for a long time. Ask its operator, or have a steward remove it.',
};

export const ALARM_KINDS = Object.keys(ADVICE) as AlarmKind[];

/** What to run about an obstacle that stands for the whole node. */
export const NODE_COMMANDS = { storage: 'quorate doctor', 'not-member': 'quorate network' };

/** An id may come from a peer's offer, and a command is there to be pasted into a shell. */
function quoted(word: string): string {
  return /^[\w.,:/@+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function command(words: string, id: string): string {
  return `quorate ${words} ${id.startsWith('-') ? '-- ' : ''}${quoted(id)}`;
}

export function acceptCommand(id: string): string {
  return id.startsWith('-') ? command('sync --accept', id) : `${command('sync', id)} --accept`;
}

export function adviceOf(kind: AlarmKind, au: string | null): string {
  return au === null
    ? ADVICE[kind]
    : ADVICE[kind].replace('quorate sync ID --accept', () => acceptCommand(au));
}

/** `others` are the members that hold it, or say they do, and `institutions` counts this node's too. */
export interface Spread {
  others: number;
  institutions: number;
  isOffered: boolean;
}

export function explain(
  id: string,
  standing: Standing,
  policy: Policy,
  spreadOf: () => Spread,
  obstacle: string = 'It is unavailable.',
): { reason?: string; command?: string } {
  if (!standing.cause) return {};
  const poll = command('poll', id);
  const short = (shortfall: string, lacksHolders: (spread: Spread) => boolean): [string, string] => {
    const spread = spreadOf();
    if (!lacksHolders(spread)) return [shortfall, poll];
    const remedy = `Too few members hold it: ask others to ${spread.isOffered ? 'take the offer, then poll it' : 'take it'}.`;
    return [`${shortfall} ${remedy}`, spread.isOffered ? poll : command('au offer', id)];
  };
  const words: Record<Cause, () => [string, string]> = {
    damage: () => ['It has damage that is not yet repaired.', poll],
    unavailable: () => [obstacle, 'quorate doctor'],
    storage: () => [obstacle, poll],
    'not-member': () => [obstacle, NODE_COMMANDS['not-member']],
    journal: () => [obstacle, poll],
    'never-polled': () => ['It has never been through a full poll.', poll],
    expired: () => ['Its last full poll is too old to count.', poll],
    alarm: () => ['It has an open alarm.', `quorate alarms --au=${quoted(id)}`],
    lacking: () => [
      'Its peers hold far more than its source gave it. The source may have collapsed before it was collected.',
      command('au show', id),
    ],
    'new-content': () => ['It has versions that came after its peers last proved their copies.', poll],
    copies: () =>
      short(
        `It has ${standing.verifiedCopies} of the ${policy.copies} verified copies it needs.`,
        ({ others }) => others + 1 < policy.copies,
      ),
    institutions: () =>
      short(
        `Its verified copies are at ${standing.institutions} of the ${policy.institutions} institutions it needs.`,
        ({ institutions }) => institutions < policy.institutions,
      ),
    repairers: () =>
      short(
        `It has ${standing.willingRepairers} of the ${policy.repairers} willing repairers it needs.`,
        ({ others }) => others < policy.repairers,
      ),
  };
  const [reason, next] = words[standing.cause]();
  return { reason, command: next };
}
