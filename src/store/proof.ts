/** The hash pass of a poll, and the tags that come of it. docs/protocol.md defines both. */
import { createHash, createHmac, hash, randomFillSync } from 'node:crypto';
import type { PeerId, Tree } from '../audit/messages.ts';
import { pagesOf } from '../audit/packing.ts';
import type { Position, Proof } from '../audit/ports.ts';
import { CHUNK_BYTES, chunkCount, spanOf, type Inventory, type Versions } from '../audit/versions.ts';
import type { Archive } from './archive.ts';
import { checkChosen, damagedBodiesOf } from './fixity.ts';
import { UNREADABLE } from './hash-tasks.ts';
import type { PassOptions } from './hashers.ts';
import { DIGEST_BYTES, planSweep } from './sweep.ts';

const SECRET_BYTES = 32;
const TAG_DIGITS = 32;
const ROWS_PER_READ = 1000;

export async function prove(
  archive: Archive,
  nonce: string,
  { only, ...options }: Omit<PassOptions, 'nonce'> & { only?: Versions },
): Promise<Proof> {
  const { signal, forPeer } = options;
  const { inventory, sweep } = await planSweep(archive, { only, signal }, 1, ({ sha256 }) => [sha256]);
  const { versions } = inventory;
  // Each version's secret takes the place of its body's digest.
  const trees = new Trees(inventory, sweep.sha256s);
  const sha256At = (index: number): string =>
    sweep.sha256s.toString('hex', index * DIGEST_BYTES, (index + 1) * DIGEST_BYTES);
  const damaged = await damagedBodiesOf(archive);
  const isFaulty = new Uint8Array(versions.length);
  const empty: number[] = [];
  const doubtful: { index: number; sha256: string; leaves: Buffer }[] = [];
  trees.bytesHashed = await sweep.run(archive, { ...options, nonce }, (index, chunks) => {
    const { length } = versions.at(index)!;
    if (length === 0) empty.push(index);
    const count = chunkCount(length);
    const isSound = chunks?.faults.length === count && chunks.faults.every((fault) => fault === 0);
    if (isSound && !(damaged.size > 0 && damaged.has(sha256At(index))))
      return trees.setLeaves(index, chunks.digests);
    isFaulty[index] = 1;
    // Any fixed stand-in for unread bytes could be "proved" by a peer that has nothing.
    const leaves = randomFillSync(Buffer.allocUnsafe(count * SECRET_BYTES));
    for (let chunk = 0, at = 0; chunk < count; chunk++, at += SECRET_BYTES)
      if ((chunks?.faults[chunk] ?? UNREADABLE) !== UNREADABLE)
        chunks!.digests.copy(leaves, at, at, at + SECRET_BYTES);
    if (chunks?.faults.some((fault) => fault !== UNREADABLE))
      doubtful.push({ index, sha256: sha256At(index), leaves });
    else trees.setLeaves(index, leaves);
  });
  if (isFaulty.includes(1))
    await checkChosen(
      archive,
      versions.filter((_, index) => isFaulty[index] === 1),
      { signal, forPeer },
    );
  // So could damaged bytes, which are often zeros.
  for (const page of pagesOf(doubtful, ROWS_PER_READ)) {
    const damage = await archive.rows.get(
      'damage',
      page.map(({ sha256 }) => sha256),
    );
    page.forEach(({ index, leaves }, at) => {
      for (const chunk of damage[at]?.chunks ?? [])
        randomFillSync(leaves, chunk * SECRET_BYTES, SECRET_BYTES);
      trees.setLeaves(index, leaves);
    });
  }
  // All that an empty version can give away is its URL, so only a peer that knows the URL may prove it.
  for (const page of pagesOf(empty, ROWS_PER_READ)) {
    const rows = await archive.rows.get(
      'url',
      page.map((index) => versions.at(index)!.urlKey),
    );
    page.forEach((index, at) => {
      if (!isFaulty[index])
        trees.setLeaves(index, hash('sha256', `quorate empty\n${nonce}\n${rows[at]!.url}`, 'buffer'));
    });
  }
  return trees;
}

/** Holds the secrets. Only tags leave it. */
export class Trees implements Proof {
  readonly versions: Versions;
  readonly revision: number;
  bytesHashed = 0;
  /** By index. Only a version of several chunks is ever compared chunk by chunk. */
  readonly #leaves = new Map<number, string>();
  readonly #versionSecrets: Buffer;
  readonly #branchSecrets = new Map<string, Buffer>();

  /** `room` has 32 bytes for each version. Every version must be given its leaves before a tag is asked for. */
  constructor({ versions, revision }: Inventory, room: Buffer) {
    this.versions = versions;
    this.revision = revision;
    this.#versionSecrets = room;
  }

  setLeaves(index: number, leaves: Buffer): void {
    const { urlKey, digest, length } = this.versions.at(index)!;
    const leafText = leaves.toString('hex');
    if (length > CHUNK_BYTES) this.#leaves.set(index, leafText);
    const secret = hash('sha256', `quorate whole\n${urlKey}\n${digest}\n${leafText}`, 'binary');
    this.#versionSecrets.write(secret, index * SECRET_BYTES, 'binary');
  }

  tag(position: Position, from: PeerId, to: PeerId): string {
    const [secret, path] = this.#secretAt(position);
    return createHmac('sha256', secret)
      .update(`quorate tag\n${from}\n${to}\n${path}`)
      .digest('hex')
      .slice(0, TAG_DIGITS);
  }

  #secretAt(position: Position): [Buffer, string] {
    if (position.level === 'branch') {
      const path = `${position.tree}/${position.prefix}`;
      if (!this.#branchSecrets.has(path))
        this.#branchSecrets.set(path, this.#branchSecret(position.tree, position.prefix));
      return [this.#branchSecrets.get(path)!, path];
    }
    const { index } = position;
    const { urlKey, digest } = this.versions.at(index)!;
    if (position.level === 'version') return [this.#versionSecret(index), `${urlKey}/${digest}`];
    const leaf = this.#leaves
      .get(index)!
      .slice(2 * SECRET_BYTES * position.chunk, 2 * SECRET_BYTES * (position.chunk + 1));
    const text = `quorate chunk\n${urlKey}\n${digest}\n${position.chunk}\n${leaf}`;
    return [hash('sha256', text, 'buffer'), `${urlKey}/${digest}/${position.chunk}`];
  }

  #branchSecret(tree: Tree, prefix: string): Buffer {
    const { versions } = this;
    const [start, end] = spanOf(versions, prefix);
    const secret = createHash('sha256').update(`quorate branch\n${tree}\n${prefix}\n`);
    let isEmpty = true;
    const add = (first: number, past: number): void => {
      isEmpty = false;
      secret.update(this.#versionSecrets.subarray(first * SECRET_BYTES, past * SECRET_BYTES));
    };
    const isMember = (index: number): boolean => versions.at(index)!.current === (tree === 'current');
    for (let index = start; index < end;) {
      const first = index++;
      if (!isMember(first)) continue;
      if (tree === 'current') {
        // Most members are neighbours, whose secrets lie in one run.
        while (index < end && isMember(index)) index++;
        add(first, index);
        continue;
      }
      // Nodes come by a URL's versions in different orders.
      const { urlKey } = versions.at(first)!;
      const members = [first];
      for (; versions.at(index)?.urlKey === urlKey; index++) if (isMember(index)) members.push(index);
      members.sort((a, b) => (versions.at(a)!.digest < versions.at(b)!.digest ? -1 : 1));
      for (const member of members) add(member, member + 1);
    }
    // An empty branch proves nothing.
    return isEmpty ? randomFillSync(Buffer.alloc(SECRET_BYTES)) : secret.digest();
  }

  #versionSecret(index: number): Buffer {
    return this.#versionSecrets.subarray(index * SECRET_BYTES, (index + 1) * SECRET_BYTES);
  }
}
