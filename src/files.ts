import { randomBytes } from 'node:crypto';
import { open, readdir, readFile, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import { codeOf, QuorateError } from './errors.ts';

/** Replaces a file so that, after a crash at any point, it holds all of the old data or all of the new. */
export async function writeFileDurably(
  path: string,
  data: string | Uint8Array,
  mode?: number,
): Promise<void> {
  const temporary = `${path}.${randomBytes(6).toString('hex')}.tmp`;
  const file = await open(temporary, 'wx', mode);
  try {
    try {
      await file.writeFile(data);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await syncFolder(dirname(path));
}

export function requireSupportedSystem(platform: string = process.platform): void {
  if (platform === 'win32')
    throw new QuorateError(
      'failed',
      'Quorate cannot keep files on Windows, which does not let it flush a folder to disk.',
      'Run it on Linux. A virtual machine will do.',
    );
}

/** Makes the creation, renaming or removal of a folder's entries survive a power cut. */
export async function syncFolder(path: string): Promise<void> {
  requireSupportedSystem();
  const folder = await open(path, 'r');
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}

/** A folder that is not there is empty. One that cannot be read must not pass for that. */
export function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch((error: unknown) => (codeOf(error) === 'ENOENT' ? [] : Promise.reject(error)));
}

/** Fewer bytes come if the file ends too soon. */
export async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(length);
  let done = 0;
  for (let count = -1; count !== 0 && done < length; done += count)
    count = (await file.read(buffer, done, length - done, position + done)).bytesRead;
  return buffer.subarray(0, done);
}

let bootId: Promise<string> | undefined;

/** Two processes get the same id only for the very same file or folder, whatever each calls it. Undefined if it is not to be seen. */
export async function fileIdOf(path: string): Promise<string | undefined> {
  // A clone of the machine has the same numbers on its disks.
  bootId ??= readFile('/proc/sys/kernel/random/boot_id', 'utf8').catch(() => '');
  const file = await stat(path, { bigint: true }).catch(() => undefined);
  return file && `${file.dev}/${file.ino}/${(await bootId).trim()}`;
}

export function isWithin(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}
