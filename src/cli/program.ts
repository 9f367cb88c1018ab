import { pipeline } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { Client } from '../api/client.ts';
import { init, start } from '../index.ts';
import type * as shapes from '../node/shapes.ts';
import { VERSION } from '../version.ts';
import * as describe from './describe.ts';
import { print, type GlobalOptions } from './output.ts';
import { stopRequested, withClient } from './session.ts';

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}

async function gathered<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function program(): Command {
  const quorate = new Command('quorate')
    .description('A preservation network: collect from the source, audit with peers, repair what is damaged.')
    .version(VERSION)
    .option('--home <dir>', "the node's folder (default: $QUORATE_HOME, then ~/.quorate)")
    .option('--json', 'print one JSON value')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  const globals = (): GlobalOptions => quorate.opts<GlobalOptions>();
  const report = async <T>(
    call: (client: Client) => Promise<T>,
    lines: (result: T) => string[],
    needsAttention: (result: T) => boolean = () => false,
  ): Promise<void> => {
    const result = await withClient(globals(), call, true);
    print(globals(), result, lines, needsAttention(result));
  };
  const hasFailures = ({ failed }: shapes.Synced): boolean => failed > 0;

  quorate
    .command('demo')
    .description('run five nodes on loopback, damage one, and watch it heal')
    .argument('[folder]', "the files to preserve (default: Quorate's own docs)")
    .option('--once', 'stop after the first repair')
    .action(async (folder: string | undefined, options: { once?: boolean }) =>
      (await import('./demo.ts')).demo({ folder, ...options, ...globals() }),
    );

  quorate
    .command('init')
    .description('make a node: its key, config.yaml and api-token')
    .requiredOption('--name <name>', 'what other members know it by')
    .option('--listen <multiaddr>', 'where peers reach it (default: /ip4/0.0.0.0/tcp/9729)')
    .option('--http <host:port>', 'the admin API (default: 127.0.0.1:9730)')
    .action(async (options: { name: string; listen?: string; http?: string }) =>
      print(globals(), await init({ ...options, home: globals().home }), ({ name, peerId, home }) => [
        `Made the node ${name} (${peerId}) in ${home}.`,
        'Run it with `quorate start`.',
      ]),
    );

  quorate
    .command('start')
    .description('run the node in the foreground')
    .option('--paused', 'start no work of its own, but answer peers and commands')
    .action(async (options: { paused?: boolean }) => {
      const stopping = stopRequested();
      const node = await start({ ...options, home: globals().home });
      const { name, peerId, url } = node;
      print(globals(), { name, peerId, url }, () => [`${name} is running. Its admin API is at ${url}.`]);
      await stopping;
      await node.stop();
      if (process.connected) process.disconnect();
    });

  quorate
    .command('invite')
    .description('make a single-use code that brings a node into the network')
    .option('--steward', 'let that node invite and remove members too')
    .action((options: { steward?: boolean }) =>
      report(
        (client) => client.invite(options),
        ({ code, expiresAt }) => {
          process.stderr.write(
            `On the new node, run \`quorate join CODE\` before ${expiresAt}, while this one is running.\n`,
          );
          return [code];
        },
      ),
    );

  quorate
    .command('join')
    .description("join a network with a steward's code")
    .argument('<code...>')
    .action((code: string[]) =>
      report(
        async (client) => ({ members: await client.join(code.join('')) }),
        ({ members }) => ['Joined.', ...describe.peers(members)],
      ),
    );

  const peer = quorate.command('peer').description("the network's members");
  peer
    .command('list')
    .description('list the members')
    .action(() => report((client) => client.peers(), describe.peers));
  peer
    .command('remove')
    .description('remove a member, for good')
    .argument('<name>')
    .action((name: string) =>
      report(
        (client) => client.removePeer(name),
        (removed) => [`Removed ${removed.name}.`],
      ),
    );

  const au = quorate.command('au').description('archival units: what is collected and audited together');
  au.command('add')
    .description('define an AU and collect it')
    .argument('<url>', 'a site, or any of its ResourceSync documents')
    .option('--id <id>', 'its id, the same on every node (default: made from its source)')
    .option('--open', 'repair it for any member, with no proof')
    .option('--connections <n>', 'connections to the source', wholeNumber)
    .option('--no-collect', 'only define it, without asking the source; needs --id')
    .action((url: string, options: Omit<shapes.NewAu, 'url'>) =>
      report((client) => client.addAu({ url, ...options }), describe.synced, hasFailures),
    );
  au.command('list')
    .description('list the AUs')
    .action(() => report((client) => gathered(client.aus()), describe.aus));
  au.command('show')
    .description("an AU's state, last sync, last poll and grants")
    .argument('<id>')
    .action((id: string) => report((client) => client.au(id), describe.au));
  au.command('set')
    .description("change an AU's settings")
    .argument('<id>')
    .option('--open', 'repair it for any member, with no proof')
    .option('--no-open', 'repair it only for members that proved they had it')
    .option('--connections <n>', 'connections to the source', wholeNumber)
    .action((id: string, change: shapes.AuChange) =>
      report((client) => client.changeAu(id, change), describe.au),
    );
  au.command('remove')
    .description('stop preserving an AU; its segments stay')
    .argument('<id>')
    .option('--purge', 'delete its segments too, for good')
    .action((id: string, options: { purge?: boolean }) =>
      report(
        (client) => client.removeAu(id, options),
        ({ purged }) => [
          purged
            ? `Deleted ${id}.`
            : `Removed ${id}. Its segments stay: \`au add\` brings it back, and --purge deletes them.`,
        ],
      ),
    );

  quorate
    .command('sync')
    .description('catch up with the source')
    .argument('<id>')
    .action((id: string) => report((client) => client.sync(id), describe.synced, hasFailures));

  quorate
    .command('poll')
    .description('audit an AU, and repair it')
    .argument('<id>')
    .addOption(
      new Option('--kind <kind>', 'with peers, or against the recorded digests')
        .choices(['full', 'local'])
        .default('full'),
    )
    .action((id: string, options: { kind: shapes.Polled['kind'] }) =>
      report(
        (client) => client.poll(id, options),
        describe.polled,
        ({ outcome }) => outcome !== 'agreed' && outcome !== 'repaired',
      ),
    );

  quorate
    .command('ls')
    .description("an AU's current versions")
    .argument('<id>')
    .action((id: string) =>
      report(
        async (client) => (await gathered(client.resources(id))).sort((a, b) => (a.url < b.url ? -1 : 1)),
        describe.resources,
      ),
    );

  quorate
    .command('history')
    .description("a URL's versions and deletions, with their times")
    .argument('<id>')
    .argument('<url>')
    .action((id: string, url: string) => report((client) => client.history(id, url), describe.history));

  quorate
    .command('cat')
    .description('write a body to standard output')
    .argument('<id>')
    .argument('<url>')
    .option('--at <time>', 'as this node served it then: 2026-03-31, or 2026-03-31T14:00:00Z')
    .action((id: string, url: string, options: { at?: string }) =>
      withClient(globals(), (client) => {
        const body = client.content(id, url, options);
        return pipeline(globals().json ? asJson(body) : body, process.stdout, { end: false });
      }),
    );

  quorate
    .command('status')
    .description('is everything safe, and if not, why')
    .option('--limit <n>', 'AUs on a page', wholeNumber)
    .option('--cursor <cursor>', 'the page after another')
    .action((paging: shapes.Paging) =>
      report(
        (client) => client.status(paging),
        describe.status,
        ({ totals, volumeAvailable }) =>
          !volumeAvailable || totals.damaged + totals.unknown + totals['at-risk'] > 0,
      ),
    );

  quorate
    .command('alarms')
    .description('the open alarms')
    .action(() =>
      report(
        (client) => client.alarms(),
        describe.alarms,
        (alarms) => alarms.length > 0,
      ),
    );

  quorate
    .command('reindex')
    .description('rebuild the catalog from the segments')
    .action(() =>
      report(
        (client) => client.reindex(),
        describe.reindexed,
        ({ damaged }) => damaged > 0,
      ),
    );

  return quorate;
}

/** Streams `{"base64": "..."}`. Nothing is written until the body has begun. */
async function* asJson(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new StringDecoder('base64');
  let opening = '{"base64":"';
  for await (const chunk of body) {
    yield opening + decoder.write(chunk);
    opening = '';
  }
  yield `${opening}${decoder.end()}"}\n`;
}
