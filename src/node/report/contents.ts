/** The text of each file of a report. The last two rest on the counts that the others leave. */
import { isoOf, type FileName, type Row, type TableName } from '../../report/format.ts';
import { claimsOf, gapRowOf } from '../../report/history.ts';
import { nameIn } from '../../report/signers.ts';
import { csvOf } from '../../report/tables.ts';
import type { Archive } from '../../store/archive.ts';
import { isoTime } from '../times.ts';
import { checksOf, gapsOf, heldSinceOf } from './checks.ts';
import { noHighlights } from './highlights.ts';
import { holdingsOf, objectIdOf } from './holdings.ts';
import { incidentsOf } from './incidents.ts';
import { pageOf } from './page.ts';
import { premisOf } from './premis.ts';
import { repairsOf } from './repairs.ts';
import { supportedStatusOf } from './standing.ts';
import type { Subject } from './subject.ts';

export type Text = AsyncIterable<string> | string[];

function json(value: object): string[] {
  return [`${JSON.stringify(value, undefined, 2)}\n`];
}

export function contentsOf(subject: Subject): Record<FileName, () => Text> {
  const { summary, signers, roster } = subject;
  const { counts, totals } = summary;
  const highlights = noHighlights();
  const namesOf = (peers: string[] = []): string => peers.map((peer) => nameIn(signers, peer)).join('; ');
  async function* ofEachAu<T>(read: (archive: Archive, au: string) => AsyncIterable<T>): AsyncGenerator<T> {
    for await (const archive of subject.archives()) yield* read(archive, archive.summary.id);
  }
  const table =
    <T extends TableName>(name: T, read: (archive: Archive, au: string) => AsyncIterable<Row<T>>) =>
    (): Text =>
      csvOf(name, ofEachAu(read));

  return {
    'roster.json': () =>
      json({ network: roster.network, changes: roster.changes.map(({ signed }) => signed) }),
    'members.csv': () => csvOf('members.csv', signers.values()),
    'aus.csv': table('aus.csv', async function* (archive, au) {
      const status = await supportedStatusOf(subject, archive);
      const { title, state, reason, verifiedCopies, institutions, willingRepairers, verifiedAt } = status;
      const { resources, versions, bytes, source, entries, head } = archive.summary;
      counts.aus++;
      counts.versions += versions;
      counts.bytes += bytes;
      totals[state]++;
      yield highlights.aus.add({
        au,
        title,
        state,
        reason,
        verifiedCopies,
        institutions,
        willingRepairers,
        verifiedAt,
        heldSince: isoTime(await heldSinceOf(subject, archive)),
        resources,
        versions,
        bytes,
        in: archive.summary.in,
        source,
        journalEntries: entries,
        journalHead: head,
      });
    }),
    'inventory.csv': table('inventory.csv', async function* (archive, au) {
      for await (const { row, version, first, damaged } of holdingsOf(subject, archive)) {
        const { sha256, length, mediaType, ordinal } = version;
        const current = row.observations.at(-1)?.ordinal === ordinal;
        const object = objectIdOf(archive, ordinal);
        yield {
          au,
          url: row.url,
          sha256,
          length,
          mediaType,
          current,
          damaged,
          firstSeenAt: isoOf(first?.at),
          witness: first?.by,
          object,
        };
      }
    }),
    'fixity.csv': table('fixity.csv', async function* (archive, au) {
      for await (const check of checksOf(subject, archive)) {
        const { kind, outcome, bytesHashed, repaired, unrepaired, nonce, entry } = check;
        const [startedAt, endedAt] = [isoTime(check.startedAt), isoTime(check.endedAt)];
        counts.checks++;
        yield {
          au,
          kind,
          startedAt,
          endedAt,
          outcome,
          bytesHashed,
          repaired,
          unrepaired,
          ...claimsOf(check, signers),
          nonce,
          entry,
        };
      }
    }),
    'statements.jsonl': () =>
      ofEachAu(async function* (archive) {
        for await (const { testimonies } of checksOf(subject, archive)) {
          counts.statements += testimonies.length;
          yield testimonies.map((testimony) => `${JSON.stringify(testimony)}\n`).join('');
        }
      }),
    'gaps.csv': table('gaps.csv', async function* (archive, au) {
      for await (const gap of gapsOf(subject, archive)) {
        counts.gaps++;
        yield highlights.gaps.add(gapRowOf(au, gap));
      }
    }),
    'incidents.csv': table('incidents.csv', async function* (archive, au) {
      for await (const { at, kind, status, url, sha256, peers, detail, entry } of incidentsOf(
        subject,
        archive,
      )) {
        const row = { au, at: isoTime(at), kind, status, url, sha256, peers: namesOf(peers), detail, entry };
        if (status === 'open') counts.openIncidents++;
        if (kind === 'triggered' || kind === 'trigger-ended') highlights.triggers.add(row);
        if (status) counts.incidents++;
        yield status ? highlights.incidents.add(row) : row;
      }
    }),
    'repairs.csv': table('repairs.csv', async function* (archive, au) {
      for await (const { at, kind, versions, url, sha256, from, entry } of repairsOf(subject, archive)) {
        if (kind !== 'unrepaired') counts.repairs += versions;
        const origin = from?.length === 0 ? 'the source, or its own bytes' : namesOf(from);
        yield highlights.repairs.add({
          au,
          at: isoTime(at),
          kind,
          versions,
          url,
          sha256,
          from: origin,
          entry,
        });
      }
    }),
    'premis.xml': () => premisOf(subject),
    'report.json': () => json(summary),
    'index.html': () => [pageOf(subject, highlights)],
  };
}
