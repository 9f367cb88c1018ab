export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** What `safe` means. */
export interface Policy {
  copies: number;
  /** How many institutions those copies must be at. */
  institutions: number;
  repairers: number;
  /** How long a proof counts. */
  evidenceMs: number;
}

/** The numbers that a network may choose for itself. */
export interface Rules {
  /** Proven holders drawn for a poll. */
  voters: number;
  /** Further holders invited, so that they can earn grants. */
  newcomers: number;
  minQuorum: number;
  maxQuorum: number;
  landslide: number;
  /** The mean times between an AU's syncs, and its full, sampled and local polls. Sampled ones may be Infinity apart. */
  syncIntervalMs: number;
  pollIntervalMs: number;
  sampledIntervalMs: number;
  localIntervalMs: number;
  /** The share of URLs in a sampled poll. */
  sampleShare: number;
  /** How soon a poll follows new content, and a first retry a failure. */
  soonMs: number;
  /** The least time between two polls that new content brings on. */
  promptGapMs: number;
  /** How long a peer may be silent, or a new AU go without a repairer, before an alarm. */
  silenceMs: number;
  /** The least time a voter is given to hash and answer. A large AU adds to it. */
  patienceMs: number;
  policy: Policy;
}

/** Longer than the longest gap between two polls, with room for one to fail. */
export const INTERVALS_OF_EVIDENCE = 3;

export const DEFAULT_RULES: Rules = {
  voters: 10,
  newcomers: 3,
  minQuorum: 2,
  maxQuorum: 5,
  landslide: 0.75,
  syncIntervalMs: DAY_MS,
  pollIntervalMs: 30 * DAY_MS,
  sampledIntervalMs: Infinity,
  localIntervalMs: 30 * DAY_MS,
  sampleShare: 1 / 16,
  soonMs: HOUR_MS,
  promptGapMs: DAY_MS,
  silenceMs: 7 * DAY_MS,
  patienceMs: 2 * MINUTE_MS,
  policy: { copies: 3, institutions: 2, repairers: 2, evidenceMs: INTERVALS_OF_EVIDENCE * 30 * DAY_MS },
};

export function quorumOf(provenHolders: number, rules: Rules): number {
  return Math.min(rules.maxQuorum, Math.max(rules.minQuorum, Math.floor(provenHolders / 2) + 1));
}
