import { expect, it, onTestFinished } from 'vitest';
import { ArticleIndexer } from '../../src/node/readers/articles.ts';
import { ARTICLE, WAITING } from '../../src/store/article-rows.ts';
import { entriesAfter } from '../../src/store/journal-files.ts';
import { unseal } from '../../src/store/journal.ts';
import { damage } from '../support/disk.ts';
import { storeFixture } from '../store/fixture.ts';
import { tagged } from './articles.ts';

it('indexes all the URLs that share a damaged page once it is mended, and lists them in no growing row', async () => {
  const fixture = await storeFixture();
  const { archive } = fixture;
  const indexer = new ArticleIndexer({ engine: async () => ({ damageFound() {} }) } as any);
  onTestFinished(() => indexer.close());
  let cursor = 0;
  const indexed = async (kind: string) => {
    for await (const { seq, text } of entriesAfter(archive, cursor))
      await indexer.take(archive, (cursor = seq), unseal(text).entry.events);
    return (await archive.rows.all('article')).flatMap(([key, row]) => (key[0] === kind ? [row] : []));
  };
  const page = Buffer.from(tagged({ title: 'One for all' }));
  await fixture.sync(
    Object.fromEntries(Array.from({ length: 200 }, (_, number) => [`${number}.html`, page])),
  );
  await damage(fixture.home, page);

  const waiting = (await indexed(WAITING)) as string[][];
  expect(waiting.flat()).toHaveLength(200);
  expect(Math.max(...waiting.map((urls) => urls.length))).toBeLessThan(100);
  await fixture.repair([page]);
  expect(await indexed(ARTICLE)).toHaveLength(200);
});
