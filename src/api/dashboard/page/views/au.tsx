/** One AU: where it stands, and what can be done about it. */
import type { VNode } from 'preact';
import type { Alarm, AuDetail, Copy, Policy } from '../../../../node/shapes.ts';
import { counted, grouped, size, triggerInWords } from '../../../../words.ts';
import { withAttestations } from '../attestations.ts';
import { ASKING_GAP_MS, useLive, useWork } from '../hooks.ts';
import { ACCESS, EVIDENCE, OUTCOMES, stateLabel, STATES } from '../labels.ts';
import { Button } from '../parts/controls.tsx';
import { Banner, Card, Facts, Heading, Loaded, Notice } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Command, Literal, Literals, Mark, MemberName, Prose, Time } from '../parts/text.tsx';
import { syncInWords, WorkReport } from '../parts/work.tsx';
import { linkTo, pathOf, withQuery } from '../router.ts';
import { useIsAdmin } from '../session.ts';
import { Accept } from './accept.tsx';
import { Grants, History, Resources } from './au-lists.tsx';
import { Trigger } from './trigger.tsx';

function Standing({ au, policy, isCurrent }: { au: AuDetail; policy?: Policy; isCurrent: boolean }): VNode {
  const met = isCurrent
    ? 'It meets the policy, by proofs that this node checked itself.'
    : 'That may have changed.';
  const needs = (count: number | undefined): string =>
    count === undefined ? '' : `The policy needs ${count}`;
  return (
    <>
      <Banner is={{ ...stateLabel(au.state, isCurrent), meaning: au.reason ?? met }}>
        {au.command && <Command text={au.command} />}
        {au.cause === 'alarm' && <a href={withQuery('#/alarms', { au: au.id })}>Review its alarms</a>}
      </Banner>
      <Facts
        as="figures"
        of={[
          ['Verified copies', au.verifiedCopies, needs(policy?.copies)],
          ['Institutions', au.institutions, needs(policy?.institutions)],
          ['Willing repairers', au.willingRepairers, needs(policy?.repairers)],
          ['Oldest proof', au.verifiedAt ? <Time at={au.verifiedAt} /> : 'None yet'],
        ]}
      />
    </>
  );
}

function Troubles({ au: { damaged, lacking, lastSync, unfinished, volatile } }: { au: AuDetail }): VNode {
  return (
    <>
      {damaged.length > 0 && (
        <Notice tone="bad" icon="cross">
          <strong>Damaged here</strong>
          <Literals texts={damaged} />
        </Notice>
      )}
      {lastSync?.error && (
        <Notice tone="warn" icon="warning">
          <strong>The last sync failed.</strong> <Prose text={lastSync.error} />
        </Notice>
      )}
      {!!lastSync?.failed && (
        <Notice tone="warn" icon="warning">
          <strong>The last sync left out {counted(lastSync.failed, 'resource')}.</strong> The next tries
          again.
          <Literals texts={lastSync.failures.slice(0, 100).map(({ url, reason }) => `${url}: ${reason}`)} />
        </Notice>
      )}
      {unfinished && (
        <Notice tone="warn" icon="warning">
          <strong>It may be incomplete.</strong> <bdi>{unfinished}</bdi>
        </Notice>
      )}
      {lacking > 0 && (
        <Notice tone="warn" icon="warning">
          <strong>It lacks {counted(lacking, 'version')} that most peers hold.</strong> Its last full poll
          says who refused, and why.
        </Notice>
      )}
      {volatile > 0 && (
        <Notice tone="plain" icon="info">
          The source gave every node different bytes for {counted(volatile, 'version')}, so each has only one
          copy.
        </Notice>
      )}
    </>
  );
}

function Copies({ copies }: { copies: Copy[] }): VNode {
  return (
    <Card title="Copies" aside={<span class="muted">Only copies that this node verified count</span>}>
      <Table
        name="Copies"
        rows={copies}
        keyOf={({ peerId }) => peerId}
        columns={[
          ['Member', (copy) => <MemberName {...copy} />],
          ['Institution', ({ institution }) => <bdi>{institution}</bdi>],
          ['Evidence', ({ evidence }) => <Mark is={EVIDENCE[evidence]} />],
          ['As of', ({ at }) => <Time at={at} />],
          ['Attested by', ({ attestedBy }) => attestedBy.join(', ')],
          ['Will repair us', ({ self, willingRepairer }) => !self && (willingRepairer ? 'Yes' : 'No')],
          [
            'Its own verdict',
            ({ reported }) => reported && (reported === 'absent' ? 'Not held' : STATES[reported].text),
          ],
        ]}
      />
    </Card>
  );
}

function About({ au }: { au: AuDetail }): VNode {
  const { lastSync, lastPoll, due } = au;
  const next = (at: string): VNode | string =>
    Date.parse(at) - Date.now() < 60_000 ? 'Due now' : <Time at={at} />;
  return (
    <Card title="About">
      <Facts
        of={[
          ['Source', <Literal text={au.source} />],
          ['Collection', au.in && <bdi>{au.in}</bdi>],
          [
            'Holds',
            `${counted(au.resources, 'resource')}, ${size(au.bytes)}`,
            `Versions: ${grouped(au.versions)}`,
          ],
          ['Access', ACCESS[au.access]],
          ['Repairs go to', au.open ? 'Any member' : 'Members that proved a copy'],
          ['On offer', au.offered ? 'Yes' : 'No'],
          [
            'Last sync',
            <Time at={lastSync?.at} />,
            lastSync && (lastSync.error ? 'Failed' : syncInWords(lastSync)),
          ],
          [
            'Last poll',
            <Time at={lastPoll?.at} />,
            lastPoll && <a href={linkTo('polls', lastPoll.id)}>{OUTCOMES[lastPoll.outcome].text}</a>,
          ],
          ['Next sync', au.sealed ? 'None: it is sealed' : next(due.sync)],
          ['Next full poll', next(due.full)],
        ]}
      />
    </Card>
  );
}

export function AuPage({ id, policy }: { id: string; policy?: Policy }): VNode {
  const path = pathOf('aus', id);
  const live = useLive<AuDetail>(path);
  const heard = useLive<AuDetail>(live.isCurrent ? withQuery(path, { ask: true }) : undefined, ASKING_GAP_MS);
  const holds = useLive<{ alarms: Alarm[] }>(withQuery('alarms', { au: id, kind: 'source-collapsed' }));
  const work = useWork();
  const title = live.data?.title;
  const isOff = work.isBusy || !live.isCurrent;
  return (
    <>
      <Heading title={title ?? id} lead={title && <bdi>{id}</bdi>} back={['#/aus', 'Holdings']}>
        {useIsAdmin() && (
          <>
            {live.data?.open === false && <Trigger path={path} isOff={isOff} />}
            {!!holds.data?.alarms.length && <Accept au={id} work={work} isOff={isOff} />}
            <Button icon="sync" isOff={isOff} onPress={() => work.start(`${path}/syncs`)}>
              Sync now
            </Button>
            <Button icon="ballot" isPrimary isOff={isOff} onPress={() => work.start(`${path}/polls`)}>
              Poll now
            </Button>
          </>
        )}
      </Heading>
      <WorkReport work={work} />
      <Loaded live={live}>
        {(au) => (
          <>
            <Standing au={au} policy={policy} isCurrent={live.isCurrent} />
            <Troubles au={au} />
            {au.trigger && (
              <Notice tone="plain" icon="info">
                <strong>Triggered</strong> <Time at={au.trigger.at} />.{' '}
                <bdi>{triggerInWords(au.trigger)}</bdi>
              </Notice>
            )}
            <Copies copies={withAttestations(au.copies, heard.isCurrent ? heard.data?.copies : [])} />
            <div class="pair">
              <History path={path} />
              <About au={au} />
            </div>
            {au.peers.length > 0 && <Grants grants={au.peers} />}
            <Resources path={path} />
          </>
        )}
      </Loaded>
    </>
  );
}
