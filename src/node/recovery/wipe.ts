/** Tells a member that has lost AUs with its catalog from one that never had any. */
import { join } from 'node:path';
import { namesIn, writeFileDurably } from '../../files.ts';
import { auKeyIn, folderNameOf } from '../../store/names.ts';
import type { Home } from '../home.ts';
import type { Surroundings } from '../surroundings.ts';
import { keptJournalsIn } from './journal-sender.ts';

type Needs = Pick<Surroundings, 'home' | 'membership' | 'state' | 'log'>;

/** From then on the node is not safe until every member has said which of its journals it keeps. */
export function beginRecovery(home: Home): Promise<void> {
  return writeFileDurably(home.recovering, `${Date.now()}\n`);
}

/** Call it before the store is opened. A catalog knows of every AU, and a node makes its first before it can join. */
export async function recoverIfWiped(needs: Needs): Promise<void> {
  // Without this file LevelDB starts an empty database, whatever else is in the folder.
  if (!(await namesIn(needs.home.catalog)).includes('CURRENT')) await recoverIfAusAreLost(needs);
}

/** For a node whose catalog is gone or corrupt. */
export async function recoverIfAusAreLost({ home, membership, state, log }: Needs): Promise<void> {
  if (membership.members().length < 2) return;
  const held = new Set<string>();
  for (const name of await namesIn(home.volume))
    if (auKeyIn(name) && (await namesIn(join(home.volume, name))).length > 0) held.add(name);
  const kept = [...(await keptJournalsIn(state).all()).keys()];
  // With no notes, which may be lost too, only its peers can say that nothing is missing.
  if (kept.length > 0 && kept.every((id) => held.has(folderNameOf(id)))) return;
  log.warn('the catalog is gone, and AUs may be: asking the members for their journals');
  await beginRecovery(home);
}
