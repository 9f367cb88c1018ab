import type { Dispatcher } from 'undici';
import { codeOf } from '../errors.ts';
import { type Abortable, abortedWith } from './abort.ts';
import { FetchError } from './fetch-error.ts';

/** A body up to this size is handed over as one Buffer. It is also the most that waits for a slow reader. */
export const WHOLE_BODY_BYTES = 1024 * 1024;

export type Body = Buffer | AsyncIterable<Buffer>;

export interface Reply {
  /** Where the answer came from, after redirects. */
  url: string;
  status: number;
  /** Name, value, name, value; one character for each byte received. */
  headers: string[];
  body: Body;
}

/** The values of a header, joined as HTTP allows. `name` is in lower case. */
export function headerOf(headers: string[], name: string): string | undefined {
  let value: string | undefined;
  for (let i = 0; i < headers.length; i += 2) {
    const candidate = headers[i]!;
    if (candidate.length !== name.length || candidate.toLowerCase() !== name) continue;
    value = value === undefined ? headers[i + 1] : `${value}, ${headers[i + 1]}`;
  }
  return value;
}

/**
 * One request and its answer. It uses undici's raw callbacks, which neither parse headers
 * nor make a stream: for a small resource those cost more than the transfer.
 */
export class Exchange implements Dispatcher.DispatchHandler, Abortable {
  readonly reply: Promise<Reply>;
  /** Why the exchange ended early. A reader may wrap the error that its stream threw; this is the original. */
  failure: unknown;

  readonly #url: string;
  readonly #watched: Set<Abortable>;
  #resolve!: (reply: Reply) => void;
  #reject!: (reason: unknown) => void;
  #status = 0;
  #headers: string[] = [];
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  #streaming = false;
  #ended = false;
  #hangUp: (() => void) | undefined;
  #resume: (() => void) | undefined;
  #wakeReader: (() => void) | undefined;

  constructor(url: string, signal: AbortSignal) {
    this.#url = url;
    this.#watched = abortedWith(signal).add(this);
    this.reply = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  /** Frees the connection if the answer is still coming. */
  close(): void {
    if (this.#ended) return;
    this.#end();
    this.#hangUp?.();
  }

  abort(reason: unknown): void {
    if (this.#ended) return;
    this.failure = reason;
    this.#reject(reason);
    this.close();
  }

  onConnect(hangUp: () => void): void {
    if (this.#ended) hangUp();
    else this.#hangUp = hangUp;
  }

  onHeaders(status: number, headers: Buffer[], resume: () => void): boolean {
    this.#status = status;
    this.#headers = headers.map((bytes) => bytes.toString('latin1'));
    this.#resume = resume;
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;
    this.#wakeReader?.();
    if (this.#bufferedBytes <= WHOLE_BODY_BYTES) return true;
    if (!this.#streaming) {
      this.#streaming = true;
      this.#answer(this.#stream());
    }
    return false;
  }

  onComplete(): void {
    this.#end();
    if (this.#streaming) return;
    this.#answer(this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks));
  }

  onError(error: Error): void {
    if (this.#ended) return;
    const unreachable = this.#hangUp === undefined;
    const problem = unreachable ? 'no connection' : this.#status ? 'the body was cut off' : 'no answer';
    const reason = `${problem} (${error.message || codeOf(error)})`;
    this.#hangUp = undefined;
    this.abort(new FetchError(this.#url, reason, { transient: true, unreachable }));
  }

  #end(): void {
    this.#ended = true;
    this.#watched.delete(this);
    this.#wakeReader?.();
  }

  #answer(body: Body): void {
    this.#resolve({ url: this.#url, status: this.#status, headers: this.#headers, body });
  }

  async *#stream(): AsyncGenerator<Buffer> {
    for (;;) {
      if (this.failure !== undefined) throw this.failure;
      const chunks = this.#chunks;
      if (chunks.length > 0) {
        this.#chunks = [];
        this.#bufferedBytes = 0;
        // Once this answer has ended, the connection and its `resume` belong to the next request.
        if (!this.#ended) this.#resume?.();
        for (const chunk of chunks) yield chunk;
      } else if (this.#ended) {
        return;
      } else {
        await new Promise<void>((resolve) => (this.#wakeReader = resolve));
        this.#wakeReader = undefined;
      }
    }
  }
}
