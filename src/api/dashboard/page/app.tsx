/** The frame around every view. */
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { Status, Token } from '../../../node/shapes.ts';
import { grouped } from '../../../words.ts';
import { connection, follow } from './connection.ts';
import { useLive, type Live } from './hooks.ts';
import { label } from './labels.ts';
import { Brand, Icon, type IconName } from './parts/icon.tsx';
import { Empty, Heading, Notice } from './parts/layout.tsx';
import { Mark, Time } from './parts/text.tsx';
import { route, withQuery, type Route } from './router.ts';
import { Caller, session, signOut } from './session.ts';
import { useStore } from './store.ts';
import { AddAu } from './views/add.tsx';
import { AlarmPage, Alarms } from './views/alarms.tsx';
import { AuPage } from './views/au.tsx';
import { Changes } from './views/changes.tsx';
import { AuGrid } from './views/grid.tsx';
import { Jobs } from './views/jobs.tsx';
import { NOT_SAFE, Overview } from './views/overview.tsx';
import { Peers } from './views/peers.tsx';
import { PollPage, Polls } from './views/polls.tsx';
import { SignIn } from './views/sign-in.tsx';
import { verdictOf } from './views/verdict.tsx';

const SECTIONS: [section: string, name: string, icon: IconName][] = [
  ['', 'Overview', 'shield'],
  ['aus', 'Holdings', 'grid'],
  ['polls', 'Polls', 'ballot'],
  ['peers', 'Peers', 'people'],
  ['alarms', 'Alarms', 'bell'],
  ['jobs', 'Jobs', 'sync'],
  ['changes', 'Changes', 'list'],
];

const CONNECTION = {
  connecting: label('Connecting', 'plain', 'dashed'),
  live: label('Live', 'good', 'pulse'),
  lost: label('Offline', 'bad', 'offline'),
};

function View({ at: { section, id }, status }: { at: Route; status: Live<Status> }): VNode {
  switch (section) {
    case '':
      return <Overview status={status} />;
    case 'aus':
      return id ? <AuPage id={id} policy={status.data?.policy} /> : <AuGrid totals={status.data?.totals} />;
    case 'add':
      return <AddAu />;
    case 'polls':
      return id ? <PollPage id={id} /> : <Polls />;
    case 'peers':
      return <Peers />;
    case 'alarms':
      return id ? <AlarmPage id={id} /> : <Alarms />;
    case 'jobs':
      return <Jobs />;
    case 'changes':
      return <Changes />;
    default:
      return (
        <>
          <Heading title="No such page" />
          <Empty icon="question" title="The dashboard has nothing at this address">
            <a href="#/">Go to the overview</a>
          </Empty>
        </>
      );
  }
}

function focusHeading(event?: Event): void {
  event?.preventDefault();
  document.querySelector('h1')?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function Shell(): VNode {
  useEffect(follow, []);
  const at = useStore(route);
  const link = useStore(connection);
  const status = useLive<Status>(withQuery('status', { state: NOT_SAFE, limit: 8 }));
  const caller = useLive<Token>('me', 10_000).data;
  const node = status.data;
  const place = `${at.section}/${at.id ?? ''}`;
  const shown = useRef(place);
  useLayoutEffect(() => {
    if (shown.current !== place) focusHeading();
    shown.current = place;
  }, [place]);
  return (
    <Caller.Provider value={caller}>
      <a class="skip" href="#/" onClick={focusHeading}>
        Skip to content
      </a>
      <div class={link.state === 'lost' ? 'shell offline' : 'shell'}>
        <header class="side">
          <Brand />
          <p class="node">
            <bdi>{node?.institution}</bdi>
            <small>
              <bdi>{node?.name}</bdi> <Mark is={CONNECTION[link.state]} />
            </small>
          </p>
          <nav aria-label="Sections">
            {SECTIONS.map(([section, name, icon]) => (
              <a
                key={section}
                href={`#/${section}`}
                aria-current={section === at.section ? 'page' : undefined}
              >
                <Icon name={icon} />
                {name}
                {section === 'alarms' && !!node?.alarms && (
                  <span class="count">
                    {grouped(node.alarms)}
                    <span class="unseen"> open</span>
                  </span>
                )}
              </a>
            ))}
          </nav>
        </header>
        <main>
          <p class="unseen" role="status">
            {verdictOf(status, link).text}
          </p>
          {link.state === 'lost' && (
            <Notice tone="bad" icon="offline" role="alert">
              <strong>The node cannot be reached.</strong> {link.failure} What you see may be out of date
              {link.heardAt !== undefined && (
                <>
                  : it was last heard at <Time at={new Date(link.heardAt).toISOString()} exact />
                </>
              )}
              . This page keeps trying.
            </Notice>
          )}
          <View key={place} at={at} status={status} />
        </main>
        <footer class="account">
          {caller && (
            <p>
              Signed in as <bdi>{caller.name}</bdi>
              <small>{caller.role === 'admin' ? 'May make changes' : 'Read only'}</small>
            </p>
          )}
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        </footer>
      </div>
    </Caller.Provider>
  );
}

export function App(): VNode {
  const { token, isOpening, setback } = useStore(session);
  return token ? <Shell key={token} /> : <SignIn isOpening={isOpening} setback={setback} />;
}
