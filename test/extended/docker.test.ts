// The real files in docker/, run directly. docs/deployment.md says what that leaves out.
import { chmod, mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { Containers, type Service } from '../deployment/containers.ts';
import { buildImage, type Image } from '../deployment/image.ts';
import { CHECKOUT, nodeBehind, succeed } from '../deployment/machine.ts';
import { run } from '../support/nodes.ts';

const NODES = ['north', 'south', 'east', 'west', 'centre'];
const BUILD_TIMEOUT_MS = 900_000;

const root = await mkdtemp(join(tmpdir(), 'quorate-docker-'));
const compose = parse(await readFile(join(CHECKOUT, 'docker/compose.yaml'), 'utf8'), { merge: true });
const services: Record<string, Service> = compose.services;
let image: Image;

beforeAll(async () => {
  await chmod(root, 0o755);
  image = await buildImage(compose.services.north.build.dockerfile, root);
  // Nothing in the image may lean on an earlier stage.
  for (const stage of ['context', 'build']) await rm(join(root, stage), { recursive: true });
}, BUILD_TIMEOUT_MS);
afterAll(() => rm(root, { recursive: true }));

it('builds an image with no root user, and without the tools that built it', async () => {
  expect(image.settings.USER).toMatch(/^[1-9]\d*:[1-9]\d*$/);
  expect(image.settings.VOLUME).toBe(image.env.QUORATE_HOME);
  await expect(stat(join(image.root, 'opt/quorate/node_modules/typescript'))).rejects.toThrow('ENOENT');
  const mebibytes = Number.parseInt(await succeed(['du', '-sm', '--apparent-size', image.root], {}));
  console.log(`The image adds ${mebibytes} MiB to its base.`);
  expect(mebibytes).toBeLessThan(150);
});

it('brings up five safe nodes, stops them cleanly, and brings the same ones up at other addresses', async () => {
  const containers = new Containers(image, services, join(root, 'containers'));
  onTestFinished(() => containers.down('SIGKILL'));
  const imageCheck = JSON.parse(image.settings.HEALTHCHECK.split(' CMD ')[1]);
  const ask = async (name: string, ...words: string[]) => {
    const { code, stdout, stderr } = await containers.exec(name, ['quorate', ...words, '--json']);
    expect(code, stderr + stdout.toString()).toBe(0);
    return JSON.parse(stdout.toString());
  };
  const identities = [];

  for (const firstAddress of [10, 20]) {
    await containers.up(firstAddress);
    const setup = containers.running.get('setup')!;
    expect((await setup.exit)[0], setup.output).toBe(0);
    for (const name of NODES)
      expect((await ask(name, 'status')).aus).toMatchObject([{ state: 'safe', verifiedCopies: 5 }]);
    const peers: { peerId: string }[] = await ask('west', 'peer', 'list');
    identities.push(peers.map(({ peerId }) => peerId));

    const { url } = await ask('south', 'dashboard');
    expect(services.south.ports).toEqual([`127.0.0.1:${new URL(url).port}:${new URL(url).port}`]);
    expect(await nodeBehind(url)).toBe('south');

    expect((await containers.exec('north', imageCheck)).code).toBe(0);
    expect(Object.values(await containers.down())).toEqual(Object.keys(services).map(() => 0));
    expect((await containers.exec('north', imageCheck)).code).toBe(1);
  }
  expect(identities[0]).toHaveLength(5);
  expect(identities[1]).toEqual(identities[0]);
});

it('publishes ports on loopback alone', () => {
  const hosts = Object.values(services).flatMap(({ ports = [] }) => ports.map((port) => port.split(':')[0]));
  expect(hosts).toEqual(NODES.map(() => '127.0.0.1'));
});

it('has a unit that systemd accepts, and rates as confined', async () => {
  const unit = join(root, 'quorate.service');
  const text = await readFile(join(CHECKOUT, 'docker/quorate.service'), 'utf8');
  // systemd looks for the program, and this one is not installed.
  await writeFile(unit, text.replace('ExecStart=', `ExecStart=${image.root}/usr/local/bin/`));
  const { code, stderr } = await run('systemd-analyze', ['verify', unit]);
  expect({ code, warnings: stderr.split('\n').filter((line) => line.includes('quorate')) }).toEqual({
    code: 0,
    warnings: [],
  });
  await succeed(['systemd-analyze', 'security', '--offline=true', '--threshold=25', unit], {});
});
