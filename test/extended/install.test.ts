// Installs the package as users do, outside the checkout. The git install takes what is committed.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, it } from 'vitest';
import { run } from '../support/nodes.ts';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const root = await mkdtemp(join(tmpdir(), 'quorate-install-'));
afterAll(() => rm(root, { recursive: true }));

async function succeed(cwd: string, program: string, ...args: string[]) {
  // npm passes the checkout's own settings down to scripts, and a user's shell has none of them.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
    ),
  );
  const { code, stdout, stderr } = await run(program, args, { cwd, env });
  expect(code, stderr + stdout.toString()).toBe(0);
  return stdout.toString();
}

it('runs the demo when installed globally from the tarball', async () => {
  const tarball = (
    await succeed(checkout, 'npm', 'pack', '--silent', '--ignore-scripts', '--pack-destination', root)
  ).trim();
  await succeed(root, 'npm', 'install', '--global', '--prefix', join(root, 'global'), join(root, tarball));
  expect(await succeed(root, join(root, 'global/bin/quorate'), 'demo', '--once')).toContain('Healed');
});

it('runs the demo, and type-checks a program, as a dependency from a git URL', async () => {
  const project = join(root, 'project');
  await mkdir(project);
  await writeFile(join(project, 'package.json'), '{ "type": "module" }');
  await succeed(project, 'npm', 'install', `git+file://${checkout}`, '@types/node@20');
  expect(await succeed(project, join(project, 'node_modules/.bin/quorate'), 'demo', '--once')).toContain(
    'Healed',
  );

  await writeFile(
    join(project, 'use.ts'),
    `import { connect, init, type Status } from 'quorate';
     await init({ home: 'home', name: 'mine', listen: '/ip4/127.0.0.1/tcp/0' });
     const node = await connect({ home: 'home' });
     const status: Status = await node.client.status();
     console.log(status.name, status.totals.safe);
     await node.close();`,
  );
  await succeed(
    project,
    join(checkout, 'node_modules/.bin/tsc'),
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--types',
    'node',
    'use.ts',
  );
  expect(await succeed(project, process.execPath, 'use.js')).toBe('mine 0\n');
});
