/** Opens the store as config.yaml describes it. */
import type { Depot } from '../store/depots/depot.ts';
import type { DepotOptions } from '../store/depots/depots.ts';
import { DiskDepot } from '../store/depots/disk.ts';
import { Store } from '../store/store.ts';
import { Throttle } from '../throttle.ts';
import { readSecret } from './alerts/secrets.ts';
import { folderOfDepot } from './depot-settings.ts';
import type { Surroundings } from './surroundings.ts';

const MIB = 1024 * 1024;

async function depotsOf({ home, config, membership }: Surroundings): Promise<DepotOptions> {
  const all: Depot[] = [];
  for (const { name, path, s3 } of config.depots) {
    if (!s3) all.push(new DiskDepot(name, folderOfDepot(home, path!)));
    else {
      const { BucketDepot } = await import('../store/depots/bucket.ts');
      all.push(new BucketDepot(name, { ...s3, secret: () => readSecret(home, s3.secretFile) }));
    }
  }
  return { all, owner: membership.self, records: home.depots };
}

export async function openStore(surroundings: Surroundings, reindex: boolean): Promise<Store> {
  const { home, config, signer } = surroundings;
  return Store.open({
    catalogPath: home.catalog,
    volumePath: home.volume,
    minFreeBytes: config.minFreeMiB * MIB,
    sealBytes: config.segmentMiB * MIB,
    diskRate: new Throttle(config.diskMiBPerSecond * MIB),
    depots: await depotsOf(surroundings),
    signer,
    reindex,
    onCorrupt: () => surroundings.onCorruptCatalog(),
  });
}
