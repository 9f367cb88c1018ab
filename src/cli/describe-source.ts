/** Syncs, dry runs and settings, as lines for a person. */
import type * as shapes from '../node/shapes.ts';
import { acceptCommand } from '../node/status/advice.ts';
import type { Collapse } from '../store/hold.ts';
import { collapseInWords, counted, size } from '../words.ts';
import { firstOf, table } from './output.ts';

const SETS_SHOWN = 50;
const URLS_SHOWN = 5;

type Counts = Omit<shapes.Synced, 'id' | 'warnings'>;

export function countsOf({ created, updated, deleted, failed }: Counts): string {
  return `${created} created, ${updated} updated, ${deleted} deleted, ${failed} failed`;
}

export function failureLines(
  { failed, failures }: Pick<Counts, 'failed' | 'failures'>,
  most?: number,
): string[] {
  return firstOf(
    failures.map(({ url, reason }) => `${url}: ${reason}`),
    failed,
    most,
  );
}

export function warningLines(warnings: string[]): string[] {
  return firstOf(warnings.map((warning) => `warning: ${warning}`));
}

function heldBackLines(id: string, collapse: Collapse): string[] {
  return [
    `${collapseInWords(collapse)}:`,
    ...firstOf(
      collapse.urls.map((url) => `  ${url}`),
      collapse.count,
      URLS_SHOWN,
    ),
    `This is held back, and what is served stays as it was. If it is meant, run \`${acceptCommand(id)}\`.`,
  ];
}

export function synced(result: shapes.Synced): string[] {
  const { id, created, updated, deleted, failed, differences, warnings } = result;
  if (!differences) {
    const advice =
      failed > 0 ? ['`quorate au show` lists all that failed. The next sync tries them again.'] : [];
    if (result.heldBack) advice.push(...heldBackLines(id, result.heldBack));
    if (result.resumesAt) advice.push(`The crawl is outside its window, and goes on at ${result.resumesAt}.`);
    return [`${id}: ${countsOf(result)}`, ...failureLines(result), ...advice, ...warningLines(warnings)];
  }
  return [
    differences.length === 0
      ? `${id}: in step with its source's lists`
      : `${id}: a sync would create ${created}, update ${updated} and delete ${deleted}`,
    ...firstOf(
      differences.map(({ url, change }) => `${change}: ${url}`),
      created + updated + deleted,
    ),
    ...failureLines(result),
    ...warningLines(warnings),
  ];
}

export function preview(found: shapes.Preview): string[] {
  const { resources, bytes, unsized, sets, formats, permitted, failed } = found;
  const sizes = [
    ...(unsized < resources ? [size(bytes)] : []),
    ...(unsized > 0 ? [`${unsized.toLocaleString('en')} with no listed size`] : []),
  ];
  const setLines = sets.map(({ id, name }) => (name ? `${id} (${name})` : id));
  return [
    ...table([
      ['AU', found.id],
      ['Source', found.source],
      ...(permitted ? [['Permission', permitted]] : []),
      ...(formats.length > 0 ? [['Formats', formats.join(', ')]] : []),
      [
        'Found',
        [counted(resources, 'resource'), ...sizes, ...(failed > 0 ? [`${failed} unusable`] : [])].join(', '),
      ],
    ]),
    ...firstOf(found.examples, resources),
    ...(sets.length > 1 ? ['Sets, for --set:', ...firstOf(setLines, sets.length, SETS_SHOWN)] : []),
    ...warningLines(found.warnings),
    'Nothing was collected.',
  ];
}

export function settingLines({
  open,
  readers,
  offered,
  connections,
  permission,
  rejects,
  ownContent,
  trustRules,
  windows,
}: shapes.Collection['settings']): string[] {
  return [
    open !== undefined && (open ? 'open' : 'closed'),
    readers !== undefined &&
      (readers ? "for the institution's readers" : "not for the institution's readers"),
    offered !== undefined && (offered ? 'offered' : 'not offered'),
    connections !== undefined && counted(connections, 'connection'),
    permission !== undefined && `permission from ${permission}`,
    ownContent && "the operator's own content",
    trustRules && "trusts a peer's crawl rules",
    windows?.length && `crawled ${windows.join(' and ')}`,
    rejects === 'nothing'
      ? 'takes any page'
      : rejects && `rejects ${rejects.map((text) => JSON.stringify(text)).join(', ')}`,
  ].filter((line) => typeof line === 'string');
}

export function collections(all: shapes.Collection[]): string[] {
  if (all.length === 0) return ['No collections. Make one with `quorate collection set PATH`.'];
  return table([
    ['COLLECTION', 'AUS', 'SETTINGS'],
    ...all.map(({ path, aus, settings }) => [path, aus, settingLines(settings).join('; ')]),
  ]);
}
