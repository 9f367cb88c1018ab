// The node under docker/quorate.service, installed as docs/deployment.md says. The tests run in order.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CHECKOUT } from '../deployment/machine.ts';
import { boot, succeeds } from '../deployment/systemd.ts';

const [HOME, FILES] = ['/var/lib/quorate', '/var/lib/quorate-files'];
const SITE = `require('node:http').createServer(({ url }, response) => {
  const pages = { '/': '<p>A page</p><script>fetch("/" + "late.txt")</script>', '/late.txt': 'late' };
  const type = url === '/' ? 'text/html' : 'text/plain';
  response.writeHead(pages[url] ? 200 : 404, { 'content-type': type }).end(pages[url]);
}).listen(8000, '127.0.0.1')`;

describe.skipIf(process.getuid?.() !== 0)('under systemd', () => {
  let machine: Awaited<ReturnType<typeof boot>>;
  const sh = async (script: string, ...args: string[]) => {
    const { code, stdout, stderr } = await machine.inside('sh', '-ec', script, 'sh', ...args);
    expect(code, `${script}\n${stderr}`).toBe(0);
    return stdout.toString();
  };
  const quorate = async (...args: string[]) => {
    const { code, stdout, stderr } = await machine.inside(
      'runuser',
      '-u',
      'quorate',
      '--',
      'quorate',
      '--home',
      HOME,
      ...args,
    );
    return { code, said: stdout.toString() + stderr };
  };
  const restart = async () => {
    await sh('systemctl daemon-reload; systemctl restart quorate');
    await succeeds(() => quorate('health'));
  };
  const exportTo = (path: string) => quorate('export', 'deposit', path, '--format', 'folder');

  beforeAll(async () => {
    machine = await boot(join(CHECKOUT, 'docker/quorate.service'));
    await sh(`useradd --system --user-group --home-dir ${HOME} --shell /usr/sbin/nologin quorate
      install -d -m 700 -o quorate -g quorate ${HOME}
      mkdir /tmp/deposit /srv/deposit; echo thesis | tee /tmp/deposit/a.txt >/srv/deposit/a.txt`);
    expect(await quorate('init', '--name', 'north', '--no-listen')).toMatchObject({ code: 0 });
    await sh(`echo 'minFreeMiB: 16' >>${HOME}/config.yaml`);
    await restart();
    expect(await quorate('import', 'deposit', '/srv/deposit')).toMatchObject({ code: 0 });
  });
  afterAll(() => machine?.halt());

  it('refuses an export to any place that would vanish, by the command and by the API', async () => {
    for (const folder of ['/tmp', '/var/tmp', '/dev/shm', '/run/quorate']) {
      expect(await exportTo(`${folder}/out`), folder).toMatchObject({
        code: 1,
        said: expect.stringContaining(folder),
      });
      const call = `curl -s -o /dev/null -w '%{http_code}' -H "Authorization: Bearer $(cat ${HOME}/api-token)" \
        --json "$1" http://127.0.0.1:9730/api/v1/aus/deposit/exports`;
      expect(await sh(call, JSON.stringify({ path: `${folder}/out`, format: 'folder' })), folder).toMatch(
        /^[45]00$/,
      );
    }
    expect((await exportTo('/tmp/out')).said).toContain(FILES);
  });

  it('leaves an export, a report and a kit where the user finds them after a stop', async () => {
    expect(await quorate('import', 'other', '/tmp/deposit')).toMatchObject({ code: 0 });
    expect(await exportTo(`${FILES}/out`)).toMatchObject({ code: 0 });
    expect(await quorate('report', '/tmp/report.zip')).toMatchObject({ code: 0 });
    expect(await quorate('backup', '/tmp/kit.json')).toMatchObject({ code: 0 });
    await sh('systemctl stop quorate; test -s /tmp/report.zip; test -s /tmp/kit.json');
    expect(await sh(`find ${FILES}/out -name a.txt -exec cat {} +`)).toBe('thesis\n');
    await restart();
  });

  it("renders a page in Chromium, with Chromium's own sandbox", async () => {
    await sh('/opt/node -e "$1" >/dev/null 2>&1 &', SITE);
    await sh('curl -s --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:8000/');
    const crawl = ['--crawl', '--own-content', '--rate', 'none', '--render', '*'];
    expect(await quorate('au', 'add', 'http://127.0.0.1:8000/', '--id', 'site', ...crawl)).toEqual({
      code: 0,
      said: expect.stringContaining('2 created'),
    });
    expect((await quorate('ls', 'site')).said).toContain('/late.txt');
  });

  it('says that a file will go with the container, if it is written in one', async () => {
    const write = async (name: string) =>
      [
        await exportTo(`${FILES}/${name}`),
        await quorate('report', `${FILES}/${name}.zip`),
        await quorate('backup', `${FILES}/${name}.json`),
      ].map(({ said }) => said.includes(`docker cp CONTAINER:${FILES}/${name}`));
    await sh('rm -f /.dockerenv');
    expect(await write('outside')).toEqual([false, false, false]);
    await sh('touch /.dockerenv');
    expect(await write('inside')).toEqual([true, true, true]);
  });

  it("fails `config check` on a file that is not the service's user's", async () => {
    expect(await quorate('config', 'check')).toMatchObject({ code: 0 });
    for (const name of ['roster.json', 'catalog/CURRENT']) {
      await sh(`chown root ${HOME}/${name}`);
      expect(await quorate('config', 'check')).toEqual({ code: 1, said: expect.stringContaining(name) });
      await sh(`chown quorate ${HOME}/${name}`);
    }
  });

  it('neither writes nor reads a /tmp of its own, if the unit gives it one', async () => {
    await sh(
      `mkdir /units/quorate.service.d; printf '[Service]\\nPrivateTmp=yes\\n' >/units/quorate.service.d/tmp.conf`,
    );
    await restart();
    for (const refusal of [await exportTo('/tmp/out'), await quorate('import', 'other', '/tmp')])
      expect(refusal).toMatchObject({ code: 1, said: expect.stringContaining('a /tmp of its own') });
  });
});
