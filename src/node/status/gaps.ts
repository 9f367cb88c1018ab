/** Whether an AU may lack something. That is apart from whether what it has is safe. */
import type { Summary } from '../../store/rows.ts';

/** Its last sync failed, or left resources out. */
export function hasFailedSync({ lastSync }: Summary): boolean {
  return lastSync !== undefined && (lastSync.error !== undefined || lastSync.failed > 0);
}

/** Says which collection began and has not ended: it was cancelled, stopped or paused, or is the first and still runs. */
export function unfinishedIn(
  { batchIsOpen, unfinishedImports }: Summary,
  isSyncing: boolean,
): string | undefined {
  if (batchIsOpen && !isSyncing) return 'Its last sync has not come to its end.';
  const name = unfinishedImports?.[0];
  return name === undefined
    ? undefined
    : `${name ? `The import of ${name}` : 'An import'} has not come to its end: run it again, or seal the AU.`;
}

/** It may lack what its source has, or does lack what its peers have. */
export function hasGaps(summary: Summary, isSyncing: boolean): boolean {
  return hasFailedSync(summary) || unfinishedIn(summary, isSyncing) !== undefined || !!summary.ledger.lacking;
}
