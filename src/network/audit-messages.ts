/** The audit protocol on the wire: what a message must look like before src/audit sees it. */
import { z } from 'zod';
import { arrayOf, instant } from '../schemas.ts';
import { CHARSET } from '../collect/charset.ts';
import { LIMITS, type PollRequest, type RepairRequest, type Reply } from '../audit/messages.ts';
import { SAMPLE_SCALE } from '../audit/sample.ts';
import { SIGNATURE_PATTERN } from './identity.ts';
import type { Protocol } from './protocol.ts';

const KIB = 1024;

const digest = z.string().regex(/^[0-9a-f]{64}$/);
const tag = z.string().regex(/^[0-9a-f]{32}$/);
const count = z.int().nonnegative();
const au = z.string().max(400);
const tree = z.enum(['current', 'history']);
const mediaType = z.string().regex(/^[\x20-\x7e]{1,255}$/);
const versionKey = { urlKey: digest, digest };
const refusal = z.enum(['no-grant', 'damaged', 'no-room']);

const signed = z.object({
  finding: z.object({ at: instant.min(0), held: count, proved: count, damaged: count, willing: z.boolean() }),
  signature: z.string().regex(SIGNATURE_PATTERN),
});

const probes = arrayOf(
  z.object({
    level: z.enum(['branch', 'version', 'chunk']),
    tree,
    prefix: z
      .string()
      .max(LIMITS.prefixLength)
      .regex(/^[0-9a-f]*$/),
    tags: arrayOf(tag, LIMITS.tagsPerMessage).refine(({ length }) => length > 0, 'expected a tag'),
  }),
).refine(
  (all) => all.reduce((tags, probe) => tags + probe.tags.length, 0) <= LIMITS.tagsPerMessage,
  'too many tags',
);

const unanswered = [
  z.object({ type: z.literal('wait') }),
  z.object({
    type: z.literal('decline'),
    reason: z.enum(['not-held', 'unavailable', 'busy', 'no-grant', 'unknown-poll', 'bad-request']),
  }),
] as const;

export const pollProtocol: Protocol<PollRequest, Reply> = {
  id: '/quorate/poll/2',
  maxRequestBytes: 512 * KIB,
  maxReplyBytes: 1280 * KIB,
  request: z.discriminatedUnion('type', [
    z.object({
      type: z.literal('invite'),
      poll: digest,
      au,
      sample: z.int().min(1).max(SAMPLE_SCALE).optional(),
    }),
    z.object({
      type: z.literal('start'),
      poll: digest,
      secret: digest,
      contributions: arrayOf(digest, LIMITS.contributions),
    }),
    z.object({ type: z.literal('probe'), poll: digest, probes }),
    z.object({ type: z.literal('finish'), poll: digest, signed }),
    z.object({ type: z.literal('claims'), poll: digest, from: count }),
  ]),
  reply: z.discriminatedUnion('type', [
    z.object({ type: z.literal('invite'), contribution: digest, bytes: count }),
    z.object({ type: z.literal('start') }),
    z.object({
      type: z.literal('probe'),
      answers: arrayOf(z.object({ matches: arrayOf(z.object({ at: count, tag, tree })), more: z.boolean() })),
    }),
    z.object({ type: z.literal('finish'), signed, claims: count }),
    z.object({
      type: z.literal('claims'),
      claims: arrayOf(
        z.object({ ...versionKey, mediaType, current: z.boolean(), damaged: z.boolean(), tag }),
        LIMITS.claimsPerMessage,
      ),
    }),
    ...unanswered,
  ]),
};

// It goes into a WARC header as it is.
const url = z.string().regex(/^https?:\/\/[\x21-\x7e]{1,8192}$/);

const description = z.object({
  url,
  sha256: digest,
  length: count,
  chunks: arrayOf(digest),
  mediaType,
  charset: z.string().regex(CHARSET).optional(),
  sourceDate: instant.optional(),
});

export const repairProtocol: Protocol<RepairRequest, Reply> = {
  id: '/quorate/repair/1',
  maxRequestBytes: 128 * KIB,
  maxReplyBytes: LIMITS.repairReplyBytes,
  request: z.discriminatedUnion('type', [
    z.object({ type: z.literal('source'), au }),
    z.object({
      type: z.literal('describe'),
      au,
      versions: arrayOf(z.object(versionKey), LIMITS.descriptionsPerMessage),
    }),
    z.object({
      type: z.literal('fetch'),
      au,
      wants: arrayOf(z.object({ ...versionKey, chunk: count }), LIMITS.wantsPerMessage),
    }),
  ]),
  reply: z.discriminatedUnion('type', [
    z.object({
      type: z.literal('source'),
      source: z.union([url, z.string().regex(/^quorate:[\x21-\x7e]{1,8192}$/)]),
    }),
    z.object({ type: z.literal('describe'), descriptions: arrayOf(z.union([refusal, description])) }),
    z.object({ type: z.literal('fetch'), chunks: arrayOf(z.union([z.instanceof(Uint8Array), refusal])) }),
    ...unanswered,
  ]),
};
