// One network of three, in order. Each condition is really caused, and must reach the receivers and the rules.
import { execFileSync } from 'node:child_process';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { KINDS } from '../../src/node/alerts/conditions.ts';
import { bytesOf, damage } from '../support/disk.ts';
import { run, TestNetwork, type TestNode } from '../support/nodes.ts';
import { expectFiring, RULES, scrape } from '../support/prometheus.ts';
import {
  clockShiftedBy,
  HOOK_PATH,
  startMailServer,
  startReceiver,
  writeSecret,
} from '../support/receivers.ts';
import { makeReadOnly } from '../support/read-only.ts';
import { collect, EVENTUALLY, smallFiles, sourceOf } from '../support/scene.ts';
import { tamper } from '../support/tamper.ts';

const DAY_MS = 86_400_000;
const hook = await startReceiver();
const smtp = await startMailServer();
const alerts = {
  mail: smtp.settings,
  webhooks: [{ urlFile: 'hook-url' }],
  gap: '100ms',
  settle: '200ms',
  retry: '50ms',
  syncFailingFor: '1ms',
};
const sources: Awaited<ReturnType<typeof sourceOf>>[] = [];
let network: TestNetwork;
let node: TestNode;
let peers: TestNode[];
let expected: string[] = [];

beforeAll(async () => {
  network = await TestNetwork.start(3);
  [node, ...peers] = network.nodes;
  await writeSecret(node, 'hook-url', hook.url);
  await node.configure({ alerts });
  await node.restart();
});

afterAll(async () => {
  await Promise.all([network.close(), ...sources.map(({ stop }) => stop())]);
  hook.stop();
  smtp.stop();
});

/** These are added to what has been told, and nothing else is, so any repeat fails the next call. */
async function expectTold(...news: string[]) {
  expected = [...expected, ...news].sort();
  await expect.poll(() => hook.told().sort(), EVENTUALLY).toEqual(expected);
  // It logs a delivery once that is saved.
  await expect
    .poll(() => node.log.match(/delivered an alert/g)?.length, EVENTUALLY)
    .toBe(2 * hook.taken.length);
}

async function polledAu(id: string) {
  const [original, forgery] = [bytesOf(`${id} original`, 500), bytesOf(`${id} forgery`, 500)];
  const source = await sourceOf({ ...smallFiles(12), 'article.txt': original });
  sources.push(source);
  await collect(network.nodes, source, { id });
  for (const { client } of network.nodes) await client.poll(id);
  return { id, source, original, forgery };
}

async function resolveAlarms() {
  for (const { id } of await node.client.alarms()) await node.client.resolveAlarm(id, {});
}

let kept: Awaited<ReturnType<typeof polledAu>>;

it('gives metrics that promtool accepts, counted from the start, and is quiet while all is well', async () => {
  kept = await polledAu('kept');
  const { token } = await node.json(['token', 'add', 'prometheus']);
  expect((await fetch(`${node.client.url}/metrics`)).status).toBe(401);
  const response = await fetch(`${node.client.url}/metrics`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const input = await response.text();
  execFileSync('promtool', ['check', 'metrics'], { input });
  expect(input).not.toContain('kept');
  expect(await run('promtool', ['check', 'rules', RULES])).toMatchObject({ code: 0 });
  const metrics = await scrape(node);
  expect(metrics).toMatchObject({
    'quorate_aus{state="safe"}': 1,
    'quorate_polls_total{kind="full",outcome="agreed"}': 1,
    'quorate_polls_total{kind="local",outcome="alarm"}': 0,
    'quorate_syncs_total{outcome="complete"}': 1,
    'quorate_jobs_ended_total{kind="poll",state="done"}': 1,
    'quorate_repairer_wait_seconds_bucket{repairer="2",le="600"}': 1,
    'quorate_repairer_wait_seconds_count{repairer="3"}': 0,
    quorate_votes_total: 2,
    quorate_resources: 13,
    quorate_peers_connected: 2,
  });
  await expectFiring(node, []);

  await node.restart({ nodeArgs: clockShiftedBy(80 * DAY_MS) });
  const sum = 'quorate_repairer_wait_seconds_sum{repairer="2"}';
  expect(metrics[sum]).toBeGreaterThan(0);
  expect(await scrape(node)).toMatchObject({ [sum]: metrics[sum], quorate_votes_total: 0 });
  await expectFiring(node, ['AlarmOpen', 'VerificationExpiring']);
  await expectTold('poll-overdue began kept');
  await node.stop();
  await expectFiring(node, ['Down']);
  await node.start();
  await expectTold('poll-overdue ended kept');
});

it('tells of damage that was repaired at once, with the next command', async () => {
  const before = await scrape(node);
  await damage(node.home, kept.original);
  expect(await node.client.poll('kept', { kind: 'local' })).toMatchObject({ outcome: 'repaired' });
  await expectTold('damage began kept', 'damage ended kept');
  expect(smtp.mails.at(-2)!.text).toMatch(/failed their digest.*- kept: .*Next: quorate /s);
  expect(await scrape(node)).toMatchObject({ 'quorate_repairs_total{outcome="repaired"}': 1 });
  await expectFiring(node, ['DamageFound'], before);
});

it('tells of each kind of dispute once, through a restart and a reindex', async () => {
  const aus = [];
  for (const id of ['one', 'two', 'own', 'newer']) aus.push(await polledAu(id));
  const [one, two, own, newer] = aus;
  newer.source.put('article.txt', newer.forgery);
  for (const { client } of peers) await client.sync('newer');
  for (const { source } of aus) await source.stop();
  await Promise.all([
    tamper(peers[0], one.original, one.forgery).then(() => tamper(peers[0], two.original, two.forgery)),
    tamper(peers[1], two.original, two.forgery),
    tamper(node, own.original, own.forgery),
  ]);
  await node.configure({ alerts: { ...alerts, syncFailingFor: '1d' } });
  await node.restart();
  for (const { id } of aus) await node.client.poll(id);
  const all = (event: string) =>
    ['peer-changed', 'coordinated-change', 'displaced', 'unverified-update'].map(
      (kind, at) => `${kind} ${event} ${aus[at].id}`,
    );
  await expectTold(...all('began'));
  const [alarm] = await node.client.alarms();
  expect(hook.taken.map(({ text }) => text).join()).toContain(`\`quorate alarm show ${alarm.id}\``);

  await node.stop('SIGKILL');
  await node.start();
  await node.client.reindex();
  await resolveAlarms();
  await expectTold(...all('ended'));
  for (const { id } of aus) await node.client.removeAu(id);
  expect(await scrape(node)).toMatchObject({ 'quorate_repairer_wait_seconds_count{repairer="1"}': 1 });
});

it("tells of a masked page's original that has rotted", async () => {
  const page = `<html><p class="stamp">For the library</p><p>${'An article. '.repeat(50)}</p></html>`;
  const source = await sourceOf({ 'index.html': Buffer.from(page) });
  sources.push(source);
  const crawl = ['--crawl', '--own-content', '--rate', 'none', '--mask', 'element .stamp'];
  await node.json(['au', 'add', source.urlOf('index.html'), '--id', 'masked', ...crawl]);
  await damage(node.home, Buffer.from(page));
  await node.client.poll('masked', { kind: 'local' });
  await expectTold('original-lost began masked', 'original-lost ended masked');
  await node.client.removeAu('masked');
});

it('tells of polls that stay inconclusive', async () => {
  const { id, original } = await polledAu('bluffed');
  // A peer that no longer checks itself claims a damaged version as sound.
  const replica = new URL('../../dist/src/store/replica.js', import.meta.url);
  const blind = `import { StoredReplica } from '${replica.href}'; StoredReplica.prototype.check = async () => 0;`;
  await peers[0].restart({ nodeArgs: ['--import', `data:text/javascript,${blind}`] });
  await damage(peers[0].home, original);
  for (let polls = 0; polls < 3; polls++) expect((await node.client.poll(id)).outcome).toBe('inconclusive');
  await expectTold('inconclusive began bluffed');
  await node.client.removeAu(id);
  await expectTold('inconclusive ended bluffed');
});

it('tells of a sync only when it keeps failing, and retries each destination apart, across a restart', async () => {
  await node.configure({ alerts });
  await node.restart();
  await kept.source.stop();
  hook.answer = () => 503;
  const [mailed, posted] = [smtp.mails.length, hook.requests.length];
  for (let syncs = 0; syncs < 2; syncs++) await node.client.sync('kept').catch(() => {});
  await expect
    .poll(() => [smtp.mails.length, hook.requests.length > posted + 1], EVENTUALLY)
    .toEqual([mailed + 1, true]);
  await expectFiring(node, ['Incomplete', 'AlertsFailing']);
  expect(await scrape(node)).toMatchObject({ quorate_alerts_undelivered: 1 });
  expect((await node.client.doctor()).checks).toContainEqual(
    expect.objectContaining({
      name: 'alerts',
      status: 'problem',
      found: expect.stringContaining('HTTP 503'),
    }),
  );
  await node.stop('SIGKILL');
  hook.answer = () => 200;
  await node.start();
  await expectTold('sync-failing began kept');
  expect(new Set(hook.requests.slice(posted).map(({ message }) => message.id)).size).toBe(1);
  expect(smtp.mails).toHaveLength(mailed + 1);
  await kept.source.start();
  await node.client.sync('kept');
  await expectTold('sync-failing ended kept');
});

it('tells of a volume that goes away, a store that will not open, and a disk that cannot be written', async () => {
  const marker = join(node.home, 'segments', 'quorate-volume');
  await rename(marker, `${marker}.away`);
  await expectTold('volume-unavailable began');
  await expectFiring(node, ['VolumeUnavailable', 'NotSafe']);
  await rename(`${marker}.away`, marker);
  await expectTold('volume-unavailable ended');

  const format = await readFile(marker);
  await writeFile(marker, 'quorate-99\n');
  await expect(node.client.reindex()).rejects.toThrow('format');
  await expectTold('store-failed began');
  await writeFile(marker, format);
  await expectTold('store-failed ended');

  // No file may grow, as on a full disk. The alert must go out though it cannot be saved.
  const limitFiles = (size: string) =>
    execFileSync('prlimit', [`--pid=${node.child!.pid}`, `--fsize=${size}:`]);
  limitFiles('0');
  await rename(marker, `${marker}.away`);
  await expectTold('volume-unavailable began');
  expect(node.log).toContain('could not save the alerts');
  await rename(`${marker}.away`, marker);
  limitFiles('unlimited');
  await expectTold('volume-unavailable ended');

  await node.configure({ minFreeMiB: 2 ** 40 });
  await node.restart();
  await expectTold('disk-low began');
  await expectFiring(node, ['DiskBelowFloor']);
  await node.configure({ minFreeMiB: 16 });
  await node.restart();
  await expectTold('disk-low ended');
});

it('tells of a volume that goes read-only, and of the AU that could not be written', async () => {
  const makeWritable = await makeReadOnly(join(node.home, 'segments'));
  await expectTold('volume-read-only began');
  await expect(node.client.poll('kept')).rejects.toThrow('read-only');
  await expectTold('storage-failing began kept');
  await makeWritable();
  await expectTold('volume-read-only ended');
  await expectFiring(node, ['Obstructed', 'NotSafe']);
  await node.client.poll('kept');
  await expectTold('storage-failing ended kept');
});

it('tells of a source that collapses, until that is accepted', async () => {
  const { id, source } = await polledAu('emptied');
  for (const path of Object.keys(smallFiles(12))) source.remove(path);
  await node.client.sync(id);
  await expectTold(`source-collapsed began ${id}`);
  await node.client.sync(id, { accept: true });
  await expectTold(`source-collapsed ended ${id}`);
  for (const { client } of network.nodes) await client.removeAu(id);
});

it('tells of an AU that is left alone, and of its recovery', async () => {
  const patient = { ...alerts, syncFailingFor: '1d', notSafeFor: '1s' };
  await node.configure({ alerts: patient, audit: { silence: '1ms', soon: '4ms' } });
  await collect([node], kept.source, { id: 'alone' });
  await Promise.all([kept.source.stop(), node.restart(), ...peers.map((peer) => peer.stop())]);
  await damage(node.home, kept.original);
  await node.client.poll('kept', { kind: 'local' });
  const silent = async () => (await node.client.poll('kept'), node.client.alarms({ kind: 'silent-peer' }));
  await expect.poll(silent, EVENTUALLY).toHaveLength(2);
  const all = (event: string) =>
    ['damage kept', 'unrepaired kept', 'not-safe kept', 'not-safe alone', 'no-repairer alone']
      .concat('silent-peer node1', 'silent-peer node2')
      .map((condition) => condition.replace(' ', ` ${event} `));
  await expectTold(...all('began'));
  await expectFiring(node, ['DamageUnrepaired', 'AlarmOpen', 'NotSafe']);

  await Promise.all(peers.map((peer) => peer.start()));
  await node.client.removeAu('alone');
  await node.client.poll('kept', { kind: 'local' });
  for (const { client } of [...peers, node]) await client.poll('kept');
  await expectTold(...all('ended'));
});

it('tells of its own removal from the network', async () => {
  // The founder is the only steward, and cannot remove itself.
  const steward = await (await network.make()).start();
  await steward.client.join((await node.client.invite({ steward: true })).code);
  await node.configure({ alerts, audit: {} });
  await node.restart();
  await steward.client.removePeer(node.name);
  await node.client.network();
  await expectTold('not-member began');
});

it('has told every kind by mail as by webhook, and kept the URL out of its log', () => {
  expect(new Set(hook.told().map((line) => line.split(' ')[0]))).toEqual(new Set(KINDS));
  expect(smtp.mails.map(({ head }) => /Message-ID:\s+<(.*)@/.exec(head)![1])).toEqual(
    hook.taken.map(({ id }) => id),
  );
  expect(node.log).not.toContain(HOOK_PATH);
});
