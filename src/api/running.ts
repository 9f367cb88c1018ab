import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { codeOf, QuorateError } from '../errors.ts';
import type { Home } from '../node/home.ts';
import { Client } from './client.ts';

/** The client of the node that is running in the home, if one is. */
export async function runningNode(home: Home): Promise<Client | undefined> {
  let url: string;
  try {
    const running = JSON.parse(await readFile(home.running, 'utf8')) as { url: string; pid: number };
    url = running.url;
    // After a crash the port may be another program's, which must not be sent the token.
    process.kill(running.pid, 0);
  } catch (error) {
    if (codeOf(error) !== 'EPERM') return undefined;
  }
  const client = new Client({ url: url!, token: home.readToken(), home: home.dir });
  if (!(await client.isUp())) return undefined;
  if (!existsSync(home.tenancy)) await requireLocked(home);
  return client;
}

/** A node of 0.1.0 notes no home, and answers for a copy as for its own. Only the lock shows where it runs. */
async function requireLocked(home: Home): Promise<void> {
  const unlock = await (await import('../lock.ts')).tryLock(home.lock).catch(() => undefined);
  if (!unlock) return;
  await unlock();
  throw new QuorateError(
    'conflict',
    'This home is a copy of one whose node is running an earlier version.',
    'Stop that one first.',
  );
}
