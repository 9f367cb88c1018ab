// Real stores and keepers, with calls in place of the network. test/extended/recovery.test.ts has whole nodes.
import { generateKeyPairSync } from 'node:crypto';
import { appendFile, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { NO_GRANT } from '../../src/audit/grants.ts';
import { grantOf } from '../../src/audit/ledger.ts';
import { includes } from '../../src/audit/ranges.ts';
import { Membership } from '../../src/network/membership.ts';
import { AuTurns } from '../../src/node/au-turns.ts';
import { Home } from '../../src/node/home.ts';
import { init, readKey } from '../../src/node/init.ts';
import { JournalSender } from '../../src/node/recovery/journal-sender.ts';
import { Keeper } from '../../src/node/recovery/keeper.ts';
import { backup, recover } from '../../src/node/recovery/kit.ts';
import { Parts } from '../../src/node/recovery/parts.ts';
import { Recovery } from '../../src/node/recovery/recovery.ts';
import { openSoftState } from '../../src/node/soft-state.ts';
import { Obstacles } from '../../src/node/status/obstacles.ts';
import type { Archive } from '../../src/store/archive.ts';
import { Collection } from '../../src/store/collection.ts';
import { entriesAfter, layDownJournal } from '../../src/store/journal-files.ts';
import { mergeJournal } from '../../src/store/journal-merge.ts';
import { folderNameOf } from '../../src/store/names.ts';
import { seqKey } from '../../src/store/rows.ts';
import { newDisk } from '../store/depot-suite.ts';
import { storeFixture, urlOf } from '../store/fixture.ts';
import { sha256 } from '../support/disk.ts';

const source = urlOf('list.xml');
const parts = new Parts(generateKeyPairSync('ed25519').privateKey);
const EVERYONE = { isMember: () => true };
const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };

/** A store, the peers that keep its journals, and the empty store that is to take its place. */
async function network(...names: string[]) {
  const [lost, fresh] = [await storeFixture(), await storeFixture()];
  await fresh.store.purge(fresh.archive);
  const options = { quotaBytes: Infinity, admit: async () => {}, log };
  const keepers = new Map(
    names.map((name) => [name, new Keeper({ ...options, path: join(lost.home, name) })]),
  );
  const state = await openSoftState(join(fresh.home, 'state'), log);
  const home = new Home(fresh.home);
  const fails = vi.fn((_keeper: string, _request: any) => false);
  const members = {
    self: 'self',
    others: () => names,
    isMember: () => true,
    isResting: () => false,
    catchUp: async () => {},
    calls: {
      askKeeper: (name: string, request: any) =>
        fails(name, request) ? Promise.reject(new Error('no')) : keepers.get(name)!.handle('self', request),
    },
  };
  const { signer } = fresh.options;
  const surroundings = { members, parts, signer, state, home, log, onHoldingsChanged() {} };
  const engine = { store: fresh.store, turns: new AuTurns(() => {}) };
  const recovery = new Recovery(
    { ...surroundings, config: { audit: { soonMs: 10 } } } as never,
    async () => engine as never,
  );
  onTestFinished(async () => {
    await recovery.stop();
    await Promise.all([state, ...keepers.values()].map((each) => each.close()));
  });
  await writeFile(home.recovering, '1\n');
  const sender = new JournalSender({
    ...surroundings,
    obstacles: await Obstacles.open(state, log as never),
  } as never);
  const send = async (archive: Archive) => {
    await archive.record(names.map((peer) => ({ type: 'grant', peer, grant: NO_GRANT })));
    await sender.send(archive);
  };
  return { lost, fresh, recovery, fails, send };
}

describe('a recovery', () => {
  it.for(['its start', 'where a part ends'])(
    'goes past entries that the journal lost at %s',
    async (where) => {
      const { lost, fresh, recovery, send } = await network('keeper');
      if (where !== 'its start') await send(lost.archive);
      await lost.archive.redefine(() => ({ title: 'lost' }));
      const key = seqKey(where === 'its start' ? 1 : lost.archive.summary.seq);
      await lost.archive.file([{ table: 'entry', key, value: undefined }]);
      await lost.sync({ a: 'after the gap' });
      await send(lost.archive);
      await recovery.recoverOne('au');
      expect(fresh.store.archive('au')?.summary.versions).toBe(1);
    },
  );

  it('does not bring back a removed AU from a keeper that missed the removal and answers late', async () => {
    const { lost, fresh, recovery, fails, send } = await network('keeper', 'late');
    const { archive } = lost;
    await send(archive);
    fails.mockImplementation((name) => name === 'late');
    await archive.record([{ type: 'remove' }]);
    await send(archive);
    fails.mockClear();
    recovery.start();
    await vi.waitFor(() => expect(fails).toHaveBeenCalledWith('late', expect.anything()));
    fails.mockReturnValue(false);
    await vi.waitFor(() => expect(recovery.isUnderWay).toBe(false), { timeout: 20_000 });
    expect(fresh.store.archives()).toHaveLength(0);
  });

  it("gets a keeper's other journals when it cannot give one", async () => {
    const { lost, fresh, recovery, fails, send } = await network('keeper');
    const ids = Array.from({ length: 10 }, (_, number) => `au ${number}`);
    for (const id of ids) await send(await lost.store.define({ id, source, open: false }));
    const [listedFirst] = ids.sort((a, b) => (sha256(a) < sha256(b) ? -1 : 1));
    fails.mockImplementation((_, { type, au }) => type === 'get' && au === listedFirst);
    recovery.start();
    await vi.waitFor(() => expect(fresh.store.archives()).toHaveLength(9), { timeout: 20_000 });
    expect(recovery.isUnderWay).toBe(true);
  });

  it('leaves an AU dark though it is cut short, and only once', async () => {
    const { lost, fresh } = await network();
    await lost.archive.redefine(() => ({ open: true, readers: true }));
    const folder = join(fresh.options.volumePath, folderNameOf('au'));
    await layDownJournal(folder, { id: 'au', source }, entriesAfter(lost.archive, 0));
    await fresh.reopen();
    expect(fresh.archive.summary).toMatchObject({ open: false, readers: false });
    await fresh.archive.redefine(() => ({ open: true }));
    await fresh.reopen({ reindex: true });
    expect(fresh.archive.summary.open).toBe(true);
  });
});

describe('a journal that is merged in', () => {
  it('keeps apart two captures of one time, and grants no other version in the place of one', async () => {
    const [lost, fresh] = [await storeFixture(), await storeFixture()];
    const collection = await Collection.begin(lost.archive, 1);
    for (const [path, body] of ['a:one', 'a:two', 'b:not granted'].map((text) => text.split(':'))) {
      const capture = { url: urlOf(path), headers: [], mediaType: 'text/plain', at: 1000 };
      await (await collection.stage(capture, Buffer.from(body))).keep();
    }
    await collection.drain();
    await lost.archive.record([{ type: 'grant', peer: 'peer', grant: { proved: [[0, 1]], inherited: [] } }]);
    for (let times = 0; times < 2; times++) {
      await mergeJournal(fresh.archive, entriesAfter(lost.archive, 0), EVERYONE);
      const { proved } = grantOf(fresh.archive.summary.ledger, 'peer');
      const granted = (await fresh.versions()).filter(({ ordinal }) => includes(proved, ordinal));
      expect(granted.map((version) => version.sha256)).toEqual([sha256('one'), sha256('two')]);
      const rows = await fresh.archive.rows.all('url');
      expect(rows.flatMap(([, { observations }]) => observations)).toHaveLength(3);
    }
  });

  it('closes an AU that was closed in it, unless that has been set since', async () => {
    const [lost, behind] = [await storeFixture(), await storeFixture()];
    const shown = { type: 'define', id: 'au', source, open: true, readers: true } as const;
    await behind.archive.record([{ ...shown, at: 1 }]);
    await lost.archive.record([{ ...shown, at: 2, open: false }]);
    await mergeJournal(behind.archive, entriesAfter(lost.archive, 0), EVERYONE);
    expect(behind.archive.summary).toMatchObject({ open: false, readers: true });
    await behind.archive.redefine(() => ({ open: true }));
    await mergeJournal(behind.archive, entriesAfter(lost.archive, 0), EVERYONE);
    expect(behind.archive.summary.open).toBe(true);
  });
});

it('keeps the newer settings and roster of a home that lost only its key', async () => {
  const { path } = await newDisk();
  const [home, file] = [new Home(join(path, 'home')), join(path, 'kit')];
  await init({ home: home.dir, name: 'north' });
  await backup({ home: home.dir, file });
  await appendFile(home.config, '\nminFreeMiB: 7\n');
  const membership = await Membership.open({ dir: home.dir, key: readKey(home) });
  await membership.announce(['/ip4/127.0.0.1/tcp/9'], 'North Library');
  const read = () =>
    Promise.all([home.config, join(home.dir, 'roster.json')].map((name) => readFile(name, 'utf8')));
  const newer = await read();
  await rm(home.key);
  await recover({ home: home.dir, file });
  expect(await read()).toEqual(newer);
});
