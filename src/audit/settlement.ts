/** What the poller does with the votes: repair, ask the source, tally, and act on the verdicts. */
import { sift, type Alarm } from './alarms.ts';
import { caseOf, casesOf, claimsOn, type Case, type Docket, type Response } from './ballots.ts';
import type { Canvassed } from './canvass.ts';
import { censusOf } from './census.ts';
import { grantEvents } from './conclusion.ts';
import type { Findings } from './findings.ts';
import { provenHolders } from './holders.ts';
import { hasProved, type LedgerEvent } from './ledger.ts';
import type { PeerId } from './messages.ts';
import { inTurns } from './packing.ts';
import type { SourceAnswer } from './ports.ts';
import { NO_RANGES, Ordinals, type Ranges } from './ranges.ts';
import type { Missing, Repair } from './repair.ts';
import { quorumOf } from './rules.ts';
import { inventoryFor } from './sample.ts';
import { bluffersOf, hasNews, isVolatile, judge, type Judgement, type Thresholds } from './tally.ts';
import { versionsOfUrl, type Held, type Inventory, type Versions } from './versions.ts';

export interface Settled {
  /** The peers whose votes count. */
  voters: PeerId[];
  quorum: number;
  unrepaired: number;
  /** Of those, the versions that a landslide holds and this node has never had. */
  lacking: number;
  alarms: Alarm[];
  bytesChecked: number;
  inventory: Inventory;
  volatile: Ranges;
  /** The voters that made some URL inconclusive. */
  bluffers: PeerId[];
  events: LedgerEvent[];
}

export class Settlement {
  readonly #poll: Canvassed;
  readonly #repair: Repair;
  readonly #findings: Findings;
  readonly #voters: Response[];
  readonly #thresholds: Thresholds;
  /** Ordinals that have been hashed intact under the nonce. Listed only if some URL needs a tally. */
  readonly #testable = new Ordinals();
  readonly #damaged: Set<number>;
  readonly #hadNothingToTest: boolean;
  readonly #sourceAnswers = new Map<string, SourceAnswer>();
  readonly #onOneWord: boolean;
  readonly #forged = new Set<number>();
  #inventory: Inventory;
  #bytesChecked = 0;

  /** With `onOneWord`, the one voter is a quorum, but only for URLs that this node has never observed. */
  constructor(poll: Canvassed, repair: Repair, findings: Findings, options: { onOneWord: boolean }) {
    this.#onOneWord = options.onOneWord;
    this.#poll = poll;
    this.#repair = repair;
    this.#findings = findings;
    this.#inventory = poll.proof;
    const { world, replica } = poll.context;
    this.#damaged = new Set(poll.damage.map(({ ordinal }) => ordinal));
    this.#hadNothingToTest = !hasIntactBody(poll.proof.versions, this.#damaged);

    // Past this many, more holders no longer raise the quorum.
    const known = provenHolders(world, replica, 2 * world.rules.maxQuorum);
    const proving = poll.responses.filter(({ peer }) => hasProved(replica.ledger, peer));
    const proven = new Set([...known, ...proving.map(({ peer }) => peer)]);
    // A node with nothing to test its peers by can only take their word that they are holders.
    const takesWord = options.onOneWord || (proven.size === 0 && this.#hadNothingToTest);
    this.#voters = takesWord
      ? poll.responses.filter(({ signed: { finding } }) => finding.held > 0 && finding.willing)
      : proving;
    const quorum = options.onOneWord
      ? 1
      : quorumOf(takesWord ? this.#voters.length : proven.size, world.rules);
    this.#thresholds = { quorum, landslide: world.rules.landslide };
  }

  async run(): Promise<Settled> {
    const { damage, responses, context, proof } = this.#poll;
    const findings = this.#findings;
    if (this.#isUnanimous()) {
      findings.agreeOn(censusOf(proof.versions).versions.current);
      return this.#settled({});
    }

    for (const { ordinal } of proof.versions) if (!this.#damaged.has(ordinal)) this.#testable.add(ordinal);
    const unmended = await this.#repair.mend(damage, ({ urlKey, digest }) =>
      claimsOn(responses, urlKey, digest).map(({ peer }) => peer),
    );
    await this.#askSource();
    await this.#testClaims();

    const damagedUrls = new Set(damage.map(({ urlKey }) => urlKey));
    findings.addDamaged(damagedUrls);
    const disputes = new Map<Case, Judgement>();
    const volatile = new Ordinals();
    const bluffers = new Set<PeerId>();
    await inTurns(context.world.clock, casesOf(this.#docket()), (url) => {
      const judgement = damagedUrls.has(url.urlKey) ? undefined : this.#judge(url);
      if (!judgement) return;
      if (!judgement.fetch) findings.add(url.urlKey, judgement.verdict);
      if (judgement.verdict === 'volatile') volatile.add(url.held.find(({ current }) => current)!.ordinal);
      if (judgement.verdict === 'inconclusive') for (const peer of bluffersOf(url)) bluffers.add(peer);
      if (judgement.fetch || judgement.serve || judgement.alarms) disputes.set(url, judgement);
    });
    const lacking = await this.#fetchMissing(disputes);
    const alarms = await this.#act(disputes);

    const { versions } = this.#inventory;
    const hasGained = this.#inventory !== this.#poll.proof || damage.length > 0;
    return this.#settled({
      alarms,
      unrepaired: unmended.length + lacking,
      lacking,
      volatile: volatile.ranges(),
      bluffers: [...bluffers],
      events: hasGained ? responses.flatMap(({ card }) => grantEvents(context, versions, card)) : [],
    });
  }

  /** A quorum serves just what this node does, and nobody differs, so the tally of every URL would be `agreed`. */
  #isUnanimous(): boolean {
    const { damage, proof, responses } = this.#poll;
    return (
      !this.#onOneWord &&
      damage.length === 0 &&
      censusOf(proof.versions).versions.current > 0 &&
      this.#voters.length >= this.#thresholds.quorum &&
      responses.every(({ claims }) => claims.size === 0) &&
      this.#voters.every(({ card }) => card.matchedCurrent(proof.versions))
    );
  }

  #settled(found: Partial<Settled>): Settled {
    return {
      alarms: found.alarms ?? [],
      unrepaired: found.unrepaired ?? 0,
      lacking: found.lacking ?? 0,
      volatile: found.volatile ?? NO_RANGES,
      bluffers: found.bluffers ?? [],
      events: found.events ?? [],
      voters: this.#voters
        .filter(({ card, signed }) => card.provedAny || (this.#hadNothingToTest && signed.finding.willing))
        .map(({ peer }) => peer),
      quorum: this.#thresholds.quorum,
      bytesChecked: this.#bytesChecked,
      inventory: this.#inventory,
    };
  }

  #docket(): Docket {
    return {
      versions: this.#inventory.versions,
      responses: this.#voters,
      everProved: this.#poll.context.replica.ledger.everProved,
      forged: this.#forged,
      wasTestable: ({ ordinal }) => this.#testable.has(ordinal),
    };
  }

  #judge(url: Case): Judgement | undefined {
    // Under a hold, a version stands as if it were proved, so that no landslide displaces it.
    url.oursProved ||= this.#poll.context.replica.isOnHold === true;
    url.source = this.#sourceAnswers.get(url.urlKey);
    return judge(
      url,
      this.#onOneWord && url.observed ? { ...this.#thresholds, quorum: Infinity } : this.#thresholds,
    );
  }

  async #withNews(): Promise<Case[]> {
    const cases: Case[] = [];
    await inTurns(this.#poll.context.world.clock, casesOf(this.#docket()), (url) => {
      if (url.ballots.some((ballot) => hasNews(url, ballot)) && !isVolatile(url)) cases.push(url);
    });
    return cases;
  }

  /** Most differences are only news. A sync brings that, and what still differs is fetched once more. */
  async #askSource(): Promise<void> {
    const { world, replica, signal } = this.#poll.context;
    if (this.#onOneWord || (await this.#withNews()).length === 0) return;
    const isAlive = await world.source.catchUp(replica.au, signal);
    await this.#refresh();
    const disputed = (await this.#withNews()).filter(({ held }) => held.length > 0);
    if (disputed.length === 0) return;
    const questions = disputed.map(({ urlKey, ballots }) => ({
      urlKey,
      keep: ballots.flatMap(({ serves }) => serves ?? []),
    }));
    const answers = await world.source.ask(replica.au, questions, signal);
    // A site that has lost its lists as well says nothing by a 404.
    questions.forEach(({ urlKey }, index) =>
      this.#sourceAnswers.set(urlKey, answers[index] === 'gone' && !isAlive ? undefined : answers[index]),
    );
    await this.#refresh();

    // Before peers are accused of a change, this node makes sure that the change was not made here.
    const accusing = disputed
      .filter(({ ballots }) => ballots.some(({ dropped }) => dropped))
      .flatMap(({ held }) => held);
    if (accusing.length > 0) for (const ordinal of await replica.forged(accusing)) this.#forged.add(ordinal);
  }

  async #refresh(): Promise<void> {
    const { replica, nonce, sample } = this.#poll.context;
    this.#inventory = await inventoryFor(replica, nonce, sample);
  }

  /** Hashes what this node has gained since the snapshot, so that claims on it become proofs. */
  async #testClaims(): Promise<void> {
    const { responses, context } = this.#poll;
    const { world, replica, nonce, signal } = context;
    if (responses.every(({ claims }) => claims.size === 0)) return;
    const damaged = new Set((await replica.damage()).map(({ ordinal }) => ordinal));
    const isGained = (held: Held): boolean =>
      !this.#testable.has(held.ordinal) &&
      !damaged.has(held.ordinal) &&
      claimsOn(responses, held.urlKey, held.digest).length > 0;
    const only = this.#inventory.versions.filter(isGained);
    if (only.length === 0) return;

    const proof = await replica.prove(nonce, { only, signal });
    this.#bytesChecked += proof.bytesHashed;
    for (let index = 0; index < proof.versions.length; index++) {
      const { ordinal, urlKey, digest } = proof.versions.at(index)!;
      this.#testable.add(ordinal);
      const position = { level: 'version', index } as const;
      for (const { peer, tag, current } of claimsOn(responses, urlKey, digest)) {
        if (tag !== proof.tag(position, peer, world.self)) continue;
        responses
          .find((response) => response.peer === peer)!
          .card.credit(proof, position, current ? 'current' : 'history');
      }
    }
  }

  /** Fetches what a landslide holds, and judges those URLs again. Returns how many are wanted, and could not be had. */
  async #fetchMissing(disputes: Map<Case, Judgement>): Promise<number> {
    const missing = [...disputes].flatMap(([{ urlKey }, { fetch: digest }]): Missing[] => {
      if (digest === undefined) return [];
      const claims = claimsOn(this.#voters, urlKey, digest);
      const mediaType = commonest(claims.map((claim) => claim.mediaType));
      return [{ urlKey, digest, mediaType, holders: claims.map(({ peer }) => peer) }];
    });
    if (missing.length === 0) return 0;
    const { obtained, leftOut } = await this.#repair.obtain(missing);
    for (const { urlKey } of missing) if (!leftOut.has(urlKey)) this.#findings.add(urlKey, 'missing');
    await this.#refresh();
    await this.#testClaims();
    for (const [url, { fetch }] of disputes) {
      if (leftOut.has(url.urlKey)) disputes.delete(url);
      if (fetch === undefined || !obtained.has(url.urlKey)) continue;
      const held = versionsOfUrl(this.#inventory.versions, url.urlKey);
      disputes.set(url, this.#judge(caseOf(this.#docket(), url.urlKey, held)) ?? { verdict: 'missing' });
    }
    return missing.length - obtained.size - leftOut.size;
  }

  async #act(disputes: Map<Case, Judgement>): Promise<Alarm[]> {
    const { world, replica, nonce } = this.#poll.context;
    if (disputes.size === 0) return [];
    const raisedAt = world.clock.now();
    const found = [...disputes].flatMap(([{ urlKey, ours }, { alarms = [] }]) =>
      alarms.map((alarm): Alarm => ({ ...alarm, urlKey, ours, raisedAt, nonce })),
    );
    const { open, fresh } = sift(found, await replica.alarms());
    // The alarm is durable before what is served changes, so a crash cannot make the change a quiet one.
    if (fresh.length > 0) await replica.record([{ type: 'alarms', alarms: fresh }]);
    const alarmed = new Set(open.map(({ urlKey }) => urlKey));
    const toServe = [...disputes].filter(
      ([url, { serve, alarms }]) => serve && (!alarms || alarmed.has(url.urlKey)),
    );
    for (const [{ urlKey }, { serve }] of toServe) await replica.serve(urlKey, serve!.digest);
    if (toServe.length > 0) {
      await replica.record([]);
      await this.#refresh();
    }
    return open;
  }
}

function hasIntactBody(versions: Versions, damaged: Set<number>): boolean {
  for (const { length, ordinal } of versions) if (length > 0 && !damaged.has(ordinal)) return true;
  return false;
}

function commonest(values: string[]): string {
  const countOf = (value: string): number => values.filter((other) => other === value).length;
  return values.toSorted((a, b) => countOf(b) - countOf(a))[0]!;
}
