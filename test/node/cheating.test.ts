import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { pollProtocol } from '../../src/network/audit-messages.ts';
import { urlKeyOf, versionDigestOf } from '../../src/store/digests.ts';
import { Trees } from '../../src/store/proof.ts';
import { StoredReplica } from '../../src/store/replica.ts';
import { bytesOf, damage, sha256 } from '../support/disk.ts';
import { impersonate, token } from '../support/impostor.ts';
import type { TestNode } from '../support/nodes.ts';
import { AU, scene, smallFiles } from '../support/scene.ts';
import { storeOf } from '../support/stores.ts';

const files = smallFiles(40);
const ROOT = { level: 'branch', tree: 'current', prefix: '' } as const;

/** A source may publish its URLs and digests, so a cheat is taken to know them all. */
function keysOf(source: { urlOf(path: string): string }) {
  return Object.entries(files).map(([path, body]) => ({
    urlKey: urlKeyOf(source.urlOf(path)),
    digest: versionDigestOf({ sha256: sha256(body), length: body.length, chunks: [sha256(body)] }),
  }));
}

async function replicaOf(node: TestNode) {
  const store = await storeOf(node);
  onTestFinished(() => store.close());
  return new StoredReplica(store.archive(AU)!);
}

it('tells a member that never held the content no byte, URL or URL key', async () => {
  const { nodes, source } = await scene(4, { ...files, 'empty.txt': Buffer.alloc(0) }, { holders: 3 });
  const cheat = await impersonate(nodes[3], (_, { type, probes }) => {
    if (type === 'invite') return { type, contribution: token(), bytes: 1 };
    if (type === 'probe') return { type, answers: probes.map(() => ({ matches: [], more: true })) };
    return type === 'start' ? { type } : { type: 'decline', reason: 'busy' };
  });
  await nodes[0].client.poll(AU);
  await damage(nodes[0].home, files['file-0.bin']);
  await source.stop();
  expect(await nodes[0].client.poll(AU)).toMatchObject({ outcome: 'repaired', votes: 2 });

  const keys = keysOf(source);
  const voter = nodes[1].peerId;
  const { poll, nonce } = await cheat.callPoll(voter, AU);
  // Whoever knows its URL can prove an empty body. That must open no door.
  const empty = {
    urlKey: urlKeyOf(source.urlOf('empty.txt')),
    digest: versionDigestOf({ sha256: sha256(''), length: 0, chunks: [sha256('')] }),
    length: 0,
  };
  const trees = new Trees({ versions: [empty as any], revision: 0 }, Buffer.alloc(32));
  trees.setLeaves(0, hash('sha256', `quorate empty\n${nonce}\n${source.urlOf('empty.txt')}`, 'buffer'));
  const proof = {
    level: 'version',
    tree: 'current',
    prefix: '',
    tags: [trees.tag({ level: 'version', index: 0 }, cheat.self, voter)],
  };
  const guess = (prefix: string) => ({ ...ROOT, prefix, tags: [token().slice(32)] });
  const { answers } = await cheat.send(voter, {
    type: 'probe',
    poll,
    probes: [proof, guess(keys[0].urlKey.slice(0, 16)), guess('0'.repeat(16))],
  });
  expect(answers[0].matches).toHaveLength(1);
  expect(answers[1]).toEqual(answers[2]);
  expect(
    await cheat.send(voter, { type: 'finish', poll, signed: cheat.signed(AU, nonce, voter) }),
  ).toMatchObject({ claims: 0, signed: { finding: { willing: false } } });
  expect(await cheat.send(voter, { type: 'claims', poll, from: 0 })).toEqual({ type: 'claims', claims: [] });

  const asked = [...keys, { urlKey: token(), digest: token() }];
  for (const { peerId } of nodes.slice(0, 3)) {
    const refusals = asked.map(() => 'no-grant');
    expect((await cheat.send(peerId, { type: 'describe', au: AU, versions: asked })).descriptions).toEqual(
      refusals,
    );
    expect(
      (await cheat.send(peerId, { type: 'fetch', au: AU, wants: asked.map((key) => ({ ...key, chunk: 0 })) }))
        .chunks,
    ).toEqual(refusals);
  }
  const heard = JSON.stringify(cheat.heard);
  for (const secret of ['file-', ...keys.flatMap(({ urlKey, digest }) => [urlKey.slice(0, 8), digest])])
    expect(heard).not.toContain(secret);
});

it('counts a vote only for tags made from the bytes, for this poll, between these two nodes', async () => {
  const { nodes } = await scene(4, files);
  const [poller, other] = nodes;
  const replica = await replicaOf(nodes[3]);
  const { versions } = await replica.inventory();
  const stored = await replica.find([...versions]);
  let forge: (request: any) => Promise<string> | string;
  let [nonce, start] = ['', {} as any];
  const cheat = await impersonate(nodes[3], async (_, request) => {
    const { type } = request;
    if (type === 'invite') return { type, contribution: token(), bytes: 1 };
    if (type === 'start')
      [start, nonce] = [request, cheat.crypto.hash('nonce', [request.secret, ...request.contributions])];
    if (type === 'probe')
      return {
        type,
        answers: [{ matches: [{ at: 0, tree: 'current', tag: await forge(request) }], more: false }],
      };
    return type === 'finish' ? { type, signed: cheat.signed(AU, nonce, poller.peerId), claims: 0 } : { type };
  });
  const tagOf = async (under: string, from: string, to: string) =>
    (await replica.prove(under, {})).tag(ROOT, from, to);
  const fromDigests = (leafOf: (digest: Buffer) => Buffer) => async () => {
    const trees = new Trees({ versions, revision: 0 }, Buffer.alloc(32 * versions.length));
    stored.forEach((each, index) =>
      trees.setLeaves(index, leafOf(Buffer.from(each!.description.sha256, 'hex'))),
    );
    return trees.tag(ROOT, cheat.self, poller.peerId);
  };
  const forgeries = {
    echo: (request: any) => request.probes[0].tags[0],
    "another voter's tag": () => tagOf(nonce, other.peerId, poller.peerId),
    'a tag that another voter gave it': () => tagOf(nonce, other.peerId, cheat.self),
    'stored digests': fromDigests((digest) => digest),
    'stored digests after the nonce': fromDigests((digest) =>
      hash('sha256', Buffer.concat([Buffer.from(nonce, 'hex'), digest]), 'buffer'),
    ),
  };
  const expectRejected = async (name: string) =>
    expect(await poller.client.poll(AU), name).toMatchObject({
      outcome: 'agreed',
      votes: 2,
      absent: [{ peer: 'node3', reason: 'sent a tag that proves nothing' }],
    });
  for (const [name, forgery] of Object.entries(forgeries)) {
    forge = forgery;
    await expectRejected(name);
  }
  expect(
    (await poller.client.au(AU)).peers
      .filter(({ proved }) => proved > 0)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['node1', 'node2']);

  // The same voter is believed when it does hash the bytes, but not when it gives that answer again.
  let honest = '';
  forge = async () => (honest = await tagOf(nonce, cheat.self, poller.peerId));
  expect(await poller.client.poll(AU)).toMatchObject({ votes: 3 });
  expect((await poller.client.au(AU)).verifiedCopies).toBe(4);
  forge = () => honest;
  await expectRejected('replay');
  expect((await poller.client.au(AU)).verifiedCopies).toBe(3);

  // Nor can it get a voter to hash under a nonce that it knows from before.
  await cheat.send(other.peerId, { type: 'invite', poll: start.poll, au: AU });
  expect(await cheat.send(other.peerId, start)).toEqual({ type: 'decline', reason: 'bad-request' });
});

it('turns to the next repairer when one sends wrong bytes, and changes nothing if none is left', async () => {
  const { nodes, source } = await scene(3, files);
  const [victim, honest] = nodes;
  await victim.client.poll(AU);
  await source.stop();
  const liar = await impersonate(nodes[2], (_, { type, wants }) =>
    type === 'fetch'
      ? { type, chunks: wants.map(() => bytesOf('lies', 100)) }
      : { type: 'decline', reason: 'busy' },
  );
  // Repairers are tried in random order, so go on until the liar has been first.
  for (let round = 0; !liar.heard.some(({ type }) => type === 'fetch'); round++) {
    const path = `file-${round}.bin`;
    await damage(victim.home, files[path]);
    expect(await victim.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'repaired' });
    expect(await victim.read(AU, source.urlOf(path))).toEqual(files[path]);
  }

  await honest.stop();
  await damage(victim.home, files['file-0.bin']);
  const poll = await victim.client.poll(AU, { kind: 'local' });
  expect(poll).toMatchObject({ outcome: 'unrepaired', repaired: 0 });
  expect(poll.refusals).toContainEqual({ peer: 'node2', reason: 'sent bytes that fail their digest' });
  expect(await victim.holdings(AU)).toEqual(source.expected);
  await expect(victim.read(AU, source.urlOf('file-0.bin'))).rejects.toThrow('damaged');
});

it('gives a non-member and a removed member nothing, even of an open AU', async () => {
  const { network, nodes, source } = await scene(2, files, { open: true });
  const [holder, member] = nodes;
  const fetch = { type: 'fetch', au: AU, wants: [{ ...keysOf(source)[0], chunk: 0 }] };
  const removed = await impersonate(member);
  expect(Buffer.from((await removed.send(holder.peerId, fetch)).chunks[0])).toEqual(files['file-0.bin']);
  await holder.json(['peer', 'remove', member.name]);
  await expect(removed.send(holder.peerId, fetch)).rejects.toThrow();

  const roster = await readFile(join(holder.home, 'roster.json'));
  const outsider = await (await network.make()).start();
  const stranger = await impersonate(outsider);
  const { addresses } = (await holder.client.peers()).find(({ self }) => self)!;
  const known = { name: 'holder', peerId: holder.peerId, steward: true, addresses };
  stranger.membership.member = (peerId) => (peerId === holder.peerId ? known : undefined);
  for (const request of [fetch, { type: 'invite', poll: token(), au: AU }]) {
    await expect(stranger.send(holder.peerId, request)).rejects.toThrow(/refused|malformed/);
  }
  expect(await readFile(join(holder.home, 'roster.json'))).toEqual(roster);
});

it('refuses malformed and oversized messages, and goes on', async () => {
  const { nodes } = await scene(4, files, { holders: 3 });
  const cheat = await impersonate(nodes[3], () => ({ type: 'invite', contribution: 7 }));
  const raw = (message: unknown) =>
    cheat.network.request(nodes[0].peerId, { ...pollProtocol, request: z.unknown() }, message);
  await expect(raw({ type: 'invite', poll: 'x', au: AU })).rejects.toThrow(/malformed \(poll/);
  await expect(raw({ type: 'invite', poll: token(), au: 'x'.repeat(2 ** 20) })).rejects.toThrow(/too large/);
  await expect(raw([[[]]])).rejects.toThrow(/malformed/);
  expect(await nodes[0].client.poll(AU)).toMatchObject({
    outcome: 'agreed',
    absent: [{ peer: 'node3', reason: expect.stringContaining('bad reply') }],
  });
  expect(nodes[0].log).toContain('refused a bad request');
});
