import { resolve } from 'node:path';
import { Option } from 'commander';
import type * as shapes from '../node/shapes.ts';
import { counted, size } from '../words.ts';
import type { Commands } from './commands.ts';
import { containerLines } from './container.ts';
import { countsOf, failureLines, warningLines } from './describe-source.ts';

const hasFailures = ({ failed }: { failed: number }): boolean => failed > 0;

export function addTransferCommands({ quorate, report }: Commands): void {
  quorate
    .command('import')
    .description('take in files, as a new AU or into one')
    .argument('<id>')
    .argument('<path>', 'a WARC or WACZ file, a folder of them, a bag, or any folder')
    .option('--title <title>', 'what people here call it')
    .option('--in <path>', "put it in one of this node's collections")
    .option('--open', 'give it to any member with no proof, and to the public if this node serves')
    .option('--readers', "let the institution's readers see it")
    .option('--no-readers', 'keep it dark, unless it is open')
    .option('--offer', 'offer it to the other members, who take it from this node if it is open')
    .option('--base-url <url>', 'where the files of a bag or a folder were on the web')
    .action(
      (
        id: string,
        path: string,
        { offer, ...options }: Omit<shapes.ImportRequest, 'path'> & { offer?: boolean },
      ) =>
        report(
          (client) => client.importFiles(id, { ...options, offered: offer, path: resolve(path) }),
          (result) => [
            `${id}: ${countsOf(result)}`,
            ...failureLines(result, Infinity),
            ...warningLines(result.warnings),
          ],
          hasFailures,
        ),
    );

  quorate
    .command('export')
    .description('write an AU in a format that needs no Quorate')
    .argument('<id>')
    .argument('<path>', 'a new folder, or for WARC a new .warc or .warc.gz file')
    .addOption(new Option('--format <format>').choices(['warc', 'bagit', 'folder']).makeOptionMandatory())
    .option('--at <time>', 'only what this node served then (default: every version)')
    .action((id: string, path: string, options: Omit<shapes.ExportRequest, 'path'>) =>
      report(
        (client) => client.exportFiles(id, { ...options, path: resolve(path) }),
        (result) => [
          `Wrote ${counted(result.resources, 'resource')}, ${counted(result.versions, 'version')} and ${size(result.bytes)} to ${result.paths.join(' and ')}.`,
          ...result.paths.flatMap(containerLines),
          ...failureLines(result, Infinity),
          ...warningLines(result.warnings),
        ],
        hasFailures,
      ),
    );
}
