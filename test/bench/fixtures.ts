// File sets on disk, listed with MD5, and nginx to serve them on loopback.
import { spawn } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writePagedResourceList } from '../../src/collect/resourcesync/write.ts';

export async function startNginx(root: string) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  const www = join(root, 'www');
  mkdirSync(www);
  chmodSync(root, 0o755);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${root}/nginx-${name};`,
  );
  writeFileSync(
    join(root, 'nginx.conf'),
    `daemon off; pid ${root}/nginx.pid; events {}
     error_log stderr emerg; http { access_log off; sendfile on; keepalive_requests 1000000; default_type application/octet-stream; ${temporary.join(' ')}
            server { listen 127.0.0.1:${port}; root ${www}; } }`,
  );
  const nginx = spawn('nginx', ['-c', join(root, 'nginx.conf'), '-e', 'stderr'], { stdio: 'inherit' });
  await once(nginx, 'spawn');
  const origin = `http://127.0.0.1:${port}`;
  for (let tries = 0; tries < 100 && !(await fetch(origin).catch(() => undefined)); tries++) await sleep(50);

  return {
    stop: () => (nginx.kill(), once(nginx, 'exit')),
    makeSet(name: string, sizes: number[]) {
      const folder = join(www, name);
      mkdirSync(folder);
      const at = Date.now() - 60_000;
      const entries = sizes.map((length, number) => {
        const body = randomBytes(length);
        writeFileSync(join(folder, `${number}.bin`), body);
        return {
          url: `${origin}/${name}/${number}.bin`,
          length,
          lastmod: at,
          hash: `md5:${hash('md5', body)}`,
        };
      });
      const list = `${origin}/${name}.xml`;
      for (const [url, text] of writePagedResourceList(list, entries, { at }))
        writeFileSync(www + new URL(url).pathname, text);
      const urls = join(root, `${name}.urls`);
      writeFileSync(urls, entries.map(({ url }) => `${url}\n`).join(''));
      return { name, folder, list, urls, entries, bytes: sizes.reduce((sum, length) => sum + length, 0) };
    },
  };
}

export type FileSet = ReturnType<Awaited<ReturnType<typeof startNginx>>['makeSet']>;
