/** Servers on loopback, and names that lead only there. */
import { generateKeyPairSync, randomUUID, sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect, type AddressInfo, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Fetcher, RequestOptions } from '../../src/collect/fetcher.ts';
import { signal } from './harness.ts';

type Answer = (request: IncomingMessage, response: ServerResponse, nth: number) => unknown;

export async function serve(
  answer: Answer = (_, response) => response.end('ok'),
  tls?: { key: string; cert: string },
) {
  const requests: IncomingMessage[] = [];
  const sockets: Socket[] = [];
  const server = tls ? createSecureServer(tls) : createServer();
  server.on('request', (request, response) => void answer(request, response, requests.push(request)));
  server.on('connection', (socket: Socket) => sockets.push(socket));
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address() as AddressInfo;
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  return {
    server,
    port,
    origin,
    url: `${origin}/`,
    requests,
    sockets,
    paths: () => requests.map(({ url }) => url),
  };
}

export function bytesAt(fetcher: Fetcher, url: string, options: Partial<RequestOptions> = {}) {
  return fetcher.get(url, { signal, ...options }, async ({ body }) =>
    Buffer.isBuffer(body) ? body : buffer(body),
  );
}

export async function textAt(...args: Parameters<typeof bytesAt>) {
  return (await bytesAt(...args)).toString();
}

/** Resolves these names and no other. */
export function lookupIn(names: Record<string, `127.${string}`[]>) {
  return async (host: string) => {
    if (!names[host]) throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: 'ENOTFOUND' });
    return names[host].map((address) => ({ address, family: 4 }));
  };
}

/** A certificate for 127.0.0.1 and source.test that is its own authority (RFC 5280). */
export function selfSigned() {
  const hex = (text: string) => Buffer.from(text, 'hex');
  function der(tag: number, ...parts: Buffer[]) {
    const body = Buffer.concat(parts);
    const { length } = body;
    const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
    return Buffer.concat([Buffer.from([tag, ...size]), body]);
  }
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const ed25519 = hex('300506032b6570');
  const name = der(0x30, der(0x31, der(0x30, hex('0603550403'), der(0x0c, Buffer.from(randomUUID())))));
  const validity = der(
    0x30,
    der(0x17, Buffer.from('200101000000Z')),
    der(0x18, Buffer.from('99991231235959Z')),
  );
  const names = der(0x30, der(0x82, Buffer.from('source.test')), der(0x87, hex('7f000001')));
  const extensions = der(0xa3, der(0x30, der(0x30, hex('0603551d11'), der(0x04, names))));
  const key = publicKey.export({ type: 'spki', format: 'der' });
  const signed = der(0x30, hex('a003020102020101'), ed25519, name, validity, name, key, extensions);
  const whole = der(0x30, signed, ed25519, der(0x03, hex('00'), sign(null, signed, privateKey)));
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    cert: new X509Certificate(whole).toString(),
  };
}

/** It answers plain requests itself, and tunnels only to `port` on loopback. */
export async function openProxy(port = 0, tls?: ReturnType<typeof selfSigned>) {
  const expected = `Basic ${btoa('me:s@cret')}`;
  const tunnels: string[] = [];
  const proxy = await serve(({ headers, url }, response) => {
    response
      .writeHead(headers['proxy-authorization'] === expected ? 200 : 407)
      .end(`relayed ${url} ${headers.host}`);
  }, tls);
  proxy.server.on('connect', ({ headers, url }, socket) => {
    tunnels.push(url!);
    socket.on('error', () => {});
    if (headers['proxy-authorization'] !== expected) return void socket.end('HTTP/1.1 407 No\r\n\r\n');
    if (port === 0) return void socket.end();
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  return {
    ...proxy,
    tunnels,
    withPassword: (password = 's%40cret') => proxy.origin.replace('//', `//me:${password}@`),
  };
}
