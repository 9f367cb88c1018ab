// How long the node waits for sources, depots, receivers of alerts and converters, on the real clock.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { imageConverter } from '../../../src/access/migration/images.ts';
import { attempt, destinationsOf } from '../../../src/node/alerts/destinations.ts';
import { messageFrom } from '../../../src/node/alerts/message.ts';
import { parseConfig } from '../../../src/node/config.ts';
import { S3 } from '../../../src/store/depots/s3.ts';
import { openFetcher, openWeb, signal } from '../../collect/harness.ts';
import { bytesAt, serve, textAt } from '../../collect/http-servers.ts';
import { muteServer, stillOpen } from './sockets.ts';
import { endOf, eventually, never, seconds, together } from './time.ts';

const KIB = 1024;
const once = () => openFetcher({ attempts: 1 });

async function drip(response: ServerResponse, bytes: number, everySeconds: number, times = Infinity) {
  response.flushHeaders();
  for (let sent = 0; sent < times && !response.destroyed; sent++) {
    await seconds(everySeconds);
    response.write(Buffer.alloc(bytes));
  }
  response.end();
}

/** The fetcher has one connection, so the next request shows that it was given back. */
async function givesUp(limit: number, reason: string, answer: (response: ServerResponse) => unknown) {
  const source = await serve((_, response, nth) => (nth === 1 ? answer(response) : response.end('ok')));
  const fetcher = openFetcher({ attempts: 1, connections: 1 });
  expect(await endOf(limit, () => textAt(fetcher, source.url))).toMatchObject({
    reason: expect.stringContaining(reason),
    details: { transient: true },
  });
  await eventually(() => expect(stillOpen(source.sockets)).toBe(0));
  expect(await textAt(fetcher, source.url)).toBe('ok');
}

async function alertTo(url: string) {
  const dir = await mkdtemp(join(tmpdir(), 'quorate-limits-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  await writeFile(join(dir, 'hook'), url);
  const config = parseConfig('config.yaml', 'alerts: { webhooks: [{ urlFile: hook }] }');
  const [webhook] = destinationsOf({ home: { dir } as any, config });
  return attempt(webhook!, messageFrom('a', []), signal);
}

function readDepot(endpoint: string) {
  const s3 = new S3(
    {
      endpoint,
      bucket: 'b',
      region: 'r',
      credentials: async () => ({ accessKeyId: 'a', secretAccessKey: 's' }),
    },
    'b',
  );
  onTestFinished(() => s3.close());
  return s3.call({ method: 'GET', key: 'k', expects: [200] });
}

together('waits for others as long as is stated, and no longer', {
  async '30 s to connect'() {
    const { port, sockets } = await muteServer();
    const { reason } = await endOf(30, () => textAt(once(), `https://127.0.0.1:${port}/`));
    expect(reason).toMatch(/no connection.*30000/);
    await eventually(() => expect(stillOpen(sockets)).toBe(0));
  },
  '30 s for any header': () => givesUp(30, 'no answer', () => {}),
  '30 s for all the headers': () =>
    givesUp(30, 'no answer', async ({ socket }) => {
      for (socket!.write('HTTP/1.1 200 OK\r\n'); !socket!.destroyed; await seconds(1))
        socket!.write('a: b\r\n');
    }),
  '30 s of silence in a body': () => givesUp(30, 'cut off', (response) => response.write('a')),
  'under 16 KiB in 60 s': () =>
    givesUp(60, 'under 16 KiB in 60 s', (response) => {
      response.write(Buffer.alloc(16 * KIB - 200));
      return drip(response, 1, 1);
    }),
  async 'headers after 22 s, and a body 22 s later'() {
    const { url } = await serve((_, response) => seconds(22).then(() => drip(response, 5, 22, 1)));
    expect(await bytesAt(once(), url)).toHaveLength(5);
  },
  async '16 KiB in 48 s, and more after the minute'() {
    const { url } = await serve((_, response) => drip(response, 4 * KIB, 12, 6));
    expect(await bytesAt(once(), url)).toHaveLength(24 * KIB);
  },
  async '4 attempts, about 0.25, 0.5 and 1 s apart'() {
    const arrivals: number[] = [];
    const { url } = await serve(
      (_, response) => (arrivals.push(performance.now()), response.writeHead(500).end()),
    );
    await expect(textAt(openFetcher({ backoffMs: undefined }), url)).rejects.toThrow('500');
    expect(arrivals).toHaveLength(4);
    for (const [n, ms] of [250, 500, 1000].entries())
      expect(arrivals[n + 1]! - arrivals[n]!).toBeGreaterThan(0.7 * ms);
  },
  async 'a Retry-After of 60 s is sat out'() {
    const { url } = await serve((_, response, nth) =>
      response.writeHead(nth === 1 ? 503 : 200, { 'retry-after': '60' }).end('ok'),
    );
    expect(await endOf(60, () => textAt(openFetcher(), url))).toBe('ok');
  },
  async 'a Crawl-delay of an hour counts as 30 s'() {
    const { url } = await serve((_, response) => response.end('User-agent: *\nCrawl-delay: 3600'));
    const fetcher = once();
    const both = () =>
      Promise.all(['a', 'b'].map((path) => textAt(fetcher, url + path, { obeysRobots: true })));
    expect(await endOf(30, both)).toEqual(Array(2).fill(expect.stringContaining('User-agent')));
  },
  async 'a fifth connection when 4 have been busy for 30 s'() {
    const host = await serve((_, response, nth) =>
      nth <= 4 ? drip(response, 16 * KIB, 5) : response.end('ok'),
    );
    const web = openWeb();
    const busy = openFetcher({ web });
    const fifth = async () => {
      for (let n = 0; n < 5; n++) textAt(busy, host.url).catch(() => {});
      await eventually(() => expect(host.requests).toHaveLength(4));
      return textAt(openFetcher({ web }), `${host.url}other`);
    };
    expect(await endOf(30, fifth)).toBe('ok');
    expect(host.paths()).toEqual(['/', '/', '/', '/', '/other']);
  },

  async 'a depot that answers after 12 s'() {
    const { origin } = await serve((_, response) => seconds(12).then(() => response.end('ok')));
    expect(String((await readDepot(origin)).body)).toBe('ok');
  },
  async "20 s of a depot's silence, before an answer or in it"() {
    for (const start of ['', 'a']) {
      const depot = await serve((_, response) => start && response.write(start));
      expect((await endOf(20, () => readDepot(depot.origin))).message).toMatch(/is unavailable.*Timeout/);
      expect(depot.requests).toHaveLength(1);
      await eventually(() => expect(depot.sockets[0]!.destroyed).toBe(true));
    }
  },

  async 'a webhook that answers after 22 s'() {
    const { url } = await serve((_, response) => seconds(22).then(() => response.end()));
    expect(await alertTo(url)).toBeUndefined();
  },
  async "30 s for a webhook's answer"() {
    const { url, sockets } = await serve(() => {});
    expect((await endOf(30, () => alertTo(url))).error).toBe('No answer: timed out after 30 s.');
    await eventually(() => expect(stillOpen(sockets)).toBe(0));
  },
  async '15 s to connect to a webhook'() {
    const { port, sockets } = await muteServer();
    expect((await endOf(15, () => alertTo(`https://127.0.0.1:${port}/`))).error).toContain('No answer');
    await eventually(() => expect(stillOpen(sockets)).toBe(0));
  },

  async '30 s for a conversion'() {
    async function* unfinished() {
      yield Buffer.from('GIF89a');
      await never();
    }
    expect(await endOf(30, () => imageConverter('gif').convert(unfinished(), 'image/png'))).toBe(
      'it takes over 30 s',
    );
  },
});
