/**
 * Keeps a copy of a home away from what its original holds. A copy has the same key, links and settings, so only a
 * record of where the home was can tell it from a home that has been moved or restored.
 */
import { realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { QuorateError } from '../../errors.ts';
import { fileIdOf, isWithin, namesIn } from '../../files.ts';
import { DepotError, theDepot, type Depot } from '../../store/depots/depot.ts';
import { VOLUME_MARKER } from '../../store/names.ts';
import { TENANCY_RECORD, type Home } from '../home.ts';
import {
  fateOf,
  lastingIdOf,
  parseRecord,
  recordIn,
  RETIRE,
  tenantIn,
  textOf,
  writeRecord,
  type Tenant,
  type TenancyRecord,
} from './record.ts';

const MAX_RECORD_BYTES = 16 * 1024;
const START_IT = 'If the node is to live in this home, run `quorate start` in it once.';

interface Refusal {
  problem: string;
  remedy: string;
}

export class Tenancy {
  readonly #home: Home;
  readonly #self: Tenant;
  /** Depots are surveyed often, and must not be held up each time by a write that fails. */
  readonly #unwritable = new WeakSet<Depot>();
  /** Outer folders and depots that note no home, and that this one was in too much doubt to claim. */
  readonly #unclaimed = new Set<string>();
  /** Why this home may not be the node's own, until it has been started. */
  #doubt: string | undefined;

  private constructor(home: Home, self: Tenant, doubt: string | undefined) {
    this.#home = home;
    this.#self = self;
    this.#doubt = doubt;
  }

  /** It changes nothing, and throws for a home that shares folders or files with another. */
  static async read(home: Home, node: string): Promise<Tenancy> {
    const record = await recordIn(home.dir);
    const fate = record && (await fateOf(record, home));
    let doubt: string | undefined;
    if (!record) doubt = 'This home has not been started by this version, and may be a copy';
    else if (fate === 'beside' || fate === 'unseen') doubt = `This home is a copy of ${nameOf(record)}`;
    const tenancy = new Tenancy(home, await tenantIn(home, node), doubt);
    if (fate === 'beside') await requireOwnFiles(home, record!);
    await tenancy.#ownOuterFolders();
    return tenancy;
  }

  /** Peers would take what a copy says, such as that an AU was removed, for the word of the original. */
  requireOwnVoice(): void {
    if (this.#doubt)
      throw new QuorateError(
        'conflict',
        `${this.#doubt}, so it does not speak to the other members.`,
        START_IT,
      );
  }

  /** Before any change. A place that notes no home may be the original's, so a copy only reads it. */
  requireOwnPlaces(): void {
    const [place] = this.#unclaimed;
    if (place)
      throw new QuorateError(
        'conflict',
        `${this.#doubt}, so it changes nothing while it uses ${place}.`,
        START_IT,
      );
  }

  /** For the process that has the home's lock. A copy that is started is the node from then on. */
  async settle({ isStart }: { isStart: boolean }): Promise<void> {
    if (isStart) this.#doubt = undefined;
    const record = await recordIn(this.#home.dir);
    if (!this.#doubt && !this.#isCurrent(record)) {
      const tookOverAt = record?.homeId === this.#self.homeId ? record.tookOverAt : undefined;
      await writeRecord(this.#home.dir, { ...this.#self, since: Date.now(), tookOverAt }).catch(
        ignoreFullDisk,
      );
    }
    await this.claimOuterFolders();
  }

  /** Call it again when a volume has come back. */
  async claimOuterFolders(): Promise<void> {
    for (const folder of await this.#ownOuterFolders()) {
      const claim = await this.#claimOn({ place: folder, path: folder }, await recordIn(folder));
      if (claim) await writeRecord(folder, claim).catch(ignoreFullDisk);
    }
  }

  /** A depot that another home uses is unavailable to this one. */
  async claimDepot(depot: Depot): Promise<void> {
    const record = parseRecord(await depot.read(TENANCY_RECORD, 0, MAX_RECORD_BYTES));
    const refusal = await this.#refusalOf(depot.path, record);
    if (refusal)
      throw new DepotError(`${theDepot(depot)} is unavailable: ${refusal.problem}.`, refusal.remedy);
    const claim = await this.#claimOn(depot, record);
    if (!claim || this.#unwritable.has(depot)) return;
    const bytes = Buffer.from(textOf(claim));
    await depot
      .put(TENANCY_RECORD, bytes.length, () => Promise.resolve(bytes))
      .catch(() => this.#unwritable.add(depot));
  }

  /** The home's folders that are links or mounts, and so may be another home's too. It throws if one is. */
  async #ownOuterFolders(): Promise<string[]> {
    const { dir, volume, catalog, state, changes, keptJournals } = this.#home;
    const folders: string[] = [];
    for (const path of [volume, catalog, state, changes, keptJournals]) {
      // An empty folder may be where a disk is yet to be mounted.
      if ((await namesIn(path).catch(() => [])).length === 0) continue;
      const folder = await realpath(path);
      if (isWithin(folder, this.#self.home) && (await stat(folder)).dev === (await stat(dir)).dev) continue;
      const refusal = await this.#refusalOf(folder, await recordIn(folder));
      if (refusal)
        throw new QuorateError(
          'conflict',
          `${path} leads to ${folder}, but ${refusal.problem}.`,
          refusal.remedy,
        );
      folders.push(folder);
    }
    return folders;
  }

  /** A record that was copied along with its folder says nothing of the new folder. */
  async #refusalOf(
    folder: string | undefined,
    record: TenancyRecord | undefined,
  ): Promise<Refusal | undefined> {
    if (!record) return undefined;
    const fate = await fateOf(record, this.#home);
    const problem = `the home ${nameOf(record)} uses it`;
    if (fate === 'beside') {
      const isShared =
        !folder || !record.folder || (await fileIdOf(folder)) === (await fileIdOf(record.folder));
      return isShared
        ? { problem, remedy: `A copy of a home needs storage of its own. ${RETIRE}` }
        : undefined;
    }
    if (fate !== 'unseen' || (folder && record.folderId !== (await lastingIdOf(folder)))) return undefined;
    const own = await recordIn(this.#home.dir);
    if (own?.homeId === this.#self.homeId && record.since < (own.tookOverAt ?? 0)) return undefined;
    return {
      problem,
      remedy: 'If that home is gone for good, and this one takes its place, run `quorate take-over`.',
    };
  }

  /** The record to write, unless it is there already, or would lock the original out. */
  async #claimOn(
    { place, path }: Pick<Depot, 'place' | 'path'>,
    record: TenancyRecord | undefined,
  ): Promise<TenancyRecord | undefined> {
    if (this.#doubt) {
      if (!record) this.#unclaimed.add(place);
      return undefined;
    }
    const [folder, folderId] = path ? await Promise.all([realpath(path), lastingIdOf(path)]) : [];
    if (this.#isCurrent(record) && record?.folder === folder && record?.folderId === folderId)
      return undefined;
    return { ...this.#self, folder, folderId, since: Date.now() };
  }

  #isCurrent(record: TenancyRecord | undefined): boolean {
    return Object.entries(this.#self).every(([name, value]) => record?.[name as keyof Tenant] === value);
  }
}

const nameOf = ({ home, host }: TenancyRecord): string => `${home} on ${host}`;

/** A place that is full or read-only must still be read, and purged. The next opening tries again. */
function ignoreFullDisk(): void {}

/** Segments and databases are appended to, so a write through a hard link would change the original's. */
async function requireOwnFiles(home: Home, original: TenancyRecord): Promise<void> {
  const marker = await stat(join(home.volume, VOLUME_MARKER)).catch(() => undefined);
  const theirs = join(original.home, 'segments', VOLUME_MARKER);
  if (
    marker &&
    marker.nlink > 1 &&
    (await fileIdOf(theirs)) === (await fileIdOf(join(home.volume, VOLUME_MARKER)))
  )
    throw new QuorateError(
      'conflict',
      `This home is made of hard links to the files of ${original.home}.`,
      'Copy it with `cp -a`, and use that copy.',
    );
}
