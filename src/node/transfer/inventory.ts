/** The importer's side: it lists an open AU, page by page, and signs each. */
import { QuorateError } from '../../errors.ts';
import {
  MAX_PAGE_BYTES,
  type InventoryPage,
  type InventoryReply,
  type InventoryRequest,
} from '../../network/inventory-messages.ts';
import type { Rows } from '../../store/catalog.ts';
import { urlKeyIn } from '../../store/digests.ts';
import { partsOf, wholeHistory } from '../../store/history.ts';
import type { Summary, UrlRow } from '../../store/rows.ts';
import type { Engine } from '../engine.ts';

const URLS_PER_PAGE = 2000;
/** A URL with more observations might not fit in a page, and is listed in parts. */
const MOST_LISTED_WHOLE = 5000;

/** A version that is only shelved is some peer's word, which the importer does not pass on. */
function entryOf({ url, versions, observations }: UrlRow): InventoryPage['urls'][number] {
  const observed = new Set(observations.map(({ ordinal }) => ordinal));
  const served = versions.filter(({ ordinal }) => observed.has(ordinal));
  const indexes = new Map(served.map(({ ordinal }, index) => [ordinal, index]));
  return {
    url,
    versions: served.map(({ digest, mediaType }) => ({ digest, mediaType })),
    observations: observations.map(({ at, ordinal }) => [
      at,
      ordinal === undefined ? null : indexes.get(ordinal)!,
    ]),
  };
}

/** The newest part of a history comes first, so that an older version never passes for the current one. */
async function* listedAfter(rows: Rows, after: string = ''): AsyncGenerator<[cursor: string, row: UrlRow]> {
  const last = urlKeyIn(after);
  const [begun] = after === last ? [] : await rows.get('url', [last]);
  if (begun) yield* partsOf(rows, begun.url, after);
  for await (const [urlKey, row] of rows.from('url', { cursor: last, step: URLS_PER_PAGE + 1 })) {
    if ((row.spread?.observations ?? 0) > MOST_LISTED_WHOLE) yield* partsOf(rows, row.url);
    else yield [urlKey, await wholeHistory(rows, row)];
  }
}

/**
 * The counts start again when an AU is purged, and an import that is under way can add captures without changing them.
 * The journal's length would show that at all times, but it also grows with every poll.
 */
function editionOf(
  { chronicle, batch, revision, versions, resources, seq }: Summary,
  isBusy: boolean,
): string {
  return [chronicle.since, batch, revision, versions, resources, isBusy ? seq : 0].join('.');
}

export async function answerInventory(
  { store, turns, surroundings }: Engine,
  request: InventoryRequest,
): Promise<InventoryReply> {
  const archive = store.archive(request.au);
  // Without a grant a peer gets no URLs, and a grant covers only some.
  if (!archive?.summary.open)
    throw new QuorateError(
      'not-found',
      'It has no open AU with that id.',
      'Ask its operator to open it, or import the same files here.',
    );
  await store.volume.requireAvailable();
  const page: InventoryPage = {
    request,
    edition: editionOf(archive.summary, turns.isBusy(request.au)),
    urls: [],
    next: null,
  };
  if (page.edition !== request.known) {
    let [bytes, last] = [0, ''];
    for await (const [cursor, row] of listedAfter(archive.rows, request.after)) {
      if (page.urls.length === URLS_PER_PAGE || bytes > MAX_PAGE_BYTES) {
        page.next = last;
        break;
      }
      const entry = entryOf(row);
      bytes += JSON.stringify(entry).length;
      page.urls.push(entry);
      last = cursor;
    }
  }
  const text = JSON.stringify(page);
  return { page: text, signature: surroundings.inventories.sign(text) };
}
