/** Results, as lines for a person. */
import type * as shapes from '../node/shapes.ts';
import { copies, nextStep } from './describe-status.ts';
import { countsOf, failureLines, settingLines } from './describe-source.ts';
import { counted, size, triggerInWords } from '../words.ts';
import { firstOf, table } from './output.ts';

export function aus(all: shapes.Au[]): string[] {
  return table([
    ['AU', 'STATE', 'RESOURCES', 'SIZE', 'ACCESS', 'SOURCE'],
    ...all.map((au) => [au.id, au.state, au.resources, size(au.bytes), au.access, au.source]),
  ]);
}

export function au(detail: shapes.AuDetail): string[] {
  const { lastSync, lastPoll } = detail;
  return [
    ...table([
      ['AU', detail.id],
      ...(detail.title ? [['Title', detail.title]] : []),
      ['State', detail.reason ? `${detail.state}. ${nextStep(detail)}` : detail.state],
      ...(detail.volatile > 0
        ? [
            [
              'Volatile',
              `${counted(detail.volatile, 'version')} with one copy each: every node got its own bytes`,
            ],
          ]
        : []),
      ...(detail.lacking > 0
        ? [['Lacks', `${counted(detail.lacking, 'version')} that most peers hold`]]
        : []),
      ...(detail.unfinished ? [['Incomplete', detail.unfinished]] : []),
      ['Source', detail.source],
      ...(detail.in ? [['Collection', detail.in]] : []),
      ...settingLines({
        ...detail,
        open: undefined,
        readers: undefined,
        offered: detail.offered || undefined,
      }).map((line) => ['Setting', line]),
      ['Access', detail.access],
      ...(detail.trigger ? [['Trigger', `${detail.trigger.at}: ${triggerInWords(detail.trigger)}`]] : []),
      ['Repairs go to', detail.open ? 'any member' : 'members that proved they had the content'],
      [
        'Holds',
        `${counted(detail.resources, 'resource')}, ${counted(detail.versions, 'version')}, ${size(detail.bytes)}`,
      ],
      [
        'Due',
        `${detail.sealed ? 'no sync, since it is sealed' : `sync ${detail.due.sync}`}; full poll ${detail.due.full}`,
      ],
      ['Last poll', lastPoll ? `${lastPoll.at}: ${lastPoll.outcome} (${lastPoll.kind})` : 'never'],
      ['Last sync', lastSync ? `${lastSync.at}: ${lastSync.error ?? countsOf(lastSync)}` : 'never'],
    ]),
    ...(lastSync ? failureLines(lastSync, Infinity) : []),
    ...firstOf(detail.damaged.map((url) => `damaged: ${url}`)),
    '',
    ...copies(detail.copies),
  ];
}

export function resources(all: shapes.Resource[]): string[] {
  return all.map(({ cid, length, url }) => `${cid}  ${String(length).padStart(12)}  ${url}`);
}

export function history(observations: shapes.Observation[]): string[] {
  return table([
    ['TIME', 'ON THE WORD OF', 'LENGTH', 'SHA-256'],
    ...observations.map(({ at, by, length, sha256 }) => [at, by, length ?? '', sha256 ?? 'deleted']),
  ]);
}

export function peers(all: shapes.Peer[]): string[] {
  return table([
    ['NAME', 'INSTITUTION', 'PEER ID', 'ROLE', 'ADDRESS', ''],
    ...all.map((peer) => [
      peer.self ? `${peer.name} (this node)` : peer.name,
      peer.institution,
      peer.peerId,
      peer.steward ? 'steward' : 'member',
      peer.addresses[0] ?? 'dials out only',
      peer.silentSince ? `silent since ${peer.silentSince}` : '',
    ]),
  ]);
}

function headline({ id, kind, au, raisedAt, peers, advice }: shapes.Alarm): string[] {
  return [
    `${id}  ${kind}${au === null ? '' : ` in ${au}`}, since ${raisedAt}${peers.length > 0 ? `: ${peers.join(', ')}` : ''}`,
    `  ${advice}`,
  ];
}

export function alarms(all: shapes.Alarm[]): string[] {
  return all.length === 0
    ? ['No open alarms.']
    : all.flatMap((each) => [...headline(each), ...firstOf(each.urls, each.urlCount)]);
}

export function alarm(detail: shapes.AlarmDetail): string[] {
  const version = (of: shapes.AlarmDetail['evidence'][number]['ours']): string => {
    if (!of) return 'deleted';
    return of.sha256 === null
      ? `not held here; version ${of.digest}`
      : `SHA-256 ${of.sha256}, ${size(of.length!)}${of.served ? ', served' : ''}`;
  };
  if (detail.evidence.length === 0) return alarms([detail]);
  return [
    ...headline(detail),
    ...detail.evidence.flatMap(({ url, peers, ours, theirs, raisedAt, nonce }) => [
      '',
      url,
      `  ours    ${version(ours)}`,
      `  theirs  ${version(theirs)}`,
      `  peers   ${peers.join(', ')}`,
      `  poll    ${nonce}, first at ${raisedAt}`,
    ]),
    '',
    'Read a version with `quorate cat ID URL --sha256 HEX`.',
  ];
}

export function offers(all: shapes.Offer[]): string[] {
  return table([
    ['AU', 'BY', 'HELD HERE', 'SOURCE'],
    ...all.map(({ id, by, held, source }) => [id, by, held ? 'yes' : 'no', source]),
  ]);
}

export function reindexed(result: shapes.Reindexed): string[] {
  const notes: [number, string][] = [
    [result.restoredEntries, 'Journal entries written again from the old catalog'],
    [result.salvaged, 'Versions taken back in from their own records'],
    [result.rottenStretches, 'Stretches of segments that are no longer records'],
    [result.lostEntries, 'Journal entries lost'],
    [result.darkened, 'AUs made dark, in case what is lost had closed them'],
    [result.damaged, 'Bodies damaged or missing, which a poll repairs'],
  ];
  return [
    `Indexed ${counted(result.versions, 'version')} of ${counted(result.aus, 'AU')} from ${counted(result.records, 'record')}.`,
    ...notes.filter(([count]) => count > 0).map(([count, note]) => `${note}: ${count}`),
  ];
}
