import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Level } from 'level';
import { codeOf } from '../errors.ts';
import { HomeInUseError, type Home } from './home.ts';

/**
 * Takes the home for this process, and returns the function that gives it up. Node.js has no file locks,
 * so this borrows LevelDB's, which the system releases however the process ends.
 */
export async function lockHome(home: Home): Promise<() => Promise<void>> {
  const db = new Level(home.lock);
  try {
    await db.open();
  } catch (error) {
    if (codeOf((error as Error).cause) === 'LEVEL_LOCKED') throw new HomeInUseError(home);
    // The lock's database holds nothing, so rot in it must not keep a node down. Without this file it starts afresh.
    await rm(join(home.lock, 'CURRENT'), { force: true });
    await db.open();
  }
  return () => db.close();
}
