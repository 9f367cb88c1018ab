import { readFile, rm } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { bytesOf, damage, MIB, segmentsIn } from '../support/disk.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';

async function diskOf(home: string) {
  return Buffer.concat(await Promise.all((await segmentsIn(home)).map((path) => readFile(path))));
}

it('repairs a member that stopped syncing for what it had, and gives it nothing newer', async () => {
  const files = smallFiles(100);
  const { nodes, source } = await scene(5, files);
  const [lapsed, ...subscribers] = nodes;
  const had = await lapsed.holdings(AU);
  const first = await lapsed.client.poll(AU);
  expect(first).toMatchObject({ outcome: 'agreed', votes: 4 });
  expect(first.voteBytes).toBeLessThanOrEqual(4 * 4096);

  source.put('later-article.txt', 'licensed later');
  source.put('file-1.bin', 'licensed revision');
  for (const { client } of subscribers) await client.sync(AU);
  await source.stop();
  expect((await subscribers[0].client.poll(AU)).outcome).toBe('agreed');

  for (const path of await segmentsIn(lapsed.home, 'content')) await rm(path);
  const poll = await lapsed.client.poll(AU);
  expect(poll).toMatchObject({ repaired: 100, verdicts: { damaged: 100, missing: 1 } });
  expect(await lapsed.client.poll(AU)).toMatchObject({
    repaired: 0,
    unrepaired: 2,
    verdicts: { missing: 2 },
  });
  expect(poll.refusals[0].reason).toContain('no grant');
  expect(await lapsed.holdings(AU)).toEqual(had);
  expect(await lapsed.read(AU, source.urlOf('file-1.bin'))).toEqual(files['file-1.bin']);
  const disk = await diskOf(lapsed.home);
  expect([disk.includes('licensed'), disk.includes('later-article')]).toEqual([false, false]);
});

it('gives a member that never held the content nothing, until the repairers open the AU', async () => {
  const { nodes, source } = await scene(4, smallFiles(30), { holders: 3 });
  const outsider = nodes[3];
  await source.stop();
  // Its own word that the AU is open counts for nothing.
  await outsider.json(['au', 'add', source.url, '--id', AU, '--no-collect', '--open']);
  expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2 });
  expect(await outsider.json(['poll', AU], 3)).toMatchObject({ repaired: 0, repairBytes: 0, findings: [] });
  expect((await diskOf(outsider.home)).includes('file-')).toBe(false);

  for (const node of nodes.slice(0, 3)) await node.json(['au', 'set', AU, '--open']);
  expect(await outsider.client.poll(AU)).toMatchObject({
    outcome: 'repaired',
    repaired: 30,
    verdicts: { missing: 30 },
  });
  expect(await outsider.holdings(AU)).toEqual(source.expected);
  expect(await outsider.json(['ls', AU])).toContainEqual(expect.objectContaining({ attested: true }));
  expect(await outsider.client.au(AU)).toMatchObject({ state: 'safe', verifiedCopies: 4 });
});

it('fills a gap in an open AU with the version that a landslide holds', async () => {
  const files = { ...smallFiles(30), 'large.bin': bytesOf('large', 9 * MIB) };
  const { nodes, source } = await scene(4, files, { holders: 3, open: true });
  source.intercept(
    (request, response) => /large|file-3\./.test(request.url!) && !!response.writeHead(403).end(),
  );
  expect(await nodes[3].json(['au', 'add', source.url, '--id', AU], 3)).toMatchObject({
    created: 29,
    failed: 2,
  });
  expect(await nodes[3].client.poll(AU)).toMatchObject({
    outcome: 'repaired',
    repaired: 2,
    verdicts: { missing: 2, agreed: 29 },
  });
  await nodes[3].client.reindex();
  expect(await nodes[3].holdings(AU)).toEqual(source.expected);
  expect((await nodes[3].read(AU, source.urlOf('large.bin'))).equals(files['large.bin'])).toBe(true);
});

it('repairs an AU of one file whose every copy is damaged before any poll', async () => {
  const only = bytesOf('only', 18 * MIB);
  const { nodes, source } = await scene(3, { 'only.bin': only });
  await source.stop();
  for (const [index, node] of nodes.entries()) await damage(node.home, only, index * 4 * MIB + 100);
  for (const node of nodes)
    expect(await node.client.poll(AU)).toMatchObject({ outcome: 'repaired', votes: 2 });
  for (const node of nodes) expect((await node.read(AU, source.urlOf('only.bin'))).equals(only)).toBe(true);
});

it('takes a change between two syncs for news, and raises no alarm', async () => {
  const { nodes, source } = await scene(4, smallFiles(20));
  await nodes[0].client.poll(AU);
  source.put('file-1.bin', 'second');
  source.put('new.txt', 'new');
  source.remove('file-2.bin');
  for (const { client } of nodes.slice(1)) await client.sync(AU);
  expect(await nodes[0].client.poll(AU)).toMatchObject({
    outcome: 'agreed',
    repairBytes: 0,
    verdicts: { agreed: 20 },
  });
  expect(await nodes[0].holdings(AU)).toEqual(source.expected);

  source.put('file-1.bin', 'third');
  await nodes[0].client.sync(AU);
  expect(await nodes[0].client.poll(AU)).toMatchObject({
    outcome: 'agreed',
    verdicts: { agreed: 19, unconfirmed: 1 },
  });
  for (const node of nodes) expect(await node.json(['alarms'])).toEqual([]);
});

it('repairs from the source when it has no peers, and says that there was no quorum', async () => {
  const files = smallFiles(3);
  const { nodes, source } = await scene(1, files);
  await damage(nodes[0].home, files['file-0.bin']);
  expect(await nodes[0].json(['poll', AU], 3)).toMatchObject({ outcome: 'no-quorum', repaired: 1, votes: 0 });

  await damage(nodes[0].home, files['file-1.bin']);
  source.put('file-1.bin', 'other bytes');
  expect(await nodes[0].json(['poll', AU, '--kind', 'local'], 3)).toMatchObject({
    outcome: 'unrepaired',
    unrepaired: 1,
  });
  await expect(nodes[0].read(AU, source.urlOf('file-1.bin'))).rejects.toThrow('damaged');
});

it('restores a node that lost everything and has one willing repairer, and then finds its quorum', async () => {
  const { nodes, source } = await scene(4, smallFiles(10));
  await nodes[0].client.poll(AU);
  await source.stop();
  for (const path of await segmentsIn(nodes[1].home, 'content')) await rm(path);
  expect(await nodes[1].json(['poll', AU])).toMatchObject({
    outcome: 'repaired',
    repaired: 10,
    votes: 3,
    verdicts: { damaged: 10, agreed: 0 },
  });
  expect(await nodes[1].client.au(AU)).toMatchObject({ state: 'safe', verifiedCopies: 4 });
});

it('fetches missing URLs that share a body, and repairs such a body under the name that peers know', async () => {
  const twin = bytesOf('twin', 500);
  const twins = {
    'a.bin': twin,
    'b.bin': twin,
    'c.bin': twin,
    'x.bin': Buffer.alloc(0),
    'y.bin': Buffer.alloc(0),
  };
  const { nodes, source } = await scene(3, { ...smallFiles(60), ...twins }, { holders: 2, open: true });
  const node = nodes[2];
  source.intercept((request, response) => /^\/\w\.bin/.test(request.url!) && !!response.writeHead(403).end());
  await node.client.addAu({ url: source.url, id: AU });
  expect(await node.client.poll(AU)).toMatchObject({ outcome: 'repaired', repaired: 5, unrepaired: 0 });

  // From here on it gets only what it has proved.
  await node.client.poll(AU);
  for (const { client } of nodes.slice(0, 2)) await client.changeAu(AU, { open: false });
  for (const name of ['p', 'q', 'r', 's', 't', 'u']) source.put(`only-here-${name}.bin`, twin);
  await node.client.sync(AU);
  await source.stop();
  await damage(node.home, twin);
  expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'repaired', repaired: 9 });
});
