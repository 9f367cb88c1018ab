/** The `audit` section, which a node's configuration and a simulator's scenario share. */
import { z } from 'zod';
import {
  DAY_MS,
  DEFAULT_RULES,
  HOUR_MS,
  INTERVALS_OF_EVIDENCE,
  MINUTE_MS,
  type Rules,
} from '../audit/rules.ts';

const UNITS_MS: Record<string, number> = { ms: 1, s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };
const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/;
const EXPECTED = 'expected a duration with its unit, such as 90s, 12h or 30d';

export const duration = z
  .string(EXPECTED)
  .regex(DURATION, EXPECTED)
  .transform((text) => Number.parseFloat(text) * UNITS_MS[DURATION.exec(text)![2]!]!)
  .pipe(z.number().positive());

export const auditSettings = z
  .strictObject({
    voters: z.int().min(2).max(48).default(DEFAULT_RULES.voters),
    newcomers: z.int().min(1).max(16).default(DEFAULT_RULES.newcomers),
    minQuorum: z.int().min(1).default(DEFAULT_RULES.minQuorum),
    maxQuorum: z.int().min(1).default(DEFAULT_RULES.maxQuorum),
    landslide: z.number().gt(0.5).max(1).default(DEFAULT_RULES.landslide),
    // A config.yaml of 0.1.0 may have it, and must still open.
    batchShare: z
      .unknown()
      .transform(() => undefined)
      .optional(),
    syncInterval: duration.default(DEFAULT_RULES.syncIntervalMs),
    pollInterval: duration.default(DEFAULT_RULES.pollIntervalMs),
    sampledInterval: z
      .union([z.literal('never').transform(() => Infinity), duration], `${EXPECTED}, or never`)
      .default(DEFAULT_RULES.sampledIntervalMs),
    localInterval: duration.default(DEFAULT_RULES.localIntervalMs),
    sampleShare: z.number().gt(0).max(1).default(DEFAULT_RULES.sampleShare),
    soon: duration.default(DEFAULT_RULES.soonMs),
    promptGap: duration.default(DEFAULT_RULES.promptGapMs),
    silence: duration.default(DEFAULT_RULES.silenceMs),
    patience: duration.default(DEFAULT_RULES.patienceMs),
  })
  .superRefine(({ minQuorum, maxQuorum, voters }, context) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [key], message });
    if (minQuorum > maxQuorum) refuse('minQuorum', `expected at most audit.maxQuorum, which is ${maxQuorum}`);
    if (maxQuorum > voters) refuse('voters', `expected at least audit.maxQuorum, which is ${maxQuorum}`);
  })
  .transform(
    ({
      syncInterval,
      pollInterval,
      sampledInterval,
      localInterval,
      soon,
      promptGap,
      silence,
      patience,
      ...rest
    }): Rules => ({
      ...rest,
      syncIntervalMs: syncInterval,
      pollIntervalMs: pollInterval,
      sampledIntervalMs: sampledInterval,
      localIntervalMs: localInterval,
      soonMs: Math.min(soon, pollInterval / 2),
      promptGapMs: promptGap,
      silenceMs: silence,
      patienceMs: patience,
      policy: { ...DEFAULT_RULES.policy, evidenceMs: INTERVALS_OF_EVIDENCE * pollInterval },
    }),
  );
