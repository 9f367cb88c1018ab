import { access, constants, mkdir, mkdtemp, readFile, rm, stat, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, messageOf, QuorateError } from '../errors.ts';
import { namesIn, writeFileDurably } from '../files.ts';
import type { Archive } from './archive.ts';
import { bufferOf } from './chunk-buffers.ts';
import type { DepotError } from './depots/depot.ts';
import { Depots } from './depots/depots.ts';
import { FORMAT, keyOf, VOLUME_MARKER as MARKER } from './names.ts';
import { readOpen } from './open-files.ts';

/** An opening stops all work, so a segment that failed in one is not tried more often than this. */
const RETRY_SEGMENT_MS = 60_000;
/** What has a name that starts so in `scratch` is its maker's to delete. */
export const LASTING_SCRATCH = 'pending-';

/**
 * The home volume, where all segments are written, with the depots behind it. Its marker tells a disk that is not
 * mounted from one that lost files.
 */
export class Volume {
  readonly path: string;
  /** For temporary files, which may be as large as any resource. */
  readonly scratch: string;
  /** It was away when the store was opened, or is now another one. The store must be opened again before it is used. */
  isStrange = false;
  /** Set if the volume was empty at the opening while a depot was away, so that nothing is known of any AU. */
  awaitedDepots: DepotError | undefined;
  /** By AU key, why the opening could not index all of an AU. Until the next opening, it is not judged. */
  readonly unindexed = new Map<string, DepotError>();
  /** Content segments of which a depot that was away at the opening may have more. Nothing is appended to them. */
  readonly closedSegments = new Set<string>();
  readonly depots: Depots;
  readonly floorBytes: number;
  /** Told when an AU could not be read or written. It must not throw. */
  onFault: (archive: Archive, error: unknown) => void = () => {};
  #marker: string | undefined;
  #triedSegmentsAt = performance.now();

  constructor(path: string, minFreeBytes: number, depots: Depots = new Depots()) {
    this.depots = depots;
    this.path = path;
    this.scratch = join(path, 'scratch');
    this.floorBytes = minFreeBytes;
  }

  static async create(path: string): Promise<void> {
    await mkdir(path, { recursive: true, mode: 0o700 });
    await writeFileDurably(join(path, MARKER), `${FORMAT}\n`);
  }

  /** Takes the volume that is there now, if any, for the one that the catalog describes. */
  async adopt(): Promise<void> {
    this.#marker = await this.#markerNow();
    this.isStrange = this.#marker === undefined;
  }

  /** Whether every segment can be read. */
  async isAvailable(): Promise<boolean> {
    return (await this.isHomeAvailable()) && this.unindexed.size === 0 && this.depots.seemAvailable();
  }

  /** A depot that is away, or else what one did not give at the opening. */
  async depotProblem(): Promise<DepotError | undefined> {
    return (await this.depots.outage())?.problem ?? this.unindexed.values().next().value;
  }

  /** What keeps part of this AU out of reach: it has a content segment that only a depot which is away can hold. */
  async outageOf({ rows, segments, summary }: Archive): Promise<DepotError | undefined> {
    const outage = await this.depots.outage();
    const unindexed = this.unindexed.get(rows.auKey);
    if (!outage || unindexed) return unindexed;
    const elsewhere = Object.keys(summary.segments).filter(
      (segment) => segment.startsWith('content') && !outage.keys.has(keyOf(segments.folder, segment)),
    );
    const atHome = new Set(elsewhere.length > 0 ? await namesIn(segments.folder).catch(() => []) : []);
    return elsewhere.every((segment) => atHome.has(segment)) ? undefined : outage.problem;
  }

  /** For work that reads all of one AU. */
  async requireWithinReach(archive: Archive): Promise<void> {
    await this.requireAvailable();
    // A depot that hangs makes a survey slow, and an AU that does not need it must not wait for that.
    if (!this.depots.isInUse || ((await this.depots.outage()) && !(await this.outageOf(archive)))) return;
    await this.depots.survey();
    const problem = await this.outageOf(archive);
    if (problem) throw problem;
  }

  requireIndexed(auKey: string): void {
    const problem = this.unindexed.get(auKey);
    if (problem) throw problem;
  }

  /** Undefined if the segment is lost. Fewer bytes come if it ends too soon. */
  async read(
    folder: string,
    segment: string,
    offset: number,
    length: number,
    wasReadLately: boolean = false,
  ): Promise<Buffer | undefined> {
    try {
      return await readOpen(`${folder}/${segment}`, offset, bufferOf(length), wasReadLately);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
      const key = keyOf(folder, segment);
      return this.depots.withHolder(key, (depot) => depot.read(key, offset, length));
    }
  }

  async isHomeAvailable(): Promise<boolean> {
    const marker = await this.#markerNow();
    if (marker === undefined) return false;
    this.isStrange ||= marker !== (this.#marker ?? marker);
    return !this.isStrange;
  }

  /** Why nothing can be written, as on a disk that the system has made read-only after an error. */
  writeProblem(): Promise<string | undefined> {
    return access(this.path, constants.W_OK).then(
      () => undefined,
      (error: unknown) => `The volume cannot be written to, so nothing can be repaired: ${messageOf(error)}.`,
    );
  }

  async isMounted(): Promise<boolean> {
    return (await this.#markerNow()) !== undefined;
  }

  /** Whether something that the opening lacked is there now, so that the store should be opened again. */
  async isBack(): Promise<boolean> {
    if (this.isStrange)
      return (await this.isMounted()) && (!this.awaitedDepots || this.depots.isOver(this.awaitedDepots));
    const triesSegments = performance.now() > this.#triedSegmentsAt + RETRY_SEGMENT_MS;
    if (triesSegments) this.#triedSegmentsAt = performance.now();
    for (const problem of new Set(this.unindexed.values()))
      if ((problem.key === undefined || triesSegments) && (await this.depots.isOver(problem))) return true;
    return false;
  }

  /** Differs for the marker of another disk. */
  async #markerNow(): Promise<string | undefined> {
    const file = await stat(join(this.path, MARKER)).catch(() => undefined);
    return file && `${file.dev} ${file.ino} ${file.birthtimeMs}`;
  }

  /** For writing, which goes on while a depot is away. */
  async requireAvailable(): Promise<void> {
    if (await this.isHomeAvailable()) return;
    if (this.awaitedDepots) throw this.awaitedDepots;
    throw new QuorateError(
      'unavailable',
      `The volume ${this.path} is unavailable: its marker file ${MARKER} is not there.`,
      'Mount the disk. If it is lost for good, create an empty file of that name, and poll each AU to restore it.',
    );
  }

  /** For work that moves or deletes segments, of which any depot may have a copy. */
  async requireReadable(): Promise<void> {
    await this.requireAvailable();
    await this.depots.requireAvailable();
  }

  async requireKnownFormat(): Promise<void> {
    const format = (await readFile(join(this.path, MARKER), 'utf8')).trim();
    if (/^quorate-\d+$/.test(format) && format !== FORMAT) {
      throw new QuorateError(
        'failed',
        `The volume ${this.path} has the format ${format}, not ${FORMAT}.`,
        'Upgrade Quorate.',
      );
    }
  }

  /** Deletes what an earlier run left, but for work that goes on after a restart. */
  async clearScratch(): Promise<void> {
    for (const name of await namesIn(this.scratch))
      if (!name.startsWith(LASTING_SCRATCH))
        await rm(join(this.scratch, name), { recursive: true, force: true });
  }

  /** Lends an empty folder. */
  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    await this.requireAvailable();
    await mkdir(this.scratch, { recursive: true });
    const folder = await mkdtemp(join(this.scratch, 'work-'));
    try {
      return await work(folder);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  async space(): Promise<{ freeBytes: number; totalBytes: number; floorBytes: number }> {
    const { bavail, blocks, bsize } = await statfs(this.path);
    return { freeBytes: bavail * bsize, totalBytes: blocks * bsize, floorBytes: this.floorBytes };
  }

  /** Only collection asks: the space below the floor is kept for repairs. */
  async requireRoom(): Promise<void> {
    const { freeBytes } = await this.space();
    if (freeBytes >= this.floorBytes) return;
    const mebibytes = (bytes: number): number => Math.floor(bytes / 2 ** 20);
    throw new QuorateError(
      'failed',
      `Collection stopped: ${this.path} has ${mebibytes(freeBytes)} MiB free, below the floor of ${mebibytes(this.floorBytes)} MiB.`,
      'Free some space, or lower minFreeMiB in config.yaml, and sync again.',
    );
  }
}
