/** Folds journal events into catalog rows. Live changes and a rebuild both come through here, so they cannot differ. */
import { alarmName, type Alarm } from '../audit/alarms.ts';
import { coveredBy } from '../audit/grants.ts';
import { applyToLedger, evidenceOf } from '../audit/ledger.ts';
import type { Rows, Write } from './catalog.ts';
import { chronicleEntry, publicFaceOf, type ServedChange } from './chronicle.ts';
import { sharerKey, sharerPages, withSharers } from './damage.ts';
import { urlKeyOf, versionDigestOf } from './digests.ts';
import { happeningsIn, pollKey, type Happening } from './happenings.ts';
import type { Located } from './hashers.ts';
import { widen, type Sought } from './history.ts';
import { applyToHolds } from './hold.ts';
import { definitionIn, type Entry, type JournalEvent, type ObserveEvent } from './journal.ts';
import { grantIn, isUnnamedBequest, type RecordedGrant } from './recorded-grants.ts';
import {
  chunksOf,
  placeFor,
  seqKey,
  servedIn,
  versionAt,
  type Summary,
  type Tables,
  type UrlRow,
  type VersionRow,
} from './rows.ts';
import type { Appender } from './segments.ts';
import { isLong, spreadOut } from './spreading.ts';

type Table = keyof Tables;

/** The wait is noted for this many of an AU's first willing repairers. */
export const REPAIRERS_TIMED = 5;

export class Transaction {
  readonly summary: Summary;
  /** The events that are to go into the journal, and the segment ends that must be durable before they do. */
  readonly events: JournalEvent[] = [];
  readonly appenders: Appender[] = [];
  readonly happenings: Happening[] = [];
  readonly #rows: Rows;
  /** What the events have done since the last entry. It is dated when the entry is. */
  readonly #served: ServedChange[] = [];
  #isRedescribed = false;
  /** Bodies that have been mended, and had more sharers than their rows of damage held. */
  readonly #mendedShared = new Set<string>();
  readonly #loaded: { [T in Table]?: Map<string, Tables[T] | undefined> } = {};
  readonly #changed: { [T in Table]?: Set<string> } = {};

  constructor(rows: Rows, summary: Summary) {
    this.#rows = rows;
    this.summary = structuredClone(summary);
  }

  /**
   * Rows must be loaded before they are read or changed. That takes one trip for a whole group. Of a long history,
   * only what is sought is loaded.
   */
  async load(sought: Sought[], sha256s: string[]): Promise<void> {
    const urlKeys = sought.map(({ urlKey }) => urlKey);
    await Promise.all([
      this.#load('url', urlKeys),
      this.#load('body', sha256s),
      this.summary.alarmedUrls > 0 && this.#load('alarms', urlKeys),
      this.summary.damagedBodies > 0 && this.#load('damage', sha256s),
    ]);
    await widen(
      this.#rows,
      sought,
      urlKeys.map((urlKey) => this.get('url', urlKey)),
    );
  }

  get<T extends Table>(table: T, key: string): Tables[T] | undefined {
    return this.#cache(table).get(key);
  }

  set<T extends Table>(table: T, key: string, value: Tables[T] | undefined): void {
    this.#cache(table).set(key, value);
    (this.#changed[table] ??= new Set()).add(key);
  }

  /** Loads what the events need, applies them, and queues them for the journal. */
  async record(events: JournalEvent[]): Promise<void> {
    await this.replay(events);
    for (const event of events) this.events.push(event);
  }

  /** For an event whose rows are loaded. */
  add(event: JournalEvent): void {
    this.#apply(event);
    this.events.push(event);
  }

  async replay(events: JournalEvent[]): Promise<void> {
    const sought = events.flatMap((event): Sought | Sought[] => {
      if (event.type === 'alarms') return event.alarms.map(({ urlKey }) => ({ urlKey }));
      if (event.type === 'original-lost') return { urlKey: event.urlKey, ordinal: event.ordinal };
      return event.type === 'observe' ? { urlKey: urlKeyOf(event.url), sha256: event.version?.sha256 } : [];
    });
    await this.load(
      sought,
      events.flatMap((event) => ('sha256' in event ? event.sha256 : [])),
    );
    for (const event of events) this.#apply(event);
  }

  /** Makes an entry, whose events have been applied, the journal's last. */
  advanceTo(entry: Entry, hash: string): void {
    const { summary } = this;
    summary.seq = entry.seq;
    summary.head = hash;
    this.#chronicle(entry.at);
    happeningsIn(entry).forEach((happening, index) => {
      this.happenings.push(happening);
      this.set('happening', seqKey(entry.seq) + String(index).padStart(4, '0'), happening);
      if (happening.type !== 'poll') return;
      summary.lastPollSeq = entry.seq;
      this.set('poll', pollKey(this.#rows.auKey, happening), { ...happening, au: summary.id });
    });
  }

  place(sha256: string, place: Located): void {
    if (!this.get('body', sha256)) {
      this.summary.bodies++;
      this.summary.bytes += place.length;
    }
    this.set('body', sha256, place);
  }

  async writes(): Promise<Write[]> {
    const writes: Write[] = [];
    // These come first, since the body may have been found damaged again.
    for (const sha256 of this.#mendedShared)
      for await (const page of sharerPages(this.#rows, sha256))
        for (const [key] of page) writes.push({ table: 'sharer', key, value: undefined });
    const spreading: Promise<Write[]>[] = [];
    for (const [table, keys] of Object.entries(this.#changed) as [Table, Set<string>][]) {
      for (const key of keys) {
        const write = { table, key, value: this.get(table, key) } as Write;
        if (write.table === 'url' && write.value && isLong(write.value))
          spreading.push(spreadOut(this.#rows, key, write.value));
        else writes.push(write);
      }
    }
    return writes.concat(...(await Promise.all(spreading)), {
      table: 'summary',
      key: '',
      value: this.summary,
    });
  }

  #chronicle(at: number): void {
    const { chronicle } = this.summary;
    const changes = this.#served.splice(0);
    for (const [key, row] of chronicleEntry(chronicle, at, changes, this.#isRedescribed))
      this.set('change', key, row);
    for (const [, urlKey] of changes) this.get('url', urlKey)!.changedAt = chronicle.changedAt;
    this.#isRedescribed = false;
  }

  #apply(event: JournalEvent): void {
    const { summary } = this;
    switch (event.type) {
      case 'define':
        this.#isRedescribed ||= summary.removed || publicFaceOf(summary) !== publicFaceOf(event);
        if (!summary.id || summary.removed) Object.assign(summary, { definedAt: event.at, repairersAt: [] });
        Object.assign(summary, definitionIn(event), { removed: false });
        if (!event.open) delete summary.trigger;
        if (event.sealed) delete summary.unfinishedImports;
        return;
      case 'remove':
        summary.removed = true;
        delete summary.trigger;
        return;
      case 'trigger': {
        const { at, by, person, reason, licence } = event;
        summary.trigger = { at, by, person, reason, licence };
        return;
      }
      case 'sync-start':
        summary.batch = event.batch;
        summary.batchIsOpen = true;
        return;
      case 'sync-end':
        summary.batchIsOpen = false;
        summary.lastSync = event.result;
        summary.syncState = event.state ?? summary.syncState;
        delete summary.hold?.acceptedBy;
        return;
      case 'hold':
      case 'hold-accepted':
      case 'hold-ended':
        return applyToHolds(summary, event);
      case 'import-start':
        summary.unfinishedImports = [...new Set([...(summary.unfinishedImports ?? []), event.name ?? ''])];
        summary.batch = event.batch;
        return;
      case 'import-end':
        if (event.error === undefined)
          summary.unfinishedImports = summary.unfinishedImports?.filter(
            (name) => name && name !== event.name,
          );
        return;
      case 'observe':
        return this.#observe(event);
      case 'original-lost': {
        const row = this.get('url', event.urlKey);
        delete versionAt(row, event.ordinal)?.original;
        return this.set('url', event.urlKey, row);
      }
      case 'damage': {
        const known = this.get('damage', event.sha256);
        if (!known) summary.damagedBodies++;
        const { row, rest } = withSharers(known, event);
        for (const sharer of rest) this.set('sharer', sharerKey(event.sha256, sharer), sharer);
        return this.set('damage', event.sha256, row);
      }
      case 'mended':
        return this.#mend(event.sha256);
      case 'alarms':
        return event.alarms.forEach((alarm) => this.#setAlarm(alarm));
      case 'grant':
        return this.#grant(event.peer, event.grant);
      default:
        applyToLedger(summary.ledger, event);
        return this.#timeRepairers(event.at);
    }
  }

  #grant(peer: string, recorded: RecordedGrant): void {
    const { summary } = this;
    const grant = grantIn(recorded);
    // Even if the entries that held these versions are lost, their ordinals must never name others.
    this.#reserve(coveredBy(grant).at(-1)?.[1] ?? -1);
    applyToLedger(summary.ledger, { type: 'grant', peer, grant });
    if (grant.proved.length > 0) return;
    const others = summary.waitingHeirs?.filter((heir) => heir !== peer) ?? [];
    const waiting = isUnnamedBequest(recorded) ? [...others, peer] : others;
    summary.waitingHeirs = waiting.length > 0 ? waiting : undefined;
  }

  #mend(sha256: string): void {
    const known = this.get('damage', sha256);
    if (known) this.summary.damagedBodies--;
    this.set('damage', sha256, undefined);
    if (!known?.hasMore) return;
    this.#mendedShared.add(sha256);
    for (const key of this.#cache('sharer').keys())
      if (key.startsWith(sha256)) this.set('sharer', key, undefined);
  }

  #timeRepairers(at: number): void {
    const { ledger, repairersAt } = this.summary;
    const willing = ledger.peers.filter((peer) => evidenceOf(ledger, peer)?.willing).length;
    while (repairersAt.length < Math.min(willing, REPAIRERS_TIMED)) repairersAt.push(at);
  }

  #observe(event: ObserveEvent): void {
    const { summary } = this;
    const urlKey = urlKeyOf(event.url);
    const row = this.get('url', urlKey) ?? { url: event.url, versions: [], observations: [] };
    this.set('url', urlKey, row);
    const version = event.version && this.#versionIn(row, event.version);
    if (!event.by) return;

    const before = servedIn(row);
    const position = placeFor(row, event.at, event.isDated && { version });
    row.observations.splice(position, 0, { at: event.at, ordinal: version?.ordinal, by: event.by });
    if (position < row.observations.length - 1) return;
    row.listedHash = event.listedHash;
    row.sourceDate = event.sourceDate;
    row.validators = event.validators;
    summary.resources += Number(version !== undefined) - Number(before !== undefined);
    if (version && version !== before) summary.revision++;
    if (version !== before) this.#noteServed(urlKey, row, before, version);

    if (event.by !== 'source') return;
    for (const alarm of this.get('alarms', urlKey) ?? []) {
      if (!alarm.closed && alarm.theirs === version?.digest)
        this.#setAlarm({ ...alarm, closed: { at: event.at, by: 'source' } });
    }
  }

  #noteServed(urlKey: string, { url }: UrlRow, before?: VersionRow, after?: VersionRow): void {
    const { chronicle } = this.summary;
    chronicle.servedBytes += (after?.length ?? 0) - (before?.length ?? 0);
    chronicle.urlChars += url.length * (Number(after !== undefined) - Number(before !== undefined));
    this.#served.push(after ? [before ? 'updated' : 'created', urlKey, after.ordinal] : ['deleted', urlKey]);
  }

  #versionIn(row: UrlRow, record: NonNullable<ObserveEvent['version']>): VersionRow {
    const known = row.versions.find(({ sha256 }) => sha256 === record.sha256);
    if (known) return record.original ? Object.assign(known, { original: record.original }) : known;
    const digest = versionDigestOf({
      sha256: record.sha256,
      length: record.length,
      chunks: chunksOf(record),
    });
    const { ordinal, batch, sha256, length, chunks, mediaType, charset, sourceDate, original } = record;
    const version = {
      ordinal,
      batch,
      sha256,
      length,
      chunks,
      mediaType,
      charset,
      sourceDate,
      original,
      digest,
    };
    row.versions.splice(
      row.versions.findLastIndex(({ ordinal }) => ordinal < record.ordinal) + 1,
      0,
      version,
    );
    this.summary.versions++;
    this.summary.batch = Math.max(this.summary.batch, record.batch ?? 0);
    this.#reserve(record.ordinal);
    return version;
  }

  #reserve(ordinal: number): void {
    this.summary.nextOrdinal = Math.max(this.summary.nextOrdinal, ordinal + 1);
  }

  #setAlarm(alarm: Alarm): void {
    const before = this.get('alarms', alarm.urlKey) ?? [];
    const after = [...before.filter((other) => alarmName(other) !== alarmName(alarm)), alarm];
    const openIn = (alarms: Alarm[]): number => alarms.filter(({ closed }) => !closed).length;
    if (before.length === 0) this.summary.alarmedUrls++;
    const { openAlarms } = this.summary;
    openAlarms[alarm.kind] = (openAlarms[alarm.kind] ?? 0) + openIn(after) - openIn(before);
    if (openAlarms[alarm.kind] === 0) delete openAlarms[alarm.kind];
    this.set('alarms', alarm.urlKey, after);
  }

  #cache<T extends Table>(table: T): Map<string, Tables[T] | undefined> {
    return (this.#loaded[table] ??= new Map() as never);
  }

  async #load<T extends Table>(table: T, keys: string[]): Promise<void> {
    const cache = this.#cache(table);
    const wanted = keys.filter((key) => !cache.has(key));
    if (wanted.length === 0) return;
    const values = await this.#rows.get(table, wanted);
    wanted.forEach((key, index) => cache.set(key, values[index]));
  }
}
