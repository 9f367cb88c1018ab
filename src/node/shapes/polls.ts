/** Polls, and the rest of an AU's history. */
import { z } from 'zod';
import { OUTCOMES, POLL_KINDS } from '../../audit/ledger.ts';
import { VERDICTS } from '../../audit/tally.ts';
import { count, time } from './common.ts';

export const pollKind = z.enum(POLL_KINDS);
export const outcome = z.enum(OUTCOMES);
const peerReason = z.object({ peer: z.string(), reason: z.string() });
const pollId = z.string().describe('Names the poll in /polls/{id}.');

const restoration = z.object({
  url: z.string().nullable(),
  from: z
    .array(z.string())
    .describe('The members that sent its bytes. With none, the source did, or only its record was rotten.'),
});

export const polled = z.object({
  id: z.string().describe('The AU.'),
  pollId,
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
  repairs: z.array(restoration).describe('The first 100.'),
  damagedPeers: z.array(z.string()).describe('The voters that reported damage. Each repairs its own copy.'),
  absent: z.array(peerReason),
  refusals: z.array(peerReason),
});

export const pollSummary = polled
  .pick({ kind: true, outcome: true, votes: true, repaired: true, unrepaired: true })
  .extend({ id: pollId, au: z.string(), at: time.describe('When it ended.') });

export const pollDetail = polled.omit({ id: true, pollId: true }).extend({
  ...pollSummary.shape,
  startedAt: time,
  nonce: z.string().optional(),
  voters: z.array(
    z.object({
      name: z.string(),
      peerId: z.string(),
      complete: z.boolean().describe('It proved every current version, and reported no damage.'),
      untested: z.boolean().describe('Only damage here kept it from being complete.'),
      statement: z
        .object({
          at: time,
          held: count.describe('Versions that it holds.'),
          proved: count.describe('Those of them that this node proved to it.'),
          damaged: count.describe('Those of them that are damaged.'),
          willing: z.boolean().describe('It will repair this node.'),
          signature: z.string(),
        })
        .describe('What it signed.'),
    }),
  ),
});

const HISTORY_TYPES = [
  'defined',
  'removed',
  'trigger',
  'sync',
  'import',
  'poll',
  'vote',
  'withdrawal',
  'damage',
  'original-lost',
  'repair',
  'alarm',
  'alarm-closed',
] as const;

export const historyEvent = z.object({
  at: time,
  type: z.enum(HISTORY_TYPES),
  text: z.string().describe('What happened, in a sentence.'),
  trouble: z.boolean().describe('Something was wrong.'),
  urls: z.array(z.string()).describe('The first 10 that it is about.'),
  pollId: pollId.optional(),
});

export type Polled = z.infer<typeof polled>;
export type PollSummary = z.infer<typeof pollSummary>;
export type PollDetail = z.infer<typeof pollDetail>;
export type HistoryEvent = z.infer<typeof historyEvent>;
