/** What a node takes and gives. The API validates with these, and the command prints them under --json. */
import { z } from 'zod';
import { STATES } from '../audit/standing.ts';
import { VERDICTS } from '../audit/tally.ts';
import { MAX_CONNECTIONS } from './config.ts';

const count = z.int().nonnegative();
const time = z.string().meta({ format: 'date-time' });
const failure = z.object({ url: z.string(), reason: z.string() });
const peerReason = z.object({ peer: z.string(), reason: z.string() });
const counts = { created: count, updated: count, deleted: count, failed: count, failures: z.array(failure) };

export const auId = z
  .string()
  .regex(
    /^(?!\.{1,2}$)(?!\s)[^\p{C}\p{Zl}\p{Zp}]{1,200}(?<!\s)$/u,
    'an id is 1 to 200 printable characters, with no space at either end',
  );
export const pollKind = z.enum(['full', 'local']);
const outcome = z.enum(['alarm', 'unrepaired', 'no-quorum', 'inconclusive', 'repaired', 'agreed']);

export const auChange = z.strictObject({
  open: z.boolean().optional().describe('Whether repairs go to any member, with no proof.'),
  connections: z.int().min(1).max(MAX_CONNECTIONS).optional(),
});

export const newAu = auChange.extend({
  url: z.string(),
  id: auId.optional(),
  collect: z.boolean().optional().describe('False defines the AU without asking the source. It needs an id.'),
});

export const synced = z.object({ id: z.string(), ...counts, warnings: z.array(z.string()) });

export const auStatus = z.object({
  id: z.string(),
  state: z.enum(STATES),
  reason: z.string().optional().describe('Why it is not safe, and what to do.'),
  verifiedCopies: count,
  willingRepairers: count,
  verifiedAt: time.optional().describe('When the oldest proof that is counted was made.'),
});

export const au = auStatus.extend({
  source: z.string(),
  open: z.boolean(),
  resources: count,
  versions: count,
  bytes: count.describe('The total length of its distinct bodies, history included.'),
  lastSync: z.object({ at: time, ...counts, error: z.string().optional() }).optional(),
  lastPoll: z.object({ at: time, kind: pollKind, outcome }).optional(),
});

export const auDetail = au.extend({
  damaged: z.array(z.string()).describe('The first 100 URLs with known damage.'),
  peers: z.array(
    z.object({
      name: z.string(),
      peerId: z.string(),
      proved: count.describe('Versions that it has proved to this node.'),
      earned: count.describe('Further versions that this node will supply to it.'),
      willingRepairer: z.boolean(),
      lastPolledAt: time.optional(),
    }),
  ),
});

const next = z.string().nullable().describe('The cursor of the next page.');

export const status = z.object({
  name: z.string(),
  peerId: z.string(),
  paused: z.boolean(),
  volumeAvailable: z.boolean(),
  totals: z.record(z.enum(STATES), count),
  aus: z.array(auStatus),
  next,
});

export const auPage = z.object({ aus: z.array(au), next });

export const resource = z.object({
  url: z.string(),
  cid: z.string(),
  sha256: z.string(),
  length: count,
  mediaType: z.string(),
  attested: z.boolean().describe("Served on peers' word, without this node's own observation of it."),
});

export const resourcePage = z.object({ resources: z.array(resource), next });

export const observation = z.object({
  at: time,
  by: z.enum(['source', 'peers', 'operator']),
  sha256: z.string().nullable().describe('Null for a deletion.'),
  length: count.nullable(),
});

export const polled = z.object({
  id: z.string(),
  kind: pollKind,
  outcome,
  verdicts: z.record(z.enum(VERDICTS), count),
  findings: z
    .array(z.object({ url: z.string().nullable(), verdict: z.enum(VERDICTS) }))
    .describe('The first 100 verdicts other than agreed. The URL is null where no peer would give it.'),
  votes: count,
  quorum: count,
  repaired: count,
  unrepaired: count,
  bytesHashed: count,
  bytesRechecked: count,
  voteBytes: count,
  repairBytes: count,
  absent: z.array(peerReason),
  refusals: z.array(peerReason),
});

export const alarm = z.object({
  kind: z.string(),
  au: z.string(),
  urls: z.array(z.string()).describe('The first 100.'),
  urlCount: count,
  peers: z.array(z.string()),
  raisedAt: time,
});

export const peer = z.object({
  name: z.string(),
  peerId: z.string(),
  self: z.boolean(),
  steward: z.boolean(),
  connected: z.boolean(),
  addresses: z.array(z.string()),
});

export const invitation = z.object({ code: z.string(), expiresAt: time });
export const removed = z.object({ id: z.string(), purged: z.boolean() });

export const reindexed = z.object({
  aus: count,
  versions: count,
  records: count,
  damaged: count.describe('Bodies that are known to be damaged, or are in no segment.'),
  salvaged: count.describe('Versions that the journal had no word of.'),
  restoredEntries: count.describe('Journal entries written again from the old catalog.'),
  lostEntries: count,
  rottenStretches: count,
});

export const activity = z.object({
  au: z.string(),
  kind: z.string(),
  startedAt: time,
  done: count,
  total: count,
});

export type AuChange = z.infer<typeof auChange>;
export type NewAu = z.infer<typeof newAu>;
export type Synced = z.infer<typeof synced>;
export type AuStatus = z.infer<typeof auStatus>;
export type Au = z.infer<typeof au>;
export type AuDetail = z.infer<typeof auDetail>;
export type AuPage = z.infer<typeof auPage>;
export type Status = z.infer<typeof status>;
export type Resource = z.infer<typeof resource>;
export type ResourcePage = z.infer<typeof resourcePage>;
export type Observation = z.infer<typeof observation>;
export type Polled = z.infer<typeof polled>;
export type Alarm = z.infer<typeof alarm>;
export type Peer = z.infer<typeof peer>;
export type Invitation = z.infer<typeof invitation>;
export type Removed = z.infer<typeof removed>;
export type Reindexed = z.infer<typeof reindexed>;
export type Activity = z.infer<typeof activity>;

export interface Paging {
  cursor?: string;
  limit?: number;
}
