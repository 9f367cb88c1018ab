/** Wires the proxy to the node. */
import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import type { Context } from '../../access/context.ts';
import { pacRoute } from '../../access/proxy/pac.ts';
import { Sites } from '../../access/proxy/sites.ts';
import type { Recognise } from '../../access/reader.ts';
import { trustWith } from '../../collect/http/trust.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import { parseHostPort } from '../../settings/addresses.ts';
import type { Node } from '../node.ts';
import type { ReadersFiles } from './files.ts';
import type { Part } from './part.ts';

export async function openProxy(
  node: Node,
  context: Context,
  recognise: Recognise,
  { authority }: ReadersFiles,
): Promise<Part> {
  const { library, log } = context;
  const settings = context.settings.proxy;
  if (!settings) return { routes: [] };
  const { home, config, feed } = node.surroundings;
  const { listen, patienceSeconds } = settings;
  const inHome = (file: string): string => resolve(home.dir, file);
  const ca = authority && settings.ca;
  const { Dialer } = await import('../../collect/http/dialer.ts');
  const { Publishers } = await import('../../access/proxy/publishers.ts');
  const { openProxyServer } = await import('../../access/proxy/server.ts');
  // No fetcher: that would add the node's credentials, and queue readers behind a crawl.
  const dialer = new Dialer({
    ...config.sources,
    trust: trustWith(config.sources.ca.map(inHome)),
    env: process.env,
  });
  const publishers = new Publishers(dialer, patienceSeconds * 1000, log);
  const sites = new Sites(library);
  const server = await openProxyServer({
    ...parseHostPort(listen),
    library,
    publishers,
    via: `1.1 quorate-${randomBytes(6).toString('hex')}`,
    sites,
    authority,
    recognise,
    onError: (error) => log.warn({ cause: messageOf(error) }, 'the proxy could not answer a reader'),
  }).catch((error: unknown) => {
    const remedy = 'Choose another `serve.proxy.listen` in config.yaml. It needs a port of its own.';
    throw new QuorateError('conflict', `Cannot open the proxy on ${listen}: ${messageOf(error)}.`, remedy);
  });
  log.info({ proxyPort: server.port }, 'the proxy is open');
  const unsubscribe = feed.subscribe(({ type }) => {
    if (type === 'reset') sites.forget();
  });
  return {
    routes: [pacRoute(sites, { ...settings, ca }, server.port, log)],
    close() {
      unsubscribe();
      server.close();
      publishers.close();
    },
  };
}
