// What every kind of depot must do, alone and under a store.
import { cp, mkdir, mkdtemp, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { gathered } from '../../src/cli/commands.ts';
import type { Depot } from '../../src/store/depots/depot.ts';
import { DiskDepot } from '../../src/store/depots/disk.ts';
import { StoredReplica } from '../../src/store/replica.ts';
import { Volume } from '../../src/store/volume.ts';
import { bytesOf, damage, MIB, segmentsIn, sha256 } from '../support/disk.ts';
import { storeFixture } from './fixture.ts';

export interface Place {
  open(name?: string): Depot;
  goAway(): Promise<unknown>;
  comeBack(): Promise<unknown>;
}

export const BODIES = {
  a: bytesOf('a', 301),
  b: bytesOf('b', 302),
  empty: Buffer.alloc(0),
  big: bytesOf('big', 9 * MIB),
};
const OUTAGE = { kind: 'unavailable' };

export async function newDisk() {
  const root = await mkdtemp(join(tmpdir(), 'quorate-depot-'));
  onTestFinished(() => rm(root, { recursive: true }));
  const [path, away] = [join(root, 'mount'), join(root, 'away')];
  await mkdir(path);
  return {
    path,
    open: (name = 'disk') => new DiskDepot(name, path),
    goAway: () => rename(path, away).then(() => mkdir(path)),
    comeBack: () => rmdir(path).then(() => rename(away, path)),
  };
}

export function put(depot: Depot, key: string, bytes: Buffer) {
  return depot.put(key, bytes.length, async (offset, length) => bytes.subarray(offset, offset + length));
}

export async function objectsIn(depot: Depot, kind = '') {
  const objects = new Map<string, Buffer>();
  for await (const { key, size } of depot.list())
    if (key.includes(`/${kind}`)) objects.set(key, (await depot.read(key, 0, size))!);
  return objects;
}

/** Flips a bit of a body where a depot has it. */
export async function rot(depot: Depot, body: Buffer, at = body.length >> 1) {
  const [key, bytes] = [...(await objectsIn(depot))].find(([, held]) => held.includes(body.subarray(0, 64)))!;
  bytes[bytes.indexOf(body.subarray(0, 64)) + at] ^= 1;
  await put(depot, key, bytes);
}

export function opened(place: Place) {
  const depot = place.open();
  onTestFinished(() => depot.close());
  return depot;
}

/** A store with `BODIES` in it, and depots at `places`. The object can be changed before the store is opened again. */
export async function storeWith(
  places: Record<string, Place>,
  { owner = 'node', ...settings }: Record<string, unknown> = {},
) {
  const fixture = await storeFixture(settings, (home) => ({
    all: Object.entries(places).map(([name, place]) => place.open(name)),
    owner: String(owner),
    records: join(home, 'depots'),
  }));
  await fixture.sync(BODIES);
  return Object.assign(fixture, {
    offload: (changedBefore = Infinity) => fixture.store.offloader.round({ changedBefore }),
    async damaged() {
      await fixture.replica.check();
      return (await fixture.replica.damage()).map(({ chunks }) => chunks);
    },
    async expectWhole(bodies: Record<string, Buffer> = BODIES) {
      for (const [path, body] of Object.entries(bodies))
        expect(sha256(await fixture.read(path))).toBe(sha256(body));
      await fixture.replica.check();
      expect(await fixture.replica.damage()).toEqual([]);
    },
    async loseHomeVolume() {
      await rm(fixture.options.volumePath, { recursive: true });
      await Volume.create(fixture.options.volumePath);
    },
  });
}

export function depotSuite(newPlace: () => Promise<Place>) {
  describe('a depot', () => {
    it('gives back any range of what it took, and tells a short object from an absent one', async () => {
      const depot = opened(await newPlace());
      const bytes = bytesOf('object', 17 * MIB);
      await put(depot, 'au/one', Buffer.from('replaced'));
      await put(depot, 'au/one', bytes);
      await put(depot, 'au/none', Buffer.alloc(0));
      for (const [offset, length] of [
        [0, 1],
        [16 * MIB - 5, 10],
        [17 * MIB - 3, 10],
        [17 * MIB, 10],
        [7, 0],
      ])
        expect(await depot.read('au/one', offset, length)).toEqual(bytes.subarray(offset, offset + length));
      expect(await depot.read('au/none', 0, 10)).toHaveLength(0);
      expect([await depot.size('au/one'), await depot.size('au/none')]).toEqual([17 * MIB, 0]);
      await depot.remove('au/one');
      await depot.remove('au/one');
      expect([await depot.size('au/one'), await depot.read('au/one', 0, 1)]).toEqual([undefined, undefined]);
    });

    it('lists a folder apart from one whose name starts alike', async () => {
      const depot = opened(await newPlace());
      for (const key of ['au/x', 'au/y', 'au2/z', 'top']) await put(depot, key, Buffer.from(key));
      const listed = async (folder?: string) =>
        (await gathered(depot.list(folder))).map(({ key, size }) => `${key} ${size}`).sort();
      expect(await listed('au')).toEqual(['au/x 4', 'au/y 4']);
      expect(await listed()).toEqual(['au/x 4', 'au/y 4', 'au2/z 5']);
      expect(await listed('other')).toEqual([]);
    });

    it('keeps what a key had when a write is cut short', async () => {
      const depot = opened(await newPlace());
      await put(depot, 'au/one', Buffer.from('old'));
      const supply = async (offset: number, length: number) =>
        offset > 0 ? Promise.reject(new Error('cut')) : Buffer.alloc(length);
      await expect(depot.put('au/one', 17 * MIB, supply)).rejects.toThrow('cut');
      expect([...(await objectsIn(depot))]).toEqual([['au/one', Buffer.from('old')]]);
    });
  });

  describe('a store with a depot', () => {
    it('moves full segments at once and the rest when they are due, and proves the same from there', async () => {
      const cold = await newPlace();
      const fixture = await storeWith({ cold }, { sealBytes: 8 * MIB });
      await fixture.offload();
      const many = Object.fromEntries(
        Array.from({ length: 300 }, (_, n) => [`s${n}`, bytesOf(`s${n}`, 500)]),
      );
      await fixture.sync({ full: bytesOf('full', 8 * MIB) });
      await fixture.sync(many);
      const tag = async () =>
        (await fixture.replica.prove('ab', {})).tag(
          { level: 'branch', tree: 'current', prefix: '' },
          'x',
          'y',
        );
      const before = await tag();
      expect(await fixture.offload(-Infinity)).toMatchObject({ segments: 1 });
      expect(await fixture.offload()).toMatchObject({ segments: 1 });
      expect(await segmentsIn(fixture.home, 'content')).toEqual([]);

      await fixture.reopen();
      await fixture.store.volume.isAvailable();
      const read = vi.spyOn(fixture.store.volume.depots.all[0], 'read');
      expect(await tag()).toBe(before);
      expect(read.mock.calls.length).toBeLessThan(10);
      await fixture.sync({ again: BODIES.a });
      await fixture.expectWhole({ ...BODIES, again: BODIES.a, s7: many.s7 });
    });

    it('keeps a segment whose copy does not read back the same', async () => {
      const cold = await newPlace();
      const fixture = await storeWith({ cold });
      const depot = fixture.store.volume.depots.all[0];
      const honest = depot.put.bind(depot);
      vi.spyOn(depot, 'put').mockImplementation((key, length, supply) =>
        honest(key, length, key.includes('/content') ? async (_, bytes) => Buffer.alloc(bytes) : supply),
      );
      const segments = await segmentsIn(fixture.home);
      await expect(fixture.offload()).rejects.toThrow('gave back other bytes');
      expect(await segmentsIn(fixture.home)).toEqual(segments);
      expect((await objectsIn(depot, 'content')).size).toBe(0);
      await fixture.expectWhole();
    });

    it('finds rot, a cut object and a lost one, and takes their repair', async () => {
      const cold = await newPlace();
      const [fixture, depot] = [await storeWith({ cold }), opened(cold)];
      const mend = async () => {
        await fixture.repair(Object.values(BODIES));
        await fixture.offload();
        await fixture.expectWhole();
      };
      await fixture.offload();
      const first = await objectsIn(depot, 'content');
      await rot(depot, BODIES.big, 5 * MIB);
      await expect(fixture.read('big')).rejects.toThrow('damaged');
      expect(await fixture.damaged()).toEqual([[1]]);
      await mend();

      const [key, bytes] = [...(await objectsIn(depot, 'content'))].find(([name]) => !first.has(name))!;
      await put(depot, key, bytes.subarray(0, 5 * MIB));
      expect(await fixture.damaged()).toEqual([[1, 2]]);
      await mend();

      for (const name of (await objectsIn(depot, 'content')).keys()) await depot.remove(name);
      expect(await fixture.damaged()).toHaveLength(4);
      await mend();
    });

    it('takes an outage for no loss, and goes on collecting', async () => {
      const cold = await newPlace();
      const fixture = await storeWith({ cold });
      await fixture.offload();
      await fixture.expectWhole();
      await cold.goAway();
      for (const isRestarted of [false, true]) {
        if (isRestarted) await fixture.reopen();
        await expect(fixture.read('a')).rejects.toMatchObject(OUTAGE);
        await expect(fixture.replica.check()).rejects.toMatchObject(OUTAGE);
        await expect(fixture.replica.prove('ab', {})).rejects.toMatchObject(OUTAGE);
        expect(await fixture.replica.available()).toBe(false);
        await fixture.sync({ fresh: `fresh ${isRestarted}` });
        await expect(fixture.offload()).rejects.toMatchObject(OUTAGE);
        expect(await fixture.replica.damage()).toEqual([]);
      }

      // Nor does a rebuild judge the half of the AU that it can see, however often the node starts.
      for (const meanwhile of [fixture.loseCatalog, undefined]) {
        await fixture.reopen({ meanwhile });
        await expect(fixture.read('a')).rejects.toMatchObject(OUTAGE);
        await expect(fixture.replica.check()).rejects.toMatchObject(OUTAGE);
        expect([await fixture.replica.available(), await fixture.store.volume.isBack()]).toEqual([
          false,
          false,
        ]);
        expect(await fixture.replica.damage()).toEqual([]);
      }
      await cold.comeBack();
      await vi.waitFor(async () => expect(await fixture.store.volume.isBack()).toBe(true), 30_000);
      await fixture.reopen();
      expect(fixture.store.foundAtOpening).toEqual([]);
      await fixture.expectWhole({ ...BODIES, fresh: Buffer.from('fresh true') });
    });

    it('waits with an empty home volume, since the depot that is away may have any AU', async () => {
      const cold = await newPlace();
      const fixture = await storeWith({ cold });
      await fixture.offload();
      await fixture.reopen({
        meanwhile: () => Promise.all([fixture.loseHomeVolume(), fixture.loseCatalog(), cold.goAway()]),
      });
      await expect(fixture.store.volume.requireAvailable()).rejects.toThrow('The depot cold');
      expect(await fixture.store.volume.isBack()).toBe(false);
      await cold.comeBack();
      await vi.waitFor(async () => expect(await fixture.store.volume.isBack()).toBe(true), 30_000);
    });

    it.for(['and the catalog', 'alone'])(
      'comes back from the depot when the home volume is lost %s',
      async (what) => {
        const fixture = await storeWith({ cold: await newPlace() });
        await fixture.offload();
        await fixture.sync({ a: 'second', b: null, twin: BODIES.big });
        await fixture.offload();
        const state = await fixture.state();
        const opening = await fixture.reopen({
          meanwhile: () => Promise.all([fixture.loseHomeVolume(), what !== 'alone' && fixture.loseCatalog()]),
        });
        expect(opening).toMatchObject({ salvaged: 0, lostEntries: 0, rottenStretches: 0 });
        expect(await fixture.state()).toEqual(state);
        await fixture.sync({ c: 'later' });
        await fixture.reopen({ reindex: true });
        await fixture.expectWhole({ a: Buffer.from('second'), twin: BODIES.big, c: Buffer.from('later') });
      },
    );

    it('misses a depot that has left the settings, until the operator gives it up', async () => {
      const places: Record<string, Place> = { cold: await newPlace() };
      const fixture = await storeWith(places);
      await fixture.offload();
      delete places.cold;
      await fixture.reopen();
      await expect(fixture.damaged()).rejects.toThrow('The depot cold is no longer in config.yaml.');
      expect(await fixture.replica.available()).toBe(false);
      await rm(join(fixture.home, 'depots', 'cold'));
      expect(await fixture.damaged()).toHaveLength(4);
    });

    it("writes nothing to another node's depot, with its marker or without", async () => {
      const cold = await newPlace();
      await (await storeWith({ cold })).offload();
      const depot = opened(cold);
      const keys = [...(await objectsIn(depot)).keys()];
      const places: Record<string, Place> = {};
      const other = await storeWith(places, { owner: 'other' });
      places.cold = cold;
      await other.reopen();
      await expect(other.offload()).rejects.toThrow('is that of another node');
      await depot.remove('quorate-depot');
      await expect(other.offload()).rejects.toThrow('no marker says whose');
      expect([...(await objectsIn(depot)).keys()]).toEqual(keys);
    });

    it('sets aside a copy that the home volume would otherwise overwrite with worse', async () => {
      const cold = await newPlace();
      const fixture = await storeWith({ cold });
      const { volumePath } = fixture.options;
      await cp(volumePath, `${fixture.home}/saved`, { recursive: true });
      await fixture.offload();
      await fixture.reopen({
        async meanwhile() {
          await rm(volumePath, { recursive: true });
          await rename(`${fixture.home}/saved`, volumePath);
          await damage(fixture.home, BODIES.a);
        },
      });
      await fixture.offload();
      const kept = [...(await objectsIn(opened(cold)))].filter(([, bytes]) => bytes.includes(BODIES.a));
      expect(kept.map(([key]) => key)).toEqual([expect.stringMatching(/\.warc\.replaced-\d+$/)]);
    });

    it("mends a journal's copy that has rotted", async () => {
      const cold = await newPlace();
      const [fixture, depot] = [await storeWith({ cold }), opened(cold)];
      await fixture.offload();
      const [path] = await segmentsIn(fixture.home, 'journal');
      const journal = await readFile(path);
      await rot(depot, journal);
      await fixture.store.offloader.round({ changedBefore: Infinity, isThorough: true });
      const key = `${basename(fixture.archive.segments.folder)}/${basename(path)}`;
      expect(await depot.read(key, 0, journal.length)).toEqual(journal);
    });

    it('finishes a purge that was cut short, so that no part of the AU comes back', async () => {
      const cold = await newPlace();
      const fixture = await storeWith({ cold });
      const kept = await fixture.store.define({ id: 'kept', source: 'http://source.example/', open: false });
      await fixture.offload();
      vi.spyOn(fixture.store.volume.depots.all[0], 'erase').mockRejectedValue(new Error('cut'));
      await expect(fixture.store.purge(fixture.archive)).rejects.toThrow('cut');
      await fixture.reopen({ meanwhile: cold.goAway });
      await fixture.store.volume.requireWithinReach(fixture.store.archive('kept')!);
      await fixture.reopen({ meanwhile: () => Promise.all([cold.comeBack(), fixture.loseCatalog()]) });
      expect(fixture.store.archives().map((archive) => new StoredReplica(archive).au)).toEqual(['kept']);
      const keys = [...(await objectsIn(opened(cold))).keys()];
      expect(keys).toEqual([expect.stringContaining(`${basename(kept.segments.folder)}/journal`)]);
    });
  });
}
