import type { PeerId, Request } from '../../src/audit/messages.ts';
import type { Delivery, Peers } from '../../src/audit/ports.ts';
import { Silence } from '../../src/audit/silence.ts';
import type { Endpoint } from './network.ts';
import type { Simulation } from './simulation.ts';

/** One node's view of the others. The roster and the directory are shared, and never out of date. */
export class ModelledPeers implements Peers {
  readonly silence: Silence;
  readonly #node: Endpoint;
  readonly #simulation: Simulation;

  constructor(node: Endpoint, simulation: Simulation) {
    this.#node = node;
    this.#simulation = simulation;
    this.silence = new Silence(simulation.rules);
  }

  isMember(peer: PeerId): boolean {
    return this.#simulation.node(peer) !== undefined;
  }

  holders(au: string): PeerId[] {
    return this.#draw(this.#simulation.holders(au), this.#simulation.holdersKnown);
  }

  some(count: number): PeerId[] {
    return this.#draw(this.#simulation.members, count);
  }

  isResting(peer: PeerId): boolean {
    return this.silence.isResting(peer, this.#simulation.clock.now());
  }

  async send(peer: PeerId, request: Request): Promise<Delivery> {
    const { network, clock } = this.#simulation;
    const delivery = await network.send(this.#node, this.#simulation.node(peer)!, request);
    if ('reply' in delivery) this.silence.heard(peer);
    else this.silence.missed(peer, clock.now());
    return delivery;
  }

  /** Takes time in proportion to `count`, however large the pool. */
  #draw(pool: readonly PeerId[], count: number): PeerId[] {
    const { self } = this.#node;
    if (pool.length <= count) return pool.filter((peer) => peer !== self);
    const drawn = new Set([self]);
    while (drawn.size <= count) drawn.add(this.#simulation.random.pick(pool)!);
    return [...drawn].slice(1);
  }
}
