/** The checks of the volume and the home. */
import { randomBytes } from 'node:crypto';
import { mkdir, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf } from '../../errors.ts';
import { writeFileDurably } from '../../files.ts';
import type { Volume } from '../../store/volume.ts';
import { describeSpace } from '../alerts/conditions.ts';
import { secretFilesOf } from '../alerts/secrets.ts';
import { secretFilesOfDepots } from '../depot-settings.ts';
import type { Surroundings } from '../surroundings.ts';
import { ok, problem, unchecked, type Finding } from './findings.ts';

const PROBE_BYTES = 64 * 1024;
const NOT_MOUNTED = unchecked('The volume is not mounted.');

export async function checkVolume(volume: Volume): Promise<Finding> {
  await volume.requireAvailable();
  return ok(`${volume.path} is mounted.`);
}

export async function checkWriting(volume: Volume, { home }: Surroundings): Promise<Finding> {
  if (!(await volume.isMounted())) return NOT_MOUNTED;
  for (const folder of [volume.scratch, home.dir]) {
    const path = join(folder, `doctor-${randomBytes(6).toString('hex')}.tmp`);
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFileDurably(path, randomBytes(PROBE_BYTES), 0o600);
      await rm(path);
    } catch (error) {
      return problem(
        `Cannot write a file in ${folder} and flush it: ${messageOf(error)}.`,
        "Check that the disk is not full or mounted read-only, and that the node's user owns the folder.",
      );
    }
  }
  return ok('A file was written and flushed, on the volume and in the home.');
}

export async function checkSpace(volume: Volume): Promise<Finding> {
  if (!(await volume.isMounted())) return NOT_MOUNTED;
  const space = await volume.space();
  if (space.freeBytes >= space.floorBytes) return ok(describeSpace(space));
  return problem(
    `${describeSpace(space)} Nothing is collected below the floor.`,
    'Free some space, or lower minFreeMiB in config.yaml.',
  );
}

export async function checkModes({ home, config }: Surroundings): Promise<Finding> {
  const named = [
    ...secretFilesOf(config.alerts),
    ...secretFilesOfDepots(config.depots),
    ...(config.tls ? [config.tls.key] : []),
  ];
  // A key or secret that a service manager or a certificate tool hands over is often shared with a group.
  const forbiddenBits = new Map([
    ...named.map((file) => [resolve(home.dir, file), 0o007] as const),
    ...[home.key, home.token, home.tokens, home.credentials].map((path) => [path, 0o077] as const),
  ]);
  const exposed: string[] = [];
  for (const [path, bits] of forbiddenBits)
    if (((await stat(path).catch(() => undefined))?.mode ?? 0) & bits) exposed.push(path);
  if (exposed.length === 0) return ok('Other users cannot read the key, the token or the secrets.');
  return problem(`Other users have access to ${exposed.join(', ')}.`, 'Run `chmod 600` on each.');
}
