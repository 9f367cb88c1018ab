import type { PeerId } from './messages.ts';
import type { Rules } from './rules.ts';

export interface Silent {
  since: number;
  /** When it last failed to answer. */
  lastAt: number;
}

/** Which peers have stopped answering. The longer one has been silent, the less often it is tried. */
export class Silence {
  readonly peers: Map<PeerId, Silent>;
  readonly #rules: Rules;

  constructor(rules: Rules, peers: Map<PeerId, Silent> = new Map()) {
    this.#rules = rules;
    this.peers = peers;
  }

  /** Returns whether that is news. */
  heard(peer: PeerId): boolean {
    return this.peers.delete(peer);
  }

  missed(peer: PeerId, now: number): void {
    this.peers.set(peer, { since: this.peers.get(peer)?.since ?? now, lastAt: now });
  }

  isResting(peer: PeerId, now: number): boolean {
    const silent = this.peers.get(peer);
    if (!silent || now < silent.lastAt) return false;
    const { soonMs, pollIntervalMs } = this.#rules;
    return now - silent.lastAt < Math.min(pollIntervalMs, Math.max(soonMs / 4, silent.lastAt - silent.since));
  }

  /** Those that failed again after being silent for too long. One missed call, long ago, shows nothing. */
  overdue(): [PeerId, Silent][] {
    return [...this.peers].filter(([, { since, lastAt }]) => lastAt - since >= this.#rules.silenceMs);
  }
}
