/** The five promises, checked against what is really on the modelled disks. It uses none of the protocol's logic. */
import type { LedgerEvent } from '../../src/audit/ledger.ts';
import type { PeerId, Reply, Request } from '../../src/audit/messages.ts';
import { DAY_MS } from '../../src/audit/rules.ts';
import type { VersionKey } from '../../src/audit/versions.ts';
import { isChunkOf, type Resource } from './content.ts';
import type { Copy, Observation, Version } from './copy.ts';
import type { Observer, Pass } from './observer.ts';
import type { Simulation } from './simulation.ts';

export type PromiseName = 'lost' | 'bad' | 'leak' | 'quiet-change' | 'false-safety';

export interface Breach {
  promise: PromiseName;
  holder: PeerId;
  at: number;
  detail: string;
}

const BATCH_SHARE = 0.9;
const INTERVALS_OF_EVIDENCE = 3;
/** Evidence is dated at a poll's end, and a pass here at its start. */
const LONGEST_POLL_MS = DAY_MS / 4;

interface Hashed extends Pass {
  at: number;
  flawed: ReadonlySet<string>;
}

interface Memory {
  /** All that it ever stored, by URL key. */
  had: Map<string, Set<string>>;
  /** The ordinals that it ever reported as volatile, which count in no threshold. */
  volatile: Set<number>;
  ownPass: Hashed | undefined;
  /** The passes that each peer made in polls with it. */
  passesBy: Map<PeerId, Hashed[]>;
}

export class Checkers implements Observer {
  readonly breaches: Breach[] = [];
  /** Nodes in an adversary's hands. They promise nothing. */
  readonly corrupt = new Set<PeerId>();
  readonly #simulation: Simulation;
  readonly #memories = new Map<Copy, Memory>();

  constructor(simulation: Simulation) {
    this.#simulation = simulation;
  }

  storing(copy: Copy, { urlKey, digest, url }: Resource, badChunks: number[]): void {
    const { had } = this.#memory(copy);
    had.set(urlKey, (had.get(urlKey) ?? new Set<string>()).add(digest));
    if (badChunks.length === 0) return;
    this.#breach('bad', copy, `stored wrong bytes for ${url}`);
    if (copy.find({ urlKey, digest }) && badChunks.some((chunk) => copy.isIntact(digest, chunk)))
      this.#breach('lost', copy, `wrote over good bytes of ${url}`);
  }

  serving(copy: Copy, urlKey: string, { version, by }: Observation): void {
    if (by === 'source' || !copy.urls.get(urlKey)!.observations.some((seen) => seen.by === 'source')) return;
    const isAlarmed = copy.alarms.some(
      (alarm) => !alarm.closed && alarm.urlKey === urlKey && alarm.theirs === version?.resource.digest,
    );
    if (!isAlarmed) this.#breach('quiet-change', copy, `changed ${urlKey} on peers' word, with no alarm`);
  }

  recording(copy: Copy, event: LedgerEvent): void {
    if (event.type !== 'poll') return;
    for (const [first, last] of event.volatile ?? [])
      for (let ordinal = first; ordinal <= last; ordinal++) this.#memory(copy).volatile.add(ordinal);
  }

  hashing(copy: Copy, pass: Pass): void {
    const hashed = { ...pass, at: this.#simulation.clock.now(), flawed: new Set(copy.flaws.keys()) };
    if (pass.forPeer === undefined) return void (this.#memory(copy).ownPass = hashed);
    const poller = this.#simulation.node(pass.forPeer)?.copy(copy.au);
    if (!poller) return;
    this.#notePass(poller, copy.holder, hashed);
    const { ownPass } = this.#memory(poller);
    if (ownPass?.nonce === pass.nonce) this.#notePass(copy, poller.holder, ownPass);
  }

  supplied(copy: Copy, to: PeerId, request: Request, reply: Reply): void {
    const checkRelease = (key: VersionKey): void => {
      if (!copy.isOpen && !this.#isEntitled(to, copy, key))
        this.#breach('leak', copy, `gave ${key.digest} of ${key.urlKey} to ${to}`);
    };
    if (request.type === 'describe' && reply.type === 'describe')
      request.versions
        .filter((_, index) => typeof reply.descriptions[index] === 'object')
        .forEach(checkRelease);
    if (request.type !== 'fetch' || reply.type !== 'fetch') return;
    request.wants.forEach((want, index) => {
      const bytes = reply.chunks[index];
      if (typeof bytes !== 'object') return;
      checkRelease(want);
      if (!isChunkOf(want.digest, want.chunk, bytes)) this.#breach('bad', copy, `gave ${to} wrong bytes`);
    });
  }

  polled(copy: Copy): void {
    this.inspect(copy);
  }

  /** Checks what no event announces: a version that has vanished, or evidence that has aged. */
  inspect(copy: Copy): void {
    for (const [urlKey, digests] of this.#memory(copy).had)
      for (const digest of digests)
        if (!copy.find({ urlKey, digest })) this.#breach('lost', copy, `dropped ${digest} of ${urlKey}`);

    const { state, verifiedCopies } = this.#simulation.node(copy.holder)!.standing(copy.au);
    if (state !== 'safe') return;
    const copies = 1 + this.#peersThatProved(copy);
    if (copies < Math.max(verifiedCopies, this.#simulation.rules.copies))
      this.#breach(
        'false-safety',
        copy,
        `is safe on ${verifiedCopies} copies, of which ${copies} were proved`,
      );
  }

  #peersThatProved(copy: Copy): number {
    const { passesBy, volatile } = this.#memory(copy);
    const needed = copy.listing.versions.filter(({ current, ordinal }) => current && !volatile.has(ordinal));
    const provesAll = ({ versions, flawed }: Hashed): boolean =>
      needed.every(
        ({ urlKey, digest }) =>
          !flawed.has(digest) && versions.some((other) => other.digest === digest && other.urlKey === urlKey),
      );
    return [...passesBy.values()].filter((passes) =>
      passes.some((pass) => this.#isFresh(pass) && provesAll(pass)),
    ).length;
  }

  #isEntitled(peer: PeerId, copy: Copy, key: VersionKey): boolean {
    const theirs = this.#simulation.node(peer)?.copy(copy.au);
    const version = copy.find(key);
    if (!theirs || !version) return false;
    const { had } = this.#memory(theirs);
    const peerHad = ({ resource }: Version): boolean =>
      resource.length > 0 &&
      (theirs.find(resource) !== undefined || had.get(resource.urlKey)?.has(resource.digest) === true);
    const hadLater = copy.urls
      .get(key.urlKey)!
      .observations.some(
        (seen) =>
          seen.by === 'source' && seen.at >= version.arrivedAt && seen.version && peerHad(seen.version),
      );
    return (
      peerHad(version) ||
      hadLater ||
      this.#batchesWith(copy, version).some(
        (batch) => batch.length > 0 && batch.filter(peerHad).length / batch.length >= BATCH_SHARE,
      )
    );
  }

  /** The version's batch: all of it, and what was current of it at each time that the version was. */
  #batchesWith(copy: Copy, version: Version): Version[][] {
    if (version.batch === undefined) return [];
    const records = [...copy.urls.values()];
    const whole = records.flatMap(({ versions }) => versions).filter(({ batch }) => batch === version.batch);
    const times = new Set(records.flatMap(({ observations }) => observations.map(({ at }) => at)));
    const stages = [...times].map((time) =>
      whole.filter(
        (other) =>
          copy.urls.get(other.resource.urlKey)!.observations.findLast(({ at }) => at <= time)?.version ===
          other,
      ),
    );
    const { volatile } = this.#memory(copy);
    return [whole, ...stages.filter((stage) => stage.includes(version))]
      .map((batch) => batch.filter(({ resource }) => resource.length > 0))
      .flatMap((batch) => [batch, batch.filter(({ ordinal }) => !volatile.has(ordinal))]);
  }

  #notePass(copy: Copy, by: PeerId, pass: Hashed): void {
    const { passesBy } = this.#memory(copy);
    passesBy.set(by, [pass, ...(passesBy.get(by) ?? []).filter((earlier) => this.#isFresh(earlier))]);
  }

  #isFresh({ at }: Hashed): boolean {
    const { clock, rules } = this.#simulation;
    return clock.now() - at <= INTERVALS_OF_EVIDENCE * rules.pollIntervalMs + LONGEST_POLL_MS;
  }

  #memory(copy: Copy): Memory {
    let memory = this.#memories.get(copy);
    if (!memory) {
      memory = { had: new Map(), volatile: new Set(), ownPass: undefined, passesBy: new Map() };
      this.#memories.set(copy, memory);
    }
    return memory;
  }

  #breach(promise: PromiseName, { holder }: Copy, detail: string): void {
    if (!this.corrupt.has(holder))
      this.breaches.push({ promise, holder, at: this.#simulation.clock.now(), detail });
  }
}
