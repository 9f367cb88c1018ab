import { pipeline, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { messageOf } from '../errors.ts';
import { type Body, headerOf, WHOLE_BODY_BYTES } from './exchange.ts';
import { FetchError } from './fetch-error.ts';

/** A body may expand to the allowance plus this many times what was received. */
export const MAX_EXPANSION = 100;
export const EXPANSION_ALLOWANCE_BYTES = 256 * 1024 * 1024;

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** The compression that was applied. Other values, such as a misplaced `UTF-8`, leave the body as it is. */
export function codingOf(headers: string[]): string | undefined {
  const coding = headerOf(headers, 'content-encoding')?.trim().toLowerCase();
  return coding !== undefined && DECODERS.has(coding) ? coding : undefined;
}

/** The headers that are true of the decoded body. */
export function withoutCoding(headers: string[]): string[] {
  return headers.filter((_, i) => !/^content-(encoding|length)$/i.test(headers[i - (i % 2)]!));
}

export function chunksOf(body: Body): Iterable<Buffer> | AsyncIterable<Buffer> {
  return Buffer.isBuffer(body) ? [body] : body;
}

/** Undoes a coding that `codingOf` named. */
export async function* decode(
  url: string,
  coding: string,
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  let roomBytes = EXPANSION_ALLOWANCE_BYTES;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      roomBytes += chunk.length * MAX_EXPANSION;
      yield chunk;
    }
  }
  try {
    // Errors reach the loop through the decoder, so the callback has nothing to do.
    for await (const chunk of pipeline(
      counted(),
      DECODERS.get(coding)!(),
      () => {},
    ) as AsyncIterable<Buffer>) {
      roomBytes -= chunk.length;
      if (roomBytes < 0) throw new Error(`it expands more than ${MAX_EXPANSION} times`);
      yield chunk;
    }
  } catch (error) {
    throw new FetchError(url, `its ${coding} data cannot be decoded: ${messageOf(error)}`);
  }
}

/** At least the first `bytes` of a stream, if it has so many, and the same stream. */
export async function peek(
  pieces: AsyncIterable<Buffer>,
  bytes: number,
): Promise<{ start: Buffer; body: Body }> {
  const stream = pieces[Symbol.asyncIterator]();
  const taken: Buffer[] = [];
  let isWhole = false;
  for (let count = 0; count <= bytes && !isWhole;) {
    const next = await stream.next();
    if (next.done) isWhole = true;
    else count += taken[taken.push(next.value) - 1]!.length;
  }
  const start = Buffer.concat(taken);
  async function* all(): AsyncGenerator<Buffer> {
    yield start;
    yield* { [Symbol.asyncIterator]: () => stream };
  }
  return { start, body: isWhole ? start : all() };
}

/** One Buffer if the stream turns out to be small, else the same stream. */
export async function gather(
  pieces: AsyncIterable<Buffer>,
  mostBytes: number = WHOLE_BODY_BYTES,
): Promise<Body> {
  return (await peek(pieces, mostBytes)).body;
}
