/** The node's figures for Prometheus. No label names an AU or a peer, so their number is fixed. */
import { Counter, Gauge, Registry, type Metric } from 'prom-client';
import { OUTCOMES, POLL_KINDS } from '../../audit/ledger.ts';
import { VERSION } from '../../version.ts';
import type { Engine } from '../engine.ts';
import type { Node } from '../node.ts';
import { jobKind } from '../shapes.ts';
import type { Counted, Counts } from './counts.ts';
import { RepairerWaits } from './repairer-waits.ts';

/** Each label's values. */
type Labels = Record<string, readonly string[]>;

function combinationsOf(labels: Labels): string[][] {
  return Object.values(labels).reduce<string[][]>(
    (heads, values) => heads.flatMap((head) => values.map((value) => [...head, value])),
    [[]],
  );
}

/** One scrape's metrics. Every combination of labels is there, even at 0, so that its first rise shows. */
class Sheet {
  readonly registry = new Registry();

  gauge(name: string, help: string, value: number | boolean | undefined): void {
    if (value !== undefined) this.gauges(name, help, {}, () => Number(value));
  }

  gauges(name: string, help: string, labels: Labels, valueOf: (...values: string[]) => number): void {
    const gauge = new Gauge({ name, help, labelNames: Object.keys(labels), registers: [this.registry] });
    for (const values of combinationsOf(labels)) gauge.labels(...values).set(valueOf(...values));
  }

  tally(name: string, help: string, label: string, counts: Record<string, number>): void {
    this.gauges(name, help, { [label]: Object.keys(counts) }, (value) => counts[value]!);
  }

  counters(name: string, help: string, labels: Labels, valueOf: (...values: string[]) => number): void {
    const counter = new Counter({ name, help, labelNames: Object.keys(labels), registers: [this.registry] });
    for (const values of combinationsOf(labels)) counter.labels(...values).inc(valueOf(...values));
  }
}

export class Metrics {
  readonly contentType: string = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #node: Node;
  readonly #counts: Counts;
  readonly #waits: RepairerWaits;
  #scraping: Promise<string> | undefined;

  constructor(node: Node, counts: Counts) {
    this.#node = node;
    this.#counts = counts;
    this.#waits = new RepairerWaits(node.surroundings.feed);
  }

  /** Scrapes that overlap share one reading, so that none sees the histogram half made. */
  scrape(): Promise<string> {
    return (this.#scraping ??= this.#read().finally(() => (this.#scraping = undefined)));
  }

  async #read(): Promise<string> {
    const engine = await this.#node.engine();
    await this.#waits.catchUp(await engine.board.current());
    const sheet = new Sheet();
    addStandings(sheet, engine);
    sheet.registry.registerMetric(this.#waits as unknown as Metric);
    await addVolume(sheet, engine);
    addWork(sheet, this.#counts);
    addNode(sheet, this.#node);
    return sheet.registry.metrics();
  }
}

function addStandings(sheet: Sheet, { board, surroundings }: Engine): void {
  const { sums, oldestVerifiedAt } = board;
  sheet.gauge('quorate_safe', 'Whether `quorate status` says that all is safe.', board.isSafe);
  sheet.tally('quorate_obstructed_aus', 'AUs with an obstacle of each cause.', 'cause', sums.obstructed);
  sheet.tally('quorate_aus', 'AUs in each state.', 'state', board.totals);
  sheet.tally('quorate_alarms', 'Open alarms of each kind.', 'kind', board.alarms.counts);
  sheet.gauge(
    'quorate_oldest_verification_age_seconds',
    'Age of the oldest proof that any AU counts. Absent while none counts one.',
    oldestVerifiedAt && (Date.now() - oldestVerifiedAt) / 1000,
  );
  sheet.gauge(
    'quorate_verification_age_limit_seconds',
    'The age at which the policy stops counting a proof.',
    surroundings.config.audit.policy.evidenceMs / 1000,
  );
  sheet.gauge(
    'quorate_incomplete_aus',
    'AUs with a failed or unfinished collection, or that lack what peers hold.',
    sums.incomplete,
  );
  sheet.gauge('quorate_damaged_bodies', 'Bodies with known damage, not yet repaired.', sums.damagedBodies);
  sheet.gauge('quorate_resources', 'URLs with a current version.', sums.resources);
  sheet.gauge('quorate_versions', 'Versions held, history included.', sums.versions);
  sheet.gauge('quorate_content_bytes', 'Length of the distinct bodies, history included.', sums.bytes);
}

async function addVolume(sheet: Sheet, { board, store }: Engine): Promise<void> {
  sheet.gauge(
    'quorate_volume_available',
    'Whether the volume and every depot are available.',
    board.volumeAvailable,
  );
  // An empty mount point would give the figures of another disk.
  const space = board.reach.hasHome ? await store.volume.space() : undefined;
  sheet.gauge('quorate_volume_free_bytes', 'Free space on the volume.', space?.freeBytes);
  sheet.gauge('quorate_volume_size_bytes', 'Size of the volume.', space?.totalBytes);
  sheet.gauge('quorate_volume_floor_bytes', 'Free space below which collection stops.', space?.floorBytes);
  if (!store.volume.depots.isInUse) return;
  const depots = await store.volume.depots.states();
  const available = depots.map(({ name, problem }) => [name, Number(!problem)] as const);
  const free = depots.flatMap(({ name, freeBytes = Infinity }) =>
    freeBytes < Infinity ? [[name, freeBytes] as const] : [],
  );
  sheet.tally(
    'quorate_depot_available',
    'Whether each depot is available.',
    'depot',
    Object.fromEntries(available),
  );
  sheet.tally(
    'quorate_depot_free_bytes',
    'Free space in each depot that is a disk.',
    'depot',
    Object.fromEntries(free),
  );
  sheet.gauge(
    'quorate_offload_failing',
    'Whether the last try to offload failed.',
    store.offloader.failure !== undefined,
  );
}

function addWork(sheet: Sheet, counts: Counts): void {
  const add = (what: Counted, name: string, help: string, labels: Labels = {}): void =>
    sheet.counters(name, help, labels, (...values) => counts.of(what, ...values));
  add('polls', 'quorate_polls_total', 'Polls that it called.', { kind: POLL_KINDS, outcome: OUTCOMES });
  add('votes', 'quorate_votes_total', "Votes that it recorded in peers' polls.");
  add('syncs', 'quorate_syncs_total', 'Syncs ended.', { outcome: ['complete', 'incomplete', 'failed'] });
  add('damage', 'quorate_damaged_versions_total', 'Versions found damaged.');
  add('repairs', 'quorate_repairs_total', 'Attempts to repair a damaged version.', {
    outcome: ['repaired', 'unrepaired'],
  });
  add('jobs', 'quorate_jobs_ended_total', 'Jobs ended.', {
    kind: jobKind.options,
    state: ['done', 'failed', 'cancelled'],
  });
  const jobs = [...counts.unfinishedJobs.values()];
  sheet.gauges(
    'quorate_jobs',
    'Jobs under way.',
    { kind: jobKind.options, state: ['queued', 'running'] },
    (kind, state) => jobs.filter((job) => job.kind === kind && job.state === state).length,
  );
}

function addNode(sheet: Sheet, { surroundings, alerts }: Node): void {
  const peers = surroundings.members.list().filter(({ self }) => !self);
  sheet.gauge('quorate_peers', 'The other members.', peers.length);
  sheet.gauge(
    'quorate_peers_connected',
    'Members with a connection open. Idle connections lapse.',
    peers.filter(({ connected }) => connected).length,
  );
  sheet.gauge(
    'quorate_peers_silent',
    'Members that have not answered since they last failed to.',
    peers.filter(({ silentSince }) => silentSince).length,
  );
  const backlogs = alerts.backlogs();
  sheet.gauge(
    'quorate_alert_destinations_failing',
    'Destinations that did not take the last alert tried.',
    backlogs.filter(({ error }) => error).length,
  );
  sheet.gauge(
    'quorate_alerts_undelivered',
    'Alerts that are waiting, summed over the destinations.',
    backlogs.reduce((sum, { waiting }) => sum + waiting, 0),
  );
  sheet.gauge('quorate_paused', 'Whether it starts no work of its own.', surroundings.paused);
  sheet.gauge('quorate_recovering', 'Whether it is getting its AUs back.', surroundings.isRecovering());
  const build = { version: [VERSION], node_version: [process.versions.node] };
  sheet.gauges('quorate_build_info', 'Always 1.', build, () => 1);

  const { rss, heapUsed } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  sheet.gauge('process_resident_memory_bytes', 'Resident memory.', rss);
  sheet.gauge('nodejs_heap_size_used_bytes', 'JavaScript heap in use.', heapUsed);
  sheet.gauge('process_start_time_seconds', 'When it started, in Unix time.', performance.timeOrigin / 1000);
  sheet.counters('process_cpu_seconds_total', 'Processor time used.', {}, () => (user + system) / 1e6);
}
