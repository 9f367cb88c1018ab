/** A study's runs, summed up cell by cell. Nothing here depends on where, when or in what order they ran. */
import { MEASURES, type Breach, type MeasureName, type Run } from '../measure/measures.ts';
import type { Scenario } from '../scenario/schema.ts';
import type { Values } from './cells.ts';
import { estimate, type Estimate } from './estimate.ts';
import type { Plan, Study } from './plan.ts';
import type { PluginIdentity } from './plugin.ts';

export const MEASURE_NAMES = Object.keys(MEASURES) as MeasureName[];

export interface CellResults {
  values: Values;
  measures: Record<MeasureName, Estimate>;
  runs: Run[];
}

export interface Results {
  /** The scenario's name. */
  scenario: string;
  version: string;
  plugin: PluginIdentity | null;
  seeds: number[];
  settings: Scenario;
  /** Quorate's own protocol breached a promise. */
  needsAttention: boolean;
  cells: CellResults[];
}

export type SeededBreach = Breach & { seed: number };

type Head = Omit<Results, 'cells'>;
type Means = Record<MeasureName, number | null>;

export interface CellSummary extends Means {
  intervals: Record<MeasureName, Omit<Estimate, 'mean'>>;
  firstBreaches: SeededBreach[];
}

/** The baselines breach promises by design, and a plugin may. */
export function isUnexpectedBreach(study: Study, scenario: Scenario, run: Run): boolean {
  return scenario.protocol === 'quorate' && !study.plugin && Boolean(run.measures.breaches);
}

/** `runs` are in the plan's order. */
export function resultsOf(plan: Plan, runs: Run[]): Results {
  const { study, seeds } = plan;
  return {
    scenario: study.name,
    version: study.version,
    plugin: study.plugin,
    seeds,
    settings: study.settings,
    needsAttention: runs.some((run, index) => isUnexpectedBreach(study, plan.runs[index]!.scenario, run)),
    cells: plan.cells.map(({ values }, index) => {
      const own = runs.slice(index * seeds.length, (index + 1) * seeds.length);
      const measures = byMeasure((name) =>
        estimate(
          // A saved run may be from before there was such a measure.
          own.map((run) => run.measures[name] ?? null),
          MEASURES[name][0],
        ),
      );
      return { values, measures, runs: own };
    }),
  };
}

export function breachesOf({ runs }: CellResults): SeededBreach[] {
  return runs.flatMap(({ seed, breaches }) => breaches.map((breach) => ({ seed, ...breach })));
}

/** What `sim run --json` prints. */
export function runSummary({ cells, ...head }: Results): Head & CellSummary & { seed: number } {
  return { ...head, seed: head.seeds[0]!, ...cellSummary(cells[0]!) };
}

/** What `sim sweep --json` prints, and results.json holds. */
export function sweepSummary({
  cells,
  ...head
}: Results): Head & { cells: (CellSummary & { values: Values })[] } {
  return { ...head, cells: cells.map((cell) => ({ values: cell.values, ...cellSummary(cell) })) };
}

function cellSummary(cell: CellResults): CellSummary {
  return {
    ...byMeasure((name) => cell.measures[name].mean),
    intervals: byMeasure((name) => {
      const { n, low, high } = cell.measures[name];
      return { n, low, high };
    }),
    firstBreaches: breachesOf(cell),
  };
}

function byMeasure<T>(valueOf: (name: MeasureName) => T): Record<MeasureName, T> {
  return Object.fromEntries(MEASURE_NAMES.map((name) => [name, valueOf(name)])) as Record<MeasureName, T>;
}
