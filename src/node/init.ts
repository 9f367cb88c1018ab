import { createPrivateKey, generateKeyPairSync, randomBytes, type KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { QuorateError } from '../errors.ts';
import { syncFolder, writeFileDurably } from '../files.ts';
import { dialableAddresses, parseListen } from '../network/addresses.ts';
import { checkAddresses, checkName } from '../network/changes.ts';
import { peerIdOf } from '../network/identity.ts';
import { Membership } from '../network/membership.ts';
import { Volume } from '../store/volume.ts';
import { DEFAULT_HTTP, parseHostPort } from '../settings/addresses.ts';
import { configText, DEFAULT_LISTEN, readConfig, type FirstSettings } from './config.ts';
import { Home, RESTORE_KEY } from './home.ts';
import { lockHome } from './lock.ts';
import { tenantIn, writeRecord } from './tenancy/record.ts';

export interface InitOptions {
  home?: string;
  name: string;
  /** Nodes with the same one count as one place. */
  institution?: string;
  /** A port of 0, here or in `http`, stands for one that is free now. False makes a node that only dials out. */
  listen?: string | false;
  /** What peers are told to dial, if not `listen`. */
  announce?: string;
  http?: string;
  /** The readers' server, which makes open AUs public. It is off unless given. */
  serve?: string;
}

export interface Initialized {
  name: string;
  peerId: string;
  home: string;
  listen: string[];
  http: string;
  serve?: string;
  /** The home had a config.yaml, whose settings hold in place of the options. */
  keptConfig: boolean;
}

/** Makes a node that is a network of one. It replaces nothing: a config.yaml that is there already is kept, and its settings hold. */
export async function init(options: InitOptions): Promise<Initialized> {
  const home = new Home(options.home);
  const { name } = options;
  requireNew(home);
  const isConfigured = existsSync(home.config);
  const settings = isConfigured ? readConfig(home) : await settingsFrom(options);
  const { listen, announce, http, institution } = settings;
  checkName(name);
  const key = generateKeyPairSync('ed25519').privateKey;
  await mkdir(home.dir, { recursive: true, mode: 0o700 });
  const unlock = await lockHome(home);
  try {
    requireNew(home);
    await writeKey(home.draftKey, key);
    const addresses = announce ?? dialableAddresses(listen);
    await Membership.found({ dir: home.dir, key, name, institution, addresses });
    if (!isConfigured) await writeConfig(home, configText(settings));
    await furnish(home);
    // The key comes after all that a start needs, so that a home which has one is whole.
    await rename(home.draftKey, home.key);
    await syncFolder(home.dir);
    await writeRecord(home.dir, { ...(await tenantIn(home, peerIdOf(key))), since: Date.now() });
  } finally {
    await unlock();
  }
  return {
    name,
    peerId: peerIdOf(key),
    home: home.dir,
    listen,
    http,
    serve: settings.serve?.listen,
    keptConfig: isConfigured,
  };
}

function requireNew(home: Home): void {
  if (!existsSync(home.key)) return home.requireUnused('key');
  readKey(home);
  throw new QuorateError(
    'conflict',
    `There is already a node in ${home.dir}.`,
    'Use it as it is, or give another place with --home.',
  );
}

/** For a service's every start: it makes a node only in a home that has never had one. */
export async function initIfNew({ name, ...options }: Partial<InitOptions>): Promise<void> {
  const home = new Home(options.home);
  if (existsSync(home.key)) return;
  requireNew(home);
  if (name === undefined)
    throw new QuorateError(
      'invalid',
      `There is no node in ${home.dir} yet.`,
      'Name it with --name, or in QUORATE_NAME.',
    );
  await init({ ...options, name });
}

async function settingsFrom(options: InitOptions): Promise<FirstSettings> {
  const { institution, listen = DEFAULT_LISTEN, announce, http = DEFAULT_HTTP, serve } = options;
  if (serve === http && parseHostPort(serve).port !== 0) {
    const cause = `The admin API is at ${http}, so the readers' server cannot be.`;
    throw new QuorateError('invalid', cause, 'Give --serve another port.');
  }
  if (institution !== undefined) checkName(institution, "an institution's name");
  if (announce !== undefined) checkAddresses([announce]);
  return {
    institution,
    listen: listen === false ? [] : [await withPort(listen, parseListen)],
    announce: announce === undefined ? undefined : [announce],
    http: await withPort(http, parseHostPort),
    serve: serve === undefined ? undefined : { listen: await withPort(serve, parseHostPort) },
  };
}

/** Gives the home a volume and a token, where it has none. */
export async function furnish(home: Home): Promise<void> {
  if (!(await new Volume(home.volume, 0).isMounted())) await Volume.create(home.volume);
  if (!existsSync(home.token))
    await writeFileDurably(home.token, `${randomBytes(32).toString('base64url')}\n`, 0o600);
}

/** It may come to hold passwords. */
export function writeConfig(home: Home, text: string): Promise<void> {
  return writeFileDurably(home.config, text, 0o600);
}

export function writeKey(path: string, key: KeyObject): Promise<void> {
  return writeFileDurably(path, key.export({ type: 'pkcs8', format: 'pem' }), 0o600);
}

export function readKey(home: Home): KeyObject {
  const pem = home.read('key').trim();
  const bad = (problem: string): QuorateError =>
    new QuorateError('failed', `${home.key} ${problem}.`, RESTORE_KEY);
  let key: KeyObject;
  try {
    key = createPrivateKey(pem);
  } catch {
    throw bad(pem ? 'is damaged: it holds no private key in PEM' : 'is empty');
  }
  if (key.asymmetricKeyType !== 'ed25519')
    throw bad("holds a key that is no node's, since it is not Ed25519");
  return key;
}

/** Peers remember this node's address, so it must not change with every start. */
async function withPort(
  address: string,
  parse: (text: string) => { host: string; port: number },
): Promise<string> {
  const { host, port } = parse(address);
  if (port !== 0) return address;
  const server = createServer().listen(0, host);
  await once(server, 'listening');
  const free = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return address.replace(/\d+$/, String(free));
}
