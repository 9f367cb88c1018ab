/** The voter's side of a comparison. It shows a tag only for what the poller has just proved. */
import type { PeerId, Probe, ProbeAnswer } from './messages.ts';
import type { Position, Proof } from './ports.ts';
import { Scorecard, treeOf } from './scorecard.ts';
import { chunkCount, chunkNumbers, CHUNK_BYTES, spanOf } from './versions.ts';

/** An honest descent passes over each version once for each level of each tree: far less than this. */
const PASSES_ALLOWED = 128;

export class Responder {
  readonly card: Scorecard;
  readonly #self: PeerId;
  readonly #proof: Proof;
  readonly #isSample: boolean;
  #workLeft: number;
  /** One bucket's tags may come in several probes. */
  #lastBucket: { name: string; expected: Map<string, Position> } | undefined;

  constructor(self: PeerId, poller: PeerId, proof: Proof, options: { isSample: boolean }) {
    this.#isSample = options.isSample;
    this.card = new Scorecard(poller);
    this.#self = self;
    this.#proof = proof;
    this.#workLeft = PASSES_ALLOWED * proof.versions.reduce((sum, v) => sum + chunkCount(v.length), 1024);
  }

  /** Undefined once the poller has asked for more work than any comparison needs. */
  answer(probes: Probe[]): ProbeAnswer[] | undefined {
    const answers: ProbeAnswer[] = [];
    for (const probe of probes) {
      const [start, end] = spanOf(this.#proof.versions, probe.prefix);
      this.#workLeft -= 1 + end - start;
      if (this.#workLeft < 0) return undefined;
      answers.push(this.#answerOne(probe, start, end));
    }
    return answers;
  }

  #answerOne(probe: Probe, start: number, end: number): ProbeAnswer {
    const { versions } = this.#proof;
    const expected = this.#expected(probe, start, end);
    const matches: ProbeAnswer['matches'] = [];
    probe.tags.forEach((tag, at) => {
      const position = expected.get(tag);
      if (!position || (position.level === 'branch' && at > 0)) return;
      this.card.credit(this.#proof, position, probe.tree);
      const tree = position.level === 'branch' ? position.tree : treeOf(versions[position.index]!);
      matches.push({ at, tree, tag: this.#proof.tag(position, this.#self, this.card.peer) });
    });
    // Saying where its versions lie would let a stranger spell out URL keys, digit by digit.
    let more = (probe.prefix !== '' || this.#isSample) && !this.card.provedAny;
    for (let index = start; index < end && !more; index++) more = !this.card.provedWhole(versions[index]!);
    return { matches, more };
  }

  /** The tags that a poller with the same bytes would send. Versions and chunks match across the two trees. */
  #expected({ level, tree, prefix }: Probe, start: number, end: number): Map<string, Position> {
    const name = `${level} ${tree} ${prefix}`;
    if (this.#lastBucket?.name === name) return this.#lastBucket.expected;
    const positions: Position[] = level === 'branch' ? [{ level, tree, prefix }] : [];
    for (let index = start; index < end && level !== 'branch'; index++) {
      const version = this.#proof.versions[index]!;
      if (level === 'version') positions.push({ level, index });
      else if (version.length > CHUNK_BYTES && !this.card.provedWhole(version)) {
        for (const chunk of chunkNumbers(version.length)) positions.push({ level, index, chunk });
      }
    }
    // A tag costs many times what stepping over a version does.
    this.#workLeft -= 8 * positions.length;
    const expected = new Map(positions.map((at) => [this.#proof.tag(at, this.card.peer, this.#self), at]));
    this.#lastBucket = { name, expected };
    return expected;
  }
}
