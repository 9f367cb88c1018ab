/** Gets a node's AUs back from the journals that its peers keep. */
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PeerId } from '../../audit/messages.ts';
import { inParallel } from '../../audit/packing.ts';
import { messageOf } from '../../errors.ts';
import type { Copy } from '../../network/journal-messages.ts';
import { unseal } from '../../store/journal.ts';
import type { Identity } from '../../store/segments.ts';
import type { Engine } from '../engine.ts';
import { Notes } from '../soft-state.ts';
import type { Surroundings } from '../surroundings.ts';

const PEERS_AT_ONCE = 8;
const FIRST_RETRY_MS = 2000;
/** Bounds what a lying keeper can make this node hold. */
const MAX_LIST_PAGES = 500;

type Offered = Copy & { keeper: PeerId };

interface Chain extends Identity {
  seq: number;
  parts: Uint8Array[];
}

export class Recovery {
  readonly #surroundings: Surroundings;
  readonly #engine: () => Promise<Engine>;
  readonly #stopping = new AbortController();
  /** The recovery in which each AU came back, so that one which is purged afterwards stays purged. */
  readonly #recovered: Notes<string>;
  #running: Promise<void> | undefined;

  constructor(surroundings: Surroundings, engine: () => Promise<Engine>) {
    this.#surroundings = surroundings;
    this.#engine = engine;
    this.#recovered = new Notes(surroundings.state, 'recovered');
  }

  get isUnderWay(): boolean {
    return existsSync(this.#surroundings.home.recovering);
  }

  start(): void {
    if (this.isUnderWay) this.#running = this.#recoverAll();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  /** Gets one AU's journal back, if this node is recovering and lacks it. */
  async recoverOne(au: string): Promise<void> {
    if (!this.isUnderWay || (await this.#engine()).store.evenRemoved(au)) return;
    const { offered } = await this.#survey(this.#surroundings.members.others(), au);
    await this.#restore(au, offered.get(au) ?? []);
  }

  /** Goes on until every member has said what it keeps, since any one may keep the only journal of some AU. */
  async #recoverAll(): Promise<void> {
    const { members, home, log, config } = this.#surroundings;
    const { signal } = this.#stopping;
    const done = new Set<PeerId>();
    for (
      let delayMs = FIRST_RETRY_MS;
      !signal.aborted;
      delayMs = Math.min(2 * delayMs, config.audit.soonMs)
    ) {
      try {
        const { offered, answered } = await this.#survey(members.others().filter((peer) => !done.has(peer)));
        for (const [au, copies] of offered) {
          if (!(await this.#restore(au, copies))) for (const { keeper } of copies) answered.delete(keeper);
        }
        for (const peer of answered) done.add(peer);
        // The kit's roster may be old. By now the members that answered have brought it up to date.
        await members.catchUp();
        if (members.others().every((peer) => done.has(peer))) {
          await rm(home.recovering, { force: true });
          return log.info('every member has been asked for journals: the AUs that they kept are back');
        }
      } catch (error) {
        if (!signal.aborted) log.error({ cause: messageOf(error) }, 'recovery was held up');
      }
      await sleep(delayMs, undefined, { signal }).catch(() => {});
    }
  }

  async #survey(
    keepers: PeerId[],
    au?: string,
  ): Promise<{ offered: Map<string, Offered[]>; answered: Set<PeerId> }> {
    const offered = new Map<string, Offered[]>();
    const answered = new Set<PeerId>();
    await inParallel(keepers, PEERS_AT_ONCE, async (keeper) => {
      try {
        let after: string | undefined;
        for (let page = 0; page === 0 || (after !== undefined && page < MAX_LIST_PAGES); page++) {
          const reply = await this.#surroundings.members.askKeeper(
            keeper,
            { type: 'list', au, after },
            this.#stopping.signal,
          );
          for (const copy of reply.copies) {
            const others = offered.get(copy.au) ?? [];
            if (others.filter((other) => other.keeper === keeper).length < 2)
              offered.set(copy.au, [...others, { ...copy, keeper }]);
          }
          after = reply.next;
        }
        answered.add(keeper);
      } catch (error) {
        this.#surroundings.log.debug(
          { cause: messageOf(error) },
          'a member did not say which journals it keeps',
        );
      }
    });
    return { offered, answered };
  }

  /** False if the AU is still to be had. */
  async #restore(au: string, copies: Offered[]): Promise<boolean> {
    const { home, log, parts } = this.#surroundings;
    const engine = await this.#engine();
    const recovery = await readFile(home.recovering, 'utf8').catch(() => '');
    return engine.jobs.run(au, 'recovery', async ({ signal }) => {
      if (engine.store.evenRemoved(au) || (await this.#recovered.get(au)) === recovery) return true;
      let best: Chain | undefined;
      let wasCutOff = false;
      // A keeper's word on its length only sets the order of trying.
      for (const copy of copies.toSorted((a, b) => b.seq - a.seq)) {
        if (best && best.seq >= copy.seq) break;
        const chain = await this.#fetch(copy, signal).catch(() => void (wasCutOff = true));
        if (chain && chain.seq > (best?.seq ?? 0)) best = chain;
      }
      signal.throwIfAborted();
      if (!best) return !wasCutOff;
      const { source, parts: sealed } = best;
      async function* entries(): AsyncGenerator<{ seq: number; text: string }> {
        for (const part of sealed)
          for (const text of (await parts.unpack(au, part))!) yield { seq: unseal(text).entry.seq, text };
      }
      const { summary } = await engine.store.restoreJournal({ id: au, source }, entries());
      await this.#recovered.put(au, recovery);
      log.info({ au, entries: best.seq, versions: summary.versions }, 'recovered a journal');
      engine.holdingsChanged();
      return true;
    });
  }

  /** As much of the copy as is this node's own, in order and unbroken. */
  async #fetch(
    { keeper, au, chain, parts: count }: Offered,
    signal: AbortSignal,
  ): Promise<Chain | undefined> {
    const { members, parts, signer } = this.#surroundings;
    const valid: Uint8Array[] = [];
    let last = { seq: 0, hash: '' };
    let source: string | undefined;
    const extend = async (part: Uint8Array): Promise<boolean> => {
      const entries = (await parts.unpack(au, part))?.map(unseal) ?? [];
      let tip = last;
      for (const [index, { entry, hash, signature }] of entries.entries()) {
        // A gap inside a part is this node's own loss. Between parts, the keeper may have made it.
        const follows = entry.previous === tip.hash || (index > 0 && entry.seq > tip.seq + 1);
        if (!follows || !signer.verify(hash, signature)) return false;
        for (const event of entry.events) if (event.type === 'define') source = event.source;
        tip = { seq: entry.seq, hash };
      }
      last = tip;
      return entries.length > 0 && valid.push(part) > 0;
    };
    for (let isUnbroken = true; isUnbroken && valid.length < count;) {
      const reply = await members.askKeeper(keeper, { type: 'get', au, chain, part: valid.length }, signal);
      isUnbroken = reply.parts.length > 0;
      for (const part of reply.parts) isUnbroken &&= await extend(part);
    }
    return source === undefined || valid.length === 0
      ? undefined
      : { id: au, source, seq: last.seq, parts: valid };
  }
}
