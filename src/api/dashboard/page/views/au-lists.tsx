/** The lists on an AU's page. */
import type { VNode } from 'preact';
import type { AuDetail, HistoryEvent, Resource } from '../../../../node/shapes.ts';
import { grouped, size } from '../../../../words.ts';
import { useList } from '../hooks.ts';
import { ChoiceFilter, SearchFilter, useFilter } from '../parts/controls.tsx';
import { Icon, type IconName } from '../parts/icon.tsx';
import { Card, Empty, Loaded } from '../parts/layout.tsx';
import { PagedTable, Pager, Table } from '../parts/table.tsx';
import { Literal, Literals, Time } from '../parts/text.tsx';
import { linkTo, withQuery } from '../router.ts';

const ICONS: Record<HistoryEvent['type'], IconName> = {
  defined: 'box',
  removed: 'dash',
  trigger: 'people',
  sync: 'sync',
  import: 'box',
  'original-lost': 'cross',
  poll: 'ballot',
  vote: 'people',
  withdrawal: 'dash',
  damage: 'cross',
  repair: 'wrench',
  alarm: 'bell',
  'alarm-closed': 'check',
};

const KINDS: [string, string][] = [
  ['poll', 'Polls'],
  ['vote', 'Votes'],
  ['sync', 'Syncs'],
  ['damage,repair', 'Damage and repairs'],
  ['alarm,alarm-closed', 'Alarms'],
];

export function History({ path }: { path: string }): VNode {
  const list = useList<HistoryEvent>(withQuery(`${path}/events`, { type: useFilter('type') }), 'events', 8);
  return (
    <Card title="History" aside={<ChoiceFilter name="type" label="Show" choices={KINDS} />}>
      <Loaded live={list}>
        {({ items, next }) => (
          <>
            {items.length === 0 && <Empty icon="clock" title="Nothing of that kind has happened" />}
            <ol class="timeline">
              {items.map(({ at, type, text, trouble, urls, pollId }, index) => (
                <li key={pollId ?? `${at} ${index}`} class={trouble ? 'warn' : 'plain'}>
                  <Icon name={trouble ? 'warning' : ICONS[type]} />
                  <div>
                    {pollId ? <a href={linkTo('polls', pollId)}>{text}</a> : <bdi>{text}</bdi>}
                    {urls.length > 0 && <Literals texts={urls} />}
                    <small>
                      <Time at={at} exact />
                    </small>
                  </div>
                </li>
              ))}
            </ol>
            <Pager name="history" place={list.place} next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function Grants({ grants }: { grants: AuDetail['peers'] }): VNode {
  return (
    <Card
      title="Grants"
      aside={<span class="muted">The versions that this node will supply to each member</span>}
    >
      <Table
        name="Grants"
        rows={grants}
        keyOf={({ peerId }) => peerId}
        columns={[
          ['Member', ({ name }) => <bdi>{name}</bdi>],
          ['Versions it proved', ({ proved }) => grouped(proved), 'number'],
          ['Proved by its lost key', ({ earned }) => grouped(earned), 'number'],
          ['Last polled', ({ lastPolledAt }) => <Time at={lastPolledAt} />],
        ]}
      />
    </Card>
  );
}

export function Resources({ path }: { path: string }): VNode {
  const search = useFilter('search');
  const list = useList<Resource>(withQuery(`${path}/resources`, { search }), 'resources', 10);
  return (
    <Card title="Resources" aside={<SearchFilter name="search" label="Search URLs" />}>
      <PagedTable
        name="Resources"
        list={list}
        keyOf={({ url }) => url}
        empty={<Empty icon="box" title={search ? 'No URL has that text' : 'Nothing has been collected'} />}
        columns={[
          [
            'URL',
            ({ url, attested }) => (
              <>
                <Literal text={url} /> {attested && <span class="tag">on peers’ word</span>}
              </>
            ),
            'wide',
          ],
          ['Type', ({ mediaType }) => <bdi>{mediaType}</bdi>],
          ['Size', ({ length }) => size(length), 'number'],
          [
            'SHA-256',
            ({ sha256 }) => (
              <span class="digest" title={sha256}>
                {sha256}
              </span>
            ),
          ],
        ]}
      />
    </Card>
  );
}
