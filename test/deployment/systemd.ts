// A machine of its own for the unit, with the real systemd. It needs root.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { run } from '../support/nodes.ts';
import { EVENTUALLY } from '../support/scene.ts';
import { CHECKOUT, succeed } from './machine.ts';

export const succeeds = (attempt: () => Promise<{ code: number }>) =>
  vi.waitFor(async () => expect(await attempt()).toMatchObject({ code: 0 }), EVENTUALLY);

export async function boot(unit: string) {
  const folder = await mkdtemp(join(tmpdir(), 'quorate-systemd-'));
  const [cgroups] = (await succeed(['findmnt', '-n', '-t', 'cgroup2', '-o', 'TARGET'], {})).split('\n');
  const own = /^0::(.*)$/m.exec(await readFile('/proc/self/cgroup', 'utf8'))![1];
  const cgroup = await mkdtemp(join(cgroups, own, 'quorate-test-'));
  const args = [join(import.meta.dirname, 'boot.sh'), folder, cgroup, CHECKOUT, unit, process.execPath];
  const child = spawn('sh', args, { stdio: ['ignore', 'inherit', 'inherit'] });
  const exit = once(child, 'exit');
  const inside = async (...command: string[]) => {
    const first = (await readFile(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8')).trim();
    return run('nsenter', ['--all', '--target', first, ...command], {
      env: { PATH: '/usr/local/bin:/usr/sbin:/usr/bin' },
    });
  };
  const halt = async () => {
    child.kill('SIGKILL');
    await exit;
    const removeCgroups = () => run('find', [cgroup, '-depth', '-type', 'd', '-delete']);
    await succeeds(removeCgroups);
    await rmdir(folder);
  };
  // This file is seen only once the command lands in the new root.
  const isUp = () =>
    inside('sh', '-c', 'test -f /units/quorate.service && systemctl is-active default.target');
  await succeeds(isUp).catch((error: unknown) => halt().then(() => Promise.reject(error)));
  return { inside, halt };
}
