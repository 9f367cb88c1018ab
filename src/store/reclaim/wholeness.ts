/** Checks bodies against the digest that names them, where they lie now. */
import { CHUNK_BYTES } from '../../audit/versions.ts';
import type { Archive } from '../archive.ts';
import { isDerivative } from '../derivatives.ts';
import { faultsOf, placesOf } from '../fixity.ts';
import type { Located } from '../hashers.ts';
import { versionPages } from '../history.ts';
import { readHeads } from '../reading.ts';
import { StoredReplica } from '../replica.ts';
import { digestAt } from '../salvage.ts';

export interface Placed {
  sha256: string;
  place: Located;
}

export async function areWhole(archive: Archive, bodies: Placed[], signal: AbortSignal): Promise<boolean> {
  const small = bodies
    .filter(({ place }) => place.length <= CHUNK_BYTES)
    .map(({ sha256, place }) => ({ body: { sha256, length: place.length }, place }));
  if ((await faultsOf(archive, small, { signal })).some(Boolean)) return false;
  for (const { sha256, place } of bodies.filter(({ place }) => place.length > CHUNK_BYTES)) {
    signal.throwIfAborted();
    if (!(await readHeads(archive, [place]))[0] || (await digestAt(archive, place))?.sha256 !== sha256)
      return false;
  }
  return true;
}

/** Whether all that the AU has ever collected lies whole in a known record. Only then is a stretch of rot worthless. */
export async function lacksNothing(archive: Archive, signal: AbortSignal): Promise<boolean> {
  await new StoredReplica(archive).check(undefined, signal);
  const { damagedBodies, entries, seq } = archive.summary;
  if (damagedBodies > 0 || entries !== seq) return false;
  for await (const page of versionPages(archive.rows)) {
    const masked = page.flatMap(([, { versions }]) =>
      versions.filter(({ mediaType }) => isDerivative(mediaType)),
    );
    const originals = masked.flatMap(({ original }) => original?.sha256 ?? []);
    if (originals.length < masked.length || (await placesOf(archive, originals)).includes(undefined))
      return false;
  }
  return true;
}
