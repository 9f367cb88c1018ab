/** What this node will supply to each member. */
import { coveredBy } from '../../audit/grants.ts';
import { evidenceOf, grantOf } from '../../audit/ledger.ts';
import { sizeOf } from '../../audit/ranges.ts';
import type { Summary } from '../../store/rows.ts';
import type { Engine } from '../engine.ts';
import type { Members } from '../members.ts';
import { pageOfRows } from '../paging.ts';
import type { Grant, Paging } from '../shapes.ts';
import { isoTime } from '../times.ts';

export interface GrantFilter extends Paging {
  au?: string;
  peer?: string;
}

export function grantsIn({ id, ledger }: Summary, members: Members, only?: string): Grant[] {
  return ledger.peers
    .filter((peerId) => peerId === (only ?? peerId) && members.isMember(peerId))
    .map((peerId) => {
      const grant = grantOf(ledger, peerId);
      const evidence = evidenceOf(ledger, peerId);
      return {
        au: id,
        name: members.nameOf(peerId),
        peerId,
        proved: sizeOf(grant.proved),
        earned: sizeOf(coveredBy(grant)) - sizeOf(grant.proved),
        willingRepairer: evidence?.willing ?? false,
        lastPolledAt: evidence && isoTime(evidence.at),
      };
    })
    .sort((a, b) => a.name.localeCompare(b.name));
}

/** By AU. */
export async function grantsOf(
  engine: Engine,
  { au, peer, ...paging }: GrantFilter,
): Promise<{ grants: Grant[]; next: string | null }> {
  const {
    board,
    surroundings: { members },
  } = engine;
  const only = peer === undefined ? undefined : members.find(peer);
  if (au !== undefined) return { grants: grantsIn(engine.archive(au).summary, members, only), next: null };
  function* summariesAfter(after: string | undefined): Generator<[string, Summary]> {
    for (let entry; ([entry] = board.inOrderOfId(after)) && entry; after = entry.summary.id)
      yield [entry.summary.id, entry.summary];
  }
  const { page, next } = await pageOfRows(
    summariesAfter,
    (summary) => grantsIn(summary, members, only),
    paging,
  );
  return { grants: page, next };
}
