/** Defining AUs, and collecting them. */
import { z } from 'zod';
import { COLLAPSE_KINDS } from '../../store/hold.ts';
import { isWindow } from '../../collect/crawl/windows.ts';
import { MAX_CONNECTIONS } from '../source-settings.ts';
import { count } from './common.ts';

const failure = z.object({ url: z.string(), reason: z.string() });
export const syncCounts = {
  created: count,
  updated: count,
  deleted: count,
  failed: count,
  failures: z.array(failure),
};

export const auId = z
  .string()
  .regex(
    /^(?!\.{1,2}$)(?!\s)[^\p{C}\p{Zl}\p{Zp}]{1,200}(?<!\s)$/u,
    'an id is 1 to 200 printable characters, with no space at either end',
  );
const title = z.string().trim().min(1).max(500).describe('What people here call it.');

export const collectionPath = z
  .string()
  .max(200)
  .regex(
    /^(?!.*(?:^|\/)[\s.]|.*\s(?:\/|$))[^\p{C}/]+(?:\/[^\p{C}/]+){0,7}$/u,
    'a collection is up to 8 names with / between them, such as journals/physics',
  );

export const settings = z.strictObject({
  open: z
    .boolean()
    .optional()
    .describe(
      'Whether repairs go to any member with no proof. On a node that serves, it is then public too.',
    ),
  readers: z
    .boolean()
    .optional()
    .describe("Whether the institution's readers may see it. An AU that is neither this nor open is dark."),
  offered: z.boolean().optional().describe('Whether its id and source are on offer to the other members.'),
  connections: z.int().min(1).max(MAX_CONNECTIONS).optional(),
  permission: z
    .string()
    .min(1)
    .optional()
    .describe('The page that must give leave to collect, before each sync.'),
  rejects: z
    .union([z.array(z.string().trim().min(3).max(200)).max(20).readonly(), z.literal('nothing')])
    .optional()
    .describe(
      'Text that marks a page as a refusal. `nothing` turns off the search for login and error pages.',
    ),
  ownContent: z.boolean().optional().describe("The operator's word that a crawl needs no permission page."),
  trustRules: z
    .boolean()
    .optional()
    .describe("Whether rules from a peer count as the operator's own: their scope, masks, rate and browser."),
  windows: z
    .array(
      z
        .string()
        .trim()
        .max(100)
        .refine(isWindow, 'a window is such as 22:00-06:00, Sat-Sun, or Mon-Fri 19:00-07:00 Europe/Oslo'),
    )
    .max(20)
    .readonly()
    .optional()
    .describe('When it may be crawled.'),
});
export const SETTING_NAMES = settings.keyof().options;

const { shape } = settings;
export const settingsChange = z
  .strictObject({
    open: shape.open.nullable(),
    readers: shape.readers.nullable(),
    offered: shape.offered.nullable(),
    connections: shape.connections.nullable(),
    permission: shape.permission.nullable(),
    rejects: shape.rejects.nullable(),
    ownContent: shape.ownContent.nullable(),
    trustRules: shape.trustRules.nullable(),
    windows: shape.windows.nullable(),
  })
  .describe('A null takes a setting away, so that it is inherited again.');

export const auChange = settingsChange.extend({
  in: collectionPath.nullish().describe('Its collection.'),
  title: title.nullish(),
  sealed: z.boolean().optional().describe('Whether it takes nothing new from its source.'),
  force: z.boolean().optional().describe('Seals it even if its last sync was incomplete.'),
});

const patterns = z.array(z.string().trim().min(1)).optional();

export const newAu = settings.extend({
  url: z.string(),
  id: auId.optional(),
  title: title.optional(),
  kbart: z
    .record(z.string().regex(/^[a-z_]{1,40}$/), z.string().max(1000))
    .optional()
    .describe("What a title list says of it, by KBART's column names."),
  in: collectionPath.optional().describe('Its collection.'),
  set: z
    .string()
    .min(1)
    .optional()
    .describe('An OAI-PMH set, or one ResourceSync capability list of several.'),
  format: z.string().min(1).optional().describe('An OAI-PMH metadata prefix.'),
  collection: z
    .string()
    .optional()
    .describe('Only resources with a ResourceSync `collection` link to this URL.'),
  include: patterns,
  exclude: patterns,
  crawl: z.boolean().optional().describe('Follows links from the URL. The six fields below are for a crawl.'),
  start: patterns.describe('Further start URLs.'),
  depth: z.int().min(0).optional().describe('How many links from a start URL it goes.'),
  rate: z
    .union([z.number().positive(), z.literal('none')])
    .optional()
    .describe('Requests a second.'),
  drop: patterns.describe('Names of parameters to take out of links.'),
  render: patterns.describe('Patterns of the pages to open in a browser.'),
  mask: patterns.describe('Rules for the volatile parts of pages.'),
  collect: z.boolean().optional().describe('False defines the AU without asking the source. It needs an id.'),
});

export const collection = z.object({
  path: z.string(),
  aus: count.describe('In it, and in those below it.'),
  settings,
});

export const syncRequest = z.strictObject({
  audit: z.boolean().optional().describe("Only compares the source's lists with what is held."),
  accept: z.boolean().optional().describe('Applies a wholesale change that was held back.'),
});

export const synced = z.object({
  id: z.string(),
  ...syncCounts,
  warnings: z.array(z.string()),
  heldBack: z
    .object({
      kind: z.enum(COLLAPSE_KINDS),
      count: count.describe('Resources that would be deleted, or become copies of one.'),
      urls: z.array(z.string()).describe('The first 20.'),
    })
    .optional()
    .describe('The source has collapsed, so what is served stays as it was.'),
  resumesAt: z.iso.datetime().optional().describe('When a crawl that is outside its window goes on.'),
  differences: z
    .array(z.object({ url: z.string(), change: z.enum(['created', 'updated', 'deleted']) }))
    .optional()
    .describe('From an audit, whose counts are what a sync would do: the first 1,000.'),
});

export const preview = z.object({
  id: z.string(),
  source: z.string(),
  resources: count,
  bytes: count.describe('Of the resources whose length is listed.'),
  unsized: count.describe('Resources whose length is not listed.'),
  examples: z.array(z.string()),
  sets: z.array(z.object({ id: z.string(), name: z.string().optional() })),
  formats: z.array(z.string()),
  permitted: z.string().optional().describe('The statement or licence on the permission page.'),
  failed: count.describe('Entries that name nothing that can be fetched.'),
  warnings: z.array(z.string()),
});

export const offer = z.object({ id: z.string(), source: z.string(), by: z.string(), held: z.boolean() });
export const removed = z.object({
  id: z.string(),
  purged: z.boolean().describe('Whether all of it has been deleted.'),
  kept: z.string().optional().describe('What a depot would not delete, and why.'),
});

export type SyncRequest = z.infer<typeof syncRequest>;
export type SettingsChange = z.infer<typeof settingsChange>;
export type AuChange = z.infer<typeof auChange>;
export type NewAu = z.infer<typeof newAu>;
export type Collection = z.infer<typeof collection>;
export type Synced = z.infer<typeof synced>;
export type Preview = z.infer<typeof preview>;
export type Offer = z.infer<typeof offer>;
export type Removed = z.infer<typeof removed>;
