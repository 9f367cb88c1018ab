/** An AU's standing, as far as a reader of the report can check it. */
import { MEASURED, shortfallOf, Support, type Figures } from '../../report/support.ts';
import type { Archive } from '../../store/archive.ts';
import { Assessment } from '../status/assessment.ts';
import { auStatusOf } from '../status/describe-au.ts';
import { checksOf } from './checks.ts';
import type { Subject } from './subject.ts';

type Status = ReturnType<typeof auStatusOf>;

/** The node dates a proof by its own clock. A reader has only the date that the peer signed, which may be wrong. */
export async function supportedStatusOf(subject: Subject, archive: Archive): Promise<Status> {
  const { surroundings, reach, now, summary, signers } = subject;
  const status = auStatusOf(new Assessment(archive, surroundings, reach, now), surroundings);
  const support = new Support(summary, signers);
  for await (const check of checksOf(subject, archive)) support.add(check);
  const figures: Figures = support.most();
  for (const measure of MEASURED) figures[measure] = Math.min(figures[measure], status[measure]);
  const shortfall = status.state === 'safe' && shortfallOf(figures, summary.policy);
  if (!shortfall) return { ...status, ...figures };
  const reason = `Too few ${shortfall} have a statement with a recent date. A peer's clock may be wrong.`;
  return { ...status, ...figures, state: 'at-risk', reason };
}
