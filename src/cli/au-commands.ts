import { Option } from 'commander';
import type * as shapes from '../node/shapes.ts';
import { gathered, wholeNumber, type Commands } from './commands.ts';
import * as describe from './describe.ts';

const hasFailures = ({ failed }: shapes.Synced): boolean => failed > 0;
const wentBadly = ({ outcome }: shapes.Polled): boolean => outcome !== 'agreed' && outcome !== 'repaired';

export function addAuCommands({ quorate, report }: Commands): void {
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
      report((client) => client.takeAu(id, options), describe.synced, hasFailures),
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
      new Option('--kind <kind>', 'all or a sample with peers, or all against the recorded digests')
        .choices(['full', 'sampled', 'local'])
        .default('full'),
    )
    .action((id: string, options: { kind: shapes.Polled['kind'] }) =>
      report((client) => client.poll(id, options), describe.polled, wentBadly),
    );

  quorate
    .command('restore')
    .description("fetch an AU on one willing repairer's word, where too few copies are left for a quorum")
    .argument('<id>')
    .requiredOption('--from <peer>')
    .action((id: string, options: { from: string }) =>
      report((client) => client.restore(id, options), describe.polled, wentBadly),
    );

  quorate
    .command('offers')
    .description('list the AUs that other members offer')
    .action(() => report((client) => client.offers(), describe.offers));
}
