import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../errors.ts';
import { Home } from '../node/home.ts';
import { Client } from './client.ts';

/** How long to wait for a home that is held by another command, or by a node that is still starting. */
const HOME_WAIT_MS = 30_000;
const RETRY_MS = 100;

export interface Connection {
  client: Client;
  close(): Promise<void>;
}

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
  const client = new Client({ url: url!, token: home.readToken() });
  return (await client.isUp()) ? client : undefined;
}

/** Talks to the running node. With none, it opens the home in this process, behind the same API. */
export async function connect(options: { home?: string } = {}): Promise<Connection> {
  const home = new Home(options.home);
  const deadline = Date.now() + HOME_WAIT_MS;
  for (;;) {
    const client = await runningNode(home);
    if (client) return { client, close: () => Promise.resolve() };
    try {
      const node = await (await import('./start.ts')).startNode(home, 'command');
      return { client: node.client, close: () => node.stop() };
    } catch (error) {
      if ((error as Error).name !== 'HomeInUseError' || Date.now() > deadline) throw error;
      await sleep(RETRY_MS);
    }
  }
}
