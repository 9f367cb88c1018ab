/** Opens the store as config.yaml describes it. */
import { resolve } from 'node:path';
import type { DialerOptions } from '../collect/http/dialer.ts';
import { trustWith } from '../collect/http/trust.ts';
import type { Depot } from '../store/depots/depot.ts';
import type { DepotOptions } from '../store/depots/depots.ts';
import { DiskDepot } from '../store/depots/disk.ts';
import { Store } from '../store/store.ts';
import { Throttle } from '../throttle.ts';
import { credentialsOf } from './bucket-credentials.ts';
import { folderOfDepot } from './depot-settings.ts';
import type { Surroundings } from './surroundings.ts';

const MIB = 1024 * 1024;

/** A bucket is reached as sources are, unless it has a `proxy` of its own, to which there are no exceptions. */
function dialingOf({ home, config: { sources } }: Surroundings, proxy: string | undefined): DialerOptions {
  const trust = trustWith(sources.ca.map((file) => resolve(home.dir, file)));
  return proxy ? { trust, proxy, proxyLoopback: true } : { ...sources, trust, env: process.env };
}

async function depotsOf(surroundings: Surroundings): Promise<DepotOptions> {
  const { home, config, membership, tenancy } = surroundings;
  const all: Depot[] = [];
  for (const { name, path, s3 } of config.depots) {
    if (!s3) all.push(new DiskDepot(name, folderOfDepot(home, path!)));
    else {
      const { BucketDepot } = await import('../store/depots/bucket.ts');
      all.push(
        new BucketDepot(name, {
          ...s3,
          credentials: credentialsOf(home, s3),
          dialing: dialingOf(surroundings, s3.proxy),
        }),
      );
    }
  }
  return { all, owner: membership.self, records: home.depots, claim: (depot) => tenancy.claimDepot(depot) };
}

export async function openStore(surroundings: Surroundings, reindex: boolean): Promise<Store> {
  const { home, config, signer, tenancy } = surroundings;
  await tenancy.claimOuterFolders();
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
    beforeLosingCatalog: () => surroundings.beforeLosingCatalog(),
  });
}
