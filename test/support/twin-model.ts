// Plays a script on seven paused modelled nodes.
import { EMPTY_BODY, type Body } from '../../sim/model/content.ts';
import { Simulation } from '../../sim/model/simulation.ts';
import { quorate } from '../../sim/policies/quorate/node.ts';
import { lapsesOf } from '../../src/audit/lapses.ts';
import { grantOf } from '../../src/audit/ledger.ts';
import { includes, type Ranges } from '../../src/audit/ranges.ts';
import { HOUR_MS } from '../../src/audit/rules.ts';
import { byKind, lengthOf, NODES, sorted, type Kind, type Twin } from './twin.ts';

/** A body's digest is its name, and a URL is its file's. */
function bodyOf(name: string): Body {
  return lengthOf(name) === 0 ? EMPTY_BODY : { digest: name, length: lengthOf(name) };
}

function nameOf({ digest }: Body) {
  return digest === EMPTY_BODY.digest ? 'empty v1' : digest;
}

export class ModelledTwin implements Twin {
  readonly #simulation = new Simulation({ seed: 1 });
  readonly nodes = NODES.map(() => this.#simulation.addNode(quorate()));
  #au = '';

  get publisher() {
    return this.#simulation.publisher(this.#au);
  }

  copy(node: number) {
    return this.nodes[node].copy(this.#au)!;
  }

  async begin(au: string, files: string[]) {
    this.#au = au;
    this.#simulation.addAu(au);
    for (const file of files) this.publisher.publish(file, bodyOf(`${file} v1`));
  }

  /** As at the real source, each change has a later date than the last. */
  async publish(file: string, body: string) {
    await this.#simulation.clock.runFor(1);
    this.publisher.publish(file, bodyOf(body));
  }

  async remove(file: string) {
    this.publisher.delete(file);
  }

  async source(state: 'dies' | 'returns') {
    this.publisher.isAlive = state === 'returns';
  }

  async hold(nodes: number[], access: 'open' | 'closed') {
    for (const node of nodes) this.nodes[node].hold(this.#au, { paused: true }).isOpen = access === 'open';
  }

  async sync(nodes: number[]) {
    for (const node of nodes) await this.#run(this.nodes[node].source.catchUp(this.#au));
  }

  async rot(node: number, body: string, chunk: number) {
    this.copy(node).rot(bodyOf(body), chunk);
  }

  async loseBodies(node: number) {
    this.copy(node).loseBodies();
  }

  async tamper(nodes: number[], body: string) {
    for (const copy of nodes.map((node) => this.copy(node)))
      for (const held of copy.listing.versions)
        if (held.digest === body) copy.forge(copy.find(held)!, bodyOf(`${body} forged`));
  }

  async stop(nodes: number[]) {
    for (const node of nodes) this.nodes[node].isOnline = false;
  }

  /** A node that starts sees which segments are gone. */
  async start(nodes: number[]) {
    for (const node of nodes) {
      this.nodes[node].isOnline = true;
      for (const copy of this.nodes[node].copies())
        for (const [digest, { isUnreadable }] of copy.flaws) if (isUnreadable) copy.notice(digest);
    }
  }

  async poll(node: number, kind: Kind) {
    const { alarms: _, ...report } = await this.#run(this.nodes[node].poll(this.#au, kind, { insist: true }));
    return {
      ...report,
      findings: [...report.findings]
        .map(([key, verdict]) => `${this.#fileAt(node, key) ?? '?'}: ${verdict}`)
        .sort(),
      absent: this.#numbersOf([...report.absent.keys()]),
      refusals: this.#numbersOf([...report.refusals.keys()]),
    };
  }

  async served(node: number) {
    const copy = this.copy(node);
    const served: Record<string, string> = {};
    for (const record of copy.shelf.urls.values()) {
      if (!record.served) continue;
      const { resource } = record.served;
      const body = copy.flaws.has(resource.digest) ? 'unreadable' : nameOf(resource);
      served[resource.url] = `${body}${record.observations.at(-1)!.by === 'peers' ? ' attested' : ''}`;
    }
    return served;
  }

  async condition(node: number) {
    const [member, copy] = [this.nodes[node], this.copy(node)];
    if (!member.isOnline || !copy) return undefined;
    const filesOf = (keys: { urlKey: string }[]) =>
      sorted(keys.map(({ urlKey }) => this.#fileAt(node, urlKey) ?? []).flat());
    const damaged = filesOf(await member.replica(this.#au)!.damage());
    const open = copy.alarms.filter(({ closed }) => !closed);
    const disputes = sorted(open.map(({ kind }) => kind)).map((kind) => {
      const ofKind = open.filter((alarm) => alarm.kind === kind);
      return { kind, files: filesOf(ofKind), peers: this.#numbersOf(ofKind.flatMap(({ peers }) => peers)) };
    });
    const standing = member.standing(this.#au);
    const { ledger, isAvailable, shelf } = copy;
    const au = {
      ledger,
      isAvailable,
      revision: shelf.revision,
      isDamaged: damaged.length > 0,
      hasAlarm: open.length > 0,
      definedAt: 0,
    };
    const lapses = lapsesOf(au, standing, member.rules)
      .filter(({ since }) => since <= member.clock.now())
      .map(({ kind, peers }) => ({
        kind,
        files: kind === 'unrepaired' ? damaged : [],
        peers: this.#numbersOf(peers),
      }));
    const { state, verifiedCopies, willingRepairers } = standing;
    return { state, verifiedCopies, willingRepairers, damaged, alarms: byKind([...disputes, ...lapses]) };
  }

  async grants(node: number) {
    const copy = this.copy(node);
    const namesIn = (ranges: Ranges = []) =>
      sorted(
        (copy?.listing.versions ?? [])
          .filter(({ ordinal }) => includes(ranges, ordinal))
          .map((held) => `${this.#fileAt(node, held.urlKey)}=${nameOf(held)}`),
      );
    return Object.fromEntries(
      this.nodes.map(({ self }, peer) => {
        const grant = copy && grantOf(copy.ledger, self);
        return [peer, { proved: namesIn(grant?.proved) }];
      }),
    );
  }

  #fileAt(node: number, urlKey: string) {
    return this.copy(node).shelf.urls.get(urlKey)?.versions[0].resource.url;
  }

  #numbersOf(peers: string[]) {
    return sorted(peers.map((peer) => this.nodes.findIndex(({ self }) => self === peer)));
  }

  #run<T>(work: Promise<T>) {
    return this.#simulation.clock.complete(work, HOUR_MS);
  }
}
