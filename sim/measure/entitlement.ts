import { nameOf, type VersionKey } from '../../src/audit/versions.ts';
import type { Copy } from '../model/copy.ts';
import type { Version } from '../model/shelf.ts';

/** The third promise: a member is given only the very bytes that it has had. `dropped` names those that it held once. */
export function hasHad(
  { shelf }: Copy,
  version: VersionKey,
  dropped: ReadonlySet<string> | undefined,
): boolean {
  const isSame = ({ resource, forgedFrom }: Version): boolean =>
    resource.digest === version.digest || forgedFrom?.digest === version.digest;
  return (dropped?.has(nameOf(version)) || shelf.urls.get(version.urlKey)?.versions.some(isSame)) === true;
}
