// The records as a tree of digests, in which two nodes can find where they differ.
import { hashOf } from '../changes.ts';
import { shortHashOf, versionOf, type SlotRecord } from './records.ts';

/** The labels that lead down from the root: group, member, band, slot. */
export type Path = string[];
/** The label and digest of each child. A record's digest is its version. */
export type Listing = [label: string, digest: string][];

export const RECORD_DEPTH = 4;
const SLOTS_PER_BAND = 16;

export function pathOf({ by, slot }: SlotRecord): Path {
  return [hashOf(by).charAt(0), by, String(Math.floor(slot / SLOTS_PER_BAND)), String(slot)];
}

export function memberAt(path: Path): string | undefined {
  return path[1];
}

export class Tree {
  #children: Map<string, Tree> | undefined;
  #record: SlotRecord | undefined;
  #digest: string | undefined;

  get record(): SlotRecord | undefined {
    return this.#record;
  }

  get digest(): string {
    if (this.#record !== undefined) return (this.#digest ??= versionOf(this.#record));
    this.#digest ??= shortHashOf(
      this.listing()
        .map(([label, digest]) => `${label} ${digest}\n`)
        .sort()
        .join(''),
    );
    return this.#digest;
  }

  listing(): Listing {
    return [...(this.#children ?? [])].map(([label, child]) => [label, child.digest]);
  }

  at([label, ...rest]: Path): Tree | undefined {
    return label === undefined ? this : this.#children?.get(label)?.at(rest);
  }

  /** Without a record, it clears the place and the branches that this leaves empty. */
  set([label, ...rest]: Path, record: SlotRecord | undefined): void {
    this.#digest = undefined;
    if (label === undefined) {
      this.#record = record;
      return;
    }
    this.#children ??= new Map();
    const child = this.#children.get(label) ?? new Tree();
    child.set(rest, record);
    if (child.#record !== undefined || child.#children?.size) this.#children.set(label, child);
    else this.#children.delete(label);
  }
}
