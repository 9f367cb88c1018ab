import type { Rules } from '../../src/audit/rules.ts';
import type { Simulation } from '../model/simulation.ts';
import { Checkers } from './checkers.ts';
import { DamageGauge } from './damage-gauge.ts';
import { EventGauge } from './event-gauge.ts';
import { LossGauge } from './loss-gauge.ts';
import { MEASURES, type Checkpoint, type MeasureName, type Measures, type Run } from './measures.ts';
import { RepairerGauge } from './repairer-gauge.ts';

/** The checkers and every gauge, attached to one simulation. */
export class Instruments {
  readonly #simulation: Simulation;
  readonly #checkers: Checkers;
  readonly #damage: DamageGauge;
  readonly #loss: LossGauge;
  readonly #repairers: RepairerGauge;
  readonly #events: EventGauge;
  readonly #checkpoints: Checkpoint[] = [];

  constructor(simulation: Simulation, rules: Rules) {
    this.#simulation = simulation;
    this.#checkers = simulation.observe(new Checkers(simulation, rules));
    this.#damage = simulation.observe(new DamageGauge(simulation));
    this.#loss = simulation.observe(new LossGauge(simulation));
    this.#repairers = simulation.observe(new RepairerGauge());
    this.#events = simulation.observe(new EventGauge());
  }

  checkpoint(year: number): void {
    this.#checkpoints.push({
      year,
      accessFailureProbability: this.#damage.endPeriod(),
      alarms: this.#events.counts.alarms,
      irrecoverable: this.#loss.count(),
    });
  }

  read(): Omit<Run, 'seed'> {
    const simulation = this.#simulation;
    const honest = [...simulation.nodes()].filter(({ isCorrupt }) => !isCorrupt);
    for (const node of honest)
      if (node.isMember) for (const copy of node.copies()) this.#checkers.inspect(copy);
    const { counts, breaches } = this.#checkers;
    const found: Measures = {
      ...this.#damage.read(),
      ...this.#repairers.read(),
      ...this.#events.counts,
      irrecoverable: this.#loss.count(),
      leaks: counts.leak,
      breaches: Object.values(counts).reduce((sum, count) => sum + count),
      messages: simulation.network.messages,
      bytesRead: honest.reduce((bytes, { disk }) => bytes + disk.bytesRead, 0),
      bytesHashed: honest.reduce((bytes, { disk }) => bytes + disk.bytesHashed, 0),
      bytesSent: honest.reduce((bytes, { bytesSent }) => bytes + bytesSent, 0),
    };
    const names = Object.keys(MEASURES) as MeasureName[];
    const measures = Object.fromEntries(names.map((name) => [name, found[name]])) as Measures;
    return { measures, checkpoints: this.#checkpoints, breaches };
  }
}
