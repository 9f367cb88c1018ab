// What an operator may do to a home or a depot, none of which may cost a body.
import { existsSync } from 'node:fs';
import { appendFile, cp, mkdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { init } from '../../src/node/init.ts';
import { backup, recover } from '../../src/node/recovery/kit.ts';
import { DepotError } from '../../src/store/depots/depot.ts';
import { segmentsIn } from '../support/disk.ts';
import { BODIES, newDisk, objectsIn, opened, storeWith } from './depot-suite.ts';

type Fixture = Awaited<ReturnType<typeof storeWith>>;

const SINCE = { grown: Buffer.from('in an old segment'), later: Buffer.from('in a new segment') };

/** Copies the home, collects and offloads more, and returns what puts the copy back. */
async function outgrowBackup(fixture: Fixture) {
  const folders = [fixture.options.catalogPath, fixture.options.volumePath];
  const copyAll = () => Promise.all(folders.map((path) => cp(path, `${path}.saved`, { recursive: true })));
  await fixture.reopen({ meanwhile: copyAll });
  await fixture.sync({ grown: SINCE.grown, b: null });
  await fixture.offload();
  await fixture.sync({ later: SINCE.later });
  await fixture.store.define({ id: 'added', source: 'http://source.example/', open: false });
  await fixture.offload();
  return async () => {
    for (const path of folders) await rm(path, { recursive: true }).then(() => rename(`${path}.saved`, path));
  };
}

describe('a home from an older backup', () => {
  it('takes in all that the depots have gained since', async () => {
    const shelf = await newDisk();
    const fixture = await storeWith({ shelf });
    const restore = await outgrowBackup(fixture);
    const [state, objects] = [await fixture.state(), await objectsIn(opened(shelf))];
    expect(await fixture.reopen({ meanwhile: restore })).toMatchObject({ salvaged: 0, lostEntries: 0 });
    expect(await fixture.state()).toEqual(state);
    expect(fixture.store.archive('added')).toBeDefined();
    await fixture.offload();
    expect([...(await objectsIn(opened(shelf))).keys()].sort()).toEqual([...objects.keys()].sort());
    await fixture.expectWhole({ big: BODIES.big, ...SINCE });
  });

  it.for([true, false])(
    'loses no body by collecting while the depot is away (offloads: %s)',
    async (offloads) => {
      const shelf = await newDisk();
      const fixture = await storeWith({ shelf });
      const restore = await outgrowBackup(fixture);
      await fixture.reopen({ meanwhile: () => restore().then(shelf.goAway) });
      const all = { big: BODIES.big, ...SINCE, blind: Buffer.from('while it was away') };
      await fixture.sync({ blind: all.blind });
      await shelf.comeBack();
      const failure = offloads && (await fixture.offload().catch(String));
      expect(failure).toEqual(offloads && expect.stringContaining('that this home does not know'));
      for (const reindex of [false, true]) {
        await fixture.reopen({ reindex });
        await fixture.offload();
        await fixture.expectWhole(all);
      }
    },
  );

  it('keeps to its own branch of a journal when an earlier one turns up', async () => {
    const shelf = await newDisk();
    const fixture = await storeWith({ shelf }, { sealBytes: 1 });
    const restore = await outgrowBackup(fixture);
    await fixture.reopen({ meanwhile: () => restore().then(shelf.goAway) });
    await fixture.sync({ blind: 'while it was away' });
    await shelf.comeBack();
    for (const reindex of [false, true]) {
      await fixture.reopen({ reindex });
      const { versions } = await fixture.replica.inventory();
      expect(new Set(Array.from(versions, ({ ordinal }) => ordinal)).size).toBe(7);
      expect(await fixture.replica.forged([...versions])).toEqual([]);
      await fixture.expectWhole({ ...SINCE, blind: Buffer.from('while it was away') });
    }
  });

  it('keeps to its own branch when the other is longer, and has lost an entry', async () => {
    const shelf = await newDisk();
    const fixture = await storeWith({ shelf }, { sealBytes: 1 });
    const restore = await outgrowBackup(fixture);
    await fixture.archive.redefine(() => ({ title: 'to be lost' }));
    const grant = { proved: [[4, 4]], inherited: [] };
    await fixture.archive.record([{ type: 'grant', peer: 'peer', grant }]);
    await fixture.offload();
    const depot = opened(shelf);
    for (const [key, bytes] of await objectsIn(depot))
      if (bytes.includes('to be lost')) await depot.remove(key);

    await fixture.reopen({ meanwhile: () => restore().then(shelf.goAway) });
    // It gets the ordinal that the other branch's grant names.
    await fixture.sync({ blind: 'while it was away' });
    await shelf.comeBack();
    for (const reindex of [false, true]) {
      await fixture.reopen({ reindex });
      expect(fixture.archive.summary.ledger.peers).toEqual([]);
    }
  });

  it('completes a stale segment, as a second pass of rsync leaves it', async () => {
    const fixture = await storeWith({ shelf: await newDisk() });
    const paths = await segmentsIn(fixture.home, 'content');
    const stale = await Promise.all(paths.map((path) => readFile(path)));
    await fixture.sync(SINCE);
    await fixture.offload();
    await fixture.reopen({ meanwhile: () => Promise.all(paths.map((path, n) => writeFile(path, stale[n]))) });
    await fixture.offload();
    await fixture.expectWhole({ ...BODIES, ...SINCE });
  });
});

describe('a segment is not its own copy', () => {
  it.for(['the volume', "an AU's folder"])('when %s is a link into the depot', async (what) => {
    const shelf = await newDisk();
    const fixture = await storeWith({ shelf });
    await fixture.store.volume.requireReadable();
    const { folder } = fixture.archive.segments;
    const [from, to] =
      what === 'the volume'
        ? [fixture.options.volumePath, shelf.path]
        : [folder, join(shelf.path, basename(folder))];
    await fixture.reopen({
      async meanwhile() {
        await mkdir(to, { recursive: true });
        await cp(from, to, { recursive: true });
        await rm(from, { recursive: true });
        await symlink(to, from);
      },
    });
    const failure = await fixture.offload().catch(String);
    await fixture.expectWhole();
    expect(failure).toContain('are the same file');
  });
});

it('moves a journal on from a disk that has filled up', async () => {
  const [first, second] = [await newDisk(), await newDisk()];
  const fixture = await storeWith({ first, second });
  await fixture.offload();
  const [full, next] = fixture.store.volume.depots.all;
  vi.spyOn(full, 'freeBytes').mockResolvedValue(0);
  vi.spyOn(full, 'put').mockRejectedValue(new DepotError('No space.', 'Make room.'));
  // As after a crash, the shorter copy stays behind.
  vi.spyOn(full, 'remove').mockResolvedValueOnce();
  await fixture.sync(SINCE);
  expect(await fixture.offload()).toMatchObject({ segments: 1, journals: 1 });
  expect((await objectsIn(next)).size).toBe(2);
  const opening = await fixture.reopen({
    meanwhile: () => Promise.all([fixture.loseHomeVolume(), fixture.loseCatalog()]),
  });
  expect(opening).toMatchObject({ salvaged: 0, lostEntries: 0 });
  await fixture.expectWhole({ ...BODIES, ...SINCE });
});

it('does not take an empty mount point for a new depot when its records cannot be read', async () => {
  const shelf = await newDisk();
  const fixture = await storeWith({ shelf });
  await shelf.goAway();
  const records = join(fixture.home, 'depots');
  await rm(records, { recursive: true }).then(() => writeFile(records, ''));
  await expect(fixture.store.volume.requireReadable()).rejects.toThrow('unavailable');
  expect(existsSync(join(shelf.path, 'quorate-depot'))).toBe(false);
});

it.for([undefined, 'a passphrase'])(
  "puts a bucket's secret key only in an encrypted kit: %s",
  async (passphrase) => {
    const { path } = await newDisk();
    const [home, again, file] = ['home', 'again', 'kit'].map((name) => join(path, name));
    await init({ home, name: 'north' });
    const s3 = '{ endpoint: "http://127.0.0.1:9", bucket: b, accessKeyId: id, secretFile: s3-secret }';
    await appendFile(join(home, 'config.yaml'), `\ndepots: { name: cold, s3: ${s3} }\n`);
    await writeFile(join(home, 's3-secret'), 'hunter2');
    await backup({ home, file, passphrase });
    await recover({ home: again, file, passphrase });
    expect(existsSync(join(again, 's3-secret'))).toBe(passphrase !== undefined);
  },
);
