import type { ObstacleCause } from '../../audit/standing.ts';
import { lineOf } from '../collections.ts';
import type { Assessment } from './assessment.ts';

/** Figures over all AUs, kept up as each one changes. */
export class Sums {
  resources = 0;
  versions = 0;
  bytes = 0;
  damagedBodies = 0;
  incomplete = 0;
  /** AUs, by their gravest obstacle. */
  readonly obstructed: Record<ObstacleCause, number> = { storage: 0, 'not-member': 0, journal: 0 };
  /** How many AUs each collection has, in it and below it. */
  readonly collections = new Map<string, number>();

  count({ summary, isIncomplete, obstacle }: Assessment, sign: 1 | -1): void {
    for (const figure of ['resources', 'versions', 'bytes', 'damagedBodies'] as const)
      this[figure] += sign * summary[figure];
    if (isIncomplete) this.incomplete += sign;
    if (obstacle) this.obstructed[obstacle.cause] += sign;
    for (const path of lineOf(summary.in)) {
      const aus = (this.collections.get(path) ?? 0) + sign;
      if (aus > 0) this.collections.set(path, aus);
      else this.collections.delete(path);
    }
  }
}
