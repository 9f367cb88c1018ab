/** The file that says which home uses a place. It lies in the home itself, and in each place outside it where the node keeps things. */
import { existsSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { codeOf } from '../../errors.ts';
import { fileIdOf, writeFileDurably } from '../../files.ts';
import { Home, TENANCY_RECORD } from '../home.ts';

export const RETIRE =
  'If this home is to take the place of that one, stop that one, and rename or delete its folder.';

const schema = z.object({
  node: z.string(),
  host: z.string(),
  home: z.string(),
  homeId: z.string(),
  /** The folder that the record was written in. A bucket has none. */
  folder: z.string().optional(),
  folderId: z.string().optional(),
  since: z.number(),
  /** In a home's own record: when the operator said that the node's earlier home is gone. */
  tookOverAt: z.number().optional(),
});

export type TenancyRecord = z.infer<typeof schema>;
export type Tenant = Pick<TenancyRecord, 'node' | 'host' | 'home' | 'homeId'>;

/** A damaged record counts as none, so that rot in it keeps no node from starting. */
export function parseRecord(bytes: Buffer | undefined): TenancyRecord | undefined {
  try {
    return schema.parse(JSON.parse(String(bytes)));
  } catch {
    return undefined;
  }
}

export async function recordIn(folder: string): Promise<TenancyRecord | undefined> {
  return parseRecord(await readFile(join(folder, TENANCY_RECORD)).catch(() => undefined));
}

export function textOf(record: TenancyRecord): string {
  return `${JSON.stringify(record, undefined, 2)}\n`;
}

export function writeRecord(folder: string, record: TenancyRecord): Promise<void> {
  return writeFileDurably(join(folder, TENANCY_RECORD), textOf(record));
}

/** It outlasts a restart of the machine and a renaming of the folder. A copy has another. */
export async function lastingIdOf(folder: string): Promise<string> {
  const { ino, birthtimeNs } = await stat(folder, { bigint: true });
  return `${ino} ${birthtimeNs}`;
}

export async function tenantIn(home: Home, node: string): Promise<Tenant> {
  return { node, host: hostname(), home: await realpath(home.dir), homeId: await lastingIdOf(home.dir) };
}

/**
 * What has become of the home that wrote a record, as `home` sees it. It is `self` if that is this very folder, `gone`
 * if this machine had it and has it no more, `beside` if it is still there, and `unseen` if there is no telling.
 */
export async function fateOf(
  record: TenancyRecord,
  home: Home,
): Promise<'self' | 'gone' | 'beside' | 'unseen'> {
  const other = new Home(record.home);
  const isHidden = await stat(other.key).then(
    () => false,
    (error: unknown) => codeOf(error) === 'EACCES',
  );
  // Before the lasting id, which a file system's snapshot shares with its original.
  if (existsSync(other.key) && (await fileIdOf(other.dir)) !== (await fileIdOf(home.dir)))
    if ((await recordIn(other.dir))?.node === record.node) return 'beside';
  if (record.homeId === (await lastingIdOf(home.dir))) return 'self';
  return record.host === hostname() && !isHidden ? 'gone' : 'unseen';
}
