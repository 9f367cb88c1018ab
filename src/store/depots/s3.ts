/** Signed requests to one bucket of an S3-compatible store, addressed by path. */
import { createHash, webcrypto } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import aws4 from 'aws4';
import { Pool } from 'undici';
import { Dialer, type DialerOptions, type Route } from '../../collect/http/dialer.ts';
import { endpointOf } from '../../collect/http/places.ts';
import { retryAfterMs } from '../../collect/http/retry-after.ts';
import { codeOf, messageOf, QuorateError } from '../../errors.ts';
import { DepotError, piecesOf } from './depot.ts';
import { errorCodeOf, troubleIn, unavailable, type Answer, type Trouble } from './s3-answers.ts';
import { failureFrom, failureIn, Patience, type Failure } from './s3-retries.ts';

const CONNECTIONS = 32;
const TIMEOUT_MS = 20_000;
/** A store may join the parts of a large object before it answers. */
const WRITE_TIMEOUT_FACTOR = 15;
const MAX_ANSWER_BYTES = 32 * 1024 * 1024;
const MD5_SLICE_BYTES = 1024 * 1024;

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiresAt?: number;
}

export interface S3Settings {
  endpoint: string;
  bucket: string;
  region: string;
  /** Asked for each request, so that they can be changed with no restart. */
  credentials: () => Promise<Credentials>;
  /** The proxy and the authorities. By default there is no proxy. */
  dialing?: DialerOptions;
  timeoutMs?: number;
}

export interface Call {
  method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  key?: string;
  query?: Record<string, string>;
  range?: [offset: number, length: number];
  body?: Buffer;
  /** The statuses and error codes that are answers. Any other is an outage. */
  expects: (number | string)[];
}

interface Setback {
  trouble: Trouble;
  failure: Failure;
  askedMs?: number;
}

/** A bucket with Object Lock takes no object, nor part of one, without `Content-MD5`. */
async function headersOf({ range, body }: Call): Promise<Record<string, string>> {
  const digest = await webcrypto.subtle.digest('SHA-256', body ?? Buffer.alloc(0));
  return {
    'X-Amz-Content-Sha256': Buffer.from(digest).toString('hex'),
    ...(range && { Range: `bytes=${range[0]}-${range[0] + range[1] - 1}` }),
    ...(body && { 'Content-Type': 'application/octet-stream', 'Content-MD5': await md5Of(body) }),
  };
}

async function md5Of(body: Buffer): Promise<string> {
  const hash = createHash('md5');
  for (const [offset, length] of piecesOf(0, body.length, MD5_SLICE_BYTES)) {
    hash.update(body.subarray(offset, offset + length));
    await nextTurn();
  }
  return hash.digest('base64');
}

function isExpected({ method, expects }: Call, answer: Answer): boolean {
  // The completion of an upload can fail after its 200 has been sent.
  if (expects.includes(answer.status)) return method !== 'POST' || !errorCodeOf(answer);
  return expects.includes(errorCodeOf(answer));
}

export class S3 {
  readonly #settings: S3Settings;
  readonly #subject: string;
  readonly #timeoutMs: number;
  readonly #patience: Patience;
  readonly #closing = new AbortController();
  #way: { route: Route; pool: Pool } | undefined;

  /** `subject` starts its messages. */
  constructor(settings: S3Settings, subject: string) {
    this.#settings = settings;
    this.#subject = subject;
    this.#timeoutMs = settings.timeoutMs ?? TIMEOUT_MS;
    this.#patience = new Patience(this.#timeoutMs);
    setMaxListeners(0, this.#closing.signal);
  }

  async call(call: Call): Promise<Answer> {
    const headers = await headersOf(call);
    let firstFailedAt: number | undefined;
    for (let retries = 0; ; retries++) {
      const outcome = await this.#attempt(call, headers);
      if ('status' in outcome) return outcome;
      const { trouble, failure, askedMs = 0 } = outcome;
      const now = performance.now();
      const waitMs = this.#patience.waitMs(failure, retries, now - (firstFailedAt ??= now), askedMs);
      if (waitMs === undefined) throw this.#errorOf(trouble);
      await sleep(waitMs, undefined, { signal: this.#closing.signal }).catch(() => {
        throw this.#errorOf(trouble);
      });
    }
  }

  outage(problem: string): DepotError {
    return this.#errorOf(unavailable(problem));
  }

  /** Requests that are under way, or waiting to be tried again, fail at once. */
  async close(): Promise<void> {
    this.#closing.abort(new Error('the store has been closed'));
    await this.#way?.pool.destroy();
  }

  #errorOf({ cause, remedy }: Trouble): DepotError {
    return new DepotError(`${this.#subject} ${cause}.`, remedy);
  }

  async #attempt(call: Call, headers: Record<string, string>): Promise<Answer | Setback> {
    const { credentials, region } = this.#settings;
    try {
      const used = await credentials();
      const answer = await this.#send(call, headers, used);
      if (isExpected(call, answer)) {
        this.#patience.answered();
        return answer;
      }
      const trouble = troubleIn(answer, { region, key: call.key, expiresAt: used.expiresAt });
      const failure = failureIn(answer);
      // The credentials may have run out, and been renewed, while the request was on its way.
      if (failure === 'lasting' && (await credentials()).sessionToken !== used.sessionToken)
        return { trouble, failure: 'dropped' };
      const askedMs = retryAfterMs(Object.entries(answer.headers).flatMap((header) => header.map(String)));
      return { trouble, failure, askedMs };
    } catch (error) {
      if (error instanceof QuorateError)
        return { trouble: unavailable(error.message.replace(/\.$/, ''), error.remedy), failure: 'lasting' };
      const problem = messageOf(error) || (codeOf(error) ?? 'no answer');
      return { trouble: unavailable(problem), failure: failureFrom(error) };
    }
  }

  /** Not made before the first request, so that a wrong proxy is this depot's outage and does not stop the node. */
  #wayTo(url: URL): { route: Route; pool: Pool } {
    this.#closing.signal.throwIfAborted();
    if (this.#way) return this.#way;
    const route = new Dialer(this.#settings.dialing ?? {}).routeTo(url, endpointOf(url), this.#timeoutMs);
    const pool = new Pool(url.origin, { connections: CONNECTIONS, factory: () => route.open() });
    return (this.#way = { route, pool });
  }

  async #send(
    { method, key, query, range, body }: Call,
    headers: Record<string, string>,
    credentials: Credentials,
  ): Promise<Answer> {
    const { endpoint, bucket, region } = this.#settings;
    const url = new URL(endpoint);
    const { route, pool } = this.#wayTo(url);
    const steps = [bucket, ...(key?.split('/') ?? [])].map(encodeURIComponent);
    const search = query ? `?${new URLSearchParams(query).toString()}` : '';
    const path = `/${steps.join('/')}${search}`;
    const signed = aws4.sign(
      { service: 's3', region, host: url.host, method, path, headers: { ...headers } },
      credentials,
    );
    const waitMs = this.#timeoutMs * (method === 'PUT' || method === 'POST' ? WRITE_TIMEOUT_FACTOR : 1);
    const response = await pool.request({
      method,
      path: (url.origin + signed.path!).slice(route.targetStart),
      headers: [...Object.entries(signed.headers as Record<string, string>).flat(), ...route.headers],
      body,
      headersTimeout: waitMs,
      bodyTimeout: waitMs,
    });
    const pieces: Buffer[] = [];
    let length = 0;
    for await (const piece of response.body as AsyncIterable<Buffer>) {
      pieces.push(piece);
      if ((length += piece.length) > Math.max(MAX_ANSWER_BYTES, range?.[1] ?? 0))
        throw new Error('it sent more than was asked for');
    }
    return { status: response.statusCode, headers: response.headers, body: Buffer.concat(pieces, length) };
  }
}
