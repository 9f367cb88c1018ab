import { onTestFinished } from 'vitest';
import { bytesOf, sha256 } from './disk.ts';
import { TestNetwork, type TestNode } from './nodes.ts';
import { startSource } from './source.ts';

export const AU = 'volume';

export function smallFiles(count: number, prefix = 'file') {
  return Object.fromEntries(
    Array.from({ length: count }, (_, n) => [
      `${prefix}-${n}.bin`,
      bytesOf(`${prefix}${n}`, 100 + (n % 900)),
    ]),
  );
}

/** A source, and a record of what it ought to leave on a node. */
export async function sourceOf(files: Record<string, Buffer>) {
  const source = await startSource();
  const expected: Record<string, string> = {};
  const put = (path: string, body: Buffer | string) => {
    source.put(path, body);
    expected[source.urlOf(path)] = sha256(body);
  };
  const remove = (path: string) => {
    source.remove(path);
    delete expected[source.urlOf(path)];
  };
  for (const [path, body] of Object.entries(files)) put(path, body);
  return { ...source, put, remove, expected };
}

export function collect(nodes: TestNode[], source: { url: string }, options = {}) {
  return Promise.all(nodes.map(({ client }) => client.addAu({ url: source.url, id: AU, ...options })));
}

/** Paused nodes and a source that last as long as the test. The first `holders` nodes collect it. */
export async function scene(
  count: number,
  files: Record<string, Buffer>,
  { holders = count, settings = {}, open = false } = {},
) {
  const [network, source] = await Promise.all([TestNetwork.start(count, settings), sourceOf(files)]);
  onTestFinished(() => network.close());
  onTestFinished(() => source.stop());
  await collect(network.nodes.slice(0, holders), source, { open });
  return { network, source, nodes: network.nodes };
}

export const EVENTUALLY = { timeout: 60_000, interval: 100 };

/** Settings under which a month passes in seconds. */
export const BRISK = {
  audit: {
    syncInterval: '1s',
    pollInterval: '5s',
    sampledInterval: '4s',
    localInterval: '6s',
    soon: '1s',
    promptGap: '3s',
    silence: '5s',
  },
};
