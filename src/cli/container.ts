import { existsSync, statfsSync } from 'node:fs';

/** Docker's and Podman's. */
const SIGNS = ['/.dockerenv', '/run/.containerenv'];
/** From linux/magic.h: a container's own files are on one of these, and a volume is not. */
const [OVERLAYFS, TMPFS] = [0x794c7630, 0x01021994];

/** What to tell of a file that has just been written, if it will go with the container. */
export function containerLines(path: string): string[] {
  if (!SIGNS.some((sign) => existsSync(sign)) || ![OVERLAYFS, TMPFS].includes(statfsSync(path).type))
    return [];
  return [`It is inside the container, and will go with it. Copy it out now: docker cp CONTAINER:${path} .`];
}
