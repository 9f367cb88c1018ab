/** The token lives in sessionStorage. No cookie is set, so no other site can make the browser act with it. */
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { SpentLink, Token } from '../../../node/shapes.ts';
import { Store } from './store.ts';

const KEY = 'quorate-token';

/** Why the page is not signed in, if the user did not ask for that. */
export type Setback = 'refused' | 'unanswered';

export const session = new Store<{ token?: string; isOpening?: boolean; setback?: Setback }>({
  token: sessionStorage.getItem(KEY) ?? undefined,
});

function callSession(method: 'POST' | 'DELETE', token: string): Promise<Response> {
  const headers = { authorization: `Bearer ${token}` };
  return fetch('api/v1/sessions/current', { method, headers, keepalive: true });
}

/** The token to go on with. A link's is spent by this, so that the link signs nobody else in. */
async function open(given: string): Promise<{ token?: string; setback?: Setback }> {
  if (!/^[!-~]+$/.test(given)) return { setback: 'refused' };
  try {
    const response = await callSession('POST', given);
    if (!response.ok) return { setback: response.status === 401 ? 'refused' : 'unanswered' };
    return { token: ((await response.json()) as SpentLink).token ?? given };
  } catch {
    return { setback: 'unanswered' };
  }
}

/** Takes a token, a header's value or a whole sign-in link. A spent link leaves a tab that is signed in as it is. */
export async function signIn(pasted: string): Promise<void> {
  if (session.value.isOpening) return;
  const former = session.value.token;
  session.set({ isOpening: true });
  const given = pasted.replace(/^.*#token=|^\s*Bearer\s|[\s"'\u200b\ufeff]/gis, '');
  const { token = former, setback } = await open(given);
  if (!token) return forget(setback);
  if (former && former !== token) end(former);
  sessionStorage.setItem(KEY, token);
  session.set({ token });
}

/** A node that does not answer is no reason to stay signed in: the session's token was only ever in this browser. */
function end(token: string): void {
  callSession('DELETE', token).catch(() => {});
}

export function signOut(): void {
  if (session.value.token) end(session.value.token);
  forget();
}

export function forget(setback?: Setback): void {
  sessionStorage.removeItem(KEY);
  session.set({ setback });
}

export const Caller = createContext<Token | undefined>(undefined);

export function useIsAdmin(): boolean {
  return useContext(Caller)?.role === 'admin';
}
