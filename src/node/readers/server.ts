/** Wires the readers' server to the node. It is loaded only if `serve` is set. */
import type { Context } from '../../access/context.ts';
import { replayRoutes } from '../../access/replay/routes.ts';
import { openServer, type ReadersServer } from '../../access/server.ts';
import type { ServeSettings } from '../../access/settings.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import { sourceRoutes } from '../../exchange/source/routes.ts';
import { parseHostPort } from '../../settings/addresses.ts';
import type { Node } from '../node.ts';
import { openMemento } from './aggregator.ts';
import { openBibliography } from './bibliography.ts';
import { openEntitlement } from './entitlement.ts';
import { readReadersFiles } from './files.ts';
import { holdingsOf } from './holdings.ts';
import { NodeLibrary } from './library.ts';
import type { Part } from './part.ts';
import { openProxy } from './proxy.ts';

/** OAI-PMH requires an address, and no mail goes to this domain (RFC 2606). */
const NO_CONTACT = 'contact@not-set.invalid';

export async function serveReaders(node: Node, settings: ServeSettings): Promise<ReadersServer> {
  const { home, config, membership, log } = node.surroundings;
  const { listen, url, contact = NO_CONTACT } = settings;
  const name = config.institution ?? membership.name;
  if (contact === NO_CONTACT) log.warn('OAI-PMH harvesters are given no e-mail address: set `serve.contact`');
  const files = await readReadersFiles(home, settings);
  for (const lack of files.lacks) log.error(lack);
  const library = new NodeLibrary(node);
  const context: Context = { library, settings, name, log };
  const parts: Part[] = [
    { routes: replayRoutes(context), close: () => library.close() },
    openMemento(node, context),
    { routes: sourceRoutes(holdingsOf(node), { name, peerId: membership.self, contact }) },
  ];
  const close = async (): Promise<void> => {
    await Promise.all(parts.map(async (part) => part.close?.()));
  };
  try {
    const entitlement = await openEntitlement(node, context, files);
    parts.push(entitlement);
    parts.push(await openBibliography(node, context));
    parts.push(await openProxy(node, context, entitlement.recognise, files));
    const server = await openServer({
      ...parseHostPort(listen),
      url,
      name,
      routes: parts.flatMap(({ routes }) => routes),
      recognise: entitlement.recognise,
      onError: (error) => log.warn({ cause: messageOf(error) }, 'could not answer a reader'),
    }).catch((error: unknown) => {
      const cause = `Cannot open the readers' server on ${listen}: ${messageOf(error)}.`;
      const remedy = 'Choose another `serve.listen` in config.yaml. It needs a port of its own.';
      throw new QuorateError('conflict', cause, remedy);
    });
    parts.push({ routes: [], close: () => server.close() });
    return { url: server.url, close };
  } catch (error) {
    await close();
    throw error;
  }
}
