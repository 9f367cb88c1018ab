import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Alarm, AlarmDetail, Resolved } from '../../../../node/shapes.ts';
import { counted, grouped, size } from '../../../../words.ts';
import { useList, useLive, useWork } from '../hooks.ts';
import { ALARMS, label } from '../labels.ts';
import { useFilter } from '../parts/controls.tsx';
import { Banner, Card, Empty, Facts, Heading, Loaded } from '../parts/layout.tsx';
import { PagedTable, Table } from '../parts/table.tsx';
import { AuLink, Literal, Literals, Time } from '../parts/text.tsx';
import { WorkReport } from '../parts/work.tsx';
import { linkTo, pathOf, withQuery } from '../router.ts';
import { useIsAdmin } from '../session.ts';
import { Accept } from './accept.tsx';
import { Resolve } from './resolve.tsx';

export function Alarms(): VNode {
  const au = useFilter('au');
  const list = useList<Alarm>(withQuery('alarms', { au }), 'alarms');
  const only = (
    <>
      Only those of <AuLink id={au} />. <a href="#/alarms">Show all</a>
    </>
  );
  return (
    <>
      <Heading title="Alarms" lead={au ? only : 'What the node cannot settle by itself, gravest first.'} />
      <div class="card">
        <PagedTable
          name="Open alarms"
          list={list}
          keyOf={({ id }) => id}
          empty={
            <Empty
              icon="bell"
              title={list.isCurrent ? 'No open alarms' : 'No alarm was open when the node last answered'}
            />
          }
          columns={[
            [
              'Alarm',
              ({ id, kind }) => (
                <>
                  <a href={linkTo('alarms', id)}>{ALARMS[kind]}</a>
                  <small>{kind}</small>
                </>
              ),
            ],
            ['AU', (alarm) => alarm.au !== null && <AuLink id={alarm.au} />],
            ['Peers', ({ peers }) => peers.join(', ')],
            ['URLs', ({ urlCount }) => grouped(urlCount), 'number'],
            ['Raised', ({ raisedAt }) => <Time at={raisedAt} />],
          ]}
        />
      </div>
    </>
  );
}

function Version({ is }: { is: AlarmDetail['evidence'][number]['ours'] }): VNode {
  if (!is) return <>None</>;
  const held =
    is.length === null
      ? 'Not held here'
      : `${size(is.length)}, ${is.served ? 'served now' : 'held but not served'}`;
  return (
    <>
      {held}
      <small>
        {is.sha256 ? 'SHA-256' : 'Poll digest'} <Literal text={is.sha256 ?? is.digest} />
      </small>
    </>
  );
}

function Details({ alarm }: { alarm: AlarmDetail }): VNode {
  const { au, evidence, urls, urlCount } = alarm;
  const part = urlCount > urls.length && (
    <span class="muted">
      The first {urls.length} of {grouped(urlCount)}
    </span>
  );
  return (
    <>
      <Banner is={label(ALARMS[alarm.kind], 'bad', 'bell', alarm.advice)}>
        {evidence.length === 0 && <p>This alarm ends by itself when its cause does.</p>}
      </Banner>
      <div class="card">
        <Facts
          of={[
            ['Kind', alarm.kind],
            ['AU', au !== null && <AuLink id={au} />],
            ['Peers', alarm.peers.join(', ')],
            ['Raised', <Time at={alarm.raisedAt} exact />],
            ['URLs', evidence.length === 0 && urls.length > 0 && <Literals texts={urls} />, part],
          ]}
        />
      </div>
      {evidence.length > 0 && (
        <Card title="Evidence" aside={part}>
          <Table
            name="Evidence"
            rows={evidence}
            columns={[
              ['URL', ({ url }) => <Literal text={url} />],
              ['Our version', ({ ours }) => <Version is={ours} />],
              ['Their version', ({ theirs }) => <Version is={theirs} />],
              ['Peers', ({ peers }) => peers.join(', ')],
            ]}
          />
        </Card>
      )}
    </>
  );
}

export function AlarmPage({ id }: { id: string }): VNode {
  const [resolved, setResolved] = useState<Resolved>();
  const work = useWork();
  const isAccepted = work.job !== undefined && !work.job.error;
  const live = useLive<AlarmDetail>(resolved || isAccepted ? undefined : pathOf('alarms', id));
  const alarm = live.data;
  const isAdmin = useIsAdmin();
  const mayAccept = isAdmin && !isAccepted && alarm?.kind === 'source-collapsed';
  const mayResolve = isAdmin && !resolved && !!alarm?.evidence.length;
  return (
    <>
      <Heading title="Alarm" back={['#/alarms', 'Alarms']}>
        {mayResolve && <Resolve alarm={alarm} isOff={!live.isCurrent} onResolved={setResolved} />}
        {mayAccept && <Accept au={alarm.au!} work={work} isOff={work.isBusy || !live.isCurrent} />}
      </Heading>
      <WorkReport work={work} />
      {resolved ? (
        <div role="alert">
          <Banner
            is={label(
              `Resolved for ${counted(resolved.urls, 'URL')}`,
              'good',
              'check',
              'The same dispute will raise no alarm again.',
            )}
          >
            {alarm?.au && (
              <p>
                See where <AuLink id={alarm.au} /> stands now.
              </p>
            )}
          </Banner>
        </div>
      ) : (
        !isAccepted && <Loaded live={live}>{(data) => <Details alarm={data} />}</Loaded>
      )}
    </>
  );
}
