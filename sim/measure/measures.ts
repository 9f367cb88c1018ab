/** What a run measures. Only honest nodes count, unless the name says otherwise. */

export type Unit = 'count' | 'probability' | 'days' | 'bytes';

export const MEASURES = {
  accessFailureProbability: ['probability', 'Chance that a reader gets damaged content or none'],
  damagedShare: ['probability', 'Share of replicas damaged'],
  irrecoverable: ['count', 'AUs with content lost for good'],
  faults: ['count', 'Times that a replica became damaged'],
  daysToDetect: ['days', 'Mean time to detect damage'],
  daysToRepair: ['days', 'Mean time from damage to its repair'],
  unrepaired: ['count', 'Replicas damaged at the end'],
  daysToRepairer1: ['days', 'Mean time from collection to a first willing repairer'],
  daysToRepairer2: ['days', 'Mean time to a second willing repairer'],
  daysToRepairer3: ['days', 'Mean time to a third willing repairer'],
  daysToRepairer4: ['days', 'Mean time to a fourth willing repairer'],
  daysToRepairer5: ['days', 'Mean time to a fifth willing repairer'],
  daysToRepairer6: ['days', 'Mean time to a sixth willing repairer'],
  daysBetweenRepairers: ['days', 'Median wait for a poll that brings more willing repairers'],
  shortOfRepairers: ['count', 'Replicas that never had three willing repairers'],
  alarms: ['count', 'Alarms'],
  trueAlarms: ['count', 'Tamper alarms with an adversary behind them'],
  falseAlarms: ['count', 'Tamper alarms with no adversary behind them'],
  healthAlarms: ['count', 'Alarms of overdue polls, lasting damage, no repairer or a silent peer'],
  leaks: ['count', 'Versions given to a peer that was not entitled to them'],
  silentOverwrites: ['count', 'Good versions displaced by forged ones with no alarm'],
  breaches: ['count', 'Breaches of the five promises'],
  adversaryRepairs: ['count', "Versions given to the adversary's nodes"],
  polls: ['count', 'Polls among peers'],
  failedPolls: ['count', 'Polls without a quorum'],
  messages: ['count', 'Messages, from all nodes'],
  bytesRead: ['bytes', 'Bytes read from disk to be hashed'],
  bytesHashed: ['bytes', 'Bytes hashed, once for each digest'],
  bytesSent: ['bytes', 'Bytes sent to peers'],
} as const satisfies Record<string, readonly [unit: Unit, title: string]>;

export type MeasureName = keyof typeof MEASURES;

/** Null where there was nothing to measure, such as the time to repair in a run with no repair. */
export type Measures = Record<MeasureName, number | null>;

/** The run so far, at the end of one of the equal periods that it is cut into. */
export interface Checkpoint {
  year: number;
  /** Over the period alone. */
  accessFailureProbability: number;
  /** Since the start. */
  alarms: number;
  irrecoverable: number;
}

export type PromiseName = 'lost' | 'bad' | 'leak' | 'quiet-change' | 'false-safety';

export interface Breach {
  promise: PromiseName;
  holder: string;
  /** In virtual milliseconds. */
  at: number;
  detail: string;
}

/** The outcome of one scenario under one seed. It is plain data, and holds nothing of the machine that ran it. */
export interface Run {
  seed: number;
  measures: Measures;
  checkpoints: Checkpoint[];
  /** The first few. `measures.breaches` counts them all. */
  breaches: Breach[];
}
