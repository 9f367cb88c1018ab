// Every feature on one URL with very many captures, and on one body with very many URLs, under a heap of 512 MiB.
// Usage: npm run bench:versions [-- WORD...], where words choose histories and parts. COUNTS lists the sizes.
// It needs Linux.
import { strictEqual } from 'node:assert';
import { readFileSync, writeFileSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { saveReport } from '../../src/index.ts';
import { gathered } from '../api/calls.ts';
import { baseOf, SERVING } from '../exchange/harvester.ts';
import { HISTORIES, PAGE, textOf, timeOf, warcOf } from '../exchange/histories.ts';
import { response } from '../exchange/warcs.ts';
import { segmentsIn } from '../support/disk.ts';
import { quorate, TestNetwork, type TestNode } from '../support/nodes.ts';
import { atRest, chosen, peakMiB, processorSeconds } from './measure.ts';

const COUNTS = (process.env.COUNTS ?? '1000 10000 100000').split(' ').map(Number);
const LEAN = { nodeArgs: ['--max-old-space-size=512'] };
const AU = 'news';

/** To files and sockets, in MiB. */
function writtenMiB({ child }: TestNode) {
  return Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${child!.pid}/io`, 'utf8'))![1]) / 2 ** 20;
}

async function measure(history: keyof typeof HISTORIES, count: number) {
  const network = await TestNetwork.start(2, SERVING, LEAN);
  const { root, nodes } = network;
  const [node, peer] = nodes;
  const versions = history === 'revisits' ? 10 : count;
  const costs = new Map<string, string>();

  /** Processor time and bytes are those of both nodes together, and the peak is the higher of the two. */
  async function step(name: string, run: () => Promise<any>, expected: object = {}) {
    const before = new Map(nodes.map((each) => [each.child, [processorSeconds(each), writtenMiB(each)]]));
    for (const { child } of nodes) writeFileSync(`/proc/${child!.pid}/clear_refs`, '5');
    const result = await run();
    await Promise.all(nodes.map((each) => atRest(each, 200)));
    for (const [key, value] of Object.entries(expected))
      strictEqual(result[key], value, `${name}: ${key} in ${JSON.stringify(result).slice(0, 2000)}`);
    const [seconds, written] = [processorSeconds, writtenMiB].map((read, at) =>
      nodes.reduce((sum, each) => sum + read(each) - (before.get(each.child)?.[at] ?? 0), 0),
    );
    const peak = Math.max(...nodes.map(peakMiB));
    const cells = [seconds.toFixed(2), written.toFixed(0), String(peak)].map((cell) => cell.padStart(7));
    costs.set(name, cells.join(''));
    if (process.env.VERBOSE) console.error(count, name.padEnd(28), costs.get(name));
  }
  const restart = async (meanwhile: () => Promise<unknown>) => {
    await node.stop('SIGKILL');
    await meanwhile();
    await node.start(LEAN);
  };
  const loseContent = async () => {
    for (const path of await segmentsIn(node.home, 'content')) await rm(path);
  };
  const importing = (id: string, name: string) => node.client.importFiles(id, { path: join(root, name) });

  const opening = () => node.client.changeAu(AU, { open: true, offered: true });

  async function keeping() {
    await step('import, again', () => importing(AU, 'in.warc'), { created: 0, updated: 0 });
    await step('reindex', () => node.client.reindex(), { versions });
    await step('start, no catalog', () => restart(() => rm(join(node.home, 'catalog'), { recursive: true })));
    await step('poll --kind local', () => node.client.poll(AU, { kind: 'local' }), { outcome: 'agreed' });
    await step('ls', () => gathered(node.client.resources(AU)));
    await step('ls --versions', () => gathered(node.client.versions(AU)), { length: versions });
    await step('history', () => node.client.history(AU, PAGE));
    await step('cat --at', () => node.read(AU, PAGE, timeOf(count >> 1)));
    await step('report', () => saveReport(node.client, join(root, 'report.zip')));
  }

  async function exchanging() {
    for (const [name, format] of Object.entries({ 'out.warc': 'warc', bag: 'bagit' } as const)) {
      const path = join(root, name);
      await step(`export ${name}`, () => node.client.exportFiles(AU, { path, format }), { failed: 0 });
      await step(`import ${name}`, () => importing('copy', name), { failed: 0 });
      await node.client.removeAu('copy', { purge: true });
    }
  }

  async function serving() {
    await step('open, and index', opening);
    const base = await baseOf(node);
    const description = await (await fetch(`${base}.well-known/resourcesync`)).text();
    const folder = /resourcesync\/[^/<"]+\//.exec(description)![0];
    const read = async (path: string) => {
      const answer = await fetch(base + path);
      return { status: answer.status, text: await answer.text() };
    };
    await step('TimeGate', () => read(`timegate/${PAGE}`), { status: 200 });
    await step('TimeMap', () => read(`timemap/link/${PAGE}`), { status: 200 });
    await step('CDX', () => read(`cdx?url=${PAGE}`), { status: 200 });
    await step('resource list', () => read(`${folder}resourcelist.xml`), { status: 200 });
    await step('change lists', async () => {
      const { text } = await read(`${folder}changelist.xml`);
      for (const [, part] of text.matchAll(/<sitemap>\s*<loc>([^<]+)/g)) await read(part.slice(base.length));
    });
  }

  async function auditing() {
    await opening().then(() => atRest(node));
    while ((await peer.client.offers()).length === 0) await sleep(200);
    await step('au take', () => peer.client.takeAu(AU), { failed: 0 });
    await step('poll', () => node.client.poll(AU), { votes: 1 });
    const further = response('front.html', textOf(count), { fields: { 'WARC-Date': timeOf(count >> 1) } });
    await writeFile(join(root, 'one.warc'), further);
    await step('import one more', () => importing(AU, 'one.warc'), { updated: 1 });
    await step('poll, histories differ', () => node.client.poll(AU), { votes: 1 });
    await step('sync of the taker', () => peer.client.sync(AU), { failed: 0 });
    await peer.client.poll(AU);
    await step('start, content lost', () => restart(loseContent));
    await step('vote, all damaged', () => peer.client.poll(AU));
    await step('repair', () => node.client.poll(AU), { repaired: versions + 1, unrepaired: 0 });
    await step('report, after repair', () => saveReport(node.client, join(root, 'later.zip')));
    await step('reclaim', () => node.client.reclaim());
    const kit = join(root, 'kit.json');
    await node.json(['backup', kit]);
    const recover = async () => {
      await restart(() =>
        rm(node.home, { recursive: true }).then(() => quorate(['recover', kit, '--home', node.home])),
      );
      return node.client.poll(AU);
    };
    await step('recover', recover, { repaired: versions + 1, unrepaired: 0 });
  }

  try {
    await writeFile(join(root, 'in.warc'), warcOf(history, count));
    await step('import', () => importing(AU, 'in.warc'), { failed: 0 });
    for (const [, part] of chosen({ keeping, exchanging, serving, auditing })) await part();
    return costs;
  } catch (error) {
    console.error(nodes.map(({ log }) => log.slice(-2000)).join('\n'));
    throw error;
  } finally {
    await network.close();
  }
}

for (const [history] of chosen(HISTORIES)) {
  const sizes = [];
  for (const count of COUNTS) sizes.push(await measure(history as keyof typeof HISTORIES, count));
  console.log(`\n${history}: processor seconds, MiB written and peak MiB, at ${COUNTS.join(', ')} captures`);
  for (const name of sizes[0].keys())
    console.log(`  ${name.padEnd(24)}${sizes.map((costs) => costs.get(name)).join('   |')}`);
}
