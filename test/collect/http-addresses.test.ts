import { createSecureContext } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { Fetcher } from '../../src/collect/fetcher.ts';
import { classifyAddress } from '../../src/collect/http/addresses.ts';
import { objectionTo } from '../../src/collect/http/guard.ts';
import { parsePlace } from '../../src/collect/http/places.ts';
import { proxyFor } from '../../src/collect/http/proxies.ts';
import { Web } from '../../src/collect/http/web.ts';
import { openFetcher, openWeb } from './harness.ts';
import { lookupIn, openProxy, selfSigned, serve, textAt } from './http-servers.ts';

const places = (...texts: string[]) => texts.map((text) => parsePlace(text)!);
const refusal = {
  name: 'FetchError',
  details: { transient: false },
  reason: expect.stringMatching(/127\.0\.0\.\d.*sources\.allow/),
};

test.for(
  Object.entries({
    public:
      '1.0.0.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2600::1 ::ffff:1.0.0.1 64:ff9b::100:1 2002:100:1::',
    loopback: '127.0.0.1 127.255.255.254 ::1 ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1 2002:7f00:1::1',
    private: '10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fec0::1 64:ff9b::a00:1 2002:c0a8:101::',
    'link-local': '169.254.1.1 fe80::1 fe80::1%eth0.5 ::ffff:a9fe:101',
    unspecified: '0.0.0.0 0.1.2.3 :: ::ffff:0:0',
    'carrier-grade NAT': '100.64.0.0 100.127.255.255',
    multicast: '224.0.0.1 239.255.255.255 ff02::1',
    'unique-local': 'fc00::1 fdff::1',
    reserved:
      '192.0.0.1 192.0.2.1 198.19.0.1 240.0.0.1 255.255.255.255 ::7f00:1 ::ffff:0:7f00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1',
  }),
)('tells which addresses are %s', ([kind, addresses]) => {
  expect(addresses.split(' ').filter((address) => classifyAddress(address) !== kind)).toEqual([]);
});

test.for([
  ['Repo.Example', '10.1.2.3', true],
  ['repo.example:8080', '10.1.2.3', true],
  ['repo.example:80', '10.1.2.3', false],
  ['example', '10.1.2.3', false],
  ['10.1.2.3', '10.1.2.3', true],
  ['10.1.2.3', '::ffff:10.1.2.3', true],
  ['10.1.2.3:81', '10.1.2.3', false],
  ['10.1.0.0/16', '10.1.2.3', true],
  ['10.1.0.0/16', '10.2.0.1', false],
  ['10.1.0.0/16', 'fd00::1', false],
  ['fd00::/8', 'fd00::1', true],
  ['[fd00:0::1]:8080', 'fd00::1', true],
  ['other.example', '1.0.0.1', true],
] as const)('with %s allowed, repo.example:8080 at %s may be dialled: %s', ([entry, address, may]) => {
  expect(objectionTo(address, { host: 'repo.example', port: 8080 }, places(entry)) === undefined).toBe(may);
});

test('reads no place from what could mean another', () => {
  const unclear = [
    '',
    '*.example',
    'http://h',
    'h/path',
    '10.1',
    '010.0.0.1',
    '10/8',
    '10.0.0.0/33',
    'h:70000',
  ];
  expect(unclear.filter(parsePlace)).toEqual([]);
});

test('a fetcher with no options opens no connection to loopback, however it is spelled', async () => {
  const { port, sockets } = await serve();
  const fetcher = new Fetcher();
  onTestFinished(() => fetcher.close());
  for (const host of ['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', '[::1]', 'localhost'])
    await expect(textAt(fetcher, new URL(`http://${host}:${port}/`).href)).rejects.toThrow('(loopback)');
  expect(sockets).toEqual([]);
});

test('the typed host and port are reached, and no other by a redirect', async () => {
  const inner = await serve();
  const outer = await serve(({ url }, response) =>
    url === '/' ? response.end('typed') : response.writeHead(302, { location: url!.slice(1) }).end(),
  );
  const web = new Web({ lookup: lookupIn({ 'alias.test': ['127.0.0.1'] }) });
  const fetcher = openFetcher({ web, typed: outer.origin });
  expect(await textAt(fetcher, outer.url)).toBe('typed');
  for (const target of [inner.url, `http://alias.test:${outer.port}/`])
    await expect(textAt(fetcher, outer.url + target)).rejects.toMatchObject(refusal);
  expect([inner.sockets.length, outer.requests.length]).toEqual([0, 3]);
});

test("of a name's addresses only the allowed are dialled, and each connection is judged afresh", async () => {
  const { port, sockets } = await serve((_, response) => response.setHeader('connection', 'close').end('ok'));
  const names: Parameters<typeof lookupIn>[0] = { 'h.test': ['127.0.0.2', '127.0.0.1'] };
  const allowing = (address: string) =>
    openFetcher({ web: new Web({ allow: places(address), lookup: lookupIn(names) }) });
  const url = `http://h.test:${port}/`;
  await expect(textAt(allowing('127.0.0.2'), url)).rejects.toThrow('no connection');
  expect(sockets).toEqual([]);
  const fetcher = allowing('127.0.0.1');
  expect(await textAt(fetcher, url)).toBe('ok');
  names['h.test'] = ['127.0.0.3'];
  await expect(textAt(fetcher, url)).rejects.toMatchObject(refusal);
});

test("an open connection, and a robots.txt, are not lent to an AU that lacks the other's allowance", async () => {
  const { url, origin, requests } = await serve();
  const web = new Web();
  await textAt(openFetcher({ web, typed: origin }), url, { obeysRobots: true });
  for (const obeysRobots of [false, true])
    await expect(textAt(openFetcher({ web }), url, { obeysRobots })).rejects.toMatchObject(refusal);
  expect(requests).toHaveLength(2);
});

test.for([
  ['http://a.example/', {}, { http_proxy: 'p:1', https_proxy: 'q:2' }, 'p:1'],
  ['https://a.example/', {}, { http_proxy: 'p:1', HTTPS_PROXY: 'http://q:2/' }, 'q:2'],
  ['https://a.example/', {}, { http_proxy: 'p:1' }, undefined],
  ['https://a.example/', { proxy: 'http://r:3' }, { https_proxy: 'q:2', no_proxy: '*' }, 'r:3'],
  ['https://a.example/', { proxy: 'none' }, { https_proxy: 'q:2' }, undefined],
  ['http://a.example/', {}, { all_proxy: 'p:1', NO_PROXY: 'x, .example' }, undefined],
  ['http://a.example/', {}, { all_proxy: 'p:1', no_proxy: 'ample,a.example:81,' }, 'p:1'],
  ['http://10.1.2.3/', { proxy: 'http://r:3', noProxy: ['10.0.0.0/8'] }, {}, undefined],
  ['http://localhost/', { proxy: 'http://r:3' }, {}, undefined],
  ['http://[::1]/', {}, { http_proxy: 'p:1' }, undefined],
  ['http://127.0.0.1/', { proxyLoopback: true }, { http_proxy: 'p:1' }, 'p:1'],
] as const)('%s with %j and %j goes through %s', ([url, settings, env, host]) => {
  expect(proxyFor(new URL(url), settings, env)?.url.host).toBe(host);
});

test('a proxy variable that cannot be used is named, and its value is not', () => {
  expect(() => proxyFor(new URL('http://a.example/'), {}, { http_proxy: 'socks5://me:secret@p:1' })).toThrow(
    /^The variable http_proxy does not name an http\(s\) proxy\.$/,
  );
});

const lookup = lookupIn({ 'source.test': ['127.0.0.1'], 'mixed.test': ['127.0.0.1', '127.0.0.2'] });

test.for([false, true])('a proxy relays http and tunnels https (itself over TLS: %s)', async (isSecure) => {
  const tls = selfSigned();
  const source = await serve(undefined, tls);
  const proxy = await openProxy(source.port, isSecure ? tls : undefined);
  const trust = createSecureContext({ ca: tls.cert });
  const fetcher = openFetcher({ web: openWeb({ proxy: proxy.withPassword(), lookup, trust }) });
  const authority = `source.test:${source.port}`;
  expect(await textAt(fetcher, `http://${authority}/a`)).toBe(`relayed http://${authority}/a ${authority}`);
  expect(await textAt(fetcher, `https://${authority}/a`)).toBe('ok');
  expect(proxy.tunnels).toEqual([authority]);
  expect(source.requests[0]!.headers).not.toHaveProperty('proxy-authorization');
  await expect(textAt(fetcher, `https://mixed.test:${source.port}/`)).rejects.toThrow(
    'certificate of mixed.test',
  );
});

test("a proxy's refusal or silence is told without its password", async () => {
  const proxy = await openProxy();
  const failure = (password: string | undefined, scheme: string) =>
    textAt(
      openFetcher({ web: openWeb({ proxy: proxy.withPassword(password), lookup }) }),
      `${scheme}://source.test:${proxy.port}/`,
    ).catch(String);
  const told = [
    await failure('wrong', 'http'),
    await failure('wrong', 'https'),
    await failure(undefined, 'https'),
  ];
  expect(told).toEqual(
    [/407.*password/, /407.*password/, /through the proxy/].map((text) => expect.stringMatching(text)),
  );
  expect(told.join()).not.toMatch(/wrong|cret/);
  expect(proxy.tunnels).toHaveLength(1 + 4);
});

test("behind a proxy, all of a name's addresses must be allowed, and one without any is refused", async () => {
  const proxy = await openProxy();
  const settings = {
    proxy: proxy.withPassword(),
    proxyLoopback: true,
    lookup,
    allow: places('127.0.0.1', 'named.test'),
  };
  const get = (host: string, more = {}) =>
    textAt(openFetcher({ web: new Web({ ...settings, ...more }) }), `http://${host}:${proxy.port}/`);
  await expect(get('mixed.test')).rejects.toMatchObject(refusal);
  await expect(get('127.0.0.2')).rejects.toMatchObject(refusal);
  await expect(get('mixed.test', { proxyChecksAddresses: true })).rejects.toMatchObject(refusal);
  await expect(get('unknown.test')).rejects.toThrow('sources.proxyChecksAddresses');
  expect(proxy.sockets).toEqual([]);
  expect(await get('named.test')).toMatch('relayed');
  expect(await get('unknown.test', { proxyChecksAddresses: true })).toMatch('relayed');
});
