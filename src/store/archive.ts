import { join } from 'node:path';
import { pagesOf } from '../audit/packing.ts';
import { messageOf, QuorateError } from '../errors.ts';
import { Brief } from './brief.ts';
import type { Rows, Write } from './catalog.ts';
import type { Happening } from './happenings.ts';
import type { Hashers } from './hashers.ts';
import {
  definitionIn,
  journalRecord,
  seal,
  type Definition,
  type JournalEvent,
  type Signer,
} from './journal.ts';
import { folderNameOf } from './names.ts';
import { seqKey, type Summary } from './rows.ts';
import { Segments } from './segments.ts';
import { Transaction } from './transaction.ts';
import type { Volume } from './volume.ts';

const EVENTS_PER_ENTRY = 2000;

export interface Facilities {
  volume: Volume;
  hashers: Hashers;
  signer: Signer;
  sealBytes: number;
  /** Told after each commit. It must not throw. */
  onChange(archive: Archive, happenings: Happening[]): void;
}

/** One AU's segments and rows, and the one way to change them. */
export class Archive {
  brief: Brief;
  readonly rows: Rows;
  readonly facilities: Facilities;
  /** Kept only if the AU's id does not give it, as before that is known. */
  #oddFolderName: string | undefined;
  /** Absent while no commit is under way. */
  #lastCommit: Promise<unknown> | undefined;
  #isClosed = false;

  constructor(facilities: Facilities, folderName: string, rows: Rows, summary: Summary) {
    this.facilities = facilities;
    this.rows = rows;
    this.brief = new Brief(summary);
    this.#oddFolderName = oddName(folderName, summary);
  }

  get summary(): Summary {
    return this.brief.summary;
  }

  get segments(): Segments {
    const { volume, sealBytes } = this.facilities;
    return new Segments(
      join(volume.path, this.#folderName),
      sealBytes,
      () => this.summary,
      volume.closedSegments,
    );
  }

  /** Commits take turns. When one fails, nothing of it stays. */
  commit<T>(change: (transaction: Transaction) => Promise<T> | T): Promise<T> {
    return this.#inTurn(() => this.#commitNow(change));
  }

  /** Writes rows that are worked out from the journal, and that a commit neither reads nor changes. */
  file(writes: Write[]): Promise<void> {
    return this.#inTurn(() => this.rows.write(writes));
  }

  async record(events: JournalEvent[]): Promise<void> {
    for (const page of pagesOf(events, EVENTS_PER_ENTRY))
      await this.commit((transaction) => transaction.record(page));
  }

  async redefine(change: (definition: Definition) => Partial<Definition>): Promise<void> {
    await this.commit((transaction) => {
      const { summary } = transaction;
      if (!summary.removed)
        transaction.add({ type: 'define', at: Date.now(), ...definitionIn(summary), ...change(summary) });
    });
  }

  /** Reads rows as they all stood at one moment. */
  async frozen<T>(read: (rows: Rows) => Promise<T>): Promise<T> {
    this.#requireOpen();
    return this.rows.frozen(read);
  }

  /** Votes and reads may still hold the archive. From here on they fail, and write nothing. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#lastCommit;
  }

  get #folderName(): string {
    return this.#oddFolderName ?? folderNameOf(this.brief.id);
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = Promise.resolve(this.#lastCommit).then(() => (this.#requireOpen(), work()));
    const forget = (): void => {
      if (this.#lastCommit === last) this.#lastCommit = undefined;
    };
    const last: Promise<void> = (this.#lastCommit = done.then(forget, forget));
    return done;
  }

  #requireOpen(): void {
    if (this.#isClosed)
      throw new QuorateError('unavailable', `The AU ${this.brief.id} has been closed.`, 'Try again.');
  }

  /** Bodies are durable before the journal speaks of them, and the journal before the catalog does. */
  async #commitNow<T>(change: (transaction: Transaction) => Promise<T> | T): Promise<T> {
    const transaction = new Transaction(this.rows, this.summary);
    const { summary, appenders, events } = transaction;
    let committed = false;
    try {
      const result = await change(transaction);
      await this.facilities.volume.requireAvailable();
      const syncs = await Promise.allSettled(appenders.map((appender) => appender.sync()));
      for (const sync of syncs) if (sync.status === 'rejected') throw sync.reason;
      if (events.length > 0) await this.#appendEntry(transaction);
      for (const { segment, end } of appenders) summary.segments[segment] = end;
      await this.rows.write(await transaction.writes());
      if (summary.id !== this.brief.id) this.#oddFolderName = oddName(this.#folderName, summary);
      this.brief = new Brief(summary);
      committed = true;
      // An entry that is only being indexed again is no news.
      this.facilities.onChange(this, events.length > 0 ? transaction.happenings : []);
      return result;
    } catch (error) {
      throw storageError(error, this, events);
    } finally {
      await Promise.all(appenders.map((appender) => this.segments.release(appender, committed)));
    }
  }

  async #appendEntry(transaction: Transaction): Promise<void> {
    const { summary, events } = transaction;
    const seq = summary.seq + 1;
    const entry = { seq, previous: summary.head, at: Date.now(), events };
    const { text, hash } = seal(entry, this.facilities.signer);
    transaction.advanceTo(entry, hash);
    summary.entries++;
    const appender = await this.segments.take('journal', summary);
    transaction.appenders.push(appender);
    transaction.set('entry', seqKey(seq), text);
    transaction.set('entryPlace', seqKey(seq), appender.add(journalRecord(seq, text)));
    await appender.sync();
  }
}

function oddName(folderName: string, { id }: Summary): string | undefined {
  return folderName === folderNameOf(id) ? undefined : folderName;
}

export class StorageError extends QuorateError {
  /** What could not be written was the finding of damage. */
  readonly heldDamage: boolean;

  constructor(cause: unknown, folder: string, heldDamage: boolean) {
    const remedy = 'Check that the disk has room and is healthy, then try again.';
    super('failed', `Could not write to ${folder}: ${messageOf(cause)}.`, remedy, { cause });
    this.heldDamage = heldDamage;
  }
}

/** Explains a failure to write, and tells the volume of it. `events` are what was to be recorded. */
export function storageError(error: unknown, archive: Archive, events: JournalEvent[] = []): QuorateError {
  if (error instanceof QuorateError) return error;
  const heldDamage = events.some(({ type }) => type === 'damage');
  const fault = new StorageError(error, archive.segments.folder, heldDamage);
  archive.facilities.volume.onFault(archive, fault);
  return fault;
}
