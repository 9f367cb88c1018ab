import { expect, it } from 'vitest';
import { leftOutBy } from '../../src/collect/left-out.ts';

const SITE = 'http://source.example/';
const UNTOLD = undefined;

it.for([
  ['exclude=*.bin', '', 'a.bin', true],
  ['exclude=*.bin', 'exclude=*.bin', 'a.bin', true],
  ['exclude=*.bin', '', 'a.pdf', false],
  ['exclude=*.bin', '', UNTOLD, true],
  ['exclude=*.bin', 'exclude=*.bin&exclude=*.zip', UNTOLD, false],
  ['include=/2026/*', '', '2027/a', true],
  ['include=/2026/*', '', '2026/a', false],
  ['include=/2026/*', 'include=/2026/*', UNTOLD, false],
  ['via=oai-pmh&set=theses', 'via=oai-pmh', 'a', true],
  ['via=oai-pmh&set=theses', 'via=oai-pmh&set=theses', 'a', false],
  ['via=crawl&include=/2026/*', 'via=crawl&include=/2026/*', 'style.css', false],
  ['via=crawl&include=/2026/*', 'via=crawl&include=/20*', '2027/a', true],
  ['via=crawl&depth=1', 'via=crawl', 'a', true],
  ['via=crawl&depth=2', 'via=crawl&depth=1', 'a', false],
] as const)('a choice of %j, beside a peer with %j, leaves out %j: %s', ([ours, theirs, path, isLeftOut]) => {
  expect(leftOutBy(`${SITE}#${ours}`)!(path && SITE + path, `${SITE}#${theirs}`)).toBe(isLeftOut);
});

it('leaves nothing out of an AU that is all of its source', () => {
  expect(leftOutBy(SITE)).toBeUndefined();
});
