import { Option } from 'commander';
import type * as shapes from '../node/shapes.ts';
import { wholeNumber, type Commands } from './commands.ts';
import * as describe from './describe.ts';
import { counted } from './output.ts';

export function addStatusCommands({ quorate, report }: Commands): void {
  quorate
    .command('status')
    .description('is everything safe, and if not, why')
    .option('--limit <n>', 'AUs on a page', wholeNumber)
    .option('--cursor <cursor>', 'the page after another')
    .action((paging: shapes.Paging) =>
      report(
        (client) => client.status(paging),
        describe.status,
        ({ totals, volumeAvailable, alarms }) =>
          !volumeAvailable || alarms + totals.damaged + totals.unknown + totals['at-risk'] > 0,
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

  const alarm = quorate.command('alarm').description('look into an alarm, and settle it');
  alarm
    .command('show')
    .description("an alarm's evidence")
    .argument('<id>')
    .action((id: string) => report((client) => client.alarm(id), describe.alarm));
  alarm
    .command('resolve')
    .description('close an alarm')
    .argument('<id>')
    .addOption(
      new Option('--serve <whose>', 'the version to serve from now on (default: the one served now)').choices(
        ['ours', 'theirs'],
      ),
    )
    .option('--url <url>', 'settle this URL alone')
    .action((id: string, resolution: shapes.Resolution) =>
      report(
        (client) => client.resolveAlarm(id, resolution),
        ({ urls }) => [`Resolved for ${counted(urls, 'URL')}.`],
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
}
