import { pino } from 'pino';
import type { PollKind } from '../audit/ledger.ts';
import { normalizeUrl } from '../collect/url.ts';
import { QuorateError } from '../errors.ts';
import { dialableAddresses } from '../network/addresses.ts';
import { Membership } from '../network/membership.ts';
import { Throttle } from '../throttle.ts';
import { Alarms } from './alarms.ts';
import { defineAu, defineFromPeer, passOnGrants } from './aus.ts';
import { readConfig } from './config.ts';
import { contentOf, historyOf, resourcesOf, type Content, type Which } from './content.ts';
import { cryptographyOf, signerOf } from './cryptography.ts';
import { EngineHolder } from './engine-holder.ts';
import { loadSources, MIB } from './engine.ts';
import type { Home } from './home.ts';
import { readKey } from './init.ts';
import { lockHome } from './lock.ts';
import { Members } from './members.ts';
import { Keeper } from './recovery/keeper.ts';
import { Parts } from './recovery/parts.ts';
import { Recovery } from './recovery/recovery.ts';
import { pageOf, Reports } from './reports.ts';
import type * as shapes from './shapes.ts';
import { Sharing } from './sharing.ts';
import { openSoftState } from './soft-state.ts';
import type { Surroundings } from './surroundings.ts';
import { isoTime } from './times.ts';

/** A node opened for one `command` neither listens for peers nor starts work of its own. */
export type Mode = 'running' | 'paused' | 'command';

/** Everything that an operator can ask of a node. */
export class Node {
  readonly surroundings: Surroundings;
  readonly sharing: Sharing;
  readonly #engines: EngineHolder;
  readonly #recovery: Recovery;
  readonly #keeper: Keeper;
  readonly #reports: Reports;
  readonly #release: () => Promise<void>;

  private constructor(
    lasting: Omit<Surroundings, 'onCorruptCatalog' | 'onHoldingsChanged'>,
    release: () => Promise<void>,
  ) {
    const surroundings: Surroundings = (this.surroundings = {
      ...lasting,
      onCorruptCatalog: () => this.#engines.reopenUnasked(true),
      onHoldingsChanged: () => this.sharing.changed(),
    });
    this.#release = release;
    this.#engines = new EngineHolder(surroundings);
    this.sharing = new Sharing(surroundings, () => this.#engines.ready());
    this.#recovery = new Recovery(surroundings, () => this.#engines.ready());
    this.#reports = new Reports(surroundings);
    this.#keeper = new Keeper({
      path: lasting.home.keptJournals,
      quotaBytes: lasting.config.journalQuotaMiB * MIB,
      admit: async (au) => {
        const { store } = await this.#engines.ready();
        if (!store.archive(au))
          throw new QuorateError('not-found', 'It keeps journals only of AUs that it holds.');
        await store.volume
          .requireRoom()
          .catch(() => Promise.reject(new QuorateError('conflict', 'It has no room.')));
      },
    });
  }

  static async open(home: Home, mode: Mode): Promise<Node> {
    const config = readConfig(home);
    const key = readKey(home);
    const unlock = await lockHome(home);
    let close = unlock;
    try {
      const membership = await Membership.open({ dir: home.dir, key });
      const state = await openSoftState(home.state);
      const release = (close = () => state.close().then(unlock));
      const level = mode === 'command' && config.logLevel !== 'debug' ? 'silent' : config.logLevel;
      const log = pino({ level, base: { node: membership.name } }, pino.destination({ dest: 2, sync: true }));
      const shared = { membership, log, state, networkRate: new Throttle(config.networkMiBPerSecond * MIB) };
      const members = await Members.open({
        ...shared,
        key,
        rules: config.audit,
        listen: mode === 'command' ? [] : config.listen,
        answer: async (peer, request) => (await node.#engines.ready()).answer(peer, request),
        keep: (peer, request) => node.#keeper.handle(peer, request),
      });
      const keys = {
        crypto: cryptographyOf(key),
        signer: signerOf(key, membership.self),
        parts: new Parts(key),
      };
      const node: Node = new Node(
        { ...shared, ...keys, home, config, members, paused: mode !== 'running' },
        release,
      );
      close = () => node.close();
      await node.#engines.opened();
      if (mode !== 'command') await node.#goOnline();
      return node;
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** Starts the node's own work. Call it once all else has started well. */
  async begin(): Promise<void> {
    if (this.surroundings.paused) return;
    await this.#engines.startScheduling();
    this.#recovery.start();
  }

  async close(): Promise<void> {
    const stopping = new QuorateError(
      'unavailable',
      'The node is stopping.',
      'Run the command again; it goes on where it stopped.',
    );
    this.surroundings.networkRate.lift();
    const background = [this.sharing.stop(), this.#recovery.stop()];
    await Promise.all([this.#engines.close(stopping), this.surroundings.members.stop(), ...background]);
    await this.#keeper.close();
    await this.#release();
  }

  async status(paging: shapes.Paging): Promise<shapes.Status> {
    const { store } = await this.#engines.ready();
    const { membership, paused } = this.surroundings;
    const volumeAvailable = await store.volume.isAvailable();
    return {
      name: membership.name,
      peerId: membership.self,
      paused,
      recovering: this.#recovery.isUnderWay,
      volumeAvailable,
      alarms: (await (await this.alarms()).list()).length,
      ...this.#reports.status(store.archives(), volumeAvailable, paging),
    };
  }

  async aus(paging: shapes.Paging): Promise<shapes.AuPage> {
    const { store } = await this.#engines.ready();
    const { page, next } = pageOf(store.archives(), ({ summary }) => summary.id, paging);
    const volumeAvailable = await store.volume.isAvailable();
    return { aus: page.map((archive) => this.#reports.au(archive, volumeAvailable)), next };
  }

  async au(id: string): Promise<shapes.AuDetail> {
    const engine = await this.#engines.ready();
    const archive = engine.archive(id);
    return this.#reports.auDetail(archive, await engine.scheduler.planOf(archive));
  }

  async addAu({ url, collect = true, ...settings }: shapes.NewAu): Promise<shapes.Synced> {
    const { findSource, defaultIdOf } = await loadSources();
    if (!collect && settings.id === undefined) {
      throw new QuorateError(
        'invalid',
        'Without asking the source, there is no way to tell the id.',
        'Give the id that its holders use.',
      );
    }
    const source = collect ? await findSource(url) : normalizeUrl(url);
    const id = settings.id ?? defaultIdOf(source);
    await this.#recovery.recoverOne(id);
    await defineAu(await this.#engines.ready(), { ...settings, id, source, undiscovered: !collect });
    const result = collect
      ? await this.sync(id)
      : { id, created: 0, updated: 0, deleted: 0, failed: 0, failures: [], warnings: [] };
    if (settings.offered) await this.sharing.announce();
    return result;
  }

  async takeAu(id: string, from: string | undefined): Promise<shapes.Synced> {
    await this.sharing.take(id, from);
    return this.sync(id);
  }

  async changeAu(id: string, change: shapes.AuChange): Promise<shapes.AuDetail> {
    const engine = await this.#engines.ready();
    // It does not wait its turn behind a sync: closing an AU must take effect now.
    await engine.archive(id).redefine(change);
    if (change.offered !== undefined) await this.sharing.announce();
    return this.au(id);
  }

  async removeAu(id: string, purge: boolean): Promise<shapes.Removed> {
    await (await this.#engines.ready()).remove(id, purge);
    return { id, purged: purge };
  }

  async sync(id: string): Promise<shapes.Synced> {
    const { at: _, ...result } = await (await this.#engines.ready()).sync(id);
    return { id, ...result };
  }

  async poll(id: string, kind: PollKind): Promise<shapes.Polled> {
    await this.#recovery.recoverOne(id);
    const engine = await this.#engines.ready();
    return this.#reports.polled(engine.archive(id), await engine.poll(id, kind, { insist: true }));
  }

  /** Takes one willing repairer's word for what this node has never observed. */
  async restore(id: string, from: string): Promise<shapes.Polled> {
    const { members } = this.surroundings;
    const only = members.find(from);
    await this.#recovery.recoverOne(id);
    const engine = await this.#engines.ready();
    if (!engine.store.archive(id)) await defineFromPeer(engine, id, only, members.nameOf(only));
    return this.#reports.polled(engine.archive(id), await engine.poll(id, 'full', { only }));
  }

  async replacePeer(oldName: string, newName: string): Promise<shapes.Replaced> {
    const { members, log } = this.surroundings;
    const peerId = members.find(newName);
    const aus = await passOnGrants(await this.#engines.ready(), members, oldName, peerId);
    log.warn({ old: oldName, peerId, aus }, "the operator passed a lost key's grants to a new one");
    return { peerId, aus };
  }

  async resources(id: string, paging: shapes.Paging): Promise<shapes.ResourcePage> {
    return resourcesOf((await this.#engines.ready()).archive(id), paging);
  }

  async history(id: string, url: string): Promise<shapes.Observation[]> {
    return historyOf((await this.#engines.ready()).archive(id), url);
  }

  async content(id: string, url: string, which: Which): Promise<Content> {
    const engine = await this.#engines.ready();
    return contentOf(engine.archive(id), url, which, () => engine.damageFound(id));
  }

  async alarms(): Promise<Alarms> {
    return new Alarms(await this.#engines.ready(), this.surroundings);
  }

  async activities(): Promise<shapes.Activity[]> {
    const { jobs } = await this.#engines.ready();
    return jobs.activities().map((activity) => ({ ...activity, startedAt: isoTime(activity.startedAt) }));
  }

  async reindex(): Promise<shapes.Reindexed> {
    await (await this.#engines.ready()).store.volume.requireAvailable();
    const { store } = await this.#engines.reopen(true);
    const { corruption: _, ...opening } = store.opening;
    const summaries = store.archives().map(({ summary }) => summary);
    const sum = (field: 'versions' | 'damagedBodies'): number =>
      summaries.reduce((total, summary) => total + summary[field], 0);
    return { aus: summaries.length, versions: sum('versions'), damaged: sum('damagedBodies'), ...opening };
  }

  async #goOnline(): Promise<void> {
    const { members, membership, config } = this.surroundings;
    const { network } = await members.started();
    const hasAnyPort = config.listen.some((address) => address.endsWith('/0'));
    await membership.announce(
      config.announce ?? (hasAnyPort ? network.addresses() : dialableAddresses(config.listen)),
    );
    await this.sharing.start();
  }
}
