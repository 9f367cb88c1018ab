import { readFile } from 'node:fs/promises';
import { codeOf } from '../errors.ts';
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
  return (await client.isUp()) ? client : undefined;
}
