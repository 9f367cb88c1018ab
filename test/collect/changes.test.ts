import { afterEach, expect, test, vi } from 'vitest';
import { capabilityList, entry, follow, list, md5, openSite } from './harness.ts';

afterEach(() => void vi.useRealTimers());

const time = (second: number) =>
  new Date(Date.UTC(2020, 0, 1, 1, 1, second)).toISOString().replace('.000', '');
const event = (change: string, path: string, second?: number, more = '') =>
  entry(path, `change="${change}" ${second ? `datetime="${time(second)}"` : ''} ${more}`);
/** As version 1.0 writes it, with the time in `lastmod`. */
const oldEvent = (change: string, path: string, second: number, more = '') =>
  entry(path, `change="${change}" ${more}`, time(second));

async function open(...kinds: string[]) {
  const site = await openSite({ 'capabilitylist.xml': capabilityList(...kinds) });
  const node = follow(site);
  const rawResources = (at: number, entries: string[]) =>
    (site.pages['resourcelist.xml'] = list(`capability="resourcelist" at="${time(at)}"`, entries));
  const changes = (entries: string[], from = 1) =>
    (site.pages['changelist.xml'] = list(`capability="changelist" from="${time(from)}"`, entries));
  changes([]);
  return {
    ...node,
    pages: site.pages,
    changes,
    rawResources,
    serve: (bodies: Record<string, string | undefined>) => Object.assign(site.pages, bodies),
    resources(at: number, bodies: Record<string, string>) {
      rawResources(
        at,
        Object.entries(bodies).map(([path, body]) => entry(path, md5(body))),
      );
      Object.assign(site.pages, bodies);
    },
    async expectAfterSync(contents: Record<string, string>) {
      const result = await node.sync();
      expect(result.failures).toEqual([]);
      expect(node.contents()).toEqual(contents);
      return result;
    },
  };
}

test.for([
  ['empty', []],
  [
    'stale',
    [event('created', 'a', 2, md5('1')), event('created', 'b', 2, md5('1')), event('deleted', 'c', 3)],
  ],
  [
    'stale and undated',
    [event('created', 'a', 0, md5('1')), event('created', 'b', 0, md5('1')), event('deleted', 'c')],
  ],
  [
    'stale and of version 1.0',
    [
      oldEvent('created', 'a', 2, md5('1')),
      oldEvent('created', 'b', 2, md5('1')),
      oldEvent('deleted', 'c', 1),
    ],
  ],
] as [string, string[]][])(
  'a changed resource list is followed when the change list is %s',
  async ([, events]) => {
    const source = await open('resourcelist', 'changelist');
    source.resources(5, { a: '1', b: '1' });
    source.changes(events);
    await source.expectAfterSync({ a: '1', b: '1' });
    source.resources(9, { a: '2', c: '1' });
    source.serve({ b: undefined });
    await source.expectAfterSync({ a: '2', c: '1' });
    expect((await source.expectAfterSync({ a: '2', c: '1' })).fetched).toEqual([]);
  },
);

test.for([
  [
    'dated',
    [event('updated', 'a', 7, md5('2')), event('deleted', 'b', 8), event('created', 'c', 9, md5('1'))],
  ],
  ['undated', [event('updated', 'a', 0, md5('2')), event('deleted', 'b'), event('created', 'c')]],
  [
    'dated by old lastmods',
    [oldEvent('updated', 'a', 1, md5('2')), oldEvent('deleted', 'b', 1), oldEvent('created', 'c', 1)],
  ],
] as [string, string[]][])('a stale resource list does not undo changes that are %s', async ([, events]) => {
  for (const joinedEarly of [true, false]) {
    const source = await open('resourcelist', 'changelist');
    source.resources(5, { a: '1', b: '1' });
    if (joinedEarly) await source.sync();
    source.serve({ a: '2', b: undefined, c: '1' });
    source.changes(events);
    await source.expectAfterSync({ a: '2', c: '1' });
    source.pages['resourcelist.xml'] += '\n';
    await source.expectAfterSync({ a: '2', c: '1' });
  }
});

test('a stale resource list does not undo changes that have left the change list', async () => {
  const source = await open('resourcelist', 'changelist');
  source.resources(5, { a: '1' });
  source.serve({ a: '2', c: '1' });
  source.changes([event('updated', 'a', 7, md5('2')), event('created', 'c', 8, md5('1'))]);
  await source.sync();
  source.changes([], 20);
  await source.expectAfterSync({ a: '2', c: '1' });
});

test('a change list works alone, and a gap in it is reported', async () => {
  const source = await open('changelist');
  source.serve({ a: '1', b: '1', c: '1' });
  source.changes([
    event('created', 'a', 2),
    event('created', 'b'),
    event('created', 'c', 3),
    event('deleted', 'c', 3),
  ]);
  await source.expectAfterSync({ a: '1', b: '1' });
  source.changes([oldEvent('deleted', 'a', 1)], 30);
  expect((await source.expectAfterSync({ b: '1' })).warnings).toEqual([
    expect.stringContaining('may be missed'),
  ]);
});

test.for([event, oldEvent])('a list that runs newest first folds to the last event (%#)', async (write) => {
  const source = await open('changelist');
  source.serve({ a: '2', c: '2' });
  source.changes([
    write('updated', 'a', 9, md5('2')),
    write('deleted', 'b', 8),
    write('created', 'c', 7, md5('2')),
    write('deleted', 'c', 6),
    write('created', 'b', 5, md5('1')),
    write('created', 'a', 4, md5('1')),
  ]);
  await source.expectAfterSync({ a: '2', c: '2' });
});

test.for([[['changelist']], [['changelist', 'resourcelist']]])(
  'an update with no hash, in the same second as the last and of the same length, is not missed: %s',
  async ([kinds]) => {
    const source = await open(...kinds!);
    source.rawResources(5, [entry('a', 'length="1"', time(5))]);
    const events: string[] = [];
    for (const body of ['1', '2', '3']) {
      source.serve({ a: body });
      events.push(event('updated', 'a', 5, 'length="1"'));
      source.changes(events);
      await source.expectAfterSync({ a: body });
      expect((await source.sync()).fetched).toEqual([]);
    }
  },
);

test('an update is applied although its lastmod is old and unchanged, and old ones are otherwise left alone', async () => {
  const source = await open('changelist');
  const events = [oldEvent('created', 'a', 2), oldEvent('created', 'b', 9)];
  source.serve({ a: '1', b: '1', c: '1' });
  source.changes(events);
  await source.sync();
  source.changes([...events, oldEvent('created', 'c', 12)]);
  expect((await source.sync()).fetched).not.toContain('a');
  source.serve({ a: '2' });
  source.changes([...events, oldEvent('created', 'c', 12), oldEvent('updated', 'a', 2)]);
  await source.expectAfterSync({ a: '2', b: '1', c: '1' });
});

test('closed parts of a change list index are passed over, but never the newest', async () => {
  const source = await open('changelist');
  const part = (name: string, until: number) =>
    `<sitemap><loc>${name}</loc><rs:md until="${time(until)}"/></sitemap>`;
  const changes = (...events: string[]) => list('capability="changelist"', events);
  source.serve({
    a: '1',
    b: '1',
    'changelist.xml': list('capability="changelist"', [part('2.xml', 4), part('1.xml', 3)], 'sitemapindex'),
    '1.xml': changes(event('created', 'a', 2, md5('1'))),
    '2.xml': changes(event('created', 'b', 8, md5('1'))),
  });
  await source.expectAfterSync({ a: '1', b: '1' });
  source.serve({
    '1.xml': undefined,
    '2.xml': changes(event('created', 'b', 8, md5('1')), event('deleted', 'a', 9)),
  });
  await source.expectAfterSync({ b: '1' });
});

test('a failed change is retried after it has left the change list', async () => {
  const source = await open('changelist');
  source.changes([event('created', 'a', 2, md5('1'))]);
  expect((await source.sync()).failed).toBe(1);
  source.changes([]);
  source.serve({ a: 'wrong' });
  expect((await source.sync()).failed).toBe(1);
  source.serve({ a: '1' });
  await source.expectAfterSync({ a: '1' });
});

test('more failed changes than the state can hold are all retried', async () => {
  const source = await open('changelist');
  const bodies = Object.fromEntries(Array.from({ length: 80 }, (_, i) => [`r${i}`, '1']));
  const parts = [
    `<sitemap><loc>1.xml</loc><rs:md until="${time(3)}"/></sitemap>`,
    '<sitemap><loc>2.xml</loc></sitemap>',
  ];
  source.serve({
    'changelist.xml': list('capability="changelist"', parts, 'sitemapindex'),
    '1.xml': list(
      'capability="changelist"',
      Object.keys(bodies).map((path) => event('created', path, 2, md5('1'))),
    ),
    '2.xml': list('capability="changelist"', [event('deleted', 'other', 9)]),
  });
  expect((await source.sync()).failed).toBe(80);
  source.serve(bodies);
  await source.expectAfterSync(bodies);
});

test('a broken change list deletes nothing, not even what it named before it broke', async () => {
  const source = await open('changelist');
  source.serve({ a: '1' });
  source.changes([event('created', 'a', 2)]);
  await source.sync();
  source.pages['changelist.xml'] = source.changes([event('deleted', 'a', 3)]).slice(0, -3);
  await expect(source.sync()).rejects.toThrow('changelist.xml');
  expect(source.contents()).toEqual({ a: '1' });
});

test('with no hash, a new date or length brings a fetch, and so does the passing of a month', async () => {
  const source = await open('resourcelist');
  source.serve({ a: '1', b: '1', c: '1' });
  source.rawResources(5, [
    entry('a', '', time(3)),
    entry('b', 'length="1"', time(3)),
    entry('c', '', time(3)),
  ]);
  await source.sync();
  source.serve({ a: '2', b: '22', c: '2' });
  source.rawResources(6, [
    entry('a', '', time(2)),
    entry('b', 'length="2"', time(3)),
    entry('c', '', time(3)),
  ]);
  await source.expectAfterSync({ a: '2', b: '22', c: '1' });
  vi.setSystemTime(Date.now() + 31 * 86_400_000);
  await source.expectAfterSync({ a: '2', b: '22', c: '2' });
  expect((await source.sync()).fetched).toEqual([]);
});

test.for(['', '2020-01-01'])(
  'a resource whose lastmod "%s" cannot show a change today is fetched again',
  async (lastmod) => {
    vi.setSystemTime(time(10));
    const source = await open('resourcelist');
    source.rawResources(5, [entry('a', '', lastmod)]);
    for (const body of ['1', '2']) {
      source.serve({ a: body });
      await source.expectAfterSync({ a: body });
    }
  },
);
