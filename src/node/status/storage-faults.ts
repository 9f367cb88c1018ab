import { messageOf, QuorateError } from '../../errors.ts';
import { StorageError, type Archive } from '../../store/archive.ts';
import { DepotError } from '../../store/depots/depot.ts';
import type { Obstacles } from './obstacles.ts';

/** Makes the failure of work that reads or writes an AU part of its standing. It never rejects. */
export async function noteFault(obstacles: Obstacles, archive: Archive, error: unknown): Promise<void> {
  const isExplained = error instanceof QuorateError;
  if (isExplained && !(error instanceof StorageError || error instanceof DepotError)) return;
  const { id, removed } = archive.brief;
  if (!id || removed) return;
  // A disk or depot that is away shows by itself, and for no longer than it is away.
  if (!(error instanceof StorageError)) {
    const isWithinReach = await archive.facilities.volume.requireWithinReach(archive).then(
      () => true,
      () => false,
    );
    if (!isWithinReach) return;
  }
  const isDamaged = error instanceof StorageError && error.heldDamage;
  const reason = [
    isDamaged && 'It has damage that could not be recorded.',
    isExplained ? error.message : `It could not be checked: ${messageOf(error)}.`,
    isExplained && error.remedy,
  ];
  await obstacles.met('storage', id, reason.filter(Boolean).join(' '), isDamaged || undefined);
}
