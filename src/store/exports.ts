/** Reads an AU out, with its history, for the writers of other formats. */
import { packed } from '../audit/packing.ts';
import { CHUNK_BYTES, chunkNumbers } from '../audit/versions.ts';
import { REDIRECT_TYPE } from '../collect/redirect.ts';
import type { Report } from '../collect/report.ts';
import { QuorateError } from '../errors.ts';
import type { Outgoing, OutgoingVersion } from '../exchange/transfer.ts';
import type { Archive } from './archive.ts';
import type { Rows } from './catalog.ts';
import { headersIn } from './content-records.ts';
import { unlabelled } from './derivatives.ts';
import { placesOf } from './fixity.ts';
import { historyPages } from './history.ts';
import { readAsCollected, readHeads, readOrReport } from './reading.ts';
import { heldIn, servedIn, versionAt, type HeldBody, type UrlRow } from './rows.ts';

const GROUP_BYTES = 8 * 1024 * 1024;
const GROUP_URLS = 500;
const GROUP_VERSIONS = 5000;

interface Wanted {
  row: UrlRow;
  versions: HeldBody[];
}

export interface Reading {
  /** With a time, only what was served then. */
  at: number | undefined;
  report: Report;
  signal: AbortSignal;
  onRead: (bytes: number) => void;
}

const isSmall = ({ length }: HeldBody): boolean => length <= CHUNK_BYTES;
const firstChunkBytes = ({ length }: HeldBody): number => Math.min(length, CHUNK_BYTES);

/** Give it frozen rows. It reads one group of bodies ahead. */
export async function* outgoingOf(archive: Archive, rows: Rows, reading: Reading): AsyncGenerator<Outgoing> {
  for await (const page of historyPages(rows)) {
    const wanted = page.map(([urlKey, row]): Wanted => {
      const all = heldIn(urlKey, row);
      const served = servedIn(row, reading.at);
      return {
        row,
        versions: reading.at === undefined ? all : all.filter(({ ordinal }) => ordinal === served?.ordinal),
      };
    });
    const bytesOf = ({ versions }: Wanted): number =>
      versions.reduce((sum, version) => sum + firstChunkBytes(version), 0);
    const groups = packed(
      wanted.filter(({ versions }) => versions.length > 0),
      bytesOf,
      GROUP_BYTES,
      GROUP_URLS,
    );
    let coming = groups[0] && load(archive, groups[0], reading);
    for (let next = 1; coming; next++) {
      const loaded = await coming;
      reading.signal.throwIfAborted();
      coming = groups[next] && load(archive, groups[next]!, reading);
      coming?.catch(() => {});
      yield* loaded;
    }
  }
}

async function load(archive: Archive, group: Wanted[], reading: Reading): Promise<Outgoing[]> {
  const all = group.flatMap(({ row, versions }) => versions.map((version) => ({ row, version })));
  // One URL's history can outgrow a group. Its bodies are then checked now, and read again when they are written.
  const parts = packed(all, ({ version }) => firstChunkBytes(version), GROUP_BYTES, GROUP_VERSIONS);
  const keepsBytes = all.reduce((sum, { version }) => sum + firstChunkBytes(version), 0) <= GROUP_BYTES;
  const outgoing = new Map<HeldBody, OutgoingVersion>();
  for (const part of parts) {
    reading.signal.throwIfAborted();
    for (const [version, loaded] of await loadVersions(archive, part, keepsBytes, reading))
      outgoing.set(version, loaded);
  }
  return group.map(({ row, versions }) => describe(row, versions, outgoing, reading.at));
}

async function loadVersions(
  archive: Archive,
  all: { row: UrlRow; version: HeldBody }[],
  keepsBytes: boolean,
  reading: Reading,
): Promise<Map<HeldBody, OutgoingVersion>> {
  const [firsts, damage] = await Promise.all([
    readAsCollected(
      archive,
      all.map(({ version }) => version),
    ),
    archive.rows.get(
      'damage',
      all.map(({ version }) => version.sha256),
    ),
  ]);
  const heads = await readHeads(
    archive,
    await placesOf(
      archive,
      all.map(({ version }, index) => (firsts[index] ?? version).sha256),
    ),
  );
  const revisits = await readHeads(
    archive,
    await archive.rows.get(
      'revisit',
      all.map(({ version }) => version.urlKey + version.sha256),
    ),
  );
  const outgoing = new Map<HeldBody, OutgoingVersion>();
  all.forEach(({ row, version }, index) => {
    const { url } = row;
    const first = firsts[index];
    if (!first || (!isSmall(version) && damage[index]?.chunks.length))
      return reading.report.fail(url, `its version ${version.sha256} is damaged, and was left out`);
    const { bytes, sha256, length, mediaType } = first;
    reading.onRead(bytes.length);
    outgoing.set(version, {
      sha256,
      length,
      mediaType,
      sourceDate: version.sourceDate,
      headers:
        [headersIn(heads[index], url), headersIn(revisits[index], url)].find((kept) => kept?.length) ??
        declaredBy(row, version),
      body: bodyOf(
        archive,
        url,
        version,
        keepsBytes || mediaType === REDIRECT_TYPE ? bytes : sha256,
        reading,
      ),
    });
  });
  return outgoing;
}

/** `first` is the first chunk, or the digest of the form in which to read it again. */
function bodyOf(
  archive: Archive,
  url: string,
  version: HeldBody,
  first: Buffer | string,
  reading: Reading,
): OutgoingVersion['body'] {
  if (typeof first !== 'string')
    return () => (isSmall(version) ? first : stream(archive, url, version, first, reading));
  return async function* () {
    const [form] = await readAsCollected(archive, [version]);
    if (form?.sha256 !== first) throw damageIn(url);
    yield* stream(archive, url, version, form.bytes, reading);
  };
}

function damageIn(url: string): QuorateError {
  return new QuorateError(
    'unavailable',
    `The export met damage in ${url}.`,
    'Repair it with `quorate poll`, and export again. Until then an export leaves it out.',
  );
}

function describe(
  row: UrlRow,
  versions: HeldBody[],
  outgoing: Map<HeldBody, OutgoingVersion>,
  moment: number | undefined,
): Outgoing {
  const byOrdinal = new Map(versions.map((version) => [version.ordinal, outgoing.get(version)]));
  const observations =
    moment === undefined ? row.observations : row.observations.filter(({ at }) => at <= moment).slice(-1);
  const captures: Outgoing['captures'] = [];
  for (const { at, ordinal } of observations) {
    const version = ordinal === undefined ? undefined : byOrdinal.get(ordinal);
    // Other tools know nothing of the order of two captures at one time.
    if (version || ordinal === undefined)
      captures.push({ at: Math.max(at, (captures.at(-1)?.at ?? 0) + 1), version });
  }
  return {
    url: row.url,
    captures,
    shelved: versions.flatMap((version) => (version.origin === 'shelved' && outgoing.get(version)) || []),
    current: byOrdinal.get(observations.at(-1)?.ordinal ?? -1),
  };
}

async function* stream(
  archive: Archive,
  url: string,
  version: HeldBody,
  first: Buffer,
  { signal, onRead }: Reading,
): AsyncGenerator<Buffer> {
  const read = async (chunk: number): Promise<Buffer> => {
    const [bytes] = await readOrReport(archive, [{ version, chunk }]);
    if (bytes) return bytes;
    throw damageIn(url);
  };
  let last = first;
  for (const chunk of chunkNumbers(version.length).slice(1)) {
    signal.throwIfAborted();
    const coming = read(chunk);
    coming.catch(() => {});
    yield last;
    onRead((last = await coming).length);
  }
  yield last;
}

/** A repaired record has no headers, and a page may be unreadable without its charset. */
function declaredBy(row: UrlRow, { ordinal, mediaType }: HeldBody): string[] {
  const charset = versionAt(row, ordinal)?.charset;
  return charset ? ['Content-Type', `${unlabelled(mediaType)}; charset=${charset}`] : [];
}
