/** Keeps other members' encrypted journals. */
import { crc32 } from 'node:zlib';
import type { Logger } from 'pino';
import { DAY_MS } from '../../audit/rules.ts';
import { hasElapsed } from '../../elapsed.ts';
import { QuorateError } from '../../errors.ts';
import { written } from '../../level-writes.ts';
import {
  COPIES_PER_PAGE,
  type Copy,
  type JournalReply,
  type JournalRequest,
} from '../../network/journal-messages.ts';
import { sha256 } from '../../store/digests.ts';
import { Turns } from '../../turns.ts';
import { decodeNote, encodeNote, openSoftState, type SoftState } from '../soft-state.ts';

const REPLY_BYTES = 4 * 1024 * 1024;
const PARTS_PER_REPLY = 2000;
/** What a part costs beyond its bytes, so that empty ones are not free. */
const PART_OVERHEAD_BYTES = 256;

/** The owner never reads its copy back until it needs it, so the keeper looks for rot this often. */
const CHECK_EVERY_MS = 30 * DAY_MS;

type Kept = Copy & { bytes: number; crc: number; checkedAt: number };

export interface KeeperOptions {
  path: string;
  quotaBytes: number;
  log: Pick<Logger, 'warn'>;
  /** Rejects unless this node will take more of that AU's journals. */
  admit(au: string): Promise<void>;
}

const copyPrefix = (owner: string, au?: string): string =>
  `copy ${owner} ${au === undefined ? '' : sha256(au)}`;
const copyKey = (owner: string, { au, chain }: Pick<Copy, 'au' | 'chain'>): string =>
  `${copyPrefix(owner, au)} ${chain}`;
const rangeOf = (prefix: string, after: string = ''): { gt: string; lt: string } => ({
  gt: after > prefix ? after : prefix,
  lt: `${prefix}~`,
});
const partKey = (key: string, part: number): string => `part ${key} ${String(part).padStart(10, '0')}`;
const partsOf = (key: string, from: number = 0): { gte: string; lt: string } => ({
  gte: partKey(key, from),
  lt: `part ${key}~`,
});

export class Keeper {
  readonly #options: KeeperOptions;
  readonly #writes = new Turns(1);
  readonly #usedBytes = new Map<string, number>();
  #opening: Promise<SoftState> | undefined;

  constructor(options: KeeperOptions) {
    this.#options = options;
  }

  async handle(owner: string, request: JournalRequest): Promise<JournalReply> {
    const db = await this.#open();
    if (request.type === 'list') {
      const range = rangeOf(copyPrefix(owner, request.au), request.after);
      const rows = await db.iterator({ ...range, limit: COPIES_PER_PAGE }).all();
      const kept = rows.flatMap(([, row]) => decodeNote<Kept>(row) ?? []);
      // Rotten rows count too, or the list would seem to end with their page.
      const next = rows[COPIES_PER_PAGE - 1]?.[0];
      return {
        copies: kept.map(({ au, chain, parts, seq, hash }) => ({ au, chain, parts, seq, hash })),
        next,
        parts: [],
      };
    }
    if (request.type === 'get')
      return { copies: [], parts: await this.#parts(db, copyKey(owner, request), request.part) };
    await this.#options.admit(request.au);
    await this.#writes.run(() => this.#put(db, owner, request));
    return { copies: [], parts: [] };
  }

  async close(): Promise<void> {
    await (await this.#opening?.catch(() => undefined))?.close();
  }

  async #kept(db: SoftState, prefix: string): Promise<Kept[]> {
    const rows = await db.values(rangeOf(prefix)).all();
    return rows.flatMap((row) => decodeNote<Kept>(row) ?? []);
  }

  async #parts(db: SoftState, key: string, from: number): Promise<Uint8Array[]> {
    const parts: Uint8Array[] = [];
    let bytes = 0;
    for await (const part of db.values({
      ...partsOf(key, from),
      limit: PARTS_PER_REPLY,
    })) {
      bytes += part.length;
      if (parts.length > 0 && bytes > REPLY_BYTES) break;
      parts.push(part);
    }
    return parts;
  }

  /** Rot must not cost the copies that it has not touched. An opening that fails, as on a full disk, is tried again. */
  #open(): Promise<SoftState> {
    const { path, log } = this.#options;
    return (this.#opening ??= openSoftState(path, log, { salvages: true }).catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    }));
  }

  async #isIntact(db: SoftState, key: string, { crc }: Kept): Promise<boolean> {
    let found = 0;
    for await (const part of db.values(partsOf(key))) found = crc32(part, found);
    return found === crc;
  }

  async #drop(db: SoftState, key: string): Promise<void> {
    await written(db, () => db.del(key).then(() => db.clear(partsOf(key))));
  }

  async #put(
    db: SoftState,
    owner: string,
    { au, chain, part, seq, hash, data }: Extract<JournalRequest, { type: 'put' }>,
  ): Promise<void> {
    const ofAu = await this.#kept(db, copyPrefix(owner, au));
    const copy = ofAu.find((kept) => kept.chain === chain);
    if (part !== (copy?.parts ?? 0))
      throw new QuorateError('conflict', 'That is not the next part of the journal.');
    const isDue = copy !== undefined && hasElapsed(CHECK_EVERY_MS, copy.checkedAt);
    if (isDue && !(await this.#isIntact(db, copyKey(owner, copy), copy))) {
      await this.#drop(db, copyKey(owner, copy));
      this.#usedBytes.delete(owner);
      throw new QuorateError(
        'conflict',
        'Its copy of your journal had rotted. Send it again from the start.',
      );
    }
    // An owner starts a new chain when it has lost its place. The longest old one may then be all that is left of its past.
    const stale = copy ? [] : ofAu.sort((a, b) => b.seq - a.seq).slice(1);
    const bytesOf = (copies: Kept[]): number => copies.reduce((sum, { bytes }) => sum + bytes, 0);
    const cost = data.length + PART_OVERHEAD_BYTES;
    const used =
      (this.#usedBytes.get(owner) ?? bytesOf(await this.#kept(db, copyPrefix(owner)))) +
      cost -
      bytesOf(stale);
    if (used > this.#options.quotaBytes)
      throw new QuorateError(
        'conflict',
        'Its quota for your journals is used up: its operator can raise journalQuotaMiB.',
      );

    for (const old of stale) await this.#drop(db, copyKey(owner, old));
    const kept: Kept = {
      au,
      chain,
      parts: part + 1,
      seq,
      hash,
      bytes: (copy?.bytes ?? 0) + cost,
      crc: crc32(data, copy?.crc),
      checkedAt: copy && !isDue ? copy.checkedAt : Date.now(),
    };
    const key = copyKey(owner, kept);
    await written(db, () =>
      db.batch().put(partKey(key, part), data).put(key, encodeNote(kept)).write({ sync: true }),
    );
    this.#usedBytes.set(owner, used);
  }
}
