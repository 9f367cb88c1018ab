import type { PeerId } from './messages.ts';

export type AlarmKind = 'peer-changed' | 'coordinated-change' | 'unverified-update' | 'displaced';

/** A dispute over one URL that a person should look at. There is one for each kind and URL. */
export interface Alarm {
  kind: AlarmKind;
  urlKey: string;
  peers: PeerId[];
  /** The digests of the version that this node served, and of the peers' version. */
  ours: string | undefined;
  theirs: string;
  raisedAt: number;
  /** The poll that found it, whose signed statements are in the journal. */
  nonce: string;
  closed?: { at: number; by: 'source' | 'operator' };
}

export function alarmName(alarm: Pick<Alarm, 'kind' | 'urlKey'>): string {
  return `${alarm.kind}/${alarm.urlKey}`;
}

/** Which of the alarms that a poll found are open, and which of those are new. A settled dispute stays closed. */
export function sift(found: Alarm[], known: Alarm[]): { open: Alarm[]; fresh: Alarm[] } {
  const byName = new Map(known.map((alarm) => [alarmName(alarm), alarm]));
  const open: Alarm[] = [];
  const fresh: Alarm[] = [];
  for (const alarm of found) {
    const earlier = byName.get(alarmName(alarm));
    const isSame =
      earlier?.theirs === alarm.theirs && alarm.peers.every((peer) => earlier.peers.includes(peer));
    // A change is a charge against named peers, so another peer makes another dispute.
    const isSettled = alarm.kind.includes('change') ? isSame : earlier?.theirs === alarm.theirs;
    if (isSettled && earlier?.closed?.by === 'operator') continue;
    open.push(alarm);
    if (isSame && !earlier.closed) continue;
    const stillOpen = earlier && !earlier.closed ? earlier : undefined;
    fresh.push({
      ...alarm,
      peers: [...new Set([...(stillOpen?.peers ?? []), ...alarm.peers])],
      raisedAt: stillOpen?.raisedAt ?? alarm.raisedAt,
    });
  }
  return { open, fresh };
}
