import { Option, type Command } from 'commander';
import { backup, init, recover, start, type InitOptions } from '../index.ts';
import { counted } from '../words.ts';
import type { Commands } from './commands.ts';
import { containerLines } from './container.ts';
import { print } from './output.ts';
import { askPassphrase, givenPassphrase } from './passphrase.ts';
import { stopRequested } from './session.ts';

type StartOptions = Partial<InitOptions> & { paused?: boolean; init?: boolean };

/** Each can come from the environment, as a container's or a service's settings do. */
function withInitOptions(command: Command, isNameRequired: boolean): Command {
  const option = (flags: string, description: string): Option => {
    const made = new Option(flags, description);
    return made.env(`QUORATE_${made.name().toUpperCase()}`);
  };
  return command
    .addOption(option('--name <name>', 'what other members know it by').makeOptionMandatory(isNameRequired))
    .addOption(
      option('--institution <name>', 'nodes with the same one count as one place (default: its own name)'),
    )
    .addOption(option('--listen <multiaddr>', 'where peers reach it (default: /ip4/0.0.0.0/tcp/9729)'))
    .option('--no-listen', 'only dial out, as behind a firewall')
    .addOption(
      option('--announce <multiaddr>', 'what peers are told to dial, such as /dns/node.example/tcp/9729'),
    )
    .addOption(option('--http <host:port>', 'the admin API (default: 127.0.0.1:9730)'))
    .addOption(
      option('--serve <host:port>', "the readers' server, which makes open AUs public (default: off)"),
    );
}

export function addNodeCommands({ quorate, globals }: Commands): void {
  quorate
    .command('demo')
    .description('run five nodes on loopback, damage one, and watch it heal')
    .argument('[folder]', "the files to preserve (default: Quorate's own docs)")
    .option('--once', 'stop after the first repair')
    .action(async (folder: string | undefined, options: { once?: boolean }) =>
      (await import('./demo.ts')).demo({ folder, ...options, ...globals() }),
    );

  const initCommand = quorate.command('init').description('make a node: its key, config.yaml and api-token');
  withInitOptions(initCommand, true).action(async (options: InitOptions) =>
    print(
      globals(),
      await init({ ...options, home: globals().home }),
      ({ name, peerId, home, keptConfig }) => [
        `Made the node ${name} (${peerId}) in ${home}.`,
        ...(keptConfig ? ['Kept the config.yaml that was there: its settings hold, not the options.'] : []),
        'Run it with `quorate start`.',
      ],
    ),
  );

  const startCommand = quorate
    .command('start')
    .description('run the node in the foreground')
    .option('--paused', 'start no work of its own, but answer peers and commands')
    .option('--init', 'first make the node, with the options below, if the home has never had one');
  withInitOptions(startCommand, false).action(async ({ paused, init: mayInit, ...options }: StartOptions) => {
    const stray = Object.keys(options).find((name) => startCommand.getOptionValueSource(name) === 'cli');
    if (stray && !mayInit)
      startCommand.error(`error: '--${stray}' needs '--init'. Settings are in config.yaml`);
    const stopping = stopRequested();
    const { home } = globals();
    if (mayInit) await (await import('../node/init.ts')).initIfNew({ ...options, home });
    (await import('./heap-headroom.ts')).keepHeapHeadroom();
    (await import('./heap-sweeper.ts')).sweepHeapWhenCrowded();
    const node = await start({ paused, home });
    const { name, peerId, url, serveUrl } = node;
    print(globals(), { name, peerId, url, serveUrl }, () => [
      `${name} is running. Its admin API is at ${url}, and \`quorate dashboard\` prints a link to its dashboard.`,
      ...(serveUrl ? [`Its open AUs are public at ${serveUrl}`] : []),
    ]);
    await stopping;
    await node.stop();
    if (process.connected) process.disconnect();
  });

  quorate
    .command('health')
    .description('exit 0 if the node is running and answers, and 1 if not')
    .action(async () => {
      await (await import('../api/health.ts')).requireRunning(globals());
      print(globals(), { ok: true }, () => ['The node is running.']);
    });

  quorate
    .command('config')
    .description("the node's settings")
    .command('check')
    .description('check config.yaml and all else that the next start reads, without touching a running node')
    .argument('[file]', "a draft to check in place of the home's")
    .action(async (file: string | undefined) => {
      const { checkConfig } = await import('../api/config-check.ts');
      print(globals(), await checkConfig({ file, home: globals().home }), ({ file: checked, policy }) => [
        `${checked} has no mistakes. A node reads its settings when it starts.`,
        `Safe means ${counted(policy.copies, 'copy', 'copies')} at ${counted(policy.institutions, 'institution')}, and ${counted(policy.repairers, 'willing repairer')}.`,
      ]);
    });

  quorate
    .command('take-over')
    .description(
      "say that the node's earlier home is gone for good, so that this one may use its depots and linked folders",
    )
    .action(async () =>
      print(
        globals(),
        await (await import('../node/tenancy/take-over.ts')).takeOver(globals()),
        ({ home }) => [`${home} takes the place of the node's earlier home. Never start that one again.`],
      ),
    );

  const passphraseOption = [
    '--passphrase-file <file>',
    "the kit's passphrase (default: $QUORATE_PASSPHRASE)",
  ] as const;
  quorate
    .command('backup')
    .description('write the recovery kit: key, roster and settings')
    .argument('<file>')
    .option(...passphraseOption)
    .action(async (file: string, options: { passphraseFile?: string }) =>
      print(
        globals(),
        await backup({ file, home: globals().home, passphrase: await givenPassphrase(options) }),
        (kit) => [
          `Wrote the kit of ${kit.name} to ${kit.file}. Keep it away from this machine's disks.`,
          ...containerLines(kit.file),
          kit.encrypted
            ? 'Without its passphrase it is of no use.'
            : 'It has no passphrase: whoever reads it can act as this node.',
        ],
      ),
    );

  quorate
    .command('recover')
    .description('make an empty home the same node again')
    .argument('<file>')
    .option(...passphraseOption)
    .action(async (file: string, options: { passphraseFile?: string }) => {
      const { home } = globals();
      const kit = await recover({ file, home, passphrase: await givenPassphrase(options) }).catch(
        async (error: Error) => {
          if (error.name !== 'PassphraseNeededError' || !process.stdin.isTTY) throw error;
          return recover({ file, home, passphrase: await askPassphrase() });
        },
      );
      print(globals(), kit, ({ name }) => [
        `This is the node ${name} again. Check the addresses in config.yaml, then run \`quorate start\`.`,
        'It will get its AUs back from its peers.',
      ]);
    });
}
