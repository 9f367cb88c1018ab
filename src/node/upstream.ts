/** Where an AU's content comes from: a site, the member that imported it, or nowhere. */
import type { LeavesOut, Source } from '../audit/ports.ts';
import { messageOf, QuorateError } from '../errors.ts';
import type { Archive } from '../store/archive.ts';
import type { Definition } from '../store/journal.ts';
import type { Engine } from './engine.ts';
import type { Job } from './jobs.ts';
import type { audit } from './sources/survey.ts';
import type { sync } from './sources/sync.ts';
import type { Trip } from './sources/visit.ts';
import { importerOf } from './transfer/importer.ts';

/** A poll has peers to turn to, so it does not wait long on a source. */
const IN_A_POLL: Partial<Trip> = { attempts: 2, backoffMs: 100, timeoutMs: 10_000 };
const NEVER = new AbortController().signal;

/** It loads the collectors when first asked, since the HTTP client is slow to load. */
export class Upstream implements Source {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Whether there is any use in a sync. */
  isFollowed({ source, sealed }: Definition): boolean {
    return !sealed && importerOf(source) !== this.#engine.world.self;
  }

  async sync(archive: Archive, trip: Trip, job?: Job): ReturnType<typeof sync> {
    const { id, source, sealed } = archive.summary;
    if (sealed)
      throw new QuorateError(
        'conflict',
        `The AU ${id} is sealed.`,
        'To collect from its source again, run `quorate au unseal` on it.',
      );
    const engine = this.#engine;
    const importer = importerOf(source);
    if (importer !== engine.world.self)
      return engine.board.whileSyncing(archive, async () =>
        importer === undefined
          ? (await import('./sources/sync.ts')).sync(archive, trip, job)
          : (await import('./transfer/mirror.ts')).mirror(engine, archive, importer, trip.signal, job),
      );
    throw new QuorateError(
      'conflict',
      `The AU ${id} was imported here, so it has no source to sync with.`,
      'Add to it with `quorate import`.',
    );
  }

  async audit(archive: Archive, trip: Trip): ReturnType<typeof audit> {
    const { id, source } = archive.summary;
    if (importerOf(source) === undefined) return (await import('./sources/survey.ts')).audit(archive, trip);
    throw new QuorateError(
      'conflict',
      `The AU ${id} was imported, so it has no lists to compare with.`,
      'Poll it.',
    );
  }

  async leavesOut(au: string): Promise<LeavesOut | undefined> {
    const { source } = this.#engine.archive(au).summary;
    return importerOf(source) ? undefined : (await import('../collect/left-out.ts')).leftOutBy(source);
  }

  async catchUp(au: string, signal: AbortSignal = NEVER): Promise<boolean> {
    const { surroundings } = this.#engine;
    const archive = this.#engine.archive(au);
    if (!this.isFollowed(archive.summary)) return false;
    try {
      const { resumesAt, heldBack } = await this.sync(archive, { ...IN_A_POLL, surroundings, signal });
      return resumesAt === undefined && heldBack === undefined;
    } catch (error) {
      signal.throwIfAborted();
      surroundings.log.info({ au, cause: messageOf(error) }, 'the source did not answer during a poll');
      return false;
    }
  }

  async ask(...[au, questions, signal = NEVER]: Parameters<Source['ask']>): ReturnType<Source['ask']> {
    const { surroundings } = this.#engine;
    const archive = this.#engine.archive(au);
    if (importerOf(archive.summary.source)) return questions.map(() => undefined);
    return (await import('./sources/ask.ts')).askSource(archive, questions, {
      ...IN_A_POLL,
      surroundings,
      signal,
    });
  }
}
