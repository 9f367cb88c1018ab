/**
 * All of a node's depots. Nothing records which of them has a segment: one that is not on the home volume is looked
 * for in each, and is lost only if every depot that the node has ever used is there to say that it lacks it.
 */
import { existsSync, readdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../errors.ts';
import { namesIn, syncFolder, writeFileDurably } from '../../files.ts';
import { blaming, DepotError, type Depot, type Listed, type Remains } from './depot.ts';
import { requireOwn } from './marker.ts';

const FRESH_MS = 10_000;
const FRESH_OUTAGE_MS = 500;
/** `status` and invitations wait no longer for a depot that hangs. */
const PATIENCE_MS = 1000;
const HOLDERS_KEPT = 10_000;

export interface DepotOptions {
  /** In the order in which they are filled. */
  all: Depot[];
  owner: string;
  /** A folder with a file for each depot that has been used, so that one is missed if it leaves the settings. */
  records: string;
  /** Throws for a depot that another home of the same node uses, which the marker cannot tell. */
  claim?: (depot: Depot) => Promise<void>;
}

export interface DepotState {
  name: string;
  place?: string;
  freeBytes?: number;
  problem?: DepotError;
}

/** What is known while some depots are away. */
export interface Outage {
  /** Names all of them, with the latest causes. */
  readonly problem: DepotError;
  /** All that the others hold. Nothing is moved to a depot meanwhile, so they are listed once. */
  keys: ReadonlySet<string>;
  /** As `Depots.list`, of the others alone. */
  list: Depots['list'];
}

function problemIn(states: DepotState[], further: DepotError[]): DepotError {
  const problems = [...states.flatMap(({ problem }) => problem ?? []), ...further];
  return new DepotError([...new Set(problems.map(({ message }) => message))].join(' '), problems[0]!.remedy!);
}

function namesAway(states: DepotState[]): string {
  return states.flatMap(({ name, problem }) => (problem ? name : [])).join();
}

async function* listed(depots: Depot[], folder?: string): AsyncGenerator<Listed & { depot: Depot }> {
  for (const depot of depots) for await (const item of depot.list(folder)) yield { ...item, depot };
}

export class Depots {
  readonly all: Depot[];
  /** False for a node that has only its home volume, which then pays for none of this. */
  readonly isInUse: boolean;
  readonly #options: DepotOptions;
  readonly #holders = new LRUCache<string, Depot>({ max: HOLDERS_KEPT });
  #states: DepotState[] | undefined;
  #freshUntil = 0;
  #lastSurvey: Promise<unknown> = Promise.resolve();
  #nextSurvey: Promise<DepotState[]> | undefined;
  #refresh: Promise<unknown> | undefined;
  #outage: Promise<Outage> | undefined;

  constructor(options: DepotOptions = { all: [], owner: '', records: '' }) {
    this.#options = options;
    this.all = options.all;
    this.isInUse =
      this.all.length > 0 || (existsSync(options.records) && readdirSync(options.records).length > 0);
  }

  /** As they were a moment ago. */
  async states(): Promise<DepotState[]> {
    if (!this.isInUse) return [];
    if (!this.#states) return this.survey();
    if (performance.now() > this.#freshUntil) {
      this.#refresh ??= Promise.race([
        this.survey().finally(() => (this.#refresh = undefined)),
        sleep(PATIENCE_MS, undefined, { ref: false }),
      ]);
      await this.#refresh;
    }
    return this.#states;
  }

  async seemAvailable(): Promise<boolean> {
    return (await this.states()).every(({ problem }) => !problem);
  }

  /** Every answer is from after this call. */
  survey(): Promise<DepotState[]> {
    return (this.#nextSurvey ??= this.#lastSurvey.then(() => {
      this.#nextSurvey = undefined;
      return (this.#lastSurvey = this.#surveyNow());
    }));
  }

  async requireAvailable(): Promise<void> {
    if (!this.isInUse) return;
    for (const { problem } of await this.survey()) if (problem) throw problem;
  }

  /** Asks this depot alone, so another's outage does not matter. */
  async requireStillThere({ name }: Depot): Promise<void> {
    const { problem } = await this.#stateOf(name, true);
    if (problem) throw problem;
  }

  /** As it was a moment ago, and undefined if all are available. It is the same object while the same depots are away. */
  async outage(): Promise<Outage | undefined> {
    await this.states();
    if (!this.#states?.some(({ problem }) => problem)) return undefined;
    return (this.#outage ??= this.#outageAmong(this.#states));
  }

  /** Whether what failed with this error would work now. */
  async isOver({ key }: DepotError): Promise<boolean> {
    if (!(await this.seemAvailable())) return false;
    try {
      for (const depot of this.all) await (key ? depot.read(key, 0, 1) : listed([depot]).next());
      return true;
    } catch {
      return false;
    }
  }

  /** Undefined if the key is lost. `work` gives undefined if it finds that the depot no longer has it. */
  async withHolder<T>(key: string, work: (depot: Depot) => Promise<T | undefined>): Promise<T | undefined> {
    // A journal lives on the home volume. What a depot has is a copy, for when that is lost.
    if (!this.isInUse || key.includes('/journal-')) return undefined;
    try {
      for (let attempt = 0; attempt < 2; attempt++) {
        const depot = this.#holders.get(key) ?? (await this.#findHolder(key));
        if (!depot) return undefined;
        this.#holders.set(key, depot);
        const result = await work(depot);
        if (result !== undefined) return result;
        this.#holders.delete(key);
      }
      throw new DepotError(`A depot lists ${key}, but does not give it.`, 'Check its disk or object store.');
    } catch (error) {
      this.#freshUntil = 0;
      return blaming(key)(error);
    }
  }

  /** All that they hold in one folder, or in all. */
  async *list(folder?: string): AsyncGenerator<Listed & { depot: Depot }> {
    yield* listed(this.all, folder);
    // A disk that is not mounted lists nothing.
    await this.requireAvailable();
  }

  /** As `Depot.erase`, in all of them. */
  async erase(path: string): Promise<Remains | undefined> {
    // What is mounted in a depot's place may be another node's.
    await this.requireAvailable();
    const all: Remains[] = [];
    for (const depot of this.all) {
      const remains = await depot.erase(path);
      if (remains) all.push({ ...remains, reason: `the depot ${depot.name} ${remains.reason}` });
    }
    // A disk that is not mounted has nothing to delete.
    await this.requireAvailable();
    if (all.length === 0) return undefined;
    return {
      reason: all.map(({ reason }) => reason).join('; '),
      isListed: all.some(({ isListed }) => isListed),
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((depot) => depot.close()));
    await this.#lastSurvey;
  }

  async #findHolder(key: string): Promise<Depot | undefined> {
    // One depot's outage does not keep readers from the others.
    const down = new Set((await this.states()).map(({ problem, place }) => problem && place));
    for (const depot of this.all)
      if (!down.has(depot.place) && (await depot.size(key).catch(() => undefined)) !== undefined)
        return depot;
    await this.requireAvailable();
    for (const depot of this.all) if ((await depot.size(key)) !== undefined) return depot;
    await this.requireAvailable();
    return undefined;
  }

  async #outageAmong(states: DepotState[]): Promise<Outage> {
    const unlisted: DepotError[] = [];
    const others = this.all.filter(({ name }) =>
      states.some((state) => state.name === name && !state.problem),
    );
    const keys = new Set<string>();
    for (const depot of others) {
      try {
        for await (const { key } of depot.list()) keys.add(key);
      } catch (error) {
        if (!(error instanceof DepotError)) throw error;
        unlisted.push(error);
        this.#outage = undefined;
      }
    }
    const latest = (): DepotState[] =>
      namesAway(this.#states!) === namesAway(states) ? this.#states! : states;
    return {
      get problem() {
        return problemIn(latest(), unlisted);
      },
      keys,
      list: (folder) => listed(others, folder),
    };
  }

  async #surveyNow(): Promise<DepotState[]> {
    const states = await this.#statesNow();
    if (namesAway(states) !== namesAway(this.#states ?? [])) this.#outage = undefined;
    this.#freshUntil =
      performance.now() + (states.some(({ problem }) => problem) ? FRESH_OUTAGE_MS : FRESH_MS);
    return (this.#states = states);
  }

  async #statesNow(): Promise<DepotState[]> {
    const { records } = this.#options;
    const named = this.all.map(({ name }) => name);
    let recorded: string[];
    try {
      recorded = (await namesIn(records)).filter((name) => !name.includes('.'));
    } catch (error) {
      // Without the records, an empty mount point would pass for a new depot.
      const cause = `The depots are unavailable: ${messageOf(error)}.`;
      const problem = new DepotError(cause, `Check that ${records} can be read.`);
      return (named.length > 0 ? named : ['depots']).map((name) => ({ name, problem }));
    }
    const names = [...new Set([...named, ...recorded])];
    return Promise.all(names.map((name) => this.#stateOf(name, recorded.includes(name))));
  }

  async #stateOf(name: string, isRecorded: boolean): Promise<DepotState> {
    const { owner, records, claim } = this.#options;
    const [depot, record] = [this.all.find((each) => each.name === name), join(records, name)];
    if (!depot) {
      const remedy = `Put it back. If it holds nothing, or is lost for good, delete ${record}.`;
      return { name, problem: new DepotError(`The depot ${name} is no longer in config.yaml.`, remedy) };
    }
    const { place } = depot;
    try {
      await requireOwn(depot, { owner, record, isRecorded });
      await claim?.(depot);
      if (!isRecorded) {
        await mkdir(records, { recursive: true, mode: 0o700 });
        await writeFileDurably(record, `${place}\n`);
        await syncFolder(dirname(records));
      }
      return { name, place, freeBytes: await depot.freeBytes() };
    } catch (error) {
      if (error instanceof DepotError) return { name, place, problem: error };
      const cause = `The depot ${name} is unavailable: ${messageOf(error)}.`;
      return { name, place, problem: new DepotError(cause, "Check its disk, and the home's.") };
    }
  }
}
