/** Changes that wait for a verdict, on disk and outside the AU. To lose them costs only requests. */
import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { mkdir, open, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Level } from 'level';
import type { Capture, Staged } from '../../../collect/destination.ts';
import { storageError, type Archive } from '../../../store/archive.ts';
import { sha256 } from '../../../store/digests.ts';
import { LASTING_SCRATCH } from '../../../store/volume.ts';

const PAGE_ROWS = 500;
const ROOM_CHECK_BYTES = 8 * 1024 * 1024;

export interface Fetched extends Pick<Staged, 'sha256' | 'length' | 'digest'> {
  capture: Capture & { fetchedAt: number };
  /** The key of a small body, or the file of a large one. */
  place: string;
  isLarge: boolean;
}

export type Change = Fetched | 'deleted';

/** The page about an item, which named no files. It is judged and never kept. */
export interface ItemPage {
  recordUrl: string;
  place: string;
}

/** A key's first letter says what it holds: a URL's changes in order, a body, or an item's page. */
type Database = Level<string, unknown>;

const prefixOf = (id: string): string => `${LASTING_SCRATCH}${sha256(id).slice(0, 24)}-`;

/** What a sync that paused or was stopped left under this name still waits, and what it left under another is dropped. */
export async function pendingOf(archive: Archive, name: string): Promise<Pending> {
  const folder = prefixOf(archive.summary.id) + name;
  await dropPending(archive, folder);
  return new Pending(join(archive.facilities.volume.scratch, folder), archive);
}

/** If the disk has failed, the AU's next sync clears what is left. */
export async function dropPending({ summary, facilities }: Archive, except?: string): Promise<void> {
  const { scratch } = facilities.volume;
  for (const name of await readdir(scratch).catch(() => []))
    if (name.startsWith(prefixOf(summary.id)) && name !== except)
      await rm(join(scratch, name), { recursive: true, force: true }).catch(() => {});
}

export class Pending {
  readonly #folder: string;
  readonly #archive: Archive;
  /** Absent until something waits, so that an idle sync opens nothing. */
  #database: Database | undefined;
  #uncheckedBytes = 0;

  constructor(folder: string, archive: Archive) {
    this.#folder = folder;
    this.#archive = archive;
    if (existsSync(folder)) this.#open();
  }

  get isUnused(): boolean {
    return this.#database === undefined;
  }

  async changesOf(urls: string[]): Promise<(Change[] | undefined)[]> {
    const keys = urls.map((url) => `c${url}`);
    return this.#database ? this.#stored(this.#database.getMany<string, Change[]>(keys, {})) : [];
  }

  /** Each URL's changes take the place of those that it had. */
  put(changes: Map<string, Change[]>, bodies: Map<string, Buffer>): Promise<void> {
    return this.#write(
      [...changes].map(([url, each]) => [`c${url}`, each]),
      bodies,
    );
  }

  putItemPage(url: string, recordUrl: string, body: Buffer): Promise<void> {
    const place = randomUUID();
    return this.#write([[`i${url}`, { recordUrl, place }]], new Map([[place, body]]));
  }

  async remove(urls: string[]): Promise<void> {
    await this.#stored(this.#open().batch(urls.map((url) => ({ type: 'del', key: `c${url}` }))));
  }

  changes(): AsyncGenerator<[string, Change[]][]> {
    return this.#pages('c');
  }

  itemPages(): AsyncGenerator<[string, ItemPage][]> {
    return this.#pages('i');
  }

  /** Copies a large body to its place as it goes by. */
  async *copying(place: string, pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    this.#open();
    await this.#stored(mkdir(this.#folder, { recursive: true }));
    const file = await this.#stored(open(this.#pathOf(place), 'w', 0o600));
    try {
      for await (const piece of pieces) {
        await this.#makeRoom(piece.length);
        await this.#stored(file.writeFile(piece));
        yield piece;
      }
    } finally {
      await file.close();
    }
  }

  dropCopy(place: string): Promise<void> {
    return rm(this.#pathOf(place), { force: true });
  }

  async read({ place, isLarge }: { place: string; isLarge?: boolean }): Promise<Buffer> {
    if (isLarge) return readFile(this.#pathOf(place));
    return this.#database!.get<string, Buffer>(`b${place}`, { valueEncoding: 'buffer' });
  }

  /** In the form in which it arrived. */
  async bodyOf(fetched: Fetched): Promise<Buffer | AsyncIterable<Buffer>> {
    const options = { highWaterMark: 1024 * 1024 };
    return fetched.isLarge ? createReadStream(this.#pathOf(fetched.place), options) : this.read(fetched);
  }

  async close({ keepsChanges }: { keepsChanges: boolean }): Promise<void> {
    if (!this.#database) return;
    // If the disk has failed, the sync says so, and the next one clears what is left.
    await this.#database.close().catch(() => {});
    if (!keepsChanges) await rm(this.#folder, { recursive: true, force: true }).catch(() => {});
  }

  #open(): Database {
    return (this.#database ??= new Level<string, unknown>(this.#folder, { valueEncoding: 'json' }));
  }

  #pathOf(place: string): string {
    return join(this.#folder, `body-${place}`);
  }

  async #write(rows: [string, unknown][], bodies: Map<string, Buffer>): Promise<void> {
    await this.#makeRoom([...bodies.values()].reduce((sum, { length }) => sum + length, 0));
    const writes = [
      ...rows.map(([key, value]) => ({ key, value })),
      ...[...bodies].map(([place, value]) => ({ key: `b${place}`, value, valueEncoding: 'buffer' })),
    ];
    await this.#stored(this.#open().batch(writes.map((write) => ({ type: 'put', ...write }))));
  }

  async #makeRoom(bytes: number): Promise<void> {
    if ((this.#uncheckedBytes += bytes) < ROOM_CHECK_BYTES) return;
    this.#uncheckedBytes = 0;
    await this.#archive.facilities.volume.requireRoom();
  }

  #stored<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => Promise.reject(storageError(error, this.#archive)));
  }

  async *#pages<Row>(letter: string): AsyncGenerator<[string, Row][]> {
    const iterator = this.#database?.iterator({ gt: letter, lt: `${letter}\u{10ffff}` });
    if (!iterator) return;
    try {
      for (let page; (page = await iterator.nextv(PAGE_ROWS)).length > 0;)
        yield page.map(([key, row]) => [key.slice(1), row as Row]);
    } finally {
      await iterator.close();
    }
  }
}
