/** Lists an AU's resources, and gives out their bodies. */
import { CHUNK_BYTES, chunkNumbers } from '../audit/versions.ts';
import { normalizeUrl } from '../collect/url.ts';
import { QuorateError } from '../errors.ts';
import type { Archive } from '../store/archive.ts';
import { batched } from '../store/batches.ts';
import { asCollected, checkOriginals, isDerivative } from '../store/derivatives.ts';
import { cidOf, urlKeyOf } from '../store/digests.ts';
import { excerptAt, excerptsOf, versionsAfter, wholeHistory } from '../store/history.ts';
import { readChunks, readOrReport } from '../store/reading.ts';
import {
  firstSightingsIn,
  heldIn,
  servedIn,
  versionAt,
  type HeldBody,
  type UrlRow,
  type VersionRow,
} from '../store/rows.ts';
import { pageOfRows } from './paging.ts';
import type { Observation, Paging, Resource, ResourcePage, Version } from './shapes.ts';
import { isoTime, parseMoment } from './times.ts';

const readChunk = batched(readOrReport);

/** By default, the version that is served now. */
export interface Which {
  at?: string;
  sha256?: string;
}

export interface Content {
  mediaType: string;
  length: number;
  sha256: string;
  /** Each chunk is verified before it is given. The first one already has been. */
  chunks: AsyncIterable<Buffer> | Buffer[];
}

export interface ResourceFilter extends Paging {
  /** Text in the URL. */
  search?: string;
}

function resourceOf(url: string, version: VersionRow): Omit<Resource, 'attested'> {
  const { sha256, length, mediaType } = asCollected(version);
  const masked = isDerivative(version.mediaType) ? version.sha256 : undefined;
  return { url, cid: cidOf(sha256), sha256, length, mediaType, masked };
}

export async function resourcesOf(
  { rows }: Archive,
  { search = '', ...paging }: ResourceFilter,
): Promise<ResourcePage> {
  const { page, next } = await pageOfRows(
    (cursor, step) => rows.from('url', { cursor, step }),
    (row) => {
      const version = row.url.includes(search) && servedIn(row);
      return version
        ? [{ ...resourceOf(row.url, version), attested: row.observations.at(-1)?.by === 'peers' }]
        : [];
    },
    paging,
  );
  return { resources: page, next };
}

function versionsIn(row: UrlRow): Omit<Version, 'damaged'>[] {
  const [served, firsts] = [servedIn(row), firstSightingsIn(row)];
  return row.versions.map((version) => {
    const first = firsts.get(version.ordinal);
    return {
      ...resourceOf(row.url, version),
      current: version === served,
      firstSeenAt: first && isoTime(first.at),
    };
  });
}

/** All that is held: history and shelved versions too. */
export async function versionsOf(
  archive: Archive,
  { search = '', ...paging }: ResourceFilter,
): Promise<{ versions: Version[]; next: string | null }> {
  const isWanted = (url: string): boolean => url.includes(search);
  const { page, next } = await pageOfRows(
    (cursor, step) => versionsAfter(archive.rows, { cursor, step }, isWanted),
    (row) => (isWanted(row.url) ? versionsIn(row) : []),
    paging,
  );
  const damage = await archive.rows.get(
    'damage',
    page.map(({ sha256, masked }) => masked ?? sha256),
  );
  return {
    versions: page.map((version, index) => ({ ...version, damaged: damage[index] !== undefined })),
    next,
  };
}

/** Of a long history, an excerpt with the version that has that SHA-256 in either form. */
async function rowOf(archive: Archive, url: string, sha256?: string): Promise<UrlRow> {
  const urlKey = urlKeyOf(normalizeUrl(url));
  const sought =
    sha256 === undefined
      ? [{ urlKey }]
      : [
          { urlKey, sha256 },
          { urlKey, original: sha256 },
        ];
  const [row] = await excerptsOf(archive.rows, sought);
  if (row) return row;
  throw new QuorateError(
    'not-found',
    `The AU has never held ${normalizeUrl(url)}.`,
    '`quorate ls ID` shows its URLs.',
  );
}

export async function historyOf(archive: Archive, url: string): Promise<Observation[]> {
  const row = await wholeHistory(archive.rows, await rowOf(archive, url));
  return row.observations.map(({ at, by, ordinal }) => {
    const held = versionAt(row, ordinal);
    const version = held && asCollected(held);
    return { at: isoTime(at), by, sha256: version?.sha256 ?? null, length: version?.length ?? null };
  });
}

export async function contentOf(
  archive: Archive,
  url: string,
  { at, sha256, start, end }: Which & { start?: number; end?: number },
  onDamage: () => void,
): Promise<Content> {
  const moment = at === undefined ? Infinity : parseMoment(at);
  const row = await excerptAt(archive.rows, await rowOf(archive, url, sha256?.toLowerCase()), moment);
  const served =
    sha256 === undefined
      ? servedIn(row, moment)
      : row.versions.find((version) =>
          [version.sha256, version.original?.sha256].includes(sha256.toLowerCase()),
        );
  if (!served && sha256 !== undefined) {
    throw new QuorateError(
      'not-found',
      `No version of ${row.url} has that SHA-256.`,
      '`quorate history ID URL` shows them.',
    );
  }
  if (!served) {
    const last = row.observations.findLast((observation) => observation.at <= moment);
    const cause = last ? `was deleted at ${isoTime(last.at)}` : 'had not been collected by then';
    throw new QuorateError(
      'not-found',
      `${row.url} ${cause}.`,
      '`quorate history ID URL` shows the times to give with --at.',
    );
  }
  const version = heldIn(urlKeyOf(row.url), row).find(({ ordinal }) => ordinal === served.ordinal)!;
  if (version.original && version.sha256 !== sha256?.toLowerCase()) {
    const [bytes] = await readChunks(archive, [{ version: version.original, chunk: 0 }]);
    if (bytes) return { ...asCollected(version), chunks: [bytes.subarray(start, end)] };
    await checkOriginals(archive, [version], {});
    if (sha256 !== undefined)
      throw new QuorateError(
        'not-found',
        `That form of ${row.url} is damaged, and no peer has it.`,
        'Leave out --sha256 to get its masked form.',
      );
  }
  const chunks = await bytesOf(archive, { url: row.url, version, start, end }, onDamage);
  return { mediaType: version.mediaType, length: version.length, sha256: version.sha256, chunks };
}

/** A version's own bytes, from `start` to just before `end`. Of a masked page, that is the derivative. */
export async function bytesOf(
  archive: Archive,
  {
    url,
    version,
    start = 0,
    end = version.length,
  }: { url: string; version: HeldBody; start?: number; end?: number },
  onDamage: () => void,
): Promise<Content['chunks']> {
  const read = async (chunk: number): Promise<Buffer> => {
    const bytes = await readChunk(archive, { version, chunk });
    if (bytes) return bytes.subarray(Math.max(0, start - chunk * CHUNK_BYTES), end - chunk * CHUNK_BYTES);
    onDamage();
    throw new QuorateError(
      'unavailable',
      `This node's copy of ${url} is damaged.`,
      'Repair it with `quorate poll ID`.',
    );
  };

  // Known damage is met before the first byte is given, when there is still a way to say what is wrong.
  const [damage] =
    archive.summary.damagedBodies > 0 ? await archive.rows.get('damage', [version.sha256]) : [];
  for (const chunk of damage?.chunks ?? []) await read(chunk);
  const [head, ...rest] = chunkNumbers(end).slice(Math.floor(start / CHUNK_BYTES));
  const first = await read(head!);
  async function* chunks(): AsyncGenerator<Buffer> {
    yield first;
    for (const chunk of rest) yield await read(chunk);
  }
  return rest.length === 0 ? [first] : chunks();
}
