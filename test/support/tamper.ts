// An intruder with the disk: it changes a body and every record of its digest, and has the catalog built again.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { scanSegment } from '../../src/store/segment-scan.ts';
import { segmentsIn, sha256 } from './disk.ts';
import type { TestNode } from './nodes.ts';

const CHECKSUM_AT = 'WARC/1.1\r\nQuorate-Checksum: '.length;

/** The two bodies have the same length, and one chunk. */
export async function tamper(node: TestNode, original: Buffer, forgery: Buffer, startOptions = {}) {
  await node.stop();
  for (const path of await segmentsIn(node.home)) {
    const text = (await readFile(path, 'latin1'))
      .replaceAll(original.toString('latin1'), () => forgery.toString('latin1'))
      .replaceAll(sha256(original), sha256(forgery));
    const bytes = Buffer.from(text, 'latin1');
    for await (const { segment, offset, headBytes } of scanSegment(dirname(path), basename(path), 0, [])) {
      const covered = bytes.subarray(offset + CHECKSUM_AT + 32, offset + headBytes);
      bytes.write(
        sha256(Buffer.concat([Buffer.from(`${segment}\n${offset}\n`), covered])).slice(0, 32),
        offset + CHECKSUM_AT,
      );
    }
    await writeFile(path, bytes);
  }
  await rm(join(node.home, 'catalog'), { recursive: true });
  await node.start(startOptions);
}
