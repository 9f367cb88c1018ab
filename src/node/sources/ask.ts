/** A poll asks the source about the URLs that it finds in dispute. */
import { join } from 'node:path';
import { groupedBy, inParallel } from '../../audit/packing.ts';
import type { SourceAnswer } from '../../audit/ports.ts';
import { StandInError } from '../../collect/download.ts';
import { FetchError } from '../../collect/fetch-error.ts';
import { leftOutBy } from '../../collect/left-out.ts';
import { maskOf } from '../../collect/mask/mask.ts';
import { QuorateError } from '../../errors.ts';
import type { Archive } from '../../store/archive.ts';
import { Collection } from '../../store/collection.ts';
import { unlabelled } from '../../store/derivatives.ts';
import { versionsNamed } from '../../store/history.ts';
import { servedIn } from '../../store/rows.ts';
import { failuresOf } from '../status/describe-au.ts';
import { masksIn } from '../transfer/importer.ts';
import { brokenPromisesIn, servedFileType } from './expected-type.ts';
import { Gate } from './collapse/gate.ts';
import { Pending } from './collapse/pending.ts';
import { settleAnswers } from './collapse/settle.ts';
import { mayVisit, visiting, type Arrival, type Trip } from './visit.ts';

/** After this many URLs in a row get no answer, a poll takes the source to be gone. */
const SILENCES_TOLERATED = 8;

/** With no listed hash to go by, a body is kept only if it is a version that this node or a peer already holds. */
export async function askSource(
  archive: Archive,
  questions: { urlKey: string; keep: string[] }[],
  trip: Trip,
): Promise<SourceAnswer[]> {
  const { summary, facilities } = archive;
  const collection = new Collection(
    archive,
    undefined,
    summary.connections ?? trip.surroundings.config.connections,
    maskOf(masksIn(summary.source)),
  );
  // A URL is fetched once, however many of its versions are asked about.
  const byUrl = groupedBy(questions, ({ urlKey }) => urlKey);
  const urlKeys = [...byUrl.keys()];
  const rows = await archive.rows.get('url', urlKeys);
  const answers = new Map<string, SourceAnswer>();
  const promised = brokenPromisesIn(await failuresOf(archive, trip.surroundings));
  const leavesOut = leftOutBy(summary.source);
  let silences = 0;
  let hasArrived = false;
  const ask = async (arrival: Arrival, destination: Gate, index: number): Promise<void> => {
    const [urlKey, row] = [urlKeys[index]!, rows[index]!];
    const held = servedIn(row);
    const heldType = held && unlabelled(held.mediaType);
    const staged = await arrival.kind.refetch(row.url, arrival, {
      destination,
      rejects: summary.rejects,
      heldType,
      promisedType:
        promised.get(row.url) ?? (await servedFileType(heldType, () => destination.read(row.url))),
    });
    const digest = staged.versionDigest();
    if (!byUrl.get(urlKey)!.some(({ keep }) => keep.includes(digest))) await staged.discard();
    // What is sealed, on hold or no longer chosen is mended from the source, but what is served does not change.
    else if (!summary.sealed && !summary.hold && !leavesOut?.(row.url, summary.source)) await staged.keep();
    else {
      const [found] = await versionsNamed(archive.rows, [{ urlKey, digest }]);
      await (found!.version ? staged.shelve() : staged.discard());
    }
    answers.set(urlKey, { digest });
  };
  await visiting(summary, facilities.volume, trip, async (arrival) => {
    hasArrived = true;
    const gate = new Gate(archive, collection, new Pending(join(arrival.scratch!, 'pending'), archive));
    const asking = inParallel([...urlKeys.keys()], arrival.fetcher.connections, async (index) => {
      if (silences >= SILENCES_TOLERATED || !mayVisit(archive.summary)) return;
      try {
        await ask(arrival, gate, index);
        silences = 0;
      } catch (error) {
        if (!(error instanceof FetchError)) throw error;
        if (error.gone) answers.set(urlKeys[index]!, 'gone');
        // A source that withholds some files is still there for the others.
        else if (!(error instanceof StandInError)) silences++;
      }
    });
    try {
      await asking.finally(() => gate.drain());
      await settleAnswers(archive, gate, trip.signal);
    } finally {
      await gate.pending.close({ keepsChanges: false });
    }
  })
    .catch((error: unknown) => {
      // A source that cannot be found, or gives no permission, has not answered.
      if (hasArrived || !(error instanceof QuorateError) || trip.signal.aborted) throw error;
    })
    .finally(() => collection.drain());
  // A source under a hold confirms nothing.
  if (archive.summary.hold) return questions.map(() => undefined);
  return questions.map(({ urlKey }) => answers.get(urlKey));
}
