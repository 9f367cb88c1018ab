/** Whether things are safe, as lines for a person. */
import type * as shapes from '../node/shapes.ts';
import { counted, grouped, OBSTACLES_IN_WORDS } from '../words.ts';
import { table } from './output.ts';

function tally(totals: shapes.Status['totals']): string {
  const states = Object.entries(totals).filter(([, count]) => count > 0);
  return states.map(([state, count]) => `${grouped(count)} ${state}`).join(', ') || 'no AUs';
}

export function nextStep({ reason, command }: Pick<shapes.AuStatus, 'reason' | 'command'>): string {
  return reason ? `${reason} Next: ${command}` : '';
}

export function status(node: shapes.Status): string[] {
  const { totals, aus, next, volumeAvailable, policy } = node;
  const total = Object.values(totals).reduce((sum, count) => sum + count, 0);
  const notes = [
    ...node.obstacles.map(nextStep),
    ...(volumeAvailable ? [] : ['The volume is unavailable, or a depot is. `quorate doctor` says which.']),
    ...(node.diskLow ? ['The disk is nearly full, so nothing is collected. See `quorate doctor`.'] : []),
    ...(node.alarms > 0 ? [`${counted(node.alarms, 'open alarm')}. See \`quorate alarms\`.`] : []),
    ...(node.recovering ? ['Recovering: some members have yet to say which AUs this node held.'] : []),
    ...(node.incomplete > 0
      ? [
          `${counted(node.incomplete, 'AU')} may be incomplete: a sync or import failed or was cut short, or peers hold more. See \`quorate au list --incomplete\`.`,
        ]
      : []),
  ];
  if (total === 0)
    return notes.length > 0 ? notes : ['This node holds no AUs. Add one with `quorate au add URL`.'];
  return [
    totals.safe === total
      ? `Every AU ${node.recovering ? 'that is back ' : ''}is safe: ${grouped(total)} in all.`
      : `Not every AU is safe: ${tally(totals)}.`,
    ...notes,
    `Policy: ${counted(policy.copies, 'copy', 'copies')} at ${counted(policy.institutions, 'institution')}, verified within ${counted(Number(policy.verifiedWithinDays.toPrecision(3)), 'day')}, and ${counted(policy.repairers, 'willing repairer')}.`,
    '',
    ...table([
      ['AU', 'STATE', 'COPIES', 'INSTITUTIONS', 'REPAIRERS', 'VERIFIED', ''],
      ...aus.map((au) => [
        au.id,
        au.state,
        au.verifiedCopies,
        au.institutions,
        au.willingRepairers,
        au.verifiedAt?.slice(0, 10) ?? 'never',
        nextStep(au),
      ]),
    ]),
    ...(next ? [`For more, add --cursor ${next}`] : []),
  ];
}

const VERDICTS: Record<shapes.Network['verdict'], string> = {
  safe: 'Every member says that all it holds is safe.',
  'not-safe': 'Not everything is safe.',
  unknown: 'The members that answered are safe, but some did not answer.',
};

export function network({ verdict, members }: shapes.Network): string[] {
  const rows = members.map(({ name, institution, self, report, failure }) => {
    const who = [self ? `${name} (this node)` : name, institution];
    if (!report) return [...who, 'unknown', failure ?? ''];
    const facts = [
      tally(report.totals),
      report.alarms > 0 && counted(report.alarms, 'alarm'),
      !report.volumeAvailable && 'volume unavailable',
      report.diskLow && 'disk nearly full',
      ...report.obstacles.map((cause) => OBSTACLES_IN_WORDS[cause]),
      report.recovering && 'recovering',
      report.paused && 'paused',
    ];
    return [...who, report.safe ? 'safe' : 'not safe', facts.filter(Boolean).join('; ')];
  });
  const worst = members.flatMap(({ name, report }) =>
    (report?.worst ?? []).map(({ id, state, cause }) => [name, id ?? '(not held here)', state, cause ?? '']),
  );
  return [
    VERDICTS[verdict],
    '',
    ...table([['MEMBER', 'INSTITUTION', 'VERDICT', ''], ...rows]),
    ...(worst.length > 0 ? ['', ...table([['MEMBER', 'WORST AUS', 'STATE', 'CAUSE'], ...worst])] : []),
  ];
}

const EVIDENCE: Record<shapes.Copy['evidence'], string> = {
  verified: 'verified by this node',
  attested: "on peers' word; not counted",
  outdated: 'proof outdated',
  untested: 'not tested, for damage here',
  incomplete: 'damaged or incomplete',
  claimed: 'never proved',
};

export function copies(all: shapes.Copy[]): string[] {
  return table([
    ['COPY AT', 'INSTITUTION', 'EVIDENCE', 'AS OF', 'ATTESTED BY', 'WILL REPAIR US', 'ITS OWN VERDICT'],
    ...all.map((copy) => [
      copy.self ? `${copy.name} (this node)` : copy.name,
      copy.institution,
      EVIDENCE[copy.evidence],
      copy.at?.slice(0, 10) ?? '',
      copy.attestedBy.join(', '),
      copy.self ? '' : copy.willingRepairer ? 'yes' : 'no',
      copy.reported ?? '',
    ]),
  ]);
}
