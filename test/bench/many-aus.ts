// A home with many AUs, written through the store as syncs and polls would have, since real ones would take days.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inParallel } from '../../src/audit/packing.ts';
import { DAY_MS } from '../../src/audit/rules.ts';
import { VERDICTS } from '../../src/audit/tally.ts';
import { applyChanges } from '../../src/store/changes.ts';
import { sha256, urlKeyOf } from '../../src/store/digests.ts';
import { stageBytes } from '../../src/store/staging.ts';
import { gathered } from '../api/calls.ts';
import { TestNetwork, TestNode } from '../support/nodes.ts';
import { storeOf } from '../support/stores.ts';

export const MANY = Number(process.env.AUS ?? 100_000);

export const idOf = (number: number) => `journal-${sha256(String(number)).slice(0, 8)}-volume-${number}`;

function pollEvents(peers: string[], at: number): any[] {
  const finding = { at, held: 1, proved: 1, damaged: 0, willing: true };
  const verdicts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, Number(verdict === 'agreed')]));
  const figures = {
    repaired: 0,
    unrepaired: 0,
    bytesHashed: 100,
    bytesRechecked: 0,
    voteBytes: 2800,
    repairBytes: 0,
  };
  return [
    ...peers.map((peer) => ({ type: 'grant', peer, grant: { proved: [[0, 0]], inherited: [] } })),
    {
      type: 'poll',
      kind: 'full',
      at,
      startedAt: at,
      revision: 1,
      outcome: 'agreed',
      hadQuorum: true,
      nonce: randomBytes(32).toString('hex'),
      voters: peers.map((peer) => ({
        peer,
        complete: true,
        finding,
        signature: randomBytes(64).toString('base64url'),
      })),
      account: {
        ...figures,
        votes: peers.length,
        quorum: 2,
        verdicts,
        findings: [],
        restored: [],
        absent: [],
        refusals: [],
      },
    },
  ];
}

/** Each has one resource and one poll, and is sealed and on offer. One in five is short of copies, with an open
 * alarm, and so are the first 100, so that every list has a full page at any size. */
async function fill(node: TestNode, count: number, peers: string[]) {
  const store = await storeOf(node);
  await inParallel([...Array(count).keys()], 32, async (number) => {
    const id = idOf(number);
    const source = `https://publisher.example/${id}/resourcelist.xml`;
    const place = {
      in: `publisher-${number < 100 ? 0 : number % 20}`,
      own: { offered: true },
      offered: true,
    };
    const archive = await store.define({
      id,
      title: `Journal ${number}`,
      source,
      open: false,
      sealed: true,
      ...place,
    });
    const [body, at] = [randomBytes(100), Date.now() - Math.floor(((number * 0.618) % 1) * 10 * DAY_MS)];
    const isTroubled = number < 100 || number % 5 === 0;
    const url = `https://publisher.example/${id}/article.pdf`;
    await archive.commit(async (transaction) => {
      await applyChanges(archive, transaction, [
        { url, at, by: 'source', mediaType: 'application/pdf', body: stageBytes(body, sha256(body)) },
      ]);
      const alarm = {
        kind: 'peer-changed',
        urlKey: urlKeyOf(url),
        peers: [peers[0]],
        theirs: sha256(url),
        raisedAt: at,
        nonce: '',
      };
      await transaction.record([
        { type: 'sync-end', result: { at, created: 1, updated: 0, deleted: 0, failed: 0, failures: [] } },
        ...pollEvents(isTroubled ? peers.slice(1) : peers, at),
        ...(isTroubled ? [{ type: 'alarms', alarms: [alarm] }] : []),
      ]);
    });
  });
  await store.close();
}

async function make(root: string, count: number) {
  const network = new TestNetwork(root);
  for (let made = 0; made < 3; made++) {
    const node = await (await network.make({ logLevel: 'warn', connections: 8 })).start();
    if (made > 0) await network.admit(node);
  }
  const [node, ...peers] = network.nodes;
  for (const peer of peers) await peer.stop();
  await fill(
    node,
    count,
    peers.map(({ peerId }) => peerId),
  );
}

/** Three stopped nodes, of which the first has the AUs. With KEEP set to a folder, they are made once and kept there. */
export async function withManyAus<T>(count: number, use: (nodes: TestNode[], scratch: string) => Promise<T>) {
  const scratch = await mkdtemp(join(tmpdir(), 'quorate-bench-'));
  const root = join(process.env.KEEP ?? scratch, `${count}-aus`);
  const nodes = ['node0', 'node1', 'node2'].map((name) => new TestNode(name, join(root, name)));
  try {
    if (!existsSync(join(root, 'made'))) {
      await rm(root, { recursive: true, force: true });
      await mkdir(root, { recursive: true });
      await make(root, count);
      await writeFile(join(root, 'made'), '');
    }
    return await use(nodes, scratch);
  } finally {
    await Promise.all(nodes.map((node) => node.stop()));
    await rm(scratch, { recursive: true, force: true });
  }
}

export function memoryOf({ child }: TestNode) {
  const status = readFileSync(`/proc/${child!.pid}/status`, 'utf8');
  const [peak, now, mapped] = ['VmHWM', 'VmRSS', 'RssFile'].map((name) =>
    Math.round(Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)![1]) / 1024),
  );
  return `${peak} MiB at the most so far, and ${now} now, of which ${mapped} are mapped files`;
}

/** Nodes that are kept must hold only the synthetic AUs, whether or not the last run came to its end. */
export async function removeCollected(nodes: TestNode[]) {
  for (const { client } of nodes)
    for (const { id } of await gathered(client.aus({ search: '//127.0.0.1' })))
      await client.removeAu(id, { purge: true });
}
