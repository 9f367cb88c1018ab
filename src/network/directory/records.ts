// What a member signs about one of its slots.
import type { KeyObject } from 'node:crypto';
import { z } from 'zod';
import { hashOf, peerIdSchema } from '../changes.ts';
import { sign, SIGNATURE_PATTERN, verify } from '../identity.ts';
import { SLOTS } from './slots.ts';

const DOMAIN = 'directory/1';
const COUNTER_DIGITS = 16;
const DIGEST_CHARS = 16;

export const recordSchema = z.object({
  by: peerIdSchema,
  slot: z.int().nonnegative().lt(SLOTS),
  counter: z.int().nonnegative(),
  body: z.string(),
  signature: z.string().regex(SIGNATURE_PATTERN),
});

export type SlotRecord = z.infer<typeof recordSchema>;
type Statement = Omit<SlotRecord, 'signature'>;

export function signRecord(key: KeyObject, network: string, statement: Statement): SlotRecord {
  return { ...statement, signature: sign(key, DOMAIN, textOf(network, statement)) };
}

export function isSigned(network: string, record: SlotRecord): boolean {
  return verify(record.by, DOMAIN, textOf(network, record), record.signature);
}

/** Of two records for one slot, the newer has the greater version. The body's hash breaks a tie. */
export function versionOf({ counter, body }: SlotRecord): string {
  return String(counter).padStart(COUNTER_DIGITS, '0') + shortHashOf(body);
}

export function shortHashOf(text: string): string {
  return hashOf(text).slice(0, DIGEST_CHARS);
}

function textOf(network: string, { by, slot, counter, body }: Statement): string {
  return `${network} ${by} ${slot} ${counter} ${body}`;
}
