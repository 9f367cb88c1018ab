import { pagesOf } from '../audit/packing.ts';
import { nameOf, type VersionKey } from '../audit/versions.ts';
import type { Rows } from './catalog.ts';
import { heldIn, type HeldBody } from './rows.ts';

const ROWS_PER_READ = 2000;

export interface StoredInventory {
  versions: HeldBody[];
  revision: number;
}

/** Give it frozen rows. With `only`, it leaves out keys that are not held. */
export async function readInventory(
  rows: Rows,
  only?: readonly VersionKey[],
  signal?: AbortSignal,
): Promise<StoredInventory> {
  const [summary] = await rows.get('summary', ['']);
  const versions: HeldBody[] = [];
  if (only) {
    const wanted = new Set(only.map(nameOf));
    for (const urlKeys of pagesOf([...new Set(only.map(({ urlKey }) => urlKey))].sort(), ROWS_PER_READ)) {
      (await rows.get('url', urlKeys)).forEach((row, index) => {
        const held = row ? heldIn(urlKeys[index]!, row) : [];
        for (const version of held) if (wanted.has(nameOf(version))) versions.push(version);
      });
    }
  } else {
    for await (const page of rows.pages('url')) {
      signal?.throwIfAborted();
      for (const [urlKey, row] of page) for (const version of heldIn(urlKey, row)) versions.push(version);
    }
  }
  if (!summary || (!only && versions.length !== summary.versions))
    throw rows.catalog.corrupt('rows are missing');
  return { versions, revision: summary.revision };
}
