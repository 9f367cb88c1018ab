/** An AU's history in brief: an index of its journal that leaves out the bulk. */
import type { AlarmKind } from '../audit/alarms.ts';
import type { Outcome, PeerResult, PollKind, Restoration } from '../audit/ledger.ts';
import type { PeerId } from '../audit/messages.ts';
import { urlKeyOf } from './digests.ts';
import type { Entry, JournalEvent, SyncResult, Trigger } from './journal.ts';

const URLS_NAMED = 10;

export interface PollHappening {
  type: 'poll';
  at: number;
  seq: number;
  kind: PollKind;
  outcome: Outcome;
  votes: number;
  repaired: number;
  unrepaired: number;
  /** The voters that reported damage to their own copies. */
  damagedPeers: PeerId[];
}

/** `count` is of URLs, and `urlKeys` has the first few. */
type Particulars =
  | { type: 'defined' | 'removed' }
  | ({ type: 'sync'; lost?: number } & Pick<
      SyncResult,
      'created' | 'updated' | 'deleted' | 'failed' | 'error'
    >)
  | (Omit<Extract<JournalEvent, { type: 'import-end' }>, 'type'> & { type: 'import' })
  | Omit<PollHappening, 'at' | 'seq'>
  | ({ type: 'trigger' } & Trigger)
  | { type: 'withdrawal'; peer: PeerId }
  | ({ type: 'vote'; isDamagedThere: boolean } & Pick<PeerResult, 'peer' | 'complete' | 'isUntested'>)
  | { type: 'damage' | 'original-lost'; count: number; urlKeys: string[] }
  | { type: 'repair'; repaired: number; unrepaired: number; restored: Restoration[] }
  | {
      type: 'alarm' | 'alarm-closed';
      kind: AlarmKind | 'source-collapsed';
      count: number;
      urlKeys: string[];
      acceptedBy?: string;
    };

export type Happening = Particulars & { at: number; seq: number };

function particularsOf(event: JournalEvent): Particulars[] {
  switch (event.type) {
    case 'define':
      return [{ type: 'defined' }];
    case 'remove':
      return [{ type: 'removed' }];
    case 'trigger':
      return [event];
    case 'sync-end': {
      const { created, updated, deleted, failed, error } = event.result;
      return [{ type: 'sync', created, updated, deleted, failed, error, lost: event.lost }];
    }
    case 'import-end':
      return [{ ...event, type: 'import' }];
    case 'original-lost':
      return [{ type: 'original-lost', count: 1, urlKeys: [event.urlKey] }];
    case 'poll': {
      const { votes, repaired, unrepaired } = event.account;
      const { kind, outcome, voters } = event;
      const damagedPeers = voters.flatMap(({ peer, finding }) => (finding.damaged > 0 ? peer : []));
      return [{ type: 'poll', kind, outcome, votes, repaired, unrepaired, damagedPeers }];
    }
    case 'withdrawal':
      return [{ type: 'withdrawal', peer: event.peer }];
    case 'vote': {
      const { peer, complete, isUntested, finding } = event.poller;
      return [{ type: 'vote', peer, complete, isUntested, isDamagedThere: finding.damaged > 0 }];
    }
    case 'damage':
      return event.versions.map(({ urlKey }) => ({ type: 'damage', count: 1, urlKeys: [urlKey] }));
    case 'repair': {
      const { repaired, unrepaired, restored } = event;
      return [{ type: 'repair', repaired, unrepaired, restored: restored.slice(0, URLS_NAMED) }];
    }
    case 'alarms':
      return event.alarms.map(({ kind, urlKey, closed }) => ({
        type: closed ? 'alarm-closed' : 'alarm',
        kind,
        count: 1,
        urlKeys: [urlKey],
      }));
    case 'hold':
      return [
        {
          type: 'alarm',
          kind: 'source-collapsed',
          count: event.count,
          urlKeys: event.urls.slice(0, URLS_NAMED).map(urlKeyOf),
        },
      ];
    case 'hold-ended':
      return [
        {
          type: 'alarm-closed',
          kind: 'source-collapsed',
          count: 0,
          urlKeys: [],
          acceptedBy: event.acceptedBy,
        },
      ];
    default:
      return [];
  }
}

/** Like events of one entry are told as one, so an entry makes only a few. */
export function happeningsIn({ seq, at, events }: Entry): Happening[] {
  const happenings = new Map<string, Happening>();
  for (const particulars of events.flatMap(particularsOf)) {
    const name = `${particulars.type} ${'kind' in particulars ? particulars.kind : 'peer' in particulars ? particulars.peer : ''}`;
    const like = happenings.get(name);
    if (like && 'count' in like && 'count' in particulars) {
      if (like.count++ < URLS_NAMED) like.urlKeys.push(...particulars.urlKeys);
    } else happenings.set(name, { ...particulars, at, seq });
  }
  return [...happenings.values()];
}

/** Whether it shows that all of the AU could be read, and the result written. */
export function isWholePass(happening: Happening): boolean {
  return happening.type === 'vote' || (happening.type === 'poll' && happening.kind !== 'sampled');
}

/** Its key in the table of all AUs' polls. */
export function pollKey(auKey: string, { at, seq }: Pick<Happening, 'at' | 'seq'>): string {
  return `${String(at).padStart(15, '0')}${auKey}${seq}`;
}
