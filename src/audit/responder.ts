/** The voter's side of a comparison. It shows a tag only for what the poller has just proved. */
import { censusOf } from './census.ts';
import { LIMITS, type PeerId, type Probe, type ProbeAnswer, type Tree } from './messages.ts';
import type { Position, Proof } from './ports.ts';
import { Scorecard } from './scorecard.ts';
import { chunkNumbers, CHUNK_BYTES, spanOf, treeOf } from './versions.ts';

/** An honest descent passes over each version once for each level of each tree: far less than this. */
const PASSES_ALLOWED = 128;
/** A tag costs many times what stepping over a version does. */
const WORK_PER_TAG = 8;
/** A poller that holds few URLs asks about all of this node's at once. Of so many, only the tags that it sent are kept. */
const MOST_TAGS_KEPT = 65_536;
/** A full probe is one of several about a URL with a long history, and each would make all the tags again. */
const MOST_KEPT_FOR_FULL_PROBE = 4 * MOST_TAGS_KEPT;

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
    this.card = new Scorecard(poller, proof.versions);
    this.#self = self;
    this.#proof = proof;
    this.#workLeft = PASSES_ALLOWED * (censusOf(proof.versions).chunks + 1024);
  }

  /** Undefined once the poller has asked for more work than any comparison needs. */
  answer(probes: Probe[]): ProbeAnswer[] | undefined {
    const answers: ProbeAnswer[] = [];
    for (const probe of probes) {
      const [start, end] = spanOf(this.#proof.versions, probe.prefix);
      // A poller with far more URLs asks about as many empty branches, so those cannot count.
      if (end > start) this.#workLeft -= 1 + end - start;
      if (this.#workLeft < 0) return undefined;
      answers.push(this.#answerOne(probe, start, end));
    }
    return answers;
  }

  #answerOne(probe: Probe, start: number, end: number): ProbeAnswer {
    const { versions } = this.#proof;
    const matches = end > start ? this.#matches(probe, start, end) : [];
    if (this.card.matchedAll(versions)) return { matches, more: false };
    // Saying where its versions lie would let a stranger spell out URL keys, digit by digit.
    let more = (probe.prefix !== '' || this.#isSample) && !this.card.provedAny;
    for (let index = start; index < end && !more; index++) more = !this.card.provedWhole(versions.at(index)!);
    return { matches, more };
  }

  #matches({ level, tree, prefix, tags }: Probe, start: number, end: number): ProbeAnswer['matches'] {
    if (level === 'branch') {
      const position = { level, tree, prefix };
      this.#workLeft -= WORK_PER_TAG;
      return tags[0] === this.#theirTag(position) ? [this.#match(0, position, tree)] : [];
    }
    const expected = this.#expected({ level, prefix, tags }, start, end);
    return tags.flatMap((tag, at) => {
      const position = expected.get(tag);
      return position ? [this.#match(at, position, tree)] : [];
    });
  }

  #match(at: number, position: Position, theirTree: Tree): ProbeAnswer['matches'][number] {
    this.card.credit(this.#proof, position, theirTree);
    const tree =
      position.level === 'branch' ? position.tree : treeOf(this.#proof.versions.at(position.index)!);
    return { at, tree, tag: this.#proof.tag(position, this.#self, this.card.peer) };
  }

  #theirTag(position: Position): string {
    return this.#proof.tag(position, this.card.peer, this.#self);
  }

  /** The tags that a poller with the same bytes would send. Versions and chunks match across the two trees. */
  #expected({ level, prefix, tags }: Omit<Probe, 'tree'>, start: number, end: number): Map<string, Position> {
    const name = `${level} ${prefix}`;
    if (this.#lastBucket?.name === name) return this.#lastBucket.expected;
    const expected = new Map<string, Position>();
    const mostKept = tags.length < LIMITS.tagsPerMessage ? MOST_TAGS_KEPT : MOST_KEPT_FOR_FULL_PROBE;
    let sent: Set<string> | undefined;
    const expect = (position: Position): void => {
      this.#workLeft -= WORK_PER_TAG;
      const tag = this.#theirTag(position);
      if (expected.size < mostKept || (sent ??= new Set(tags)).has(tag)) expected.set(tag, position);
    };
    for (let index = start; index < end; index++) {
      const version = this.#proof.versions.at(index)!;
      if (level === 'version') expect({ level, index });
      else if (version.length > CHUNK_BYTES && !this.card.provedWhole(version)) {
        for (const chunk of chunkNumbers(version.length)) expect({ level: 'chunk', index, chunk });
      }
    }
    if (!sent) this.#lastBucket = { name, expected };
    return expected;
  }
}
