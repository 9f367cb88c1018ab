import { contains, includes, NO_RANGES, Ordinals, union, type Ranges } from './ranges.ts';
import type { Held, Versions } from './versions.ts';

/** The ordinals of the versions that this node will supply to one peer. It only grows. */
export interface Grant {
  proved: Ranges;
  /** What the peer's lost key had proved. It counts towards no copy and no vote. */
  inherited: Ranges;
}

export const NO_GRANT: Grant = { proved: NO_RANGES, inherited: NO_RANGES };

export function covers(grant: Grant, ordinal: number): boolean {
  return includes(grant.proved, ordinal) || includes(grant.inherited, ordinal);
}

export function coveredBy({ proved, inherited }: Grant): Ranges {
  return union(proved, inherited);
}

export function merged(a: Grant, b: Grant): Grant {
  return adds(a, b) ? { proved: union(a.proved, b.proved), inherited: union(a.inherited, b.inherited) } : b;
}

export function adds(grant: Grant, to: Grant): boolean {
  return grant !== to && !(contains(to.proved, grant.proved) && contains(to.inherited, grant.inherited));
}

/** Whoever knows its URL can prove an empty body, so that is no evidence of having held the AU. */
export function isEvidence(version: Held): boolean {
  return version.length > 0;
}

/** Exactly the versions that a peer proved, so long as one of them is evidence. */
export function grantFor(versions: Versions, isProved: (version: Held) => boolean): Grant {
  const proved = new Ordinals();
  let hasEvidence = false;
  for (const version of versions) {
    if (!isProved(version)) continue;
    proved.add(version.ordinal);
    hasEvidence ||= isEvidence(version);
  }
  return hasEvidence ? { proved: proved.ranges(), inherited: NO_RANGES } : NO_GRANT;
}
