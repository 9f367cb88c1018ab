import type { ReportScope } from '../node/shapes.ts';
import type { Summary } from '../report/format.ts';
import type { SavedReport } from '../report/save.ts';
import type { Verification } from '../report/verify.ts';
import { counted, grouped } from '../words.ts';
import type { Commands } from './commands.ts';
import { containerLines } from './container.ts';
import { EXIT, firstOf, print } from './output.ts';
import { stopRequested } from './session.ts';

export function addReportCommands({ quorate, globals, report }: Commands): void {
  quorate
    .command('report')
    .description('write the evidence for an auditor, as one signed bundle')
    .argument('<path>', 'a .zip file, or a new or empty folder')
    .option('--au <id>', 'only this AU')
    .option('--in <path>', 'only this collection, with those below it')
    .option('--since <time>', 'only history from then on: 2026-03-31, or 2026-03-31T14:00:00Z')
    .action((path: string, scope: ReportScope) =>
      report(async (client) => {
        const { saveReport } = await import('../report/save.ts');
        const stopping = new AbortController();
        void stopRequested().then(() => stopping.abort());
        return saveReport(() => client.report(scope), path, stopping.signal);
      }, describeSaved),
    );

  quorate
    .command('verify')
    .description('check a report, with no node and no network')
    .argument('<path>', 'its ZIP file or its folder')
    .option('--signer <peer-id>', 'fail unless this node signed it')
    .action(async (path: string, options: { signer?: string }) => {
      const { verifyReport } = await import('../report/verify.ts');
      const verification = await verifyReport(path, options);
      print(globals(), verification, describeVerification);
      if (!verification.sound) process.exitCode = EXIT.failed;
    });
}

function contentsOf({
  aus,
  versions,
  checks,
  statements,
  gaps,
  incidents,
  repairs,
}: Summary['counts']): string {
  return [
    counted(aus, 'AU'),
    counted(versions, 'version'),
    counted(checks, 'fixity check'),
    counted(statements, 'signed statement'),
    counted(gaps, 'gap'),
    counted(incidents, 'incident'),
    counted(repairs, 'repair'),
  ].join(', ');
}

function describeSaved({ path, createdAt, counts, totals, signer }: SavedReport): string[] {
  return [
    `Wrote the report of ${createdAt} to ${path}.`,
    ...containerLines(path),
    `It has ${contentsOf(counts)}.`,
    `${grouped(totals.safe)} of ${counted(counts.aus, 'AU')} safe. Start at index.html.`,
    `An auditor checks it with: quorate verify PATH --signer ${signer}`,
  ];
}

function describeVerification(verification: Verification): string[] {
  const { sound, signer, network, createdAt, checked, problems, problemCount, limits } = verification;
  const who = signer?.name ? `${signer.name} (${signer.institution}), ${signer.peerId}` : signer?.peerId;
  const origin = [
    ...(who ? [`Signed by ${who}.`] : []),
    ...(createdAt ? [`Dated ${createdAt}, in the network ${network}.`] : []),
  ];
  if (!sound)
    return [
      `NOT SOUND: ${counted(problemCount, 'problem')}.`,
      ...firstOf(problems, problemCount, problems.length),
      ...origin,
    ];
  return [
    'Sound: the report is as it was signed, and its fixity history fits what the peers signed.',
    ...origin,
    `Checked ${counted(checked.files, 'file')}, and ${counted(checked.statements, 'statement')} by ${counted(checked.peers, 'peer')}. The history has ${counted(checked.gaps, 'gap')}.`,
    '',
    'This does not prove:',
    ...limits.map((limit) => `  - ${limit}`),
  ];
}
