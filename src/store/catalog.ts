/** The index, in LevelDB. */
import { crc32 } from 'node:zlib';
import { Level } from 'level';
import { codeOf, messageOf, QuorateError } from '../errors.ts';
import { written } from '../level-writes.ts';
import { Slices } from '../slices.ts';
import { LEVEL_TABLES } from './catalog-limits.ts';
import { pollKey } from './happenings.ts';
import type { Tables } from './rows.ts';

type Table = keyof Tables;
type Database = Level<string, string>;
type Snapshot = ReturnType<Database['snapshot']>;

const PREFIXES: Record<Table, string> = {
  summary: 'S',
  url: 'U',
  version: 'V',
  observation: 'O',
  alias: 'N',
  alarms: 'A',
  body: 'B',
  revisit: 'R',
  damage: 'D',
  sharer: 'G',
  entry: 'E',
  entryPlace: 'P',
  happening: 'H',
  change: 'C',
  cursor: 'K',
  article: 'W',
  filed: 'F',
  poll: 'T',
  lookup: 'L',
};
const SPANNING = new Set<Table>(['poll', 'lookup']);
const FIRST_STEP = 4;
const PAST_EVERY_KEY = '~';
/** A page is decoded in one go, while the node answers nobody. */
const PAGE_ROWS = 500;
const PAGE_BYTES = 1024 * 1024;
const WRITE_BUFFER_BYTES = 16 * 1024 * 1024;
const CHECKSUM_DIGITS = 8;

export class CorruptCatalogError extends QuorateError {
  override readonly name = 'CorruptCatalogError';

  constructor(detail: string) {
    super(
      'unavailable',
      `The catalog is corrupt (${detail}).`,
      'It is being rebuilt from the segments: try again.',
    );
  }
}

export interface KeySpan {
  gte: string;
  lt: string;
  reverse?: boolean;
  firstStep?: number;
}

export type Write = { [T in Table]: { table: T; key: string; value: Tables[T] | undefined } }[Table];

/** LevelDB does not check what it reads, so each row carries a checksum over its key and value. */
function checksumOf(key: string, json: string): string {
  return crc32(key + json)
    .toString(16)
    .padStart(CHECKSUM_DIGITS, '0');
}

export class Catalog {
  readonly db: Database;
  onCorrupt: (error: CorruptCatalogError) => void = () => {};

  constructor(path: string, writeBufferSize: number = WRITE_BUFFER_BYTES) {
    this.db = new Level(path, { writeBufferSize, ...LEVEL_TABLES });
  }

  async open(): Promise<void> {
    await this.guarded(this.db.open());
  }

  /** The rows of one AU. With no AU, keys are those of the AUs. */
  of(auKey: string): Rows {
    return new Rows(this, auKey, undefined);
  }

  corrupt(detail: string): CorruptCatalogError {
    const error = new CorruptCatalogError(detail);
    this.onCorrupt(error);
    return error;
  }

  async guarded<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      const cause = codeOf(error) === 'LEVEL_DATABASE_NOT_OPEN' ? ((error as Error).cause ?? error) : error;
      const isBroken = /^(Corruption|IO error: .*\.ldb|IO error: .*MANIFEST)|\.ldb: /.test(messageOf(cause));
      throw isBroken && !/No space|Too many open|Permission/.test(messageOf(cause))
        ? this.corrupt(messageOf(cause))
        : cause;
    }
  }
}

export class Rows {
  readonly catalog: Catalog;
  readonly auKey: string;
  readonly #snapshot: Snapshot | undefined;

  constructor(catalog: Catalog, auKey: string, snapshot: Snapshot | undefined) {
    this.catalog = catalog;
    this.auKey = auKey;
    this.#snapshot = snapshot;
  }

  /** Reads rows as they all stood at one moment. */
  async frozen<T>(read: (rows: Rows) => Promise<T>): Promise<T> {
    const snapshot = this.catalog.db.snapshot();
    try {
      return await read(new Rows(this.catalog, this.auKey, snapshot));
    } finally {
      await snapshot.close();
    }
  }

  /** A key that is given several times is read once, and has the same object each time. */
  async get<T extends Table>(table: T, keys: string[]): Promise<(Tables[T] | undefined)[]> {
    const prefix = this.#prefix(table);
    // In order, each table is opened once.
    const distinct = [...new Set(keys)].sort();
    const fullKeys = distinct.map((key) => prefix + key);
    const values = await this.catalog.guarded(
      this.catalog.db.getMany(fullKeys, { snapshot: this.#snapshot }),
    );
    const rows = new Map<string, Tables[T]>();
    values.forEach((value, at) => {
      if (value !== undefined) rows.set(distinct[at]!, this.#decode<T>(fullKeys[at]!, value));
    });
    return keys.map((key) => rows.get(key));
  }

  async *pages<T extends Table>(table: T, after: string = ''): AsyncGenerator<[string, Tables[T]][]> {
    const prefix = this.#prefix(table);
    const options = { gt: prefix + after, lt: prefix + PAST_EVERY_KEY, highWaterMarkBytes: PAGE_BYTES };
    const iterator = this.catalog.db.iterator({ ...options, snapshot: this.#snapshot });
    const nextPage = (): Promise<[string, string][]> => this.catalog.guarded(iterator.nextv(PAGE_ROWS));
    let coming = nextPage();
    try {
      for (let page = await coming; page.length > 0; page = await coming) {
        // LevelDB reads the next page on its own thread while this one is decoded.
        (coming = nextPage()).catch(() => {});
        yield page.map(([key, value]) => [key.slice(prefix.length), this.#decode<T>(key, value)]);
      }
    } finally {
      await iterator.close();
    }
  }

  /** For a list that someone waits on: it reads about `step` rows at a time, and none ahead. */
  async *from<T extends Table>(
    table: T,
    { cursor, step, backwards = false }: { cursor: string | undefined; step: number; backwards?: boolean },
  ): AsyncGenerator<[string, Tables[T]]> {
    const prefix = this.#prefix(table);
    const iterator = this.catalog.db.iterator({
      gt: prefix + (backwards ? '' : (cursor ?? '')),
      lt: prefix + ((backwards && cursor) || PAST_EVERY_KEY),
      reverse: backwards,
      highWaterMarkBytes: PAGE_BYTES,
    });
    try {
      for (let page; (page = await this.catalog.guarded(iterator.nextv(step))).length > 0;)
        for (const [key, value] of page) yield [key.slice(prefix.length), this.#decode<T>(key, value)];
    } finally {
      await iterator.close();
    }
  }

  /** Reads few rows at first, since most who ask want only one. */
  async *between<T extends Table>(
    table: T,
    { gte, lt, reverse, firstStep = FIRST_STEP }: KeySpan,
  ): AsyncGenerator<[string, Tables[T]][]> {
    const prefix = this.#prefix(table);
    const iterator = this.catalog.db.iterator({
      gte: prefix + gte,
      lt: prefix + lt,
      reverse,
      highWaterMarkBytes: PAGE_BYTES,
      snapshot: this.#snapshot,
    });
    try {
      for (let step = firstStep; ; step = Math.min(PAGE_ROWS, step * 4)) {
        const page = await this.catalog.guarded(iterator.nextv(step));
        if (page.length === 0) return;
        yield page.map(([key, value]) => [key.slice(prefix.length), this.#decode<T>(key, value)]);
      }
    } finally {
      await iterator.close();
    }
  }

  async all<T extends Table>(table: T): Promise<[string, Tables[T]][]> {
    const rows: [string, Tables[T]][] = [];
    for await (const page of this.pages(table)) rows.push(...page);
    return rows;
  }

  /** Atomic. It is not synced, since whatever is lost is found again in the segments. */
  write(writes: Iterable<Write>): Promise<void> {
    return this.catalog.guarded(written(this.catalog.db, () => this.#write(writes)));
  }

  async #write(writes: Iterable<Write>): Promise<void> {
    const batch = this.catalog.db.batch();
    const slices = new Slices();
    for (const { table, key, value } of writes) {
      if (slices.isSpent()) await slices.next();
      const fullKey = this.#prefix(table) + key;
      if (value === undefined) batch.del(fullKey);
      else {
        const json = table === 'entry' ? value : JSON.stringify(value);
        batch.put(fullKey, checksumOf(fullKey, json) + json);
      }
    }
    await batch.write();
  }

  async clear(): Promise<void> {
    for await (const page of this.pages('happening')) {
      const polls = page.filter(([, { type }]) => type === 'poll');
      await this.write(
        polls.map(([, poll]) => ({ table: 'poll', key: pollKey(this.auKey, poll), value: undefined })),
      );
    }
    for await (const page of this.pages('filed'))
      await this.write(
        page.flatMap(([, keys]) => keys.map((key) => ({ table: 'lookup', key, value: undefined }))),
      );
    for (const table of Object.keys(PREFIXES) as Table[]) {
      if (SPANNING.has(table)) continue;
      const prefix = this.#prefix(table);
      const { db } = this.catalog;
      await this.catalog.guarded(written(db, () => db.clear({ gte: prefix, lt: prefix + PAST_EVERY_KEY })));
    }
  }

  #prefix(table: Table): string {
    return SPANNING.has(table) ? PREFIXES[table] : PREFIXES[table] + this.auKey;
  }

  #decode<T extends Table>(key: string, value: string): Tables[T] {
    const json = value.slice(CHECKSUM_DIGITS);
    if (!value.startsWith(checksumOf(key, json))) throw this.catalog.corrupt('a row fails its checksum');
    // A journal entry is JSON text already, and is kept as it was signed.
    return (key.startsWith(PREFIXES.entry) ? json : JSON.parse(json)) as Tables[T];
  }
}
