/** The lists of AUs, and the verdict on them all. */
import { DAY_MS, type Policy } from '../../audit/rules.ts';
import type { State } from '../../audit/standing.ts';
import type { Engine } from '../engine.ts';
import { pageFitting, type Page } from '../paging.ts';
import type * as shapes from '../shapes.ts';
import { isoTime } from '../times.ts';
import { NODE_COMMANDS } from './advice.ts';
import type { Assessment } from './assessment.ts';
import { rankOf, type Board } from './board.ts';
import { copiesOf } from './copies.ts';
import { accessOf, auOf, auStatusOf } from './describe-au.ts';

export interface AuFilter extends shapes.Paging {
  state?: State[];
  /** A collection, with those below it. */
  in?: string;
  /** Text in the id, title or source, in any case. */
  search?: string;
  incomplete?: boolean;
}

function testOf({ state, in: path, incomplete, search }: AuFilter): (entry: Assessment) => boolean {
  const text = search?.toLowerCase();
  return ({ brief, standing, isIncomplete }) =>
    (state?.includes(standing.state) ?? true) &&
    (path === undefined || brief.in === path || brief.in?.startsWith(`${path}/`) === true) &&
    (incomplete === undefined || isIncomplete === incomplete) &&
    (!text || [brief.id, brief.title, brief.source].some((field) => field?.toLowerCase().includes(text)));
}

function worstFirst(board: Board, filter: AuFilter): Promise<Page<Assessment>> {
  return pageFitting((after) => board.worstFirst(after, filter.state), rankOf, testOf(filter), filter);
}

function policyOf({ evidenceMs, ...counts }: Policy): shapes.Policy {
  return { ...counts, verifiedWithinDays: evidenceMs / DAY_MS };
}

/** It has no time of its own in it, so two answers differ only if something has changed. */
export async function statusOf(engine: Engine, filter: AuFilter): Promise<shapes.Status> {
  const { surroundings } = engine;
  const { membership, members, paused, config, obstacles } = surroundings;
  const board = await engine.board.current();
  const { page, next } = await worstFirst(board, filter);
  const { totals, sums, volumeAvailable, diskLow, oldestVerifiedAt } = board;
  const recovering = surroundings.isRecovering();
  return {
    name: membership.name,
    peerId: membership.self,
    institution: members.institutionOf(members.self) ?? membership.name,
    safe: board.isSafe,
    paused,
    recovering,
    volumeAvailable,
    diskLow,
    obstacles: obstacles.ofNode.map(({ cause, reason }) => ({
      cause,
      reason,
      command: NODE_COMMANDS[cause],
    })),
    alarms: board.alarms.size,
    incomplete: sums.incomplete,
    policy: policyOf(config.audit.policy),
    totals,
    resources: sums.resources,
    bytes: sums.bytes,
    oldestVerifiedAt: oldestVerifiedAt === undefined ? undefined : isoTime(oldestVerifiedAt),
    aus: page.map((entry) => auStatusOf(entry, surroundings)),
    next,
  };
}

/** By id. */
export async function ausOf({ board, surroundings }: Engine, filter: AuFilter): Promise<shapes.AuPage> {
  await board.current();
  const onlyState = filter.state?.length === 1 ? filter.state[0] : undefined;
  const { page, next } = await pageFitting(
    (after) => board.inOrderOfId(after, onlyState),
    ({ brief }) => brief.id,
    testOf(filter),
    filter,
  );
  return { aus: page.map((entry) => auOf(entry, surroundings)), next };
}

export async function gridOf(
  engine: Engine,
  { ask = false, ...filter }: AuFilter & { ask?: boolean },
): Promise<shapes.Grid> {
  const { surroundings } = engine;
  const { members } = surroundings;
  const { page, next } = await worstFirst(await engine.board.current(), filter);
  const copies = await copiesOf(engine, page, ask);
  const all = [...members.institutions().values()].sort((a, b) => a.localeCompare(b));
  return {
    institutions: [...new Set([members.institutionOf(members.self) ?? members.nameOf(members.self), ...all])],
    aus: page.map((entry, index) => ({
      ...auStatusOf(entry, surroundings),
      access: accessOf(entry.summary),
      copies: copies[index]!,
    })),
    next,
  };
}
