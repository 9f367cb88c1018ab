import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { privateKeyFromRaw } from '@libp2p/crypto/keys';
import { expect, test } from 'vitest';
import { dialableAddresses, parseListen } from '../../src/network/addresses.ts';
import { decodeCbor, encodeCbor } from '../../src/network/cbor.ts';
import { peerIdOf, sign, verify } from '../../src/network/identity.ts';
import { parseCode } from '../../src/network/invite-code.ts';
import { Membership } from '../../src/network/membership.ts';
import { namesOn, newHome, newKey } from './nodes.ts';

const ADDRESSES = ['/ip4/127.0.0.1/tcp/9729'];

test('a peer id is the one that libp2p derives from the key', () => {
  const key = newKey();
  const { d, x } = key.export({ format: 'jwk' });
  const raw = Buffer.concat([Buffer.from(d!, 'base64url'), Buffer.from(x!, 'base64url')]);
  expect(peerIdOf(key)).toBe(privateKeyFromRaw(raw).publicKey.toString());
});

test('a signature holds for one key, domain and text only', () => {
  const key = newKey();
  const [id, signature] = [peerIdOf(key), sign(key, 'ab', 'c')];
  expect(verify(id, 'ab', 'c', signature)).toBe(true);
  expect(verify(id, 'a', 'bc', signature)).toBe(false);
  expect(verify(id, 'ab', 'd', signature)).toBe(false);
  for (const other of [peerIdOf(newKey()), '', `12D3KooW${'z'.repeat(44)}`, `12D3KooWB${'1'.repeat(43)}`]) {
    expect(verify(other, 'ab', 'c', signature)).toBe(false);
  }
  for (const other of ['', '!', signature.slice(1), `${signature}=`])
    expect(verify(id, 'ab', 'c', other)).toBe(false);
});

test('a listen address is parsed, or refused with the right form', () => {
  expect(parseListen('/ip6/::1/tcp/80')).toEqual({ host: '::1', port: 80 });
  for (const text of [
    '127.0.0.1:80',
    '/ip4/1.2.3/tcp/80',
    '/ip4/127.0.0.1/tcp/65536',
    '/ip4/127.0.0.1/udp/80',
  ]) {
    expect(() => parseListen(text)).toThrow(
      expect.objectContaining({ kind: 'invalid', remedy: expect.stringContaining('/ip4/HOST/tcp/PORT') }),
    );
  }
});

test('a wildcard stands for the interfaces, and any other address for itself', () => {
  expect(dialableAddresses(ADDRESSES)).toEqual(ADDRESSES);
  const expanded = dialableAddresses(['/ip4/0.0.0.0/tcp/9729']);
  expect(expanded).toContain(ADDRESSES[0]);
  expect(expanded.join()).not.toContain('/0.0.0.0/');
});

test('a code is one shell-safe word, survives pasting, and is refused when cut at any point', async () => {
  const { code } = await (await newHome('a', ADDRESSES)).membership.invite();
  expect(code).toMatch(/^\w[\w-]+$/);
  expect(parseCode(` ${code.replace(/.{40}/g, '$&\r\n\t')}\n`)).toEqual(parseCode(code));
  for (let length = 10; length < code.length; length++) {
    expect(() => parseCode(code.slice(0, length))).toThrow(/cut short/);
  }
  expect(() => parseCode('hello')).toThrow(/not an invitation code/);
});

test('an invitation and its use outlive a restart, and its secret is not stored', async () => {
  const home = await newHome('a', ADDRESSES);
  const { code, expiresAt } = await home.membership.invite();
  expect(Math.round((expiresAt - Date.now()) / 86_400_000)).toBe(7);
  const { secret } = parseCode(code);
  expect(await readFile(join(home.dir, 'invitations.json'), 'utf8')).not.toContain(secret);

  await (await Membership.open(home)).redeem({ secret, peerId: peerIdOf(newKey()), name: 'b' });
  const reopened = await Membership.open(home);
  expect(namesOn(reopened)).toEqual(['a', 'b']);
  await expect(reopened.redeem({ secret, peerId: peerIdOf(newKey()), name: 'c' })).rejects.toThrow(
    /already used/,
  );
});

test('a damaged roster is reported and left as it is', async () => {
  const home = await newHome('alpha', ADDRESSES);
  const path = join(home.dir, 'roster.json');
  const good = await readFile(path, 'utf8');
  for (const damaged of [
    '',
    good.slice(0, 100),
    good.replace('alpha', 'alphb'),
    good.replace('tcp/9729', 'tcp/9728'),
  ]) {
    await writeFile(path, damaged);
    await expect(Membership.open(home)).rejects.toThrow(`roster.json is ${damaged ? 'damaged' : 'empty'}`);
    expect(await readFile(path, 'utf8')).toBe(damaged);
  }
  await writeFile(path, good);
  await expect(Membership.open({ ...home, key: newKey() })).rejects.toThrow(/does not know this node's key/);
});

test('announcing changes the roster only when the addresses differ', async () => {
  const home = await newHome('a', ADDRESSES);
  const { roster } = home.membership;
  await home.membership.announce(ADDRESSES);
  expect(home.membership.roster).toBe(roster);
  await expect(home.membership.announce(['/unix/run%2Fsocket'])).rejects.toMatchObject({ kind: 'invalid' });
  await home.membership.announce([]);
  expect((await Membership.open(home)).members()[0]?.addresses).toEqual([]);
  await expect(home.membership.invite()).rejects.toThrow(/no address/);
});

test('names must be printable', async () => {
  expect(namesOn((await newHome('Bibliothèque 国会')).membership)).toEqual(['Bibliothèque 国会']);
  for (const name of ['', ' a', 'a ', 'a\nb', 'a\u001b[0m', 'a\u202eb', 'a~b', 'a'.repeat(65)]) {
    await expect(newHome(name)).rejects.toMatchObject({ kind: 'invalid' });
  }
});

test('a steward cannot remove itself or someone unknown', async () => {
  const { membership } = await newHome('a');
  await expect(membership.remove('a')).rejects.toMatchObject({ kind: 'invalid' });
  await expect(membership.remove('b')).rejects.toMatchObject({ kind: 'not-found' });
});

test('CBOR is limited in depth and in items, not in width', () => {
  const nested = (depth: number): unknown =>
    depth === 0 ? 0 : depth % 2 ? [nested(depth - 1)] : { k: nested(depth - 1) };
  const wide = Array.from({ length: 100 }, () => nested(31));
  expect(decodeCbor(encodeCbor(wide))).toEqual(wide);
  expect(() => decodeCbor(encodeCbor(nested(33)))).toThrow(/nested/);
  const zeros = Buffer.concat([Buffer.from('9a000f4240', 'hex'), Buffer.alloc(1_000_000)]);
  expect(() => decodeCbor(zeros)).toThrow(/items/);
});
