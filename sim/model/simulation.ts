import type { PeerId } from '../../src/audit/messages.ts';
import { DEFAULT_RULES, type Rules } from '../../src/audit/rules.ts';
import { VirtualClock } from './clock.ts';
import type { Body } from './content.ts';
import { Network, type Links } from './network.ts';
import { ModelledNode } from './node.ts';
import type { Observer } from './observer.ts';
import { Publisher } from './publisher.ts';
import { SeededRandom } from './random.ts';

export interface Settings {
  seed: number | string;
  rules?: Partial<Rules>;
  links?: Partial<Links>;
  hashBytesPerMs?: number;
  /** How many of an AU's holders the directory gives a node at a time. */
  holdersKnown?: number;
  observe?(simulation: Simulation): Observer;
}

/** A modelled world. The same settings and the same calls give the same history. */
export class Simulation {
  readonly clock = new VirtualClock();
  readonly random: SeededRandom;
  readonly rules: Rules;
  readonly network: Network;
  readonly observer: Observer;
  readonly hashBytesPerMs: number;
  readonly holdersKnown: number;
  readonly members: PeerId[] = [];
  readonly #nodes = new Map<PeerId, ModelledNode>();
  readonly #aus = new Map<string, { publisher: Publisher; holders: PeerId[] }>();
  #bodiesMade = 0;

  constructor(settings: Settings) {
    this.random = new SeededRandom(settings.seed);
    this.rules = { ...DEFAULT_RULES, ...settings.rules };
    this.network = new Network(this.clock, { latencyMs: 40, bytesPerMs: 12_500, ...settings.links });
    this.hashBytesPerMs = settings.hashBytesPerMs ?? 200_000;
    this.holdersKnown = settings.holdersKnown ?? 32;
    this.observer = settings.observe?.(this) ?? {};
  }

  addAu(au: string): Publisher {
    const publisher = new Publisher(au, this.clock);
    this.#aus.set(au, { publisher, holders: [] });
    return publisher;
  }

  /** `rules` are where this node departs from the network's. */
  addNode(rules?: Partial<Rules>): ModelledNode {
    const node = new ModelledNode(
      `n${this.members.length}`,
      this,
      rules ? { ...this.rules, ...rules } : this.rules,
    );
    this.members.push(node.self);
    this.#nodes.set(node.self, node);
    return node;
  }

  /** A body unlike any other. */
  newBody(length: number): Body {
    return { digest: `b${this.#bodiesMade++}`, length };
  }

  node(peer: PeerId): ModelledNode | undefined {
    return this.#nodes.get(peer);
  }

  publisher(au: string): Publisher {
    return this.#aus.get(au)!.publisher;
  }

  holders(au: string): PeerId[] {
    return this.#aus.get(au)!.holders;
  }
}
