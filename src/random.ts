import { randomBytes, randomInt } from 'node:crypto';
import { shuffled } from './audit/chance.ts';
import type { Random } from './audit/ports.ts';

export const systemRandom: Random = {
  fraction: () => randomInt(2 ** 47) / 2 ** 47,
  token: () => randomBytes(32).toString('hex'),
};

export function inRandomOrder<T>(items: readonly T[]): T[] {
  return shuffled(items, systemRandom);
}
