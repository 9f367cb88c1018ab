import fc from 'fast-check';
import { rm } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { REDIRECT_TYPE } from '../../src/collect/redirect.ts';
import { Report } from '../../src/collect/report.ts';
import { resourcesOf } from '../../src/node/content.ts';
import type { Mask } from '../../src/store/derivatives.ts';
import { outgoingOf } from '../../src/store/exports.ts';
import { Import } from '../../src/store/imports.ts';
import { bytesOf, damage, MIB, segmentsIn, sha256 } from '../support/disk.ts';
import { storeFixture, urlOf } from './fixture.ts';

type Fixture = Awaited<ReturnType<typeof storeFixture>>;
type Sighting = [path: string, at: number, body: string | null, mediaType?: string];

async function take(archive: Fixture['archive'], sightings: Sighting[], mask?: Mask) {
  const inlet = await Import.begin(archive, mask);
  for (const [path, at, body, mediaType = 'text/html'] of sightings) {
    const capture = { url: urlOf(path), at, mediaType, headers: ['ETag', '"v1"', 'Set-Cookie', 'secret'] };
    await (body === null
      ? inlet.delete(capture.url, at)
      : (await inlet.stage(capture, Buffer.from(body))).keep());
  }
  await inlet.drain();
  return inlet.counts;
}

async function readOut(archive: Fixture['archive'], at?: number) {
  const reading = { at, report: new Report(), signal: new AbortController().signal, onRead() {} };
  const urls = [];
  for await (const url of outgoingOf(archive, archive.rows, reading)) urls.push(url);
  const captures = urls.map(({ url, captures }) => [
    url,
    captures.map(({ at, version }) => [at, version && String(version.body() as Buffer)]),
  ]);
  return { urls, captures, failures: reading.report.failures };
}

describe('dated captures', () => {
  it('give the same history in any order, however often they come', async () => {
    const { store } = await storeFixture();
    const sighting = fc.tuple(
      fc.constantFrom('a', 'b'),
      fc.constantFrom(1000, 2000, 3000),
      fc.constantFrom('x', 'y', 'z', null),
    );
    let count = 0;
    const historyAfter = async (...imports: Sighting[][]) => {
      const archive = await store.define({ id: `au${count++}`, source: urlOf(''), open: false });
      for (const sightings of imports) await take(archive, sightings);
      return [(await readOut(archive)).captures, archive.summary.resources];
    };
    await fc.assert(
      fc.asyncProperty(fc.array(sighting, { minLength: 2, maxLength: 8 }), async (sightings) => {
        const reversed = sightings.toReversed();
        expect(await historyAfter(reversed.slice(0, 2), reversed)).toEqual(await historyAfter(sightings));
      }),
      { seed: 7, numRuns: 25 },
    );
  });

  it('serve the newest, and a page before a redirect of the same moment', async () => {
    const fixture = await storeFixture();
    const counts = await take(fixture.archive, [
      ['a', 2000, 'page'],
      ['a', 2000, '302 http://h/a\n', REDIRECT_TYPE],
      ['a', 1000, 'old'],
    ]);
    expect(counts).toEqual({ created: 1, updated: 2, deleted: 0 });
    expect([
      String(await fixture.read('a')),
      String(await fixture.read('a', '1970-01-01T00:00:01Z')),
    ]).toEqual(['page', 'old']);
    const before = await fixture.state();
    await fixture.reopen({ reindex: true });
    expect(await fixture.state()).toEqual(before);
  });

  it('take a revisit only of a body that is held', async () => {
    const fixture = await storeFixture();
    await take(fixture.archive, [['a', 1500, 'body']]);
    const inlet = await Import.begin(fixture.archive, undefined);
    const revisit = (path: string, of: object): any => ({
      capture: { url: urlOf(path), at: 5000, mediaType: '', headers: [] },
      of: { url: urlOf('a'), ...of },
    });
    expect(
      await inlet.repeat([
        revisit('b', { at: 1000 }),
        revisit('c', { sha256: sha256('body') }),
        revisit('d', { at: 3000 }),
        revisit('e', { sha256: sha256('other') }),
      ]),
    ).toEqual([true, true, false, false]);
    await inlet.drain();
    await fixture.reopen({ reindex: true });
    expect([
      fixture.archive.summary.resources,
      String(await fixture.read('b')),
      String(await fixture.read('c')),
    ]).toEqual([3, 'body', 'body']);
  });
});

describe('a masked page', () => {
  const mask: Mask = {
    id: 'm1',
    fits: (mediaType) => mediaType === 'text/html',
    apply: (page) => (page.includes('@') ? page.subarray(page.indexOf('@') + 1) : undefined),
  };
  const [page, masked] = ['North, at noon@the article', 'the article'];

  it('is read as collected, and is compared and supplied only in its masked form', async () => {
    const fixture = await storeFixture();
    await take(
      fixture.archive,
      [
        ['a', 1000, page],
        ['a', 2000, 'North, at night@the article'],
      ],
      mask,
    );
    const versions = await fixture.versions();
    expect(versions).toMatchObject([{ sha256: sha256(masked), mediaType: 'text/html; quorate-mask=m1' }]);
    expect(String((await fixture.replica.read([{ ...versions[0], chunk: 0 }]))[0])).toBe(masked);
    expect((await resourcesOf(fixture.archive, {})).resources).toMatchObject([
      { sha256: sha256(page), mediaType: 'text/html', masked: sha256(masked) },
    ]);
    const { urls, captures } = await readOut(fixture.archive);
    expect([captures, urls[0].current!.headers]).toEqual([
      [
        [
          urlOf('a'),
          [
            [1000, page],
            [2000, page],
          ],
        ],
      ],
      ['ETag', '"v1"'],
    ]);

    // With neither catalog nor journal, the records alone must not make the original a version.
    const meanwhile = async () => {
      await fixture.loseCatalog();
      for (const path of await segmentsIn(fixture.home, 'journal')) await rm(path);
    };
    await fixture.reopen({ meanwhile });
    expect([fixture.archive.summary.versions, String(await fixture.read('a'))]).toEqual([1, page]);
  });

  it('falls back on its labelled derivative when the original rots, and takes a new original', async () => {
    const fixture = await storeFixture();
    await take(fixture.archive, [['a', 1000, page]], mask);
    await damage(fixture.home, Buffer.from(page), 0);
    await fixture.replica.check();
    expect((await fixture.archive.rows.all('happening')).at(-1)![1]).toMatchObject({
      type: 'original-lost',
      count: 1,
    });
    expect([fixture.archive.summary.damagedBodies, String(await fixture.read('a'))]).toEqual([0, masked]);
    expect((await readOut(fixture.archive)).urls[0].current!.mediaType).toBe('text/html; quorate-mask=m1');
    await take(fixture.archive, [['a', 1000, page]], mask);
    await fixture.reopen({ reindex: true });
    expect(String(await fixture.read('a'))).toBe(page);
  });
});

describe('reading out', () => {
  it('gives what was served at a time', async () => {
    const fixture = await storeFixture();
    await take(fixture.archive, [
      ['a', 1000, 'one'],
      ['a', 3000, 'two'],
      ['b', 1000, 'gone'],
      ['b', 1500, null],
      ['c', 2500, 'late'],
    ]);
    expect((await readOut(fixture.archive, 2000)).captures).toEqual([[urlOf('a'), [[1000, 'one']]]]);
  });

  it("holds no more of one URL's long history than of many URLs", async () => {
    const fixture = await storeFixture();
    const editions = [3, 3, 5, 3].map((size, n) => bytesOf(`edition ${n}`, size * MIB));
    for (const edition of editions) await fixture.sync({ data: edition });
    const [{ captures }] = (await readOut(fixture.archive)).urls;
    const bodies = captures.map(({ version }) => version!.body());
    expect(bodies.filter((body) => Buffer.isBuffer(body))).toHaveLength(0);
    const read = await Promise.all(bodies.map((body) => buffer(body as AsyncIterable<Buffer>)));
    expect(read.map(sha256)).toEqual(editions.map(sha256));

    await damage(fixture.home, editions[0]);
    await expect(buffer(captures[0].version!.body() as AsyncIterable<Buffer>)).rejects.toThrow('met damage');
  });

  it('gives a repaired page the charset that it was served with', async () => {
    const fixture = await storeFixture();
    const page = bytesOf('page', 500);
    await fixture.sync({ page }, ['Content-Type', 'text/plain; charset=koi8-r']);
    await damage(fixture.home, page);
    await fixture.replica.check();
    await fixture.repair([page]);
    const [{ current }] = (await readOut(fixture.archive)).urls;
    expect(current!.headers).toEqual(['Content-Type', 'text/plain; charset=koi8-r']);
  });

  it('leaves out damage and says so, and lets no older version pass for the current one', async () => {
    const fixture = await storeFixture();
    const large = bytesOf('large', 5 * MIB);
    await fixture.sync({ a: 'the first edition', large });
    await fixture.sync({ a: 'the second edition' });
    await damage(fixture.home, Buffer.from('the second edition'));
    await damage(fixture.home, large, 4 * MIB + 1);
    const reading = () => ({
      at: undefined,
      report: new Report(),
      signal: new AbortController().signal,
      onRead() {},
    });
    const readAll = async ({ report, ...rest }: ReturnType<typeof reading>) => {
      const currents = [];
      for await (const { current } of outgoingOf(fixture.archive, fixture.archive.rows, {
        ...rest,
        report,
      })) {
        currents.push(current);
        if (current) for await (const piece of current.body()) expect(large.includes(piece)).toBe(true);
      }
      return [currents, report.failed];
    };
    await expect(readAll(reading())).rejects.toThrow('met damage');
    expect(await readAll(reading())).toEqual([[undefined, undefined], 2]);
  });
});
