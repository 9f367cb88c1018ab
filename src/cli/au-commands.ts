import { InvalidArgumentError, Option } from 'commander';
import type * as shapes from '../node/shapes.ts';
import type { AuFilter } from '../node/status/overview.ts';
import { addCollectionCommands } from './collection-commands.ts';
import { gathered, type Commands } from './commands.ts';
import { polled } from './describe-polls.ts';
import * as describeSource from './describe-source.ts';
import * as describe from './describe.ts';
import { withAuFilters } from './filter-options.ts';
import { rateIn, repeated, settingsIn, withSettings, type SettingOptions } from './setting-options.ts';
import { addTriggerCommand } from './trigger-command.ts';

const hasFailures = ({ failed, differences = [], heldBack }: shapes.Synced): boolean =>
  failed + differences.length > 0 || heldBack !== undefined;
const wentBadly = ({ outcome }: shapes.Polled): boolean => outcome !== 'agreed' && outcome !== 'repaired';

function depthIn(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number of links.');
  return Number(text);
}

export function addAuCommands(commands: Commands): void {
  const { quorate, report } = commands;
  const au = quorate.command('au').description('archival units: what is collected and audited together');
  const add = au
    .command('add')
    .description('define an AU and collect it')
    .argument(
      '<url>',
      'a site, any of its ResourceSync documents, a sitemap, an OAI-PMH base URL, or a page to crawl from',
    )
    .option('--id <id>', 'its id, the same on every node (default: made from its source and the choice)')
    .option('--title <title>', 'what people here call it')
    .option('--set <set>', 'one OAI-PMH set, or one capability list of several')
    .option('--format <prefix>', 'the OAI-PMH metadata format (default: oai_dc)')
    .option('--collection <url>', 'only resources with a ResourceSync collection link to this URL')
    .option('--include <pattern>', 'only URLs that fit, where * is any text (may be repeated)', repeated)
    .option('--exclude <pattern>', 'no URLs that fit (may be repeated)', repeated)
    .option('--crawl', 'follow links from the URL')
    .option('--start <url>', 'a further page to crawl from (may be repeated)', repeated)
    .option('--depth <n>', 'how many links from a start URL to go', depthIn)
    .option('--rate <n>', 'requests a second in a crawl, or none for no limit (default: 1)', rateIn)
    .option(
      '--drop <name>',
      'a parameter, such as a session id, to take out of links (may be repeated)',
      repeated,
    )
    .addOption(
      new Option('--render [pattern]', 'open the pages that fit in Chromium too (may be repeated)')
        .preset('*')
        .argParser(repeated),
    )
    .option('--mask <rule>', 'a volatile part of pages, which polls pass over (may be repeated)', repeated)
    .option('--in <path>', "put it in one of this node's collections, such as journals/physics")
    .option('--dry-run', 'show what would be collected, and keep nothing')
    .option('--no-collect', 'only define it, without asking the source; needs --id');
  withSettings(add).action((url: string, { dryRun, ...options }: SettingOptions & { dryRun?: boolean }) => {
    const wanted = { url, ...settingsIn(options) } as shapes.NewAu;
    return dryRun
      ? report((client) => client.previewAu(wanted), describeSource.preview)
      : report((client) => client.addAu(wanted), describeSource.synced, hasFailures);
  });
  au.command('offer')
    .description("offer an AU's id and source to the other members")
    .argument('<id>')
    .option('--withdraw', 'take the offer back')
    .action((id: string, { withdraw }: { withdraw?: boolean }) =>
      report(
        (client) => client.changeAu(id, { offered: !withdraw }),
        ({ offered }) => [offered ? `${id} is on offer.` : `${id} is no longer on offer.`],
      ),
    );
  au.command('take')
    .description('define an AU that a member offers, and collect it from its source')
    .argument('<id>')
    .option('--from <peer>', 'whose offer, if they differ')
    .action((id: string, options: { from?: string }) =>
      report((client) => client.takeAu(id, options), describeSource.synced, hasFailures),
    );
  withAuFilters(au.command('list').description('list the AUs')).action((filter: AuFilter) =>
    report((client) => gathered(client.aus(filter)), describe.aus),
  );
  au.command('show')
    .description("an AU's state, last sync and poll, and who has verified which copy")
    .argument('<id>')
    .action((id: string) => report((client) => client.au(id, { ask: true }), describe.au));
  const set = au
    .command('set')
    .description("change an AU's settings")
    .argument('<id>')
    .option('--title <title>', 'what people here call it')
    .option('--in <path>', 'move it to a collection');
  withSettings(set, ['in', 'title']).action((id: string, options: SettingOptions) =>
    report((client) => client.changeAu(id, settingsIn(options)), describe.au),
  );
  au.command('seal')
    .description('close a finished volume: take nothing new from its source')
    .argument('<id>')
    .option('--force', 'even if its last sync was incomplete')
    .action((id: string, { force }: { force?: boolean }) =>
      report(
        (client) => client.changeAu(id, { sealed: true, force }),
        () => [`${id} is sealed. It is still polled and repaired.`],
      ),
    );
  au.command('unseal')
    .description('collect from its source again')
    .argument('<id>')
    .action((id: string) =>
      report(
        (client) => client.changeAu(id, { sealed: false }),
        () => [`${id} follows its source again.`],
      ),
    );
  au.command('remove')
    .description('stop preserving an AU; its segments stay')
    .argument('<id>')
    .option('--purge', 'delete its segments too, for good')
    .action((id: string, options: { purge?: boolean }) =>
      report(
        (client) => client.removeAu(id, options),
        ({ purged, kept }) => [
          purged
            ? `Deleted ${id}.`
            : kept
              ? `Removed ${id} for good, but ${kept}. \`quorate reclaim\` tries again.`
              : `Removed ${id}. Its segments stay: \`au add\` brings it back, and --purge or \`reclaim\` deletes them.`,
        ],
        ({ kept }) => kept !== undefined,
      ),
    );

  quorate
    .command('sync')
    .description('catch up with the source')
    .argument('<id>')
    .option('--audit', "only compare the source's lists with what is held")
    .addOption(new Option('--accept', 'apply a wholesale change that was held back').conflicts('audit'))
    .action((id: string, options: shapes.SyncRequest) =>
      report((client) => client.sync(id, options), describeSource.synced, hasFailures),
    );

  addCollectionCommands(commands);
  addTriggerCommand(commands);

  quorate
    .command('poll')
    .description('audit an AU, and repair it')
    .argument('<id>')
    .addOption(
      new Option('--kind <kind>', 'all or a sample with peers, or all against the recorded digests')
        .choices(['full', 'sampled', 'local'])
        .default('full'),
    )
    .action((id: string, options: { kind: shapes.Polled['kind'] }) =>
      report((client) => client.poll(id, options), polled, wentBadly),
    );

  quorate
    .command('restore')
    .description("fetch an AU on one willing repairer's word, where too few copies are left for a quorum")
    .argument('<id>')
    .requiredOption('--from <peer>')
    .action((id: string, options: { from: string }) =>
      report((client) => client.restore(id, options), polled, wentBadly),
    );

  quorate
    .command('offers')
    .description('list the AUs that other members offer')
    .action(() => report((client) => client.offers(), describe.offers));
}
