import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { contentOf } from '../../src/node/content.ts';
import { Collection } from '../../src/store/collection.ts';
import type { DepotOptions } from '../../src/store/depots/depots.ts';
import { historyPages } from '../../src/store/history.ts';
import { StoredReplica } from '../../src/store/replica.ts';
import { heldIn, type UrlRow } from '../../src/store/rows.ts';
import { Store } from '../../src/store/store.ts';
import { Volume } from '../../src/store/volume.ts';
import { MIB } from '../support/disk.ts';

export const urlOf = (path: string) => `http://source.example/${path}`;

/** A store on real files, with one AU. */
export async function storeFixture(settings = {}, depotsIn?: (home: string) => DepotOptions) {
  const home = await mkdtemp(join(tmpdir(), 'quorate-store-'));
  const options = {
    catalogPath: join(home, 'catalog'),
    volumePath: join(home, 'segments'),
    minFreeBytes: 0,
    signer: {
      sign: (hash: string) => `signed ${hash}`,
      verify: (hash: string, signature: string) => signature === `signed ${hash}`,
    },
    ...settings,
  };
  await Volume.create(options.volumePath);
  const fixture = {
    home,
    options,
    store: await Store.open({ ...options, depots: depotsIn?.(home) }),
    get archive() {
      return fixture.store.archive('au')!;
    },
    get replica() {
      return new StoredReplica(fixture.archive);
    },
    async reopen({ reindex = false, meanwhile = async (): Promise<unknown> => undefined } = {}) {
      await fixture.store.close();
      await meanwhile();
      fixture.store = await Store.open({ ...options, depots: depotsIn?.(home), reindex });
      return fixture.store.opening;
    },
    loseCatalog: () => rm(options.catalogPath, { recursive: true }),
    /** One sync's worth of changes. Null deletes. */
    async sync(changes: Record<string, Buffer | string | null>, headers = ['Content-Type', 'text/plain']) {
      const collection = await Collection.begin(fixture.archive, 1);
      for (const [path, content] of Object.entries(changes)) {
        if (content === null) await collection.delete(urlOf(path));
        else {
          const body = Buffer.from(content);
          const pieces = async function* () {
            yield body;
          };
          await (
            await collection.stage(
              { url: urlOf(path), headers, mediaType: 'text/plain' },
              body.length > MIB ? pieces() : body,
            )
          ).keep();
        }
      }
      await collection.drain();
      await fixture.archive.record([
        { type: 'sync-end', result: { at: 0, ...collection.counts, failed: 0, failures: [] } },
      ]);
      return collection.counts;
    },
    async read(path: string, at?: string) {
      const chunks = [];
      for await (const chunk of (await contentOf(fixture.archive, urlOf(path), { at }, () => {})).chunks)
        chunks.push(chunk);
      return Buffer.concat(chunks);
    },
    async histories() {
      const rows: [string, UrlRow][] = [];
      for await (const page of historyPages(fixture.archive.rows)) rows.push(...page);
      return rows;
    },
    async versions() {
      return (await fixture.histories()).flatMap(([urlKey, row]) => heldIn(urlKey, row));
    },
    /** All that the catalog says, less where things lie. */
    async state() {
      const { segments: _, seq: __, head: ___, entries: ____, ...summary } = fixture.archive.summary;
      return JSON.parse(JSON.stringify({ summary, urls: await fixture.histories() }));
    },
    /** Repairs known damage, with `bodies` standing in for a peer. */
    async repair(bodies: Buffer[]) {
      const { replica } = fixture;
      for (const damage of await replica.damage()) {
        const { description } = (await replica.find([damage]))[0]!;
        const body = bodies.find(({ length }) => length === description.length)!;
        await replica.restore(description, damage.chunks, async (chunk) =>
          body.subarray(chunk * 4 * MIB, (chunk + 1) * 4 * MIB),
        );
      }
      await replica.record([]);
    },
  };
  onTestFinished(async () => {
    await fixture.store.close();
    await rm(home, { recursive: true });
  });
  await fixture.store.define({ id: 'au', source: urlOf('list.xml'), open: false });
  return fixture;
}
