/** Results as lines for a terminal. */
import { join } from 'node:path';
import { counted } from '../../src/words.ts';
import { table } from '../../src/cli/output.ts';
import type { MeasureName } from '../measure/measures.ts';
import type { NamedScenario } from '../scenario/load.ts';
import { describeValues } from '../study/cells.ts';
import { breachesOf, type Results } from '../study/results.ts';
import type { ShardResults } from '../study/study.ts';
import { facts, HEADLINES, interval, quantity, titleOf, unitOf, yearOf } from './format.ts';

const ALWAYS: MeasureName[] = [
  ...HEADLINES.map(([name]) => name),
  'polls',
  'bytesRead',
  'bytesHashed',
  'bytesSent',
];
const UNLESS_ZERO: MeasureName[] = ['trueAlarms', 'falseAlarms', 'leaks', 'silentOverwrites', 'failedPolls'];
const BREACHED = 'The protocol breached a promise';

export function scenarioLines(scenarios: NamedScenario[]): string[] {
  return table(
    scenarios.map(({ name, scenario }) => [name, scenario.description.trim().split(/(?<=\.)\s/)[0]!]),
  );
}

export function resultLines(results: Results, out?: string): string[] {
  return [
    `${results.scenario}: ${facts(results).join(', ')}`,
    '',
    ...table(Object.keys(results.settings.sweep).length > 0 ? cellRows(results) : measureRows(results)),
    ...(results.needsAttention ? ['', breachLine(results)] : []),
    ...(out === undefined
      ? []
      : ['', `The report is ${join(out, 'report.html')}, with the tables beside it.`]),
  ];
}

export function shardLines({ shard, runs, runsInStudy, needsAttention }: ShardResults): string[] {
  return [
    `Shard ${shard.index}/${shard.count} is done: ${runs} of ${counted(runsInStudy, 'run')}.`,
    ...(needsAttention ? [`${BREACHED}.`] : []),
    'When every shard is, join them with `quorate sim merge DIR... --out DIR`.',
  ];
}

function measureRows({ cells, seeds }: Results): string[][] {
  const { measures } = cells[0]!;
  const rows = [...ALWAYS, ...UNLESS_ZERO.filter((name) => measures[name].mean)].map((name) => [
    titleOf(name),
    quantity(measures[name].mean, unitOf(name)),
    interval(measures[name], unitOf(name), seeds.length),
  ]);
  return seeds.length > 1 ? [['', 'Mean', '95% interval'], ...rows] : rows;
}

/** Intervals have a line of their own, under the means, to keep the table narrow. */
function cellRows({ cells, seeds, settings }: Results): string[][] {
  const keys = Object.keys(settings.sweep);
  const rows = cells.flatMap(({ values, measures }) => {
    const means = HEADLINES.map(([name]) => quantity(measures[name].mean, unitOf(name)));
    const intervals = HEADLINES.map(([name]) => interval(measures[name], unitOf(name), seeds.length));
    const intervalRow = keys.map((_, column): string => (column === 0 ? '  95%' : '')).concat(intervals);
    return [[...Object.values(values).map(String), ...means], ...(seeds.length > 1 ? [intervalRow] : [])];
  });
  return [[...keys, ...HEADLINES.map(([, title]) => title)], ...rows];
}

function breachLine({ cells, settings }: Results): string {
  const own = cells.filter(({ values }) => (values.protocol ?? settings.protocol) === 'quorate');
  const [first] = own.flatMap((cell) =>
    breachesOf(cell).map((breach) => ({ ...breach, values: cell.values })),
  );
  if (!first) return `${BREACHED}.`;
  const { values, seed, promise, holder, at, detail } = first;
  return `${BREACHED} with ${describeValues({ ...values, seed })}: ${promise}, at ${holder} in year ${yearOf(at)}: ${detail}`;
}
