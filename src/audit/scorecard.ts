import { isEvidence } from './grants.ts';
import type { PeerId, Tree } from './messages.ts';
import type { Position, Proof } from './ports.ts';
import { includes, type Ranges } from './ranges.ts';
import { chunkCount, spanOf, type Held } from './versions.ts';

const PROVED = 1;
const WHOLE = 2;
const CURRENT_THERE = 4;

export function treeOf(version: Held): Tree {
  return version.current ? 'current' : 'history';
}

/** What one peer has proved of this node's versions in one poll. Poller and voter each keep one. */
export class Scorecard {
  readonly peer: PeerId;
  provedAny = false;
  /** Flags, by ordinal. */
  #marks = new Uint8Array(0);
  readonly #chunks = new Map<number, Set<number>>();

  constructor(peer: PeerId) {
    this.peer = peer;
  }

  /** Credits a position whose tag has been verified. `tree` is where the peer keeps it. */
  credit(proof: Proof, position: Position, tree: Tree): void {
    const there = tree === 'current' ? CURRENT_THERE : 0;
    if (position.level === 'branch') {
      const [start, end] = spanOf(proof.versions, position.prefix);
      for (let index = start; index < end; index++) {
        const version = proof.versions[index]!;
        if (treeOf(version) === position.tree) this.#mark(version, PROVED | WHOLE | there);
      }
      return;
    }
    const version = proof.versions[position.index]!;
    if (position.level === 'version') return this.#mark(version, PROVED | WHOLE | there);
    const chunks = this.#chunks.get(version.ordinal) ?? new Set();
    this.#chunks.set(version.ordinal, chunks.add(position.chunk));
    if (chunks.size * 2 > chunkCount(version.length)) this.#mark(version, PROVED | there);
  }

  /** It proved most chunks of the version. */
  proved(version: Held): boolean {
    return this.#has(version, PROVED);
  }

  provedWhole(version: Held): boolean {
    return this.#has(version, WHOLE);
  }

  provedAsCurrent(version: Held): boolean {
    return this.#has(version, CURRENT_THERE);
  }

  /** It proved every current version whole, but for volatile ones, so long as those are the fewer. */
  isComplete(versions: readonly Held[], volatile: Ranges): boolean {
    let lead = 0;
    for (const version of versions) {
      if (!version.current) continue;
      if (this.provedWhole(version)) lead++;
      else if (includes(volatile, version.ordinal)) lead--;
      else return false;
    }
    return this.provedAny && lead >= 0;
  }

  #has(version: Held, flag: number): boolean {
    return ((this.#marks[version.ordinal] ?? 0) & flag) !== 0;
  }

  #mark(version: Held, flags: number): void {
    if (version.ordinal >= this.#marks.length) {
      const wider = new Uint8Array(2 * version.ordinal + 16);
      wider.set(this.#marks);
      this.#marks = wider;
    }
    this.#marks[version.ordinal]! |= flags;
    this.provedAny ||= isEvidence(version);
  }
}
