import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { SourceDocument } from '../../src/collect/resourcesync/document.ts';
import { allEntries } from '../../src/collect/resourcesync/lists.ts';
import { parseTime } from '../../src/collect/resourcesync/values.ts';

const CORPUS = fileURLToPath(new URL('../../../shared/corpus', import.meta.url));

// The files name real hosts, so they are parsed and nothing is fetched.
test('reads every sample ResourceSync document as its SOURCE.txt records', async ({ skip }) => {
  skip(!existsSync(CORPUS), 'the sample files in ../shared/corpus are absent');
  let compared = 0;
  for (const set of readdirSync(CORPUS).filter((name) => name.startsWith('resourcesync-'))) {
    const notes = readFileSync(join(CORPUS, set, 'SOURCE.txt'), 'utf8').split('\n');
    const paths = readdirSync(join(CORPUS, set), { recursive: true, encoding: 'utf8' });
    for (const path of paths.filter((each) => /(\.xml|resourcesync)$/.test(each))) {
      const document = new SourceDocument(path, readFileSync(join(CORPUS, set, path)));
      const [head, entries] = [await document.head(), await allEntries(document)];
      const times = entries.flatMap((entry) => [
        entry.lastmod,
        entry.datetime,
        entry.from,
        entry.until,
        entry.at,
      ]);
      expect(
        times.filter((time) => time !== undefined && parseTime(time) === undefined),
        path,
      ).toEqual([]);
      const recorded = notes.find((line) => line.startsWith(`${path} | `));
      // What the reference client rejects, or was not tried on, must still be read.
      if (recorded === undefined || recorded.includes('REJECTED')) {
        expect(entries, path).not.toEqual([]);
      } else {
        expect(`${path} | ${head.root} | ${head.capability ?? 'None'} | ${entries.length}`).toBe(recorded);
        compared++;
      }
    }
  }
  expect(compared).toBeGreaterThan(100);
});
