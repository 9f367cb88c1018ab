/** The times that an AU's source collapsed, and how each ended. */
import type { Archive } from '../../store/archive.ts';
import { collapseInWords } from '../../words.ts';
import { isoTime } from '../times.ts';
import type { Incident } from './incidents.ts';
import { entriesWith, type Reading } from './journal.ts';

export async function* holdsOf(reading: Reading, archive: Archive): AsyncGenerator<Incident> {
  let open: Incident | undefined;
  for await (const { seq: entry, at, events } of entriesWith(reading, archive, ['hold', 'hold-ended']))
    for (const event of events) {
      if (event.type === 'hold') {
        const detail = `Alarm source-collapsed. ${collapseInWords(event)}.`;
        open ??= { at, kind: 'alarm', url: event.urls[0], detail, entry };
      } else if (event.type === 'hold-ended' && open) {
        const { acceptedBy } = event;
        const ending =
          acceptedBy === undefined ? 'the source recovered' : `${acceptedBy} accepted the change`;
        yield { ...open, status: 'closed', lastAt: at };
        const detail = `Alarm source-collapsed of ${isoTime(open.at)}, closed when ${ending}.`;
        yield { at, kind: 'alarm-closed', detail, entry };
        open = undefined;
      }
    }
  if (!open) return;
  yield archive.summary.sealed
    ? { ...open, status: 'closed', detail: `${open.detail} The AU was then sealed as it was.` }
    : { ...open, status: 'open' };
}
