import { pagesOf } from '../../src/audit/packing.ts';
import { LIMITS } from '../../src/audit/messages.ts';
import { ChunkBytes, EMPTY_BODY, resourceOf, type Body, type Resource } from './content.ts';
import type { Copy } from './copy.ts';
import type { Conduct, ModelledNode } from './node.ts';

/** Votes honestly, and sends wrong bytes as repairs. */
export const lyingRepairer: Conduct = {
  async answer(_from, _request, honestly) {
    const reply = await honestly();
    if (reply.type !== 'fetch') return reply;
    return { type: 'fetch', chunks: reply.chunks.map(() => new ChunkBytes(EMPTY_BODY, 0, false)) };
  },
};

/** Serves other bytes for a URL: in place of the version it had, or as if they were a later one. */
export function tamper(copy: Copy, { url, urlKey }: Resource, body: Body, how: 'replace' | 'append'): void {
  const served = copy.served(urlKey);
  if (!served) return;
  if (how === 'replace') copy.forge(served, body);
  else copy.observe(urlKey, copy.store(resourceOf(url, body, undefined), undefined), 'source');
}

/** Asks a peer for each of the versions, as one that has learnt their names. */
export async function askForAll(
  thief: ModelledNode,
  victim: string,
  au: string,
  wanted: Resource[],
): Promise<void> {
  for (const versions of pagesOf(wanted, LIMITS.descriptionsPerMessage))
    await thief.peers.send(victim, { type: 'describe', au, versions });
  for (const { urlKey, digest } of wanted)
    await thief.peers.send(victim, { type: 'fetch', au, wants: [{ urlKey, digest, chunk: 0 }] });
}
