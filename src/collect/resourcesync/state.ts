import { z } from 'zod';

const event = z.object({
  hash: z.string().optional(),
  length: z.number().optional(),
  date: z.number().optional(),
  deleted: z.boolean(),
  exact: z.boolean(),
  repeats: z.number(),
});

const schema = z.object({
  format: z.literal(1),
  source: z.string(),
  /** When the last sync began, by this node's clock. */
  startedAt: z.number(),
  /** When everything that has no listed hash was last fetched. */
  revalidatedAt: z.number(),
  /** Changes up to this time, by the source's clock, have been applied. */
  cursor: z.number().optional(),
  /** Fingerprints of the resource lists, of the changes, and of the changes that only `lastmod` dates. */
  resources: z.string(),
  changes: z.string(),
  history: z.string(),
  /** The next sync has work to do even if the fingerprints are the same. */
  unfinished: z.boolean(),
  /** Failures that the lists might not lead to again, each with the change that announced it. */
  retry: z.array(z.object({ url: z.string(), change: event.optional() })),
});

/** What one sync leaves for the next. */
export type SyncState = z.infer<typeof schema>;

/** State of another format or source is dropped, which costs one baseline. */
export function readState(saved: unknown, source: string): SyncState | undefined {
  const state = schema.safeParse(saved).data;
  return state?.source === source ? state : undefined;
}
