import type { PeerId } from '../../src/audit/messages.ts';
import type { Position, Proof } from '../../src/audit/ports.ts';
import { spanOf, type Held, type Inventory } from '../../src/audit/versions.ts';
import type { Flaw } from './copy.ts';
import { fingerprint, hexOf } from './random.ts';

/**
 * Secrets are fingerprints of what a real pass would have hashed. A flawed chunk or an empty branch is
 * mixed with `noise`, which no other pass has, so it matches nothing.
 */
export class ModelledProof implements Proof {
  readonly versions: readonly Held[];
  readonly revision: number;
  readonly bytesHashed: number;
  readonly #flaws: ReadonlyMap<string, Flaw> | undefined;
  readonly #key: number;
  readonly #noise: number;
  #secrets: number[] | undefined;

  constructor(
    inventory: Inventory & { bytes: number },
    flaws: ReadonlyMap<string, Flaw>,
    nonce: string,
    noise: number,
  ) {
    this.versions = inventory.versions;
    this.revision = inventory.revision;
    this.bytesHashed = inventory.bytes;
    this.#flaws = flaws.size > 0 ? new Map(flaws) : undefined;
    this.#key = fingerprint(nonce);
    this.#noise = noise;
  }

  tag(position: Position, from: PeerId, to: PeerId): string {
    return hexOf(fingerprint(to, fingerprint(from, this.#secretAt(position))));
  }

  #secretAt(position: Position): number {
    const secrets = (this.#secrets ??= this.versions.map((version) => this.#secretOf(version)));
    if (position.level === 'version') return secrets[position.index]!;
    if (position.level === 'chunk') return this.#secretOf(this.versions[position.index]!, position.chunk);
    const { tree, prefix } = position;
    const [start, end] = spanOf(this.versions, prefix);
    // A sum, since nodes come by a URL's versions in different orders.
    let sum: number | undefined;
    for (let index = start; index < end; index++)
      if (this.versions[index]!.current === (tree === 'current'))
        sum = ((sum ?? 0) + secrets[index]!) % 2 ** 52;
    return fingerprint(prefix, fingerprint(tree, sum ?? this.#noise));
  }

  #secretOf({ urlKey, digest }: Held, chunk?: number): number {
    const bad = this.#flaws?.get(digest)?.chunks;
    const isFlawed = bad !== undefined && (chunk === undefined || bad.includes(chunk));
    const secret = fingerprint(digest, fingerprint(urlKey, isFlawed ? this.#noise : this.#key));
    return chunk === undefined ? secret : fingerprint(`/${chunk}`, secret);
  }
}
