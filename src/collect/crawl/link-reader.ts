import { availableParallelism } from 'node:os';
import type { Piscina } from 'piscina';
import { poolOf } from '../../pool.ts';
import { isHtmlType } from '../page.ts';
import { LINK_SET_TYPE } from '../promised.ts';
import unmaskedLinksIn from './link-task.ts';
import type { Document, Links } from './links.ts';

/** A smaller document takes less time to read than to hand over. */
const MOST_BYTES_IN_THREAD = 32 * 1024;
const IDLE_MS = 10_000;

let pool: Piscina | undefined;

/** Large documents go to other threads, so that the node goes on answering. */
export async function readLinks(document: Document, masks: string[] | undefined): Promise<Links> {
  if (document.bytes.length <= MOST_BYTES_IN_THREAD) return unmaskedLinksIn({ ...document, masks });
  pool ??= poolOf('src/collect/crawl/link-task.js', {
    minThreads: 0,
    maxThreads: Math.max(1, Math.min(3, availableParallelism() - 1)),
    concurrentTasksPerWorker: 4,
    idleTimeout: IDLE_MS,
    resourceLimits: { maxYoungGenerationSizeMb: 8 },
  });
  const bytes = Buffer.allocUnsafeSlow(document.bytes.length);
  bytes.set(document.bytes);
  return (await pool.run({ ...document, masks, bytes }, { transferList: [bytes.buffer] })) as Links;
}

/** Undefined for what has no links. The name counts only where the server gave no type. */
export function syntaxOf(url: string, mediaType: string | undefined): Document['syntax'] | undefined {
  if (isHtmlType(mediaType) || mediaType === 'image/svg+xml') return 'html';
  if (mediaType === 'text/css') return 'css';
  if (LINK_SET_TYPE.test(mediaType ?? '')) return 'linkset';
  if (mediaType !== 'application/octet-stream') return undefined;
  const path = url.split('?', 1)[0]!;
  return /(?:\/|\.x?html?)$/i.test(path) ? 'html' : /\.css$/i.test(path) ? 'css' : undefined;
}
