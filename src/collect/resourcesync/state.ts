import { z } from 'zod';
import { formatLocator } from '../locator.ts';
import type { Visit } from '../source.ts';
import { normalizeUrl } from '../url.ts';
import { digestOf } from './document.ts';

const event = z.object({
  hash: z.string().optional(),
  length: z.number().optional(),
  date: z.number().optional(),
  mediaType: z.string().optional(),
  deleted: z.boolean(),
  exact: z.boolean(),
  repeats: z.number(),
  isMember: z.boolean().optional(),
});

const memento = z.object({
  url: z.string(),
  hash: z.string().optional(),
  length: z.number().optional(),
  date: z.number().optional(),
  mediaType: z.string().optional(),
});

const reading = z.object({
  url: z.string(),
  digest: z.string(),
  etag: z.string().optional(),
  lastModified: z.string().optional(),
});

const schema = z.object({
  format: z.literal(2),
  /** A digest of the source and the choice. */
  subject: z.string(),
  /** When the last sync began, by this node's clock. */
  startedAt: z.number(),
  /** When everything that has no listed hash was last fetched. */
  revalidatedAt: z.number(),
  /** Changes up to this time, by the source's clock, have been applied. */
  cursor: z.number().optional(),
  /** Where `cursor` would be, if it were not held back to find failed changes again. */
  seenUntil: z.number().optional(),
  /** The resource lists and dumps that the AU was last compared with. */
  lists: z.object({
    fingerprint: z.string(),
    at: z.object({ earliest: z.number(), latest: z.number() }).optional(),
    comparedAt: z.number(),
    entries: z.number(),
    /** The parts of an index may change while the fingerprint stays. */
    mayDrift: z.boolean(),
  }),
  /** The AU holds descriptions that only links name. */
  hasDescriptions: z.boolean().optional(),
  /** Fingerprints of the changes, and of the changes that only `lastmod` dates. */
  changes: z.string(),
  history: z.string(),
  /** The packages of change dumps that are done: the `recent` ones, and all that closed by `floor`. */
  replayed: z
    .object({
      /** Of all the packages on offer, if all are done. */
      fingerprint: z.string(),
      recent: z.array(z.string()),
      floor: z.number().optional(),
      until: z.number().optional(),
    })
    .optional(),
  /** The next sync has work to do even if the fingerprints are the same. */
  unfinished: z.boolean(),
  /** Failures that the lists might not lead to again, each with the change that announced it. */
  retry: z.array(z.object({ url: z.string(), change: event.optional() })),
  /** The URLs of the failures that `retry` has no room for. */
  moreRetries: z.object({ probes: z.number(), bits: z.string() }).optional(),
  /** Missed versions whose mementos have had passing trouble, and since when. */
  mementos: z.array(z.object({ url: z.string(), memento, since: z.number() })).optional(),
  /** While these documents stay the same, and until that time, there is nothing to do. */
  rest: z
    .object({
      readings: z.array(reading),
      until: z.number(),
      channels: z.array(z.object({ topic: z.string(), hub: z.string() })),
    })
    .optional(),
});

/** What one sync leaves for the next. */
export type SyncState = z.infer<typeof schema>;

export function subjectOf({ source, choice = {} }: Visit): string {
  return digestOf(formatLocator({ source: normalizeUrl(source), choice }));
}

/** State of another format, source or choice is dropped, which costs one baseline. */
export function readState(saved: unknown, visit: Visit): SyncState | undefined {
  const state = schema.safeParse(saved).data;
  return state?.subject === subjectOf(visit) ? state : undefined;
}

/** The AU shows the source as it was at this time, by the source's clock, or later. */
export function reachOf({ cursor, lists }: SyncState): number | undefined {
  return lists.at ? Math.max(lists.at.earliest, cursor ?? -Infinity) : cursor;
}

/** Changes up to this time have been applied, or are remembered as failures. */
export function seenUntil(state: SyncState | undefined): number | undefined {
  return state?.seenUntil ?? state?.cursor;
}
