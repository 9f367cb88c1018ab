/** Whether an AU is safe, by the evidence that has not expired. */
import { evidenceOf, hasStayedInconclusive, type Evidence, type Ledger } from './ledger.ts';
import type { PeerId } from './messages.ts';
import { HOUR_MS, type Policy } from './rules.ts';

/** Worst first. */
export const STATES = ['damaged', 'unknown', 'at-risk', 'safe'] as const;
export type State = (typeof STATES)[number];

export const CAUSES = [
  'damage',
  'unavailable',
  'storage',
  'never-polled',
  'expired',
  'not-member',
  'alarm',
  'lacking',
  'new-content',
  'copies',
  'institutions',
  'repairers',
  'journal',
] as const;
export type Cause = (typeof CAUSES)[number];

/** What keeps a node from reading or writing an AU, from being repaired, or from being recovered. */
export const OBSTACLES = ['storage', 'not-member', 'journal'] as const satisfies Cause[];
export type ObstacleCause = (typeof OBSTACLES)[number];

const CLOCK_SLACK_MS = HOUR_MS;

export interface Standing {
  state: State;
  cause: Cause | undefined;
  verifiedCopies: number;
  institutions: number;
  willingRepairers: number;
  /** The age of the verdict: when the oldest proof that it counts was made. */
  verifiedAt: number | undefined;
  /** The last moment before time alone can change it. */
  holdsUntil: number;
}

export interface Condition {
  ledger: Ledger;
  revision: number;
  isAvailable: boolean;
  isDamaged: boolean;
  hasAlarm: boolean;
  obstacle?: ObstacleCause;
  /** Its peers hold most of the AU and it does not, so their proofs of its part say little. */
  lacksMost?: boolean;
}

export interface Whereabouts {
  self: PeerId;
  /** Equal for members of one institution. Undefined for a node that is not a member. */
  institutionOf(peer: PeerId): string | undefined;
}

/** Evidence from the future means that the clock has been wrong, so its age is unknown. */
export function isFresh(at: number, { evidenceMs }: Policy, now: number): boolean {
  return now - at <= evidenceMs && at - now <= CLOCK_SLACK_MS;
}

/** Whether a peer's last proof, if it is fresh, makes its copy a verified one. */
export function verifies({ complete, revision }: Evidence, au: Pick<Condition, 'revision'>): boolean {
  return complete && revision === au.revision;
}

export function isOwnCopyVerified(au: Condition, policy: Policy, now: number): boolean {
  const { auditedAt } = au.ledger;
  const isSound = au.isAvailable && !au.isDamaged && au.obstacle !== 'storage';
  return isSound && auditedAt !== undefined && isFresh(auditedAt, policy, now);
}

export function standingOf(au: Condition, members: Whereabouts, policy: Policy, now: number): Standing {
  const { auditedAt, peers } = au.ledger;
  const proofTimes: number[] = [];
  const institutions = new Set<string | undefined>();
  let [willingRepairers, holdsUntil, isOvertaken] = [0, Infinity, false];
  const watch = (at: number): void => {
    const turn = now < at - CLOCK_SLACK_MS ? at - CLOCK_SLACK_MS - 1 : at + policy.evidenceMs;
    if (turn >= now) holdsUntil = Math.min(holdsUntil, turn);
  };
  for (const peer of peers) {
    const evidence = evidenceOf(au.ledger, peer);
    const institution = evidence && members.institutionOf(peer);
    if (!evidence || institution === undefined) continue;
    watch(evidence.at);
    if (!isFresh(evidence.at, policy, now)) continue;
    if (evidence.willing && au.obstacle !== 'not-member') willingRepairers++;
    if (verifies(evidence, au)) {
      proofTimes.push(evidence.at);
      institutions.add(institution);
    } else isOvertaken ||= evidence.complete;
  }
  if (auditedAt !== undefined) watch(auditedAt);
  if (isOwnCopyVerified(au, policy, now)) {
    proofTimes.push(auditedAt!);
    institutions.add(members.institutionOf(members.self));
  }
  const verifiedCopies = proofTimes.length;

  const isShort = verifiedCopies < policy.copies;
  const checks: [State, Cause, boolean][] = [
    ['damaged', au.obstacle === 'storage' ? 'storage' : 'damage', au.isDamaged],
    ['unknown', 'unavailable', !au.isAvailable],
    ['unknown', 'storage', au.obstacle === 'storage'],
    ['unknown', 'never-polled', auditedAt === undefined],
    ['unknown', 'expired', !isFresh(auditedAt ?? now, policy, now)],
    ['at-risk', 'not-member', au.obstacle === 'not-member'],
    ['at-risk', 'alarm', au.hasAlarm || hasStayedInconclusive(au.ledger)],
    ['at-risk', 'lacking', au.lacksMost === true],
    // Where the policy asks for one copy, this node's own would do, though no poll has seen the new content.
    ['at-risk', 'new-content', (isShort || verifiedCopies === 1) && isOvertaken],
    ['at-risk', 'copies', isShort],
    ['at-risk', 'institutions', institutions.size < policy.institutions],
    ['at-risk', 'repairers', willingRepairers < policy.repairers],
    ['at-risk', 'journal', au.obstacle === 'journal'],
  ];
  const [state, cause] = checks.find(([, , holds]) => holds) ?? ['safe', undefined];
  return {
    state,
    cause,
    verifiedCopies,
    institutions: institutions.size,
    willingRepairers,
    verifiedAt: verifiedCopies > 0 ? Math.min(...proofTimes) : undefined,
    holdsUntil,
  };
}
