/** The taker's side: a sync of an imported AU, from the member that imported it. */
import type { PeerId } from '../../audit/messages.ts';
import { Repair, type Missing } from '../../audit/repair.ts';
import { Report } from '../../collect/report.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import { isPast } from '../../exchange/transfer.ts';
import { jsonIn } from '../../exchange/warc/fields.ts';
import {
  inventoryPage,
  isBeyond,
  type InventoryPage,
  type InventoryRequest,
} from '../../network/inventory-messages.ts';
import { systemRandom } from '../../random.ts';
import type { Archive } from '../../store/archive.ts';
import type { Counts } from '../../store/changes.ts';
import { urlKeyOf } from '../../store/digests.ts';
import { versionsNamed } from '../../store/history.ts';
import { Intake } from '../../store/intake.ts';
import type { SyncResult } from '../../store/journal.ts';
import { StoredReplica } from '../../store/replica.ts';
import type { Engine } from '../engine.ts';
import type { Job } from '../jobs.ts';

const FAILURES_KEPT = 100;
/** How often the free space is looked at: a repair, which does the fetching, would go below the floor. */
const VERSIONS_PER_FETCH = 500;

interface Mirroring {
  engine: Engine;
  archive: Archive;
  importer: PeerId;
  signal: AbortSignal;
  report: Report;
  counts: Counts;
  /** The URL that failed last. If its history comes in parts, the older ones are left too. */
  failedUrl?: string;
}

export async function mirror(
  engine: Engine,
  archive: Archive,
  importer: PeerId,
  signal: AbortSignal,
  job?: Job,
): Promise<SyncResult & { warnings: string[] }> {
  const { id: au, syncState } = archive.summary;
  const mirroring = {
    engine,
    archive,
    importer,
    signal,
    report: new Report(),
    counts: { created: 0, updated: 0, deleted: 0 },
  };
  const { report, counts } = mirroring;
  const resultNow = (): SyncResult => ({
    at: Date.now(),
    ...counts,
    failed: report.failed,
    failures: report.failures.slice(0, FAILURES_KEPT),
  });
  let [edition, done] = [undefined as string | undefined, 0];
  try {
    for (let after: string | null | undefined; after !== null;) {
      const known = after === undefined && typeof syncState === 'string' ? syncState : undefined;
      const page = await fetchPage(mirroring, { au, after, known, nonce: systemRandom.token() });
      // The first page's, so that what the importer adds meanwhile is looked for next time.
      edition ??= page.edition;
      await takeIn(mirroring, page.urls);
      job?.update({ done: (done += page.urls.length), total: done });
      after = page.next;
    }
  } catch (error) {
    if (!signal.aborted)
      await archive
        .record([{ type: 'sync-end', result: { ...resultNow(), error: messageOf(error) } }])
        .catch(() => {});
    throw error;
  }
  await archive.record([
    { type: 'sync-end', result: resultNow(), state: report.failed === 0 ? edition : '' },
  ]);
  return { ...resultNow(), failures: report.failures, warnings: [] };
}

async function fetchPage(
  { engine, importer, signal }: Mirroring,
  request: InventoryRequest,
): Promise<InventoryPage> {
  const { members, inventories } = engine.surroundings;
  const { page: text, signature } = await members.calls.askInventory(importer, request, signal);
  const page = inventories.verify(importer, text, signature)
    ? inventoryPage.safeParse(jsonIn(text)).data
    : undefined;
  const isAnswer =
    page?.request.nonce === request.nonce &&
    page.request.au === request.au &&
    page.request.after === request.after;
  if (page && isAnswer && (page.next === null || isBeyond(page.next, request.after))) return page;
  throw new QuorateError(
    'failed',
    `${members.nameOf(importer)} sent an inventory that fails its signature, or is not the one asked for.`,
    'Tell its operator.',
  );
}

async function takeIn(mirroring: Mirroring, urls: InventoryPage['urls']): Promise<void> {
  const { engine, archive, importer, signal, report, counts } = mirroring;
  const lackedAmong = async (keys: Missing[]): Promise<Missing[]> => {
    const found = await versionsNamed(archive.rows, keys);
    return keys.filter((_, index) => !found[index]!.version);
  };
  const missing = await lackedAmong(
    urls.flatMap(({ url, versions }) => {
      const common = { urlKey: urlKeyOf(url), holders: [importer] };
      return versions.map((version) => ({ ...version, ...common }));
    }),
  );
  // It checks each chunk, and then the whole, against the digest that the inventory gives.
  const repair = new Repair(engine.world, new StoredReplica(archive, { keepsFloor: true }), signal);
  for (let start = 0; start < missing.length; start += VERSIONS_PER_FETCH)
    await repair.obtain(missing.slice(start, start + VERSIONS_PER_FETCH));

  const incomplete = new Set((await lackedAmong(missing)).map(({ urlKey }) => urlKey));
  const intake = new Intake(archive, { keepsFloor: false });
  for (const { url, versions, observations } of urls) {
    if (url === mirroring.failedUrl) continue;
    const lacks = incomplete.has(urlKeyOf(url));
    // Part of a URL's history could make an old version pass for the current one.
    if (
      lacks ||
      observations.some(([at, version]) => !isPast(at) || (version !== null && !versions[version]))
    ) {
      mirroring.failedUrl = url;
      const refusal = repair.refusals.get(importer) ?? 'did not supply it';
      report.fail(
        url,
        `${engine.surroundings.members.nameOf(importer)} ${lacks ? refusal : 'lists a capture that cannot be'}`,
      );
      continue;
    }
    for (const [at, version] of observations)
      await intake.add({
        url,
        at,
        isDated: true,
        digest: version === null ? undefined : versions[version]!.digest,
        by: 'source',
        counts,
      });
  }
  await intake.drain();
}
