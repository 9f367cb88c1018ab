import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { inParallel } from '../audit/packing.ts';
import { QuorateError } from '../errors.ts';
import { written } from '../level-writes.ts';
import { Throttle } from '../throttle.ts';
import { Turns } from '../turns.ts';
import { Archive, type Facilities } from './archive.ts';
import { rotAtOpening, watchForRot } from './catalog-files.ts';
import { writeBufferFor } from './catalog-limits.ts';
import { Catalog, CorruptCatalogError, type Rows } from './catalog.ts';
import { DepotError } from './depots/depot.ts';
import { Depots, type DepotOptions, type Outage } from './depots/depots.ts';
import { Offloader } from './depots/offloader.ts';
import { mendJournal } from './fixity.ts';
import type { Happening } from './happenings.ts';
import { Hashers } from './hashers.ts';
import { layDownJournal } from './journal-files.ts';
import type { Definition, Signer } from './journal.ts';
import { AU_KEY_DIGITS, auKeyIn, auKeyOf, folderNameOf, isSegmentKey } from './names.ts';
import { Purges } from './purges.ts';
import { replay, type Replayed } from './replay.ts';
import { blankSummary, LAYOUT } from './rows.ts';
import type { Identity, SegmentLengths } from './segments.ts';
import { Volume } from './volume.ts';

const SEAL_BYTES = 1024 * 1024 * 1024;
const REPLAYS_AT_ONCE = 8;

export interface StoreOptions {
  catalogPath: string;
  volumePath: string;
  minFreeBytes: number;
  sealBytes?: number;
  depots?: DepotOptions;
  signer: Signer;
  /** For polls, and for repairs that peers ask for. */
  diskRate?: Throttle;
  /** Throws the catalog away and builds it again. */
  reindex?: boolean;
  /** Told when a catalog that opened well turns out to be corrupt. */
  onCorrupt?: (error: CorruptCatalogError) => void;
  /** Awaited before a corrupt catalog is put aside, since it may be all that knows of an AU whose segments are lost. */
  beforeLosingCatalog?: () => Promise<void>;
}

export interface Opening extends Replayed {
  /** Why the catalog was rebuilt without being asked, if it was. */
  corruption?: string;
  /** Journal entries that were written again from the old catalog. */
  restoredEntries: number;
}

function outageIn(error: unknown): DepotError {
  if (error instanceof DepotError) return error;
  throw error;
}

/** All of a node's AUs. The caller makes sure that no other process has them open. */
export class Store {
  readonly opening: Opening = {
    records: 0,
    salvaged: 0,
    lostEntries: 0,
    rottenStretches: 0,
    darkened: 0,
    restoredEntries: 0,
  };
  readonly volume: Volume;
  readonly offloader = new Offloader(this);
  readonly purges: Purges;
  /** The damage that was found before anyone could be listening. */
  readonly foundAtOpening: { id: string; happenings: Happening[] }[] = [];
  /** Told when an AU that is here has changed or been removed. */
  onChange: Facilities['onChange'] = ({ summary: { id } }, happenings) => {
    if (happenings.some(({ type }) => type === 'damage')) this.foundAtOpening.push({ id, happenings });
  };
  readonly #options: StoreOptions;
  readonly #facilities: Facilities;
  readonly #archives = new Map<string, Archive>();
  readonly #upkeep = new Turns(1);
  readonly #closing = new AbortController();
  #catalog: Catalog;

  private constructor(options: StoreOptions) {
    this.#options = options;
    this.volume = new Volume(options.volumePath, options.minFreeBytes, new Depots(options.depots));
    this.purges = new Purges(this.volume, (auKey) =>
      this.#catalog
        .of(auKey)
        .clear()
        .then(() => this.syncCatalog()),
    );
    this.#facilities = {
      volume: this.volume,
      hashers: new Hashers(options.diskRate ?? new Throttle(), this.volume.depots),
      signer: options.signer,
      sealBytes: options.sealBytes ?? SEAL_BYTES,
      onChange: (archive, happenings) => {
        if (!this.#isHere(archive) || !archive.brief.id) return;
        this.offloader.changed(archive, happenings);
        this.onChange(archive, happenings);
      },
    };
    this.#catalog = new Catalog(options.catalogPath, writeBufferFor(options.volumePath));
  }

  static async open(options: StoreOptions): Promise<Store> {
    const store = new Store(options);
    try {
      await store.#open();
      return store;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  /** The AUs that have not been removed. */
  archives(): Archive[] {
    return [...this.#archives.values()].filter(({ brief }) => brief.id && !brief.removed);
  }

  archive(id: string): Archive | undefined {
    const archive = this.evenRemoved(id);
    return archive?.brief.removed ? undefined : archive;
  }

  evenRemoved(id: string): Archive | undefined {
    return this.withKey(auKeyOf(id));
  }

  withKey(auKey: string): Archive | undefined {
    const archive = this.#archives.get(auKey);
    return archive?.brief.id ? archive : undefined;
  }

  /** Of removed AUs too. */
  keys(): Iterable<string> {
    return this.#archives.keys();
  }

  get isClosing(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Moving, rewriting and deleting segments take turns. The work is left out if the AU has been purged meanwhile. */
  upkeep(
    archive: Archive,
    work: (signal: AbortSignal) => Promise<unknown>,
    signal?: AbortSignal,
  ): Promise<void> {
    return this.#upkeep.run(async () => {
      const either = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
      either.throwIfAborted();
      if (this.#isHere(archive)) await work(either);
    });
  }

  /** Commits are not synced, since a start finds them again in the segments. So call it before one of those goes. */
  async syncCatalog(): Promise<void> {
    const { db } = this.#catalog;
    await this.#catalog.guarded(written(db, () => db.del('sync', { sync: true })));
  }

  /** The rows that span all AUs. */
  get rows(): Rows {
    return this.#catalog.of('');
  }

  async define(definition: Definition): Promise<Archive> {
    await this.volume.requireAvailable();
    const auKey = auKeyOf(definition.id);
    if (!this.#archives.has(auKey)) await this.#makeWayFor(definition.id);
    const archive =
      this.#archives.get(auKey) ??
      this.#adopt(auKey, folderNameOf(definition.id), { ...blankSummary(), indexed: true });
    // A purge that was cut short may have left rows behind.
    if (archive.summary.seq === 0) await archive.rows.clear();
    await archive.record([{ type: 'define', at: Date.now(), ...definition }]);
    return archive;
  }

  /** Takes in the journal of an AU that is not here. It is then dark, and every body that it names is known damage. */
  async restoreJournal(
    identity: Identity,
    entries: AsyncIterable<{ seq: number; text: string }>,
  ): Promise<Archive> {
    await this.volume.requireAvailable();
    await this.#makeWayFor(identity.id);
    const auKey = auKeyOf(identity.id);
    const archive = new Archive(
      this.#facilities,
      folderNameOf(identity.id),
      this.#catalog.of(auKey),
      blankSummary(),
    );
    await layDownJournal(archive.segments.folder, identity, entries);
    await archive.rows.clear();
    await replay(archive);
    // Only now: a vote must not add to the journal while it is being replayed.
    this.#archives.set(auKey, archive);
    this.#facilities.onChange(archive, []);
    return archive;
  }

  /** Deletes a removed AU's segments for good. `purges.retained` then says what a depot has kept. */
  purge(archive: Archive): Promise<void> {
    return this.upkeep(archive, async () => {
      await this.volume.requireReadable();
      this.#archives.delete(archive.rows.auKey);
      this.volume.unindexed.delete(archive.rows.auKey);
      await archive.close();
      await this.purges.run(archive.segments.folder, archive.brief.id);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(new QuorateError('unavailable', 'The store has been closed.', 'Try again.'));
    await this.volume.depots.close();
    await this.#upkeep.run(async () => {});
    for (const archive of this.#archives.values()) await archive.close();
    await this.#facilities.hashers.close();
    await this.#catalog.db.close();
    this.#archives.clear();
  }

  #isHere(archive: Archive): boolean {
    return this.#archives.get(archive.rows.auKey) === archive;
  }

  async #makeWayFor(id: string): Promise<void> {
    this.volume.requireIndexed(auKeyOf(id));
    await this.purges.makeWayFor(id);
  }

  async #open(): Promise<void> {
    const { reindex, onCorrupt, catalogPath } = this.#options;
    if (reindex) await this.volume.requireReadable();
    await this.volume.clearScratch();
    let isOutdated = false;
    try {
      const rot = await rotAtOpening(catalogPath);
      isOutdated = await this.#load();
      if (rot) throw this.#catalog.corrupt(rot);
      if (!isOutdated) await this.#catchUp();
    } catch (error) {
      this.#noteCorruption(error);
    }
    if (reindex || isOutdated || this.opening.corruption) await this.#rebuild();
    if (onCorrupt) this.#catalog.onCorrupt = onCorrupt;
    watchForRot(catalogPath, (rot) => this.#catalog.corrupt(rot), this.#closing.signal);
  }

  /** Returns whether the catalog is of another layout. */
  async #load(): Promise<boolean> {
    await this.#catalog.open();
    let isOutdated = false;
    for await (const page of this.rows.pages('summary')) {
      // A rebuild that was cut short starts again.
      for (const [auKey, summary] of page.filter(([, { indexed }]) => indexed)) {
        isOutdated ||= summary.layout !== LAYOUT;
        this.#adopt(auKey, folderNameOf(summary.id), summary);
      }
    }
    return isOutdated;
  }

  #noteCorruption(error: unknown): void {
    if (!(error instanceof CorruptCatalogError)) throw error;
    this.opening.corruption = error.message;
  }

  /** The old catalog may hold the last copy of journal entries whose segment is lost. */
  async #saveJournals(): Promise<void> {
    for (const archive of this.#archives.values()) {
      try {
        if (archive.summary.indexed) this.opening.restoredEntries += await mendJournal(archive);
      } catch (error) {
        this.#noteCorruption(error);
      }
    }
  }

  async #rebuild(): Promise<void> {
    const { catalogPath } = this.#options;
    await this.volume.requireAvailable();
    await this.#saveJournals();
    if (this.opening.corruption) await this.#options.beforeLosingCatalog?.();
    await this.#catalog.db.close();
    const old = `${catalogPath}.${this.opening.corruption ? 'corrupt' : 'old'}`;
    await rm(old, { recursive: true, force: true });
    await rename(catalogPath, old);
    this.#archives.clear();
    Object.assign(this.opening, { records: 0, lostEntries: 0, rottenStretches: 0 });
    this.#catalog = new Catalog(catalogPath, writeBufferFor(this.#options.volumePath));
    await this.#catalog.open();
    await this.#catchUp();
    // A catalog that could not be read through may hold journal entries that exist nowhere else.
    if (!this.opening.corruption) await rm(old, { recursive: true });
  }

  async #catchUp(): Promise<void> {
    await this.volume.adopt();
    if (this.volume.isStrange) return;
    await this.volume.requireKnownFormat();
    this.volume.unindexed.clear();
    await this.#replayAll();
  }

  /** The keys of the AUs of which depots have more than the catalog knows, as in a home that comes from a backup. */
  async #behindDepots(): Promise<Set<string>> {
    await this.volume.depots.requireAvailable();
    const purged = new Set(await this.purges.unfinished());
    const behind = new Map<string, string>();
    let last: { folder: string; known?: SegmentLengths } | undefined;
    for await (const { key, size } of this.volume.depots.list()) {
      if (!isSegmentKey(key) || purged.has(dirname(key))) continue;
      const [folder, auKey] = [dirname(key), auKeyIn(dirname(key))!];
      if (last?.folder !== folder) last = { folder, known: this.#archives.get(auKey)?.summary.segments };
      if (size > (last.known?.[basename(key)] ?? 0)) behind.set(auKey, folder);
    }
    // An empty folder makes a start look for its AU in the depots, however often it is cut short.
    for (const [auKey, folder] of behind)
      if (!this.#archives.has(auKey))
        await mkdir(join(this.volume.path, folder), { recursive: true, mode: 0o700 });
    return new Set(behind.keys());
  }

  async #replayAll(): Promise<void> {
    for (const name of await this.purges.unfinished()) {
      this.#archives.delete(auKeyIn(name)!);
      // A depot's part of it can wait for `reclaim`.
      if (!(await this.purges.retained(name))) await this.purges.finish(name).catch(outageIn);
    }
    await this.#requireAllCommits();
    const found = await this.#behindDepots().catch(outageIn);
    const behind = found instanceof Set ? found : undefined;
    const outage = found instanceof Set ? undefined : await this.#outageFrom(found);
    for (const name of await readdir(this.volume.path)) {
      const auKey = auKeyIn(name);
      if (auKey && !this.#archives.has(auKey)) await this.#adopt(auKey, name, blankSummary()).rows.clear();
    }
    if (outage && this.#archives.size === 0) {
      this.volume.isStrange = true;
      this.volume.awaitedDepots = outage.problem;
    }
    await inParallel([...this.#archives.values()], REPLAYS_AT_ONCE, async (archive) => {
      const { auKey } = archive.rows;
      const replayed = await replay(archive, { isBehind: behind?.has(auKey), outage }).catch(outageIn);
      if (replayed instanceof DepotError) {
        this.volume.unindexed.set(auKey, replayed);
        // With part of its journal it might be open to readers, though it was closed since.
        if (!archive.summary.indexed) this.#archives.delete(auKey);
        return;
      }
      for (const count of Object.keys(replayed) as (keyof Replayed)[]) this.opening[count] += replayed[count];
      const { id } = archive.brief;
      if (!id) this.#archives.delete(auKey);
      else if (archive.segments.folder !== join(this.volume.path, folderNameOf(id))) {
        await archive.rows.clear();
        const cause = `The folder ${archive.segments.folder} holds the AU ${id} under another name.`;
        throw new QuorateError(
          'failed',
          cause,
          `Rename it to ${folderNameOf(id)}, or move it out of the volume.`,
        );
      }
    });
  }

  /** A depot may give its marker, and still fail to be listed. */
  async #outageFrom(problem: DepotError): Promise<Pick<Outage, 'problem' | 'list'>> {
    return (await this.volume.depots.outage()) ?? { problem, list: async function* () {} };
  }

  /** As each poll does for its AU, but in one pass: an iterator holds much native memory until it is collected. */
  async #requireAllCommits(): Promise<void> {
    const counts = new Map<Archive | undefined, number>();
    for await (const page of this.rows.pages('entryPlace')) {
      for (const [key] of page) {
        const archive = this.#archives.get(key.slice(0, AU_KEY_DIGITS));
        counts.set(archive, (counts.get(archive) ?? 0) + 1);
      }
    }
    for (const archive of this.#archives.values())
      if ((counts.get(archive) ?? 0) !== archive.summary.entries)
        throw this.#catalog.corrupt('commits are missing');
  }

  #adopt(auKey: string, folderName: string, summary: Archive['summary']): Archive {
    const archive = new Archive(this.#facilities, folderName, this.#catalog.of(auKey), summary);
    this.#archives.set(auKey, archive);
    return archive;
  }
}
