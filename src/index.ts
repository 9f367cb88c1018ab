/** The library: make a node, run it in this process, and drive any node through its admin API. */
import type { StartedNode } from './api/start.ts';
import { Home } from './node/home.ts';
import type { Initialized, InitOptions } from './node/init.ts';

export { Client } from './api/client.ts';
export { connect, type Connection } from './api/connect.ts';
export { QuorateError, type ErrorKind } from './errors.ts';
export type * from './node/shapes.ts';
export type { Initialized, InitOptions, StartedNode };

/** Makes keys, `config.yaml` and `api-token` in the home. */
export async function init(options: InitOptions): Promise<Initialized> {
  return (await import('./node/init.ts')).init(options);
}

/** Runs the home's node in this process until its `stop` is called. */
export async function start(options: { home?: string; paused?: boolean } = {}): Promise<StartedNode> {
  return (await import('./api/start.ts')).startNode(
    new Home(options.home),
    options.paused ? 'paused' : 'running',
  );
}
