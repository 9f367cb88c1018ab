/** How a member that took an imported AU learns from its importer what is in it. */
import { z } from 'zod';
import { arrayOf } from '../schemas.ts';
import { urlKeyIn } from '../store/digests.ts';
import { SIGNATURE_PATTERN } from './identity.ts';
import type { Protocol } from './protocol.ts';

export const MAX_PAGE_BYTES = 4 * 1024 * 1024;

const digest = z.string().regex(/^[0-9a-f]{64}$/);
/** A URL key. Within a history that comes in parts, digits follow it, which fall from one part to the next. */
const cursor = z.string().regex(/^[0-9a-f]{64}\d{0,32}$/);

export function isBeyond(next: string, after: string = ''): boolean {
  return urlKeyIn(next) === urlKeyIn(after) ? next < after : next > after;
}

const request = z.object({
  au: z.string().max(400),
  after: cursor.optional(),
  /** The `edition` that the asker has all of. */
  known: z.string().max(100).optional(),
  /** Makes the signature one that could not have been made before. */
  nonce: digest,
});

/** The page is kept as the text that was signed, so no canonical form is needed. */
const reply = z.object({ page: z.string(), signature: z.string().regex(SIGNATURE_PATTERN) });

export const inventoryPage = z.object({
  request,
  edition: z.string().max(100),
  urls: arrayOf(
    z.object({
      url: z.string().regex(/^https?:\/\/[\x21-\x7e]{1,8192}$/),
      versions: arrayOf(z.object({ digest, mediaType: z.string().max(300) })),
      /** A time, with an index into `versions` or null for a deletion. */
      observations: arrayOf(z.tuple([z.int().nonnegative(), z.int().nonnegative().nullable()])),
    }),
  ),
  next: cursor.nullable(),
});

export type InventoryRequest = z.infer<typeof request>;
export type InventoryReply = z.infer<typeof reply>;
export type InventoryPage = z.infer<typeof inventoryPage>;

export const inventoryProtocol: Protocol<InventoryRequest, InventoryReply> = {
  id: '/quorate/inventory/1',
  request,
  reply,
  maxRequestBytes: 4096,
  maxReplyBytes: 2 * MAX_PAGE_BYTES,
};
