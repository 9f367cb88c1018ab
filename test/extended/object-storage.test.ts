// Depots in a real S3 server: the suite that disks pass too, and then real nodes.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cp, rm, writeFile } from 'node:fs/promises';
import { request as httpRequest } from 'node:http';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { start } from '../../src/index.ts';
import { BucketDepot } from '../../src/store/depots/bucket.ts';
import { serve } from '../collect/http-servers.ts';
import { startCeph } from '../store/ceph.ts';
import { depotSuite, objectsIn, opened, put, rot } from '../store/depot-suite.ts';
import { startBucket } from '../support/bucket.ts';
import { bytesOf, damage, MIB, segmentsIn, sha256 } from '../support/disk.ts';
import { MAIN, quorate, run, type TestNode } from '../support/nodes.ts';
import { AU, collect, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';

const CRASH_AT = new URL('../store/crash-at-removals.mjs', import.meta.url).href;

let ceph: Awaited<ReturnType<typeof startCeph>>;
let prefixes = 0;
beforeAll(async () => void (ceph = await startCeph()));
afterAll(() => ceph.stop());

/** A fresh prefix, behind a relay that can cut every connection. */
async function newBucket(bucket = ceph.bucket) {
  const sockets = new Set<Socket>();
  let isAway = false;
  const relay = createServer((client) => {
    if (isAway) return void client.destroy();
    const server = connect(ceph.port, '127.0.0.1');
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(from.setNoDelay());
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .pipe(to);
    }
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  const goAway = async () => {
    isAway = true;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => goAway().then(() => void relay.close()));
  const { accessKeyId, secretAccessKey } = ceph;
  const endpoint = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const s3 = { endpoint, bucket, prefix: `nodes/${prefixes++}`, region: 'us-east-1', accessKeyId };
  return {
    s3,
    open: (name = 'cold') =>
      new BucketDepot(name, { ...s3, credentials: async () => ({ accessKeyId, secretAccessKey }) }),
    goAway,
    comeBack: async () => void (isAway = false),
  };
}

async function giveBucket(node: TestNode, settings = {}, name?: string) {
  const bucket = await newBucket(name);
  await writeFile(join(node.home, 's3-secret'), `${ceph.secretAccessKey}\n`, { mode: 0o600 });
  await node.configure({
    depots: [{ name: 'cold', s3: { ...bucket.s3, secretFile: 's3-secret' } }],
    ...settings,
  });
  return bucket;
}

async function expectBodies(
  node: TestNode,
  source: { urlOf(path: string): string },
  files: Record<string, Buffer>,
) {
  for (const [path, body] of Object.entries(files))
    expect(sha256(await node.read(AU, source.urlOf(path)))).toBe(sha256(body));
}

depotSuite(() => newBucket());

it('clears away the parts of an upload that a crash left', async () => {
  const bucket = await newBucket();
  const uploads = async () =>
    (await ceph.request('GET', `/quorate?uploads&prefix=${bucket.s3.prefix}/`)).text();
  await ceph.request('POST', `/quorate/${bucket.s3.prefix}/au/large?uploads`);
  expect(await uploads()).toContain('<Upload>');
  await put(opened(bucket), 'au/large', Buffer.alloc(17 * MIB));
  expect(await uploads()).not.toContain('<Upload>');
});

it('keeps a node whole in its bucket, through rot, outages and the loss of its home', async () => {
  const files: Record<string, Buffer> = { ...smallFiles(50), 'large.bin': bytesOf('large', 20 * MIB) };
  const { nodes, source, network } = await scene(3, files);
  const [node, peer] = nodes;
  const bucket = await giveBucket(node, { offloadAfter: '1s' });
  await node.restart({ paused: false });
  await vi.waitFor(async () => expect(await segmentsIn(node.home, 'content')).toEqual([]), EVENTUALLY);
  await node.restart();
  await source.stop();
  expect(await node.client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2 });
  expect(await peer.client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2 });

  await rot(opened(bucket), files['large.bin']);
  expect(await node.client.poll(AU)).toMatchObject({ outcome: 'repaired', repaired: 1 });
  expect(await node.json(['offload'])).toMatchObject({ segments: 1 });
  expect((await node.json(['reclaim'])).bytes).toBeGreaterThan(19 * MIB);
  const held = [...(await objectsIn(opened(bucket), 'content')).values()];
  expect(Buffer.concat(held).length).toBeLessThan(21 * MIB);

  const setSecret = (secret: string) => writeFile(join(node.home, 's3-secret'), secret);
  const outages = [
    [bucket.goAway, bucket.comeBack],
    [() => setSecret('hunter2'), () => setSecret(ceph.secretAccessKey)],
  ];
  for (const [begin, end] of outages) {
    await begin();
    // The first may be accepted, and fail in the middle.
    for (let polls = 0; polls < 2; polls++)
      expect(await peer.client.poll(AU)).toMatchObject({ outcome: 'no-quorum', votes: 1 });
    const [poll, doctor] = [await node.run('poll', AU), await node.run('doctor')];
    expect([poll.code, doctor.code]).toEqual([1, 3]);
    for (const output of [poll.stderr, String(doctor.stdout)])
      expect(output).toMatch(/The depot cold, at .* is unavailable/);
    expect(`${poll.stderr} ${String(doctor.stdout)} ${node.log}`).not.toMatch(
      new RegExp(`hunter2|${ceph.secretAccessKey}`),
    );
    expect(await node.client.status()).toMatchObject({
      volumeAvailable: false,
      totals: { damaged: 0, unknown: 1 },
    });
    expect(peer.log).not.toContain(bucket.s3.endpoint);
    await end();
    expect(await node.client.poll(AU)).toMatchObject({ outcome: 'agreed', repaired: 0 });
  }

  const kit = join(network.root, 'kit');
  await node.json(['offload']);
  await node.json(['backup', kit]);
  await Promise.all(nodes.map((each) => each.stop()));
  await rm(node.home, { recursive: true });
  expect((await quorate(['recover', kit, '--home', node.home])).code).toBe(0);
  await setSecret(ceph.secretAccessKey);
  await bucket.goAway();
  await node.start();
  expect(await node.client.status()).toMatchObject({ volumeAvailable: false });
  await bucket.comeBack();
  await vi.waitFor(async () => expect(await node.holdings(AU)).toEqual(source.expected), EVENTUALLY);
  expect(await node.client.reindex()).toMatchObject({
    versions: 51,
    damaged: 0,
    salvaged: 0,
    lostEntries: 0,
  });
  await expectBodies(node, source, files);
});

function configureBucket(path: string, text: string, further = {}) {
  const headers = {
    ...further,
    'Content-MD5': createHash('md5').update(text).digest('base64'),
    'Content-Type': 'text/xml',
  };
  return ceph.request('PUT', path, Buffer.from(text), headers).then(({ ok }) => expect(ok).toBe(true));
}

/** A node with the AUs `AU` and `other` in a new versioned bucket, and a rotten segment of `other` to reclaim. */
async function versionedScene(name: string, { isLocked = false } = {}) {
  await ceph.request(
    'PUT',
    `/${name}`,
    undefined,
    isLocked ? { 'x-amz-bucket-object-lock-enabled': 'true' } : {},
  );
  const retention = '<DefaultRetention><Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention>';
  await (isLocked
    ? configureBucket(
        `/${name}?object-lock`,
        `<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule>${retention}</Rule></ObjectLockConfiguration>`,
      )
    : configureBucket(
        `/${name}?versioning`,
        '<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>',
      ));
  const files: Record<string, Buffer> = { ...smallFiles(3), 'large.bin': bytesOf('large', 17 * MIB) };
  const { nodes, source } = await scene(1, files, { holders: 0 });
  const [node] = nodes;
  await giveBucket(node, {}, name);
  await node.restart();
  await collect(nodes, source, { id: 'other' });
  await damage(join(node.home, 'segments'), files['large.bin']);
  await collect(nodes, source);
  await node.client.offload();
  for (const id of [AU, 'other']) await node.client.poll(id, { kind: 'local' });
  await node.client.offload();
  const versions = async (text: string, element = 'Version') => {
    const listing = await (await ceph.request('GET', `/${name}?versions`)).text();
    return [...listing.matchAll(new RegExp(`<${element}><Key>(.*?)</Key><VersionId>(.*?)</VersionId>`, 'g'))]
      .map(([, key, versionId]) => ({ key, versionId }))
      .filter(({ key }) => key.includes(text));
  };
  return { node, source, files, versions };
}

it('deletes every version of what it purges or reclaims, and no other', async () => {
  const { node, source, files, versions } = await versionedScene('versioned');
  const [before, journals] = [await versions('/other-'), await versions('/journal-')];
  expect(journals).toHaveLength(4);
  expect(String((await node.run('au', 'remove', AU, '--purge')).stdout)).toBe(`Deleted ${AU}.\n`);
  expect([await versions(`/${AU}-`), await versions('/other-')]).toEqual([[], before]);

  expect(await node.client.reclaim()).toMatchObject({ segments: 1, kept: [] });
  const after = await versions('/other-');
  const gone = before.filter(({ versionId }) => !after.some((version) => version.versionId === versionId));
  expect(gone).toEqual([{ key: expect.stringContaining('/content-'), versionId: expect.any(String) }]);
  expect(await versions('', 'DeleteMarker')).toEqual([]);
  expect(await node.read('other', source.urlOf('file-0.bin'))).toEqual(files['file-0.bin']);
});

it('says what Object Lock keeps, goes on, and deletes it once the lock is lifted', async () => {
  const { node, versions } = await versionedScene('locked', { isLocked: true });
  const reason = expect.stringMatching(
    /^the depot cold keeps \d old versions? .* under Object Lock until \d{4}-/,
  );
  const kept = [
    { au: AU, reason },
    { au: 'other', reason },
  ];
  const removal = await node.run('au', 'remove', AU, '--purge');
  expect([removal.code, String(removal.stdout)]).toEqual([
    3,
    expect.stringContaining('under Object Lock until'),
  ]);
  expect(String(removal.stdout)).not.toContain('Deleted');
  for (let starts = 0; starts < 2; starts++) {
    expect(await node.json(['reclaim'], 3)).toMatchObject({ bytes: 0, purged: [], kept });
    await node.restart();
    expect(await node.client.status()).toMatchObject({ volumeAvailable: true, aus: [{ id: 'other' }] });
    expect(await node.client.poll('other', { kind: 'local' })).toMatchObject({ outcome: 'agreed' });
  }

  const until = new Date(Date.now() + 5000).toISOString();
  for (const { key, versionId } of await versions(''))
    await configureBucket(
      `/locked/${key}?retention&versionId=${versionId}`,
      `<Retention><Mode>GOVERNANCE</Mode><RetainUntilDate>${until}</RetainUntilDate></Retention>`,
      { 'x-amz-bypass-governance-retention': 'true' },
    );
  await vi.waitFor(async () => expect(await node.client.reclaim()).toMatchObject({ kept: [] }), EVENTUALLY);
  expect([await versions(`/${AU}-`), await versions('', 'DeleteMarker')]).toEqual([[], []]);
});

it('takes an AU again whose purge Object Lock has held up, without its old content', async () => {
  const { node, source } = await versionedScene('relocked', { isLocked: true });
  await node.client.removeAu(AU, { purge: true });
  source.remove('large.bin');
  await collect([node], source);
  await node.client.offload();
  expect(await node.client.reclaim({ au: AU })).toMatchObject({ purged: [], kept: [] });
  await node.client.reindex();
  expect(await node.client.au(AU)).toMatchObject({ versions: 3, damaged: [] });
});

it('says that old versions stay when its key may not list or delete them', async () => {
  const { node, versions } = await versionedScene('policed');
  await node.client.removeAu(AU);
  for (const [action, text] of [
    ['ListBucketVersions', 'without the right to list them'],
    ['DeleteObjectVersion', 'a policy that forbids deleting versions'],
  ]) {
    const Resource = ['arn:aws:s3:::policed', 'arn:aws:s3:::policed/*'];
    const Statement = [{ Effect: 'Deny', Principal: '*', Action: `s3:${action}`, Resource }];
    await configureBucket('/policed?policy', JSON.stringify({ Version: '2012-10-17', Statement }));
    for (let tries = 0; tries < 2; tries++)
      expect(await node.client.reclaim({ au: AU })).toMatchObject({
        purged: [],
        kept: [{ reason: expect.stringContaining(text) }],
      });
  }
  await ceph.request('DELETE', '/policed?policy');
  expect(await node.client.reclaim({ au: AU })).toMatchObject({ purged: [AU] });
  expect([await versions(`/${AU}-`), await versions('', 'DeleteMarker')]).toEqual([[], []]);
});

it('signs with a session token, through a proxy that relays plain HTTP', async () => {
  const session = await ceph.newSession();
  const proxy = await serve((request, response) => {
    const { method, headers, url } = request;
    const path = url!.slice(ceph.endpoint.length);
    const relayed = httpRequest({ host: '127.0.0.1', port: ceph.port, path, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(relayed.on('error', () => response.destroy()));
  });
  const [node] = (await scene(1, smallFiles(3))).nodes;
  const write = (json: object) =>
    writeFile(join(node.home, 'aws.json'), JSON.stringify(json), { mode: 0o600 });
  await write({ ...session, SessionToken: undefined });
  const s3 = {
    endpoint: ceph.endpoint,
    bucket: ceph.bucket,
    prefix: 'session',
    credentialsFile: 'aws.json',
    proxy: proxy.origin,
  };
  await node.configure({ depots: [{ name: 'cold', s3 }] });
  await node.restart();
  await expect(node.client.offload()).rejects.toThrow('it answered 403');
  await write(session);
  expect(await node.client.offload()).toMatchObject({ segments: 1 });
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed' });
  expect(proxy.paths()).toContain(`${ceph.endpoint}/quorate/session/quorate-depot`);
  expect((await node.run('config', 'check')).code).toBe(0);
  for (const secret of [session.SecretAccessKey, session.SessionToken])
    expect(node.log).not.toContain(secret);
});

it('stops without sitting out the wait that a bucket has asked for', async () => {
  const [bucket, { nodes }] = await Promise.all([startBucket(), scene(1, smallFiles(3))]);
  await bucket.giveTo(nodes[0]);
  await nodes[0].client.offload();
  let refusals = 0;
  bucket.refusalOf = ({ url }) =>
    url!.includes('/content-') && ++refusals ? [503, 'SlowDown', { 'retry-after': '30' }] : undefined;
  const polling = nodes[0].client.poll(AU, { kind: 'local' }).catch(String);
  await vi.waitFor(() => expect(refusals).toBe(1), EVENTUALLY);
  expect(await nodes[0].stop()).toBe(0);
  expect([refusals, await polling]).toEqual([1, expect.any(String)]);
});

it.for([
  ['offload', 'a bucket'],
  ['reclaim', 'a bucket'],
  ['reclaim', 'no depot'],
])('loses nothing whichever step of `%s` is its last, with %s', async ([command, where]) => {
  const files = {
    ...smallFiles(3),
    'rotten.bin': bytesOf('rotten', 50_000),
    'twin.bin': bytesOf('file1', 101),
  };
  const { nodes, source } = await scene(1, files);
  const [node] = nodes;
  await collect(nodes, source, { id: 'removed' });
  const depot = where === 'a bucket' ? opened(await giveBucket(node)) : undefined;
  await node.client.removeAu('removed');
  await damage(join(node.home, 'segments'), files['rotten.bin']);
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ repaired: 1 });
  await node.stop();
  await source.stop();
  await node.configure({ logLevel: 'silent' });
  if (depot && command === 'reclaim') await node.json(['offload']);
  const [saved, objects] = [`${node.home}.saved`, depot ? await objectsIn(depot) : []];
  await cp(node.home, saved, { recursive: true });

  for (let crashes = 0; ; crashes++) {
    await rm(node.home, { recursive: true });
    await cp(saved, node.home, { recursive: true });
    if (depot) for (const key of (await objectsIn(depot)).keys()) await depot.remove(key);
    for (const [key, bytes] of objects) await put(depot!, key, bytes);
    const env = { ...process.env, CRASH_AT: String(1 + crashes) };
    const { code, stderr } = await run(
      process.execPath,
      ['--import', CRASH_AT, MAIN, command, '--home', node.home],
      { env },
    );
    expect(stderr).toBe('');
    if (code === 0) return expect(crashes).toBeGreaterThan(5);
    if (crashes % 3 === 2) await rm(`${node.home}/catalog`, { recursive: true });
    const restarted = await start({ home: node.home, paused: true });
    const client = (node.client = restarted.client);
    try {
      await expectBodies(node, source, files);
      expect(await client.reclaim()).toMatchObject({ kept: [] });
      if (depot) await client.offload();
      expect(await client.reindex()).toMatchObject({
        aus: 1,
        versions: 5,
        damaged: 0,
        salvaged: 0,
        lostEntries: 0,
      });
      expect(await client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed' });
      expect(await client.reclaim({ dryRun: true })).toMatchObject({ bytes: 0, purged: [] });
      expect(await node.holdings(AU)).toEqual(source.expected);
    } finally {
      await restarted.stop();
    }
  }
});
