import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseMoment } from '../../src/node/times.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';

it('serves the admin API to the bearer of the token alone', async () => {
  const { nodes, source } = await scene(1, {
    ...smallFiles(3),
    'page.html': Buffer.from('<script>alert(1)</script>'),
  });
  const [node] = nodes;
  const token = (await readFile(join(node.home, 'api-token'), 'utf8')).trim();
  const call = (path: string, init: RequestInit = {}) =>
    fetch(`${node.client.url}/api/v1${path}`, {
      ...init,
      headers: {
        authorization: `Bearer ${token}`,
        ...(init.body ? { 'content-type': 'application/json' } : {}),
      },
    });

  const { paths } = (await (await call('/openapi.json')).json()) as any;
  expect(Object.keys(paths).length).toBeGreaterThan(10);
  for (const [path, methods] of Object.entries<object>(paths)) {
    for (const method of Object.keys(methods)) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }]) {
        const { status } = await fetch(node.client.url + path.replace('{id}', AU), {
          method: method.toUpperCase(),
          headers,
        });
        expect(status, path).toBe(path === '/healthz' ? 200 : 401);
      }
    }
  }
  expect(await (await call('/status')).json()).toEqual(await node.json(['status'], 3));
  expect((await call(`/aus/${AU}/polls`, { method: 'POST' })).status).toBe(200);

  const bad = await call('/aus', {
    method: 'POST',
    body: JSON.stringify({ url: source.url, connections: 0 }),
  });
  expect([bad.status, bad.headers.get('content-type'), await bad.json()]).toMatchObject([
    400,
    /problem\+json/,
    { detail: expect.stringContaining('connections') },
  ]);
  expect(
    (await call('/aus', { method: 'POST', body: JSON.stringify({ url: 'x'.repeat(100_000) }) })).status,
  ).toBe(413);

  const page = await call(`/aus/${AU}/content?url=${source.urlOf('page.html')}`);
  expect(page.headers.get('content-security-policy')).toContain('sandbox');

  for (const id of ['b', 'c']) await node.client.addAu({ url: source.url, id });
  const first = await node.client.status({ limit: 2 });
  const second = await node.client.status({ limit: 2, cursor: first.next! });
  expect([[...first.aus, ...second.aus].map(({ id }) => id), second.next]).toEqual([['b', 'c', AU], null]);
});

it('reads a time as the end of what it names, in UTC unless it says', () => {
  const read = (text: string) => new Date(parseMoment(text)).toISOString();
  expect(
    ['2026-03-31', '2026-03-31 14:05', '20260331140506', '2026-03-31T14:05:06.007+02:00'].map(read),
  ).toEqual([
    '2026-03-31T23:59:59.999Z',
    '2026-03-31T14:05:59.999Z',
    '2026-03-31T14:05:06.999Z',
    '2026-03-31T12:05:06.007Z',
  ]);
  for (const text of ['01/02/2026', '2026-02-30', 'yesterday', ''])
    expect(() => parseMoment(text)).toThrow('not a time');
});
