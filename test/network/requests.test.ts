import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { multiaddr } from '@multiformats/multiaddr';
import { encode } from 'cborg';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { QuorateError } from '../../src/errors.ts';
import { parseFrame, readFrame, refusalSchema } from '../../src/network/frames.ts';
import { createHost } from '../../src/network/host.ts';
import { maxOpenRequests, serve, type Service } from '../../src/network/protocol.ts';
import { echo, echoService } from './echo.ts';
import { eventually, say, startMember, startNode, type TestNode } from './nodes.ts';

async function pair(...services: Service[]) {
  const server = await startNode('server', { services });
  return { server, client: await startMember('client', server) };
}

/** A member's key on a bare libp2p host, which sends whatever bytes it is given. */
async function rawCaller(client: TestNode, server: TestNode) {
  const host = await createHost(client.key, []);
  await host.start();
  onTestFinished(async () => host.stop());
  const connection = await host.dial(multiaddr(`${server.addresses[0]}/p2p/${server.id}`));
  return async (bytes: Uint8Array, { close = true } = {}) => {
    const stream = await connection.newStream(echo.id);
    stream.send(bytes);
    if (close) await stream.close();
    return parseFrame(await readFrame(stream, 1024), refusalSchema);
  };
}

function framed(body: Uint8Array, length = body.length) {
  const header = Buffer.alloc(5);
  header.writeUInt32BE(length, 1);
  return Buffer.concat([header, body]);
}

const waitForAbort = (signals: AbortSignal[]) =>
  serve(echo, async (from, { text }, signal) => {
    signals.push(signal);
    await once(signal, 'abort');
    return { text, from };
  });

test('bytes counts both frames, and undefined properties are not sent', async () => {
  const { server, client } = await pair(echoService);
  const { reply, bytes } = await client.network.request(server.id, echo, { text: 'hi', note: undefined }, {});
  expect(reply).toEqual({ text: 'hi', from: client.id });
  expect(bytes).toBe(5 + encode({ text: 'hi' }).length + 5 + encode(reply).length);
});

test('chunks of 4 MiB arrive whole, several at once and in both directions', async () => {
  const limit = 4.25 * 1024 * 1024;
  const bytes = z.instanceof(Uint8Array);
  const bulk = {
    id: '/test/bulk/1',
    request: bytes,
    reply: bytes,
    maxRequestBytes: limit,
    maxReplyBytes: limit,
  };
  const { server, client } = await pair(serve(bulk, async (_from, chunk) => chunk));
  const chunks = Array.from({ length: 4 }, () => randomBytes(4 * 1024 * 1024));
  const answers = await Promise.all(
    chunks.map((chunk) => client.network.request(server.id, bulk, chunk, {})),
  );
  expect(answers.map(({ reply }, i) => chunks[i]!.equals(reply))).toEqual([true, true, true, true]);
});

test('requests beyond the limit wait their turn instead of failing', async () => {
  const { server, client } = await pair(echoService);
  const texts = Array.from({ length: 300 }, (_, i) => String(i));
  const replies = await Promise.all(texts.map((text) => say(client, server, text)));
  expect(replies.map((reply) => reply.text)).toEqual(texts);
});

test('a member that opens too many requests is told that the node is busy, and others are not', async () => {
  const large = { ...echo, maxReplyBytes: 32 * 1024 * 1024 };
  const signals: AbortSignal[] = [];
  const { server, client } = await pair({ ...waitForAbort(signals), protocol: large });
  for (let i = 0; i < maxOpenRequests(large); i++) say(client, server).catch(() => undefined);
  await eventually(() => expect(signals).toHaveLength(maxOpenRequests(large)));
  await expect(say(client, server)).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(/too many/),
  });
  say(await startMember('other', server), server).catch(() => undefined);
  await eventually(() => expect(signals).toHaveLength(maxOpenRequests(large) + 1));
});

test("a handler's QuorateError reaches the caller, bounded and printable; any other stays secret", async () => {
  const { server, client } = await pair(
    serve(echo, async (_from, { text }) => {
      if (text === 'bug') throw new Error('secret path');
      throw new QuorateError('unavailable', `no\u001b[2J\ngrant${'!'.repeat(9000)}`, 'Poll first.');
    }),
  );
  await expect(say(client, server)).rejects.toMatchObject({
    kind: 'failed',
    message: expect.stringMatching(/^server refused: no \[2J grant!{1,500}$/),
    remedy: 'Poll first.',
  });
  await expect(say(client, server, 'bug')).rejects.toMatchObject({
    kind: 'failed',
    message: 'server refused: internal error',
  });
  expect(server.logged.join()).toContain('secret path');
});

test('oversized and malformed messages fail clearly, are logged, and leave the connection working', async () => {
  const { server, client } = await pair(echoService);
  const failure = (pattern: RegExp) => ({ kind: 'failed', message: expect.stringMatching(pattern) });
  const ask = (protocol: object, message: unknown) =>
    expect(client.network.request(server.id, { ...echo, ...protocol }, message as never, {})).rejects;
  await ask({}, { text: 'x'.repeat(3_000_000) }).toMatchObject(failure(/server refused.*too large.*1024/));
  await ask({}, { text: 7 }).toMatchObject(failure(/malformed \(text: /));
  await ask({}, { text: 'x'.repeat(1000) }).toMatchObject(failure(/internal error/));
  await ask({ maxReplyBytes: 8 }, { text: '' }).toMatchObject(failure(/server sent a bad reply.*too large/));
  await ask({ reply: z.number() }, { text: '' }).toMatchObject(failure(/bad reply.*malformed/));
  await ask({ id: '/test/echo/2' }, { text: '' }).toMatchObject(failure(/does not speak \/test\/echo\/2/));
  expect([server.logged.length, client.logged.length]).toEqual([3, 2]);
  expect((await say(client, server)).text).toBe('hello');
});

test('a bad frame is refused, and a huge one from its header alone', async () => {
  const { server, client } = await pair(echoService);
  const send = await rawCaller(client, server);
  const good = encode({ text: 'hi' });
  const zero = Buffer.alloc(1);
  expect((await send(framed(zero, 2 ** 32 - 1), { close: false })).message).toMatch(/too large/);
  expect((await send(Buffer.concat([framed(good), zero]))).message).toMatch(/bytes follow/);
  expect((await send(framed(Buffer.concat([good, zero])))).message).toMatch(/malformed/);
  expect((await send(framed(good, good.length + 1))).message).toMatch(/ended before/);
  expect((await send(framed(Buffer.alloc(1000, 0x81)))).message).toMatch(/nested/);
  expect((await send(framed(Buffer.alloc(0)))).message).toMatch(/malformed/);
  expect((await send(Buffer.from('GET / HTTP/1.1'))).message).toMatch(/not a kind of frame/);
});

test('a timeout, a cancellation and a stop each end the request and its handler', async () => {
  const signals: AbortSignal[] = [];
  const { server, client } = await pair(waitForAbort(signals));
  const cancel = new AbortController();
  const cancelled = client.network.request(server.id, echo, { text: '' }, { signal: cancel.signal });
  const dropped = say(client, server).catch((error: unknown) => error);
  await eventually(() => expect(signals).toHaveLength(2));

  cancel.abort();
  await expect(cancelled).rejects.toMatchObject({
    kind: 'failed',
    message: expect.stringMatching(/cancelled/),
  });
  await eventually(() => expect(signals.filter((signal) => signal.aborted)).toHaveLength(1));

  await expect(
    client.network.request(server.id, echo, { text: '' }, { timeoutMs: 50 }),
  ).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(/^server did not answer: timed out/),
  });

  await server.network.stop();
  expect(await dropped).toMatchObject({ kind: 'unavailable', message: expect.stringMatching(/^server /) });
  expect(signals.filter((signal) => !signal.aborted)).toEqual([]);
});
