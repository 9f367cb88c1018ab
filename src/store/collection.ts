import type { Capture, Destination, Known, Staged } from '../collect/destination.ts';
import type { Archive } from './archive.ts';
import type { Counts } from './changes.ts';
import { cleanMediaType } from './content-records.ts';
import { urlKeyOf, versionDigestOf } from './digests.ts';
import { Intake } from './intake.ts';
import { servedIn, type UrlRow } from './rows.ts';
import { discard, stageBytes, stageStream } from './staging.ts';

function ownCurrent(row: UrlRow | undefined): ReturnType<typeof servedIn> {
  return row?.observations.at(-1)?.by === 'peers' ? undefined : servedIn(row);
}

/** Takes in what the source gives: a sync's batch, or with no batch the answers to a poll's questions. */
export class Collection implements Destination {
  readonly counts: Counts = { created: 0, updated: 0, deleted: 0 };
  readonly #archive: Archive;
  readonly #batch: number | undefined;
  readonly #intake: Intake;

  constructor(archive: Archive, batch: number | undefined) {
    this.#archive = archive;
    this.#batch = batch;
    this.#intake = new Intake(archive, { keepsFloor: batch !== undefined });
  }

  /** Opens a batch, or goes on with the one that a crash left open. */
  static async begin(archive: Archive): Promise<Collection> {
    await archive.facilities.volume.requireAvailable();
    await archive.facilities.volume.requireRoom();
    if (!archive.summary.batchIsOpen)
      await archive.record([{ type: 'sync-start', batch: archive.summary.batch + 1 }]);
    return new Collection(archive, archive.summary.batch);
  }

  async known(urls: string[]): Promise<(Known | undefined)[]> {
    const rows = await this.#archive.rows.get('url', urls.map(urlKeyOf));
    return rows.map((row) => {
      const version = ownCurrent(row);
      return (
        version && {
          sha256: version.sha256,
          length: version.length,
          listedHash: row!.listedHash,
          sourceDate: row!.sourceDate,
        }
      );
    });
  }

  async *currentUrls(): AsyncGenerator<string[]> {
    await this.drain();
    for await (const page of this.#archive.rows.pages('url')) {
      yield page.filter(([, row]) => ownCurrent(row)).map(([, row]) => row.url);
    }
  }

  async stage(capture: Capture, bytes: Buffer | AsyncIterable<Buffer>): Promise<Staged> {
    const { url, headers, sourceDate, algorithm } = capture;
    const batch = this.#batch;
    const of = {
      url,
      headers,
      sourceDate,
      batch,
      mediaType: cleanMediaType(capture.mediaType),
      at: Date.now(),
    };
    const body = Buffer.isBuffer(bytes)
      ? stageBytes(bytes, algorithm)
      : await stageStream(this.#archive, of, bytes, { algorithm, keepsFloor: batch !== undefined });
    const listedHash = algorithm && `${algorithm}:${body.digest}`;
    return {
      sha256: body.sha256,
      length: body.length,
      digest: body.digest,
      versionDigest: () => versionDigestOf(body),
      keep: () => this.#intake.add({ ...of, body, by: 'source', listedHash, counts: this.counts }),
      discard: () => discard(this.#archive, body),
    };
  }

  delete(url: string): Promise<void> {
    return this.#intake.add({ url, at: Date.now(), by: 'source', counts: this.counts });
  }

  drain(): Promise<void> {
    return this.#intake.drain();
  }
}
