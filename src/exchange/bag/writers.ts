/** Writes an AU as a BagIt 1.0 bag (RFC 8493) or as a plain folder. docs/bags.md describes both. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { appendFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pagesOf } from '../../audit/packing.ts';
import { redirectIn, type Redirect } from '../../collect/redirect.ts';
import { Slices } from '../../slices.ts';
import { VERSION } from '../../version.ts';
import type { Writer } from '../packages.ts';
import type { ExportTask, Outgoing, OutgoingVersion } from '../transfer.ts';
import type { AboutFile, IndexEntry } from './index-reader.ts';
import { ABOUT, INDEX, INDEX_FORMAT, OWN_IN_BAG, OWN_IN_FOLDER, PAYLOAD } from './layout.ts';
import { wishesOf } from './names.ts';
import { Output } from './output.ts';
import { Places } from './places.ts';

const MANIFEST = 'manifest-sha256.txt';
const TAG_MANIFEST = 'tagmanifest-sha256.txt';
/** An import reads a line of the index whole, so a URL with more versions takes several. */
const VERSIONS_PER_LINE = 500;

export const folderWriter: Writer = {
  async write(task) {
    await writeContent(task, '', OWN_IN_FOLDER);
    await writeAbout(task, OWN_IN_FOLDER, undefined);
  },
};

export const bagWriter: Writer = {
  async write(task) {
    const { folder, signal } = task;
    await mkdir(join(folder, PAYLOAD));
    await writeFile(join(folder, MANIFEST), '');
    const bagInfo = bagInfoOf(task, await writeContent(task, PAYLOAD, OWN_IN_BAG));
    await writeAbout(task, OWN_IN_BAG, bagInfo);
    await writeFile(join(folder, 'bag-info.txt'), bagInfo);
    await writeFile(join(folder, 'bagit.txt'), 'BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n');
    for (const name of ['bagit.txt', 'bag-info.txt', MANIFEST, OWN_IN_BAG + ABOUT, OWN_IN_BAG + INDEX]) {
      const hash = createHash('sha256');
      for await (const chunk of createReadStream(join(folder, name), { signal }))
        hash.update(chunk as Buffer);
      await appendFile(join(folder, TAG_MANIFEST), `${hash.digest('hex')}  ${name}\n`);
    }
  },
};

/** Writes every version and the index, and with a `payload` folder their manifests. It gives the Payload-Oxum. */
async function writeContent(task: ExportTask, payload: string, own: string): Promise<string> {
  await mkdir(join(task.folder, own));
  await writeFile(join(task.folder, own, INDEX), '');
  const places = await Places.open(task.scratch);
  const output = new Output(task, places);
  let [bytes, files] = [0, 0];

  const add = (path: string, version: OutgoingVersion, capturedAt: number | undefined): string => {
    output.addFile(path, version, version.sourceDate ?? capturedAt ?? Date.now());
    if (!payload) return path;
    const isPayload = path.startsWith(payload);
    output.addLine(isPayload ? MANIFEST : TAG_MANIFEST, `${version.sha256}  ${path}\n`);
    if (isPayload) [bytes, files] = [bytes + version.length, files + 1];
    return path;
  };
  const pathOf = ({ url, current }: Outgoing, version: OutgoingVersion, times: number[]): string => {
    if (version.sha256 === current?.sha256 && !redirectOf(version)) {
      const wishes = wishesOf(url, version.mediaType);
      if (wishes.isTag) places.needFolder(`${own}bag-tags`);
      return add(places.place(wishes.isTag ? `${own}bag-tags/` : payload, wishes), version, times[0]);
    }
    const folder = `${own}versions/${version.sha256.slice(0, 2)}`;
    const path = `${folder}/${version.sha256}`;
    places.needFolder(folder);
    return places.reserve(path) ? add(path, version, times[0]) : path;
  };

  try {
    places.reserve(own.slice(0, -1));
    const slices = new Slices();
    for await (const outgoing of task.urls) {
      for (const entry of entriesOf(outgoing, (version, times) => pathOf(outgoing, version, times))) {
        output.addLine(own + INDEX, `${JSON.stringify(entry)}\n`);
        if (output.isFull) await output.send();
        else if (slices.isSpent()) await slices.next();
      }
    }
    await output.finish();
  } finally {
    await Promise.all([output.close(), places.close()]);
  }
  return `${bytes}.${files}`;
}

function* entriesOf(
  { url, captures, shelved }: Outgoing,
  pathOf: (version: OutgoingVersion, times: number[]) => string,
): Generator<IndexEntry> {
  const versions = new Map<string, { version: OutgoingVersion; times: number[] }>();
  const deleted: number[] = [];
  for (const { at, version } of captures) {
    if (!version) deleted.push(at);
    else if (!versions.get(version.sha256)?.times.push(at))
      versions.set(version.sha256, { version, times: [at] });
  }
  for (const version of shelved) versions.set(version.sha256, { version, times: [] });
  const dateOf = (time: number): string => new Date(time).toJSON();
  const [first = [], ...rest] = pagesOf(versions.values(), VERSIONS_PER_LINE);
  for (const page of [first, ...rest])
    yield {
      url,
      versions: page.map(({ version, times }) => {
        const { sha256, length, mediaType, sourceDate, headers } = version;
        return {
          path: pathOf(version, times),
          sha256,
          length,
          mediaType,
          captured: times.map(dateOf),
          sourceDate: sourceDate === undefined ? undefined : dateOf(sourceDate),
          headers: headers.flatMap((name, at): [string, string][] =>
            at % 2 ? [] : [[name, headers[at + 1]!]],
          ),
          redirect: redirectOf(version),
        };
      }),
      deleted: page === first && deleted.length > 0 ? deleted.map(dateOf) : undefined,
    };
}

function redirectOf(version: OutgoingVersion): Redirect | undefined {
  const body = version.body();
  return Buffer.isBuffer(body) ? redirectIn(version.mediaType, body) : undefined;
}

/** With `bagInfo`, an import can tell whether someone has since added to bag-info.txt. */
function writeAbout(
  { folder, about, at }: ExportTask,
  own: string,
  bagInfo: string | undefined,
): Promise<void> {
  const file: AboutFile = { format: INDEX_FORMAT, ...about, bagInfo };
  const shows = at === undefined ? undefined : new Date(at);
  return writeFile(join(folder, own, ABOUT), `${JSON.stringify({ ...file, at: shows }, undefined, 2)}\n`);
}

function bagInfoOf({ about }: ExportTask, oxum: string): string {
  return Object.entries({
    'Bag-Software-Agent': `Quorate ${VERSION}`,
    'Bagging-Date': new Date().toISOString().slice(0, 10),
    'External-Identifier': about.id,
    'External-Description': about.title,
    'Payload-Oxum': oxum,
  })
    .map(([label, value]) => (value ? `${label}: ${value.replace(/[\s\p{Cc}]+/gu, ' ').trim()}\n` : ''))
    .join('');
}
