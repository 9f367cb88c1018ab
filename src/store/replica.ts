import type { Alarm } from '../audit/alarms.ts';
import type { Ledger, LedgerEvent } from '../audit/ledger.ts';
import type { Description, Want } from '../audit/messages.ts';
import type { ChunkSupply, Damage, Proof, Replica, Stored } from '../audit/ports.ts';
import {
  CHUNK_BYTES,
  chunkNumbers,
  nameOf,
  type Held,
  type Inventory,
  type VersionKey,
  type Versions,
} from '../audit/versions.ts';
import type { Archive } from './archive.ts';
import { recycle } from './chunk-buffers.ts';
import { cleanMediaType } from './content-records.ts';
import { damageIn } from './damage.ts';
import { receivedDigestOf, urlKeyOf, versionDigestOf } from './digests.ts';
import { mendJournal } from './fixity.ts';
import type { PassOptions } from './hashers.ts';
import { versionsNamed } from './history.ts';
import { Intake } from './intake.ts';
import { readChosen } from './inventory.ts';
import { forgedAmong } from './journal-files.ts';
import { prove } from './proof.ts';
import { readChunks, readOrReport } from './reading.ts';
import { descriptionOf } from './rows.ts';
import { checkCopy } from './self-check.ts';
import { takeSnapshot } from './snapshot.ts';
import { discard, stageBytes, stageStream, type StagedBody } from './staging.ts';

class ChunkUnobtainable extends Error {}

/** An archive as the audit protocol sees it. Make one for each poll, vote or request. */
export class StoredReplica implements Replica {
  readonly #archive: Archive;
  readonly #intake: Intake;
  readonly #keepsFloor: boolean;
  readonly #abandoned = new AbortController();
  readonly #passOptions: Pick<PassOptions, 'onProgress' | 'forPeer'>;

  /** Repairs may use the space below the floor. With `keepsFloor` they stop there, as collection does. */
  constructor(
    archive: Archive,
    {
      keepsFloor = false,
      ...passOptions
    }: Pick<PassOptions, 'onProgress' | 'forPeer'> & { keepsFloor?: boolean } = {},
  ) {
    this.#keepsFloor = keepsFloor;
    this.#archive = archive;
    this.#intake = new Intake(archive, { keepsFloor });
    this.#passOptions = passOptions;
  }

  get au(): string {
    return this.#archive.summary.id;
  }

  get source(): string {
    return this.#archive.summary.source;
  }

  get open(): boolean {
    return this.#archive.summary.open;
  }

  get bytes(): number {
    return this.#archive.summary.bytes;
  }

  get resources(): number {
    return this.#archive.summary.resources;
  }

  get revision(): number {
    return this.#archive.summary.revision;
  }

  get isOnHold(): boolean {
    return this.#archive.summary.hold !== undefined;
  }

  get ledger(): Ledger {
    return this.#archive.summary.ledger;
  }

  async available(): Promise<boolean> {
    const { volume } = this.#archive.facilities;
    return (await volume.isHomeAvailable()) && !(await volume.outageOf(this.#archive));
  }

  inventory(isWanted?: (urlKey: string) => boolean): Promise<Inventory> {
    const archive = this.#archive;
    return archive.frozen((rows) =>
      takeSnapshot(archive, rows, { isWanted, signal: this.#abandoned.signal }),
    );
  }

  async prove(
    nonce: string,
    { only, signal = this.#abandoned.signal }: { only?: Versions; signal?: AbortSignal },
  ): Promise<Proof> {
    const archive = this.#archive;
    const { forPeer } = this.#passOptions;
    return archive.facilities.hashers.shares.pass(forPeer, signal, async () => {
      const proving = prove(archive, nonce, { only, signal, ...this.#passOptions });
      try {
        return (await Promise.all([proving, !only && mendJournal(archive, { signal, forPeer })]))[0];
      } catch (error) {
        // Nobody else hears of it in a vote.
        if (!signal.aborted) archive.facilities.volume.onFault(archive, error);
        throw error;
      }
    });
  }

  async check(only?: Versions, signal: AbortSignal = this.#abandoned.signal): Promise<number> {
    if (!only) await mendJournal(this.#archive);
    return checkCopy(this.#archive, only, { signal, ...this.#passOptions });
  }

  abandon(): void {
    this.#abandoned.abort();
  }

  async damage(): Promise<Damage[]> {
    if (this.#archive.summary.damagedBodies === 0) return [];
    return this.#archive.frozen(damageIn);
  }

  async find(keys: VersionKey[]): Promise<(Stored | undefined)[]> {
    return (await versionsNamed(this.#archive.rows, keys)).map(
      ({ row, version }) =>
        version && { ordinal: version.ordinal, description: descriptionOf(row!.url, version) },
    );
  }

  async read(wants: Want[]): Promise<(Uint8Array | undefined)[]> {
    const versions = await this.#archive.frozen((rows) => readChosen(rows, wants));
    const held = new Map(versions.map((version) => [nameOf(version), version]));
    return readOrReport(
      this.#archive,
      wants.map((want) => ({ version: held.get(nameOf(want))!, chunk: want.chunk })),
      this.#passOptions.forPeer,
    );
  }

  async restore(description: Description, lacking: number[], supply: ChunkSupply): Promise<boolean> {
    const archive = this.#archive;
    const { url, sha256, length, chunks, charset, sourceDate } = description;
    const of = { url, charset, sourceDate, mediaType: cleanMediaType(description.mediaType), at: Date.now() };
    const isLacking = new Set(lacking);
    const chunkAt = async (chunk: number): Promise<Uint8Array> => {
      const bytes = isLacking.has(chunk)
        ? await supply(chunk).then((given) =>
            given && receivedDigestOf(given) === chunks[chunk] ? given : undefined,
          )
        : (await readChunks(archive, [{ version: description, chunk }]))[0];
      if (!bytes) throw new ChunkUnobtainable();
      return bytes;
    };
    async function* pieces(): AsyncGenerator<Uint8Array> {
      for (const chunk of chunkNumbers(length)) yield await chunkAt(chunk);
    }

    let body: StagedBody;
    try {
      if (length <= CHUNK_BYTES) body = stageBytes(await chunkAt(0), chunks[0]!);
      else {
        // This node hashed a held version whole when it first came, so the same chunks make the same whole.
        const [held] = await this.find([{ urlKey: urlKeyOf(url), digest: versionDigestOf(description) }]);
        const digests = held && { sha256, length, chunks };
        body = await stageStream(archive, of, pieces(), {
          keepsFloor: this.#keepsFloor,
          digests,
          onWritten: recycle,
        });
      }
    } catch (error) {
      if (error instanceof ChunkUnobtainable) return false;
      throw error;
    }
    const isWhole =
      body.sha256 === sha256 && body.length === length && String(body.chunks) === String(chunks);
    await (isWhole ? this.#intake.add({ ...of, body }) : discard(archive, body));
    return isWhole;
  }

  async serve(urlKey: string, digest: string | undefined): Promise<void> {
    const [row] = await this.#archive.rows.get('url', [urlKey]);
    await this.#intake.add({ url: row!.url, at: Date.now(), digest, by: 'peers' });
  }

  forged(versions: Held[]): Promise<number[]> {
    return forgedAmong(this.#archive, versions);
  }

  async alarms(): Promise<Alarm[]> {
    if (this.#archive.summary.alarmedUrls === 0) return [];
    return (await this.#archive.rows.all('alarms')).flatMap(([, alarms]) => alarms);
  }

  async record(events: LedgerEvent[]): Promise<void> {
    await this.#intake.drain();
    await this.#archive.record(events);
  }
}
