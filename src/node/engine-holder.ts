import { MINUTE_MS } from '../audit/rules.ts';
import { messageOf, QuorateError } from '../errors.ts';
import { Engine } from './engine.ts';
import type { Surroundings } from './surroundings.ts';

/** Holds the node's engine, and replaces it when the catalog is rebuilt or the volume comes back. */
export class EngineHolder {
  readonly #surroundings: Surroundings;
  #engine: Promise<Engine>;
  #isReopening = false;
  #closed: Error | undefined;
  /** Set while the node does its own work. It looks for a volume that has come back, since nobody else may ask. */
  #watch: NodeJS.Timeout | undefined;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#engine = Engine.open(surroundings, false);
  }

  opened(): Promise<Engine> {
    return this.#engine;
  }

  async startScheduling(): Promise<void> {
    const { soonMs } = this.#surroundings.config.audit;
    this.#watch = setInterval(() => void this.ready().catch(() => {}), Math.min(MINUTE_MS, soonMs));
    (await this.ready()).start();
  }

  async ready(): Promise<Engine> {
    const opening = this.#engine;
    const engine = await opening.catch(() => undefined);
    if (this.#closed) throw this.#closed;
    if (opening !== this.#engine) return this.ready();
    // An engine that failed to open, as on a full disk, is tried again.
    if (!engine) return this.reopen(false);
    const { volume } = engine.store;
    if ((await volume.isBack()) && opening === this.#engine) this.reopenUnasked(false);
    return this.#engine;
  }

  reopenUnasked(reindex: boolean): void {
    if (this.#isReopening || this.#closed) return;
    const { log } = this.#surroundings;
    log.warn(reindex ? 'the catalog is corrupt: rebuilding it' : 'the volume or a depot is back');
    this.reopen(reindex).catch((error: unknown) =>
      log.error({ cause: messageOf(error) }, 'could not open the store'),
    );
  }

  reopen(reindex: boolean): Promise<Engine> {
    const reason = new QuorateError(
      'unavailable',
      'The work was stopped for a rebuild of the catalog.',
      'Run the command again.',
    );
    const replace = async (): Promise<Engine> => {
      const engine = await Engine.open(this.#surroundings, reindex);
      engine.tellOfOpening();
      if (this.#watch) engine.start();
      this.#surroundings.onHoldingsChanged();
      return engine;
    };
    this.#isReopening = true;
    // In two steps, so that nothing keeps the old engine's AUs in memory beside the new one's.
    const closed = this.#engine.then(
      (old) => old.close(reason),
      () => {},
    );
    return (this.#engine = closed.then(replace).finally(() => (this.#isReopening = false)));
  }

  /** A rebuild that is under way is finished, not abandoned. */
  async close(reason: Error): Promise<void> {
    this.#closed = reason;
    clearInterval(this.#watch);
    await (await this.#engine.catch(() => undefined))?.close(reason);
  }
}
