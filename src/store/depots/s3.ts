/** Signed requests to one bucket of an S3-compatible store, addressed by path. */
import { webcrypto } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import aws4 from 'aws4';
import { DomUtils, parseDocument } from 'htmlparser2';
import { Pool, type Dispatcher } from 'undici';
import { codeOf, messageOf } from '../../errors.ts';
import { DepotError } from './depot.ts';

const CONNECTIONS = 32;
const TIMEOUT_MS = 20_000;
/** A store may join the parts of a large object before it answers. */
const WRITE_TIMEOUT_FACTOR = 15;
const RETRY_AFTER_MS = [100, 500];
const MAX_ANSWER_BYTES = 32 * 1024 * 1024;

export interface S3Settings {
  endpoint: string;
  bucket: string;
  region: string;
  accessKeyId: string;
  /** Asked for each request, so that it can be changed with no restart. */
  secret: () => Promise<string>;
  timeoutMs?: number;
}

export interface Call {
  method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  key?: string;
  query?: Record<string, string>;
  range?: [offset: number, length: number];
  body?: Buffer;
  /** The statuses that are answers. Any other is an outage. */
  expects: number[];
}

export interface Answer {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  body: Buffer;
}

export type Xml = Parameters<typeof DomUtils.getElementsByTagName>[1];

export function xmlOf({ body }: Answer): Xml {
  return parseDocument(body.toString(), { xmlMode: true });
}

export function textIn(xml: Xml, name: string): string {
  return DomUtils.textContent(DomUtils.getElementsByTagName(name, xml, true, 1));
}

export function elementsIn(xml: Xml, name: string): Xml[] {
  return DomUtils.getElementsByTagName(name, xml);
}

export class S3 {
  readonly #settings: S3Settings;
  readonly #subject: string;
  readonly #pool: Pool;

  /** `subject` starts its messages. */
  constructor(settings: S3Settings, subject: string) {
    this.#settings = settings;
    this.#subject = subject;
    this.#pool = new Pool(new URL(settings.endpoint).origin, {
      connections: CONNECTIONS,
      connectTimeout: settings.timeoutMs ?? TIMEOUT_MS,
    });
  }

  async call(call: Call): Promise<Answer> {
    const secret = await this.#settings.secret().catch((error: unknown) => {
      throw new DepotError(messageOf(error), "Put the bucket's secret key in the depot's `secretFile`.");
    });
    for (let attempt = 0; ; attempt++) {
      let problem: string;
      let mayPass: boolean;
      try {
        const answer = await this.#send(call, secret);
        if (call.expects.includes(answer.status)) return answer;
        // Only the code: the rest of an error may repeat the request's credentials.
        problem =
          `it answered ${answer.status} ${/^\w{0,64}/.exec(textIn(xmlOf(answer), 'Code'))![0]}`.trim();
        mayPass = answer.status >= 500 || answer.status === 429;
      } catch (error) {
        problem = messageOf(error) || (codeOf(error) ?? 'no answer');
        mayPass = !/TIMEOUT|DESTROYED|ECONNREFUSED/.test(codeOf(error) ?? '');
      }
      if (!mayPass || attempt === RETRY_AFTER_MS.length) throw this.outage(problem);
      await sleep(RETRY_AFTER_MS[attempt]);
    }
  }

  outage(problem: string): DepotError {
    return new DepotError(
      `${this.#subject} is unavailable: ${problem}.`,
      "Check the object store, this machine's clock, and the depot's settings in config.yaml.",
    );
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  async #send({ method, key, query, range, body }: Call, secretAccessKey: string): Promise<Answer> {
    const { endpoint, bucket, region, accessKeyId, timeoutMs = TIMEOUT_MS } = this.#settings;
    const steps = [bucket, ...(key?.split('/') ?? [])].map(encodeURIComponent);
    const search = query ? `?${new URLSearchParams(query).toString()}` : '';
    const digest = await webcrypto.subtle.digest('SHA-256', body ?? Buffer.alloc(0));
    const headers = {
      'X-Amz-Content-Sha256': Buffer.from(digest).toString('hex'),
      ...(range && { Range: `bytes=${range[0]}-${range[0] + range[1] - 1}` }),
      ...(body && { 'Content-Type': 'application/octet-stream' }),
    };
    const signed = aws4.sign(
      {
        service: 's3',
        region,
        host: new URL(endpoint).host,
        method,
        path: `/${steps.join('/')}${search}`,
        headers,
      },
      { accessKeyId, secretAccessKey },
    );
    const waitMs = timeoutMs * (method === 'PUT' || method === 'POST' ? WRITE_TIMEOUT_FACTOR : 1);
    const response = await this.#pool.request({
      method,
      path: signed.path!,
      headers: signed.headers as Record<string, string>,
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
