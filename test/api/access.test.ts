import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { request } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { AU, collect, smallFiles, sourceOf } from '../support/scene.ts';
import { callerOf, gathered } from './calls.ts';

let network: TestNetwork;
let node: TestNode;
let source: Awaited<ReturnType<typeof sourceOf>>;

beforeAll(async () => {
  [network, source] = await Promise.all([TestNetwork.start(1), sourceOf(smallFiles(2))]);
  [node] = network.nodes;
  await collect([node], source);
});
afterAll(() => Promise.all([network.close(), source.stop()]));

it('lets a read token change nothing, and see no body and no token', async () => {
  const { token } = await node.json(['token', 'add', 'reader']);
  const call = callerOf(node, token);
  const { paths } = (await call('/openapi.json')).json;
  const allowed = [];
  const refused = [];
  for (const [path, methods] of Object.entries<object>(paths)) {
    if (!path.startsWith('/api/') || path.endsWith('/events')) continue;
    for (const [method, { operationId }] of Object.entries<any>(methods)) {
      const { status } = await call(path.replace(/\{\w+\}/, AU), { method: method.toUpperCase() });
      if (method === 'get' && status === 403) refused.push(operationId);
      if (method !== 'get' && status !== 403) allowed.push(operationId);
    }
  }
  expect({ allowed, refused }).toEqual({
    allowed: ['signIn', 'openLink', 'signOut'],
    refused: ['readContent', 'listTokens'],
  });
  expect(
    (await call(`/aus/${AU}/content?url=${source.urlOf('file-0.bin')}`, { method: 'HEAD' })).status,
  ).toBe(403);
});

it('ends a revoked token at once, with its sessions and streams', async () => {
  const { token } = await node.client.addToken({ name: 'deputy', role: 'admin' });
  const link = (await callerOf(node, token)('/sessions', { method: 'POST' })).json.url;
  const session = callerOf(node, link.split('#token=')[1]);
  expect((await session('/me')).json).toEqual({ name: 'deputy', role: 'admin' });
  for (const path of ['/tokens', '/sessions', '/invitations'])
    expect((await session(path, { method: 'POST', body: { name: 'heir' } })).status).toBe(403);
  const stream = await fetch(`${node.client.url}/api/v1/events`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const heard = gathered(stream.body!).then(
    () => 'ended',
    () => 'cut',
  );

  await node.client.revokeToken('Deputy');
  await node.client.sync(AU);
  expect([(await callerOf(node, token)('/me')).status, (await session('/me')).status, await heard]).toEqual([
    401,
    401,
    'cut',
  ]);
  await expect(node.client.revokeToken('owner')).rejects.toThrow('cannot be revoked');
  await expect(node.client.addToken({ name: 'Owner' })).rejects.toThrow('already');
});

const linkFrom = async (token?: string) =>
  (await callerOf(node, token)('/sessions', { method: 'POST' })).json.url.split('#token=')[1];
const openLink = (secret: string) => callerOf(node, secret)('/sessions/current', { method: 'POST' });
const signOut = (secret: string) => callerOf(node, secret)('/sessions/current', { method: 'DELETE' });
const statusWith = async (secret: string) => (await callerOf(node, secret)('/me')).status;

it('lets a link sign in once, and Sign out end that session and no other', async () => {
  const link = await linkFrom();
  const tries = await Promise.all([link, link, link].map(openLink));
  expect(tries.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 401, 401]);
  const { token } = tries.find(({ status }) => status === 200)!.json;
  const other = (await openLink(await linkFrom())).json.token;
  expect([await statusWith(link), await statusWith(token)]).toEqual([401, 200]);
  expect((await openLink(token)).json).toEqual({});
  expect((await callerOf(node, token)('/sessions', { method: 'POST' })).status).toBe(403);

  expect((await signOut(token)).json).toEqual({ ended: true });
  expect([(await openLink(link)).status, await statusWith(token), await statusWith(other)]).toEqual([
    401, 401, 200,
  ]);
});

it('ends the links of a revoked token, opened or not, though its name is used again', async () => {
  const { token } = await node.client.addToken({ name: 'visitor' });
  expect([(await openLink(token)).json, (await signOut(token)).json]).toEqual([{}, { ended: false }]);
  const [unopened, opened] = [await linkFrom(token), (await openLink(await linkFrom(token))).json.token];
  expect((await callerOf(node, opened)('/me')).json).toEqual({ name: 'visitor', role: 'read' });
  await node.client.revokeToken('visitor');
  await node.client.addToken({ name: 'visitor' });
  expect([(await openLink(unopened)).status, await statusWith(opened)]).toEqual([401, 401]);
});

it.for(['/tokens', '/sessions'])(
  'refuses a POST to %s whose token was revoked while it was being sent',
  async (path) => {
    const { token } = await node.client.addToken({ name: 'leaver', role: 'admin' });
    const slow = request(`${node.client.url}/api/v1${path}`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
        expect: '100-continue',
      },
    });
    await once(slow, 'continue');
    await node.client.revokeToken('leaver');
    const [response] = await once(slow.end(JSON.stringify({ name: 'heir', role: 'admin' })), 'response');
    expect(response.resume().statusCode).toBe(401);
    expect((await node.client.tokens()).map(({ name }) => name)).not.toContain('heir');
  },
);

it('keeps who changed what across a crash, and no secret', async () => {
  const { token } = await node.client.addToken({ name: 'curator', role: 'admin' });
  const call = callerOf(node, token);
  const { code } = await node.client.invite();
  await call(`/aus/${AU}`, { method: 'PATCH', body: { open: true } });
  await call('/aus', { method: 'POST', body: { url: source.url.replace('//', '//me:hunter2@') } });
  await call('/join', { method: 'POST', body: { code } });
  await call('/sessions', { method: 'POST', body: { id: 7 } });
  await call(`/aus/${AU}`, { method: 'PATCH', body: { title: 'Contact:ed@x.example' } });
  for (const user of ['hunter2', 'me:hunter2 too'])
    await call('/previews', { method: 'POST', body: { url: source.url.replace('//', `//${user}@`) } });
  await call('/status');
  await node.stop('SIGKILL');
  await node.start();

  expect(await node.json(['changes', '--by', 'curator'])).toMatchObject([
    { action: 'previewAu' },
    { action: 'previewAu' },
    { details: { title: 'Contact:ed@x.example' } },
    { action: 'signIn', details: {} },
    { action: 'join', status: 400, details: {} },
    { action: 'addAu', status: 400, details: { url: source.url.replace('//', '//***@') } },
    { action: 'changeAu', target: AU, status: 200, details: { open: true }, address: '127.0.0.1' },
  ]);
  expect((await callerOf(node, token)('/me')).status).toBe(200);
  const files = [
    'tokens.json',
    ...(await readdir(join(node.home, 'changes'))).map((name) => join('changes', name)),
  ];
  const kept = [
    node.log,
    JSON.stringify(await gathered(node.client.changes())),
    ...(await Promise.all(files.map((name) => readFile(join(node.home, name), 'latin1')))),
  ].join();
  for (const secret of [token, code, 'hunter2']) expect(kept).not.toContain(secret);
});

it('answers every mistake with problem details', async () => {
  const call = callerOf(node);
  const mistakes = {
    '/status?cursor=%25%25': [400, 'not a cursor'],
    [`/status?cursor=${Buffer.from(AU).toString('base64url')}`]: [400, 'not a cursor'],
    '/status?state=fine': [400, 'state'],
    '/status?limit=0': [400, 'limit'],
    '/status?colour=red': [400, 'colour'],
    '/aus/%zz': [400, 'url'],
    '/aus/none': [404, 'no AU'],
    '/polls/none': [404, 'no poll'],
    '/jobs/none': [404, 'no job'],
    '/nothing': [404, 'no such route'],
  };
  for (const [path, [status, cause]] of Object.entries(mistakes)) {
    const { headers, json } = await call(path);
    expect([headers.get('content-type'), json], path).toMatchObject([
      'application/problem+json',
      { type: 'about:blank', status, detail: expect.stringContaining(String(cause)) },
    ]);
  }
  const { paths } = (await call('/openapi.json')).json;
  const { parameters, responses } = paths['/api/v1/status'].get;
  expect(parameters.map(({ name }: any) => name)).toContain('state');
  expect(responses.default.content['application/problem+json'].schema.required).toContain('detail');
  expect(responses[200].content['application/json'].schema.required).toContain('totals');
});
