import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasProved } from '../../audit/ledger.ts';
import type { PeerId } from '../../audit/messages.ts';
import { inParallel, pagesOf } from '../../audit/packing.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import type { Copy } from '../../network/journal-messages.ts';
import type { Archive } from '../../store/archive.ts';
import { sha256 } from '../../store/digests.ts';
import { entriesAfter, entryHash } from '../../store/journal-files.ts';
import { unseal } from '../../store/journal.ts';
import { Turns } from '../../turns.ts';
import { Coalesced } from '../coalesced.ts';
import { Notes, type SoftState } from '../soft-state.ts';
import type { Surroundings } from '../surroundings.ts';

const KEEPERS = 3;
const PEERS_TRIED = 10;
const PART_BYTES = 512 * 1024;
const AUS_AT_ONCE = 4;

const NOTES_PER_READ = 200;
const FIRST_RETRY_MS = 2000;
/** What refuses so many journals in a row will refuse the rest, so they wait for the next try. */
const REFUSALS_IN_A_ROW = 16;

type Needs = Pick<Surroundings, 'members' | 'parts' | 'log' | 'state' | 'obstacles'>;

/** How far a journal went when a peer last took it. */
interface Kept {
  auditedAt: number | undefined;
  revision: number;
}

export function keptJournalsIn(state: SoftState): Notes<Kept> {
  return new Notes(state, 'journal-kept');
}

/** Leaves the new part of an AU's journal with a few of its holders. An AU whose journal none will take is not safe. */
export class JournalSender {
  readonly #needs: Needs;
  readonly #kept: Notes<Kept>;
  readonly #sendings = new Map<Archive, Coalesced>();
  /** Those that no peer took, in the order in which they are to be tried again. */
  readonly #refused = new Set<Archive>();
  readonly #turns = new Turns(AUS_AT_ONCE);
  readonly #stopping = new AbortController();

  constructor(needs: Needs) {
    this.#needs = needs;
    this.#kept = keptJournalsIn(needs.state);
  }

  /** Sends what an earlier run did not, and from then on tries again whatever is refused. */
  async keepSending(archives: Archive[], longestGapMs: number): Promise<void> {
    const { signal } = this.#stopping;
    for (const page of pagesOf(archives, NOTES_PER_READ)) {
      if (signal.aborted) return;
      const kept = await this.#kept.getMany(page.map(({ brief }) => brief.id));
      const owed = page.filter(
        ({ summary: { id, ledger } }, index) =>
          kept[index]?.auditedAt !== ledger.auditedAt || this.#needs.obstacles.own('journal', id),
      );
      await inParallel(owed, AUS_AT_ONCE - 1, (archive) => this.send(archive));
    }
    for (
      let gapMs = FIRST_RETRY_MS;
      !signal.aborted;
      gapMs = this.#refused.size > 0 ? 2 * gapMs : FIRST_RETRY_MS
    ) {
      await sleep(Math.min(gapMs, longestGapMs), undefined, { signal, ref: false }).catch(() => {});
      let refusals = 0;
      for (const archive of Array.from(this.#refused)) {
        if (signal.aborted || refusals === REFUSALS_IN_A_ROW) break;
        await this.send(archive);
        refusals = this.#refused.has(archive) ? refusals + 1 : 0;
      }
    }
  }

  /** Never rejects. */
  async send(archive: Archive): Promise<void> {
    const sending =
      this.#sendings.get(archive) ?? new Coalesced(() => this.#turns.run(() => this.#sendNow(archive)));
    this.#sendings.set(archive, sending);
    await sending.request();
    if (sending.isIdle) this.#sendings.delete(archive);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([...this.#sendings.values()].map((sending) => sending.idle()));
  }

  async #sendNow(archive: Archive): Promise<void> {
    const { members, log } = this.#needs;
    const { signal } = this.#stopping;
    const { id, ledger, revision } = archive.summary;
    const offered = { auditedAt: ledger.auditedAt, revision };
    // The order is fixed, so the same few peers keep it, and only what is new has to travel.
    const rank = (peer: PeerId): string =>
      `${Number(members.isResting(peer))}${Number(!hasProved(ledger, peer))}${sha256(members.self + peer + id)}`;
    const peers = ledger.peers
      .filter((peer) => members.isMember(peer))
      .map((peer) => ({ peer, rank: rank(peer) }))
      .sort((a, b) => (a.rank < b.rank ? -1 : 1))
      .slice(0, PEERS_TRIED);
    const refusals: unknown[] = [];
    let isKept = false;
    await inParallel(Array.from({ length: KEEPERS }), KEEPERS, async () => {
      for (let next = peers.shift(); next && !signal.aborted; next = peers.shift()) {
        try {
          await this.#sendTo(next.peer, archive);
          return void (isKept = true);
        } catch (error) {
          if (signal.aborted) return;
          refusals.push(error);
          log.info({ au: id, cause: messageOf(error) }, 'could not leave the journal with a peer');
        }
      }
    });
    if (signal.aborted) return;
    this.#refused.delete(archive);
    if (isKept || refusals.length === 0 || archive.brief.removed)
      await this.#noteSettled(archive, isKept ? offered : undefined);
    else await this.#noteRefused(archive, revision, refusals);
  }

  async #noteSettled({ brief: { id, removed } }: Archive, kept: Kept | undefined): Promise<void> {
    await this.#needs.obstacles.passed('journal', id);
    // A note that cannot be saved only means that the journal is offered again at the next start.
    if (removed) await this.#kept.del(id).catch(() => {});
    else if (kept) await this.#kept.put(id, kept).catch(() => {});
  }

  async #noteRefused(archive: Archive, revision: number, refusals: unknown[]): Promise<void> {
    const { id } = archive.brief;
    this.#refused.add(archive);
    // Peers that are only out of reach still keep what they took, which is enough while it names every version.
    const isOutage = refusals.every((error) => error instanceof QuorateError && error.kind === 'unavailable');
    if (isOutage && (await this.#kept.get(id))?.revision === revision) return;
    const told = refusals.map(messageOf).sort().slice(0, KEEPERS).join(' ');
    const reason = `No peer keeps its current journal, which a recovery needs. ${told}`;
    await this.#needs.obstacles.met('journal', id, reason);
  }

  async #sendTo(peer: PeerId, archive: Archive): Promise<void> {
    const { members, parts } = this.#needs;
    const au = archive.summary.id;
    const { signal } = this.#stopping;
    const { copies } = await members.calls.askKeeper(peer, { type: 'list', au }, signal);
    let copy: Pick<Copy, 'chain' | 'parts' | 'seq' | 'hash'> = {
      chain: randomBytes(8).toString('hex'),
      parts: 0,
      seq: 0,
      hash: '',
    };
    for (const kept of copies)
      if (kept.seq > copy.seq && kept.hash === (await entryHash(archive, kept.seq))) copy = kept;

    let entries: string[] = [];
    let bytes = 0;
    const flush = async (): Promise<void> => {
      const { entry, hash } = unseal(entries.at(-1)!);
      const data = await parts.pack(au, entries, copy.hash);
      await members.calls.askKeeper(
        peer,
        { type: 'put', au, chain: copy.chain, part: copy.parts++, seq: entry.seq, hash, data },
        signal,
      );
      [entries, bytes, copy.hash] = [[], 0, hash];
    };
    for await (const { text } of entriesAfter(archive, copy.seq)) {
      entries.push(text);
      bytes += text.length;
      if (bytes < PART_BYTES) continue;
      await flush();
      await archive.facilities.hashers.shares.giveWay(signal);
    }
    if (entries.length > 0) await flush();
  }
}
