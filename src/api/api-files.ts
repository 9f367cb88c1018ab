/** Reads the files that the admin API needs, for a start and for `config check`. */
import type { Surroundings } from '../node/surroundings.ts';
import { readIdentity, type Identity } from '../node/tls.ts';
import { Tokens } from './access/tokens.ts';

/** It changes nothing. A node that is open for one command serves no TLS. */
export async function readApiFiles(
  { home, config }: Pick<Surroundings, 'home' | 'config'>,
  { isCommand }: { isCommand: boolean },
): Promise<{ tokens: Tokens; identity: Identity | undefined }> {
  const identity = config.tls && !isCommand ? readIdentity({ home, config }) : undefined;
  return { tokens: await Tokens.open(home), identity };
}
