import { lstat, mkdir, mkdtemp, opendir, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { inParallel } from '../../audit/packing.ts';
import { Report } from '../../collect/report.ts';
import { messageOf, QuorateError } from '../../errors.ts';
import { writerOf } from '../../exchange/packages.ts';
import type { Outgoing } from '../../exchange/transfer.ts';
import { syncFolder } from '../../files.ts';
import { outgoingOf } from '../../store/exports.ts';
import type { Engine } from '../engine.ts';
import type { Job } from '../jobs.ts';
import type { Exported, ExportRequest } from '../shapes.ts';
import { isoTime, parseMoment } from '../times.ts';
import { realPathOf } from './paths.ts';

const SYNCS_AT_ONCE = 16;
const SYNCS_PER_PAGE = 1000;

/** The output appears whole or not at all, and never in the place of anything. */
export async function exportFrom(
  engine: Engine,
  id: string,
  request: ExportRequest,
  job: Job,
): Promise<Exported> {
  const archive = engine.archive(id);
  const { title, source, bytes: totalBytes } = archive.summary;
  const at = request.at === undefined ? undefined : parseMoment(request.at);
  const name = basename(request.path);
  const parent = await realPathOf(dirname(request.path), engine.surroundings);
  const writer = await writerOf(request.format);
  const files = writer.filesFor?.(name);
  const targets = files ?? [name];
  await requireVacant(parent, targets, files === undefined, engine);

  const report = new Report();
  const counts = { resources: 0, versions: 0, bytes: 0 };
  async function* counted(urls: AsyncIterable<Outgoing>): AsyncGenerator<Outgoing> {
    for await (const url of urls) {
      if (url.current) counts.resources++;
      for (const version of new Set([
        ...url.shelved,
        ...url.captures.flatMap((capture) => capture.version ?? []),
      ])) {
        counts.versions++;
        counts.bytes += version.length;
      }
      yield url;
    }
  }
  const write = (folder: string, scratch: string, signal: AbortSignal): Promise<void> =>
    archive.frozen((rows) => {
      let done = 0;
      const onRead = (bytes: number): void =>
        job.update({ done: (done += bytes), total: Math.max(done, totalBytes) });
      const urls = counted(outgoingOf(archive, rows, { at, report, signal, onRead }));
      return writer.write({ about: { id, title, source }, at, urls, name, folder, scratch, report, signal });
    });

  const cannotWrite = (error: unknown): never => {
    if (error instanceof QuorateError) throw error;
    throw new QuorateError(
      'failed',
      `Could not write ${request.path}: ${messageOf(error)}.`,
      "Check that the disk has room, and that the node's user may write there. The bundled service and image may write in /var/lib/quorate-files.",
    );
  };
  const temporary = await mkdtemp(join(parent, '.quorate-export-')).catch(cannotWrite);
  // A temporary folder is closed to other users, and the output should have the usual mode.
  const draft = join(temporary, 'draft');
  try {
    await mkdir(draft);
    // It takes a turn of its own, so that it ends when the node does, and holds up no repair.
    await engine.turns.run(
      draft,
      async (signal) => {
        await engine.store.volume.withScratch((scratch) => write(draft, scratch, signal));
        await syncTree(draft, signal);
      },
      job,
    );
    if (at !== undefined && counts.versions + report.failed === 0)
      throw new QuorateError(
        'not-found',
        `The AU ${id} served nothing at ${isoTime(at)}.`,
        '`quorate log ID` shows when it was collected.',
      );
    await requireVacant(parent, targets, files === undefined, engine);
    if (files) for (const file of files) await rename(join(draft, file), join(parent, file));
    else await rename(draft, join(parent, name));
    await syncFolder(parent);
  } catch (error) {
    cannotWrite(error);
  } finally {
    await rm(temporary, { recursive: true, force: true });
  }
  const { failed, failures, warnings } = report;
  return {
    id,
    format: request.format,
    paths: targets.map((target) => join(parent, target)),
    ...counts,
    failed,
    failures,
    warnings,
  };
}

async function* pathsFrom(folder: string): AsyncGenerator<string> {
  for await (const entry of await opendir(folder, { bufferSize: 256 })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* pathsFrom(path);
    else yield path;
  }
  yield folder;
}

/** A page at a time, since there may be millions of files. */
async function syncTree(folder: string, signal: AbortSignal): Promise<void> {
  const page: string[] = [];
  for await (const path of pathsFrom(folder)) {
    signal.throwIfAborted();
    if (page.push(path) === SYNCS_PER_PAGE) await inParallel(page.splice(0), SYNCS_AT_ONCE, syncFolder);
  }
  await inParallel(page, SYNCS_AT_ONCE, syncFolder);
}

async function requireVacant(
  parent: string,
  names: string[],
  mayBeEmptyFolder: boolean,
  { surroundings }: Engine,
): Promise<void> {
  for (const path of names.map((name) => join(parent, name))) {
    const stats = await lstat(path).catch(() => undefined);
    if (!stats) continue;
    if (mayBeEmptyFolder && stats.isDirectory()) {
      await realPathOf(path, surroundings);
      if ((await readdir(path).catch(() => undefined))?.length === 0) continue;
    }
    throw new QuorateError('conflict', `${path} exists.`, 'An export replaces nothing. Give a new name.');
  }
}
