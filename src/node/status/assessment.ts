import type { AlarmKind as DisputeKind } from '../../audit/alarms.ts';
import { lapsesOf } from '../../audit/lapses.ts';
import { standingOf, type Condition, type Standing } from '../../audit/standing.ts';
import type { Archive } from '../../store/archive.ts';
import type { Brief } from '../../store/brief.ts';
import type { Summary } from '../../store/rows.ts';
import type { Surroundings } from '../surroundings.ts';
import { openAlarm, type OpenAlarm } from './alarm-index.ts';
import { hasGaps, unfinishedIn } from './gaps.ts';
import type { Obstacle } from './obstacles.ts';
import type { Reach } from './reach.ts';

const NO_ALARMS: readonly OpenAlarm[] = [];

/** One AU against the policy, at one moment. */
export class Assessment {
  readonly archive: Archive;
  /** As it was then. A commit gives the archive a new one. */
  readonly brief: Brief;
  /** It holds only until an alarm would open, too. */
  readonly standing: Standing;
  readonly alarms: readonly OpenAlarm[];
  readonly isIncomplete: boolean;
  /** Which disk or depot that it needs is away, if one is. */
  readonly outage: string | undefined;
  readonly obstacle: Obstacle | undefined;
  /** An obstacle in its storage that only a pass over it can end. */
  readonly fault: Obstacle | undefined;
  /** Which of its collections was cut short, if one was. */
  readonly unfinished: string | undefined;

  constructor(
    archive: Archive,
    { members, config, obstacles }: Surroundings,
    reach: Reach,
    now: number,
    isSyncing: boolean = false,
  ) {
    const { id, summary } = archive.brief;
    this.outage = reach.outageOf(id);
    this.obstacle = obstacles.before(id);
    this.fault = obstacles.own('storage', id);
    const condition = conditionOf(summary, this);
    const standing = standingOf(condition, members, config.audit.policy, now);
    const alarms = Object.keys(summary.openAlarms).map((kind) => openAlarm(kind as DisputeKind, id));
    if (isOnHold(summary)) alarms.push(openAlarm('source-collapsed', id));
    for (const lapse of lapsesOf(condition, standing, config.audit)) {
      if (lapse.since <= now) alarms.push(openAlarm(lapse.kind, id, lapse));
      else standing.holdsUntil = Math.min(standing.holdsUntil, Math.max(now, lapse.since - 1));
    }
    this.archive = archive;
    this.brief = archive.brief;
    this.standing = standing;
    // A copy has no room to grow in.
    this.alarms = alarms.length > 0 ? alarms.slice() : NO_ALARMS;
    this.unfinished = summary.sealed ? undefined : unfinishedIn(summary, isSyncing);
    // A sealed AU is as complete as its operator wants it.
    this.isIncomplete = !summary.sealed && hasGaps(summary, isSyncing);
  }

  get summary(): Summary {
    return this.brief.summary;
  }
}

export function conditionOf(
  summary: Summary,
  { outage, obstacle }: Pick<Assessment, 'outage' | 'obstacle'>,
): Condition & { definedAt: number } {
  const { ledger, revision, definedAt, damagedBodies, openAlarms } = summary;
  const hasAlarm = Object.keys(openAlarms).length > 0 || isOnHold(summary);
  // What the source is known to refuse this node is no sign of a collapse.
  const lacksMost =
    !summary.sealed && (ledger.lacking ?? 0) > summary.resources + (summary.lastSync?.failed ?? 0);
  const [isAvailable, isDamaged] = [outage === undefined, damagedBodies > 0 || obstacle?.isDamaged === true];
  return {
    ledger,
    revision,
    definedAt,
    isAvailable,
    isDamaged,
    obstacle: obstacle?.cause,
    hasAlarm,
    lacksMost,
  };
}

/** A sealed AU takes nothing from its source, so nothing is held back from it. */
function isOnHold({ hold, sealed }: Summary): boolean {
  return hold !== undefined && !sealed;
}
