/** Every member's own verdict. Asking takes seconds, so it loads apart from the rest of the page. */
import type { VNode } from 'preact';
import type { MemberStatus, Network, Status } from '../../../../node/shapes.ts';
import { counted, grouped, OBSTACLES_IN_WORDS } from '../../../../words.ts';
import { ASKING_GAP_MS, useLive } from '../hooks.ts';
import { label, policyInWords, spelled, stateLabel, STATES, totalOf, type Label } from '../labels.ts';
import { Card, Loaded } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, MemberName, Prose, Time } from '../parts/text.tsx';

function networkLabel({ verdict, totals }: Network, own: Status, isCurrent: boolean): Label {
  if (!isCurrent) return label('No current verdict', 'plain', 'offline');
  // This node's own verdict is read more often than the members', and may be newer.
  if (verdict === 'not-safe' || !own.safe) return label('Not everything is safe', 'warn', 'warning');
  if (verdict === 'unknown') return label('Unknown: some members did not answer', 'plain', 'question');
  return totalOf(totals) === 0
    ? label('No member holds an AU', 'plain', 'box')
    : label('Every member is safe', 'good', 'shield');
}

function memberLabel({ report }: MemberStatus, isCurrent: boolean): Label {
  if (!report) return label('No answer', 'plain', 'offline');
  if (report.totals.damaged > 0) return STATES.damaged;
  if (!report.safe) return label('Not safe', 'warn', 'warning');
  return totalOf(report.totals) === 0 ? label('No AUs', 'plain', 'box') : stateLabel('safe', isCurrent);
}

function Details({ member: { report, failure, self }, own }: { member: MemberStatus; own: Status }): VNode {
  if (!report) return <Prose text={failure ?? ''} />;
  const facts = [
    `${grouped(report.totals.safe)} of ${counted(totalOf(report.totals), 'AU')} safe`,
    report.alarms > 0 && counted(report.alarms, 'alarm'),
    !report.volumeAvailable && 'volume unavailable',
    report.diskLow && 'disk nearly full',
    ...report.obstacles.map((cause) => OBSTACLES_IN_WORDS[cause]),
    report.recovering && 'recovering',
    report.paused && 'paused',
  ];
  const policy = policyInWords(report.policy);
  return (
    <>
      {facts.filter(Boolean).join(' · ')}
      {policy !== policyInWords(own.policy) && <small>By its own policy: {policy}</small>}
      {!self && report.worst.length > 0 && (
        <details>
          <summary>What is not safe there</summary>
          <ul>
            {report.worst.map(({ id, state, cause }, index) => (
              <li key={index}>
                <bdi>{id ?? 'An AU not held here'}</bdi>: {STATES[state].text.toLowerCase()}
                {cause && ` (${spelled(cause).toLowerCase()})`}
              </li>
            ))}
          </ul>
        </details>
      )}
    </>
  );
}

export function NetworkCard({ own }: { own: Status }): VNode {
  const network = useLive<Network>('network', ASKING_GAP_MS);
  const { data, isCurrent } = network;
  return (
    <Card
      title="The whole network"
      aside={<span role="status">{data && <Badge is={networkLabel(data, own, isCurrent)} />}</span>}
    >
      <Loaded live={network} waiting="Asking every member…">
        {({ members }) => (
          <Table<MemberStatus>
            name="Each member’s own verdict"
            rows={members.map((member) =>
              member.self
                ? {
                    ...member,
                    report: { ...own, obstacles: own.obstacles.map(({ cause }) => cause), worst: [] },
                  }
                : member,
            )}
            keyOf={({ peerId }) => peerId}
            columns={[
              ['Member', (member) => <MemberName {...member} />],
              ['Institution', ({ institution }) => <bdi>{institution}</bdi>],
              ['Its own verdict', (member) => <Badge is={memberLabel(member, isCurrent)} />],
              ['Details', (member) => <Details member={member} own={own} />],
              [
                'Oldest proof',
                ({ report }) => report?.oldestVerifiedAt && <Time at={report.oldestVerifiedAt} />,
              ],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
