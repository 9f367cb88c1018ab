import { expect, it } from 'vitest';
import { Findings } from '../../src/audit/findings.ts';
import type { Held } from '../../src/audit/versions.ts';
import { bytesOf, copiesOf, damage, flipBit } from '../support/disk.ts';
import { storeFixture } from './fixture.ts';

const ROOT = { level: 'branch', tree: 'current', prefix: '' } as const;
const NONCE = '11'.repeat(32);

function fieldsOf(version: Held) {
  const { urlKey, digest, ordinal, length, mediaType, current, origin, urlObserved } = version;
  return [urlKey, digest, ordinal, length, mediaType, current, origin, urlObserved];
}

function pages(count: number, bodyOf: (number: number) => string) {
  return Object.fromEntries(Array.from({ length: count }, (_, number) => [`a${number}`, bodyOf(number)]));
}

it('keeps each snapshot as the catalog then stood, though later ones share its memory', async () => {
  const fixture = await storeFixture();
  const taken = [];
  for (const round of [1, 2, 3, 5]) {
    await fixture.sync(pages(20 * round, (number) => `page ${number} ${number % round}`));
    const versions = await fixture.versions();
    const some = await fixture.replica.inventory((urlKey) => urlKey < '8');
    taken.push([some.versions, versions.filter(({ urlKey }) => urlKey < '8')]);
    taken.push([(await fixture.replica.inventory()).versions, versions]);
  }
  for (const [packed, plain] of taken)
    expect(Array.from(packed, fieldsOf)).toEqual(Array.from(plain, fieldsOf));
});

it('hashes a shared body once over many passes, and finds its damage under every URL', async () => {
  const fixture = await storeFixture();
  const bodyOf = (number: number) => `<${number % 2400}>`.padEnd(1000, '.');
  await fixture.sync(pages(2500, bodyOf));
  const { replica } = fixture;
  const { versions } = await replica.inventory();
  const [whole, chosen] = [await replica.prove(NONCE, {}), await replica.prove(NONCE, { only: versions })];
  expect([whole.bytesHashed, chosen.bytesHashed, await replica.check()]).toEqual(Array(3).fill(2_400_000));
  expect(chosen.tag(ROOT, 'A', 'B')).toBe(whole.tag(ROOT, 'A', 'B'));
  expect(await replica.damage()).toEqual([]);

  for (const number of [7, 2399]) await damage(fixture.home, Buffer.from(bodyOf(number)));
  expect((await replica.prove(NONCE, {})).tag(ROOT, 'A', 'B')).not.toBe(whole.tag(ROOT, 'A', 'B'));
  await replica.check(versions);
  const found = await replica.find(await replica.damage());
  expect(found.map((stored) => stored!.description.url.split('/').at(-1)!).sort()).toEqual([
    'a2399',
    'a2407',
    'a7',
  ]);
});

it('proves each of the neighbours that a reindex found behind rotten headers by its own bytes', async () => {
  const fixture = await storeFixture();
  const bodies = { a: bytesOf('a', 5001), b: bytesOf('b', 5002), c: bytesOf('c', 5003) };
  await fixture.sync(bodies);
  const rootTag = async () => (await fixture.replica.prove(NONCE, {})).tag(ROOT, 'A', 'B');
  const whole = await rootTag();
  for (const body of Object.values(bodies))
    for (const { path, offset } of await copiesOf(fixture.home, body)) await flipBit(path, offset - 50);
  await fixture.reopen({ reindex: true });
  expect(await rootTag()).toBe(whole);
});

it('counts every verdict of a round, and names only the first of each', () => {
  const findings = new Findings();
  findings.addDamaged(['0', '0']);
  for (let number = 0; number < 5000; number++) findings.add(String(number), 'unconfirmed');
  findings.add('last', 'changed');
  expect(findings.counts).toMatchObject({ damaged: 1, unconfirmed: 4999, changed: 1 });
  expect([findings.named.size, findings.named.get('last')]).toEqual([102, 'changed']);
});
