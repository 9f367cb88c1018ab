// Limits of time that are tried to the millisecond, with the clocks stopped.
import { pino } from 'pino';
import undiciTimers from 'undici/lib/util/timers.js';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Attempts } from '../../../src/access/entitlement/attempts.ts';
import { Aggregator } from '../../../src/access/memento/aggregator.ts';
import { filterOf } from '../../../src/access/memento/cdx/filter.ts';
import { conversionOf } from '../../../src/access/migration/conversions.ts';
import { Tokens } from '../../../src/api/access/tokens.ts';
import { Tab } from '../../../src/collect/crawl/tab.ts';
import { directoryProtocol } from '../../../src/network/directory/exchange.ts';
import { statusProtocol } from '../../../src/network/status-messages.ts';
import { PeerCalls } from '../../../src/node/peer-calls.ts';
import { Indexing } from '../../../src/node/readers/indexing.ts';
import { S3 } from '../../../src/store/depots/s3.ts';
import { Shares } from '../../../src/store/shares.ts';
import { Throttle } from '../../../src/throttle.ts';
import { identityProvider, inMinutes } from '../../access/identity-provider.ts';
import { servingNode } from '../../access/shelves.ts';
import { openFetcher, signal } from '../../collect/harness.ts';
import { serve, textAt } from '../../collect/http-servers.ts';
import { held, newWorld, openDirectory, recordsOf } from '../../network/directory-world.ts';
import { startMember, startNode } from '../../network/nodes.ts';
import { holding } from './members.ts';
import { DAY, endAt, HOUR, MINUTE, never, SECOND, stopClocks, stopTimers, until } from './time.ts';

// Stopped timers do not reach this module by themselves.
vi.mock('node:timers/promises', async (original) => {
  const real = await original<typeof import('node:timers/promises')>();
  const setTimeout = (ms: number, _: unknown, options?: { signal?: AbortSignal }) =>
    new Promise((resolve) => globalThis.setTimeout(resolve, ms)).then(() =>
      options?.signal?.throwIfAborted(),
    );
  return { ...real, setTimeout };
});

it('robots.txt is kept for an hour', async () => {
  const { url, paths } = await serve();
  const [fetcher, pass] = [openFetcher(), stopClocks()];
  for (const ms of [0, HOUR - 1, 1]) await pass(ms).then(() => textAt(fetcher, url, { obeysRobots: true }));
  expect(paths()).toEqual(['/robots.txt', '/', '/', '/robots.txt', '/']);
});

it.for([
  [61, 61 * SECOND],
  [1e9, 30 * DAY],
])('a Retry-After of %i s is not sat out, and holds for %i ms', async ([wait, ms]) => {
  const { url, requests } = await serve((_, response, nth) =>
    response.writeHead(nth > 1 ? 200 : 429, { 'retry-after': wait }).end('ok'),
  );
  const [fetcher, pass] = [openFetcher(), stopClocks()];
  for (const step of [0, ms - MINUTE - 1]) {
    await pass(step);
    await expect(textAt(fetcher, url)).rejects.toThrow('asks for no requests until');
  }
  await pass(MINUTE + 1);
  expect([await textAt(fetcher, url), requests.length]).toEqual(['ok', 2]);
});

it.for([
  ['30 s of its own', 30 * SECOND, []],
  ['30 minutes with the waits for the site', 30 * MINUTE, ['page', 'script']],
] as const)('a page that is built by script has %s', async ([, ms, requests]) => {
  stopTimers();
  const url = 'http://journal.test/';
  let answer: (route: object) => void;
  const routeTo = (path: string) => ({
    request: () => ({ url: () => url + path, method: () => 'GET', isNavigationRequest: () => false }),
    fulfill: async () => {},
  });
  const context = {
    setDefaultTimeout() {},
    clock: { install() {} },
    route: (_: string, handler: typeof answer) => (answer = handler),
    newPage: () => ({ goto: () => (requests.forEach((path) => answer(routeTo(path))), never()) }),
    close: vi.fn(async () => {}),
  };
  const tab = new Tab({ url, bytes: Buffer.alloc(0) } as any, { serve: never } as any);
  const { problem } = await endAt(ms, tab.render({ newContext: () => context } as any, signal), 100);
  expect([problem, context.close.mock.calls.length]).toEqual([expect.stringContaining('come to rest'), 1]);
});

it('a heavy user gives way for 5 s before its pass starts', async () => {
  stopTimers();
  const shares = new Shares(2, new Throttle());
  await shares.run('heavy', 2 ** 30, async () => {});
  void shares.pass('light', undefined, never);
  expect(
    await endAt(
      5 * SECOND,
      shares.pass('heavy', undefined, async () => 'started'),
    ),
  ).toBe('started');
});

it('a write to a depot bears 5 minutes of silence', async () => {
  const responses: { end(): unknown }[] = [];
  const { origin } = await serve((_, response) => responses.push(response));
  const s3 = new S3(
    {
      endpoint: origin,
      bucket: 'b',
      region: 'r',
      credentials: async () => ({ accessKeyId: 'a', secretAccessKey: 's' }),
    },
    'b',
  );
  onTestFinished(() => s3.close());
  async function writeWithSilence(ms: number) {
    const writing = s3.call({ method: 'PUT', key: 'k', body: Buffer.from('a'), expects: [200] });
    await until(() => responses.length > 0);
    // undici has a clock of its own. The first tick starts the timers that are new.
    for (const step of [0, ms]) undiciTimers.tick(step);
    responses.pop()!.end();
    return writing;
  }
  expect((await writeWithSilence(280 * SECOND)).status).toBe(200);
  await expect(writeWithSilence(302 * SECOND)).rejects.toThrow(/is unavailable.*Timeout/);
});

it("a reader's request waits 3 s for the indexes", async () => {
  stopTimers();
  const node: any = { engine: never, surroundings: { feed: { subscribe: () => () => {} } } };
  await endAt(3 * SECOND, new Indexing(node, { name: 'test', take: never }).settling()!);
});

/** Two real nodes. The second holds each request of that protocol. */
async function beforeSilent(protocol: any) {
  const { held, service } = holding(protocol);
  const silent = await startNode('silent', { services: [service] });
  return { held, silent, node: await startMember('asker', silent) };
}

it("a member's status is waited for 3 s", async () => {
  const { held, silent, node } = await beforeSilent(statusProtocol);
  stopTimers();
  const calls = new PeerCalls({ network: async () => node.network } as any);
  const asking = calls.askStatus(silent.id, { aus: ['volume'] } as any);
  await until(() => held.length > 0);
  expect((await endAt(3 * SECOND, asking)).message).toBe('silent did not answer: timed out after 3 s.');
});

it.for([
  ['a request in a round', 30 * SECOND, 'start'],
  ['fresh news for a command', 10 * SECOND, 'refresh'],
] as const)('%s is waited for %i ms', async ([, ms, way]) => {
  const { held, node } = await beforeSilent(directoryProtocol);
  const { directory } = await openDirectory(node.key, node.membership);
  const requests: Promise<unknown>[] = [];
  const transport: any = {
    isConnected: () => true,
    request: (...args: [any, any, any, any]) => (
      requests.push(node.network.request(...args)),
      requests.at(-1)
    ),
  };
  stopTimers();
  void directory[way](transport);
  await until(() => held.length > 0);
  expect((await endAt(ms, requests[0])).message).toContain(`timed out after ${ms / SECOND} s`);
  await until(() => held[0].signal.aborted);
});

it('an exchange of directories has 5 minutes', async () => {
  const world = await newWorld(2);
  const [node, [record]] = [await world.open(0), await recordsOf(world.keys[1], world.network, held('one'))];
  const invented = Array.from({ length: 64 }, (_, n) => [n === 0 ? world.ids[1] : `${n}`, 'x']);
  const signals: AbortSignal[] = [];
  stopTimers();
  async function request(_peer: string, _protocol: unknown, { paths = [] }: any, { signal }: any) {
    signals.push(signal);
    await new Promise((resolve) => setTimeout(resolve, 29 * SECOND));
    return { reply: { differs: true, listings: paths.map(() => invented), records: [record] }, bytes: 0 };
  }
  node.directory.start({ isConnected: () => true, request } as any);
  await endAt(5 * MINUTE, new Promise((resolve) => signals[0].addEventListener('abort', resolve)));
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(node.logged.join()).toContain('timed out after 300 s');
  await Promise.all([node.directory.stop(), vi.advanceTimersByTimeAsync(MINUTE)]);
});

it('a member whose exchanges fail is passed over for 2 s, and twice as long each time up to an hour', async () => {
  const node = await (await newWorld(2)).open(0);
  stopTimers();
  const minutes: number[] = [];
  const request = async () => {
    minutes.push(performance.now() / MINUTE);
    throw new Error('It is down.');
  };
  node.directory.start({ isConnected: () => true, request });
  await vi.advanceTimersByTimeAsync(4 * HOUR);
  // Rounds are a minute apart, so 64 s costs two of them.
  const gaps = minutes.slice(1).map((minute, n) => minute - minutes[n]);
  expect(gaps).toEqual([1, 1, 1, 1, 1, 2, 3, 5, 9, 18, 35, 60, 60]);
});

const aggregatorOver = (borrow: () => Promise<any>) =>
  new Aggregator(['http://archive.test/'], undefined, borrow, pino({ enabled: false }));

it.for([
  ['a whole answer', MINUTE, async () => []],
  ['one that leaves an archive out', 10 * SECOND, () => Promise.reject(new Error('It is down.'))],
] as const)("of other archives' answers, %s is remembered for %i ms", async ([, ms, answer]) => {
  const [borrow, pass] = [vi.fn(answer), stopClocks()];
  const [aggregator, asked] = [aggregatorOver(borrow), [] as number[]];
  for (const step of [0, ms, 1]) {
    await pass(step).then(() => aggregator.lookUp('http://journal.test/'));
    asked.push(borrow.mock.calls.length);
  }
  expect(asked).toEqual([1, 1, 2]);
});

it('another archive has 3 s', async () => {
  const [{ url, requests, sockets }, fetcher] = [await serve(() => {}), openFetcher()];
  stopTimers();
  const aggregator = new Aggregator([url], undefined, (_, use) => use(fetcher), pino({ enabled: false }));
  const lookup = aggregator.lookUp('http://journal.test/');
  await until(() => requests.length > 0);
  expect((await endAt(3 * SECOND, lookup)).leftOut).toEqual([expect.stringContaining('reason=timeout')]);
  await until(() => sockets[0].destroyed);
});

it("a CDX query's filters have 5 s", async () => {
  const pass = stopClocks();
  const filter = filterOf(['url:a']);
  const entryTaking = (ms: number): any => ({
    get url() {
      void pass(ms);
      return 'a';
    },
  });
  for (let n = 0; n < 100; n++) expect(await filter(entryTaking(50))).toBe(true);
  await expect(filter(entryTaking(1))).rejects.toMatchObject({ status: 400 });
});

it('a conversion is remembered for five minutes', async () => {
  const [convert, pass, made] = [vi.fn(async () => 'it is spoilt'), stopClocks(), [] as number[]];
  const [library, capture, converter]: any[] = [
    { read: async () => [] },
    { length: 1 },
    { from: [], convert },
  ];
  for (const step of [0, 5 * MINUTE, 1]) {
    await pass(step).then(() => conversionOf(library, capture, converter, 'image/png'));
    made.push(convert.mock.calls.length);
  }
  expect(made).toEqual([1, 1, 2]);
});

it('a session of the API lasts 12 hours', async () => {
  const tokens = await Tokens.open({ readToken: () => 'owner', tokens: 'no such file' } as any);
  const pass = stopClocks();
  const { token } = tokens.beginSession({ name: 'owner', role: 'admin' });
  await pass(12 * HOUR - 1);
  expect(tokens.callerWith(token)).toMatchObject({ role: 'admin' });
  await pass(1);
  expect(tokens.callerWith(token)).toBeUndefined();
});

it('a sign-in may take 15 minutes', async () => {
  const [attempts, pass] = [new Attempts(), stopClocks()];
  const [early, late] = [attempts.begin('browser', '/a'), attempts.begin('browser', '/b')];
  await pass(15 * MINUTE - SECOND);
  expect(attempts.finish(attempts.answer(early, Infinity), ['browser'])).toMatchObject({ returnTo: '/a' });
  await pass(2 * SECOND);
  expect(() => attempts.answer(late, Infinity)).toThrow('no request that is under way');
});

it("an identity provider's times may be 3 minutes out", async () => {
  const idp = await identityProvider();
  const { network, base } = await servingNode({ readers: { saml: idp.saml } });
  onTestFinished(() => idp.close());
  onTestFinished(() => network.close());
  const isLetIn = async (field: string, minutes: number) =>
    !!(await idp.signIn(base, {
      edit: (xml) => xml.replaceAll(new RegExp(`${field}="[^"]*"`, 'g'), `${field}="${inMinutes(minutes)}"`),
    }));
  // The node has its own clock. A slow answer can only move these two towards the side that is expected.
  expect([await isLetIn('NotBefore', 3), await isLetIn('NotOnOrAfter', -3)]).toEqual([true, false]);
  expect([await isLetIn('NotBefore', 3.9), await isLetIn('NotOnOrAfter', -2.1)]).toEqual([false, true]);
});
