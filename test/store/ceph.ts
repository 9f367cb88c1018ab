// A real S3 server: Ceph's radosgw over one monitor and one OSD that keeps its objects in memory. All is on loopback.
import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import aws4 from 'aws4';
import { fetch } from 'undici';

const HOST = '127.0.0.1';
const BUCKET = 'quorate';

async function freePort() {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function startCeph() {
  const dir = await mkdtemp(join(tmpdir(), 'quorate-ceph-'));
  const [fsid, osdId, monitorPort, port] = [randomUUID(), randomUUID(), await freePort(), await freePort()];
  const [conf, monitor] = [join(dir, 'ceph.conf'), `[v2:${HOST}:${monitorPort}]`];
  const keys = { accessKeyId: 'quorate', secretAccessKey: randomBytes(20).toString('hex') };
  await writeFile(
    conf,
    `[global]
fsid = ${fsid}
mon host = ${monitor}
public addr = ${HOST}
cluster addr = ${HOST}
ms bind msgr1 = false
ms mon client mode = crc
auth cluster required = none
auth service required = none
auth client required = none
run dir = ${dir}
crash dir = ${dir}
admin socket = ""
log file = ${dir}/$name.log
mon cluster log file = ${dir}/cluster.log
mon data = ${dir}/mon
mon data avail crit = 0
paxos propose interval = 0.02
paxos min wait = 0.01
osd data = ${dir}/osd
osd objectstore = memstore
memstore device bytes = ${16 * 1024 ** 3}
osd pool default size = 1
osd pool default pg num = 1
osd pool default pg autoscale mode = off
osd crush chooseleaf type = 0
rgw data = ${dir}
rgw s3 auth use sts = true
rgw sts key = ${randomBytes(8).toString('hex')}
rgw thread pool size = 16
rgw frontends = beast endpoint=${HOST}:${port}
`,
  );
  const children: ChildProcess[] = [];
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(program, ['-c', conf, ...args], { timeout: 90_000 });
  const daemon = (program: string, ...args: string[]) =>
    children.push(spawn(program, ['-c', conf, '-f', ...args], { stdio: 'ignore' }));
  const stop = async () => {
    await Promise.all(children.filter((child) => child.kill('SIGKILL')).map((child) => once(child, 'exit')));
    await rm(dir, { recursive: true });
  };
  const endpoint = `http://${HOST}:${port}`;
  /** A request that shares no code with the product's but the signing. */
  const request = (
    method: string,
    path: string,
    body?: Buffer<ArrayBuffer>,
    headers = {},
    service = 's3',
  ) => {
    const signed = aws4.sign({ service, host: `${HOST}:${port}`, method, path, body, headers }, keys);
    return fetch(endpoint + path, { method, body, headers: signed.headers as Record<string, string> });
  };

  const askFor = async (service: string, form: Record<string, string>) => {
    const type = { 'Content-Type': 'application/x-www-form-urlencoded' };
    return (await request('POST', '/', Buffer.from(String(new URLSearchParams(form))), type, service)).text();
  };
  /** Temporary credentials, from radosgw's own token service. */
  const newSession = async () => {
    const Statement = [{ Effect: 'Allow', Action: 'sts:GetSessionToken', Resource: '*' }];
    const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
    await askFor('iam', {
      Action: 'PutUserPolicy',
      UserName: 'quorate',
      PolicyName: 'sessions',
      PolicyDocument,
    });
    const xml = await askFor('sts', { Action: 'GetSessionToken', DurationSeconds: '900' });
    const fields = ['AccessKeyId', 'SecretAccessKey', 'SessionToken', 'Expiration'];
    return Object.fromEntries(fields.map((name) => [name, new RegExp(`<${name}>(.*?)<`).exec(xml)![1]]));
  };

  try {
    await mkdir(join(dir, 'osd'));
    await run('monmaptool', '--create', '--fsid', fsid, '--addv', 'a', monitor, join(dir, 'monmap'));
    await run('ceph-mon', '--mkfs', '-i', 'a', '--monmap', join(dir, 'monmap'));
    daemon('ceph-mon', '-i', 'a');
    await run('ceph', 'osd', 'new', osdId);
    await run('ceph-osd', '--mkfs', '-i', '0', '--osd-uuid', osdId);
    daemon('ceph-osd', '-i', '0');
    const user = ['--uid=quorate', '--display-name=Quorate', `--access-key=${keys.accessKeyId}`];
    await run(
      'radosgw-admin',
      'user',
      'create',
      ...user,
      `--secret-key=${keys.secretAccessKey}`,
      '--caps=user-policy=*',
    );
    daemon('radosgw');
    for (let tries = 0; !(await request('PUT', `/${BUCKET}`).catch(() => undefined))?.ok; tries++) {
      if (tries === 360) throw new Error('radosgw did not start.');
      await sleep(250);
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { endpoint, port, bucket: BUCKET, ...keys, request, newSession, stop };
}
