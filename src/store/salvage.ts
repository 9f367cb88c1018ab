/** Matches the content records found in segments with the versions that the journal knows. */
import { createHash } from 'node:crypto';
import { CHUNK_BYTES, chunkLength, chunkNumbers } from '../audit/versions.ts';
import type { Archive } from './archive.ts';
import { newVersion, recordOf } from './changes.ts';
import { provenanceOf } from './content-records.ts';
import { sha256 as sha256Of, urlKeyOf, type BodyDigests } from './digests.ts';
import { checkVersions, faultsOf, placedPages } from './fixity.ts';
import type { Located } from './hashers.ts';
import type { VersionRecord } from './journal.ts';
import { unlessOutage } from './reading.ts';
import type { HeldBody } from './rows.ts';
import type { Scanned } from './segment-scan.ts';
import type { SegmentLengths } from './segments.ts';
import type { Transaction } from './transaction.ts';
import { RECORD_END } from './warc-record.ts';

interface Found {
  of: ReturnType<typeof provenanceOf>;
  urlKey: string;
  place?: Located;
  revisit?: Located;
}

export function placeOf({ segment, offset, headBytes, bodyBytes }: Scanned): Located {
  return { segment, offset, headBytes, length: bodyBytes };
}

/** Returns how many versions the journal did not know. */
export function indexContent(archive: Archive, records: Scanned[]): Promise<number> {
  const found = records.map((record): Found => {
    const of = provenanceOf(record.fields);
    return {
      of,
      urlKey: urlKeyOf(of.url),
      ...(record.fields.get('WARC-Type') === 'revisit'
        ? { revisit: placeOf(record) }
        : { place: placeOf(record) }),
    };
  });
  return archive.commit(async (transaction) => {
    await transaction.load(
      found.map(({ urlKey, of }) => ({ urlKey, sha256: of.originalOf ?? of.sha256 })),
      found.map(({ of }) => of.sha256),
    );
    let salvaged = 0;
    for (const { of, urlKey, place, revisit } of found) {
      if (revisit) transaction.set('revisit', urlKey + of.sha256, revisit);
      const version = transaction
        .get('url', urlKey)
        ?.versions.find(({ sha256 }) => sha256 === (of.originalOf ?? of.sha256));
      if (of.originalOf !== undefined) {
        if (place) await takeOriginal(archive, transaction, of, version, place);
        continue;
      }
      if (version) {
        if (place) await keepBetterPlace(archive, transaction, version, place);
        continue;
      }
      const where = place ?? transaction.get('body', of.sha256);
      const body = where && (await digestAt(archive, where));
      if (body?.sha256 !== of.sha256) continue;
      transaction.place(of.sha256, where!);
      const { url, at, sourceDate } = of;
      // Under a hold, what comes from the source is only shelved.
      const by = of.fromSource && !transaction.summary.hold ? 'source' : undefined;
      transaction.add({
        type: 'observe',
        url,
        at,
        by,
        sourceDate,
        version: newVersion(transaction, of, body),
      });
      salvaged++;
    }
    return salvaged;
  });
}

/** It is no version. If the journal has no word of it, it is given back to its masked form. */
async function takeOriginal(
  archive: Archive,
  transaction: Transaction,
  { url, at, sha256 }: ReturnType<typeof provenanceOf>,
  masked: VersionRecord | undefined,
  place: Located,
): Promise<void> {
  const original = { sha256, length: place.length };
  await keepBetterPlace(archive, transaction, original, place);
  if (masked && !masked.original && (await digestAt(archive, place))?.sha256 === sha256)
    transaction.add({ type: 'observe', url, at, version: { ...recordOf(masked), original } });
}

/** Undefined if it cannot all be read. */
export async function digestAt(
  { facilities, segments }: Archive,
  place: Located,
): Promise<BodyDigests | undefined> {
  const { segment, offset, headBytes, length } = place;
  const [whole, chunks] = [createHash('sha256'), [] as string[]];
  for (const chunk of chunkNumbers(length)) {
    const wanted = chunkLength(length, chunk);
    const bytes = await facilities.volume
      .read(segments.folder, segment, offset + headBytes + chunk * CHUNK_BYTES, wanted)
      .catch(unlessOutage);
    if (bytes?.length !== wanted) return undefined;
    whole.update(bytes);
    chunks.push(sha256Of(bytes));
  }
  return { sha256: whole.digest('hex'), length, chunks };
}

/** A repaired body has several records, and their order in the segments does not say which is the good one. */
async function keepBetterPlace(
  archive: Archive,
  transaction: Transaction,
  version: Pick<VersionRecord, 'sha256' | 'length' | 'chunks'>,
  place: Located,
): Promise<void> {
  const { sha256 } = version;
  const rival = transaction.get('body', sha256);
  const isKnownDamaged = transaction.get('damage', sha256) !== undefined;
  if (!rival && !isKnownDamaged) return transaction.place(sha256, place);
  const [ours, theirs] = await faultsOf(
    archive,
    [place, rival].map((candidate) => ({ body: version, place: candidate })),
  );
  if (!rival || (ours?.length ?? -1) <= (theirs?.length ?? -1)) transaction.place(sha256, place);
  if (!ours && isKnownDamaged) transaction.add({ type: 'mended', sha256 });
}

/** Without asking the depots: a content segment that has left the home volume is taken to be in one. Polls find out. */
export function presumedSizes(
  { facilities }: Archive,
  committed: SegmentLengths,
  local: SegmentLengths,
): SegmentLengths {
  if (!facilities.volume.depots.isInUse) return local;
  const content = Object.entries(committed).filter(([segment]) => segment.startsWith('content'));
  return { ...Object.fromEntries(content), ...local };
}

/** Makes known damage of every version whose record is gone. Returns the lost segments that rows still point to. */
export async function reportAbsent(archive: Archive, sizes: SegmentLengths): Promise<Set<string>> {
  const absent: { version: HeldBody; place: Located | undefined }[] = [];
  await archive.frozen(async (rows) => {
    for await (const page of placedPages(rows, (versions) => versions)) {
      for (const { body: version, place } of page) {
        const end = place && place.offset + place.headBytes + place.length + RECORD_END.length;
        if (!place || end! > (sizes[place.segment] ?? 0)) absent.push({ version, place });
      }
    }
  });
  await checkVersions(
    archive,
    absent.map(({ version }) => version),
  );
  return new Set(absent.flatMap(({ place }) => place?.segment ?? []));
}
