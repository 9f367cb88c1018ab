import type { PeerId } from '../../src/audit/messages.ts';
import type { Clock } from '../../src/audit/ports.ts';
import { resourceOf, urlKeyOf, type Body, type Resource } from './content.ts';

/** The source of one AU. */
export class Publisher {
  readonly au: string;
  isAlive = true;
  /** Nodes whose subscription has ended. */
  readonly lapsed = new Set<PeerId>();
  /** Rises with each change, so that a sync with nothing to do costs nothing. */
  edition = 0;
  /** By URL key. */
  readonly live = new Map<string, Resource>();
  /** All that was ever published. To publish one of them again is to revert. */
  readonly past: Resource[] = [];
  readonly #lies = new Map<PeerId, Map<string, Resource>>();
  readonly #clock: Clock;

  constructor(au: string, clock: Clock) {
    this.au = au;
    this.#clock = clock;
  }

  publish(url: string, body: Body): Resource {
    const resource = resourceOf(url, body, this.#clock.now());
    this.live.set(resource.urlKey, resource);
    this.past.push(resource);
    this.edition++;
    return resource;
  }

  delete(url: string): void {
    this.live.delete(urlKeyOf(url));
    this.edition++;
  }

  lieTo(peer: PeerId, url: string, body: Body): void {
    const lie = resourceOf(url, body, this.#clock.now());
    this.#lies.set(peer, (this.#lies.get(peer) ?? new Map<string, Resource>()).set(lie.urlKey, lie));
    this.edition++;
  }

  answers(peer: PeerId): boolean {
    return this.isAlive && !this.lapsed.has(peer);
  }

  shownTo(peer: PeerId): ReadonlyMap<string, Resource> {
    const lies = this.#lies.get(peer);
    return lies ? new Map([...this.live, ...lies]) : this.live;
  }
}
