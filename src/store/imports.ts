/** Takes in captures that were made elsewhere, each at its own time. */
import { pagesOf } from '../audit/packing.ts';
import type { Capture, Staged } from '../collect/destination.ts';
import { REDIRECT_TYPE } from '../collect/redirect.ts';
import type { Inlet, Repeat } from '../exchange/transfer.ts';
import { Slices } from '../slices.ts';
import type { Archive } from './archive.ts';
import type { Counts } from './changes.ts';
import { Collection } from './collection.ts';
import type { Mask } from './derivatives.ts';
import { urlKeyOf } from './digests.ts';
import { excerptsOf, type Sought } from './history.ts';
import { versionAt, type UrlRow, type VersionRow } from './rows.ts';

const STREAMS = 2;
const ROWS_PER_READ = 1000;
/** A revisit may name its original's time only to the second. */
const REST_OF_SECOND_MS = 999;

export class Import implements Inlet {
  readonly #archive: Archive;
  readonly #collection: Collection;

  private constructor(archive: Archive, collection: Collection) {
    this.#archive = archive;
    this.#collection = collection;
  }

  static async begin(archive: Archive, mask: Mask | undefined, name?: string): Promise<Import> {
    await archive.facilities.volume.requireAvailable();
    await archive.facilities.volume.requireRoom();
    const batch = archive.summary.batch + 1;
    await archive.record([{ type: 'import-start', batch, name }]);
    return new Import(archive, new Collection(archive, batch, STREAMS, mask));
  }

  get counts(): Counts {
    return this.#collection.counts;
  }

  stage(capture: Capture, body: Buffer | AsyncIterable<Buffer>): Promise<Staged> {
    return this.#collection.stage(capture, body);
  }

  delete(url: string, at: number): Promise<void> {
    return this.#collection.delete(url, at);
  }

  async repeat(revisits: Repeat[]): Promise<boolean[]> {
    await this.drain();
    const found: boolean[] = [];
    const slices = new Slices();
    for (const page of pagesOf(revisits, ROWS_PER_READ)) {
      const rows = await excerptsOf(this.#archive.rows, page.map(soughtFor));
      for (const [index, revisit] of page.entries()) {
        if (slices.isSpent()) await slices.next();
        const version = rows[index] && originalIn(rows[index], revisit);
        found.push(version !== undefined);
        if (version) await this.#collection.repeat(revisit.capture, version, revisit.isShelved);
      }
    }
    return found;
  }

  drain(): Promise<void> {
    return this.#collection.drain();
  }
}

function timesMeantBy(at: number): [from: number, until: number] {
  return [at, at + (at % 1000 === 0 ? REST_OF_SECOND_MS : 0)];
}

function soughtFor({ of }: Repeat): Sought {
  const urlKey = urlKeyOf(of.url);
  return 'sha256' in of ? { urlKey, sha256: of.sha256 } : { urlKey, during: timesMeantBy(of.at) };
}

function originalIn(row: UrlRow, { capture, of }: Repeat): VersionRow | undefined {
  if ('sha256' in of) return row.versions.find(({ sha256 }) => sha256 === of.sha256);
  const [from, until] = timesMeantBy(of.at);
  const seen = row.observations.filter(({ at }) => at >= from && at <= until);
  const versions = [...new Set(seen.flatMap(({ ordinal }) => versionAt(row, ordinal) ?? []))];
  // A redirect may share its second with the page, and is not what a capture with a media type repeats.
  const pages = versions.filter(({ mediaType }) => mediaType !== REDIRECT_TYPE);
  const candidates = pages.length > 0 || capture.mediaType ? pages : versions;
  return candidates.length === 1 ? candidates[0] : candidates.find(({ sha256 }) => sha256 === of.likely);
}
