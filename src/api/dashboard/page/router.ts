/** The place is in the fragment, as `#/section/id?filters`, so the node serves one page. */
import { signIn } from './session.ts';
import { Store } from './store.ts';

export type Query = Record<string, string | number | boolean | undefined>;

export interface Route {
  section: string;
  id: string | undefined;
  query: URLSearchParams;
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}${path.includes('?') ? '&' : '?'}${text}` : path;
}

/** The API and the fragment name a thing in the same way. */
export function pathOf(section: string, id: string): string {
  return `${section}/${encodeURIComponent(id)}`;
}

export function linkTo(section: string, id: string): string {
  return `#/${pathOf(section, id)}`;
}

function read(): Route {
  if (location.hash.startsWith('#token=')) {
    const link = location.hash;
    history.replaceState(null, '', '#/');
    void signIn(link);
  }
  const [, section = '', id, filters] = /^#\/?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/.exec(location.hash) ?? [];
  const query = new URLSearchParams(filters);
  try {
    return { section, id: id ? decodeURIComponent(id) : undefined, query };
  } catch {
    return { section, id, query };
  }
}

export const route = new Store(read());
addEventListener('hashchange', () => route.set(read()));

/** Filters are kept in the address, so that Back and a reload return to them. */
export function setFilter(name: string, value: string): void {
  const query = { ...Object.fromEntries(route.value.query), [name]: value };
  history.replaceState(null, '', withQuery(location.hash.split('?')[0]!, query));
  route.set(read());
}
