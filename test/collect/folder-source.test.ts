import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { discover } from '../../src/collect/resourcesync/discover.ts';
import { serveFolder } from '../../src/collect/resourcesync/folder-source.ts';
import { syncResourceSync } from '../../src/collect/resourcesync/sync.ts';
import { MemoryDestination, openFetcher, signal } from './harness.ts';

async function folderOf(names: string[]) {
  const dir = await mkdtemp(join(tmpdir(), 'quorate-folder-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  await mkdir(join(dir, 'sub dir'));
  for (const name of names) await writeFile(join(dir, name), name);
  return dir;
}

async function serve(dir: string) {
  const folder = await serveFolder(dir);
  onTestFinished(() => folder.close());
  return folder;
}

test('a folder is collected whole, whatever its files are called', async () => {
  const names = [
    '100%.txt',
    '%41',
    'A',
    'a#b?c',
    'sub dir/é ☃',
    `<&"'>`,
    'back\\slash',
    'new\nline ',
    'resourcelist.xml',
  ];
  const folder = await serve(await folderOf(names));
  const [fetcher, destination] = [openFetcher(), new MemoryDestination()];
  const source = await discover(folder.url, fetcher);
  expect(await syncResourceSync({ source, state: undefined, destination, fetcher, signal })).toMatchObject({
    failed: 0,
    warnings: [],
  });
  expect(folder.files.map(({ path }) => path).toSorted()).toEqual(names.toSorted());
  for (const { path, url, length } of folder.files) {
    expect(destination.held.get(url)).toMatchObject({
      body: Buffer.from(path),
      length,
      listedHash: expect.any(String),
    });
  }
});

test('dot-files, links and files that were not listed are never served', async () => {
  const dir = await folderOf(['.secret', 'plain', 'swapped']);
  await symlink('.secret', join(dir, 'link'));
  const folder = await serve(dir);
  await writeFile(join(dir, 'late'), '');
  await rm(join(dir, 'swapped'));
  await symlink('.secret', join(dir, 'swapped'));
  expect(folder.files.map(({ path }) => path)).toEqual(['plain', 'swapped']);
  for (const path of ['.secret', 'link', 'late', 'swapped', 'plain%2F..%2F.secret']) {
    expect((await fetch(`${folder.url}files/${path}`)).status, path).toBe(404);
  }
});

test('a folder that is not there is named in the error', async () => {
  const dir = join(await folderOf([]), 'absent');
  await expect(serveFolder(dir)).rejects.toThrow(`Cannot read the folder ${dir}`);
});
