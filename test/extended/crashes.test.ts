import { expect, it } from 'vitest';
import { crashRepairs, crashSyncs } from '../support/crashes.ts';

it('loses nothing whichever step of a sync is its last', async () =>
  expect(await crashSyncs(1)).toBeGreaterThan(15));

it('loses nothing whichever step of a repair is its last', async () =>
  expect(await crashRepairs(1)).toBeGreaterThan(15));
