/** Reads the files that `serve` names, for a start and for `config check`. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { keyPairAt, type KeyPair } from '../../access/entitlement/key.ts';
import { readProvider, type Provider } from '../../access/entitlement/provider.ts';
import type { Authority } from '../../access/proxy/authority.ts';
import type { ServeSettings } from '../../access/settings.ts';
import type { Home } from '../home.ts';

export interface ReadersFiles {
  provider?: Provider;
  /** Absent until a start has made it. */
  samlKeys?: KeyPair;
  authority?: Authority;
  /** What does not work for lack of a file. Preservation must go on without those, as after a recovery. */
  lacks: string[];
}

/** It changes nothing. */
export async function readReadersFiles(home: Home, { readers, proxy }: ServeSettings): Promise<ReadersFiles> {
  const files: ReadersFiles = { lacks: [] };
  if (readers?.saml) {
    const metadata = resolve(home.dir, readers.saml.metadata);
    if (existsSync(metadata)) {
      files.provider = await readProvider(metadata, readers.saml.identityProvider);
      if (existsSync(home.samlKey)) files.samlKeys = await keyPairAt(home.samlKey);
    } else
      files.lacks.push(
        `no reader can sign in, since ${metadata} is missing: save the identity provider's metadata there, and restart`,
      );
  }
  if (proxy?.ca) {
    const [certificate, key] = [resolve(home.dir, proxy.ca.certificate), resolve(home.dir, proxy.ca.key)];
    const missing = [certificate, key].find((file) => !existsSync(file));
    if (missing)
      files.lacks.push(
        `the proxy sends https direct, since ${missing} is missing: make the authority again, and restart`,
      );
    else
      files.authority = await (
        await import('../../access/proxy/authority.ts')
      ).readAuthority(certificate, key);
  }
  return files;
}
