import { rm } from 'node:fs/promises';
import { writeFileDurably } from '../files.ts';
import type { ReadersServer } from '../access/server.ts';
import { Home } from '../node/home.ts';
import { Node, type Mode } from '../node/node.ts';
import { Client } from './client.ts';
import { requireOriginalStopped } from './copies.ts';
import { serveApi, type Api } from './server.ts';

export interface StartedNode {
  name: string;
  peerId: string;
  /** Where its admin API is. */
  url: string;
  /** Where its readers' server is, if it has one. */
  serveUrl?: string;
  client: Client;
  stop(): Promise<void>;
}

/** Opens the home, and serves its API.  */
export async function startNode(home: Home, mode: Mode): Promise<StartedNode> {
  if (mode !== 'command') await requireOriginalStopped(home);
  const node = await Node.open(home, mode);
  let api: Api | undefined;
  let readers: ReadersServer | undefined;
  const stop = async (): Promise<void> => {
    await rm(home.running, { force: true });
    await readers?.close();
    // The node first, so that commands which are waiting hear why their work ended.
    await node.close();
    await api?.close();
  };
  try {
    const token = home.readToken();
    api = await serveApi(node);
    const { url, localUrl } = api;
    const { serve } = node.surroundings.config;
    if (serve && mode !== 'command')
      readers = await (await import('../node/readers/server.ts')).serveReaders(node, serve);
    const serveUrl = readers?.url;
    const { name, self: peerId } = node.surroundings.membership;
    if (mode !== 'command')
      await writeFileDurably(home.running, JSON.stringify({ url: localUrl, pid: process.pid }));
    await node.begin();
    node.surroundings.log.info(
      {
        peerId,
        api: url,
        serve: serveUrl,
        listen: node.surroundings.config.listen,
        paused: mode !== 'running',
      },
      'started',
    );
    return { name, peerId, url, serveUrl, client: new Client({ url: localUrl, token }), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
