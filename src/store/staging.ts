/** Bodies that have arrived and been hashed, but are not yet part of an AU. */
import { storageError, type Archive } from './archive.ts';
import { contentRecord, type Provenance } from './content-records.ts';
import type { BodyDigests } from './digests.ts';
import type { Located } from './hashers.ts';
import type { Appender } from './segments.ts';
import { headOf, RECORD_END } from './warc-record.ts';

const WRITE_BYTES = 1024 * 1024;
const ROOM_CHECK_BYTES = 256 * 1024 * 1024;
/** Room in a head for its padding field, at least one character of padding, and a longer date. */
const HEAD_SLACK_BYTES = 32;

export interface StagedBody extends BodyDigests {
  /** By the further algorithm that was asked for. */
  digest?: string;
  /** A small body waits in memory. A large one lies at the end of a segment, behind a gap for its head. */
  bytes?: Uint8Array;
  streamed?: { appender: Appender; place: Located };
}

/** For a body of one chunk. `digests` is what `digestsOf` gives for it. */
export function stageBytes(bytes: Uint8Array, digests: string): StagedBody {
  const sha256 = digests.slice(0, 64);
  return { sha256, length: bytes.length, chunks: [sha256], digest: digests.slice(64) || undefined, bytes };
}

/**
 * An error of `pieces` passes through as it is. An error of storage is a QuorateError. With `digests`, the caller has
 * verified the pieces against them, and they are not hashed again.
 */
export async function stageStream(
  archive: Archive,
  of: Provenance,
  pieces: AsyncIterable<Uint8Array>,
  options: {
    algorithm?: string;
    keepsFloor: boolean;
    digests?: BodyDigests;
    onWritten?: (piece: Uint8Array) => void;
  },
): Promise<StagedBody> {
  const { segments, facilities } = archive;
  const stored = <T>(work: Promise<T>): Promise<T> =>
    work.catch((error: unknown) => Promise.reject(storageError(error, archive)));
  await facilities.volume.requireAvailable();
  const appender = await stored(segments.take('content'));
  let writing: Promise<void> = Promise.resolve();
  try {
    const offset = appender.end;
    const widest = contentRecord(of, { sha256: '0'.repeat(64), length: 10 ** 15 });
    const headBytes = headOf(widest, appender.segment, offset).length + HEAD_SLACK_BYTES;
    appender.addBytes(Buffer.alloc(headBytes));
    let nextRoomCheck = appender.end + ROOM_CHECK_BYTES;
    const buffered: Uint8Array[] = [];
    const write = async (): Promise<void> => {
      const written = buffered.splice(0);
      await stored(appender.write());
      for (const piece of written) options.onWritten?.(piece);
    };
    for await (const piece of pieces) {
      appender.addBytes(piece);
      buffered.push(piece);
      if (appender.bufferedBytes < WRITE_BYTES) continue;
      await writing;
      // The next pieces arrive while these are written.
      (writing = write()).catch(() => {});
      if (options.keepsFloor && appender.end > nextRoomCheck) {
        nextRoomCheck += ROOM_CHECK_BYTES;
        await facilities.volume.requireRoom();
      }
    }
    const start = offset + headBytes;
    const length = appender.end - start;
    appender.addBytes(RECORD_END);
    await writing;
    await write();
    // The disk takes the body in while it is hashed, so that the commit finds little left to sync.
    writing = stored(appender.file.datasync());
    const digesting =
      options.digests ??
      stored(
        facilities.hashers.digestBody({ path: appender.path, start, length, algorithm: options.algorithm }),
      );
    const [digests] = await Promise.all([digesting, writing]);
    return {
      ...digests,
      streamed: { appender, place: { segment: appender.segment, offset, headBytes, length } },
    };
  } catch (error) {
    await writing.catch(() => {});
    await segments.release(appender, false);
    throw error;
  }
}

/** Fills the gap before a streamed body, which makes it a record. */
export async function writeHead(of: Provenance, body: StagedBody): Promise<void> {
  const { appender, place } = body.streamed!;
  const head = headOf(contentRecord(of, body), place.segment, place.offset, place.headBytes);
  await appender.writeAt([head], place.offset, head.length);
}

export async function discard(archive: Archive, body: StagedBody): Promise<void> {
  const { streamed } = body;
  body.streamed = undefined;
  if (streamed) await archive.segments.release(streamed.appender, false);
}
