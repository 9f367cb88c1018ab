import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { gathered } from '../../src/cli/commands.ts';
import { parseConfig } from '../../src/node/config.ts';
import { BucketDepot } from '../../src/store/depots/bucket.ts';
import { DiskDepot } from '../../src/store/depots/disk.ts';
import { segmentsIn } from '../support/disk.ts';
import { BODIES, depotSuite, newDisk, objectsIn, storeWith, type Place } from './depot-suite.ts';

depotSuite(newDisk);

describe('several disks', () => {
  it('are filled in order, and one that is away keeps no reader from the others', async () => {
    const [first, second] = [await newDisk(), await newDisk()];
    const fixture = await storeWith({ first, second });
    await fixture.offload();
    const [one, two] = fixture.store.volume.depots.all;
    vi.spyOn(one, 'freeBytes').mockResolvedValue(0);
    await fixture.sync({ later: 'later' });
    await fixture.offload();
    expect((await objectsIn(two, 'content')).size).toBe(1);

    vi.spyOn(two, 'freeBytes').mockResolvedValue(0);
    await fixture.sync({ last: 'last' });
    await expect(fixture.offload()).rejects.toThrow('No depot has room');
    await fixture.reopen({ reindex: true });
    await fixture.expectWhole({ ...BODIES, later: Buffer.from('later'), last: Buffer.from('last') });

    await fixture.reopen({ meanwhile: first.goAway });
    expect(String(await fixture.read('later'))).toBe('later');
    await expect(fixture.read('a')).rejects.toThrow('its marker quorate-depot is not there');
  });

  it('take no segment that is being written to, and no body is lost by that', async () => {
    const fixture = await storeWith({ shelf: await newDisk() });
    const appender = await fixture.archive.segments.take('content');
    expect(await fixture.offload()).toMatchObject({ busy: 1 });
    expect(await segmentsIn(fixture.home, 'content')).toEqual([appender.path]);
    await fixture.archive.segments.release(appender, false);

    const bodies = Object.fromEntries(
      Array.from({ length: 20 }, (_, n) => [`n${n}`, Buffer.from(`body ${n}`)]),
    );
    for (const [path, body] of Object.entries(bodies))
      await Promise.all([
        fixture.offload(),
        fixture.sync({ [path]: body }),
        fixture.offload(),
        fixture.read('a'),
      ]);
    await fixture.offload();
    await fixture.reopen({ meanwhile: () => Promise.all([fixture.loseHomeVolume(), fixture.loseCatalog()]) });
    await fixture.expectWhole({ ...BODIES, ...bodies });
  });

  it('do not include the home volume, whose segments would be their own copies', async () => {
    const places: Record<string, Place> = {};
    const fixture = await storeWith(places);
    const segments = await segmentsIn(fixture.home);
    places.same = { ...(await newDisk()), open: () => new DiskDepot('same', fixture.options.volumePath) };
    await fixture.reopen();
    await expect(fixture.offload()).rejects.toThrow("it is a node's home volume");
    expect(await segmentsIn(fixture.home)).toEqual(segments);
  });
});

describe('a bucket', () => {
  async function answering(answer: (response: ServerResponse, url: string) => unknown) {
    const server = createServer(({ url }, response) => void answer(response, url!)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const depot = new BucketDepot('cold', {
      endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      bucket: 'bucket',
      region: 'us-east-1',
      credentials: async () => ({ accessKeyId: 'id', secretAccessKey: 'secret' }),
      timeoutMs: 500,
    });
    onTestFinished(() => depot.close().then(() => void server.close()));
    return depot;
  }
  const refusal = (status: number, code: string) => (response: ServerResponse) =>
    response.writeHead(status).end(`<Error><Code>${code}</Code><Message>signature 1234</Message></Error>`);
  const RANGE = { 'content-range': 'bytes 5-14/100' };

  it.for<[string, (response: ServerResponse) => unknown]>([
    ['403 AccessDenied.', refusal(403, 'AccessDenied')],
    ['503 SlowDown.', refusal(503, 'SlowDown')],
    ['no such bucket', refusal(404, 'NoSuchBucket')],
    ['Timeout', () => {}],
    ['did not send the range', (response) => response.end('<html>Sign in to this network</html>')],
    ['not that of an object', (response) => response.writeHead(200, { 'content-length': 0 }).end()],
    ['did not send the range', (response) => response.writeHead(206, RANGE).end('short')],
    [
      'is unavailable',
      (response) =>
        response.writeHead(206, { ...RANGE, 'content-length': 10 }).write('cut', () => response.destroy()),
    ],
  ])('is unavailable, and not short or empty, at a bad answer: %s', async ([text, answer]) => {
    const depot = await answering(answer);
    const outage = { kind: 'unavailable', message: expect.stringContaining(text) };
    await expect(depot.read('au/x', 5, 10)).rejects.toMatchObject(outage);
    await expect(gathered(depot.list())).rejects.toMatchObject({ kind: 'unavailable' });
  });

  it('takes no answer without a length for the size of an object', async () => {
    const depot = await answering((response) => response.writeHead(200, { etag: '"a"' }).end());
    await expect(depot.size('au/x')).rejects.toMatchObject({ kind: 'unavailable' });
  });

  it('is listed through every page', async () => {
    const depot = await answering((response, url) => {
      const isLast =
        new URL(url, 'http://bucket.example').searchParams.get('continuation-token') === 'a+b/c=';
      const item = `<Contents><Key>au/${isLast}</Key><Size>3</Size></Contents>`;
      response.end(
        `<R><IsTruncated>${!isLast}</IsTruncated><NextContinuationToken>a+b/c=</NextContinuationToken>${item}</R>`,
      );
    });
    expect((await gathered(depot.list())).map(({ key }) => key)).toEqual(['au/false', 'au/true']);
  });
});

it.for([
  ['{ name: a }', 'either `path` or `s3`'],
  ['[{ name: a, path: x }, { name: a, path: y }]', 'a name of its own'],
  ['{ name: ../a, path: x }', 'small letters'],
  [
    '{ name: a, s3: { endpoint: "https://id:hunter2@s3.example", bucket: b, accessKeyId: c, secretFile: d } }',
    'no password',
  ],
  [
    '{ name: a, s3: { endpoint: "https://s3.example", bucket: b, prefix: x/../y, accessKeyId: c, secretFile: d } }',
    'a path of',
  ],
])('refuses the depots %s', ([text, problem]) => {
  expect(() => parseConfig('config.yaml', `depots: ${text}`)).toThrow(problem);
});
