import { descriptionsIn, withDescriptions } from '../described.ts';
import { collect, type CollectOptions, type Wanted } from '../collector.ts';
import { type FetchError, MismatchError } from '../fetch-error.ts';
import { progressOf, type Progress, Report } from '../report.ts';
import type { Channel, SyncOptions, SyncResult } from '../source.ts';
import { normalizeUrl } from '../url.ts';
import { chooseCourse, COMPARE_MS, type Course, REVALIDATE_MS } from './course.ts';
import { SourceDocument } from './document.ts';
import { FreshDestination, holdsAny } from './holdings.ts';
import { type Reader, readerOf } from './lists.ts';
import { Mementos } from './mementos.ts';
import { PagePromises } from './page-promises.ts';
import { Plan } from './plan.ts';
import { Prefill } from './prefill.ts';
import { type Reading, Readings } from './readings.ts';
import { Replay } from './replay.ts';
import { Retries } from './retries.ts';
import { reachOf, readState, seenUntil, subjectOf, type SyncState } from './state.ts';
import { Survey } from './survey.ts';

const MAX_SECOND_LOOKS = 10_000;
const MAX_REST_BYTES = 4096;

type Pages = (reader: Reader) => AsyncIterable<Wanted[]>;

/** Brings the destination up to date with a source. If any list cannot be read, it throws and deletes nothing. */
export function syncResourceSync(options: SyncOptions): Promise<SyncResult> {
  return new Sync(options, undefined).run();
}

/** A first sync that leaves out every URL but one. */
export function syncOnly(url: string, options: Omit<SyncOptions, 'state'>): Promise<SyncResult> {
  return new Sync({ ...options, state: undefined }, url).run();
}

class Sync {
  readonly #options: SyncOptions;
  readonly #source: string;
  readonly #previous: SyncState | undefined;
  readonly #destination: FreshDestination;
  readonly #report = new Report();
  readonly #readings = new Readings();
  readonly #reader: Reader;
  readonly #retries: Retries;
  readonly #advance: (step: Progress) => void;
  readonly #startedAt = Date.now();
  #isInherited = false;
  #wasDisallowed = false;

  constructor(options: SyncOptions, only: string | undefined) {
    this.#options = options;
    this.#advance = progressOf(options.onProgress);
    this.#source = normalizeUrl(options.source);
    const saved = readState(options.state, options);
    this.#previous =
      saved && options.wasInterrupted ? { ...saved, unfinished: true, rest: undefined } : saved;
    this.#destination = new FreshDestination(options.destination);
    this.#reader = { ...readerOf(options, this.#report), readings: this.#readings };
    if (only !== undefined) this.#reader.inScope = (url) => url === only;
    this.#retries = new Retries(this.#previous);
  }

  async run(): Promise<SyncResult> {
    const [previous, reader, destination] = [this.#previous, this.#reader, this.#destination];
    const { rejects } = this.#options;
    const rest = previous?.rest;
    if (rest && this.#startedAt < rest.until && (await this.#readings.areUnchanged(rest.readings, reader)))
      return this.#result(previous, rest.channels);

    this.#isInherited = !previous && (await holdsAny(destination));
    const survey = await Survey.of(this.#source, previous, reader);
    const surveyed = this.#readings.worthSaving();
    const replay = new Replay(survey, previous);
    const course = chooseCourse(survey, previous, replay.hasNewPackages, this.#startedAt);
    this.#warnOfGaps(survey, course);
    await replay.run(course, reader, {
      destination,
      rejects,
      onBytes: (bytes) => this.#advance({ done: 0, total: 0, bytes }),
    });

    const plan = new Plan(survey, course, replay, previous, this.#startedAt, this.#isInherited);
    const mementos = new Mementos({ destination, rejects }, previous);
    await mementos.retry(reader);
    if (course.changesMoved || replay.changes.size > 0)
      mementos.note(plan.changes, seenUntil(previous), replay, reader);
    // A body that is missing or fails its hash has often just changed, and a fresh list will say so.
    const suspects = new Set<string>();
    const maxSuspects = survey.listingPackages.length > 0 ? 0 : MAX_SECOND_LOOKS;
    await this.#collect(
      plan,
      course,
      (client) => this.#pages(survey, course, plan, mementos, client),
      (url, error) => {
        const suspect = (error instanceof MismatchError || error.gone) && suspects.size < maxSuspects;
        if (suspect) suspects.add(url);
        return suspect;
      },
    );
    if (suspects.size > 0) await this.#lookAgain(suspects, replay, course, plan.deletions);
    await mementos.shelveRest(reader);

    for (const url of plan.deletions) {
      reader.signal.throwIfAborted();
      await destination.delete(url);
    }

    const state = plan.nextState(subjectOf(this.#options));
    this.#retries.saveIn(state);
    state.mementos = mementos.nextState();
    state.unfinished ||= this.#report.failed > 0 || suspects.size > 0 || this.#wasDisallowed;
    const { channels } = survey.offer;
    const readings = state.lists.mayDrift && !course.defersLists ? this.#readings.worthSaving() : surveyed;
    if (readings && !state.unfinished && !state.mementos && !replay.hasNewPackages)
      state.rest = restOf(state, course, readings, channels);
    return this.#result(state, channels);
  }

  async *#pages(
    survey: Survey,
    course: Course,
    plan: Plan,
    mementos: Mementos,
    reader: Reader,
  ): AsyncGenerator<Wanted[]> {
    const destination = this.#destination;
    const taking = {
      destination,
      rejects: this.#options.rejects,
      onProgress: (step: Progress) => this.#advance(step),
    };
    let pages = plan.pages(destination, reader, taking);
    if (course.work === 'lists' && course.isBaseline && survey.spareDumps.length > 0) {
      const prefill = new Prefill(survey, reader, taking);
      for await (const page of pages) {
        const known = await destination.known(page.map(({ url }) => url));
        const missing = mementos
          .attach(page, reader)
          .filter((wanted, i) => !plan.isCurrent(wanted, known[i]));
        for (const wanted of missing) prefill.want(wanted);
        this.#advance({ done: page.length - missing.length, total: page.length - missing.length, bytes: 0 });
      }
      pages = prefill.run(plan.entries);
    }
    for await (const page of pages) yield mementos.attach(page, reader);
  }

  /** Reads the lists once more, for these URLs alone. Their faults have been reported already. */
  async #lookAgain(
    suspects: Set<string>,
    replay: Replay,
    first: Course,
    deletions: Set<string>,
  ): Promise<void> {
    const [previous, destination, report] = [this.#previous, this.#destination, new Report()];
    const survey = await Survey.of(this.#source, previous, readerOf(this.#options, report));
    const course = chooseCourse(survey, previous, true, this.#startedAt);
    if (first.work === 'lists' && course.work !== 'lists')
      Object.assign(course, { work: 'lists', at: survey.at });
    const plan = new Plan(survey, course, replay, previous, this.#startedAt, this.#isInherited);
    async function* pages(reader: Reader): AsyncGenerator<Wanted[]> {
      for await (const page of plan.pages(destination, { ...reader, report, readings: undefined }))
        yield page.filter(({ url }) => suspects.has(url));
    }
    await this.#collect(plan, course, pages, () => false);
    for (const url of plan.deletions) if (suspects.has(url)) deletions.add(url);
  }

  async #collect(
    plan: Plan,
    course: Course,
    pages: Pages,
    defer: (url: string, error: FetchError) => boolean,
  ): Promise<void> {
    if (course.work === 'none') return;
    const { fetcher, signal, rejects, readHeld, withdraw } = this.#options;
    /** A listed hash, or having no copy, leads the next sync to a resource anyway. These would look current. */
    const doubted = new WeakSet<Wanted>();
    const described = new Map<string, string[]>();
    const promises = new PagePromises(this.#options, this.#previous?.unfinished ?? true);
    const options: CollectOptions = {
      destination: withDescriptions(this.#destination, described),
      fetcher,
      signal,
      rejects,
      readHeld,
      withdraw,
      trustsValidators: !course.isRevalidation,
      isCurrent(wanted, known) {
        const isCurrent = plan.isCurrent(wanted, known);
        if (!isCurrent && known && wanted.versions[0]!.hash === undefined) doubted.add(wanted);
        const urls = isCurrent ? undefined : wanted.versions.map(descriptionsIn).find((each) => each?.length);
        if (urls) described.set(wanted.url, urls);
        if (!isCurrent || known?.isDoubted) promises.expect(wanted, known);
        return isCurrent;
      },
      checkSource: (stop) => SourceDocument.fetch(this.#source, { fetcher, signal: stop }),
      onProgress: (step) => this.#advance(step),
      onFailure: (wanted, error) => {
        const { url, mayBeGone } = wanted;
        if (error.details.disallowed) {
          this.#wasDisallowed = true;
          this.#report.warn('What robots.txt disallows is left out', url);
        } else if (mayBeGone && error.gone) {
          plan.deletions.add(url);
        } else if (!defer(url, error)) {
          this.#report.fail(url, error.reason);
          const change = plan.changes.get(url);
          if (change || doubted.has(wanted)) this.#retries.add(url, change);
        }
      },
    };
    const destination = promises.watching(options.destination);
    await collect((stop) => pages({ ...this.#reader, signal: stop }), { ...options, destination }).catch(
      async (error: unknown) => {
        // If storage is what failed, the first error says so.
        await promises.release().catch(() => {});
        throw error;
      },
    );
    const broken = await promises.settle();
    async function* again(): AsyncGenerator<Wanted[]> {
      yield broken;
    }
    if (broken.length > 0) await collect(again, options);
  }

  #warnOfGaps(survey: Survey, { work, isOutdated }: Course): void {
    if (isOutdated)
      this.#report.warn('The dump is older than one already read, and is ignored', this.#source);
    const reach = Math.max(
      (this.#previous && reachOf(this.#previous)) ?? -Infinity,
      survey.at?.earliest ?? -Infinity,
    );
    if (work !== 'none' && survey.resourceLists.length === 0 && reach > -Infinity && !survey.reaches(reach))
      this.#report.warn(
        'The changes on offer start after the last one seen, so some may be missed',
        this.#source,
      );
  }

  #result(state: SyncState, channels: Channel[]): SyncResult {
    const { failed, failures, warnings } = this.#report;
    return { state, failed, failures, warnings, channels };
  }
}

function restOf(
  state: SyncState,
  course: Course,
  readings: Reading[],
  channels: Channel[],
): SyncState['rest'] {
  const listsDue = course.defersLists ? state.lists.comparedAt + COMPARE_MS : Infinity;
  const rest = { readings, channels, until: Math.min(state.revalidatedAt + REVALIDATE_MS, listsDue) };
  return JSON.stringify(rest).length <= MAX_REST_BYTES ? rest : undefined;
}
