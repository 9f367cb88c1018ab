/** Reads what a node needs from its home. A start and `config check` both come here, so they cannot disagree. */
import type { KeyObject } from 'node:crypto';
import { access, constants } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, messageOf, QuorateError } from '../errors.ts';
import { namesIn } from '../files.ts';
import { Membership } from '../network/membership.ts';
import { Volume } from '../store/volume.ts';
import { Collections } from './collections.ts';
import type { Config } from './config.ts';
import { folderOfDepot } from './depot-settings.ts';
import type { Home } from './home.ts';
import { readKey } from './init.ts';
import { Tenancy } from './tenancy/tenancy.ts';

const { R_OK, W_OK } = constants;

export interface HomeFiles {
  key: KeyObject;
  membership: Membership;
  collections: Collections;
  tenancy: Tenancy;
}

/** It changes nothing. */
export async function readHomeFiles(home: Home, config: Config): Promise<HomeFiles> {
  const key = readKey(home);
  const membership = await Membership.open({ dir: home.dir, key });
  const collections = await Collections.open(home.collections);
  for (const { path } of config.depots) if (path) folderOfDepot(home, path);
  const volume = new Volume(home.volume, 0);
  if (await volume.isMounted()) await volume.requireKnownFormat();
  await requireAccess(home).catch((error: unknown) => {
    throw new QuorateError(
      'failed',
      `Cannot use all of ${home.dir}: ${messageOf(error)}.`,
      "Check that its disk can be written, and that all in it belongs to the node's user. A command that root ran may have left files.",
    );
  });
  return { key, membership, collections, tenancy: await Tenancy.read(home, membership.self) };
}

/** LevelDB reads each file of a database, but writes only its lock and new ones. */
async function requireAccess(home: Home): Promise<void> {
  const requireIfThere = (path: string, mode: number): Promise<void> =>
    access(path, mode).catch((error: unknown) =>
      codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error),
    );
  await access(home.dir, R_OK | W_OK);
  for (const folder of [home.lock, home.state, home.catalog]) {
    await requireIfThere(folder, R_OK | W_OK);
    for (const name of await namesIn(folder))
      await requireIfThere(join(folder, name), name === 'LOCK' ? R_OK | W_OK : R_OK);
  }
}
