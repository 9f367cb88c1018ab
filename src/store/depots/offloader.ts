/** Moves content segments from the home volume to the depots, and copies journals there. */
import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { QuorateError } from '../../errors.ts';
import { Turns } from '../../turns.ts';
import { size } from '../../words.ts';
import type { Archive } from '../archive.ts';
import { mendJournal } from '../fixity.ts';
import type { Happening } from '../happenings.ts';
import { keyOf } from '../names.ts';
import { segmentSizes } from '../segments.ts';
import type { Store } from '../store.ts';
import { copiesOf, deposit, type Copy } from './copying.ts';
import { DepotError, type Depot } from './depot.ts';

export interface Offloaded {
  segments: number;
  bytes: number;
  journals: number;
  /** Segments that were due, but were being written to. */
  busy: number;
}

export interface Round {
  /** An AU that changed before this time is offloaded whole. Of the others, only full segments go. */
  changedBefore: number;
  /** Every AU is looked at, and its journal's copies are read back. */
  isThorough?: boolean;
  signal?: AbortSignal;
  onProgress?: (movedBytes: number) => void;
}

interface Waiting {
  since: number;
  /** Journal copies are read back as often as the AU is polled. */
  wasPolled: boolean;
}

function nothingDone(): Offloaded {
  return { segments: 0, bytes: 0, journals: 0, busy: 0 };
}

export class Offloader {
  /** Why the last round failed, if it did. */
  failure: unknown;
  readonly #store: Store;
  /** By AU key. */
  readonly #waiting = new Map<string, Waiting>();
  readonly #rounds = new Turns(1);
  #hasLookedAtAll = false;

  constructor(store: Store) {
    this.#store = store;
  }

  changed({ rows }: Archive, happenings: Happening[]): void {
    if (this.#store.volume.depots.all.length === 0) return;
    const waiting = this.#waiting.get(rows.auKey) ?? { since: performance.now(), wasPolled: false };
    waiting.wasPolled ||= happenings.some(({ type }) => type === 'poll');
    this.#waiting.set(rows.auKey, waiting);
  }

  round(round: Round): Promise<Offloaded> {
    return this.#rounds.run(() => this.#round(round));
  }

  /** One AU's failure does not hold up the others, unless it is a depot's. */
  async #round(round: Round): Promise<Offloaded> {
    const done = nothingDone();
    if (round.isThorough || !this.#hasLookedAtAll)
      for (const auKey of this.#store.keys())
        this.#waiting.set(auKey, { since: -Infinity, wasPolled: false });
    this.#hasLookedAtAll = true;
    let failure: unknown;
    for (const auKey of Array.from(this.#waiting.keys())) {
      const [archive, waiting] = [this.#store.withKey(auKey), this.#waiting.get(auKey)];
      if (!waiting) continue;
      const isDue = waiting.since < round.changedBefore;
      // Changes from here on wait for their own round.
      if (isDue || !archive) this.#waiting.delete(auKey);
      try {
        if (archive) await this.offload(archive, { ...waiting, isDue }, round, done);
      } catch (error) {
        this.#waiting.set(auKey, waiting);
        failure ??= error;
        // A depot that withholds one object, as from an archive tier, may still take the other AUs'.
        const isDepotAway = error instanceof DepotError && error.key === undefined;
        if (isDepotAway || round.signal?.aborted || this.#store.isClosing) break;
      }
    }
    if (!round.signal?.aborted) this.failure = failure;
    if (failure) throw failure;
    return done;
  }

  /** A segment that cannot be read, or finds no room, does not hold up the AU's others. */
  async offload(
    archive: Archive,
    { isDue, wasPolled }: { isDue: boolean; wasPolled?: boolean },
    round: Omit<Round, 'changedBefore'>,
    done: Offloaded = nothingDone(),
  ): Promise<void> {
    const { segments, facilities } = archive;
    const local = await segmentSizes(segments.folder);
    const content = Object.keys(local).filter(
      (segment) => segment.startsWith('content') && (isDue || local[segment]! >= facilities.sealBytes),
    );
    if (!isDue && content.length === 0) return;
    await facilities.volume.requireAvailable();
    const before = archive.summary.segments;
    const copies = await copiesOf(facilities.volume.depots, segments.folder);
    let failure: unknown;
    const inTurn = (work: (signal: AbortSignal) => Promise<unknown>): Promise<void> =>
      this.#store.upkeep(archive, work, round.signal).catch((error: unknown) => {
        if (error instanceof DepotError) throw error;
        failure ??= error;
      });

    // The journal goes first, so that a depot holds no body that it cannot account for.
    const committed = archive.summary.segments;
    const journals = Object.keys(local).filter(
      (segment) =>
        segment.startsWith('journal') &&
        segment in committed &&
        (round.isThorough ||
          wasPolled ||
          copies.get(segment)?.size !== Math.min(committed[segment]!, local[segment]!)),
    );
    // Otherwise rot would take the place of a good copy.
    if (journals.length > 0) await inTurn((signal) => mendJournal(archive, { signal }));
    if (failure) throw failure;
    for (const segment of journals)
      await inTurn(async (signal) => {
        const copy = copies.get(segment);
        if ((await this.#copy(archive, segment, copy, signal)) > (copy?.size ?? 0)) done.journals++;
      });
    for (const segment of content.sort())
      await inTurn(async (signal) => {
        const bytes = await segments.holding(segment, () =>
          this.#move(archive, segment, copies.get(segment), signal),
        );
        if (bytes === undefined) {
          done.busy++;
          this.changed(archive, []);
        } else if (bytes > 0) {
          done.segments++;
          done.bytes += bytes;
          round.onProgress?.(done.bytes);
        }
      });
    if (failure) throw failure;
    const known = { ...before, ...archive.summary.segments };
    for (const [segment, copy] of copies)
      if (segment.startsWith('content') && copy.size > (known[segment] ?? 0))
        throw new QuorateError(
          'failed',
          `The depot at ${copy.depot.place} has content of ${archive.brief.id} that this home does not know.`,
          'Restart the node, which takes it in. Make sure that no copy of this node uses the same depot.',
        );
  }

  /** Copies what has been committed of a segment, and returns its length. */
  async #copy(
    archive: Archive,
    segment: string,
    copy: Copy | undefined,
    signal: AbortSignal,
  ): Promise<number> {
    const { folder } = archive.segments;
    const file = await stat(join(folder, segment)).catch(() => undefined);
    const length = Math.min(archive.summary.segments[segment] ?? 0, file?.size ?? 0);
    if (length === 0) return 0;
    const depot = await this.#depotFor(segment, length, copy);
    const isMoving = copy !== undefined && copy.depot !== depot;
    // Only a copy that is the start of ours may go. Any other is set aside where it is.
    if (isMoving) await deposit(copy.depot, { folder, segment, length: copy.size }, signal);
    await deposit(depot, { folder, segment, length }, signal);
    if (isMoving)
      await this.#store.volume.requireReadable().then(() => copy.depot.remove(keyOf(folder, segment)));
    return length;
  }

  async #move(
    archive: Archive,
    segment: string,
    copy: Copy | undefined,
    signal: AbortSignal,
  ): Promise<number> {
    const length = await this.#copy(archive, segment, copy, signal);
    if (length === 0) return 0;
    // After a power cut, a start finds what the catalog has forgotten by looking at the home volume.
    await this.#store.syncCatalog();
    // The copy may have gone to an empty mount point.
    await this.#store.volume.requireReadable();
    await rm(join(archive.segments.folder, segment));
    return length;
  }

  /**
   * Content stays with the depot that has an earlier copy, so that readers never meet two. A journal grows for ever,
   * and moves on when its depot is full.
   */
  async #depotFor(segment: string, length: number, copy: Copy | undefined): Promise<Depot> {
    const { depots, floorBytes } = this.#store.volume;
    if (copy && (segment.startsWith('content') || copy.size >= length)) return copy.depot;
    for (const depot of copy ? [copy.depot, ...depots.all] : depots.all)
      if ((await depot.freeBytes()) - length >= floorBytes) return depot;
    if (copy) return copy.depot;
    throw new QuorateError(
      'failed',
      `No depot has room for a segment of ${size(length)} above the floor of ${size(floorBytes)}.`,
      'Add a depot in config.yaml. Until then segments stay on the home volume.',
    );
  }
}
