/** Is everything safe? */
import type { VNode } from 'preact';
import type { Status } from '../../../../node/shapes.ts';
import { counted, grouped } from '../../../../words.ts';
import type { Connection } from '../connection.ts';
import type { Live } from '../hooks.ts';
import { label, STATES, totalOf, type Label, type State } from '../labels.ts';
import { Mark } from '../parts/text.tsx';

export function verdictOf({ data, error, isCurrent }: Live<Status>, { state }: Connection): Label {
  if (state === 'lost' || error)
    return label(
      'No current verdict',
      'plain',
      'offline',
      'Until the node answers, this page cannot say that anything is safe.',
    );
  if (!data || !isCurrent) return label('Checking…', 'plain', 'dashed');
  const { totals, alarms } = data;
  const total = totalOf(totals);
  if (!data.volumeAvailable)
    return label('The storage volume is unavailable', 'bad', 'cross', 'Mount it, then run `quorate doctor`.');
  const [obstacle] = data.obstacles;
  if (obstacle) return label('This node cannot be repaired', 'bad', 'cross', obstacle.reason);
  if (totals.safe < total) {
    const short = total - totals.safe;
    const text = `${grouped(short)} of ${counted(total, 'AU')} ${short === 1 ? 'is' : 'are'} not safe`;
    return totals.damaged > 0
      ? label(
          text,
          'bad',
          'cross',
          `${counted(totals.damaged, 'AU has', 'AUs have')} damage that is not yet repaired.`,
        )
      : label(text, 'warn', 'warning', 'No damage is known here, but not everything meets the policy.');
  }
  if (data.recovering)
    return label(
      'This node is recovering',
      'warn',
      'sync',
      'Some members have yet to say which AUs it held.',
    );
  if (data.diskLow)
    return label('The disk is nearly full', 'warn', 'warning', 'Nothing is collected until there is room.');
  if (!data.safe) return label(`${counted(alarms, 'alarm needs', 'alarms need')} attention`, 'warn', 'bell');
  if (total === 0)
    return label(
      'Nothing is preserved here yet',
      'plain',
      'box',
      'An archival unit (AU) is a body of content that is collected and audited as one, such as a journal volume or a repository. Add one, and ask other members to hold it too.',
    );
  return label(
    'Everything on this node is safe',
    'good',
    'shield',
    `${counted(total, 'AU meets', 'AUs meet')} the policy, by proofs that this node checked itself.`,
  );
}

export function Totals({ totals }: Pick<Status, 'totals'>): VNode {
  const states = Object.keys(STATES) as State[];
  return (
    <div class="totals">
      <div class="bar" aria-hidden="true">
        {states.map(
          (state) =>
            totals[state] > 0 && (
              <span key={state} class={STATES[state].tone} style={{ flexGrow: totals[state] }} />
            ),
        )}
      </div>
      <ul aria-label="AUs by state">
        {states.map((state) => (
          <li key={state}>
            <a href={`#/aus?state=${state}`}>
              <b>{grouped(totals[state])}</b>{' '}
              <Mark is={{ ...STATES[state], ...(totals[state] === 0 && { tone: 'plain' }) }} />
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}
