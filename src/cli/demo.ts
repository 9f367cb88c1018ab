/** Five real nodes, a real source and real damage, through the same API that operators use. */
import { fork, type ChildProcess } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmod, mkdtemp, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { publishAndServe, type ServedFolder } from '../exchange/publish/serve.ts';
import { Client, init, QuorateError, type Polled } from '../index.ts';
import { Home } from '../node/home.ts';
import { provenanceOf } from '../store/content-records.ts';
import { scanSegment } from '../store/segment-scan.ts';
import { PACKAGE_FOLDER } from '../version.ts';
import { counted, size } from '../words.ts';
import { plain, print, type GlobalOptions } from './output.ts';
import { stopRequested } from './session.ts';

const NAMES = ['alder', 'birch', 'cedar', 'elm', 'fir'];
const AU = 'demo';
const PAUSE_BETWEEN_ROUNDS_MS = 15_000;

interface DemoNode {
  name: string;
  home: Home;
  client: Client;
}

interface Healing {
  node: string;
  url: string;
  poll: Polled;
}

export async function demo(options: GlobalOptions & { folder?: string; once?: boolean }): Promise<void> {
  const folder = resolve(options.folder ?? join(PACKAGE_FOLDER, 'docs'));
  const stop = new AbortController();
  const say = (line: string = ''): void =>
    void (options.json ? process.stderr : process.stdout).write(`${plain(line)}\n`);
  let source: ServedFolder | undefined;
  const children: ChildProcess[] = [];
  const root = await mkdtemp(join(tmpdir(), 'quorate-demo-'));
  const stopNodes = async (): Promise<void> => {
    const running = children.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.filter((child) => child.kill()).map((child) => once(child, 'exit')));
  };
  void stopRequested().then(() => (stop.abort(), stopNodes()));

  const healings: Healing[] = [];
  try {
    source = await publishAndServe({
      dir: folder,
      out: join(root, 'source'),
      listen: { host: '127.0.0.1', port: 0 },
      allowEmpty: true,
      includePrivate: true,
      signal: stop.signal,
    });
    const { url, files, bytes, failures: unread } = source.published;
    if (unread[0])
      throw new QuorateError('failed', `Could not publish ${unread[0].path}: ${unread[0].reason}.`);
    if (bytes === 0)
      throw new QuorateError(
        'invalid',
        `${folder} has nothing to preserve.`,
        'Name a folder with a file that is not empty.',
      );
    say(`Serving ${counted(files, 'file')} (${size(bytes)}) from ${folder} over ResourceSync.`);

    const nodes = await Promise.all(NAMES.map((name) => startNode(root, name, children)));
    for (const { client } of nodes.slice(1)) await client.join((await nodes[0]!.client.invite()).code);
    say(`Started five nodes on loopback, each its own process: ${NAMES.join(', ')}.`);

    say(`Watch it in ${NAMES[0]}'s dashboard: ${(await nodes[0]!.client.signIn()).url}`);

    for (const { failures } of await Promise.all(nodes.map(({ client }) => client.addAu({ url, id: AU })))) {
      if (failures[0])
        throw new QuorateError('failed', `Could not collect ${failures[0].url}: ${failures[0].reason}.`);
    }
    say('Each collected the files, and checked them against the listed hashes.');
    for (const { name, client } of nodes) {
      const poll = await client.poll(AU);
      say(
        `  ${name} polls: ${poll.outcome}, with ${counted(poll.votes, 'vote')} in ${size(poll.voteBytes)} of messages.`,
      );
    }
    await source.close();
    say('The source is now switched off. Only the nodes have the files.');

    for (let round = 2; !stop.signal.aborted; round++) {
      say();
      healings.push(await damageAndHeal(nodes[round % nodes.length]!, say));
      if (options.once) break;
      if (healings.length === 1) {
        say();
        say(
          'The nodes go on running, and are damaged in turn. Ctrl-C stops them and deletes their homes. Try:',
        );
        say(`  node ${process.argv[1]} status --home ${nodes[0]!.home.dir}`);
        say(`  node ${process.argv[1]} dashboard --home ${nodes[0]!.home.dir}    # a link works once`);
      }
      await sleep(PAUSE_BETWEEN_ROUNDS_MS, undefined, { signal: stop.signal });
    }
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    await Promise.all([source?.close(), stopNodes()]);
    await rm(root, { recursive: true, force: true });
  }
  print(options, { nodes: NAMES, files: source?.published.files ?? 0, healings }, () => []);
}

async function startNode(root: string, name: string, children: ChildProcess[]): Promise<DemoNode> {
  const home = new Home(join(root, name));
  await init({ home: home.dir, name, listen: '/ip4/127.0.0.1/tcp/0', http: '127.0.0.1:0' });
  // The ports that were free a moment ago may not stay so, and a demo should run on a disk that is nearly full.
  await writeFile(home.config, 'listen: /ip4/127.0.0.1/tcp/0\nhttp: 127.0.0.1:0\nminFreeMiB: 16\n');
  const logPath = join(home.dir, 'log');
  const log = await open(logPath, 'w');
  // Paused, so that the poll that is shown is the one that finds the damage.
  const child = fork(
    new URL('main.js', import.meta.url),
    ['start', '--paused', '--json', '--home', home.dir],
    {
      stdio: ['ignore', 'pipe', log.fd, 'ipc'],
      execArgv: [],
    },
  );
  children.push(child);
  const [output] = (await Promise.race([once(child.stdout!, 'data'), once(child, 'exit')])) as [unknown];
  await log.close();
  const { url } = (Buffer.isBuffer(output) ? JSON.parse(output.toString()) : {}) as { url?: string };
  if (!url)
    throw new QuorateError('failed', `The node ${name} did not start: ${await readFile(logPath, 'utf8')}`);
  return { name, home, client: new Client({ url, token: home.readToken() }) };
}

async function damageAndHeal(
  { name, home, client }: DemoNode,
  say: (line: string) => void,
): Promise<Healing> {
  const { path, offset, url, sha256 } = await lastBodyIn(home);
  const file = await open(path, 'r+');
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, offset);
  await file.write(Buffer.of(buffer[0]! ^ 1), 0, 1, offset);
  await file.close();
  say(`Flipped one bit on ${name}'s disk: byte ${offset} of ${basename(path)}, inside ${url}`);

  const poll = await client.poll(AU);
  say(`  ${name} polls: ${poll.verdicts.damaged} damaged, ${poll.verdicts.agreed} agreed.`);
  const hash = createHash('sha256');
  for await (const chunk of client.content(AU, url)) hash.update(chunk);
  if (poll.outcome !== 'repaired' || hash.digest('hex') !== sha256) {
    throw new QuorateError('failed', `The damage was not healed: the poll's outcome is ${poll.outcome}.`);
  }
  say(`  A peer that remembers ${name} proving it had the file sent the repair: ${size(poll.repairBytes)}.`);
  // A node that is not paused does this by itself, so that its peers count its copy again.
  await client.poll(AU);
  const { state, verifiedCopies } = await client.au(AU);
  say(
    `Healed: the file has its first SHA-256 again. The AU is ${state}, with ${verifiedCopies} verified copies.`,
  );
  return { node: name, url, poll };
}

/** The middle of the newest body. An older record may be one that a repair has already replaced. */
async function lastBodyIn(
  home: Home,
): Promise<{ path: string; offset: number; url: string; sha256: string }> {
  const names = await readdir(home.volume, { recursive: true });
  let newest: (Awaited<ReturnType<typeof lastBodyIn>> & { at: number }) | undefined;
  for (const name of names.filter((candidate) => /content-.*\.warc$/.test(candidate))) {
    const path = join(home.volume, name);
    for await (const { fields, offset, headBytes, bodyBytes } of scanSegment(
      dirname(path),
      basename(path),
      0,
      [],
    )) {
      if (bodyBytes === 0) continue;
      const found = { ...provenanceOf(fields), path, offset: offset + headBytes + Math.floor(bodyBytes / 2) };
      if (found.at >= (newest?.at ?? 0)) newest = found;
    }
  }
  await chmod(newest!.path, 0o600);
  return newest!;
}
