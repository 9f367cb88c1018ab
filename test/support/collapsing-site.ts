// A journal's site, with a sitemap, that can be redesigned or give way to another page.
import { randomBytes, randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { siteOf } from '../collect/crawl-site.ts';
import { bytesOf } from './disk.ts';
import type { TestNode } from './nodes.ts';

/** Made-up words, the same for the same seed. */
export function prose(seed: string, words: number) {
  const letters = [...bytesOf(seed, 5 * words)].map((byte) => String.fromCharCode(97 + (byte % 26)));
  return letters.join('').replace(/.{5}/g, '$& ');
}

export const parked = (path: string) =>
  `<html><title>Domain geparkt</title><h1>Diese Domain steht zum Verkauf</h1><p>Die Seite ${path} gehört dazu.`;
export const botCheck = () =>
  `<html><title>Un instant</title><script>token="${randomBytes(200).toString('base64')}"</script>
   <p>Nous vérifions votre navigateur. Référence ${randomUUID()}, le ${new Date().toISOString()}`;

export async function journalSite(count: number) {
  const paths = Array.from({ length: count }, (_, n) => `/article-${n}`);
  const changedAt = new Map<string, number>();
  let clock = Date.UTC(2020, 0);
  const journal = {
    paths,
    design: 'first',
    /** Most of a page is its template. */
    framed: (content: string) =>
      `<html><nav>${prose(`${journal.design} menu`, 300)}</nav><main>${content}</main><footer>${prose(journal.design, 100)}</footer>`,
    article: (path: string) => journal.framed(`<h1>${prose(path, 4)}</h1><p>${prose(`${path} text`, 15)}`),
    /** What comes for a page in place of itself, if anything. */
    standIn: undefined as ((path: string) => string | undefined) | undefined,
    /** Moves their dates in the sitemap. */
    touch(some = paths) {
      clock += 86_400_000;
      for (const path of some) changedAt.set(path, clock);
    },
  };
  const site = await siteOf({}, (path) => {
    if (path === '/sitemap.xml') {
      const entry = (each: string) =>
        `<url><loc>${site.origin}${each}</loc><lastmod>${new Date(changedAt.get(each) ?? clock).toISOString()}</lastmod></url>`;
      return `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">${paths.map(entry).join('')}</urlset>`;
    }
    const links = paths.map((each) => `<a href="${each}">${prose(each, 4)}</a>`).join('');
    const own =
      path === '/' ? journal.framed(links) : paths.includes(path) ? journal.article(path) : undefined;
    return journal.standIn?.(path) ?? own;
  });
  journal.touch();
  const ways = {
    crawl: { url: `${site.origin}/`, crawl: true, rate: 'none' as const, ownContent: true },
    sitemap: { url: `${site.origin}/sitemap.xml` },
  };
  return Object.assign(journal, { site, ways });
}

export async function collapsesOf({ client }: TestNode, au: string) {
  return client.alarms({ au, kind: 'source-collapsed' });
}

/** An AU, with what its next sync should do. */
export async function collected(node: TestNode, how: Parameters<TestNode['client']['addAu']>[0]) {
  const { id } = await node.client.addAu({ ...how, id: randomUUID() });
  const before = await node.holdings(id);
  return {
    id,
    before,
    async expectHeld(kind: string, served = before) {
      const synced = await node.client.sync(id);
      expect(synced).toMatchObject({ created: 0, updated: 0, deleted: 0, heldBack: { kind } });
      expect(await node.holdings(id)).toEqual(served);
      expect(await collapsesOf(node, id)).toHaveLength(1);
    },
    async expectApplied(counts: object, options = {}) {
      const synced = await node.client.sync(id, options);
      expect(synced.heldBack).toBeUndefined();
      expect(synced).toMatchObject(counts);
      expect(await collapsesOf(node, id)).toEqual([]);
    },
  };
}
