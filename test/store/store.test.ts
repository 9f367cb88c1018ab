import {
  appendFile,
  cp,
  open,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  truncate,
  writeFile,
} from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Collection } from '../../src/store/collection.ts';
import { unseal } from '../../src/store/journal.ts';
import {
  bytesOf,
  copiesOf,
  damage,
  flipBit,
  MIB,
  readWithWarcio,
  segmentsIn,
  sha256,
} from '../support/disk.ts';
import { storeFixture, urlOf } from './fixture.ts';

const [one, two, three] = [bytesOf('one', 301), bytesOf('two', 302), bytesOf('three', 303)];
const large = bytesOf('large', 9 * MIB);
const GRANT = { type: 'grant', peer: 'peer', grant: { proved: [[0, 1]], inherited: [] } } as const;

describe('segments', () => {
  it('hold identical bytes once, and a revisit for each other sighting', async () => {
    const { sync, read, home } = await storeFixture();
    await sync({ a: one, b: one, big: large });
    await sync({ a: two, moved: large });
    expect(await sync({ a: one, b: one })).toEqual({ created: 0, updated: 1, deleted: 0 });
    const types = (await readWithWarcio(home)).filter(({ url }) => url).map(({ type }) => type);
    expect(types.sort()).toEqual(['response', 'response', 'response', 'revisit', 'revisit', 'revisit']);
    expect([await read('a'), await read('b'), sha256(await read('moved'))]).toEqual([
      one,
      one,
      sha256(large),
    ]);
  });

  it('keep fresh bytes when the stored copy of them has rotted unnoticed', async () => {
    const { sync, read, home } = await storeFixture();
    await sync({ a: one });
    await damage(home, one);
    await sync({ b: one });
    expect([await read('a'), await read('b')]).toEqual([one, one]);
  });

  it('never hold cookies or credentials', async () => {
    const { sync, home } = await storeFixture();
    await sync({ a: one, big: large }, [
      'Set-Cookie',
      'secret',
      'X-Session',
      'secret',
      'ETag',
      '"kept"\r\nWARC-Type: forged',
    ]);
    for (const path of await segmentsIn(home)) expect((await readFile(path)).includes('secret')).toBe(false);
    expect(await readFile((await segmentsIn(home, 'content'))[0], 'latin1')).toContain(
      'ETag: "kept"  WARC-Type: forged\r\n',
    );
  });

  it('are sealed read-only when full', async () => {
    const { sync, home } = await storeFixture({ sealBytes: 10_000 });
    await sync({ a: bytesOf('a', 20_000) });
    await sync({ b: two });
    const modes = await Promise.all(
      (await segmentsIn(home, 'content')).map(async (path) => (await stat(path)).mode & 0o777),
    );
    expect(modes).toEqual([0o400, 0o600]);
  });

  it('keep nothing of a stream that fails', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const before = await readWithWarcio(fixture.home);
    const failing = async function* () {
      yield large;
      throw new Error('cut off');
    };
    const capture = { url: urlOf('b'), headers: [], mediaType: 'text/plain' };
    await expect(new Collection(fixture.archive, 1, 1).stage(capture, failing())).rejects.toThrow('cut off');
    expect(await readWithWarcio(fixture.home)).toEqual(before);
  });

  it('lose a torn tail at the next start', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const before = await readWithWarcio(fixture.home);
    const tear = async () =>
      Promise.all(
        (await segmentsIn(fixture.home)).map((path) => appendFile(path, 'WARC/1.1\r\nQuorate-Check')),
      );
    await fixture.reopen({ meanwhile: tear });
    expect(await readWithWarcio(fixture.home)).toEqual(before);
  });

  it('take nothing of a commit that the disk refuses', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const file = await open((await segmentsIn(fixture.home))[0]);
    const handles = Object.getPrototypeOf(file);
    await file.close();
    const collection = await Collection.begin(fixture.archive, 1);
    const before = [await fixture.state(), await readWithWarcio(fixture.home)];
    // The body's sync succeeds, and the journal's does not.
    const spy = vi
      .spyOn(handles, 'datasync')
      .mockResolvedValueOnce(undefined)
      .mockRejectedValueOnce(new Error('ENOSPC: no space left on device'));
    onTestFinished(() => spy.mockRestore());
    await (await collection.stage({ url: urlOf('b'), headers: [], mediaType: 'text/plain' }, two)).keep();
    await expect(collection.drain()).rejects.toThrow('no space left');
    expect([await fixture.state(), await readWithWarcio(fixture.home)]).toEqual(before);
    expect(await fixture.sync({ b: two })).toMatchObject({ created: 1 });
  });
});

describe('the journal', () => {
  it('is a signed chain', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const entries = (await fixture.archive.rows.all('entry')).map(([, text]) => unseal(text));
    expect(entries.map(({ entry }) => entry.previous)).toEqual([
      '',
      ...entries.slice(0, -1).map(({ hash }) => hash),
    ]);
    expect(entries.map(({ signature }) => signature)).toEqual(entries.map(({ hash }) => `signed ${hash}`));
  });

  it('is written again from the catalog before a reindex', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one, b: two });
    await fixture.sync({ a: null });
    await fixture.archive.record([GRANT]);
    const before = await fixture.state();
    const [journal] = await segmentsIn(fixture.home, 'journal');
    await flipBit(journal, (await stat(journal)).size - 200);
    expect(await fixture.reopen({ reindex: true })).toMatchObject({ restoredEntries: 1, lostEntries: 0 });
    await rm(journal);
    await fixture.reopen({ reindex: true });
    expect(await fixture.state()).toEqual(before);
  });

  it('can be lost along with the catalog, and the bodies still come back, closed', async () => {
    const fixture = await storeFixture();
    await fixture.store.define({ id: 'au', source: urlOf('list.xml'), open: true });
    await fixture.sync({ a: one, twin: one, big: large });
    await fixture.sync({ a: two });
    const [journal] = await segmentsIn(fixture.home, 'journal');
    const lose = () => Promise.all([fixture.loseCatalog(), rm(journal)]);
    expect(await fixture.reopen({ meanwhile: lose })).toMatchObject({ salvaged: 4 });
    expect(fixture.archive.summary).toMatchObject({ source: urlOf('list.xml'), open: false, resources: 3 });
    expect([await fixture.read('a'), await fixture.read('twin'), sha256(await fixture.read('big'))]).toEqual([
      two,
      one,
      sha256(large),
    ]);
  });
});

describe('the catalog', () => {
  it('is rebuilt the same from any history', async () => {
    const fixture = await storeFixture({ sealBytes: 4000 });
    const change = fc.dictionary(
      fc.constantFrom('a', 'b', 'c', 'd'),
      fc.constantFrom<Buffer | string | null>(one, two, three, '', null),
    );
    for (const history of fc.sample(fc.array(change, { maxLength: 4 }), { seed: 1, numRuns: 6 })) {
      for (const changes of history) await fixture.sync(changes);
      const before = await fixture.state();
      await fixture.reopen({ meanwhile: fixture.loseCatalog });
      expect(await fixture.state()).toEqual(before);
    }
    expect(fixture.archive.summary.versions).toBeGreaterThan(8);
  });

  it('catches up when it is behind the segments', async () => {
    const fixture = await storeFixture();
    const { catalogPath } = fixture.options;
    await fixture.sync({ a: one });
    await fixture.reopen({ meanwhile: () => cp(catalogPath, `${catalogPath}.copy`, { recursive: true }) });
    await fixture.sync({ a: null, b: two });
    const before = await fixture.state();
    await fixture.reopen({
      meanwhile: () => fixture.loseCatalog().then(() => rename(`${catalogPath}.copy`, catalogPath)),
    });
    expect(await fixture.state()).toEqual(before);
  });

  it('is rebuilt when its files are rotten, or commits are missing from its middle', async () => {
    const fixture = await storeFixture();
    const { catalogPath } = fixture.options;
    await fixture.sync({ a: one, b: two });
    const before = await fixture.state();
    const rot = async () =>
      writeFile(
        join(
          catalogPath,
          (await readdir(catalogPath)).find((name) => name.startsWith('MANIFEST'))!,
        ),
        'rot',
      );
    expect((await fixture.reopen({ meanwhile: rot })).corruption).toBeDefined();
    expect(await fixture.state()).toEqual(before);
    await fixture.archive.rows.write([{ table: 'entryPlace', key: '000000000002', value: undefined }]);
    expect((await fixture.reopen()).corruption).toContain('commits are missing');
    expect(await fixture.state()).toEqual(before);
  });

  it('is rebuilt when another version wrote it', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one, b: two });
    const before = await fixture.state();
    const foreign = { ...fixture.archive.summary, layout: 0, ledger: {}, resources: 99 };
    await fixture.archive.rows.write([{ table: 'summary', key: '', value: foreign }]);
    expect((await fixture.reopen()).corruption).toBeUndefined();
    expect(fixture.archive.summary).toMatchObject({ resources: 2, ledger: { peers: [] } });
    expect(await fixture.state()).toEqual(before);
  });

  it('does not take a WARC stored as a body for its own records, even behind a rotten header', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const [segment] = await segmentsIn(fixture.home, 'content');
    const other = await storeFixture();
    await other.sync({ intruder: two });
    const warc = Buffer.concat([
      await readFile(segment),
      await readFile((await segmentsIn(other.home, 'content'))[0]),
    ]);
    const { size } = await stat(segment);
    await fixture.sync({ 'archive.warc': warc, c: three });
    await flipBit(segment, size + 100);
    expect(await fixture.reopen({ meanwhile: fixture.loseCatalog })).toMatchObject({
      salvaged: 0,
      rottenStretches: 1,
    });
    expect(fixture.archive.summary.resources).toBe(3);
    expect([await fixture.read('archive.warc'), await fixture.read('c')]).toEqual([warc, three]);
  });
});

describe('rot', () => {
  it('in any byte is found or harmless, never gives wrong bytes, and is mended for good', async () => {
    const bodies = { a: one, b: two, c: three };
    const spot = fc.record({ file: fc.nat(1), evenly: fc.nat(9999), reindexFirst: fc.boolean() });
    for (const { file, evenly, reindexFirst } of fc.sample(fc.noBias(spot), { seed: 2, numRuns: 30 })) {
      const fixture = await storeFixture();
      await fixture.sync(bodies);
      await fixture.archive.record([GRANT]);
      const before = await fixture.state();
      const path = (await segmentsIn(fixture.home))[file];
      await flipBit(path, Math.floor((evenly / 10_000) * (await stat(path)).size));
      if (reindexFirst) await fixture.reopen({ reindex: true });
      for (const [name, body] of Object.entries(bodies))
        expect(await fixture.read(name).catch(() => body)).toEqual(body);
      await fixture.replica.check();
      await fixture.repair(Object.values(bodies));
      await fixture.reopen({ meanwhile: fixture.loseCatalog });
      expect(await fixture.state()).toEqual(before);
      for (const [name, body] of Object.entries(bodies)) expect(await fixture.read(name)).toEqual(body);
      await fixture.store.close();
    }
  });

  it('in the header of a repair does not send a reindex back to the record that it replaced', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one, b: two });
    await damage(fixture.home, one);
    await fixture.replica.check();
    await fixture.repair([one]);
    const [{ path, offset }] = await copiesOf(fixture.home, one);
    await flipBit(path, offset - 50);
    await fixture.reopen({ reindex: true });
    expect(await fixture.read('a')).toEqual(one);
  });

  it("in the header of a masked page's original, which no peer has, costs nothing", async () => {
    const fixture = await storeFixture();
    const mask = { id: 'stamp', fits: () => true, apply: () => two };
    const collection = await Collection.begin(fixture.archive, 1, mask);
    await (await collection.stage({ url: urlOf('a'), headers: [], mediaType: 'text/html' }, one)).keep();
    await collection.drain();
    const [{ path, offset }] = await copiesOf(fixture.home, one);
    await flipBit(path, offset - 50);
    await fixture.reopen({ reindex: true });
    await fixture.replica.check();
    expect(await fixture.read('a')).toEqual(one);
  });

  it('in the headers of neighbours costs a reindex none of them', async () => {
    const fixture = await storeFixture();
    const bodies = { a: one, b: two, c: three };
    await fixture.sync(bodies);
    for (const body of Object.values(bodies))
      for (const { path, offset } of await copiesOf(fixture.home, body)) await flipBit(path, offset - 50);
    await fixture.reopen({ reindex: true });
    for (const [name, body] of Object.entries(bodies)) expect(await fixture.read(name)).toEqual(body);
  });

  it('that cuts a segment short leaves its good chunks in use, and the repair outlives reindexes', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ big: large });
    await truncate((await copiesOf(fixture.home, large))[0].path, 5 * MIB);
    await fixture.reopen({ reindex: true });
    expect(await fixture.replica.damage()).toMatchObject([{ chunks: [1, 2] }]);
    await fixture.repair([large]);
    await fixture.reopen({ reindex: true });
    await fixture.reopen({ reindex: true });
    expect(sha256(await fixture.read('big'))).toBe(sha256(large));
  });

  it('as a bad sector costs a reindex only the records in it', async () => {
    const fixture = await storeFixture();
    const middle = bytesOf('middle', 40_000);
    await fixture.sync({ a: one, middle, c: three });
    const [{ path, offset }] = await copiesOf(fixture.home, middle);
    const { size } = await stat(path);
    const file = await open(path);
    const handles = Object.getPrototypeOf(file);
    await file.close();
    const { read } = handles;
    handles.read = async function (this: any, ...args: any[]) {
      const [, , length, position] = args;
      const isBad =
        (await this.stat()).size === size &&
        position <= offset + 20_000 &&
        position + length > offset + 20_000;
      return isBad
        ? Promise.reject(Object.assign(new Error('i/o error'), { code: 'EIO' }))
        : read.apply(this, args);
    };
    onTestFinished(() => {
      handles.read = read;
    });
    await fixture.reopen({ reindex: true });
    expect([await fixture.read('a'), await fixture.read('c')]).toEqual([one, three]);
    expect((await stat(path)).size).toBe(size);
  });

  it('is not mended by bytes that fail the digest', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one, big: large });
    await Promise.all([damage(fixture.home, one), damage(fixture.home, large)]);
    await fixture.replica.check();
    await fixture.repair([bytesOf('wrong', one.length), bytesOf('wrong', large.length)]);
    expect(await fixture.replica.damage()).toHaveLength(2);
  });
});

describe('the volume', () => {
  it('is unavailable, not lost, without its marker', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const { volumePath } = fixture.options;
    await fixture.reopen({ meanwhile: () => rename(volumePath, `${volumePath}.away`) });
    expect(await fixture.replica.available()).toBe(false);
    await expect(fixture.read('a')).rejects.toThrow('unavailable');
    await expect(fixture.sync({ b: two })).rejects.toThrow('unavailable');
    await fixture.reopen({ meanwhile: () => rename(`${volumePath}.away`, volumePath) });
    expect([await fixture.replica.damage(), await fixture.read('a')]).toEqual([[], one]);
  });

  it('takes repairs but no collection below its floor', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    fixture.options.minFreeBytes = 2 ** 60;
    await fixture.reopen();
    await expect(fixture.sync({ b: two })).rejects.toThrow('below the floor');
    await damage(fixture.home, one);
    await fixture.replica.check();
    await fixture.repair([one]);
    expect(await fixture.read('a')).toEqual(one);
  });

  it('is not written to by a vote that outlives a purge', async () => {
    const fixture = await storeFixture();
    await fixture.sync({ a: one });
    const { replica, archive } = fixture;
    await fixture.store.purge(archive);
    await expect(replica.record([GRANT])).rejects.toThrow('closed');
    await fixture.reopen();
    expect([fixture.store.archives(), await segmentsIn(fixture.home)]).toEqual([[], []]);
  });
});
