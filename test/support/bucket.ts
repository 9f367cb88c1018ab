// A bucket on loopback, for what AWS documents and Ceph does not do. It checks no signature, and has no versions.
import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { BucketDepot } from '../../src/store/depots/bucket.ts';
import type { S3Settings } from '../../src/store/depots/s3.ts';
import { serve } from '../collect/http-servers.ts';
import type { TestNode } from './nodes.ts';

export type Refusal = [status: number, code: string, headers?: Record<string, string>];

function refuse(response: ServerResponse, [status, code, headers]: Refusal) {
  response.writeHead(status, headers).end(`<Error><Code>${code}</Code></Error>`);
}

export async function startBucket(tls?: Parameters<typeof serve>[1]) {
  const objects = new Map<string, Buffer>();
  const archived = new Set<string>();
  let parts: Buffer[] = [];

  function list(query: URLSearchParams) {
    const items = [...objects]
      .filter(([key]) => query.has('list-type') && key.startsWith(query.get('prefix')!))
      .map(([key, { length }]) => `<Contents><Key>${key}</Key><Size>${length}</Size></Contents>`);
    return `<Result><IsTruncated>false</IsTruncated>${items.join('')}</Result>`;
  }

  function read({ method, headers }: IncomingMessage, response: ServerResponse, key: string) {
    const object = objects.get(key);
    if (!object) return refuse(response, [404, 'NoSuchKey']);
    if (method === 'HEAD')
      return response.writeHead(200, { 'content-length': object.length, etag: '"e"' }).end();
    if (archived.has(key)) return refuse(response, [403, 'InvalidObjectState']);
    const [first, last] = headers.range!.match(/\d+/g)!.map(Number);
    const bytes = object.subarray(first, last + 1);
    if (bytes.length === 0) return refuse(response, [416, 'InvalidRange']);
    const range = `bytes ${first}-${first + bytes.length - 1}/${object.length}`;
    return response.writeHead(206, { 'content-range': range }).end(bytes);
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const body = await buffer(request).catch(() => undefined);
    const refusal = bucket.refusalOf(request);
    if (!body || refusal) return refusal && refuse(response, refusal);
    const { pathname, searchParams: query } = new URL(request.url!, 'http://bucket.example');
    const key = pathname.slice('/bucket/'.length);
    switch (request.method) {
      case 'PUT':
        // As in a bucket with a default retention under Object Lock.
        if (request.headers['content-md5'] !== createHash('md5').update(body).digest('base64'))
          return refuse(response, [400, 'InvalidRequest']);
        if (query.has('partNumber')) parts[Number(query.get('partNumber')) - 1] = body;
        else objects.set(key, body);
        archived.delete(key);
        return response.writeHead(200, { etag: '"e"' }).end();
      case 'POST':
        if (query.has('uploads')) parts = [];
        else objects.set(key, Buffer.concat(parts));
        return response.end(
          query.has('uploads') ? '<UploadId>1</UploadId>' : '<CompleteMultipartUploadResult/>',
        );
      case 'DELETE':
        objects.delete(key);
        return response.writeHead(204).end();
      default:
        return key ? read(request, response, key) : response.end(list(query));
    }
  }

  const { origin, port, requests } = await serve(answer, tls);
  const s3 = { endpoint: origin, bucket: 'bucket', region: 'us-east-1' };
  const bucket = {
    port,
    objects,
    requests,
    /** Replace it to have requests refused. */
    refusalOf: (_request: IncomingMessage): Refusal | undefined => undefined,
    /** Moves the segments whose keys have `text` in them to Glacier. The small marker stays readable. */
    archive(text = '') {
      for (const key of objects.keys()) if (key.endsWith('.warc') && key.includes(text)) archived.add(key);
    },
    restore: () => archived.clear(),
    open: (name = 'cold', settings: Partial<S3Settings> = {}) =>
      new BucketDepot(name, {
        ...s3,
        credentials: async () => ({ accessKeyId: 'id', secretAccessKey: 'secret' }),
        ...settings,
      }),
    /** Makes it the node's depot `cold`, and restarts the node. */
    async giveTo(node: TestNode, settings: object = { accessKeyId: 'id', secretFile: 's3-secret' }) {
      await writeFile(join(node.home, 's3-secret'), 'secret', { mode: 0o600 });
      await node.configure({ depots: [{ name: 'cold', s3: { ...s3, ...settings } }] });
      await node.restart();
    },
  };
  return bucket;
}
