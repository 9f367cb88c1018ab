/** What a report is about: the AUs in its scope, as they all stood at one moment. */
import { basename } from 'node:path';
import { QuorateError } from '../../errors.ts';
import type { Roster } from '../../network/roster.ts';
import { FORMAT, isoOf, type Summary } from '../../report/format.ts';
import { signersOf, type Signers } from '../../report/signers.ts';
import { Archive } from '../../store/archive.ts';
import { Rows } from '../../store/catalog.ts';
import { VERSION } from '../../version.ts';
import type { Engine } from '../engine.ts';
import type { ReportScope } from '../shapes.ts';
import type { Reach } from '../status/reach.ts';
import type { Surroundings } from '../surroundings.ts';
import { isoTime, parseMoment } from '../times.ts';

export interface Subject {
  surroundings: Surroundings;
  /** Its counts grow as the files are written. */
  summary: Summary;
  now: number;
  /** History before this is left out. */
  since: number;
  roster: Roster;
  signers: Signers;
  isAvailable: boolean;
  reach: Reach;
  isRecovering: boolean;
  silentPeers: string[];
  /** Aborts once the subject is closed. */
  signal: AbortSignal;
  /** By id, and for reading only. Every call gives the same. */
  archives(): AsyncGenerator<Archive>;
  close(): Promise<void>;
}

/** The first moment that the text covers, where `parseMoment` gives the last. */
function startOf(text: string): number {
  const last = parseMoment(text);
  if (/:\d\d\.\d/.test(text)) return last;
  const unitMs = /\d{14}|[T ]\d\d:\d\d:\d\d/i.test(text) ? 1000 : text.includes(':') ? 60_000 : 86_400_000;
  return last - (last % unitMs);
}

function inScope(engine: Engine, { au, in: collection }: ReportScope): Archive[] {
  const all =
    au === undefined
      ? Array.from(engine.board.inOrderOfId(), ({ archive }) => archive)
      : [engine.archive(au)];
  if (collection === undefined) return all;
  const archives = all.filter(({ brief }) => `${brief.in ?? ''}/`.startsWith(`${collection}/`));
  if (archives.length > 0) return archives;
  const cause = au === undefined ? 'There is no AU in' : `The AU ${au} is not in`;
  throw new QuorateError(
    'not-found',
    `${cause} the collection ${collection}.`,
    '`quorate collection list` shows them.',
  );
}

/**
 * A ZIP file is written one file after another, so each AU is read several times. One snapshot of the whole
 * catalog makes all those readings agree, with nothing put aside in memory or on disk.
 */
export async function openSubject(engine: Engine, scope: ReportScope): Promise<Subject> {
  const { surroundings } = engine;
  const { membership, members, config } = surroundings;
  const since = scope.since === undefined ? undefined : startOf(scope.since);
  const board = await engine.board.current();
  const now = Date.now();
  if (since !== undefined && since > now)
    throw new QuorateError(
      'invalid',
      `${isoTime(since)} is in the future.`,
      'Give an earlier time. With no zone, it is UTC.',
    );
  const live = inScope(engine, scope);
  const { roster } = membership;
  const { catalog } = engine.store.rows;
  const snapshot = catalog.db.snapshot();
  const closing = new AbortController();
  return {
    surroundings,
    summary: {
      format: FORMAT,
      createdAt: isoTime(now),
      software: `Quorate ${VERSION}`,
      signer: membership.self,
      network: roster.network,
      scope: { ...scope, since: isoOf(since) },
      policy: config.audit.policy,
      totals: { damaged: 0, unknown: 0, 'at-risk': 0, safe: 0 },
      counts: {
        aus: 0,
        versions: 0,
        bytes: 0,
        checks: 0,
        statements: 0,
        gaps: 0,
        incidents: 0,
        openIncidents: 0,
        repairs: 0,
      },
    },
    now,
    since: since ?? -Infinity,
    roster,
    signers: signersOf(roster),
    isAvailable: board.volumeAvailable,
    reach: board.reach,
    isRecovering: surroundings.isRecovering(),
    silentPeers: members.silent().map(([peer]) => peer),
    signal: closing.signal,
    async *archives() {
      for (const { facilities, segments, rows: liveRows } of live) {
        closing.signal.throwIfAborted();
        const rows = new Rows(catalog, liveRows.auKey, snapshot);
        const [summary] = await rows.get('summary', ['']);
        if (!summary) throw catalog.corrupt('an AU is missing');
        if (!summary.removed) yield new Archive(facilities, basename(segments.folder), rows, summary);
      }
    },
    close() {
      closing.abort();
      return snapshot.close();
    },
  };
}
