/** Deletes an AU's segments wherever they are. A purge that is cut short is finished, so no part of the AU comes back. */
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf, QuorateError } from '../errors.ts';
import { namesIn, syncFolder, writeFileDurably } from '../files.ts';
import { Turns } from '../turns.ts';
import type { Remains } from './depots/depot.ts';
import { auKeyIn, folderNameOf } from './names.ts';
import type { Volume } from './volume.ts';

/** In the folder of a purge that a depot has refused in part. It holds a `Retained`. */
const NOTE = 'retained.json';

export interface Retained extends Remains {
  /** The AU's id, or its folder's name if a crash has lost that. */
  au: string;
}

export class Purges {
  readonly #volume: Volume;
  readonly #clearRows: (auKey: string) => Promise<void>;
  /** A folder in here stands for a purge that has begun. */
  readonly #path: string;
  /** Or a try that is still under way could delete the segments of an AU that has been added again. */
  readonly #turns = new Turns(1);

  constructor(volume: Volume, clearRows: (auKey: string) => Promise<void>) {
    this.#volume = volume;
    this.#clearRows = clearRows;
    this.#path = join(volume.path, 'purging');
  }

  async run(folder: string, id: string): Promise<void> {
    const doomed = join(this.#path, basename(folder));
    // A disk that is quite full has no room even for a folder, and a purge is the way out of that.
    await mkdir(this.#path, { recursive: true, mode: 0o700 }).catch(() => this.#dropContent(folder));
    await rename(folder, doomed).catch((error: unknown) =>
      codeOf(error) === 'ENOENT' ? mkdir(doomed) : Promise.reject(error),
    );
    await Promise.all([this.#path, this.#volume.path].map(syncFolder));
    await this.finish(basename(folder), id);
  }

  /** The names of their folders. */
  async unfinished(): Promise<string[]> {
    return (await namesIn(this.#path)).filter(auKeyIn);
  }

  /** What the depots kept at the last try, if they kept anything. */
  retained(folderName: string): Promise<Retained | undefined> {
    return readFile(join(this.#path, folderName, NOTE), 'utf8')
      .then((text) => JSON.parse(text) as Retained)
      .catch(() => undefined);
  }

  /** Gives what the depots still keep. The purge then stays unfinished, and can be tried again. */
  finish(folderName: string, id?: string): Promise<Retained | undefined> {
    return this.#turns.run(() => this.#finish(folderName, id));
  }

  /** Ends the purge of an AU that is to be added again. Hidden versions are then left to the bucket's own rules. */
  async makeWayFor(id: string): Promise<void> {
    const folderName = folderNameOf(id);
    if (!existsSync(join(this.#path, folderName))) return;
    await this.#turns.run(async () => {
      const retained = await this.#finish(folderName, id);
      if (retained?.isListed)
        throw new QuorateError(
          'conflict',
          `The purge of ${id} is not finished, and its old segments would come back: ${retained.reason}.`,
          'Let the key delete them and try again, or give the AU another id.',
        );
      if (retained) await this.#forget(folderName);
    });
  }

  async #finish(folderName: string, id?: string): Promise<Retained | undefined> {
    const doomed = join(this.#path, folderName);
    if (!existsSync(doomed)) return undefined;
    const au = id ?? (await this.retained(folderName))?.au ?? folderName;
    // First, so that the catalog has room for its own writes.
    for (const name of await readdir(doomed))
      if (name !== NOTE) await rm(join(doomed, name), { recursive: true });
    await this.#clearRows(auKeyIn(folderName)!);
    const remains = await this.#volume.depots.erase(`${folderName}/`);
    if (remains) await writeFileDurably(join(doomed, NOTE), JSON.stringify({ au, ...remains }), 0o600);
    else await this.#forget(folderName);
    return remains && { au, ...remains };
  }

  async #forget(folderName: string): Promise<void> {
    await rm(join(this.#path, folderName), { recursive: true });
    await syncFolder(this.#path);
  }

  async #dropContent(folder: string): Promise<void> {
    for (const name of await readdir(folder)) if (name.startsWith('content')) await rm(join(folder, name));
    await mkdir(this.#path, { recursive: true, mode: 0o700 });
  }
}
