import { QuorateError } from '../errors.ts';
import { Home } from '../node/home.ts';
import { fateOf, recordIn } from '../node/tenancy/record.ts';
import { runningNode } from './running.ts';

/** Two nodes with one key would write two journals under one name, and peers would dial whichever started last. */
export async function requireOriginalStopped(home: Home): Promise<void> {
  const record = await recordIn(home.dir);
  // It throws for the copy of a running home that notes none.
  if (!record) await runningNode(home);
  if (!record || (await fateOf(record, home)) !== 'beside') return;
  if (await runningNode(new Home(record.home)).catch(() => undefined))
    throw new QuorateError(
      'conflict',
      `This home is a copy of ${record.home}, whose node is running.`,
      'Stop that one first. Only one of them may run.',
    );
}
