import type { LedgerEvent } from '../../src/audit/ledger.ts';
import type { PeerId, Reply, Request } from '../../src/audit/messages.ts';
import type { PollReport } from '../../src/audit/poll.ts';
import type { Held } from '../../src/audit/versions.ts';
import type { Resource } from './content.ts';
import type { Copy, Observation } from './copy.ts';

export interface Pass {
  nonce: string;
  versions: readonly Held[];
  /** Undefined when the node is the poller. */
  forPeer: PeerId | undefined;
}

/** How checkers and measurements see the world. A change to a copy is told just before it is made. */
export interface Observer {
  storing?(copy: Copy, resource: Resource, badChunks: number[]): void;
  serving?(copy: Copy, urlKey: string, observation: Observation): void;
  recording?(copy: Copy, event: LedgerEvent): void;
  hashing?(copy: Copy, pass: Pass): void;
  /** A node has answered a request about its copy's content. */
  supplied?(copy: Copy, to: PeerId, request: Request, reply: Reply): void;
  polled?(copy: Copy, report: PollReport): void;
}
