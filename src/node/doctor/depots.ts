import { size } from '../../words.ts';
import type { Store } from '../../store/store.ts';
import { ok, problemFrom, type Finding } from './findings.ts';

export async function checkDepots({ volume, offloader }: Store): Promise<Finding> {
  const states = await volume.depots.survey();
  const failure = (await volume.depotProblem()) ?? offloader.failure;
  if (failure) return problemFrom(failure);
  const lines = states.map(
    ({ name, place, freeBytes = Infinity }) =>
      `${name}, at ${place}, is available${freeBytes < Infinity ? `, with ${size(freeBytes)} free` : ''}.`,
  );
  return ok(lines.join(' '));
}
