/** The `depots` section. */
import { resolve } from 'node:path';
import { z } from 'zod';
import { QuorateError } from '../errors.ts';
import { isWithin } from '../files.ts';
import { listOf } from '../settings/lists.ts';
import type { Home } from './home.ts';
import { proxySetting } from './source-settings.ts';

const NAME = 'expected a name of up to 32 small letters, digits and hyphens';
const ENDPOINT = 'expected an http(s) URL with no path and no password, such as https://s3.example';
const BUCKET = "expected a bucket's name alone: letters, digits, dots, hyphens and underscores";
const PREFIX = 'expected a path of letters, digits, dots, hyphens and underscores, such as quorate/node1';

function isOrigin(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`;
}

const s3 = z
  .strictObject({
    endpoint: z.string(ENDPOINT).refine(isOrigin, ENDPOINT),
    bucket: z.string(BUCKET).regex(/^\w[\w.-]*$/, BUCKET),
    prefix: z
      .string(PREFIX)
      .transform((text) => text.replace(/^\/|\/$/g, ''))
      .refine((text) => /^(\w[\w.-]*(\/|$))*$/.test(text) && !text.endsWith('/'), PREFIX)
      .optional(),
    region: z
      .string()
      .regex(/^[\w-]+$/, 'expected a region such as us-east-1')
      .default('us-east-1'),
    accessKeyId: z
      .string()
      .regex(/^[\x21-\x7e]+$/, "expected an access key's id")
      .optional(),
    secretFile: z.string().min(1).optional(),
    credentialsFile: z.string().min(1).optional(),
    proxy: proxySetting.optional(),
  })
  .refine(
    ({ accessKeyId, secretFile, credentialsFile }) =>
      credentialsFile ? !accessKeyId && !secretFile : accessKeyId && secretFile,
    'expected either `accessKeyId` with `secretFile`, or `credentialsFile`',
  );

const depot = z
  .strictObject({
    name: z.string(NAME).regex(/^[a-z0-9][a-z0-9-]{0,31}$/, NAME),
    path: z.string().min(1).optional(),
    s3: s3.optional(),
  })
  .refine(({ path, s3 }) => (path === undefined) !== (s3 === undefined), 'expected either `path` or `s3`');

export const depotSettings = listOf(depot).refine(
  (depots) => new Set(depots.map(({ name }) => name)).size === depots.length,
  'expected each depot to have a name of its own',
);

export type BucketSettings = z.output<typeof s3>;
export type DepotSettings = z.output<typeof depot>;

/** The node, or its manual, deletes things in these folders of the home. */
export function folderOfDepot(home: Home, path: string): string {
  const folder = resolve(home.dir, path);
  const own = [home.depots, home.volume, home.catalog, home.state, home.keptJournals].find((each) =>
    isWithin(folder, each),
  );
  if (!own) return folder;
  throw new QuorateError(
    'failed',
    `The depot at ${folder} lies in ${own}, which the node keeps for itself.`,
    'Move it elsewhere, and change its `path` in config.yaml.',
  );
}

/** As they are named in the settings, so perhaps relative to the home. */
export function secretFilesOfDepots(depots: DepotSettings[]): string[] {
  return depots.flatMap(({ s3 }) => s3?.secretFile ?? s3?.credentialsFile ?? []);
}
