/** Deletes an AU's segments wherever they are. A purge that is cut short is finished, so no part of the AU comes back. */
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf } from '../errors.ts';
import { namesIn, syncFolder } from '../files.ts';
import { auKeyIn } from './names.ts';
import type { Volume } from './volume.ts';

export class Purges {
  readonly #volume: Volume;
  readonly #clearRows: (auKey: string) => Promise<void>;
  /** A folder in here stands for a purge that has begun. */
  readonly #path: string;

  constructor(volume: Volume, clearRows: (auKey: string) => Promise<void>) {
    this.#volume = volume;
    this.#clearRows = clearRows;
    this.#path = join(volume.path, 'purging');
  }

  async run(folder: string): Promise<void> {
    const doomed = join(this.#path, basename(folder));
    // A disk that is quite full has no room even for a folder, and a purge is the way out of that.
    await mkdir(this.#path, { recursive: true, mode: 0o700 }).catch(() => this.#dropContent(folder));
    await rename(folder, doomed).catch((error: unknown) =>
      codeOf(error) === 'ENOENT' ? mkdir(doomed) : Promise.reject(error),
    );
    await Promise.all([this.#path, this.#volume.path].map(syncFolder));
    await this.finish(basename(folder));
  }

  async unfinished(): Promise<string[]> {
    return (await namesIn(this.#path)).filter(auKeyIn);
  }

  async finish(folderName: string): Promise<void> {
    const doomed = join(this.#path, folderName);
    if (!existsSync(doomed)) return;
    // First, so that the catalog has room for its own writes.
    for (const name of await readdir(doomed)) await rm(join(doomed, name), { recursive: true });
    await this.#clearRows(auKeyIn(folderName)!);
    // What is mounted in a depot's place may be another node's.
    await this.#volume.depots.requireAvailable();
    for await (const { depot, key } of this.#volume.depots.list(folderName)) await depot.remove(key);
    await rm(doomed, { recursive: true });
    await syncFolder(this.#path);
  }

  async #dropContent(folder: string): Promise<void> {
    for (const name of await readdir(folder)) if (name.startsWith('content')) await rm(join(folder, name));
    await mkdir(this.#path, { recursive: true, mode: 0o700 });
  }
}
