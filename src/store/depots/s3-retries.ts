/** Which failures of an S3 request may pass, and how long to wait for that. The kinds are those of AWS's SDKs. */
import { ConnectionError } from '../../collect/fetch-error.ts';
import { isBusy } from '../../collect/http/retry-after.ts';
import { codeOf } from '../../errors.ts';
import { errorCodeOf, type Answer } from './s3-answers.ts';

const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 10_000;
const BRIEF_MS = 600;
/** S3 asks clients to slow down while it scales up, which it does gradually. */
const THROTTLED_FACTOR = 3;

const THROTTLING_CODES = /^(SlowDown|Throttl|RequestThrottled|RequestLimitExceeded|TooManyRequests)/;
const TRANSIENT_STATUSES = [408, 500, 502, 504];
const TRANSIENT_CODES = ['InternalError', 'RequestTimeout', 'OperationAborted', 'BadDigest'];

export type Failure = 'throttled' | 'transient' | 'dropped' | 'lasting';

export function failureIn(answer: Answer): Failure {
  const code = errorCodeOf(answer);
  if (isBusy(answer.status) || THROTTLING_CODES.test(code)) return 'throttled';
  return TRANSIENT_STATUSES.includes(answer.status) || TRANSIENT_CODES.includes(code)
    ? 'transient'
    : 'lasting';
}

/** Of a request that had no whole answer. */
export function failureFrom(error: unknown): Failure {
  const lasts = error instanceof ConnectionError && !error.transient;
  return lasts || /TIMEOUT|DESTROYED|ECONNREFUSED/.test(codeOf(error) ?? '') ? 'lasting' : 'dropped';
}

/** One store's. Once it has outlasted a request's patience, others give up soon, until it answers again. */
export class Patience {
  readonly #timeoutMs: number;
  #store: 'untried' | 'answering' | 'failing' = 'untried';

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  answered(): void {
    this.#store = 'answering';
  }

  /** Undefined if the request should be given up. `askedMs` is the store's own `Retry-After`. */
  waitMs(failure: Failure, retries: number, spentMs: number, askedMs: number): number | undefined {
    const leftMs = this.#limitMs(failure) - spentMs;
    if (leftMs <= askedMs) {
      if (failure === 'throttled' || failure === 'transient') this.#store = 'failing';
      return undefined;
    }
    // The jitter keeps the requests of a poll, which were refused together, from coming back together.
    const backOffMs = Math.min(MAX_WAIT_MS, FIRST_WAIT_MS * 2 ** retries) * (0.5 + Math.random() / 2);
    return Math.min(leftMs, askedMs + backOffMs);
  }

  #limitMs(failure: Failure): number {
    if (failure === 'lasting') return 0;
    if (failure === 'dropped' || this.#store === 'failing') return BRIEF_MS;
    // A node's start waits for the first answer.
    return this.#timeoutMs * (failure === 'throttled' && this.#store === 'answering' ? THROTTLED_FACTOR : 1);
  }
}
