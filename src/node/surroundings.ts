import type { Logger } from 'pino';
import type { Cryptography } from '../audit/ports.ts';
import type { Failure } from '../collect/report.ts';
import type { Channel } from '../collect/source.ts';
import type { Membership } from '../network/membership.ts';
import type { Signer } from '../store/journal.ts';
import type { Throttle } from '../throttle.ts';
import type { Collections } from './collections.ts';
import type { Config } from './config.ts';
import type { Feed } from './feed.ts';
import type { Home } from './home.ts';
import type { Jobs } from './jobs.ts';
import type { Members } from './members.ts';
import type { Parts } from './recovery/parts.ts';
import type { Notes, SoftState } from './soft-state.ts';
import type { Tenancy } from './tenancy/tenancy.ts';
import type { Obstacles } from './status/obstacles.ts';
import type { InventorySigner } from './transfer/inventory-signer.ts';

/** The parts of a node that last as long as it runs. */
export interface Surroundings {
  home: Home;
  tenancy: Tenancy;
  config: Config;
  log: Logger;
  /** It starts no work of its own. */
  paused: boolean;
  state: SoftState;
  membership: Membership;
  members: Members;
  crypto: Cryptography;
  signer: Signer;
  inventories: InventorySigner;
  parts: Parts;
  networkRate: Throttle;
  collections: Collections;
  feed: Feed;
  jobs: Jobs;
  obstacles: Obstacles;
  /** Of each AU's last sync, where there were more than its journal keeps. */
  failures: Notes<{ at: number; failures: Failure[] }>;
  isRecovering(): boolean;
  onChannels(au: string, channels: Channel[]): void;
  onCorruptCatalog(): void;
  beforeLosingCatalog(): Promise<void>;
  onHoldingsChanged(): void;
}
