/** A job, as it goes and as it ended. */
import type { VNode } from 'preact';
import { QuorateError } from '../../../../errors.ts';
import type { Job, Polled, Preview, Synced } from '../../../../node/shapes.ts';
import { collapseInWords, counted, grouped, size } from '../../../../words.ts';
import { post } from '../api.ts';
import { useAction, type Work } from '../hooks.ts';
import { outcomeLabel, spelled } from '../labels.ts';
import { linkTo, pathOf } from '../router.ts';
import { useIsAdmin } from '../session.ts';
import { Button } from './controls.tsx';
import { Card, Facts, Failure, Notice } from './layout.tsx';
import { AuLink, Literal, Literals, Prose } from './text.tsx';

const MOST_LISTED = 20;

export function syncInWords({ created, updated, deleted, failed }: Omit<Synced, 'id' | 'warnings'>): string {
  return `${grouped(created)} created, ${grouped(updated)} updated, ${grouped(deleted)} deleted, ${grouped(failed)} failed`;
}

export function Progress({ job }: { job: Job }): VNode {
  const action = useAction();
  const amount = job.unit === 'bytes' ? size : grouped;
  const name = `${job.kind} ${job.au ?? ''}`.trim();
  const cancel = (): void => action.run(() => post(`${pathOf('jobs', job.id)}/cancellation`));
  return (
    <>
      <div class="progress">
        {job.total > 0 ? (
          <progress key="known" aria-label={name} max={job.total} value={job.done} />
        ) : (
          <progress key="unknown" aria-label={name} />
        )}
        {job.total > 0 && (
          <span aria-hidden="true">
            {amount(job.done)} of {amount(job.total)}
          </span>
        )}
        {useIsAdmin() && job.kind !== 'reindex' && (
          <Button label={`Cancel ${name}`} isOff={action.isBusy} onPress={cancel}>
            Cancel
          </Button>
        )}
      </div>
      <Failure error={action.error} />
    </>
  );
}

function Warnings({ texts }: { texts: string[] }): VNode {
  return (
    <>
      {texts.slice(0, MOST_LISTED).map((text, index) => (
        <p key={index}>
          Warning: <Prose text={text} />
        </p>
      ))}
    </>
  );
}

function SyncResult({ synced, isNew }: { synced: Synced; isNew: boolean }): VNode {
  const isClean = synced.failed === 0 && synced.warnings.length === 0 && !synced.heldBack;
  return (
    <Notice tone={isClean ? 'good' : 'warn'} icon={isClean ? 'check' : 'warning'}>
      <strong>{isNew ? 'Added' : 'Synced'}:</strong> {syncInWords(synced)}.
      {synced.heldBack && ` ${collapseInWords(synced.heldBack)}. That is held back.`}
      {synced.resumesAt && ` Its crawl window has closed, and it goes on at ${synced.resumesAt}.`}
      <Warnings texts={synced.warnings} />
      {isNew && (
        <p>
          Open <AuLink id={synced.id} /> to see {synced.failed > 0 ? 'what failed' : 'where it stands'}. An AU
          is safe once other members hold it, and a poll has verified their copies.
        </p>
      )}
    </Notice>
  );
}

function PollResult({ polled }: { polled: Polled }): VNode {
  const { text, tone, icon, meaning } = outcomeLabel(polled);
  return (
    <Notice tone={tone} icon={icon}>
      <strong>Poll ended: {text.toLowerCase()}.</strong> {meaning}{' '}
      <a href={linkTo('polls', polled.pollId)}>See the poll</a>
    </Notice>
  );
}

function PreviewResult({ found }: { found: Preview }): VNode {
  const sets = found.sets.map(({ id, name }) => (name ? `${id} (${name})` : id));
  return (
    <Card title="Preview" aside={<span class="muted">Nothing was collected</span>}>
      <Facts
        of={[
          ['Id', <bdi>{found.id}</bdi>],
          ['Source', <Literal text={found.source} />],
          [
            'Found',
            counted(found.resources, 'resource'),
            found.failed > 0 && `${grouped(found.failed)} more are unusable`,
          ],
          [
            'Size',
            found.unsized < found.resources ? size(found.bytes) : 'Not listed',
            found.unsized > 0 && `${grouped(found.unsized)} with no listed size`,
          ],
          ['Permission', found.permitted && <bdi>{found.permitted}</bdi>],
          ['Formats', found.formats.join(', ')],
          ['Sets', sets.length > 1 && <Literals texts={sets} />],
          ['Examples', found.examples.length > 0 && <Literals texts={found.examples} />],
          ['Warnings', found.warnings.length > 0 && <Warnings texts={found.warnings} />],
        ]}
      />
    </Card>
  );
}

function Outcome({ job }: { job: Job }): VNode {
  if (job.error) return <Failure error={new QuorateError('failed', job.error.message, job.error.remedy)} />;
  if (job.state !== 'done')
    return (
      <Notice tone="info" icon="sync">
        <strong>
          {spelled(job.kind)}: {job.state}.
        </strong>{' '}
        It goes on if you leave this page.
        <Progress job={job} />
      </Notice>
    );
  if (job.kind === 'poll') return <PollResult polled={job.result as Polled} />;
  if (job.kind === 'preview') return <PreviewResult found={job.result as Preview} />;
  return <SyncResult synced={job.result as Synced} isNew={job.kind === 'add'} />;
}

export function WorkReport({ work }: { work: Work }): VNode {
  return (
    <div class="report" aria-live="polite">
      <Failure error={work.error} />
      {work.job && <Outcome job={work.job} />}
    </div>
  );
}
