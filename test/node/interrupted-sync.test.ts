import { expect, onTestFinished, test } from 'vitest';
import { entry, list, md5, openSource } from '../collect/harness.ts';
import { TestNetwork } from '../support/nodes.ts';
import { EVENTUALLY } from '../support/scene.ts';

test.for(['fails', 'is killed'])(
  'what a sync kept before it %s is undone when the source goes back to its old list',
  async (ending) => {
    const network = await TestNetwork.start(1);
    onTestFinished(() => network.close());
    const [node] = network.nodes;
    const site = await openSource();
    const published = (files: Record<string, string>): Record<string, string | undefined> => {
      const entries = Object.entries(files).map(([path, body]) => entry(site.urlOf(path), md5(body)));
      // A long list is remembered apart, so that it need not be read again.
      return { ...files, 'list.xml': list('capability="resourcelist"', [...entries, ' '.repeat(40_000)]) };
    };
    const original = published({ a: 'first' });
    let pages = original;
    site.intercept(({ url }, response) => {
      if (url === '/last' && ending === 'is killed') return true;
      // Its 404 has the list read again.
      if (url === '/last') pages = { ...pages, last: undefined, 'list.xml': undefined };
      const page = pages[url!.slice(1)];
      response.writeHead(page === undefined ? 404 : 200).end(page);
      return true;
    });
    const { id } = await node.client.addAu({ url: site.urlOf('list.xml') });
    const before = await node.holdings(id);

    // A large new file is served at once, while other changes wait for the end of the sync.
    pages = published({ a: 'second', added: 'added'.repeat(250_000), last: 'last' });
    const interrupted = node.client.sync(id).catch((error: unknown) => error);
    await expect.poll(async () => Object.keys(await node.holdings(id)), EVENTUALLY).toHaveLength(2);
    if (ending === 'is killed') await node.stop('SIGKILL').then(() => node.start());
    expect(await interrupted).toBeInstanceOf(Error);

    pages = original;
    expect(await node.client.sync(id)).toMatchObject({ deleted: 1, failed: 0 });
    expect(await node.holdings(id)).toEqual(before);
  },
);
