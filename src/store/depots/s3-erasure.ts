/** Deletes objects for good. In a versioned bucket a plain delete only hides one, and its versions stay. */
import { inParallel } from '../../audit/packing.ts';
import { counted, size } from '../../words.ts';
import type { Remains } from './depot.ts';
import { elementsIn, statusAndCodeOf, textIn, xmlOf, type Answer } from './s3-answers.ts';
import type { S3 } from './s3.ts';

const DELETES_AT_ONCE = 8;
const DELETED = [200, 204, 404];
/** Unlike an outage, these will not pass. Some stores answer `InvalidRequest` for a locked version. */
const REFUSALS = ['AccessDenied', 'InvalidRequest', 'MethodNotAllowed', 'NotImplemented'];

interface Version {
  key: string;
  versionId: string;
  bytes: number;
}

interface Refused extends Version {
  why: string;
  /** When its Object Lock ends, if the store says. */
  until?: string;
}

/** `path` is a key, or a folder with its final slash, and `listed` are the keys that show there. */
export async function erase(s3: S3, path: string, listed: string[]): Promise<Remains | undefined> {
  // Hiding comes first, so that no older version ever takes a segment's place.
  const answers: Answer[] = [];
  await inParallel(listed, DELETES_AT_ONCE, async (key) => void answers.push(await remove(s3, key)));
  const refusals = answers.filter(isRefusal);
  if (refusals.length > 0) {
    const reason = `keeps ${counted(refusals.length, 'object')}, since it refuses to delete (${statusAndCodeOf(refusals[0]!)})`;
    return { reason, isListed: true };
  }

  const found = await versionsAt(s3, path);
  if ('status' in found) {
    // Without a listing, only the answer to a delete shows whether the bucket is versioned.
    const { headers } = answers[0] ?? (await remove(s3, path));
    if (headers['x-amz-delete-marker'] !== 'true') return undefined;
    const reason = `keeps old versions, which the node cannot delete without the right to list them (${statusAndCodeOf(found)})`;
    return { reason, isListed: false };
  }
  const refused: Refused[] = [];
  await inParallel(found.versions, DELETES_AT_ONCE, async (version) => {
    const answer = await remove(s3, version.key, version.versionId);
    if (isRefusal(answer)) refused.push({ ...version, ...(await whyKept(s3, version, answer)) });
  });
  const hidden = new Set(refused.map(({ key }) => key));
  await inParallel(found.markers, DELETES_AT_ONCE, async ({ key, versionId }) => {
    if (!hidden.has(key)) await remove(s3, key, versionId);
  });
  return refused.length > 0 ? { reason: describe(refused), isListed: false } : undefined;
}

/** A listing by prefix also gives the keys that only start like the one that is meant. */
export function isAt(path: string, key: string): boolean {
  return path.endsWith('/') ? key.startsWith(path) : key === path;
}

function remove(s3: S3, key: string, versionId?: string): Promise<Answer> {
  const query = versionId === undefined ? undefined : { versionId };
  return s3.call({ method: 'DELETE', key, query, expects: [...DELETED, ...REFUSALS] });
}

function isRefusal({ status }: Answer): boolean {
  return !DELETED.includes(status);
}

/** Gives the store's answer if it will not list them. */
async function versionsAt(
  s3: S3,
  path: string,
): Promise<{ versions: Version[]; markers: Version[] } | Answer> {
  const found = { versions: [] as Version[], markers: [] as Version[] };
  for (let after: Record<string, string> = {}; ;) {
    const query = { versions: '', prefix: path, ...after };
    const answer = await s3.call({ method: 'GET', query, expects: [200, ...REFUSALS] });
    const page = xmlOf(answer);
    // A store that has no versions may answer with a plain listing.
    if (answer.status !== 200 || elementsIn(page, 'Contents').length > 0) return answer;
    for (const [element, into] of [
      ['Version', found.versions],
      ['DeleteMarker', found.markers],
    ] as const)
      for (const item of elementsIn(page, element)) {
        const key = textIn(item, 'Key');
        if (isAt(path, key))
          into.push({ key, versionId: textIn(item, 'VersionId'), bytes: Number(textIn(item, 'Size')) });
      }
    if (textIn(page, 'IsTruncated') === 'false') return found;
    const next = {
      'key-marker': textIn(page, 'NextKeyMarker'),
      'version-id-marker': textIn(page, 'NextVersionIdMarker'),
    };
    if (!next['key-marker'] || JSON.stringify(next) === JSON.stringify(after))
      throw s3.outage('its listing is not whole');
    after = next;
  }
}

/** A lock's headers come only to a key that may read them, so the refusal's own words count too. */
async function whyKept(
  s3: S3,
  { key, versionId }: Version,
  refusal: Answer,
): Promise<Omit<Refused, keyof Version>> {
  const { headers } = await s3.call({ method: 'HEAD', key, query: { versionId }, expects: [200, 403, 404] });
  if (headers['x-amz-object-lock-legal-hold'] === 'ON') return { why: 'a legal hold' };
  const until = Date.parse(String(headers['x-amz-object-lock-retain-until-date']));
  if (until > Date.now()) return { why: 'Object Lock', until: new Date(until).toISOString().slice(0, 10) };
  if (/object lock|WORM/i.test(textIn(xmlOf(refusal), 'Message'))) return { why: 'Object Lock' };
  return { why: `a policy that forbids deleting versions (${statusAndCodeOf(refusal)})` };
}

function describe(refused: Refused[]): string {
  const bytes = refused.reduce((sum, version) => sum + version.bytes, 0);
  const until = refused
    .flatMap((version) => version.until ?? [])
    .sort()
    .at(-1);
  const whys = [...new Set(refused.map(({ why }) => why))].sort();
  const causes = whys.map((why) => (why === 'Object Lock' && until ? `${why} until ${until}` : why));
  return `keeps ${counted(refused.length, 'old version')} (${size(bytes)}) under ${causes.join(' and ')}`;
}
