import { piecesOf, theDepot, type Depot, type Listed, type Remains, type Supply } from './depot.ts';
import { elementsIn, textIn, xmlOf } from './s3-answers.ts';
import { erase, isAt } from './s3-erasure.ts';
import { S3, type S3Settings } from './s3.ts';

const PART_BYTES = 16 * 1024 * 1024;
const MAX_PARTS = 10_000;

/** A prefix in a bucket. The store's own checksums are never taken as evidence. */
export class BucketDepot implements Depot {
  readonly name: string;
  readonly place: string;
  readonly #prefix: string;
  readonly #s3: S3;

  constructor(name: string, settings: S3Settings & { prefix?: string }) {
    this.name = name;
    this.#prefix = settings.prefix ? `${settings.prefix}/` : '';
    this.place = `${new URL(settings.endpoint).origin}/${settings.bucket}/${this.#prefix}`;
    this.#s3 = new S3(settings, theDepot(this));
  }

  async *list(folder?: string): AsyncGenerator<Listed> {
    const query: Record<string, string> = {
      'list-type': '2',
      prefix: this.#prefix + (folder ? `${folder}/` : ''),
    };
    for (;;) {
      const page = xmlOf(await this.#s3.call({ method: 'GET', query, expects: [200] }));
      for (const item of elementsIn(page, 'Contents')) {
        const key = textIn(item, 'Key').slice(this.#prefix.length);
        if (key.split('/').length === 2) yield { key, size: Number(textIn(item, 'Size')) };
      }
      if (textIn(page, 'IsTruncated') === 'false') return;
      const next = textIn(page, 'NextContinuationToken');
      if (!next || next === query['continuation-token']) throw this.#s3.outage('its listing is not whole');
      query['continuation-token'] = next;
    }
  }

  async size(key: string): Promise<number | undefined> {
    const { status, headers } = await this.#s3.call({
      method: 'HEAD',
      key: this.#prefix + key,
      expects: [200, 404],
    });
    if (status === 404) return undefined;
    // A gateway with no store behind it may answer all with an empty 200, which must not pass for a cut object.
    const size = Number(headers['content-length']);
    if (size > 0 || (size === 0 && headers.etag)) return size;
    throw this.#s3.outage('its answer is not that of an object');
  }

  async read(key: string, offset: number, length: number): Promise<Buffer | undefined> {
    if (length === 0) return (await this.size(key)) === undefined ? undefined : Buffer.alloc(0);
    const answer = await this.#s3.call({
      method: 'GET',
      key: this.#prefix + key,
      range: [offset, length],
      expects: [200, 206, 404, 416],
    });
    const { status, headers, body } = answer;
    if (status === 404) {
      if (textIn(xmlOf(answer), 'Code') === 'NoSuchKey') return undefined;
      throw this.#s3.outage('it has no such bucket');
    }
    // Some stores ignore the range of an empty object.
    if (status === 416 || (status === 200 && body.length === 0 && (await this.size(key)) === 0))
      return Buffer.alloc(0);
    const [, first, size] = /^bytes (\d+)-\d+\/(\d+)$/.exec(String(headers['content-range'])) ?? [];
    if (Number(first) === offset && body.length === Math.min(length, Number(size) - offset)) return body;
    throw this.#s3.outage('it did not send the range that was asked for');
  }

  async put(name: string, length: number, supply: Supply): Promise<void> {
    const key = this.#prefix + name;
    if (length <= PART_BYTES) {
      await this.#s3.call({ method: 'PUT', key, body: await supply(0, length), expects: [200] });
      return;
    }
    // A crash leaves its parts behind, unseen and paid for.
    await this.#abortUploads(key);
    const begun = await this.#s3.call({ method: 'POST', key, query: { uploads: '' }, expects: [200] });
    const uploadId = textIn(xmlOf(begun), 'UploadId');
    try {
      const parts: string[] = [];
      for (const piece of piecesOf(0, length, Math.max(PART_BYTES, Math.ceil(length / MAX_PARTS)))) {
        const partNumber = String(parts.length + 1);
        const [query, body] = [{ partNumber, uploadId }, await supply(...piece)];
        const { headers } = await this.#s3.call({ method: 'PUT', key, query, body, expects: [200] });
        parts.push(`<Part><PartNumber>${partNumber}</PartNumber><ETag>${String(headers.etag)}</ETag></Part>`);
      }
      const body = Buffer.from(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`);
      const ended = await this.#s3.call({ method: 'POST', key, query: { uploadId }, body, expects: [200] });
      if (elementsIn(xmlOf(ended), 'CompleteMultipartUploadResult').length === 0)
        throw this.#s3.outage('it did not complete an upload');
    } catch (error) {
      await this.#abortUploads(key).catch(() => {});
      throw error;
    }
  }

  async remove(key: string): Promise<void> {
    await this.#s3.call({ method: 'DELETE', key: this.#prefix + key, expects: [200, 204, 404] });
  }

  async erase(path: string): Promise<Remains | undefined> {
    const listed: string[] = [];
    if (path.endsWith('/')) for await (const { key } of this.list(path.slice(0, -1))) listed.push(key);
    else if ((await this.size(path)) !== undefined) listed.push(path);
    await this.#abortUploads(this.#prefix + path);
    return erase(
      this.#s3,
      this.#prefix + path,
      listed.map((key) => this.#prefix + key),
    );
  }

  freeBytes(): Promise<number> {
    return Promise.resolve(Infinity);
  }

  close(): Promise<void> {
    return this.#s3.close();
  }

  /** Of a key, or of all in a folder. */
  async #abortUploads(path: string): Promise<void> {
    // A key that may not list uploads can still make them.
    const query = { uploads: '', prefix: path };
    const listed = await this.#s3.call({ method: 'GET', query, expects: [200, 403, 501] });
    for (const upload of elementsIn(xmlOf(listed), 'Upload')) {
      const key = textIn(upload, 'Key');
      if (!isAt(path, key)) continue;
      const uploadId = textIn(upload, 'UploadId');
      await this.#s3.call({ method: 'DELETE', key, query: { uploadId }, expects: [204, 403, 404] });
    }
  }
}
