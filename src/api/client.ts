import type { IncomingMessage } from 'node:http';
import { dirname } from 'node:path';
import type { Readable } from 'node:stream';
import { messageOf, QuorateError } from '../errors.ts';
import type { AlarmFilter } from '../node/alarms.ts';
import type { JobFilter } from '../node/jobs.ts';
import type * as shapes from '../node/shapes.ts';
import type { GrantFilter } from '../node/status/grants.ts';
import type { HistoryFilter } from '../node/status/history.ts';
import type { AuFilter } from '../node/status/overview.ts';
import type { PollFilter } from '../node/status/polls.ts';
import type { ChangeFilter } from './access/change-log.ts';
import { Transport, type Address } from './transport.ts';

/** The client follows a list's pages itself. `limit` is then the size of each. */
type Unpaged<Filter> = Omit<Filter, 'cursor'>;

const pathTo = (list: string, id: string, rest: string = ''): string =>
  `/${list}/${encodeURIComponent(id)}${rest}`;

/** The admin API, typed. A call waits for its work to end, and rejects with a QuorateError. */
export class Client {
  readonly url: string;
  readonly #api: Transport;

  constructor(address: Address) {
    this.url = address.url;
    this.#api = new Transport(address);
  }

  isUp(): Promise<boolean> {
    return this.#api.isUp();
  }

  status(query: AuFilter = {}): Promise<shapes.Status> {
    return this.#api.call('GET', '/status', { query });
  }

  network(): Promise<shapes.Network> {
    return this.#api.call('GET', '/network');
  }

  grid(query: AuFilter & { ask?: boolean } = {}): Promise<shapes.Grid> {
    return this.#api.call('GET', '/grid', { query });
  }

  alarms(filter: Unpaged<AlarmFilter> = {}): Promise<shapes.Alarm[]> {
    return this.#api.all('/alarms', 'alarms', filter);
  }

  alarm(id: string): Promise<shapes.AlarmDetail> {
    return this.#api.call('GET', pathTo('alarms', id));
  }

  resolveAlarm(id: string, body: shapes.Resolution = {}): Promise<shapes.Resolved> {
    return this.#api.call('POST', pathTo('alarms', id, '/resolution'), { body });
  }

  async offers(): Promise<shapes.Offer[]> {
    await this.#api.call('GET', '/offers', { query: { refresh: true, limit: 1 } });
    return this.#api.all('/offers', 'offers');
  }

  takeAu(id: string, { from }: { from?: string } = {}): Promise<shapes.Synced> {
    return this.#api.call('POST', pathTo('offers', id, '/take'), { body: { from } });
  }

  addAu(body: shapes.NewAu): Promise<shapes.Synced> {
    return this.#api.call('POST', '/aus', { body });
  }

  previewAu(body: shapes.NewAu): Promise<shapes.Preview> {
    return this.#api.call('POST', '/previews', { body });
  }

  aus(filter: Unpaged<AuFilter> = {}): AsyncGenerator<shapes.Au> {
    return this.#api.items('/aus', 'aus', filter);
  }

  /** With `ask`, its holders are asked whose copies they have verified. */
  au(id: string, query: { ask?: boolean } = {}): Promise<shapes.AuDetail> {
    return this.#api.call('GET', pathTo('aus', id), { query });
  }

  auEvents(id: string, filter: Unpaged<HistoryFilter> = {}): AsyncGenerator<shapes.HistoryEvent> {
    return this.#api.items(pathTo('aus', id, '/events'), 'events', filter);
  }

  changeAu(id: string, body: shapes.AuChange): Promise<shapes.AuDetail> {
    return this.#api.call('PATCH', pathTo('aus', id), { body });
  }

  triggerAu(id: string, body: shapes.TriggerRequest): Promise<shapes.AuDetail> {
    return this.#api.call('POST', `${pathTo('aus', id)}/triggers`, { body });
  }

  removeAu(id: string, { purge }: { purge?: boolean } = {}): Promise<shapes.Removed> {
    return this.#api.call('DELETE', pathTo('aus', id), { query: { purge } });
  }

  collections(): Promise<shapes.Collection[]> {
    return this.#api.all('/collections', 'collections');
  }

  setCollection(path: string, body: shapes.SettingsChange = {}): Promise<shapes.Collection[]> {
    return this.#api.call('PATCH', pathTo('collections', path), { body });
  }

  removeCollection(path: string): Promise<shapes.Collection[]> {
    return this.#api.call('DELETE', pathTo('collections', path));
  }

  sync(id: string, { audit, accept }: shapes.SyncRequest = {}): Promise<shapes.Synced> {
    return this.#api.call('POST', pathTo('aus', id, '/syncs'), { body: { audit, accept } });
  }

  poll(id: string, { kind }: { kind?: shapes.Polled['kind'] } = {}): Promise<shapes.Polled> {
    return this.#api.call('POST', pathTo('aus', id, '/polls'), { body: { kind } });
  }

  restore(id: string, { from }: { from: string }): Promise<shapes.Polled> {
    return this.#api.call('POST', pathTo('aus', id, '/restorations'), { body: { from } });
  }

  polls(filter: Unpaged<PollFilter> = {}): AsyncGenerator<shapes.PollSummary> {
    return this.#api.items('/polls', 'polls', filter);
  }

  pastPoll(id: string): Promise<shapes.PollDetail> {
    return this.#api.call('GET', pathTo('polls', id));
  }

  grants(filter: Unpaged<GrantFilter> = {}): AsyncGenerator<shapes.Grant> {
    return this.#api.items('/grants', 'grants', filter);
  }

  resources(id: string): AsyncGenerator<shapes.Resource> {
    return this.#api.items(pathTo('aus', id, '/resources'), 'resources');
  }

  versions(id: string): AsyncGenerator<shapes.Version> {
    return this.#api.items(pathTo('aus', id, '/versions'), 'versions');
  }

  history(id: string, url: string): Promise<shapes.Observation[]> {
    return this.#api.call('GET', pathTo('aus', id, '/history'), { query: { url } });
  }

  /** Every byte that it yields is verified. It throws if it meets damage part of the way. */
  async *content(
    id: string,
    url: string,
    { at, sha256 }: { at?: string; sha256?: string } = {},
  ): AsyncGenerator<Buffer> {
    const open = (): Promise<IncomingMessage> =>
      this.#api.open('GET', pathTo('aus', id, '/content'), { query: { url, at, sha256 } });
    const response = await open();
    try {
      yield* response as AsyncIterable<Buffer>;
    } catch (error) {
      // The node can only hang up on a body that it has begun. Asked again, it says why.
      (await open()).destroy();
      throw new QuorateError('unavailable', `The body was cut short: ${messageOf(error)}.`, 'Try again.');
    }
  }

  /** The path is on the node's machine, as it is for `exportFiles`. Both need the owner's token. */
  importFiles(id: string, body: shapes.ImportRequest): Promise<shapes.Synced> {
    return this.#api.call('POST', pathTo('aus', id, '/imports'), { body, opens: body.path });
  }

  exportFiles(id: string, body: shapes.ExportRequest): Promise<shapes.Exported> {
    return this.#api.call('POST', pathTo('aus', id, '/exports'), { body, opens: dirname(body.path) });
  }

  plugins(): Promise<shapes.Plugin[]> {
    return this.#api.call('GET', '/plugins');
  }

  plugin(name: string): Promise<shapes.PluginDetail> {
    return this.#api.call('GET', pathTo('plugins', name));
  }

  /** What to give to `addAu` or `previewAu`. */
  compilePlugin(body: shapes.PluginUse): Promise<shapes.NewAu> {
    return this.#api.call('POST', '/plugin-requests', { body });
  }

  discoverTitles(body: shapes.PluginUse): Promise<shapes.Discovery> {
    return this.#api.call('POST', '/discoveries', { body });
  }

  addTitles(body: shapes.TitleList): Promise<shapes.TitlesAdded> {
    return this.#api.call('POST', '/titles', { body });
  }

  holdings(query: { in?: string } = {}): Promise<shapes.Holdings> {
    return this.#api.call('GET', '/titles', { query });
  }

  reindex(): Promise<shapes.Reindexed> {
    return this.#api.call('POST', '/reindex');
  }

  offload(): Promise<shapes.Offloaded> {
    return this.#api.call('POST', '/offload');
  }

  reclaim(body: shapes.ReclaimRequest = {}): Promise<shapes.Reclaimed> {
    return this.#api.call('POST', '/reclaim', { body });
  }

  jobs(filter: Unpaged<JobFilter> = {}): Promise<shapes.Job[]> {
    return this.#api.all('/jobs', 'jobs', filter);
  }

  /** With `wait`, it answers when the job has ended. */
  job(id: string, query: { wait?: boolean } = {}): Promise<shapes.Job> {
    return this.#api.call('GET', pathTo('jobs', id), { query });
  }

  cancelJob(id: string): Promise<shapes.Job> {
    return this.#api.call('POST', pathTo('jobs', id, '/cancellation'));
  }

  /** What changes from now on, until the loop is left. The first event is a `reset`. */
  async *events(query: { type?: shapes.NodeEvent['type'][] } = {}): AsyncGenerator<shapes.NodeEvent> {
    const input = await this.#api.open('GET', '/events', { query });
    try {
      for await (const line of (await import('node:readline')).createInterface({ input }))
        if (line.startsWith('data: ')) yield JSON.parse(line.slice('data: '.length)) as shapes.NodeEvent;
    } catch (error) {
      throw new QuorateError(
        'unavailable',
        `The event stream was cut: ${messageOf(error)}.`,
        'Open it again.',
      );
    } finally {
      input.destroy();
    }
  }

  peers(): Promise<shapes.Peer[]> {
    return this.#api.all('/peers', 'peers');
  }

  removePeer(name: string): Promise<shapes.Peer> {
    return this.#api.call('DELETE', pathTo('peers', name));
  }

  replacePeer(oldName: string, newName: string): Promise<shapes.Replaced> {
    return this.#api.call('POST', pathTo('peers', oldName, '/replacement'), { body: { by: newName } });
  }

  invite({ steward }: { steward?: boolean } = {}): Promise<shapes.Invitation> {
    return this.#api.call('POST', '/invitations', { body: { steward } });
  }

  join(code: string): Promise<shapes.Peer[]> {
    return this.#api.call('POST', '/join', { body: { code } });
  }

  tokens(): Promise<shapes.Token[]> {
    return this.#api.all('/tokens', 'tokens');
  }

  addToken(body: Pick<shapes.NewToken, 'name'> & Partial<shapes.NewToken>): Promise<shapes.IssuedToken> {
    return this.#api.call('POST', '/tokens', { body });
  }

  revokeToken(name: string): Promise<shapes.Token> {
    return this.#api.call('DELETE', pathTo('tokens', name));
  }

  /** A link to the dashboard. */
  signIn(): Promise<shapes.Session> {
    return this.#api.call('POST', '/sessions');
  }

  changes(filter: Unpaged<ChangeFilter> = {}): AsyncGenerator<shapes.Change> {
    return this.#api.items('/changes', 'changes', filter);
  }

  doctor(): Promise<shapes.Checkup> {
    return this.#api.call('GET', '/checkup');
  }

  /** Sends a trial alert to each destination. */
  testAlerts(): Promise<shapes.AlertTrial> {
    return this.#api.call('POST', '/alert-trials');
  }

  /** The audit evidence, as a ZIP file. */
  report(query: shapes.ReportScope = {}): Promise<Readable> {
    return this.#api.open('GET', '/report', { query });
  }
}
