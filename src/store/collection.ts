import { CHUNK_BYTES } from '../audit/versions.ts';
import { gather } from '../collect/coding.ts';
import type { Capture, Destination, Known, Staged } from '../collect/destination.ts';
import { Turns } from '../turns.ts';
import type { Archive } from './archive.ts';
import { BulkHasher } from './bulk-hasher.ts';
import type { Arrival, Counts } from './changes.ts';
import { cleanMediaType } from './content-records.ts';
import { isDerivative, labelled, MAX_MASKED_BYTES, unlabelled, type Mask } from './derivatives.ts';
import { sha256, urlKeyOf, versionDigestOf } from './digests.ts';
import { wholeHistory } from './history.ts';
import { Intake } from './intake.ts';
import type { VersionRecord } from './journal.ts';
import { readAsCollected } from './reading.ts';
import { chunksOf, heldIn, servedIn, type HeldBody, type UrlRow } from './rows.ts';
import { discard, stageBytes, stageStream } from './staging.ts';

/** Each streamed body takes a segment, so only a few more than the connections are let in while others are hashed. */
const SPARE_STREAMS = 2;

function ownCurrent(row: UrlRow | undefined): ReturnType<typeof servedIn> {
  return row?.observations.at(-1)?.by === 'peers' ? undefined : servedIn(row);
}

/** Takes in what the source gives: a sync's batch, or with no batch the answers to a poll's questions. */
export class Collection implements Destination {
  readonly counts: Counts = { created: 0, updated: 0, deleted: 0 };
  doubts: (url: string, mediaType: string) => boolean = () => false;
  readonly #archive: Archive;
  readonly #batch: number | undefined;
  readonly #intake: Intake;
  readonly #bulk: BulkHasher;
  readonly #streams: Turns;
  readonly #wasEmpty: boolean;
  readonly #mask: Mask | undefined;

  constructor(archive: Archive, batch: number | undefined, connections: number, mask?: Mask) {
    this.#mask = mask;
    this.#bulk = new BulkHasher(archive.facilities.hashers);
    this.#streams = new Turns(connections + SPARE_STREAMS);
    this.#wasEmpty = archive.summary.resources === 0;
    this.#archive = archive;
    this.#batch = batch;
    this.#intake = new Intake(archive, { keepsFloor: batch !== undefined });
  }

  /** Opens a batch, or goes on with the one that a crash left open. */
  static async begin(archive: Archive, connections: number, mask?: Mask): Promise<Collection> {
    await archive.facilities.volume.requireAvailable();
    await archive.facilities.volume.requireRoom();
    if (!archive.summary.batchIsOpen)
      await archive.record([{ type: 'sync-start', batch: archive.summary.batch + 1 }]);
    return new Collection(archive, archive.summary.batch, connections, mask);
  }

  async known(urls: string[]): Promise<(Known | undefined)[]> {
    const rows = await this.#archive.rows.get('url', urls.map(urlKeyOf));
    return rows.map((row) => {
      const version = ownCurrent(row);
      return (
        version && {
          sha256: version.sha256,
          length: (version.original ?? version).length,
          listedHash: row!.listedHash,
          sourceDate: row!.sourceDate,
          mediaType: unlabelled(version.mediaType),
          validators: row!.validators,
          isDoubted: this.doubts(row!.url, version.mediaType),
        }
      );
    });
  }

  async *currentUrls(): AsyncGenerator<string[]> {
    if (this.#wasEmpty) return;
    for await (const page of this.#archive.rows.pages('url')) {
      yield page.filter(([, row]) => ownCurrent(row)).map(([, row]) => row.url);
    }
  }

  async read(url: string): Promise<Buffer | undefined> {
    const urlKey = urlKeyOf(url);
    const [row] = await this.#archive.rows.get('url', [urlKey]);
    const version = row && heldIn(urlKey, row).find(({ current }) => current);
    if (!version || version.length > CHUNK_BYTES) return undefined;
    return (await readAsCollected(this.#archive, [version]))[0]?.bytes;
  }

  /** `fetchedAt` is for a body that this node fetched some time ago. */
  async stage(
    capture: Capture & { fetchedAt?: number },
    arriving: Buffer | AsyncIterable<Buffer>,
  ): Promise<Staged> {
    const { algorithm, validators } = capture;
    const of = this.#provenanceOf(capture);
    const mask = !isDerivative(of.mediaType) && this.#mask?.fits(of.mediaType) ? this.#mask : undefined;
    const bytes = mask && !Buffer.isBuffer(arriving) ? await gather(arriving, MAX_MASKED_BYTES) : arriving;
    const arrived = Buffer.isBuffer(bytes)
      ? stageBytes(bytes, await this.#bulk.digest(bytes, algorithm))
      : await this.#streams.run(() =>
          stageStream(this.#archive, of, bytes, { algorithm, keepsFloor: this.#batch !== undefined }),
        );
    const masked = Buffer.isBuffer(bytes) ? mask?.apply(bytes) : undefined;
    const body = masked ? stageBytes(masked, sha256(masked)) : arrived;
    const arrival: Arrival = Object.assign(of, { body });
    if (masked) Object.assign(arrival, { original: arrived, mediaType: labelled(of.mediaType, mask!) });
    const listedHash = algorithm && `${algorithm}:${arrived.digest}`;
    return {
      sha256: body.sha256,
      length: arrived.length,
      digest: arrived.digest,
      versionDigest: () => versionDigestOf(body),
      keep: () =>
        this.#intake.add(
          Object.assign(arrival, { by: 'source' as const, listedHash, validators, counts: this.counts }),
        ),
      shelve: () => this.#intake.add(arrival.isDated ? { ...arrival, counts: this.counts } : arrival),
      discard: () => discard(this.#archive, body),
    };
  }

  /** Another capture of a body that the AU holds. */
  repeat(capture: Capture, version: VersionRecord, isShelved: boolean = false): Promise<void> {
    const { sha256, length, mediaType, original } = version;
    const body = { sha256, length, chunks: chunksOf(version) };
    const asCollected = original && { ...original, chunks: [original.sha256] };
    return this.#intake.add({
      ...this.#provenanceOf(capture),
      mediaType:
        capture.mediaType && !isDerivative(mediaType) ? cleanMediaType(capture.mediaType) : mediaType,
      body,
      original: asCollected,
      by: isShelved ? undefined : 'source',
      counts: this.counts,
    });
  }

  delete(url: string, at?: number): Promise<void> {
    const isDated = at === undefined ? undefined : true;
    return this.#intake.add({ url, at: at ?? Date.now(), isDated, by: 'source', counts: this.counts });
  }

  /** The wrong versions stay in the URL's history. One that is too large for a page, or cannot be read, is not wrong. */
  async withdraw(url: string, isWrong: (body: Buffer, mediaType: string) => boolean): Promise<void> {
    await this.drain();
    const urlKey = urlKeyOf(url);
    const [excerpt] = await this.#archive.rows.get('url', [urlKey]);
    if (!excerpt || !ownCurrent(excerpt)) return;
    const row = await wholeHistory(this.#archive.rows, excerpt);
    const held = new Map(heldIn(urlKey, row).map((version) => [version.ordinal, version]));
    let right: HeldBody | undefined;
    for (const { ordinal } of row.observations.toReversed()) {
      right = ordinal === undefined ? undefined : held.get(ordinal);
      const [form] =
        right && right.length <= CHUNK_BYTES ? await readAsCollected(this.#archive, [right]) : [];
      if (!form || !isWrong(form.bytes, unlabelled(form.mediaType))) break;
      right = undefined;
    }
    if (right?.current) return;
    await this.#intake.add({ url, at: Date.now(), digest: right?.digest, by: 'source', counts: this.counts });
  }

  #provenanceOf({
    url,
    headers,
    mediaType,
    at,
    fetchedAt,
    sourceDate,
  }: Capture & { fetchedAt?: number }): Omit<Arrival, 'body'> {
    const isDated = at === undefined ? undefined : true;
    return {
      url,
      headers,
      sourceDate,
      batch: this.#batch,
      mediaType: cleanMediaType(mediaType),
      at: at ?? fetchedAt ?? Date.now(),
      isDated,
    };
  }

  drain(): Promise<void> {
    return this.#intake.drain();
  }
}
