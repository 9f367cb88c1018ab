/** How a member asks another whether its AUs are safe, and whose copies it has verified. */
import { z } from 'zod';
import { arrayOf, instant } from '../schemas.ts';
import { CAUSES, OBSTACLES, STATES } from '../audit/standing.ts';
import { peerIdSchema } from './changes.ts';
import type { Protocol } from './protocol.ts';

export const MOST_AUS_ASKED = 200;
export const MOST_ATTESTED = 64;
export const WORST_SHOWN = 10;

const au = z.string().max(400);
/** Small enough that a sum over all members is still exact. */
const count = z
  .int()
  .min(0)
  .max(2 ** 32);
const state = z.enum(STATES);

const request = z.object({ aus: arrayOf(au, MOST_AUS_ASKED) });

const attestation = z.object({
  state,
  verified: arrayOf(z.tuple([peerIdSchema, instant.min(0)]), MOST_ATTESTED),
});

const reply = z.object({
  report: z.object({
    safe: z.boolean(),
    paused: z.boolean(),
    recovering: z.boolean(),
    volumeAvailable: z.boolean(),
    diskLow: z.boolean(),
    obstacles: arrayOf(z.enum(OBSTACLES), OBSTACLES.length),
    alarms: count,
    policy: z.object({
      copies: count,
      institutions: count,
      repairers: count,
      verifiedWithinDays: z.number(),
    }),
    totals: z.record(state, count),
    oldestVerifiedAt: z.iso.datetime().optional(),
    worst: arrayOf(z.object({ id: au.nullable(), state, cause: z.enum(CAUSES).optional() }), WORST_SHOWN),
  }),
  aus: arrayOf(attestation.nullable(), MOST_AUS_ASKED),
});

export type Attestation = z.infer<typeof attestation>;
export type StatusRequest = z.infer<typeof request>;
export type StatusReply = z.infer<typeof reply>;

export const statusProtocol: Protocol<StatusRequest, StatusReply> = {
  id: '/quorate/status/2',
  request,
  reply,
  maxRequestBytes: 256 * 1024,
  maxReplyBytes: 1024 * 1024,
};
