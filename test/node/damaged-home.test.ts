// A home that has lost a file, or has a damaged one: what `init`, `config check`, `start` and `recover` make of it.
import { generateKeyPairSync } from 'node:crypto';
import { cp, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { checkConfig } from '../../src/api/config-check.ts';
import { requireSupportedSystem } from '../../src/files.ts';
import { backup, init, recover, start, type QuorateError } from '../../src/index.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { AU, collect, smallFiles, sourceOf } from '../support/scene.ts';

const ANY_PORTS = { listen: false, http: '127.0.0.1:0' } as const;
const pemOf = ({ privateKey }: { privateKey: { export(options: any): string | Buffer } }) =>
  privateKey.export({ type: 'pkcs8', format: 'pem' });
const HARMS = {
  missing: (path: string) => rm(path),
  empty: (path: string) => writeFile(path, ''),
  damaged: async (path: string) => writeFile(path, (await readFile(path)).subarray(0, 9)),
};

let network: TestNetwork;
let node: TestNode;
let kit: string;
let copies = 0;

beforeAll(async () => {
  const source = await sourceOf(smallFiles(1));
  network = await TestNetwork.start(1);
  [node] = network.nodes;
  await collect([node], source);
  await node.client.invite();
  await node.client.addToken({ name: 'reader' });
  await node.client.setCollection('journals');
  await Promise.all([node.stop(), source.stop()]);
  await node.configure({ listen: [], logLevel: 'error' });
  kit = (await backup({ home: node.home, file: join(network.root, 'kit.json') })).file;
});
afterAll(() => network.close());

async function copyOfHome() {
  const home = join(network.root, `copy${copies++}`);
  await cp(node.home, home, { recursive: true });
  return home;
}

const refusalOf = (work: Promise<unknown>) =>
  work.then(
    () => undefined,
    ({ message, remedy }: QuorateError) => ({ message, remedy }),
  );

async function filesIn(home: string) {
  const entries = await readdir(home, { recursive: true, withFileTypes: true });
  const paths = entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(
    await Promise.all(paths.map(async (path) => [path, await readFile(path, 'latin1')])),
  );
}

it('fails `config check` exactly when the next start would fail, and in its words', async () => {
  const names = (await readdir(node.home, { withFileTypes: true })).filter((entry) => entry.isFile());
  const stopped = new Set();
  for (const { name } of names)
    for (const [harm, apply] of Object.entries(HARMS)) {
      const home = await copyOfHome();
      await apply(join(home, name));
      const checked = await refusalOf(checkConfig({ home }));
      const started = await refusalOf(start({ home, paused: true }).then((running) => running.stop()));
      expect(checked, `${harm} ${name}`).toEqual(started);
      if (!started) continue;
      stopped.add(name);
      expect(started.message).toContain(name);
      expect(started.remedy).not.toContain('quorate init');
    }
  expect(stopped).toEqual(
    new Set([
      'api-token',
      'collections.json',
      'config.yaml',
      'invitations.json',
      'key.pem',
      'roster.json',
      'tokens.json',
    ]),
  );
});

it.for([
  ['segments/quorate-volume', 'quorate-2\n', 'quorate-2'],
  ['catalog', '', 'ENOTDIR'],
  ['key.pem', pemOf(generateKeyPairSync('ec', { namedCurve: 'P-256' })), 'not Ed25519'],
  ['idp.xml', '<html/>', 'no identity provider'],
] as const)('fails `config check` on a wrong %s', async ([name, text, cause]) => {
  const home = await copyOfHome();
  const serve =
    'serve: { listen: "127.0.0.1:0", url: "https://read.example", readers: { saml: { metadata: idp.xml } } }\n';
  await writeFile(join(home, 'config.yaml'), serve, { flag: 'a' });
  await rm(join(home, name), { recursive: true, force: true });
  await writeFile(join(home, name), text);
  await expect(checkConfig({ home })).rejects.toThrow(cause);
});

it.for([
  ['key.pem'],
  ['key.pem', 'roster.json'],
  ['key.pem', 'state', 'catalog', 'changes', 'tokens.json', 'segments'],
  ['key.pem', 'state', 'catalog', 'changes', 'tokens.json', 'roster.json'],
])('lets `init` change nothing in a home that has lost %s and more', async (lost) => {
  const home = await copyOfHome();
  for (const name of lost) await rm(join(home, name), { recursive: true });
  const before = await filesIn(home);
  expect(await refusalOf(init({ home, name: 'anew', ...ANY_PORTS }))).toEqual({
    message: expect.stringContaining('key.pem is missing'),
    remedy: expect.stringContaining('quorate recover'),
  });
  expect(await filesIn(home)).toEqual(before);
});

it('finishes an `init` that was cut short, keeps a token that was put there, and makes one node of two tries', async () => {
  const home = join(network.root, 'new');
  await mkdir(home);
  await writeFile(join(home, 'api-token'), 'a-word-of-the-operator');
  const tries = await Promise.allSettled(['one', 'two'].map((name) => init({ home, name, ...ANY_PORTS })));
  expect(tries.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  await checkConfig({ home });
  await rename(join(home, 'key.pem'), join(home, 'key.pem.new'));
  await init({ home, name: 'three', ...ANY_PORTS });
  await checkConfig({ home });
  expect(await readFile(join(home, 'api-token'), 'utf8')).toBe('a-word-of-the-operator');
});

it.for(['key.pem', 'roster.json'])('gets %s back from the kit, as its message says', async (name) => {
  const stranger = join(network.root, `stranger-${name}`);
  await init({ home: stranger, name: 'stranger', ...ANY_PORTS });
  for (const apply of [...Object.values(HARMS), (path: string) => cp(join(stranger, name), path)]) {
    const home = await copyOfHome();
    await apply(join(home, name));
    expect((await refusalOf(checkConfig({ home })))?.remedy).toContain('quorate recover KIT');
    await recover({ home, file: kit });
    for (const each of ['key.pem', 'roster.json', 'config.yaml', 'api-token'])
      expect(await readFile(join(home, each))).toEqual(await readFile(join(node.home, each)));
    const running = await start({ home, paused: true });
    expect((await running.client.au(AU).finally(() => running.stop())).resources).toBe(1);
  }
  await rm(join(stranger, name));
  const before = await filesIn(stranger);
  await expect(recover({ home: stranger, file: kit })).rejects.toThrow('another node');
  expect(await filesIn(stranger)).toEqual(before);
});

it('says plainly that Windows is not supported', () => {
  expect(() => requireSupportedSystem('win32')).toThrow('cannot keep files on Windows');
});
