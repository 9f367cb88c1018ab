import { pino } from 'pino';
import type { Reply } from '../audit/messages.ts';
import { QuorateError } from '../errors.ts';
import { dialableAddresses } from '../network/addresses.ts';
import { inventoryProtocol } from '../network/inventory-messages.ts';
import { serve } from '../network/protocol.ts';
import { statusProtocol } from '../network/status-messages.ts';
import { DepotError } from '../store/depots/depot.ts';
import { Throttle } from '../throttle.ts';
import { Alerts } from './alerts/alerts.ts';
import { readConfig } from './config.ts';
import { cryptographyOf, signerOf } from './cryptography.ts';
import { checkupServices } from './doctor/services.ts';
import { EngineHolder } from './engine-holder.ts';
import { MIB, type Engine } from './engine.ts';
import { Feed } from './feed.ts';
import { readHomeFiles } from './home-files.ts';
import type { Home } from './home.ts';
import { Jobs } from './jobs.ts';
import { lockHome } from './lock.ts';
import { Members } from './members.ts';
import { keepOffloading } from './offloading.ts';
import { Keeper } from './recovery/keeper.ts';
import { Parts } from './recovery/parts.ts';
import { Recovery } from './recovery/recovery.ts';
import { recoverIfWiped } from './recovery/wipe.ts';
import { Sharing } from './sharing.ts';
import { Notes, openSoftState } from './soft-state.ts';
import { answerStatus } from './status/network.ts';
import { Obstacles } from './status/obstacles.ts';
import type { Surroundings } from './surroundings.ts';
import { inventorySignerOf } from './transfer/inventory-signer.ts';
import { answerInventory } from './transfer/inventory.ts';
import { Subscriber } from './websub.ts';
import { Work } from './work.ts';

/** A node opened for one `command` neither listens for peers nor starts work of its own. */
export type Mode = 'running' | 'paused' | 'command';

/** Where this node keeps its content is no business of a peer's. */
function declineOutage(error: unknown): Reply {
  if (error instanceof DepotError) return { type: 'decline', reason: 'unavailable' };
  throw error;
}

/** Opens a home, wires its parts together, and closes them in order. */
export class Node {
  readonly surroundings: Surroundings;
  readonly mode: Mode;
  readonly sharing: Sharing;
  readonly work: Work;
  readonly alerts: Alerts;
  readonly #engines: EngineHolder;
  readonly #recovery: Recovery;
  readonly #subscriber: Subscriber;
  readonly #keeper: Keeper;
  readonly #closing = new AbortController();

  readonly #release: () => Promise<void>;

  private constructor(
    lasting: Omit<
      Surroundings,
      | 'failures'
      | 'isRecovering'
      | 'onChannels'
      | 'onCorruptCatalog'
      | 'beforeLosingCatalog'
      | 'onHoldingsChanged'
    >,
    mode: Mode,
    release: () => Promise<void>,
  ) {
    const surroundings: Surroundings = (this.surroundings = {
      ...lasting,
      failures: new Notes(lasting.state, 'failures'),
      isRecovering: () => this.#recovery.isUnderWay,
      onChannels: (au, channels) => this.#subscriber.follow(au, channels),
      onCorruptCatalog: () => this.#engines.reopenUnasked(true),
      beforeLosingCatalog: () => this.#recovery.beginIfAusAreLost(),
      onHoldingsChanged: () => this.sharing.changed(),
    });
    this.mode = mode;
    this.#release = release;
    this.#engines = new EngineHolder(surroundings);
    this.sharing = new Sharing(surroundings, () => this.#engines.ready());
    this.#recovery = new Recovery(surroundings, () => this.#engines.ready());
    this.#subscriber = new Subscriber(surroundings, () => this.#engines.ready());
    this.work = new Work({
      surroundings,
      engines: this.#engines,
      sharing: this.sharing,
      recovery: this.#recovery,
    });
    this.alerts = new Alerts(surroundings, () => this.#engines.ready());
    lasting.membership.watch(() => lasting.feed.publish({ type: 'members' }));
    this.#keeper = new Keeper({
      path: lasting.home.keptJournals,
      log: lasting.log,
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
    const unlock = await lockHome(home);
    let close = unlock;
    try {
      const { key, membership, collections, tenancy } = await readHomeFiles(home, config);
      await tenancy.settle({ isStart: mode !== 'command' });
      const level = mode === 'command' && config.logLevel !== 'debug' ? 'silent' : config.logLevel;
      const log = pino({ level, base: { node: membership.name } }, pino.destination({ dest: 2, sync: true }));
      const state = await openSoftState(home.state, log);
      const release = (close = () => state.close().then(unlock));
      await recoverIfWiped({ home, membership, state, log });
      const shared = {
        membership,
        tenancy,
        log,
        state,
        networkRate: new Throttle(config.networkMiBPerSecond * MIB),
      };
      const members = await Members.open({
        ...shared,
        key,
        home,
        rules: config.audit,
        listen: mode === 'command' ? [] : config.listen,
        answer: async (peer, request) =>
          (await node.#engines.ready()).answer(peer, request).catch(declineOutage),
        keep: (peer, request) => node.#keeper.handle(peer, request),
        services: [
          serve(statusProtocol, async (peer, request) => answerStatus(await node.engine(), peer, request)),
          serve(inventoryProtocol, async (_, request) => answerInventory(await node.engine(), request)),
          ...checkupServices(() => node.surroundings),
        ],
      });
      const keys = {
        crypto: cryptographyOf(key),
        signer: signerOf(key, membership.self),
        inventories: inventorySignerOf(key),
        parts: new Parts(key),
      };
      const feed = new Feed();
      const node: Node = new Node(
        {
          ...shared,
          ...keys,
          home,
          config,
          members,
          collections,
          feed,
          jobs: new Jobs(feed),
          obstacles: await Obstacles.open(state, log),
          paused: mode !== 'running',
        },
        mode,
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
    if (this.mode !== 'command') await this.alerts.start();
    (await this.#engines.opened()).tellOfOpening();
    if (this.surroundings.paused) return;
    await this.#subscriber.start();
    await this.#engines.startScheduling();
    this.#recovery.start();
    void keepOffloading(this.surroundings, () => this.engine(), this.#closing.signal);
  }

  async close(): Promise<void> {
    const stopping = new QuorateError(
      'unavailable',
      'The node is stopping.',
      'Run the command again; it goes on where it stopped.',
    );
    this.surroundings.networkRate.lift();
    this.#closing.abort(stopping);
    this.#subscriber.stop();
    const background = [this.sharing.stop(), this.#recovery.stop(), this.alerts.stop()];
    await Promise.all([this.#engines.close(stopping), this.surroundings.members.stop(), ...background]);
    await this.#keeper.close();
    await this.#release();
  }

  /** Ask for it anew each time: it is replaced when the catalog is rebuilt. */
  engine(): Promise<Engine> {
    return this.#engines.ready();
  }

  async #goOnline(): Promise<void> {
    const { members, membership, config } = this.surroundings;
    const { network } = await members.started();
    const hasAnyPort = config.listen.some((address) => address.endsWith('/0'));
    await membership.announce(
      config.announce ?? (hasAnyPort ? network.addresses() : dialableAddresses(config.listen)),
      config.institution,
    );
    await this.sharing.start();
  }
}
