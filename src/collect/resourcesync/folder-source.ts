import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { constants } from 'node:fs';
import { type FileHandle, open, readdir } from 'node:fs/promises';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { lookup } from 'mime-types';
import { messageOf, QuorateError } from '../../errors.ts';
import { normalizeUrl } from '../url.ts';
import {
  type ResourceEntry,
  writeCapabilityList,
  writeDescription,
  writePagedResourceList,
} from './write.ts';

export interface FolderSource {
  /** The site, for `discover`. */
  url: string;
  /** `path` is relative to the folder, with forward slashes. `url` is normalised. */
  files: { path: string; url: string; length: number }[];
  close(): Promise<void>;
}

interface FolderFile extends Required<Omit<ResourceEntry, 'url'>> {
  /** As bytes, since a name on disk need not be UTF-8. */
  location: Buffer;
  names: Buffer[];
}

/** Serves a folder's regular files, as they are now, as a ResourceSync source that only this machine can reach. */
export async function serveFolder(dir: string): Promise<FolderSource> {
  const at = Date.now();
  const found: FolderFile[] = [];
  try {
    for await (const file of walk(Buffer.from(dir), [])) found.push(file);
  } catch (error) {
    throw new QuorateError(
      'invalid',
      `Cannot read the folder ${dir}: ${messageOf(error)}`,
      'Name a folder whose files you may read.',
    );
  }

  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const files = new Map(
    found.map((file) => [normalizeUrl(`${origin}/files/${urlPathOf(file.names)}`), file]),
  );
  const documents = describe(
    origin,
    [...files].map(([url, file]) => ({ ...file, url })),
    at,
  );

  async function answer(target: string, response: ServerResponse): Promise<void> {
    const url = target === '/' ? `${origin}/.well-known/resourcesync` : normalizeUrl(origin + target);
    const document = documents.get(url);
    const file = files.get(url);
    if (document !== undefined) response.setHeader('content-type', 'application/xml').end(document);
    else if (file) await send(file, response);
    else response.writeHead(404).end();
  }

  server.on('request', (request, response) => {
    answer(request.url!, response).catch(() =>
      response.headersSent ? response.destroy() : response.writeHead(404).end(),
    );
  });

  return {
    url: `${origin}/`,
    files: [...files].map(([url, { names, length }]) => ({ path: names.join('/'), url, length })),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function describe(origin: string, resources: ResourceEntry[], at: number): Map<string, string> {
  const description = `${origin}/.well-known/resourcesync`;
  const up = `${origin}/capabilitylist.xml`;
  const resourcelist = `${origin}/resourcelist.xml`;
  return writePagedResourceList(resourcelist, resources, { up, at })
    .set(description, writeDescription([up]))
    .set(up, writeCapabilityList({ resourcelist }, description));
}

async function* walk(folder: Buffer, above: Buffer[]): AsyncGenerator<FolderFile> {
  const entries = await readdir(folder, { withFileTypes: true, encoding: 'buffer' });
  for (const entry of entries.toSorted((a, b) => a.name.compare(b.name))) {
    if (entry.name.toString().startsWith('.')) continue;
    const location = Buffer.concat([folder, Buffer.from('/'), entry.name]);
    const names = [...above, entry.name];
    if (entry.isDirectory()) yield* walk(location, names);
    else if (entry.isFile()) yield await measure(location, names);
  }
}

async function measure(location: Buffer, names: Buffer[]): Promise<FolderFile> {
  const file = await openFile(location);
  const { mtimeMs } = await file.stat();
  const digest = createHash('sha256');
  let length = 0;
  for await (const chunk of file.createReadStream() as AsyncIterable<Buffer>) {
    digest.update(chunk);
    length += chunk.length;
  }
  const mediaType = lookup(extname(location.toString())) || 'application/octet-stream';
  return { location, names, length, mediaType, lastmod: mtimeMs, hash: `sha-256:${digest.digest('hex')}` };
}

async function send({ location, mediaType }: FolderFile, response: ServerResponse): Promise<void> {
  const file = await openFile(location);
  const { size } = await file.stat();
  response.writeHead(200, { 'content-type': mediaType, 'content-length': size });
  await pipeline(file.createReadStream(), response);
}

/** Refuses a link that took the file's place after the folder was read. */
function openFile(location: Buffer): Promise<FileHandle> {
  return open(location, constants.O_RDONLY | constants.O_NOFOLLOW);
}

/** Escapes what a path segment cannot hold, and no more, so that a URL typed from the file's name is the same. */
function urlPathOf(names: Buffer[]): string {
  const escape = (byte: string): string => `%${Buffer.from(byte, 'latin1').toString('hex')}`;
  return names.map((name) => name.toString('latin1').replace(/[^!-~]|[%#?]/g, escape)).join('/');
}
