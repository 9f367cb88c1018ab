/** What has happened to an AU, in sentences. */
import type { Archive } from '../../store/archive.ts';
import type { Happening } from '../../store/happenings.ts';
import { counted, grouped, peerDamageInWords, triggerInWords } from '../../words.ts';
import type { Members } from '../members.ts';
import { pageOfRows } from '../paging.ts';
import type { HistoryEvent, Paging } from '../shapes.ts';
import { isoTime } from '../times.ts';
import { pollIdOf } from './poll-names.ts';
import { knownUrlsOf } from './urls.ts';

export interface HistoryFilter extends Paging {
  type?: HistoryEvent['type'][];
}

/** Newest first. */
export async function eventsOf(
  archive: Archive,
  members: Members,
  { type, ...paging }: HistoryFilter,
): Promise<{ events: HistoryEvent[]; next: string | null }> {
  const { page, next } = await pageOfRows(
    (cursor, step) => archive.rows.from('happening', { cursor, step, backwards: true }),
    (happening) => ((type?.includes(happening.type) ?? true) ? [happening] : []),
    paging,
  );
  const events = page.map(async (happening): Promise<HistoryEvent> => {
    const [text, trouble] = tell(happening, members);
    return {
      at: isoTime(happening.at),
      type: happening.type,
      text,
      trouble,
      urls: await knownUrlsOf(archive, urlKeysIn(happening)),
      pollId: happening.type === 'poll' ? pollIdOf(archive, happening.seq) : undefined,
    };
  });
  return { events: await Promise.all(events), next };
}

function urlKeysIn(happening: Happening): string[] {
  if (happening.type === 'repair') return happening.restored.map(({ urlKey }) => urlKey);
  return 'urlKeys' in happening ? happening.urlKeys : [];
}

/** The sentence, and whether it tells of trouble. */
function tell(happening: Happening, members: Members): [string, boolean] {
  switch (happening.type) {
    case 'defined':
      return ['Defined, or its settings changed.', false];
    case 'removed':
      return ['Removed.', false];
    case 'trigger':
      return [triggerInWords(happening), false];
    case 'sync':
    case 'import': {
      const { error, failed } = happening;
      const name = happening.type === 'import' ? happening.name : undefined;
      if (error) return [`${name ? `The import of ${name}` : 'A sync'} failed: ${error}`, true];
      const changes = (['created', 'updated', 'deleted', 'failed'] as const)
        .filter((change) => happening[change] > 0)
        .map((change) => `${grouped(happening[change])} ${change}`);
      return [`${name ? `Imported ${name}` : 'Synced'}: ${changes.join(', ') || 'nothing new'}.`, failed > 0];
    }
    case 'poll': {
      const { kind, outcome, votes } = happening;
      const damaged = happening.damagedPeers.map((peer) => members.nameOf(peer));
      const turnout = kind === 'local' ? '' : `, with ${counted(votes, 'vote')}`;
      const text = [`A ${kind} poll: ${outcome}${turnout}.`, ...peerDamageInWords(damaged)].join(' ');
      return [text, damaged.length > 0 || (outcome !== 'agreed' && outcome !== 'repaired')];
    }
    case 'vote': {
      const { complete, isUntested, isDamagedThere } = happening;
      const findings: [boolean | undefined, string][] = [
        [complete, 'its copy was verified'],
        [isDamagedThere, 'it reported damage to its copy'],
        [isUntested, "damage to this node's own copy kept it from testing the other"],
      ];
      const copy = findings.find(([holds]) => holds)?.[1] ?? 'the two copies differed';
      return [`Voted in a poll by ${members.nameOf(happening.peer)}: ${copy}.`, !complete];
    }
    case 'withdrawal':
      return [`${members.nameOf(happening.peer)} no longer holds it.`, true];
    case 'damage':
      return [`Found damage in ${counted(happening.count, 'version')}.`, true];
    case 'original-lost':
      return [
        `Found damage in ${counted(happening.count, 'page')} as collected. Their masked forms are served from now on.`,
        true,
      ];
    case 'repair': {
      const { repaired, unrepaired, restored } = happening;
      const peers = [...new Set(restored.flatMap(({ from }) => from))].map((peer) => members.nameOf(peer));
      const from = peers.length > 0 ? ` from ${peers.join(', ')}` : '';
      const left = unrepaired > 0 ? `; ${grouped(unrepaired)} could not be` : '';
      return [`Repaired ${counted(repaired, 'version')}${from}${left}.`, unrepaired > 0];
    }
    case 'alarm':
      return [`Raised the alarm ${happening.kind} for ${counted(happening.count, 'URL')}.`, true];
    case 'alarm-closed': {
      const { kind, count, acceptedBy } = happening;
      if (kind !== 'source-collapsed')
        return [`Closed the alarm ${kind} for ${counted(count, 'URL')}.`, false];
      const ending = acceptedBy === undefined ? 'the source recovered' : `${acceptedBy} accepted the change`;
      return [`Closed the alarm ${kind}: ${ending}.`, false];
    }
  }
}
