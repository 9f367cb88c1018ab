/** Sets up the ways in which readers are known. */
import type { Context } from '../../access/context.ts';
import { byAddress } from '../../access/entitlement/addresses.ts';
import { keyPairAt } from '../../access/entitlement/key.ts';
import { Login } from '../../access/entitlement/login.ts';
import type { Recognise } from '../../access/reader.ts';
import type { Node } from '../node.ts';
import type { ReadersFiles } from './files.ts';
import type { Part } from './part.ts';

export async function openEntitlement(
  node: Node,
  context: Context,
  { provider, samlKeys }: ReadersFiles,
): Promise<Part & { recognise: Recognise }> {
  const { home } = node.surroundings;
  const { url, readers } = context.settings;
  const recognise = byAddress(context);
  const saml = readers?.saml;
  if (!saml || !provider) return { routes: [], recognise };
  if (!samlKeys)
    context.log.warn(`making a new ${home.samlKey}: give /saml/metadata to the identity provider's operator`);
  if (!url?.startsWith('https:'))
    context.log.warn("readers' sessions cross the network in the clear: give `serve.url` an https address");
  const login = new Login(context, saml, provider, samlKeys ?? (await keyPairAt(home.samlKey)));
  return {
    routes: login.routes,
    close: () => login.close(),
    recognise(request) {
      const reader = recognise(request);
      if (login.sessions.isIn(request)) reader.knownBy = 'login';
      else reader.canSignIn = reader.knownBy === undefined;
      return reader;
    },
  };
}
