import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { download, downloadListed, type Listed } from '../../src/collect/download.ts';
import type { FetcherOptions } from '../../src/collect/fetcher.ts';
import { digest, MemoryDestination, openFetcher, openSource, signal } from './harness.ts';

const MIB = 1024 * 1024;

/** A server that answers its nth request with `answer`. */
async function serving(
  answer: (response: ServerResponse, nth: number) => unknown,
  options?: Partial<FetcherOptions>,
) {
  const source = await openSource();
  source.intercept((_, response) => {
    answer(response, source.requests.length);
    return true;
  });
  const url = source.urlOf('file');
  const context = { fetcher: openFetcher(options), destination: new MemoryDestination(), signal };
  async function get(listed: Listed = {}) {
    await (await downloadListed(url, [listed], context)).keep();
    return context.destination.held.get(url)!;
  }
  return { url, context, get, requests: source.requests };
}

test('stages without keeping, names itself and asks for identity coding', async () => {
  const { url, context } = await serving((response) => {
    response.end(`${response.req.headers['user-agent']} ${response.req.headers['accept-encoding']}`);
  });
  expect((await download(url, context)).sha256).toBe(digest('sha256', 'quorate-test identity'));
  expect(context.destination.held.size).toBe(0);
});

test.for([
  [408, 4],
  [429, 4],
  [503, 4],
  [403, 1],
  [404, 1],
  [206, 1],
])('status %i is asked for %i times', async ([status, times]) => {
  const { get, requests } = await serving((response) => response.writeHead(status!).end('no'));
  await expect(get()).rejects.toThrow(`HTTP ${status}`);
  expect(requests).toHaveLength(times!);
});

test.for([100, 3 * MIB])('a body of %i bytes that is cut off is fetched again', async (length) => {
  const body = randomBytes(length);
  const { get } = await serving((response, nth) => {
    response.setHeader('content-length', length);
    if (nth > 2) response.end(body);
    else response.write(body.subarray(0, -1), () => response.destroy());
  });
  expect((await get()).sha256).toBe(digest('sha256', body));
});

test('a stalled body times out and is fetched again', async () => {
  const { get } = await serving((response, nth) => (nth > 1 ? response.end('whole') : response.write('wh')), {
    timeoutMs: 200,
  });
  expect((await get()).body.toString()).toBe('whole');
});

test('waits as Retry-After asks, until it is aborted', async () => {
  const { url, context, requests } = await serving((response) =>
    response.writeHead(503, { 'retry-after': 50 }).end(),
  );
  await expect(download(url, { ...context, signal: AbortSignal.timeout(300) })).rejects.toThrow('timeout');
  expect(requests.length).toBeLessThan(2);
});

test('follows a redirect as it is spelled, and keeps the body under the URL asked for', async () => {
  const { url, get, requests } = await serving((response, nth) =>
    nth > 1 ? response.end('moved') : response.writeHead(302, { location: 'other?sig=%7e' }).end(),
  );
  expect(await get()).toMatchObject({ length: 5, capture: { url } });
  expect(requests).toEqual(['/file', '/other?sig=%7e']);
});

test.for([
  ['/file', 'more than 10 redirects'],
  ['file:///nowhere', 'not an http(s) URL'],
  ['//me:secret@127.0.0.1:1/', '//***@127.0.0.1:1/ holds a user name or password'],
])('refuses a redirect to %s', async ([location, reason]) => {
  const { get } = await serving((response) => response.writeHead(301, { location }).end());
  await expect(get()).rejects.toThrow(reason);
});

test('never opens more connections than it may, even if each is closed after one answer', async () => {
  let [open, most] = [0, 0];
  const { get } = await serving(
    async (response) => {
      most = Math.max(most, ++open);
      await setTimeout(5);
      open--;
      response.setHeader('connection', 'close').end();
    },
    { connections: 3 },
  );
  await Promise.all(Array.from({ length: 30 }, () => get()));
  expect(most).toBeLessThanOrEqual(3);
});

test('a reader that does not read holds the server back, and giving up frees the connection', async () => {
  let sentMib = 0;
  const { url, context, get } = await serving(
    async (response, nth) => {
      if (nth > 1) return response.end('next');
      for (; sentMib < 256; sentMib++) if (!response.write(Buffer.alloc(MIB))) await once(response, 'drain');
      return response.end();
    },
    { connections: 1 },
  );
  const stage = () => setTimeout(400).then(() => Promise.reject(new Error('full')));
  await expect(download(url, { ...context, destination: { stage } })).rejects.toThrow('full');
  expect(sentMib).toBeLessThan(64);
  expect((await get()).body.toString()).toBe('next');
});

test.for([
  ['gzip', gzipSync, 10],
  ['gzip', gzipSync, 3 * MIB],
  ['br', brotliCompressSync, 10],
] as const)(
  'a body sent as %s is kept in the form that its hash describes (%#)',
  async ([coding, compress, length]) => {
    const plain = randomBytes(length);
    const packed = compress(plain);
    const { get } = await serving((response) => response.setHeader('Content-Encoding', coding).end(packed));
    for (const [listed, kept] of [
      [undefined, plain],
      [plain, plain],
      [packed, packed],
    ]) {
      const held = await get({ hash: listed && `md5:${digest('md5', listed)}` });
      expect(held).toMatchObject({ sha256: digest('sha256', kept!), streamed: length > MIB });
      expect(held.capture.headers.includes('Content-Encoding')).toBe(kept === packed);
    }
  },
);

test('compressed data that breaks off is the fault of the source, not of storage', async () => {
  const packed = gzipSync(randomBytes(2 * MIB)).subarray(0, -100);
  const { get } = await serving((response) => response.setHeader('content-encoding', 'gzip').end(packed));
  await expect(get()).rejects.toMatchObject({ name: 'FetchError', reason: expect.stringContaining('gzip') });
});

test('a body that expands without bound is refused', async () => {
  const packed = Buffer.concat(Array(400).fill(gzipSync(Buffer.alloc(MIB))));
  const { url, context } = await serving((response) =>
    response.setHeader('content-encoding', 'gzip').end(packed),
  );
  async function stage(_: unknown, body: Buffer | AsyncIterable<Buffer>): Promise<never> {
    for await (const _chunk of body);
    throw new Error('read to the end');
  }
  await expect(download(url, { ...context, destination: { stage } })).rejects.toThrow('expands');
});

test('with no hash, a body of another length than listed is refused', async () => {
  const { get } = await serving((response) => response.end('short'));
  await expect(get({ length: 900 })).rejects.toThrow('the listed length is 900');
});
