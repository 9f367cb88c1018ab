/** How the client's calls travel. */
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { QuorateError } from '../errors.ts';
import { fileIdOf } from '../files.ts';
import { errorOf, type Problem } from './problems.ts';

const LARGE_PAGE = 5000;
/** Each holds a file's id: that of the home which the caller means, and that of the path which it names. */
export const HOME_HEADER = 'quorate-home';
export const PATH_HEADER = 'quorate-path';

export interface Address {
  url: string;
  token: string;
  /** The certificate authorities to trust for an https URL, in PEM, in place of the usual ones. */
  ca?: string | Buffer;
  /** For a node on this machine. No other home's node then answers, and paths must be those that this process sees. */
  home?: string;
}

export interface Call {
  query?: object;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** A file or folder that the node is to open. */
  opens?: string;
}

export class Transport {
  readonly #address: Address;

  constructor(address: Address) {
    this.#address = address;
  }

  async isUp(): Promise<boolean> {
    const response = await this.#send('GET', '/healthz', {}).catch(() => undefined);
    return response?.resume().statusCode === 200;
  }

  /** Every item of a list, under `name` in each page. */
  async *items<T>(path: string, name: string, query: object = {}): AsyncGenerator<T> {
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page: Record<string, T[]> & { next: string | null } = await this.call('GET', path, {
        query: { limit: LARGE_PAGE, ...query, cursor },
      });
      cursor = page.next;
      yield* page[name]!;
    }
  }

  async all<T>(path: string, name: string, query: object = {}): Promise<T[]> {
    const all: T[] = [];
    for await (const item of this.items<T>(path, name, query)) all.push(item);
    return all;
  }

  async call<T>(method: string, path: string, call: Call = {}): Promise<T> {
    return (await json(await this.open(method, path, call))) as T;
  }

  async open(method: string, path: string, call: Call = {}): Promise<IncomingMessage> {
    const given = Object.entries(call.query ?? {}).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[name, String(value)]],
    );
    const headers = {
      authorization: `Bearer ${this.#address.token}`,
      ...(call.body && { 'content-type': 'application/json' }),
      ...call.headers,
    };
    const response = await this.#send(method, `/api/v1${path}?${new URLSearchParams(given).toString()}`, {
      ...call,
      headers,
    });
    if (response.statusCode! < 300) return response;
    throw errorOf((await json(response)) as Problem);
  }

  /** Not `fetch`, which gives up on an answer after five minutes: a sync can take days. */
  async #send(
    method: string,
    path: string,
    { headers: given, body, signal, opens }: Call,
  ): Promise<IncomingMessage> {
    const { url, ca, home } = this.#address;
    const headers = { ...given };
    if (home) headers[HOME_HEADER] = (await fileIdOf(home)) ?? 'none';
    if (home && opens) headers[PATH_HEADER] = (await fileIdOf(opens)) ?? 'none';
    const request = url.startsWith('https:') ? (await import('node:https')).request : httpRequest;
    return new Promise((resolve, reject) => {
      request(url, { method, path, headers, signal, ca, agent: false }, resolve)
        .on('error', (error) => {
          const remedy = 'Start it if it has stopped, and run the command again.';
          reject(
            new QuorateError('unavailable', `The node at ${url} did not answer: ${error.message}.`, remedy),
          );
        })
        .end(body && JSON.stringify(body));
    });
  }
}
