/** Whether AUs are safe. */
import { z } from 'zod';
import { CAUSES, OBSTACLES, STATES } from '../../audit/standing.ts';
import { settings, syncCounts } from './collecting.ts';
import { count, next, time } from './common.ts';
import { outcome, pollKind } from './polls.ts';
import { access, trigger } from './trigger.ts';

export const state = z.enum(STATES);
const cause = z.enum(CAUSES).optional().describe('Why it is not safe.');
const totals = z.record(state, count).describe('How many AUs are in each state.');

export const policy = z.object({
  copies: count,
  institutions: count,
  repairers: count,
  verifiedWithinDays: z.number(),
});

const auStatus = z.object({
  id: z.string(),
  title: z.string().optional(),
  state,
  cause,
  reason: z.string().optional().describe('The cause, in words.'),
  command: z.string().optional().describe('What to run next, quoted for a POSIX shell.'),
  verifiedCopies: count.describe('Copies that this node verified in polls, its own included.'),
  institutions: count.describe('How many institutions those copies are at.'),
  willingRepairers: count,
  verifiedAt: time.optional().describe('When the oldest proof that is counted was made.'),
});

export const au = auStatus.extend({
  source: z.string(),
  open: z.boolean(),
  access,
  trigger: trigger.optional().describe('What opened it, for as long as it stays open.'),
  offered: z.boolean(),
  sealed: z.boolean(),
  in: z.string().optional(),
  resources: count,
  versions: count,
  bytes: count.describe('The total length of its distinct bodies, history included.'),
  lacking: count.describe('Versions that most peers hold, and that its last full poll could not get.'),
  unfinished: z.string().optional().describe('Which sync or import began, and has not come to its end.'),
  lastSync: z.object({ at: time, ...syncCounts, error: z.string().optional() }).optional(),
  lastPoll: z.object({ id: z.string(), at: time, kind: pollKind, outcome }).optional(),
});

export const copy = z.object({
  name: z.string(),
  peerId: z.string(),
  institution: z.string(),
  self: z.boolean(),
  evidence: z
    .enum(['verified', 'attested', 'outdated', 'untested', 'incomplete', 'claimed'])
    .describe(
      'verified: proved to this node. attested: proved to a peer, on its word. outdated: its proof has expired, or is older than the content. untested: damage here kept this node from testing all of it. incomplete: it was damaged or lacked versions. claimed: never proved. Only a verified copy counts.',
    ),
  at: time.optional().describe('When the evidence was made.'),
  attestedBy: z
    .array(z.string())
    .describe('The members with a verified copy that say they verified this one.'),
  willingRepairer: z.boolean(),
  reported: z
    .enum([...STATES, 'absent'])
    .optional()
    .describe("The AU's state at that member, if it was asked and answered."),
});

export const grant = z.object({
  au: z.string(),
  name: z.string(),
  peerId: z.string(),
  proved: count.describe('Versions that it has proved to this node.'),
  earned: count.describe('Further versions that its lost key had proved, which `peer replace` passed on.'),
  willingRepairer: z.boolean().describe('It has promised to repair this node.'),
  lastPolledAt: time.optional(),
});

export const auDetail = au.extend({
  ...settings.omit({ open: true, offered: true }).shape,
  own: settings.describe('The settings that it does not inherit.'),
  due: z
    .object({ sync: time, full: time, sampled: time.nullable(), local: time })
    .describe('When its next sync and polls are due.'),
  holders: z
    .array(z.string())
    .describe('The other members that say they hold it. Only a running node knows them.'),
  damaged: z.array(z.string()).describe('The first 100 URLs with known damage.'),
  volatile: count.describe('Versions of which every node has its own bytes, so that each has one copy.'),
  copies: z.array(copy),
  peers: z.array(grant.omit({ au: true })),
});

export const status = z.object({
  name: z.string(),
  peerId: z.string(),
  institution: z.string(),
  safe: z
    .boolean()
    .describe(
      'Every AU here is safe, the volume is available and has room, and there is no obstacle or open alarm.',
    ),
  paused: z.boolean(),
  recovering: z.boolean().describe('Some members have yet to say which of its journals they keep.'),
  volumeAvailable: z.boolean(),
  diskLow: z.boolean().describe('Free space is below the floor, so nothing is collected.'),
  obstacles: z
    .array(z.object({ cause: z.enum(OBSTACLES), reason: z.string(), command: z.string() }))
    .describe('What keeps the whole node from writing, or from being repaired.'),
  alarms: count,
  incomplete: count.describe(
    'AUs whose last sync failed or left resources out, or that are `unfinished` or `lacking`.',
  ),
  policy,
  totals,
  resources: count,
  bytes: count,
  oldestVerifiedAt: time.optional().describe('The oldest proof that is counted, of any AU.'),
  aus: z.array(auStatus),
  next,
});

export const auPage = z.object({ aus: z.array(au), next });

export const grid = z.object({
  institutions: z.array(z.string()).describe("All of the network's, this node's first."),
  aus: z.array(auStatus.extend({ access, copies: z.array(copy) })),
  next,
});

const memberStatus = z.object({
  name: z.string(),
  peerId: z.string(),
  institution: z.string(),
  self: z.boolean(),
  failure: z.string().optional().describe('Why there is no report from it.'),
  report: status
    .pick({
      safe: true,
      paused: true,
      recovering: true,
      volumeAvailable: true,
      diskLow: true,
      alarms: true,
      policy: true,
      totals: true,
      oldestVerifiedAt: true,
    })
    .extend({
      obstacles: z.array(z.enum(OBSTACLES)),
      worst: z
        .array(z.object({ id: z.string().nullable(), state, cause }))
        .describe(
          'Its first 10 AUs that are not safe. The id is null unless this node holds the AU too, or it is on offer.',
        ),
    })
    .optional()
    .describe('Its own word, by its own policy.'),
});

export const network = z.object({
  verdict: z
    .enum(['safe', 'not-safe', 'unknown'])
    .describe('not-safe if any member says so, else unknown if any did not answer.'),
  totals: totals.describe('Summed over the members that answered, so an AU counts once for each holder.'),
  members: z.array(memberStatus),
});

export type Policy = z.infer<typeof policy>;
export type AuStatus = z.infer<typeof auStatus>;
export type Au = z.infer<typeof au>;
export type Copy = z.infer<typeof copy>;
export type Grant = z.infer<typeof grant>;
export type AuDetail = z.infer<typeof auDetail>;
export type Status = z.infer<typeof status>;
export type AuPage = z.infer<typeof auPage>;
export type Grid = z.infer<typeof grid>;
export type MemberStatus = z.infer<typeof memberStatus>;
export type Network = z.infer<typeof network>;
