import { setTimeout as sleep } from 'node:timers/promises';
import { Home, HomeInUseError } from '../node/home.ts';
import type { Mode } from '../node/node.ts';
import { Client } from './client.ts';
import { runningNode } from './running.ts';
import type { StartedNode } from './start.ts';

/** How long to wait for a home that is held by another command, or by a node that is still starting. */
const HOME_WAIT_MS = 30_000;
const RETRY_MS = 100;

export interface Connection {
  client: Client;
  close(): Promise<void>;
}

/** Starts the node in this process, unless one turns out to be running. A home that a command is using is waited for. */
export async function startOrFind(home: Home, mode: Mode): Promise<StartedNode | Client> {
  const deadline = Date.now() + HOME_WAIT_MS;
  for (;;) {
    const client = await runningNode(home);
    if (client) return client;
    try {
      return await (await import('./start.ts')).startNode(home, mode);
    } catch (error) {
      if (!(error instanceof HomeInUseError) || Date.now() > deadline) throw error;
      await sleep(RETRY_MS);
    }
  }
}

/** Talks to the running node. With none, it opens the home in this process, behind the same API. */
export async function connect(options: { home?: string } = {}): Promise<Connection> {
  const found = await startOrFind(new Home(options.home), 'command');
  if (found instanceof Client) return { client: found, close: () => Promise.resolve() };
  return { client: found.client, close: () => found.stop() };
}
