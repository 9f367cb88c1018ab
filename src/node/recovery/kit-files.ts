/** The further files that a kit carries, so that readers can still sign in, the node can find its depots, and a trial is known for a copy. */
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { isWithin, namesIn, writeFileDurably } from '../../files.ts';
import { parseConfig } from '../config.ts';
import { secretFilesOfDepots } from '../depot-settings.ts';
import type { Home } from '../home.ts';

/** By their paths from the home, in base64. */
type Files = Record<string, string>;

export async function kitFilesOf(home: Home, { isEncrypted }: { isEncrypted: boolean }): Promise<Files> {
  const { serve, depots } = parseConfig(home.config, home.read('config'));
  const records = (await namesIn(home.depots)).map((name) => join(home.depots, name));
  // A bucket's secret key lets anyone delete all that is in it.
  const secrets = isEncrypted ? secretFilesOfDepots(depots) : [];
  const named = [home.samlKey, serve?.readers?.saml?.metadata ?? [], secrets, records, home.tenancy];
  const files: Files = {};
  for (const path of named.flat().map((name) => resolve(home.dir, name)))
    if (isWithin(path, home.dir) && existsSync(path))
      files[relative(home.dir, path)] = await readFile(path, 'base64');
  return files;
}

/** Writes nothing outside the home. A file that is there already may be newer, and is kept. */
export async function restoreKitFiles(home: Home, files: Files): Promise<void> {
  for (const [name, data] of Object.entries(files)) {
    const path = resolve(home.dir, name);
    if (!isWithin(path, home.dir) || existsSync(path)) continue;
    await mkdir(dirname(path), { recursive: true });
    await writeFileDurably(path, Buffer.from(data, 'base64'), 0o600);
  }
}
