/** A poll asks the source for one URL, without the link that promised its type. */
import { isHtmlType } from '../../collect/page.ts';
import { REDIRECT_TYPE } from '../../collect/redirect.ts';
import type { Failure } from '../../collect/report.ts';
import { expectedTypeIn, standInOf } from '../../collect/stand-in.ts';

/** By URL, the promises that the last sync found broken. */
export function brokenPromisesIn(failures: Failure[]): Map<string, string | undefined> {
  return new Map(failures.map(({ url, reason }) => [url, expectedTypeIn(reason)]));
}

/** The type of a file that is served. Only a sync, which reads the promises, may put a page or a redirect in its place. */
export async function servedFileType(
  mediaType: string | undefined,
  read: () => Promise<Buffer | undefined>,
): Promise<string | undefined> {
  if (!isHtmlType(mediaType)) return mediaType === REDIRECT_TYPE ? undefined : mediaType;
  const body = await read();
  return body && !standInOf(body, mediaType) ? 'application/octet-stream' : undefined;
}
