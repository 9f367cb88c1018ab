import type { VNode } from 'preact';
import type { PollDetail, PollSummary } from '../../../../node/shapes.ts';
import { grouped, size } from '../../../../words.ts';
import { useList, useLive } from '../hooks.ts';
import { EVIDENCE, outcomeLabel, OUTCOMES, spelled, VERDICTS } from '../labels.ts';
import { ChoiceFilter, choicesIn, useFilter } from '../parts/controls.tsx';
import { Banner, Card, Empty, Facts, Heading, Loaded } from '../parts/layout.tsx';
import { PagedTable, Table, type Column } from '../parts/table.tsx';
import { AuLink, Badge, Literal, Mark, Time } from '../parts/text.tsx';
import { linkTo, pathOf, withQuery } from '../router.ts';

const KINDS: PollSummary['kind'][] = ['full', 'sampled', 'local'];

export function Polls(): VNode {
  const filter = { outcome: useFilter('outcome'), kind: useFilter('kind') };
  const list = useList<PollSummary>(withQuery('polls', filter), 'polls');
  return (
    <>
      <Heading
        title="Polls"
        lead="In a poll, this node checks its copy of an AU against its peers’, and repairs what is damaged."
      />
      <div class="card">
        <div class="filters">
          <ChoiceFilter name="outcome" label="Outcome" choices={choicesIn(OUTCOMES)} />
          <ChoiceFilter name="kind" label="Kind" choices={KINDS.map((kind) => [kind, spelled(kind)])} />
        </div>
        <PagedTable
          name="Polls"
          list={list}
          keyOf={({ id }) => id}
          empty={
            <Empty icon="ballot" title="No polls to show">
              The node polls on a schedule. An AU’s page can start one now.
            </Empty>
          }
          columns={[
            [
              'Ended',
              ({ id, at }) => (
                <a href={linkTo('polls', id)}>
                  <Time at={at} exact />
                </a>
              ),
            ],
            ['AU', ({ au }) => <AuLink id={au} />],
            ['Kind', ({ kind }) => spelled(kind)],
            ['Outcome', ({ outcome }) => <Badge is={OUTCOMES[outcome]} />],
            ['Votes', ({ votes }) => votes, 'number'],
            ['Repaired', ({ repaired }) => grouped(repaired), 'number'],
          ]}
        />
      </div>
    </>
  );
}

/** Left out when it has no rows. `of` is how many there were, if the record keeps only the first. */
function Section<T>({
  title,
  rows,
  columns,
  of = 0,
}: {
  title: string;
  rows: T[];
  columns: Column<T>[];
  of?: number;
}): VNode | null {
  if (rows.length === 0) return null;
  return (
    <Card
      title={title}
      aside={
        of > rows.length && (
          <span class="muted">
            The first {rows.length} of {grouped(of)}
          </span>
        )
      }
    >
      <Table name={title} rows={rows} columns={columns} />
    </Card>
  );
}

const REASONS: Column<PollDetail['absent'][number]>[] = [
  ['Member', ({ peer }) => <bdi>{peer}</bdi>],
  ['Reason', ({ reason }) => <bdi>{reason}</bdi>, 'wide'],
];

function urlIn({ url }: { url: string | null }): VNode | string {
  return url ? <Literal text={url} /> : 'A URL that only peers know';
}

function Record({ poll }: { poll: PollDetail }): VNode {
  const verdicts = (Object.entries(poll.verdicts) as [keyof typeof VERDICTS, number][]).filter(
    ([, count]) => count > 0,
  );
  const seconds = (Date.parse(poll.at) - Date.parse(poll.startedAt)) / 1000;
  return (
    <>
      <Banner is={outcomeLabel(poll)}>
        {poll.outcome === 'alarm' && <a href={withQuery('#/alarms', { au: poll.au })}>Review the alarms</a>}
      </Banner>
      <Facts
        as="figures"
        of={[
          [
            'Votes',
            poll.votes,
            poll.kind === 'local' ? 'A local poll asks for none' : `Quorum is ${poll.quorum}`,
          ],
          ['Repaired', grouped(poll.repaired), `${grouped(poll.unrepaired)} could not be`],
          ['Hashed', size(poll.bytesHashed), `The poll took ${seconds.toFixed(1)} s`],
          ['Traffic', size(poll.voteBytes + poll.repairBytes), `${size(poll.repairBytes)} of it for repairs`],
        ]}
      />
      <Section
        title="Votes"
        rows={poll.voters}
        columns={[
          ['Voter', ({ name }) => <bdi>{name}</bdi>],
          [
            'Its copy',
            ({ complete, untested }) => (
              <Mark is={EVIDENCE[complete ? 'verified' : untested ? 'untested' : 'incomplete']} />
            ),
          ],
          ['Holds', ({ statement }) => grouped(statement.held), 'number'],
          ['We proved', ({ statement }) => grouped(statement.proved), 'number'],
          ['Damaged', ({ statement }) => grouped(statement.damaged), 'number'],
          ['Will repair us', ({ statement }) => (statement.willing ? 'Yes' : 'No')],
          ['Signed', ({ statement }) => <Time at={statement.at} exact />],
        ]}
      />
      <Section title="Absent" rows={poll.absent} columns={REASONS} />
      <Section
        title="Verdicts"
        rows={verdicts}
        columns={[
          ['Verdict', ([verdict]) => spelled(verdict)],
          ['Meaning', ([verdict]) => VERDICTS[verdict], 'wide'],
          ['URLs', ([, count]) => grouped(count), 'number'],
        ]}
      />
      <Section
        title="Findings"
        rows={poll.findings}
        of={verdicts.reduce((sum, [, count]) => sum + count, -poll.verdicts.agreed)}
        columns={[
          ['URL', urlIn, 'wide'],
          ['Verdict', ({ verdict }) => spelled(verdict)],
        ]}
      />
      <Section
        title="Repairs"
        rows={poll.repairs}
        of={poll.repaired}
        columns={[
          ['URL', urlIn, 'wide'],
          ['From', ({ from }) => from.join(', ') || 'The source, or its own bytes'],
        ]}
      />
      <Section title="Refused to repair" rows={poll.refusals} columns={REASONS} />
    </>
  );
}

export function PollPage({ id }: { id: string }): VNode {
  const live = useLive<PollDetail>(pathOf('polls', id));
  const poll = live.data;
  return (
    <>
      <Heading
        title={poll ? `${spelled(poll.kind)} poll` : 'Poll'}
        lead={
          poll && (
            <>
              Of <AuLink id={poll.au} />, ended <Time at={poll.at} exact />
            </>
          )
        }
        back={['#/polls', 'Polls']}
      />
      <Loaded live={live}>{(data) => <Record poll={data} />}</Loaded>
    </>
  );
}
