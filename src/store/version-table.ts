import type { Held } from '../audit/versions.ts';
import { Columns } from './columns.ts';

const KEY_BYTES = 32;
const ORIGINS = ['source', 'peers', 'shelved'] as const;
/** The two lowest bits of a version's flags give its origin. */
const ORIGIN = 3;
const CURRENT = 4;
const URL_OBSERVED = 8;

function flagsOf(version: Held): number {
  return (
    ORIGINS.indexOf(version.origin) |
    (version.current ? CURRENT : 0) |
    (version.urlObserved ? URL_OBSERVED : 0)
  );
}

/** Versions in columns, at about 80 bytes each. Spare capacity costs nothing. */
export class VersionTable {
  length = 0;
  readonly urlKeys: Buffer;
  readonly digests: Buffer;
  readonly flags: Uint8Array;
  readonly ordinals: Uint32Array;
  readonly typeNumbers: Uint32Array;
  readonly lengths: Float64Array;
  readonly mediaTypes: string[] = [];
  readonly #typeNumbers = new Map<string, number>();

  constructor(capacity: number) {
    const columns = new Columns(capacity, 2 * KEY_BYTES + 8 + 2 * 4 + 1);
    this.urlKeys = columns.bytes(KEY_BYTES);
    this.digests = columns.bytes(KEY_BYTES);
    this.lengths = columns.numbers(Float64Array);
    this.ordinals = columns.numbers(Uint32Array);
    this.typeNumbers = columns.numbers(Uint32Array);
    this.flags = columns.numbers(Uint8Array);
  }

  /** Returns its row. */
  add(version: Held): number {
    const row = this.length++;
    const { mediaType } = version;
    if (!this.#typeNumbers.has(mediaType))
      this.#typeNumbers.set(mediaType, this.mediaTypes.push(mediaType) - 1);
    this.urlKeys.write(version.urlKey, row * KEY_BYTES, KEY_BYTES, 'hex');
    this.digests.write(version.digest, row * KEY_BYTES, KEY_BYTES, 'hex');
    this.flags[row] = flagsOf(version);
    this.ordinals[row] = version.ordinal;
    this.typeNumbers[row] = this.#typeNumbers.get(mediaType)!;
    this.lengths[row] = version.length;
    return row;
  }

  at(row: number): Held {
    return new Row(this, row);
  }

  /** Whether a row of the version's URL says all that the version does. */
  describes(row: number, version: Held): boolean {
    const held = this.at(row);
    return (
      this.flags[row] === flagsOf(version) &&
      held.ordinal === version.ordinal &&
      held.length === version.length &&
      held.mediaType === version.mediaType &&
      held.digest === version.digest
    );
  }
}

/** It reads a field only when asked. Most loops want a number or a flag, and making hex takes ten times as long. */
class Row implements Held {
  readonly #table: VersionTable;
  readonly #row: number;

  constructor(table: VersionTable, row: number) {
    this.#table = table;
    this.#row = row;
  }

  get urlKey(): string {
    return this.#hexIn(this.#table.urlKeys);
  }

  get digest(): string {
    return this.#hexIn(this.#table.digests);
  }

  get ordinal(): number {
    return this.#table.ordinals[this.#row]!;
  }

  get length(): number {
    return this.#table.lengths[this.#row]!;
  }

  get mediaType(): string {
    return this.#table.mediaTypes[this.#table.typeNumbers[this.#row]!]!;
  }

  get origin(): Held['origin'] {
    return ORIGINS[this.#table.flags[this.#row]! & ORIGIN]!;
  }

  get current(): boolean {
    return this.#has(CURRENT);
  }

  get urlObserved(): boolean {
    return this.#has(URL_OBSERVED);
  }

  #has(flag: number): boolean {
    return (this.#table.flags[this.#row]! & flag) !== 0;
  }

  #hexIn(column: Buffer): string {
    return column.toString('hex', this.#row * KEY_BYTES, (this.#row + 1) * KEY_BYTES);
  }
}
