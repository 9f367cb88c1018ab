/** A hold keeps what an AU serves as it was, from when its source collapses until it recovers or the operator accepts. */

export const COLLAPSE_KINDS = ['deletions', 'copies'] as const;

export interface Collapse {
  kind: (typeof COLLAPSE_KINDS)[number];
  /** How many resources it takes, and the first few. */
  count: number;
  urls: string[];
}

export type HoldEvent =
  | ({ type: 'hold'; at: number; isUnlisted?: boolean } & Collapse)
  | { type: 'hold-accepted'; at: number; by: string }
  | { type: 'hold-ended'; at: number; acceptedBy?: string };

export interface Hold extends Collapse {
  since: number;
  /** A poll found it, and the source's lists may not show it. */
  isUnlisted?: boolean;
  /** The name of the token that has accepted it. The hold ends with the sync that applies it. If that sync fails, this lapses. */
  acceptedBy?: string;
  /** What the AU had when the hold began. */
  before: { versions: number; bytes: number; nextOrdinal: number };
}

/** The part of an AU's summary that holds change. */
export interface Holds {
  hold?: Hold;
  /** When the last collapse that the operator accepted was applied. */
  acceptedAt?: number;
}

export function applyToHolds(summary: Holds & Hold['before'], event: HoldEvent): void {
  const { hold, versions, bytes, nextOrdinal } = summary;
  if (event.type === 'hold') {
    const { at, kind, count, urls, isUnlisted } = event;
    summary.hold = {
      since: at,
      isUnlisted,
      before: { versions, bytes, nextOrdinal },
      ...hold,
      kind,
      count,
      urls,
    };
  } else if (event.type === 'hold-ended') {
    delete summary.hold;
    if (event.acceptedBy !== undefined) summary.acceptedAt = event.at;
  } else if (hold) hold.acceptedBy = event.by;
}
