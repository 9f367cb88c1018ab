/** Gets a node's AUs back from the journals that its peers keep. */
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PeerId } from '../../audit/messages.ts';
import { inParallel } from '../../audit/packing.ts';
import { messageOf } from '../../errors.ts';
import { settleHeirs } from '../../store/heirs.ts';
import { entryHash } from '../../store/journal-files.ts';
import { mergeJournal } from '../../store/journal-merge.ts';
import type { Engine } from '../engine.ts';
import { Notes } from '../soft-state.ts';
import type { Surroundings } from '../surroundings.ts';
import { fetchChain, type KeptCopy } from './chains.ts';
import { recoverIfAusAreLost } from './wipe.ts';

const PEERS_AT_ONCE = 8;
const AUS_AT_ONCE = 4;
const FIRST_RETRY_MS = 2000;
/** Bounds what a lying keeper can make this node hold. */
const MAX_LIST_PAGES = 500;

export class Recovery {
  readonly #surroundings: Surroundings;
  readonly #engine: () => Promise<Engine>;
  readonly #stopping = new AbortController();
  /** The recovery in which each AU came back, so that one which is purged afterwards stays purged. */
  readonly #recovered: Notes<string>;
  /** By AU, the entries that led up to its removal. A keeper that missed the removal may answer in a later round. */
  readonly #removed = new Map<string, Set<string>>();
  /** These AUs go last, since a failure ends the round for its keeper, or for all. */
  readonly #failed = new Set<string>();
  #isStarted = false;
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
    this.#isStarted = true;
    if (this.isUnderWay) this.#running ??= this.#recoverAll().finally(() => (this.#running = undefined));
  }

  /** Call it when the catalog is about to be lost. */
  async beginIfAusAreLost(): Promise<void> {
    await recoverIfAusAreLost(this.#surroundings);
    if (this.#isStarted) this.start();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  /** Gets one AU's journal back, if this node is recovering and has not yet. */
  async recoverOne(au: string): Promise<void> {
    if (!this.isUnderWay || (await this.#recovered.get(au)) === (await this.#recoveryId())) return;
    const { offered, answered } = await this.#survey(this.#surroundings.members.others(), au);
    await this.#restore(au, offered.get(au) ?? [], answered);
  }

  #recoveryId(): Promise<string> {
    return readFile(this.#surroundings.home.recovering, 'utf8').catch(() => '');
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
        const hasFailed = (au: string): number => Number(this.#failed.has(au));
        const aus = [...offered.keys()].sort((a, b) => hasFailed(a) - hasFailed(b));
        await inParallel(aus, AUS_AT_ONCE, (au) =>
          this.#restore(au, offered.get(au)!, answered).catch((error: unknown) => {
            this.#failed.add(au);
            throw error;
          }),
        );
        for (const peer of answered) done.add(peer);
        // The kit's roster may be old, or have nobody else on it until a member calls.
        await members.catchUp();
        if (done.size > 0 && members.others().every((peer) => done.has(peer))) {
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
  ): Promise<{ offered: Map<string, KeptCopy[]>; answered: Set<PeerId> }> {
    const offered = new Map<string, KeptCopy[]>();
    const answered = new Set<PeerId>();
    await inParallel(keepers, PEERS_AT_ONCE, async (keeper) => {
      try {
        let after: string | undefined;
        for (let page = 0; page === 0 || (after !== undefined && page < MAX_LIST_PAGES); page++) {
          const reply = await this.#surroundings.members.calls.askKeeper(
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

  /**
   * Takes the longest copy as the AU's journal, and merges in whatever others add to it. So it does no harm if a
   * better copy comes later, or if the AU was added afresh meanwhile. A keeper that fails leaves `keepers`.
   */
  async #restore(au: string, copies: KeptCopy[], keepers: Set<PeerId>): Promise<void> {
    const engine = await this.#engine();
    const { store } = engine;
    const { log, members } = this.#surroundings;
    const recovery = await this.#recoveryId();
    await engine.turns.run(au, async (signal) => {
      if (!store.archive(au) && (store.evenRemoved(au) || (await this.#recovered.get(au)) === recovery))
        return;
      const seen = new Set(this.#removed.get(au));
      // A keeper's word on its length only sets the order of trying.
      for (const copy of copies.toSorted((a, b) => b.seq - a.seq)) {
        const archive = store.archive(au);
        if (
          !keepers.has(copy.keeper) ||
          seen.has(copy.hash) ||
          (archive && (await entryHash(archive, copy.seq)) === copy.hash)
        )
          continue;
        const chain = await fetchChain(this.#surroundings, copy, signal).catch((error: unknown) => {
          signal.throwIfAborted();
          log.warn({ au, cause: messageOf(error) }, 'a member did not give a journal that it keeps');
          this.#failed.add(au);
          return void keepers.delete(copy.keeper);
        });
        signal.throwIfAborted();
        for (const hash of chain?.hashes ?? []) seen.add(hash);
        if (chain?.isRemoved)
          this.#removed.set(au, new Set([...(this.#removed.get(au) ?? []), ...chain.hashes]));
        if (!chain || chain.isRemoved) continue;
        if (archive) await mergeJournal(archive, chain.entries(), members);
        else
          await settleHeirs(
            await store.restoreJournal({ id: au, source: chain.source }, chain.entries()),
            members,
          );
        log.info({ au, entries: chain.hashes.size, merged: archive !== undefined }, 'recovered a journal');
        this.#surroundings.onHoldingsChanged();
      }
      if (store.archive(au)) await this.#recovered.put(au, recovery);
    });
  }
}
