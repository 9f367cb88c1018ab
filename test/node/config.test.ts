import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { readConfig } from '../../src/node/config.ts';
import { Home } from '../../src/node/home.ts';

const home = new Home(await mkdtemp(join(tmpdir(), 'quorate-config-')));
afterAll(() => rm(home.dir, { recursive: true }));

const CLEAN = '# Mine\nlisten: /ip4/127.0.0.1/tcp/1234\nconnections: 6\naudit:\n  landslide: 0.8\n';
const read = (text: string | Buffer) => writeFile(home.config, text).then(() => readConfig(home));

it('reads the settings the same however they were saved', async () => {
  const clean = await read(CLEAN);
  expect(clean).toMatchObject({
    listen: ['/ip4/127.0.0.1/tcp/1234'],
    connections: 6,
    audit: { landslide: 0.8 },
  });
  const variants = [
    `\ufeff${CLEAN}`,
    CLEAN.replaceAll('\n', '\r\n'),
    CLEAN.replaceAll('\n', '\r'),
    CLEAN.replace('6', '"6"'),
    `${CLEAN}logLevel:\n`,
  ];
  for (const variant of variants) expect(await read(variant)).toEqual(clean);
});

it('names what is wrong, and does not fall back on the defaults', async () => {
  await expect(read('')).rejects.toThrow('is empty');
  await expect(read(Buffer.from(CLEAN, 'utf16le'))).rejects.toThrow('not UTF-8');
  await expect(read(CLEAN.replace('  land', '\tland'))).rejects.toThrow('line 5');
  await expect(read(`${CLEAN}  patience: 30\n`)).rejects.toThrow(
    'audit.patience: expected a duration with its unit',
  );
});
