// Kills a real command at one step after another, and checks the home after each.
import { cp, rm } from 'node:fs/promises';
import { expect } from 'vitest';
import { start } from '../../src/index.ts';
import { bytesOf, damage, MIB, readWithWarcio, sha256 } from './disk.ts';
import { MAIN, run, type TestNode } from './nodes.ts';
import { AU, scene, smallFiles } from './scene.ts';

const CRASH_AT = new URL('crash-at.mjs', import.meta.url).href;

/** Returns how many times it was killed before a run came to its end. */
async function crashEverywhere(
  node: TestNode,
  command: string[],
  stride: number,
  check: () => Promise<void>,
) {
  await node.stop();
  await node.configure({ logLevel: 'silent' });
  const saved = `${node.home}.saved`;
  await cp(node.home, saved, { recursive: true });
  for (let crashes = 0; ; crashes++) {
    await rm(node.home, { recursive: true });
    await cp(saved, node.home, { recursive: true });
    const env = { ...process.env, CRASH_AT: String(1 + crashes * stride) };
    const { code, stderr } = await run(
      process.execPath,
      ['--import', CRASH_AT, MAIN, ...command, '--home', node.home],
      { env },
    );
    expect(stderr).toBe('');
    if (code === 0) return crashes;
    // Now and then the catalog goes too, so that only the segments say what was acknowledged.
    if (crashes % 3 === 2) await rm(`${node.home}/catalog`, { recursive: true });
    const restarted = await start({ home: node.home, paused: true });
    node.client = restarted.client;
    await check().finally(() => restarted.stop());
  }
}

export async function crashSyncs(stride: number) {
  const files = smallFiles(20);
  const { nodes, source } = await scene(1, files);
  const [node] = nodes;
  const acknowledgedAt = new Date().toISOString();
  for (const [path, body] of Object.entries(smallFiles(30, 'later'))) source.put(path, body);
  source.put('large.bin', bytesOf('large', 5 * MIB));
  source.put('twin.bin', files['file-3.bin']);
  source.put('file-1.bin', 'second');
  source.remove('file-2.bin');

  return crashEverywhere(node, ['sync', AU], stride, async () => {
    expect((await readWithWarcio(node.home)).filter(({ isIntact }) => !isIntact)).toEqual([]);
    for (const [path, body] of Object.entries(files))
      expect(await node.read(AU, source.urlOf(path), acknowledgedAt)).toEqual(body);
    expect(await node.client.sync(AU)).toMatchObject({ failed: 0 });
    expect(await node.holdings(AU)).toEqual(source.expected);
    expect(await node.client.reindex()).toMatchObject({
      versions: 53,
      salvaged: 0,
      lostEntries: 0,
      rottenStretches: 0,
    });
    expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed' });
  });
}

export async function crashRepairs(stride: number) {
  const files: Record<string, Buffer> = { ...smallFiles(20), 'large.bin': bytesOf('large', 5 * MIB) };
  const { nodes, source } = await scene(3, files);
  const [node] = nodes;
  await node.client.poll(AU);
  await source.stop();
  await damage(node.home, files['large.bin'], 100);
  await damage(node.home, files['file-1.bin']);

  return crashEverywhere(node, ['poll', AU], stride, async () => {
    await readWithWarcio(node.home);
    expect(await node.holdings(AU)).toEqual(source.expected);
    expect((await node.client.poll(AU)).outcome).toMatch(/^(repaired|agreed)$/);
    await node.client.reindex();
    for (const [path, body] of Object.entries(files))
      expect(sha256(await node.read(AU, source.urlOf(path)))).toBe(sha256(body));
  });
}
