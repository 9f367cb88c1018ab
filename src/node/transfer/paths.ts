/** An import or an export names a path on the node's machine, and must not reach into the node's own files. */
import { realpath } from 'node:fs/promises';
import { isAbsolute, resolve } from 'node:path';
import { codeOf, messageOf, QuorateError } from '../../errors.ts';
import { isWithin } from '../../files.ts';
import type { Surroundings } from '../surroundings.ts';

/** The volume may be a link to another disk. systemd deletes a service's runtime folders when it stops. */
export async function ownFolders({ home, config }: Surroundings): Promise<string[]> {
  const depots = config.depots.flatMap(({ path }) => (path === undefined ? [] : resolve(home.dir, path)));
  const runtime = process.env.RUNTIME_DIRECTORY?.split(':') ?? [];
  return Promise.all(
    [home.dir, home.volume, ...depots, ...runtime].map((folder) => realpath(folder).catch(() => folder)),
  );
}

export async function realPathOf(path: string, surroundings: Surroundings): Promise<string> {
  if (!isAbsolute(path))
    throw new QuorateError(
      'invalid',
      `${path} is not an absolute path.`,
      "Give it from the root of the node's machine.",
    );
  const real = await realpath(path).catch((error: unknown) => {
    throw codeOf(error) === 'ENOENT'
      ? new QuorateError(
          'not-found',
          `There is no ${path}.`,
          'Check the name. It is the node that opens it, and a service may see only some folders.',
        )
      : new QuorateError(
          'failed',
          `Cannot open ${path}: ${messageOf(error)}.`,
          "Let the node's user reach it.",
        );
  });
  if ((await ownFolders(surroundings)).some((folder) => isWithin(real, folder)))
    throw new QuorateError(
      'invalid',
      `${path} is inside the node's own home, its temporary folder, or one of its depots.`,
      'Give a place outside it.',
    );
  return real;
}
