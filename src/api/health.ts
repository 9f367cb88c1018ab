import { QuorateError } from '../errors.ts';
import { Home } from '../node/home.ts';
import { runningNode } from './running.ts';

/** Unlike other commands it never opens the home, so it cannot get in the way of a node that is starting. */
export async function requireRunning(options: { home?: string }): Promise<void> {
  const home = new Home(options.home);
  if (await runningNode(home)) return;
  throw new QuorateError(
    'unavailable',
    `No node answers in ${home.dir}.`,
    'Run `quorate start`, or wait for it.',
  );
}
