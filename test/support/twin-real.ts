// Plays a script on seven paused node processes.
import { readFile, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { includes, type Ranges } from '../../src/audit/ranges.ts';
import { CHUNK_BYTES } from '../../src/audit/versions.ts';
import type { Entry } from '../../src/store/journal.ts';
import { bytesOf, flipBit, segmentsIn, sha256 } from './disk.ts';
import type { TestNode } from './nodes.ts';
import { startSource, type Source } from './source.ts';
import { tamper } from './tamper.ts';
import { byKind, lengthOf, NODES, sorted, type Kind, type Twin } from './twin.ts';

/** A body is found on disk by its start, which rot therefore spares. */
const START_BYTES = 64;

function fileOf(url: string) {
  return new URL(url).pathname.slice(1);
}

export class RealTwin implements Twin {
  readonly #nodes: TestNode[];
  /** By SHA-256. */
  readonly #names = new Map<string, string>();
  readonly #holders = new Set<number>();
  #au = '';
  #source!: Source;
  #rots = 0;

  constructor(nodes: TestNode[]) {
    this.#nodes = nodes;
  }

  /** The last AU is deleted, so that every segment is this one's. */
  async begin(au: string, files: string[]) {
    await this.start(NODES.filter((node) => !this.#nodes[node].child));
    await this.#each([...this.#holders], ({ client }) => client.removeAu(this.#au, { purge: true }));
    const source = await startSource();
    onTestFinished(() => source.stop());
    this.#au = au;
    this.#source = source;
    this.#holders.clear();
    for (const file of files) await this.publish(file, `${file} v1`);
  }

  async publish(file: string, body: string) {
    this.#source.put(file, this.#bytesOf(body));
  }

  /** A date that is a whole second is taken to be cut short, and its change would be applied for a second more. */
  async remove(file: string) {
    while ((Date.now() + 100) % 1000 <= 100) await sleep(10);
    this.#source.remove(file);
  }

  source(state: 'dies' | 'returns') {
    return state === 'dies' ? this.#source.stop() : this.#source.start();
  }

  hold(nodes: number[], access: 'open' | 'closed') {
    return this.#each(nodes, async ({ client }, node) => {
      await client.addAu({ id: this.#au, url: this.#source.url, open: access === 'open', collect: false });
      this.#holders.add(node);
    });
  }

  sync(nodes: number[]) {
    return this.#each(nodes, ({ client }) => client.sync(this.#au));
  }

  /** Each flips another bit, since the same rot on two nodes would pass for agreement. */
  async rot(node: number, body: string, chunk: number) {
    const start = this.#bytesOf(body).subarray(0, START_BYTES);
    const within = chunk * CHUNK_BYTES + START_BYTES + this.#rots++;
    for (const path of await this.#segments(node, 'content')) {
      const bytes = await readFile(path);
      for (let at = bytes.indexOf(start); at >= 0; at = bytes.indexOf(start, at + 1))
        await flipBit(path, at + within);
    }
  }

  async loseBodies(node: number) {
    for (const path of await this.#segments(node, 'content')) await rm(path);
  }

  tamper(nodes: number[], body: string) {
    return this.#each(nodes, (node) => tamper(node, this.#bytesOf(body), this.#bytesOf(`${body} forged`)));
  }

  stop(nodes: number[]) {
    return this.#each(nodes, (node) => node.stop());
  }

  start(nodes: number[]) {
    return this.#each(nodes, (node) => node.start());
  }

  async poll(node: number, kind: Kind) {
    const {
      id: _,
      pollId: __,
      repairs: ___,
      damagedPeers: ____,
      ...report
    } = await this.#nodes[node].client.poll(this.#au, { kind });
    return {
      ...report,
      findings: report.findings.map(({ url, verdict }) => `${url ? fileOf(url) : '?'}: ${verdict}`).sort(),
      absent: this.#numbersOf(report.absent.map(({ peer }) => peer)),
      refusals: this.#numbersOf(report.refusals.map(({ peer }) => peer)),
    };
  }

  async served(node: number) {
    const served: Record<string, string> = {};
    for await (const { url, attested } of this.#nodes[node].client.resources(this.#au)) {
      const bytes = await this.#nodes[node].read(this.#au, url).catch((error: Error) => {
        if (!error.message.includes('is damaged')) throw error;
      });
      const body = bytes ? this.#names.get(sha256(bytes)) : 'unreadable';
      served[fileOf(url)] = `${body}${attested ? ' attested' : ''}`;
    }
    return served;
  }

  async condition(node: number) {
    const { client, child } = this.#nodes[node];
    if (!child || !this.#holders.has(node)) return undefined;
    const { state, verifiedCopies, willingRepairers, damaged } = await client.au(this.#au);
    const alarms = (await client.alarms())
      .filter(({ au }) => au === this.#au)
      .map(({ kind, urls, peers }) => ({
        kind,
        files: sorted(urls.map(fileOf)),
        peers: this.#numbersOf(peers),
      }));
    return {
      state,
      verifiedCopies,
      willingRepairers,
      damaged: sorted(damaged.map(fileOf)),
      alarms: byKind(alarms),
    };
  }

  /** The API only counts them. The journal names them, and has a grant before the peer is told of it. */
  async grants(node: number) {
    const texts = await Promise.all(
      (await this.#segments(node, 'journal')).map((path) => readFile(path, 'utf8')),
    );
    const events = texts
      .flatMap((text) => text.match(/^\{"seq":.*$/gm) ?? [])
      .flatMap((line) => (JSON.parse(line) as Entry).events);
    const versions = events.flatMap((event) =>
      event.type === 'observe' && event.version ? { url: event.url, ...event.version } : [],
    );
    const namesIn = (granted: Ranges[]) =>
      sorted(
        versions
          .filter(({ ordinal }) => granted.some((ranges) => includes(ranges, ordinal)))
          .map(({ url, sha256 }) => `${fileOf(url)}=${this.#names.get(sha256)}`),
      );
    return Object.fromEntries(
      this.#nodes.map(({ peerId }, peer) => {
        const grants = events.flatMap((event) =>
          event.type === 'grant' && event.peer === peerId ? event.grant : [],
        );
        const proved = namesIn(grants.map((grant) => grant.proved));
        return [peer, { proved }];
      }),
    );
  }

  #bytesOf(body: string) {
    const bytes = bytesOf(`${this.#au} ${body}`, lengthOf(body));
    this.#names.set(sha256(bytes), body);
    return bytes;
  }

  #segments(node: number, kind: string) {
    return segmentsIn(this.#nodes[node].home, kind);
  }

  #numbersOf(names: string[]) {
    return sorted(names.map((name) => this.#nodes.findIndex((node) => node.name === name)));
  }

  #each(nodes: number[], work: (node: TestNode, number: number) => Promise<unknown>) {
    return Promise.all(nodes.map((node) => work(this.#nodes[node], node)));
  }
}
