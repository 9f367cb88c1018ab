import type { Logger } from 'pino';
import type { Cryptography } from '../audit/ports.ts';
import type { Membership } from '../network/membership.ts';
import type { Signer } from '../store/journal.ts';
import type { Throttle } from '../throttle.ts';
import type { Config } from './config.ts';
import type { Home } from './home.ts';
import type { Members } from './members.ts';
import type { Parts } from './recovery/parts.ts';
import type { SoftState } from './soft-state.ts';

/** The parts of a node that last as long as it runs. */
export interface Surroundings {
  home: Home;
  config: Config;
  log: Logger;
  /** It starts no work of its own. */
  paused: boolean;
  state: SoftState;
  membership: Membership;
  members: Members;
  crypto: Cryptography;
  signer: Signer;
  parts: Parts;
  networkRate: Throttle;
  onCorruptCatalog(): void;
  onHoldingsChanged(): void;
}
