import { pino, type Logger } from 'pino';
import type { PollKind } from '../audit/ledger.ts';
import { normalizeUrl } from '../collect/url.ts';
import { messageOf, QuorateError } from '../errors.ts';
import { dialableAddresses } from '../network/addresses.ts';
import { Membership } from '../network/membership.ts';
import { readConfig, type Config } from './config.ts';
import { contentOf, historyOf, resourcesOf, type Content } from './content.ts';
import { Engine, loadSources, type Surroundings } from './engine.ts';
import type { Home } from './home.ts';
import { readKey } from './init.ts';
import { lockHome } from './lock.ts';
import { Members } from './members.ts';
import { pageOf, Reports } from './reports.ts';
import type * as shapes from './shapes.ts';
import { isoTime } from './times.ts';

/** A node opened for one `command` neither listens for peers nor starts work of its own. */
export type Mode = 'running' | 'paused' | 'command';

/** Everything that an operator can ask of a node. */
export class Node {
  readonly config: Config;
  readonly log: Logger;
  readonly membership: Membership;
  readonly members: Members;
  readonly #surroundings: Surroundings;
  readonly #reports: Reports;
  readonly #unlock: () => Promise<void>;
  #engine: Promise<Engine>;
  #isReopening = false;

  private constructor(
    basics: Pick<Surroundings, 'home' | 'config' | 'key'> & {
      mode: Mode;
      membership: Membership;
      unlock: () => Promise<void>;
    },
  ) {
    const { config, key, mode, membership } = basics;
    this.config = config;
    this.membership = membership;
    this.#unlock = basics.unlock;
    const level = mode === 'command' && config.logLevel !== 'debug' ? 'silent' : config.logLevel;
    const log = (this.log = pino(
      { level, base: { node: membership.name } },
      pino.destination({ dest: 2, sync: true }),
    ));
    this.members = new Members({
      key,
      membership,
      log,
      listen: mode === 'command' ? [] : config.listen,
      answer: async (peer, request) => (await this.#ready()).answer(peer, request),
    });
    this.#reports = new Reports(membership, config.audit);
    this.#surroundings = {
      ...basics,
      log,
      self: membership.self,
      peers: this.members,
      paused: mode !== 'running',
      onCorruptCatalog: () => this.#reopenUnasked(true),
    };
    this.#engine = Engine.open(this.#surroundings, false);
  }

  static async open(home: Home, mode: Mode): Promise<Node> {
    const config = readConfig(home);
    const key = readKey(home);
    const unlock = await lockHome(home);
    let node: Node | undefined;
    try {
      node = new Node({
        home,
        config,
        key,
        mode,
        unlock,
        membership: await Membership.open({ dir: home.dir, key }),
      });
      const engine = await node.#engine;
      if (mode === 'command') return node;
      const listening = (await node.members.network()).addresses();
      const hasAnyPort = config.listen.some((address) => address.endsWith('/0'));
      await node.membership.announce(
        config.announce ?? (hasAnyPort ? listening : dialableAddresses(config.listen)),
      );
      for (const { summary } of engine.store.archives())
        if (summary.damagedBodies > 0) engine.repairSoon(summary.id);
      return node;
    } catch (error) {
      await (node ? node.close() : unlock());
      throw error;
    }
  }

  async close(): Promise<void> {
    const stopping = new QuorateError(
      'unavailable',
      'The node is stopping.',
      'Run the command again; it goes on where it stopped.',
    );
    // A rebuild that is under way is finished, not abandoned.
    const engine = await this.#engine.catch(() => undefined);
    this.#isReopening = true;
    await Promise.all([engine?.close(stopping), this.members.stop()]);
    await this.#unlock();
  }

  async status(paging: shapes.Paging): Promise<shapes.Status> {
    const { store } = await this.#ready();
    const { name, self: peerId } = this.membership;
    const volumeAvailable = await store.volume.isAvailable();
    const report = this.#reports.status(store.archives(), volumeAvailable, paging);
    return { name, peerId, paused: this.#surroundings.paused, volumeAvailable, ...report };
  }

  async aus(paging: shapes.Paging): Promise<shapes.AuPage> {
    const { store } = await this.#ready();
    const { page, next } = pageOf(store.archives(), ({ summary }) => summary.id, paging);
    const volumeAvailable = await store.volume.isAvailable();
    return { aus: page.map((archive) => this.#reports.au(archive, volumeAvailable)), next };
  }

  async au(id: string): Promise<shapes.AuDetail> {
    return this.#reports.auDetail((await this.#ready()).archive(id));
  }

  /** Adding an AU again is harmless: it takes the options that are given, and syncs. */
  async addAu(options: shapes.NewAu): Promise<shapes.Synced> {
    const { findSource, defaultIdOf } = await loadSources();
    const undiscovered = options.collect === false;
    if (undiscovered && options.id === undefined) {
      throw new QuorateError(
        'invalid',
        'Without asking the source, there is no way to tell the id.',
        'Give the id that its holders use.',
      );
    }
    const source = undiscovered ? normalizeUrl(options.url) : await findSource(options.url);
    const id = options.id ?? defaultIdOf(source);
    const { store, jobs } = await this.#ready();
    await jobs.run(id, 'add', async () => {
      const known = store.evenRemoved(id)?.summary;
      const isSettled = known !== undefined && known.versions > 0 && !known.undiscovered;
      if (isSettled && known.source !== source && !undiscovered) {
        const remedy = 'Choose another id, or first delete that AU with `quorate au remove ID --purge`.';
        throw new QuorateError('conflict', `The id ${id} belongs to an AU from ${known.source}.`, remedy);
      }
      const standing = known?.removed ? undefined : known;
      await store.define({
        id,
        ...(isSettled ? { source: known.source } : { source, undiscovered }),
        open: options.open ?? standing?.open ?? false,
        connections: options.connections ?? standing?.connections,
      });
    });
    return undiscovered
      ? { id, created: 0, updated: 0, deleted: 0, failed: 0, failures: [], warnings: [] }
      : this.sync(id);
  }

  /** It does not wait its turn behind a sync: closing an AU must take effect now. */
  async changeAu(id: string, change: shapes.AuChange): Promise<shapes.AuDetail> {
    await (await this.#ready()).archive(id).commit((transaction) => {
      const { source, open, connections, undiscovered, removed } = transaction.summary;
      if (!removed)
        transaction.add({ type: 'define', id, source, open, connections, undiscovered, ...change });
    });
    return this.au(id);
  }

  async removeAu(id: string, purge: boolean): Promise<shapes.Removed> {
    await (await this.#ready()).remove(id, purge);
    return { id, purged: purge };
  }

  async sync(id: string): Promise<shapes.Synced> {
    const { at: _, ...result } = await (await this.#ready()).sync(id);
    return { id, ...result };
  }

  async poll(id: string, kind: PollKind): Promise<shapes.Polled> {
    const engine = await this.#ready();
    return this.#reports.polled(engine.archive(id), await engine.poll(id, kind));
  }

  async resources(id: string, paging: shapes.Paging): Promise<shapes.ResourcePage> {
    return resourcesOf((await this.#ready()).archive(id), paging);
  }

  async history(id: string, url: string): Promise<shapes.Observation[]> {
    return historyOf((await this.#ready()).archive(id), url);
  }

  async content(id: string, url: string, at: string | undefined): Promise<Content> {
    const engine = await this.#ready();
    return contentOf(engine.archive(id), url, at, () => engine.repairSoon(id));
  }

  async alarms(): Promise<shapes.Alarm[]> {
    const { store } = await this.#ready();
    return (await Promise.all(store.archives().map((archive) => this.#reports.alarms(archive)))).flat();
  }

  async activities(): Promise<shapes.Activity[]> {
    const { jobs } = await this.#ready();
    return jobs.activities().map((activity) => ({ ...activity, startedAt: isoTime(activity.startedAt) }));
  }

  async reindex(): Promise<shapes.Reindexed> {
    await (await this.#ready()).store.volume.requireAvailable();
    const { store } = await this.#reopen(true);
    const { corruption: _, ...opening } = store.opening;
    const summaries = store.archives().map(({ summary }) => summary);
    const sum = (field: 'versions' | 'damagedBodies'): number =>
      summaries.reduce((total, summary) => total + summary[field], 0);
    return { aus: summaries.length, versions: sum('versions'), damaged: sum('damagedBodies'), ...opening };
  }

  async #ready(): Promise<Engine> {
    const opening = this.#engine;
    const engine = await opening.catch(() => undefined);
    if (opening !== this.#engine) return this.#ready();
    // An engine that failed to open, as on a full disk, is tried again.
    if (!engine) return this.#reopen(false);
    const { volume } = engine.store;
    if (volume.missedAtStart && (await volume.isMounted())) this.#reopenUnasked(false);
    return this.#engine;
  }

  #reopenUnasked(reindex: boolean): void {
    if (this.#isReopening) return;
    this.log.warn(reindex ? 'the catalog is corrupt: rebuilding it' : 'the volume is back');
    this.#reopen(reindex).catch((error: unknown) =>
      this.log.error({ cause: messageOf(error) }, 'could not open the store'),
    );
  }

  #reopen(reindex: boolean): Promise<Engine> {
    const reason = new QuorateError(
      'unavailable',
      'The work was stopped for a rebuild of the catalog.',
      'Run the command again.',
    );
    this.#isReopening = true;
    this.#engine = this.#engine
      .then(
        (engine) => engine.close(reason),
        () => {},
      )
      .then(() => Engine.open(this.#surroundings, reindex))
      .finally(() => (this.#isReopening = false));
    return this.#engine;
  }
}
