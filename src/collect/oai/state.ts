import { z } from 'zod';

const MAX_LIST_BYTES = 2000;

const schema = z.object({
  format: z.enum(['oai-pmh/1', 'oai-pmh/2']),
  /** The source and the choice, as a digest. */
  of: z.string(),
  /** When the last harvest that left nothing unread began, by the repository's clock. Without it, all is read. */
  cursor: z.number().optional(),
  /** When the last harvest began, by the same clock. */
  seenAt: z.number(),
  /** By this node's clock: when all identifiers were last listed, all records read, and all files asked for. */
  checkedAt: z.number(),
  sweptAt: z.number(),
  revalidatedAt: z.number(),
  /** How many records the last full list had. */
  size: z.number(),
  /** A sweep is due within a week: a file may be left that nothing names, or a list was short. */
  mayHaveOrphans: z.boolean(),
  /** Identifiers of the records that failed, or whose files did. */
  retry: z.array(z.string()),
  /** Files that failed while an older copy is held. */
  stale: z.array(z.string()),
});

/** What one sync leaves for the next. */
export type HarvestState = z.infer<typeof schema>;

/** State of another format, source or choice is dropped, which costs one full harvest. */
export function readState(saved: unknown, of: string): HarvestState | undefined {
  const state = schema.safeParse(saved).data;
  if (state?.of !== of) return undefined;
  // The first format's harvests did not read the types of files, so all records are read once more.
  return state.format === 'oai-pmh/1' ? { ...state, cursor: undefined } : state;
}

/** A list for the state, which goes into the journal at every sync and so must stay small. */
export class ShortList {
  readonly items: string[] = [];
  overflowed = false;
  #bytes = 0;

  add(item: string): void {
    if (this.overflowed || this.items.includes(item)) return;
    this.#bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    if (this.#bytes > MAX_LIST_BYTES) this.overflowed = true;
    else this.items.push(item);
  }
}
