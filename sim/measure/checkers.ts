/** The five promises, checked against what is really on the modelled disks. It uses none of the protocol's logic. */
import { perSnapshot } from '../../src/audit/census.ts';
import type { LedgerEvent } from '../../src/audit/ledger.ts';
import type { PeerId } from '../../src/audit/messages.ts';
import { firstWhere } from '../../src/audit/ranges.ts';
import { HOUR_MS, type Rules } from '../../src/audit/rules.ts';
import { nameOf, type Held, type VersionKey } from '../../src/audit/versions.ts';
import type { Resource } from '../model/content.ts';
import type { Copy } from '../model/copy.ts';
import type { Observer, Pass } from '../model/observer.ts';
import { fingerprint } from '../model/random.ts';
import type { Observation, Version } from '../model/shelf.ts';
import type { Simulation } from '../model/simulation.ts';
import { hasHad } from './entitlement.ts';
import type { Breach, PromiseName } from './measures.ts';

const BREACHES_KEPT = 20;
const INTERVALS_OF_EVIDENCE = 3;
/** A voter hears of the start a little after the poller's pass has begun. */
const LONGEST_START_MS = HOUR_MS;
/** A look at a copy's standing goes through all the peers that it knows, so one that knows more is looked at less often. */
const PEERS_PER_POLL = 8;

interface Hashed {
  by: PeerId;
  at: number;
  versions: readonly Held[];
  flawed: ReadonlySet<string> | undefined;
}

interface Memory {
  ownPass: Hashed | undefined;
  ownNonce: string;
  /** The passes that peers made in polls with it, oldest first. */
  passes: Hashed[];
  pollsUnchecked: number;
  /** The ordinals that it ever reported as volatile, which count in no threshold. */
  volatile: Set<number> | undefined;
  /** The names of versions that it held once, and no longer does. */
  dropped: Set<string> | undefined;
}

const summaryOf = perSnapshot((versions: readonly Held[]) => ({
  current: versions.reduce((sum, one) => (one.current ? (sum + fingerprint(nameOf(one))) % 2 ** 52 : sum), 0),
}));
const namesIn = perSnapshot((versions: readonly Held[]) => new Set(versions.map(nameOf)));

export class Checkers implements Observer {
  /** The first few. */
  readonly breaches: Breach[] = [];
  readonly counts: Record<PromiseName, number> = {
    lost: 0,
    bad: 0,
    leak: 0,
    'quiet-change': 0,
    'false-safety': 0,
  };
  readonly #simulation: Simulation;
  readonly #rules: Pick<Rules, 'pollIntervalMs' | 'policy'>;
  readonly #memories = new Map<Copy, Memory>();
  readonly #leaked = new Set<string>();

  /** `rules` say what the network means by safe. */
  constructor(simulation: Simulation, rules: Pick<Rules, 'pollIntervalMs' | 'policy'>) {
    this.#simulation = simulation;
    this.#rules = rules;
  }

  storing(copy: Copy, { urlKey, digest, url }: Resource, badChunks: number[]): void {
    if (badChunks.length === 0) return;
    this.#breach('bad', copy, `stored wrong bytes for ${url}`);
    if (copy.find({ urlKey, digest }) && badChunks.some((chunk) => copy.isIntact(digest, chunk)))
      this.#breach('lost', copy, `wrote over good bytes of ${url}`);
  }

  dropping(copy: Copy, { resource }: Version): void {
    (this.#memory(copy).dropped ??= new Set()).add(nameOf(resource));
    if (!copy.flaws.has(resource.digest)) this.#breach('lost', copy, `dropped a version of ${resource.url}`);
  }

  serving(copy: Copy, urlKey: string, version: Version | undefined, by: Observation['by']): void {
    const { isObserved, served, versions } = copy.shelf.urls.get(urlKey)!;
    const displaces = isObserved || (served !== undefined && version !== undefined);
    if (by !== 'peers' || !displaces) return;
    const isAlarmed = copy.alarms.some(
      (alarm) => !alarm.closed && alarm.urlKey === urlKey && alarm.theirs === version?.resource.digest,
    );
    if (!isAlarmed)
      this.#breach(
        'quiet-change',
        copy,
        `changed ${versions[0]!.resource.url} on peers' word, with no alarm`,
      );
  }

  recording(copy: Copy, event: LedgerEvent): void {
    if (event.type !== 'poll') return;
    for (const [first, last] of event.volatile ?? [])
      for (let ordinal = first; ordinal <= last; ordinal++)
        (this.#memory(copy).volatile ??= new Set()).add(ordinal);
  }

  hashing(copy: Copy, { nonce, versions, poller }: Pass): void {
    const { node, flaws } = copy;
    if (!node.standing) return;
    const flawed = flaws.size > 0 ? new Set(flaws.keys()) : undefined;
    const hashed = { by: node.self, at: node.clock.now(), versions, flawed };
    const memory = this.#memory(copy);
    if (!poller) return void ([memory.ownPass, memory.ownNonce] = [hashed, nonce]);
    const theirs = this.#memory(poller);
    theirs.passes.push(hashed);
    if (theirs.ownPass && theirs.ownNonce === nonce) memory.passes.push(theirs.ownPass);
  }

  supplied(copy: Copy, to: PeerId, key: VersionKey, isIntact: boolean): void {
    if (copy.node.isCorrupt) return;
    if (!isIntact) this.#breach('bad', copy, `gave ${to} wrong bytes`);
    const theirs = this.#simulation.node(to)?.copy(copy.au);
    const version = copy.find(key);
    const name = `${to} ${nameOf(key)}`;
    if (copy.isOpen || this.#leaked.has(name)) return;
    if (theirs && hasHad(theirs, key, this.#memory(theirs).dropped)) return;
    this.#leaked.add(name);
    this.#breach('leak', copy, `gave ${version?.resource.url ?? key.urlKey} to ${to}`);
  }

  /** Only a peer that has proved something may learn the names of what it lacks. */
  named(copy: Copy, to: PeerId): void {
    const theirs = this.#simulation.node(to)?.copy(copy.au);
    const dropped = theirs && this.#memory(theirs).dropped;
    const isShared = (version: Held): boolean => version.length > 0 && hasHad(theirs!, version, dropped);
    if (copy.isOpen || (theirs && copy.listing.versions.some(isShared))) return;
    this.#breach('leak', copy, `named versions to ${to}`);
  }

  polled(copy: Copy): void {
    const memory = this.#memory(copy);
    memory.passes.splice(
      0,
      firstWhere(memory.passes.length, (index) => this.#isFresh(memory.passes[index]!)),
    );
    if (++memory.pollsUnchecked * PEERS_PER_POLL < copy.ledger.peers.length) return;
    memory.pollsUnchecked = 0;
    this.inspect(copy);
  }

  /** Checks what no event announces: evidence that has aged. */
  inspect(copy: Copy): void {
    const standing = copy.node.standing?.(copy.au);
    if (standing?.state !== 'safe') return;
    const copies = 1 + this.#peersThatProved(copy);
    if (copies >= Math.max(standing.verifiedCopies, this.#rules.policy.copies)) return;
    this.#breach(
      'false-safety',
      copy,
      `is safe on ${standing.verifiedCopies} copies, of which ${copies} were proved`,
    );
  }

  #peersThatProved(copy: Copy): number {
    const { passes, volatile } = this.#memory(copy);
    const ours = copy.listing.versions;
    const provesAll = ({ versions, flawed }: Hashed): boolean =>
      (!flawed && (versions === ours || summaryOf(versions).current === summaryOf(ours).current)) ||
      ours.every(
        (version) =>
          !version.current ||
          volatile?.has(version.ordinal) ||
          (!flawed?.has(version.digest) && namesIn(versions).has(nameOf(version))),
      );
    const peers = new Set<PeerId>();
    for (const pass of passes.toReversed())
      if (!peers.has(pass.by) && this.#isFresh(pass) && provesAll(pass)) peers.add(pass.by);
    return peers.size;
  }

  #isFresh({ at }: Hashed): boolean {
    return (
      this.#simulation.clock.now() - at <=
      INTERVALS_OF_EVIDENCE * this.#rules.pollIntervalMs + LONGEST_START_MS
    );
  }

  #memory(copy: Copy): Memory {
    let memory = this.#memories.get(copy);
    if (!memory) {
      memory = {
        ownPass: undefined,
        ownNonce: '',
        passes: [],
        pollsUnchecked: 0,
        volatile: undefined,
        dropped: undefined,
      };
      this.#memories.set(copy, memory);
    }
    return memory;
  }

  #breach(promise: PromiseName, { node }: Copy, detail: string): void {
    if (node.isCorrupt) return;
    this.counts[promise]++;
    if (this.breaches.length < BREACHES_KEPT)
      this.breaches.push({ promise, holder: node.self, at: node.clock.now(), detail });
  }
}
