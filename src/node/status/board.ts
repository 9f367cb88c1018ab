/** Every AU's standing, kept in order as it changes, so that no question about them all has to look at them all. */
import { MINUTE_MS } from '../../audit/rules.ts';
import { STATES, type State } from '../../audit/standing.ts';
import { inSlices, Slices } from '../../slices.ts';
import type { Archive } from '../../store/archive.ts';
import type { Happening } from '../../store/happenings.ts';
import type { Store } from '../../store/store.ts';
import { notACursor } from '../paging.ts';
import { byText, sorted, valuesAfter, type Sorted } from '../sorted.ts';
import type { Surroundings } from '../surroundings.ts';
import { AlarmIndex, openAlarm, type OpenAlarm } from './alarm-index.ts';
import { Assessment } from './assessment.ts';
import type { Obstacle } from './obstacles.ts';
import { pollSummaryOf } from './poll-names.ts';
import { Reach } from './reach.ts';
import { Sums } from './sums.ts';

function inOrderOf(timeOf: (entry: Assessment) => number): Sorted<Assessment, undefined> {
  return sorted((a, b) => timeOf(a) - timeOf(b) || byText(a.brief.id, b.brief.id));
}

/** Sorts the worst first. */
export function rankOf({ standing, brief }: Assessment): string {
  return `${STATES.indexOf(standing.state)}${brief.id}`;
}

export class Board {
  readonly alarms = new AlarmIndex();
  readonly sums = new Sums();
  /** The home volume and every depot are there. */
  volumeAvailable = false;
  /** Free space is below the floor. */
  diskLow = false;
  readonly #store: Store;
  readonly #surroundings: Surroundings;
  readonly #byId = sorted<string, Assessment>(byText);
  readonly #byState = STATES.map(() => sorted<string, Assessment>(byText));
  readonly #byExpiry = inOrderOf(({ standing }) => standing.holdsUntil);
  readonly #byAge = inOrderOf(({ standing }) => standing.verifiedAt!);
  readonly #syncing = new Set<string>();
  readonly #timer: NodeJS.Timeout;
  #reach: Reach | undefined;
  #reaching: Promise<Reach> | undefined;
  #silentPeers: OpenAlarm[] = [];
  #institutions: ReadonlyMap<string, string> | undefined;
  #obstacles: readonly Obstacle[] | undefined;
  #assessedAt = 0;
  #assessingAll = Promise.resolve();

  /** It is empty until `current` is first called. */
  constructor(store: Store, surroundings: Surroundings) {
    this.#store = store;
    this.#surroundings = surroundings;
    // Evidence expires and disks go away while nobody is asking.
    const everyMs = Math.min(MINUTE_MS / 12, surroundings.config.audit.soonMs);
    this.#timer = setInterval(() => void this.current(), everyMs).unref();
  }

  close(): void {
    clearInterval(this.#timer);
  }

  /** Call it before reading: it takes in what the clock, the volume and the roster have changed. */
  async current(): Promise<this> {
    const { volume } = this.#store;
    const [reach, isAvailable, space, writeProblem] = await Promise.all([
      (this.#reaching ??= Reach.of(this.#store, this.#reach).finally(() => (this.#reaching = undefined))),
      volume.isAvailable(),
      volume.space().catch(() => undefined),
      volume.writeProblem(),
    ]);
    this.volumeAvailable = isAvailable;
    this.diskLow = reach.hasHome && space !== undefined && space.freeBytes < Math.max(1, space.floorBytes);
    const { members, obstacles } = this.#surroundings;
    obstacles.setForNode({
      storage: reach.hasHome ? writeProblem : undefined,
      'not-member': members.disowners.verdict(),
    });
    const [now, institutions] = [Date.now(), members.institutions()];
    const isAsItWas =
      reach === this.#reach && institutions === this.#institutions && obstacles.ofNode === this.#obstacles;
    if (!isAsItWas || now < this.#assessedAt) {
      const wereCutOff = this.reach.cutOff;
      this.#reach = reach;
      this.#institutions = institutions;
      this.#obstacles = obstacles.ofNode;
      this.#assessedAt = now;
      this.#assessingAll = this.#assessingAll.then(async () => {
        await this.#assessAll();
        // This brings them back to the scheduler.
        await inSlices(wereCutOff, (id) => {
          const archive = this.#store.archive(id);
          if (archive) this.#store.onChange(archive, []);
        });
      });
    }
    for (let awaited; awaited !== this.#assessingAll;) await (awaited = this.#assessingAll);
    const slices = new Slices();
    for (let due; (due = this.#byExpiry.minKey()) && due.standing.holdsUntil < Math.min(now, Date.now());) {
      this.changed(due.archive, []);
      if (slices.isSpent()) await slices.next();
    }
    const silent = members
      .silent()
      .map(([peer, { since }]) => openAlarm('silent-peer', null, { since, peers: [peer] }));
    this.alarms.replace(this.#silentPeers, silent, this.#tellOfAlarm);
    this.#silentPeers = silent;
    return this;
  }

  changed(archive: Archive, happenings: Happening[]): void {
    const { feed } = this.#surroundings;
    const { id } = archive.brief;
    const state = this.#assess(archive, this.#tellOfAlarm)?.standing.state ?? null;
    feed.publish({ type: 'au', id, state, happenings });
    for (const happening of happenings)
      if (happening.type === 'poll') feed.publish({ type: 'poll', poll: pollSummaryOf(archive, happening) });
  }

  /** A sync is no sign that anything is missing while it runs, but is if it stops before its end. */
  async whileSyncing<T>(archive: Archive, sync: () => Promise<T>): Promise<T> {
    const { id, lastSync, batchIsOpen } = archive.summary;
    if (lastSync && !batchIsOpen) this.#syncing.add(id);
    try {
      return await sync();
    } finally {
      if (this.#syncing.delete(id) && archive.summary.batchIsOpen) this.changed(archive, []);
    }
  }

  isSyncing(id: string): boolean {
    return this.#syncing.has(id);
  }

  /** Every AU is safe, and nothing else is wrong with the node. */
  get isSafe(): boolean {
    const { obstacles } = this.#surroundings;
    const isHindered = !this.volumeAvailable || this.diskLow || obstacles.ofNode.length > 0;
    // A node that is recovering may have yet to learn of AUs that it has lost.
    if (isHindered || this.#surroundings.isRecovering()) return false;
    return this.alarms.size === 0 && this.totals.safe === this.size;
  }

  get reach(): Reach {
    return this.#reach ?? new Reach(false);
  }

  get size(): number {
    return this.#byId.size;
  }

  get totals(): Record<State, number> {
    return Object.fromEntries(STATES.map((state, rank) => [state, this.#byState[rank]!.size])) as Record<
      State,
      number
    >;
  }

  /** The oldest proof that any AU's standing counts. */
  get oldestVerifiedAt(): number | undefined {
    return this.#byAge.minKey()?.standing.verifiedAt;
  }

  entry(id: string): Assessment | undefined {
    return this.#byId.get(id);
  }

  /** These two must be read without waiting on anything. To go on later, start again after the last one read. */
  inOrderOfId(after?: string, state?: State): Iterable<Assessment> {
    return valuesAfter(state ? this.#byState[STATES.indexOf(state)]! : this.#byId, after);
  }

  /** `after` is a `rankOf`. */
  *worstFirst(after: string = '0', states: readonly State[] = STATES): Generator<Assessment> {
    const first = Number(after[0]);
    if (!(first in STATES)) throw notACursor();
    for (const [rank, state] of STATES.entries())
      if (rank >= first && states.includes(state))
        yield* this.inOrderOfId(rank === first ? after.slice(1) : undefined, state);
  }

  readonly #tellOfAlarm = ({ id, kind, au }: OpenAlarm, open: boolean): void =>
    this.#surroundings.feed.publish({ type: 'alarm', id, kind, au, open });

  async #assessAll(): Promise<void> {
    await inSlices(this.#store.archives(), (archive) => {
      // One that was removed meanwhile may have a successor under its id.
      if (!archive.brief.removed) this.#assess(archive, () => {});
    });
    this.#surroundings.feed.publish({ type: 'reset' });
  }

  #assess(archive: Archive, onAlarm: (alarm: OpenAlarm, isOpen: boolean) => void): Assessment | undefined {
    const { id, removed } = archive.brief;
    const now = Date.now();
    const before = this.#byId.get(id);
    const after = removed
      ? undefined
      : new Assessment(archive, this.#surroundings, this.reach, now, this.#syncing.has(id));
    this.#assessedAt = Math.max(this.#assessedAt, now);
    if (before) this.#file(before, -1);
    if (after) this.#file(after, 1);
    this.alarms.replace(before?.alarms ?? [], after?.alarms ?? [], onAlarm);
    return after;
  }

  #file(entry: Assessment, sign: 1 | -1): void {
    const { brief, standing } = entry;
    const place = <K, V>(map: Sorted<K, V>, key: K, value: V): boolean =>
      sign > 0 ? map.set(key, value) : map.delete(key);
    place(this.#byId, brief.id, entry);
    place(this.#byState[STATES.indexOf(standing.state)]!, brief.id, entry);
    if (standing.holdsUntil < Infinity) place(this.#byExpiry, entry, undefined);
    if (standing.verifiedAt !== undefined) place(this.#byAge, entry, undefined);
    this.sums.count(entry, sign);
  }
}
