import { collect, type Wanted } from '../collector.ts';
import { withDescriptions } from '../described.ts';
import type { Known } from '../destination.ts';
import type { FetchError } from '../fetch-error.ts';
import { formatLocator } from '../locator.ts';
import { progressOf, type Progress, Report } from '../report.ts';
import { endOf } from '../values.ts';
import type { SyncOptions, SyncResult } from '../source.ts';
import { DISALLOWED, FileFinder, type NamedFile } from './files.ts';
import { type Harvest, problemOf, sha256Of } from './harvest.ts';
import { Orphans } from './orphans.ts';
import { stageRecord } from './records.ts';
import { Repository } from './repository.ts';
import { mapTogether } from './requests.ts';
import type { Entry } from './response.ts';
import { Spool } from './spool.ts';
import { type HarvestState, readState, ShortList } from './state.ts';
import { type Survey, Surveyor } from './survey.ts';

interface WantedFile extends Wanted {
  file: NamedFile;
  isHeld?: boolean;
}

export async function syncOai(options: SyncOptions): Promise<SyncResult> {
  const spool = await Spool.open(options.scratch);
  try {
    return await new Sync(options, spool).run();
  } finally {
    await spool.close();
  }
}

class Sync {
  readonly #options: SyncOptions;
  readonly #repository: Repository;
  readonly #surveyor: Surveyor;
  readonly #finder: FileFinder;
  readonly #orphans: Orphans;
  readonly #of: string;
  readonly #previous: HarvestState | undefined;
  readonly #report = new Report();
  readonly #advance: (step: Progress) => void;
  readonly #startedAt = Date.now();
  readonly #retry = new ShortList();
  readonly #stale = new ShortList();
  #hasUnreadRecords = false;
  #displacedRecords = false;

  constructor(options: SyncOptions, spool: Spool) {
    this.#options = options;
    this.#advance = progressOf(options.onProgress);
    this.#repository = new Repository(options);
    this.#surveyor = new Surveyor(this.#repository, spool, options.destination);
    this.#finder = new FileFinder(this.#repository, spool, options, this.#report);
    this.#orphans = new Orphans(this.#repository, this.#finder, options, this.#report);
    this.#of = sha256Of(formatLocator({ source: this.#repository.base, choice: options.choice ?? {} }));
    this.#previous = readState(options.state, this.#of);
  }

  async run(): Promise<SyncResult> {
    const survey = await this.#surveyor.survey(this.#previous, this.#startedAt);
    const { harvest } = survey;
    harvest.reportTo(this.#report);
    for await (const page of harvest.records.pages()) await this.#keepRecords(page);
    await this.#finder.failCrowds((identifier) => this.#retry.add(identifier));
    await this.#collectFiles(survey);
    if (!harvest.failure)
      await (survey.isSweep ? this.#deleteUnlisted(harvest) : this.#deleteMarked(harvest));
    // A file that failed last time may not have been reached.
    if (harvest.failure || !this.#finder.isComplete)
      this.#previous?.stale.forEach((url) => this.#stale.add(url));
    const { failed, failures, warnings } = this.#report;
    return {
      state: this.#nextState(survey),
      failed,
      failures,
      warnings,
      isPartial: harvest.failure !== undefined,
    };
  }

  async #keepRecords(page: [string, Entry][]): Promise<void> {
    const { destination, signal } = this.#options;
    const live = page.filter(([, entry]) => !entry.deleted);
    const known = await destination.known(live.map(([url]) => url));
    this.#advance({ done: 0, total: live.length, bytes: 0 });
    const records = await mapTogether([...live.entries()], async ([i, [url, entry]]) => {
      signal.throwIfAborted();
      return { entry, changed: await this.#keepRecord(url, entry, known[i]) };
    });
    for (const identifier of await this.#finder.add(records)) this.#retry.add(identifier);
  }

  /** True if it takes the place of another version. */
  async #keepRecord(url: string, entry: Entry, known: Known | undefined): Promise<boolean> {
    const { document, date, identifier } = entry;
    let bytes = 0;
    if (document === undefined) {
      this.#report.fail(url, problemOf(entry));
      this.#retry.add(identifier);
      this.#hasUnreadRecords = true;
    } else if (known?.sha256 !== sha256Of(document)) {
      const staged = await stageRecord(this.#options.destination, url, document, date);
      await staged.keep();
      bytes = staged.length;
    }
    this.#advance({ done: 1, total: 0, bytes });
    const changed = bytes > 0 && known !== undefined;
    this.#displacedRecords ||= changed;
    return changed;
  }

  async #collectFiles({ revalidates }: Survey): Promise<void> {
    const { files } = this.#finder;
    async function* pages(): AsyncGenerator<WantedFile[]> {
      for await (const page of files.pages()) {
        yield page.map(([url, file]) => {
          const versions = [{ date: file.date }];
          return {
            url,
            file,
            versions,
            promisedType: file.type,
            force: false,
            mayBeGone: false,
            obeysRobots: true,
          };
        });
      }
    }
    const { destination, fetcher, signal, rejects, readHeld, withdraw } = this.#options;
    const described = new Map<string, string[]>();
    await collect(pages, {
      destination: withDescriptions(destination, described),
      fetcher,
      signal,
      rejects,
      readHeld,
      withdraw,
      trustsValidators: true,
      isCurrent: (wanted: WantedFile, known) => {
        wanted.isHeld = known !== undefined;
        const isCurrent =
          known !== undefined && !known.isDoubted && !revalidates && !this.#mayHaveChanged(wanted, known);
        // A record does not name the files that are found through its page.
        if (!isCurrent && wanted.file.isOwn)
          described.set(wanted.url, [this.#repository.recordUrl(wanted.file.identifier)]);
        return isCurrent;
      },
      checkSource: (stop) => new Repository({ ...this.#options, signal: stop }).identify(),
      onProgress: (step) => this.#advance(step),
      onFailure: (wanted: WantedFile, error) => this.#fail(wanted, error),
    });
  }

  /** Replacing a file often moves its record's datestamp and leaves the metadata as it was. */
  #mayHaveChanged({ url, file: { date, changed } }: WantedFile, known: Known): boolean {
    if (changed || this.#previous?.stale.includes(url)) return true;
    if (date === undefined) return false;
    // A second change within the same day, or second, has the same datestamp.
    return date !== known.sourceDate || endOf(date) > (this.#previous?.seenAt ?? Infinity);
  }

  #fail({ url, file, isHeld }: WantedFile, error: FetchError): void {
    if (error.details.disallowed) return this.#report.warn(DISALLOWED, url);
    this.#report.fail(url, error.reason);
    this.#retry.add(file.identifier);
    if (isHeld) this.#stale.add(url);
  }

  async #deleteMarked({ records }: Harvest): Promise<void> {
    for await (const page of records.pages()) {
      const marked = page.filter(([, entry]) => entry.deleted).map(([url]) => url);
      const known = await this.#options.destination.known(marked);
      this.#displacedRecords ||= known.some((each) => each !== undefined);
      await this.#delete(marked);
    }
  }

  async #deleteUnlisted({ records }: Harvest): Promise<void> {
    for await (const urls of this.#options.destination.currentUrls()) {
      const [entries, files] = await Promise.all([records.get(urls), this.#finder.files.get(urls)]);
      const unlisted = urls.filter((_, i) => (entries[i]?.deleted ?? true) && files[i] === undefined);
      const isRecord = (url: string): boolean => this.#repository.identifierOf(url) !== undefined;
      await this.#delete(unlisted.filter(isRecord));
      await this.#delete(await this.#orphans.goneOf(unlisted.filter((url) => !isRecord(url))));
    }
  }

  async #delete(urls: string[]): Promise<void> {
    for (const url of urls) {
      this.#options.signal.throwIfAborted();
      await this.#options.destination.delete(url);
    }
  }

  #nextState({ harvest, isSweep, isChecked, revalidates }: Survey): HarvestState {
    const [previous, now] = [this.#previous, this.#startedAt];
    const isSwept = isSweep && !harvest.failure;
    const holdsCursor = harvest.failure !== undefined || this.#hasUnreadRecords;
    // No window is sure to lead to failures that do not fit the state, nor to refill a repository that is being rebuilt.
    const sweepsNext = this.#retry.overflowed || (isSweep && (!isSwept || harvest.count === 0));
    const cursor = holdsCursor ? previous?.cursor : harvest.startedAt;
    const revalidatedAt = revalidates && isSwept ? now : (previous?.revalidatedAt ?? now);
    const mayHaveOrphans = isSwept
      ? !this.#finder.isComplete || this.#orphans.hasUndecided
      : this.#displacedRecords || previous?.mayHaveOrphans === true;
    return {
      format: 'oai-pmh/2',
      of: this.#of,
      cursor: sweepsNext ? undefined : cursor,
      seenAt: harvest.failure && previous ? previous.seenAt : harvest.startedAt!,
      checkedAt: isChecked ? now : (previous?.checkedAt ?? 0),
      sweptAt: isSwept ? now : (previous?.sweptAt ?? 0),
      revalidatedAt: this.#stale.overflowed ? 0 : revalidatedAt,
      size: isSweep ? harvest.count : previous!.size,
      mayHaveOrphans: mayHaveOrphans || harvest.isShort,
      retry: this.#retry.items,
      stale: this.#stale.items,
    };
  }
}
