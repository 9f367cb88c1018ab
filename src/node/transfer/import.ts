import { basename } from 'node:path';
import { maskOf } from '../../collect/mask/mask.ts';
import { Report } from '../../collect/report.ts';
import { normalizeUrl } from '../../collect/url.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import { openPackage } from '../../exchange/packages.ts';
import type { Package } from '../../exchange/transfer.ts';
import type { Archive } from '../../store/archive.ts';
import { sha256 } from '../../store/digests.ts';
import { Import } from '../../store/imports.ts';
import { changeAu, defineAu } from '../aus.ts';
import type { Engine } from '../engine.ts';
import type { Job } from '../jobs.ts';
import { requireKnownMasks } from '../plugins/peer-masks.ts';
import type { ImportRequest, Synced } from '../shapes.ts';
import { importedBy, masksIn } from './importer.ts';
import { ownFolders, realPathOf } from './paths.ts';

/** The same on every node, and at a name that can never be anyone's site (RFC 2606). */
function defaultBaseUrl(id: string): string {
  return `https://files.invalid/${/^\w[\w.-]*$/.test(id) ? id : sha256(id).slice(0, 16)}/`;
}

/** Nothing changes here until the input has been opened, and if it is a bag, found valid. */
export async function importInto(
  engine: Engine,
  id: string,
  request: ImportRequest,
  job: Job,
): Promise<Synced> {
  const { store, turns, surroundings } = engine;
  const { path: given, baseUrl = defaultBaseUrl(id), ...settings } = request;
  requireUnsealed(store.archive(id));
  const report = new Report();
  return store.volume.withScratch(async (scratch) => {
    const stop = new AbortController();
    const task = {
      path: await realPathOf(given, surroundings),
      baseUrl: normalizeUrl(baseUrl).replace(/\/?$/, '/'),
      forbidden: await ownFolders(surroundings),
      report,
      scratch,
      signal: stop.signal,
      onProgress: (done: number, total: number) => job.update({ done, total }),
    };
    const inTurn = <T>(name: string, work: () => Promise<T>): Promise<T> =>
      turns.run(
        name,
        (signal) => (signal.addEventListener('abort', () => stop.abort(signal.reason)), work()),
        job,
      );
    const input = await inTurn(scratch, () => openPackage(task));
    try {
      const known = store.evenRemoved(id)?.summary;
      const masks = [...new Set(input.abouts.flatMap(({ source = '' }) => masksIn(source)))].sort();
      // Its pages would be versions as they are, and so go to peers and the public with one institution's stamps.
      if (known && masks.some((rule) => !masksIn(known.source).includes(rule)))
        throw new QuorateError(
          'conflict',
          `${given} is an export of pages that need masks which the AU ${id} lacks.`,
          'Import it under a new id.',
        );
      if (known && known.typed === undefined && !known.trustRules)
        await requireKnownMasks(masksIn(known.source), surroundings.home, id);
      if (store.archive(id)) {
        if (Object.values(settings).some((value) => value !== undefined))
          await changeAu(engine, id, settings);
      } else {
        const source = known?.source ?? importedBy(surroundings.members.self, masks);
        await defineAu(
          engine,
          {
            id,
            source,
            typed: known ? undefined : source,
            undiscovered: known?.undiscovered,
            title: input.abouts[0]?.title,
            ...settings,
          },
          job,
        );
      }
      const counts = await inTurn(id, () =>
        takeIn(engine.archive(id), input, basename(given), report),
      ).finally(async () => {
        // An AU that an import made, and gave nothing, would only ever be a cause of alarms.
        if (!known && store.archive(id)?.summary.versions === 0) await engine.remove(id, true);
      });
      const { failed, failures, warnings } = report;
      if (store.archive(id)) return { id, ...counts, failed, failures, warnings };
      const why = failures[0]
        ? `${failures[0].url}: ${failures[0].reason}`
        : (warnings[0] ?? 'it has no files or captures');
      throw new QuorateError(
        'invalid',
        `Nothing in ${given} could be imported: ${why}.`,
        'No AU was made. Check the input.',
      );
    } finally {
      await input.close();
    }
  });
}

function requireUnsealed(archive: Archive | undefined): void {
  if (archive?.summary.sealed)
    throw new QuorateError(
      'conflict',
      `The AU ${archive.summary.id} is sealed.`,
      'To add to it, run `quorate au unseal` on it.',
    );
}

async function takeIn(
  archive: Archive,
  input: Package,
  name: string,
  report: Report,
): Promise<Import['counts']> {
  requireUnsealed(archive);
  const inlet = await Import.begin(archive, maskOf(masksIn(archive.summary.source)), name);
  const end = (error?: string): Promise<void> =>
    archive.record([{ type: 'import-end', name, ...inlet.counts, failed: report.failed, error }]);
  try {
    await input.read(inlet);
    await inlet.drain();
  } catch (error) {
    // What arrived before the failure is good. If storage is what failed, the first error says so.
    await inlet.drain().catch(() => {});
    await end(messageOf(error)).catch(() => {});
    throw error;
  }
  await end();
  return inlet.counts;
}
