/** Calls to the admin API. */
import { QuorateError } from '../../../errors.ts';
import type { Problem } from '../../problems.ts';
import { withQuery } from './router.ts';
import { forget, session } from './session.ts';

const READ_TIMEOUT_MS = 30_000;

export interface Page<T> {
  items: T[];
  next: string | null;
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const { token } = session.value;
  const headers = new Headers(init.headers);
  headers.set('authorization', `Bearer ${token}`);
  const response = await fetch(`api/v1/${path}`, { ...init, headers }).catch(() => {
    throw new QuorateError('unavailable', 'The node did not answer.', 'Check that it is running.');
  });
  if (response.ok) return response;
  if (response.status === 401 && token === session.value.token) forget('refused');
  // A proxy in front of the node answers in its own format.
  const { detail, remedy } = (await response.json().catch(() => ({}))) as Partial<Problem>;
  const kind = response.status === 404 ? 'not-found' : 'failed';
  throw new QuorateError(kind, detail ?? `The request failed with status ${response.status}.`, remedy);
}

export async function get<T>(path: string, signal: AbortSignal): Promise<T> {
  const response = await request(path, {
    signal: AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT_MS)]),
  });
  return (await response.json()) as T;
}

/** A route whose work is a job answers at once, with the job. */
export async function post<T>(path: string, body: object = {}): Promise<T> {
  const headers = { 'content-type': 'application/json', prefer: 'respond-async' };
  return (await (await request(path, { method: 'POST', headers, body: JSON.stringify(body) })).json()) as T;
}

/** A filtered list may end a page short, or empty, so this goes on until the page is full. */
export async function getPage<T>(
  path: string,
  field: string,
  { cursor, limit }: { cursor: string | undefined; limit: number },
  signal: AbortSignal,
): Promise<Page<T>> {
  const items: T[] = [];
  let next: string | null | undefined = cursor;
  do {
    const asked = withQuery(path, { cursor: next, limit: limit - items.length });
    const page: Record<string, T[]> & Pick<Page<T>, 'next'> = await get(asked, signal);
    items.push(...page[field]!);
    next = page.next;
  } while (next !== null && items.length < limit);
  return { items, next };
}

/** A plain link could not carry the token. */
export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), READ_TIMEOUT_MS);
}
