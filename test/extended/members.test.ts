import { expect, it } from 'vitest';
import { damage } from '../support/disk.ts';
import { AU, collect, EVENTUALLY, scene, smallFiles } from '../support/scene.ts';

const files = smallFiles(20);

it('lets a member that can only dial out poll, vote and repair', async () => {
  const { network, nodes, source } = await scene(2, files);
  const hidden = await network.admit(await (await network.make({ listen: [] })).start());
  await collect([hidden], source);
  await source.stop();
  expect((await nodes[0].client.peers()).find(({ name }) => name === hidden.name)).toMatchObject({
    addresses: [],
  });
  expect(await hidden.client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2 });

  // It calls the others again when it starts.
  await hidden.restart();
  await expect
    .poll(() => nodes[0].client.poll(AU), EVENTUALLY)
    .toMatchObject({ outcome: 'agreed', votes: 2 });
  await nodes[1].stop();
  await damage(nodes[0].home, files['file-1.bin']);
  await damage(hidden.home, files['file-2.bin']);
  for (const node of [nodes[0], hidden])
    expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'repaired' });
});

it('follows a member to its new address, and lets a second steward admit and remove', async () => {
  const { network, nodes, source } = await scene(2, files);
  const deputy = await (await network.make()).start();
  await deputy.json(['join', (await nodes[0].json(['invite', '--steward'])).code]);
  await collect([deputy], source);
  await nodes[1].stop();
  await nodes[1].configure({ listen: ['/ip4/127.0.0.2/tcp/0'] });
  await nodes[1].start();
  await expect.poll(() => deputy.client.poll(AU), EVENTUALLY).toMatchObject({ outcome: 'agreed', votes: 2 });

  await nodes[0].stop();
  const newcomer = await (await network.make()).start();
  await newcomer.client.join((await deputy.client.invite()).code);
  await deputy.client.removePeer(nodes[1].name);
  await nodes[0].start();
  await expect
    .poll(async () => (await nodes[0].client.peers()).map(({ name }) => name), EVENTUALLY)
    .toEqual(['node0', 'node2', 'node3']);
});

it('finds the holders among more members than it would try by chance, and notices when one leaves', async () => {
  const settings = { audit: { voters: 2, newcomers: 1, maxQuorum: 2 } };
  const { nodes, source } = await scene(7, files, { holders: 3, settings });
  await expect
    .poll(async () => (await nodes[0].client.au(AU)).holders, EVENTUALLY)
    .toEqual(['node1', 'node2']);
  expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2, absent: [] });

  await nodes[1].client.removeAu(AU);
  await collect([nodes[6]], source);
  await expect
    .poll(async () => (await nodes[0].client.au(AU)).holders, EVENTUALLY)
    .toEqual(['node2', 'node6']);
  expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'agreed', votes: 2 });
  expect(await nodes[0].client.au(AU)).toMatchObject({ verifiedCopies: 3, willingRepairers: 2 });
});

it('shares an AU by an offer, which is taken by a command or a standing rule, and stays closed', async () => {
  const { network, nodes, source } = await scene(2, files, { holders: 1, open: true });
  const [offerer, taker] = nodes;
  const start = async (rule: object) =>
    network.admit(await (await network.make({ take: [rule] })).start({ paused: false }));
  const follower = await start({ from: offerer.name, source: source.url });
  const choosy = await start({ from: offerer.name, source: `${source.url}other/` });
  expect(await taker.run('au', 'take', AU)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nobody offers'),
  });

  await offerer.json(['au', 'offer', AU]);
  expect(await taker.json(['offers'])).toEqual([
    { id: AU, source: `${source.url}capabilitylist.xml`, by: offerer.name, held: false },
  ]);
  expect(await taker.json(['au', 'take', AU])).toMatchObject({ id: AU, created: 20 });
  await expect.poll(() => follower.holdings(AU).catch(() => ({})), EVENTUALLY).toEqual(source.expected);
  for (const node of [taker, follower])
    expect(await node.client.au(AU)).toMatchObject({ open: false, offered: false });
  expect(await choosy.client.offers()).toMatchObject([{ held: false }]);

  // What the operator deletes, the rule does not bring back.
  await follower.client.removeAu(AU, { purge: true });
  await offerer.client.addAu({ url: source.url, id: 'next', offered: true });
  await expect
    .poll(async () => (await follower.client.offers()).map(({ id, held }) => [id, held]), EVENTUALLY)
    .toEqual([
      ['next', true],
      [AU, false],
    ]);
  await offerer.json(['au', 'offer', AU, '--withdraw']);
  expect((await taker.client.offers()).map(({ id }) => id)).toEqual(['next']);
});
