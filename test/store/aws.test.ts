// What AWS documents of S3, and Ceph does not do.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { credentialsOf } from '../../src/node/bucket-credentials.ts';
import { Home } from '../../src/node/home.ts';
import { Patience } from '../../src/store/depots/s3-retries.ts';
import type { S3Settings } from '../../src/store/depots/s3.ts';
import { startBucket, type Refusal } from '../support/bucket.ts';
import { bytesOf, MIB } from '../support/disk.ts';
import { newDisk, put } from './depot-suite.ts';

async function withDepot(settings: Partial<S3Settings> = {}) {
  const bucket = await startBucket();
  const depot = bucket.open('cold', settings);
  onTestFinished(() => depot.close());
  bucket.objects.set('au/x', Buffer.from('x'));
  return { bucket, depot };
}

it('gives the MD5 that Object Lock needs, with an object and with each part', async () => {
  const { bucket, depot } = await withDepot();
  for (const bytes of [bytesOf('small', 100), bytesOf('parts', 17 * MIB)]) {
    await put(depot, 'au/x', bytes);
    expect(bucket.objects.get('au/x')!.equals(bytes)).toBe(true);
  }
});

describe('a request', () => {
  it.for<[Refusal, number]>([
    [[503, 'SlowDown'], 4],
    [[429, ''], 1],
    [[500, 'InternalError'], 1],
    [[400, 'RequestTimeout'], 1],
    [[409, 'OperationAborted'], 1],
  ])('is tried again after %j', async ([refusal, times]) => {
    const { bucket, depot } = await withDepot();
    bucket.refusalOf = () => (bucket.requests.length <= times ? refusal : undefined);
    expect(String(await depot.read('au/x', 0, 1))).toBe('x');
  });

  it.for<Refusal>([
    [403, 'AccessDenied'],
    [501, 'NotImplemented'],
    [503, 'SlowDown', { 'retry-after': '3600' }],
  ])('is not tried again after %j', async (refusal) => {
    const { bucket, depot } = await withDepot();
    bucket.refusalOf = () => refusal;
    await expect(depot.read('au/x', 0, 1)).rejects.toThrow(`it answered ${refusal[0]} ${refusal[1]}.`);
    expect(bucket.requests).toHaveLength(1);
  });

  it('to complete an upload is tried again when its 200 holds an error', async () => {
    const { bucket, depot } = await withDepot();
    const errors: Refusal[] = [[200, 'InternalError']];
    bucket.refusalOf = ({ method, url }) =>
      method === 'POST' && url!.includes('uploadId') ? errors.pop() : undefined;
    await put(depot, 'au/x', Buffer.alloc(17 * MIB));
    expect([errors, bucket.objects.get('au/x')!.length]).toEqual([[], 17 * MIB]);
  });

  it('backs off from SlowDown for a minute, with jitter, and after that only briefly until the store answers', () => {
    const patience = new Patience(20_000);
    const sumOf = (waits: number[]) => waits.reduce((sum, ms) => sum + ms, 0);
    const waits = () => {
      const all: number[] = [];
      for (let ms; (ms = patience.waitMs('throttled', all.length, sumOf(all), 0));) all.push(ms);
      return all;
    };
    expect(sumOf(waits())).toBeCloseTo(20_000);
    expect(sumOf(waits())).toBeCloseTo(600);
    const [one, other] = [0, 1].map(() => (patience.answered(), waits()));
    expect(sumOf(one)).toBeCloseTo(60_000);
    expect(one.length).toBeLessThan(20);
    expect(one).not.toEqual(other);
  });

  it('that is backing off fails when the depot is closed', async () => {
    const { bucket, depot } = await withDepot({ timeoutMs: 3_600_000 });
    bucket.refusalOf = () => [503, 'SlowDown', { 'retry-after': '600' }];
    const reading = depot.read('au/x', 0, 1).catch((error: unknown) => error);
    await vi.waitFor(() => expect(bucket.requests).toHaveLength(1));
    await depot.close();
    expect(await reading).toMatchObject({ kind: 'unavailable' });
  });

  it.for<Refusal>([
    [301, 'PermanentRedirect'],
    [400, 'AuthorizationHeaderMalformed'],
  ])("to the wrong region names the bucket's own: %j", async ([status, code]) => {
    const { bucket, depot } = await withDepot();
    bucket.refusalOf = () => [status, code, { 'x-amz-bucket-region': 'eu-west-2' }];
    for (const ask of [() => depot.read('au/x', 0, 1), () => depot.size('au/x')])
      await expect(ask()).rejects.toMatchObject({
        message: expect.stringMatching(/^The depot cold, .* is in the region eu-west-2/),
        remedy: expect.stringContaining('`region: eu-west-2`'),
      });
  });
});

describe('a credentials file', () => {
  const session = (token: string, Expiration = '2999-01-01T00:00:00+00:00') => ({
    AccessKeyId: `id-${token}`,
    SecretAccessKey: 'hunter2',
    SessionToken: token,
    Expiration,
  });

  async function withFile() {
    const file = join((await newDisk()).path, 'aws.json');
    const settings = { endpoint: '', bucket: '', region: '', credentialsFile: file };
    const { bucket, depot } = await withDepot({
      credentials: credentialsOf(new Home(join(file, '..')), settings),
    });
    const write = (json: unknown) => writeFile(file, JSON.stringify(json));
    const sent = async () => {
      await depot.size('au/x');
      const { authorization, 'x-amz-security-token': token } = bucket.requests.at(-1)!.headers;
      return [/Credential=([^/]+)/.exec(authorization!)![1], token];
    };
    return { bucket, depot, file, write, sent };
  }

  it('is followed as it is renewed, and bridged while it is being written', async () => {
    const { file, write, sent } = await withFile();
    await write({ Version: 1, ...session('one') });
    expect(await sent()).toEqual(['id-one', 'one']);
    await writeFile(file, '');
    expect(await sent()).toEqual(['id-one', 'one']);
    await write({ Credentials: session('two') });
    expect(await sent()).toEqual(['id-two', 'two']);
  });

  it('is said to have expired, even by an answer that has no body', async () => {
    const { bucket, depot, write } = await withFile();
    bucket.refusalOf = () => [400, 'ExpiredToken'];
    await write(session('one'));
    await expect(depot.read('au/x', 0, 1)).rejects.toThrow('its session token has expired');
    await write(session('one', '2020-01-01T00:00:00Z'));
    await expect(depot.size('au/x')).rejects.toThrow('its session token has expired');
  });

  it.for([
    ['[default]\naws_secret_access_key = hunter2', 'is not JSON'],
    ['{"AccessKeyId": "id", "SecretAccessKey": hunter2}', 'is not JSON'],
    ['{"AccessKeyId": "id", "SessionToken": "hunter2"}', 'has no valid SecretAccessKey'],
    ['null', 'has no valid AccessKeyId'],
  ])('that is wrong is refused, and not quoted: %s', async ([text, problem]) => {
    const { depot, file } = await withFile();
    await writeFile(file, text);
    const error = String(await depot.size('au/x').catch(String));
    expect(error).toContain(`${file} ${problem}.`);
    expect(error).not.toContain('hunter2');
  });
});
