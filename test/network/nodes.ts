import { generateKeyPairSync } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { Membership } from '../../src/network/membership.ts';
import { Network } from '../../src/network/network.ts';
import type { Service } from '../../src/network/protocol.ts';
import { echo, echoService } from './echo.ts';

export const ANY_PORT = '/ip4/127.0.0.1/tcp/0';

export const newKey = () => generateKeyPairSync('ed25519').privateKey;

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

export const namesOn = (membership: Membership) =>
  membership
    .members()
    .map((member) => member.name)
    .sort();

export async function newHome(name: string, addresses: string[] = []) {
  const dir = await mkdtemp(join(tmpdir(), 'quorate-network-'));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  const key = newKey();
  return { dir, key, membership: await Membership.found({ dir, key, name, addresses }) };
}

interface Settings {
  listen?: string[];
  services?: Service[];
}

/** Starts a node from what its home has on disk. */
export async function run(
  { dir, key }: Pick<Awaited<ReturnType<typeof newHome>>, 'dir' | 'key'>,
  { listen = [ANY_PORT], services = [echoService] }: Settings = {},
) {
  const membership = await Membership.open({ dir, key });
  const logged: string[] = [];
  const log = pino({ level: 'warn' }, { write: (line) => void logged.push(line) });
  const network = await Network.start({ key, membership, listen, log, services });
  onTestFinished(() => network.stop());
  const addresses = network.addresses();
  await membership.announce(addresses);
  return { dir, key, id: membership.self, membership, network, addresses, logged };
}

export type TestNode = Awaited<ReturnType<typeof run>>;

export async function startNode(name: string, settings?: Settings) {
  return run(await newHome(name), settings);
}

export async function startMember(name: string, steward: TestNode, o: Settings & { steward?: boolean } = {}) {
  const node = await startNode(name, o);
  await node.network.join((await steward.membership.invite({ steward: o.steward })).code);
  return node;
}

export async function say(from: TestNode, to: { id: string }, text = 'hello') {
  return (await from.network.request(to.id, echo, { text }, {})).reply;
}
