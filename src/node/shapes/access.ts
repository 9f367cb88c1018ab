/** Who may use the admin API, and what they did with it. */
import { z } from 'zod';
import { count, time } from './common.ts';

export const role = z
  .enum(['read', 'admin'])
  .describe('read sees all but bodies and tokens, and changes nothing.');

export const newToken = z.strictObject({
  name: z
    .string()
    .regex(/^[\p{L}\p{N}][\p{L}\p{N}._@-]{0,63}$/u, 'a name is up to 64 letters, digits and ._@-'),
  role: role.default('read'),
});
export const token = z.object({ name: z.string(), role, createdAt: time.optional() });
export const issuedToken = token.extend({ token: z.string().describe('It is shown only this once.') });

export const session = z.object({
  url: z.string().describe('Signs in the first browser that opens it.'),
  expiresAt: time,
});
export const spentLink = z.object({
  token: z
    .string()
    .optional()
    .describe("Takes the place of the link's. Absent if the caller's was no link's."),
});
export const signedOut = z.object({
  ended: z.boolean().describe('False for a token that is not a session: it lasts until it is revoked.'),
});

export const change = z.object({
  at: time,
  by: z.string().describe("The token's name."),
  address: z.string(),
  action: z.string().describe("The route's operationId."),
  target: z.string().optional(),
  details: z.record(z.string(), z.unknown()).describe('What was sent, less any secret.'),
  status: count
    .optional()
    .describe('The HTTP status. Absent while the work goes on, or if the node died in it.'),
  error: z.string().optional(),
});

export type Role = z.infer<typeof role>;
export type NewToken = z.infer<typeof newToken>;
export type Token = z.infer<typeof token>;
export type IssuedToken = z.infer<typeof issuedToken>;
export type Session = z.infer<typeof session>;
export type SpentLink = z.infer<typeof spentLink>;
export type Change = z.infer<typeof change>;
