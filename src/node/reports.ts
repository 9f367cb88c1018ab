/** Describes AUs and polls for people and programs. */
import { grantOf } from '../audit/ledger.ts';
import type { PeerId } from '../audit/messages.ts';
import type { PollReport } from '../audit/poll.ts';
import { sizeOf, union } from '../audit/ranges.ts';
import type { Rules } from '../audit/rules.ts';
import { standingOf, STATES, type Standing } from '../audit/standing.ts';
import { VERDICTS } from '../audit/tally.ts';
import { QuorateError } from '../errors.ts';
import type { Membership } from '../network/membership.ts';
import type { Archive } from '../store/archive.ts';
import { StoredReplica } from '../store/replica.ts';
import type { Alarm, Au, AuDetail, AuStatus, Paging, Polled, Status } from './shapes.ts';
import { isoTime } from './times.ts';

const URLS_SHOWN = 100;
const PAGE_SIZE = 100;

/** A page of what is sorted by `keyOf`. The cursor is the last key, so it outlives additions and removals. */
export function pageOf<T>(
  items: T[],
  keyOf: (item: T) => string,
  { cursor, limit = PAGE_SIZE }: Paging,
): { page: T[]; next: string | null } {
  const after = Buffer.from(cursor ?? '', 'base64url').toString();
  if (cursor && !after)
    throw new QuorateError('invalid', 'That is not a cursor.', 'Give the `next` of the page before.');
  const rest = items
    .map((item) => ({ item, key: keyOf(item) }))
    .filter(({ key }) => key > after)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const next = rest.length > limit ? Buffer.from(rest[limit - 1]!.key).toString('base64url') : null;
  return { page: rest.slice(0, limit).map(({ item }) => item), next };
}

export class Reports {
  readonly #membership: Membership;
  readonly #rules: Rules;

  constructor(membership: Membership, rules: Rules) {
    this.#membership = membership;
    this.#rules = rules;
  }

  status(archives: Archive[], isAvailable: boolean, paging: Paging): Pick<Status, 'totals' | 'aus' | 'next'> {
    const all = archives.map((archive) => this.#auStatus(archive, isAvailable));
    const totals = Object.fromEntries(STATES.map((state) => [state, 0])) as Status['totals'];
    for (const { state } of all) totals[state]++;
    const { page, next } = pageOf(all, ({ state, id }) => `${STATES.indexOf(state)}${id}`, paging);
    return { totals, aus: page, next };
  }

  au(archive: Archive, isAvailable: boolean): Au {
    const { source, open, resources, versions, bytes, lastSync, ledger } = archive.summary;
    return {
      ...this.#auStatus(archive, isAvailable),
      source,
      open,
      resources,
      versions,
      bytes,
      lastSync: lastSync && { ...lastSync, at: isoTime(lastSync.at) },
      lastPoll: ledger.lastPoll && { ...ledger.lastPoll, at: isoTime(ledger.lastPoll.at) },
    };
  }

  async auDetail(archive: Archive): Promise<AuDetail> {
    const { ledger } = archive.summary;
    const damaged = new Set((await new StoredReplica(archive).damage()).map(({ urlKey }) => urlKey));
    const peers = this.#membership.members().flatMap(({ name, peerId }) => {
      const { proved, earned } = grantOf(ledger, peerId);
      const evidence = ledger.evidence[peerId];
      if (!evidence && proved.length === 0) return [];
      const counts = { proved: sizeOf(proved), earned: sizeOf(union(proved, earned)) - sizeOf(proved) };
      return {
        name,
        peerId,
        ...counts,
        willingRepairer: evidence?.willing ?? false,
        lastPolledAt: evidence && isoTime(evidence.at),
      };
    });
    return {
      ...this.au(archive, await archive.facilities.volume.isAvailable()),
      damaged: (await urlsOf(archive, [...damaged])).filter((url) => url !== null),
      peers,
    };
  }

  async polled(archive: Archive, { findings, absent, refusals, ...report }: PollReport): Promise<Polled> {
    const gravest = [...findings].sort(([, a], [, b]) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b));
    const urls = await urlsOf(
      archive,
      gravest.map(([urlKey]) => urlKey),
    );
    const named = (reasons: Map<PeerId, string>): Polled['absent'] =>
      [...reasons].map(([peer, reason]) => ({ peer: this.#nameOf(peer), reason }));
    return {
      id: archive.summary.id,
      ...report,
      findings: urls.map((url, index) => ({ url, verdict: gravest[index]![1] })),
      absent: named(absent),
      refusals: named(refusals),
    };
  }

  async alarms(archive: Archive): Promise<Alarm[]> {
    if (archive.summary.openAlarms === 0) return [];
    const open = (await new StoredReplica(archive).alarms()).filter(({ closed }) => !closed);
    return Promise.all(
      [...new Set(open.map(({ kind }) => kind))].map(async (kind) => {
        const alarms = open.filter((alarm) => alarm.kind === kind);
        return {
          kind,
          au: archive.summary.id,
          urls: (
            await urlsOf(
              archive,
              alarms.map(({ urlKey }) => urlKey),
            )
          ).filter((url) => url !== null),
          urlCount: alarms.length,
          peers: [...new Set(alarms.flatMap(({ peers }) => peers))].map((peer) => this.#nameOf(peer)).sort(),
          raisedAt: isoTime(alarms.reduce((first, { raisedAt }) => Math.min(first, raisedAt), Infinity)),
        };
      }),
    );
  }

  #auStatus({ summary }: Archive, isAvailable: boolean): AuStatus {
    const { id, ledger, revision } = summary;
    const condition = {
      ledger,
      revision,
      isAvailable,
      isDamaged: summary.damagedBodies > 0,
      hasAlarm: summary.openAlarms > 0,
    };
    const isMember = (peer: PeerId): boolean => this.#membership.member(peer) !== undefined;
    const standing = standingOf(condition, isMember, this.#rules, Date.now());
    const { state, verifiedCopies, willingRepairers, verifiedAt } = standing;
    const reason = this.#reasonFor(standing);
    return {
      id,
      state,
      reason,
      verifiedCopies,
      willingRepairers,
      verifiedAt: verifiedAt === undefined ? undefined : isoTime(verifiedAt),
    };
  }

  #reasonFor({ cause, verifiedCopies, willingRepairers }: Standing): string | undefined {
    const { copies, repairers } = this.#rules;
    const reasons: Record<NonNullable<Standing['cause']>, string> = {
      damage: 'It has damage that is not yet repaired. Poll it.',
      unavailable: 'Its volume is unavailable. Mount it.',
      'never-polled': 'It has never been through a full poll. Poll it.',
      expired: 'Its last full poll is too old to count. Poll it.',
      alarm: 'It has an open alarm. See `quorate alarms`.',
      'new-content': 'It has versions that came after its peers last proved their copies. Poll it.',
      copies: `It has ${verifiedCopies} of the ${copies} verified copies it needs. Have more members collect it, then poll it.`,
      repairers: `It has ${willingRepairers} of the ${repairers} willing repairers it needs. Poll it.`,
    };
    return cause && reasons[cause];
  }

  #nameOf(peer: PeerId): string {
    return this.#membership.member(peer)?.name ?? peer;
  }
}

async function urlsOf({ rows }: Archive, urlKeys: string[]): Promise<(string | null)[]> {
  return (await rows.get('url', urlKeys.slice(0, URLS_SHOWN))).map((row) => row?.url ?? null);
}
