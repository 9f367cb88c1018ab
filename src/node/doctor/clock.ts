/** Evidence expires by this node's clock, so a wrong one makes wrong verdicts. */
import { evidenceOf } from '../../audit/ledger.ts';
import { MINUTE_MS } from '../../audit/rules.ts';
import { counted, grouped } from '../../words.ts';
import { visitAll } from '../status/follower.ts';
import type { Board } from '../status/board.ts';
import { isoTime } from '../times.ts';
import { note, ok, problem, unchecked, type Finding } from './findings.ts';
import type { Canvass, Witness } from './peers.ts';

const TOLERANCE_MS = MINUTE_MS;

function describeSkew({ name, aheadMs }: Witness): string {
  return `${grouped(Math.round(Math.abs(aheadMs) / 1000))} s ${aheadMs > 0 ? 'ahead of' : 'behind'} ${name}'s`;
}

export function checkClock({ witnesses }: Canvass): Finding {
  if (witnesses.length === 0) return unchecked('There is no member to compare it with.');
  const differing = witnesses.filter(({ aheadMs, errorMs }) => Math.abs(aheadMs) - errorMs > TOLERANCE_MS);
  if (differing.length === 0) return ok(`It is within a minute of ${counted(witnesses.length, 'member')}.`);
  const found = `This node's clock is ${differing.map(describeSkew).join(', and ')}.`;
  return differing.length > witnesses.length / 2
    ? problem(found, 'Keep the clock right with NTP. If it is right, tell their operators.')
    : note(`${found} It agrees with ${witnesses.length - differing.length} more.`, 'Tell their operators.');
}

export async function checkEvidenceDates(board: Board): Promise<Finding> {
  if (!board.reach.hasHome) return unchecked('The volume is not mounted.');
  let [aus, latest] = [0, 0];
  await visitAll(board, ({ summary: { ledger } }) => {
    const proofs = ledger.peers.map((peer) => evidenceOf(ledger, peer)?.at ?? 0);
    const last = Math.max(ledger.auditedAt ?? 0, ...proofs);
    if (last <= Date.now() + TOLERANCE_MS) return;
    aus++;
    latest = Math.max(latest, last);
  });
  if (aus === 0) return ok('None is dated in the future.');
  return problem(
    `The evidence of ${counted(aus, 'AU')} is dated in the future, as late as ${isoTime(latest)}.`,
    'The clock is behind, or was ahead. Set it right, then poll those AUs again.',
  );
}
