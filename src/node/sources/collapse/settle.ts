/** Acts on a verdict: serves what waited, or holds it back until the source recovers or the operator accepts it. */
import { CROWD } from '../../../collect/crowds.ts';
import type { Archive } from '../../../store/archive.ts';
import type { Collapse } from '../../../store/hold.ts';
import { Changes } from './changes.ts';
import type { Gate } from './gate.ts';
import { judge, type Circumstances } from './verdict.ts';
import type { Change } from './pending.ts';

/** Under a hold an AU may double, or grow by this much, in versions that are kept and not served. */
const SPARE_VERSIONS = 100;
const SPARE_BYTES = 16 * 1024 * 1024;
/** Fewer changed pages than this do not show whether they are the first of a collapse. */
const TELLING_PAGES = 2 * CROWD;

/** For a sync that reached its end. It holds back a collapse, and all else while the last is not shown to be over. */
export async function settleSync(
  archive: Archive,
  gate: Gate,
  circumstances: Circumstances & { isPartial?: boolean },
): Promise<{ heldBack?: Collapse; lost?: number }> {
  const { hold } = archive.summary;
  const { failed, isPartial, signal } = circumstances;
  const isAccepted = hold?.acceptedBy !== undefined;
  // A source that no longer answers has not recovered.
  const isUnanswered =
    hold && (isPartial || 2 * hold.urls.filter((url) => failed?.has(url)).length > hold.urls.length);
  const verdict = isAccepted || gate.pending.isUnused ? undefined : await judge(archive, gate, circumstances);
  const found = verdict?.collapse;
  if (found) await raise(archive, found);
  else if (isAccepted || !isUnanswered) {
    await gate.release((page) => page, { signal });
    return { lost: verdict?.lost || undefined };
  }
  await shelveSound(archive, gate, circumstances);
  const { kind, count, urls } = found ?? hold!;
  return { heldBack: { kind, count, urls } };
}

/** For a sync that failed. The source may never answer again, so what cannot be served is still kept. */
export async function settleFailure(
  archive: Archive,
  gate: Gate,
  circumstances: Circumstances,
): Promise<void> {
  await settlePart(archive, gate, circumstances);
  await shelveSound(archive, gate, circumstances);
}

/** For a sync that has not reached its end. It serves only what is plainly no part of a collapse, and deletes nothing. */
export async function settlePart(archive: Archive, gate: Gate, circumstances: Circumstances): Promise<void> {
  if (gate.pending.isUnused || archive.summary.hold) return;
  const { collapse, suspects, changedPages } = await judge(archive, gate, circumstances);
  if (collapse) return raise(archive, collapse);
  const changes = new Changes(archive, gate.pending);
  let bodies = 0;
  for await (const { last } of changes.all()) if (last !== 'deleted' && ++bodies >= TELLING_PAGES) break;
  await gate.release(async (page) => {
    const sound = new Set<string>();
    for (const compared of await changes.compare(page)) {
      const { url, last, served } = compared;
      if (last === 'deleted' || suspects.has(url) || (served && (await changes.leadsAway(url, last))))
        continue;
      const isTold = served ? changedPages >= TELLING_PAGES : bodies >= TELLING_PAGES;
      const goesIfFile = !served || bodies >= TELLING_PAGES;
      if (isTold || (goesIfFile && !(await changes.waitingReplacement(compared, last)).isAnswer))
        sound.add(url);
    }
    return page.filter(([url]) => sound.has(url));
  }, circumstances);
}

/** For a sync that goes on. The source may have recovered since, so what may be of a collapse is asked for again. */
export async function dropSuspects(
  archive: Archive,
  gate: Gate,
  circumstances: Circumstances,
): Promise<void> {
  const { pending } = gate;
  if (pending.isUnused || archive.summary.hold) return;
  const { suspects } = await judge(archive, gate, { ...circumstances, comparesNew: true });
  for await (const page of pending.changes())
    await pending.remove(
      page.flatMap(([url, each]) => (suspects.has(url) || each.includes('deleted') ? url : [])),
    );
}

/** For what a poll fetched. */
export async function settleAnswers(archive: Archive, gate: Gate, signal: AbortSignal): Promise<void> {
  if (gate.pending.isUnused) return;
  const { resources } = archive.summary;
  const { collapse } = await judge(archive, gate, { resources, isSample: true, signal });
  if (collapse) await archive.record([{ type: 'hold', at: Date.now(), ...collapse, isUnlisted: true }]);
  else await gate.release((page) => page, { signal });
}

async function raise(archive: Archive, collapse: Collapse): Promise<void> {
  if (archive.summary.hold?.kind !== collapse.kind)
    await archive.record([{ type: 'hold', at: Date.now(), ...collapse }]);
}

/** The source may die meanwhile, so what is no part of a collapse is kept: under a hold, once for each URL. */
async function shelveSound(archive: Archive, gate: Gate, circumstances: Circumstances): Promise<void> {
  if (gate.pending.isUnused) return;
  const { summary } = archive;
  const before = summary.hold?.before ?? { ...summary };
  const { suspects } = await judge(archive, gate, { ...circumstances, comparesNew: true });
  const changes = new Changes(archive, gate.pending);
  let versionsLeft = 2 * before.versions + SPARE_VERSIONS - summary.versions;
  let bytesLeft = 2 * before.bytes + SPARE_BYTES - summary.bytes;
  await gate.release(
    async (page) =>
      (await changes.compare(page)).flatMap(({ url, last, row }): [string, Change[]][] => {
        if (last === 'deleted' || suspects.has(url) || versionsLeft <= 0 || last.length > bytesLeft)
          return [];
        if (
          row?.versions.some(({ ordinal, sha256 }) => ordinal >= before.nextOrdinal || sha256 === last.sha256)
        )
          return [];
        versionsLeft--;
        bytesLeft -= last.length;
        return [[url, [last]]];
      }),
    { shelves: true, signal: circumstances.signal },
  );
}
