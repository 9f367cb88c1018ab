import fc from 'fast-check';
import { rm } from 'node:fs/promises';
import { describe, expect, it } from 'vitest';
import { REDIRECT_TYPE } from '../../src/collect/redirect.ts';
import { contentOf, historyOf, versionsOf } from '../../src/node/content.ts';
import { firstServedSince } from '../../src/node/sources/collapse/past.ts';
import type { Archive } from '../../src/store/archive.ts';
import { contentsIn } from '../../src/store/article-web.ts';
import { captureWrites } from '../../src/store/captures.ts';
import { Collection } from '../../src/store/collection.ts';
import type { Mask } from '../../src/store/derivatives.ts';
import { urlKeyOf } from '../../src/store/digests.ts';
import { Import } from '../../src/store/imports.ts';
import { Intake } from '../../src/store/intake.ts';
import { entriesAfter } from '../../src/store/journal-files.ts';
import { unseal } from '../../src/store/journal.ts';
import { StoredReplica } from '../../src/store/replica.ts';
import { segmentsIn, sha256 } from '../support/disk.ts';
import { storeFixture, urlOf } from './fixture.ts';

const URL = urlOf('front.html');
const numbers = (count: number) => Array.from({ length: count }, (_, number) => number);

/** A null body is a deletion. */
type Sighting = { at: number; body: string | null; url?: string };

const isRedirect = (body: string) => body.endsWith('7');
const captureOf = ({ at, body, url = URL }: Sighting) => ({
  url,
  at,
  mediaType: isRedirect(body ?? '') ? REDIRECT_TYPE : 'text/html',
  headers: [],
});

async function take(archive: Archive, sightings: Sighting[], mask?: Mask) {
  const inlet = await Import.begin(archive, mask);
  for (const sighting of sightings) {
    if (sighting.body === null) await inlet.delete(URL, sighting.at);
    else await (await inlet.stage(captureOf(sighting), Buffer.from(sighting.body))).keep();
  }
  await inlet.drain();
  return inlet;
}

const editions = (count: number) =>
  numbers(count).map((number) => ({ at: 1000 * (number + 1), body: `edition ${number}.` }));

const servedSha256 = (archive: Archive, which: { at?: string; sha256?: string }) =>
  contentOf(archive, URL, which, () => {}).then(
    (content) => content.sha256,
    () => null,
  );

/** The characters of the rows that some work gets from the catalog by their keys, and writes to it. */
async function trafficOf({ rows }: Archive, work: () => Promise<unknown>) {
  const db = rows.catalog.db as any;
  let characters = 0;
  const count = (values: unknown[]) => (characters += values.join('').length);
  const onWrite = (operations: { value?: string }[]) => count(operations.map(({ value }) => value));
  const getMany = db.getMany.bind(db);
  db.getMany = (...args: unknown[]) => getMany(...args).then((values: string[]) => (count(values), values));
  db.on('write', onWrite);
  await work();
  db.off('write', onWrite);
  delete db.getMany;
  return characters;
}

describe('a long history', () => {
  it('says what a sorted list of its captures says, in whatever order and groups they came', async () => {
    const fixture = await storeFixture();
    const sighting = fc.record({
      at: fc.integer({ min: 1, max: 40 }).map((second) => 1000 * second),
      body: fc.option(fc.integer({ min: 0, max: 60 }).map(String), { freq: 8 }),
    });
    const imports = fc.array(fc.array(sighting, { minLength: 15, maxLength: 60 }), {
      minLength: 4,
      maxLength: 5,
    });
    const rankOf = ({ at, body }: Sighting) =>
      `${String(at).padStart(6, '0')}${body === null ? '' : Number(!isRedirect(body)) + sha256(body)}`;
    const digestOf = (seen?: Sighting) => (seen?.body ? sha256(seen.body) : null);
    let count = 0;
    await fc.assert(
      fc.asyncProperty(imports, async (groups) => {
        const archive = await fixture.store.define({ id: `au${count++}`, source: URL, open: false });
        for (const group of groups) await take(archive, group);
        const distinct = new Map(groups.flat().map((seen) => [rankOf(seen), seen]));
        const sorted = [...distinct.keys()].sort().map((rank) => distinct.get(rank)!);

        expect((await historyOf(archive, URL)).map(({ at, sha256 }) => [Date.parse(at), sha256])).toEqual(
          sorted.map((seen) => [seen.at, digestOf(seen)]),
        );
        expect(await servedSha256(archive, {})).toBe(digestOf(sorted.at(-1)));
        for (const time of [500, 7000, 20_500, 33_000])
          expect(await servedSha256(archive, { at: new Date(time).toISOString() })).toBe(
            digestOf(sorted.findLast(({ at }) => at <= time)),
          );
        const { versions } = await new StoredReplica(archive).inventory();
        const bodies = [...new Set(groups.flat().flatMap(({ body }) => body ?? []))];
        expect([...versions].map(({ ordinal, origin, current }) => [ordinal, origin, current])).toEqual(
          bodies.map((body, ordinal) => [ordinal, 'source', body === sorted.at(-1)!.body]),
        );
        const [row] = await archive.rows.get('url', [urlKeyOf(URL)]);
        expect(contentsIn(row)[0].version.sha256).toBe(
          digestOf(sorted.findLast(({ body }) => body && !isRedirect(body))),
        );
      }),
      { seed: 6, numRuns: 12 },
    );
  });

  it('keeps the order in which changes of one moment were made here, through a rebuild too', async () => {
    const fixture = await storeFixture();
    const soon = Date.now() + 50_000;
    await take(fixture.archive, [...editions(100), { at: soon, body: 'ahead of the clock' }]);
    const bodies = ['a', 'b', 'c', 'a', null, 'c', 'b', 'a'];
    for (const body of bodies) await fixture.sync({ 'front.html': body });
    expect((await historyOf(fixture.archive, URL)).slice(101)).toMatchObject(
      bodies.map((body) => ({ at: new Date(soon).toISOString(), sha256: body && sha256(body) })),
    );
    const before = await fixture.histories();
    await fixture.reopen({ reindex: true });
    expect(await fixture.histories()).toEqual(before);
  });

  it('remembers on whose word each version was served', async () => {
    const { archive, replica } = await storeFixture();
    await take(archive, editions(100));
    const collection = new Collection(archive, undefined, 1);
    const digests = [];
    for (const body of ['from peers', 'shelved']) {
      const staged = await collection.stage(
        { url: URL, mediaType: 'text/html', headers: [] },
        Buffer.from(body),
      );
      digests.push(staged.versionDigest());
      await staged.shelve();
    }
    await collection.drain();
    const first = (await replica.inventory()).versions.at(0)!;
    const intake = new Intake(archive, { keepsFloor: false });
    for (const digest of [first.digest, digests[0], undefined]) {
      await intake.add({ url: URL, at: Date.now(), digest, by: 'peers' });
      await intake.drain();
    }
    const versions = [...(await replica.inventory()).versions];
    expect(versions.map(({ origin }) => origin)).toEqual([...Array(100).fill('source'), 'peers', 'shelved']);
    expect(versions.every(({ urlObserved, current }) => urlObserved && !current)).toBe(true);
  });

  it('is listed in pages that keep to their limit', async () => {
    const { archive } = await storeFixture();
    const others = numbers(20).map((number) => ({ url: urlOf(`${number}`), at: 1000, body: 'other' }));
    await take(archive, [...editions(100), ...others]);
    const listed = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const { versions, next } = await versionsOf(archive, { limit: 30, cursor });
      expect(versions).toHaveLength(30);
      listed.push(...versions);
      cursor = next;
    }
    expect(listed.filter(({ url }) => url === URL)).toMatchObject(
      editions(100).map(({ at, body }, index) => ({
        sha256: sha256(body),
        firstSeenAt: new Date(at).toISOString(),
        current: index === 99,
      })),
    );
  });

  it('tells what was first served since a time at which nothing was', async () => {
    const { archive } = await storeFixture();
    await take(archive, [...editions(100), { at: 40_500, body: null }]);
    const since = async (time: number) => {
      const [row] = await archive.rows.get('url', [urlKeyOf(URL)]);
      return (await firstServedSince(archive, row!, time))?.sha256;
    };
    expect([await since(500), await since(40_700)]).toEqual(['edition 0.', 'edition 40.'].map(sha256));
  });

  it('goes back to the last right version when wrong ones are withdrawn', async () => {
    const fixture = await storeFixture();
    await take(fixture.archive, editions(100));
    const collection = await Collection.begin(fixture.archive, 1);
    await collection.withdraw(URL, (body) => /edition 9\d/.test(String(body)));
    await collection.drain();
    expect(String(await fixture.read('front.html'))).toBe('edition 89.');
  });

  it('finds an old version for a revisit, by time or by digest', async () => {
    const { archive } = await storeFixture();
    const inlet = await take(archive, editions(100));
    const originals = [{ at: 5000 }, { sha256: sha256('edition 8.') }, { at: 5500 }];
    const revisits = originals.map((of, index) => ({
      capture: captureOf({ at: 200_000 + index, body: '' }),
      of: { url: URL, ...of },
    }));
    expect(await inlet.repeat(revisits)).toEqual([true, true, false]);
    await inlet.drain();
    expect((await historyOf(archive, URL)).slice(100).map((seen) => seen.sha256)).toEqual(
      ['edition 4.', 'edition 8.'].map(sha256),
    );
  });

  it("gives an old masked page's original, and tells readers of every capture when that is lost", async () => {
    const { archive } = await storeFixture();
    const mask = { id: 'm', fits: () => true, apply: (page: Buffer) => page.subarray(1) };
    const again = [50_500, 60_500].map((at) => ({ at, body: 'edition 3.' }));
    await take(archive, [...editions(100), ...again], mask);
    const original = sha256('edition 3.');
    expect(await servedSha256(archive, { sha256: original })).toBe(original);

    await archive.record([{ type: 'original-lost', urlKey: urlKeyOf(URL), ordinal: 3 }]);
    expect(await servedSha256(archive, { sha256: original })).toBeNull();
    const { seq, text } = (await entriesAfter(archive, archive.summary.seq - 1).next()).value;
    const writes = await captureWrites(archive.rows, seq, unseal(text).entry.events);
    expect(writes.filter(({ table }) => table === 'lookup').map(({ value }) => value)).toMatchObject(
      [4000, 50_500, 60_500].map((at) => ({ at, sha256: sha256('dition 3.'), original: undefined })),
    );
  });

  it('costs no more to add to, or to read a version of, when it is ten times as long', async () => {
    const costAt = async (count: number) => {
      const fixture = await storeFixture();
      const { archive, replica } = fixture;
      await take(archive, editions(count));
      const { urlKey, digest } = (await replica.inventory()).versions.at(50)!;
      return trafficOf(archive, async () => {
        await take(archive, [{ at: 50_500, body: 'in between' }]);
        await fixture.sync({ 'front.html': 'today' });
        await fixture.read('front.html', new Date(20_000).toISOString());
        await replica.find([{ urlKey, digest }]);
        await replica.read([{ urlKey, digest, chunk: 0 }]);
      });
    };
    expect(await costAt(1000)).toBeLessThan(1.1 * (await costAt(100)));
  });
});

describe('a body that many URLs share', () => {
  async function lostByAll(count: number) {
    const fixture = await storeFixture();
    const body = 'Not found';
    await take(
      fixture.archive,
      numbers(count).map((number) => ({ url: urlOf(`${number}`), at: 1000, body })),
    );
    for (const path of await segmentsIn(fixture.home, 'content')) await rm(path);
    await fixture.reopen();
    return { fixture, body };
  }

  it('is damaged under every name, once, and under none when it is mended', async () => {
    const { fixture, body } = await lostByAll(1200);
    const ordinals = async () =>
      (await fixture.replica.damage()).map(({ ordinal }) => ordinal).sort((a, b) => a - b);
    expect(await ordinals()).toEqual(numbers(1200));
    const { seq } = fixture.archive.summary;
    await fixture.replica.check();
    expect(fixture.archive.summary.seq).toBe(seq);

    await take(fixture.archive, [{ url: urlOf('7'), at: 2000, body }]);
    expect([await ordinals(), await fixture.archive.rows.all('sharer')]).toEqual([[], []]);
    await fixture.reopen({ reindex: true });
    expect([await ordinals(), await fixture.archive.rows.all('sharer')]).toEqual([[], []]);
  });

  it('costs no more to ask for, while it is damaged, when ten times as many share it', async () => {
    const costAt = async (count: number) => {
      const { fixture } = await lostByAll(count);
      return trafficOf(fixture.archive, () => expect(fixture.read('1')).rejects.toThrow('damaged'));
    };
    expect(await costAt(1000)).toBeLessThan(1.1 * (await costAt(100)));
  });
});
