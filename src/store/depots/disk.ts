import { mkdir, open, readdir, rename, rm, rmdir, stat, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { CHUNK_BYTES } from '../../audit/versions.ts';
import { codeOf, messageOf, QuorateError } from '../../errors.ts';
import { readAt, syncFolder } from '../../files.ts';
import { DepotError, piecesOf, theDepot, type Depot, type Listed, type Supply } from './depot.ts';

/** A further volume. It is laid out as the home volume is. */
export class DiskDepot implements Depot {
  readonly name: string;
  readonly path: string;
  readonly place: string;

  constructor(name: string, path: string) {
    this.name = name;
    this.path = this.place = path;
  }

  async *list(folder?: string): AsyncGenerator<Listed> {
    const namesIn = async (path: string): Promise<string[]> => (await this.#found(readdir(path))) ?? [];
    // `lost+found` is only root's to read.
    for (const name of folder ? [folder] : (await namesIn(this.path)).filter((name) => name !== 'lost+found'))
      for (const file of await namesIn(join(this.path, name))) {
        const size = await this.size(`${name}/${file}`);
        if (size !== undefined) yield { key: `${name}/${file}`, size };
      }
  }

  async size(key: string): Promise<number | undefined> {
    return (await this.#found(stat(join(this.path, key))))?.size;
  }

  async read(key: string, offset: number, length: number): Promise<Buffer | undefined> {
    const file = await this.#found(open(join(this.path, key)));
    // A bad sector passes through as it is: that is damage, as on the home volume.
    return file && readAt(file, offset, length).finally(() => file.close());
  }

  async put(key: string, length: number, supply: Supply): Promise<void> {
    const path = join(this.path, key);
    const draft = `${path}.part`;
    try {
      // Not recursive: a missing root is a disk that is not there.
      if (key.includes('/'))
        await mkdir(dirname(path), 0o700).catch((error: unknown) => {
          if (codeOf(error) !== 'EEXIST') throw error;
        });
      await rm(draft, { force: true });
      const file = await open(draft, 'wx', 0o400);
      try {
        for (const piece of piecesOf(0, length, CHUNK_BYTES)) await file.writeFile(await supply(...piece));
        await file.datasync();
      } finally {
        await file.close();
      }
      await rename(draft, path);
      await Promise.all([dirname(path), this.path].map(syncFolder));
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw codeOf(error) === undefined || error instanceof QuorateError ? error : this.#outage(error);
    }
  }

  async remove(key: string): Promise<void> {
    const path = join(this.path, key);
    await this.#found(rm(path).then(() => syncFolder(dirname(path))));
    if (key.includes('/')) await rmdir(dirname(path)).catch(() => {});
  }

  async erase(path: string): Promise<undefined> {
    if (!path.endsWith('/')) await this.remove(path);
    else for await (const { key } of this.list(path.slice(0, -1))) await this.remove(key);
  }

  async freeBytes(): Promise<number> {
    const space = await this.#found(statfs(this.path));
    return space ? space.bavail * space.bsize : 0;
  }

  async close(): Promise<void> {}

  #found<T>(work: Promise<T>): Promise<T | undefined> {
    return work.catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
      throw this.#outage(error);
    });
  }

  #outage(error: unknown): DepotError {
    return new DepotError(
      `${theDepot(this)} failed: ${messageOf(error)}.`,
      "Check that the disk is mounted and has room, and that the node's user owns the folder.",
    );
  }
}
