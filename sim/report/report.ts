/** report.html: one file, with no script and nothing to fetch. */
import { stringify } from 'yaml';
import { auditSettings } from '../../src/node/audit-settings.ts';
import type { MeasureName } from '../measure/measures.ts';
import { MEASURE_NAMES, type Results } from '../study/results.ts';
import { accessOverTime, axisKeys, furtherRepairers, measuresAgainst } from './figures.ts';
import { facts, HEADLINES, titleOf } from './format.ts';
import { Markup, markup, note, section, type Content } from './html.ts';
import { STYLE } from './style.ts';
import { breachTable, cellTable, measureTable, tiles } from './tables.ts';

const OUTCOMES: MeasureName[] = [
  'accessFailureProbability',
  'damagedShare',
  'irrecoverable',
  'daysToRepair',
  'daysToRepairer3',
  'daysBetweenRepairers',
  'trueAlarms',
  'falseAlarms',
  'healthAlarms',
  'silentOverwrites',
  'leaks',
  'adversaryRepairs',
  'failedPolls',
];
const COSTS: MeasureName[] = ['bytesRead', 'bytesHashed', 'bytesSent', 'polls', 'messages'];

export function reportHtml(results: Results): string {
  const { scenario, version, settings } = results;
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${scenario} · Quorate simulation</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header>
<p class="kicker">Quorate ${version} · simulation</p>
<h1>${scenario}</h1>
${settings.description && markup`<p>${settings.description}</p>`}
<ul class="facts">${facts(results).map((fact) => markup`<li>${fact}</li>`)}</ul>
${results.needsAttention && markup`<p class="alert"><strong>Quorate's protocol breached a promise.</strong> See Breaches, below.</p>`}
</header>
<main>
${sections(results)}</main>
</body>
</html>
`.source;
}

function sections(results: Results): Content {
  const keys = axisKeys(results);
  const isOneCell = results.cells.length === 1;
  const costs = isOneCell
    ? measureTable(results, COSTS)
    : [
        measuresAgainst(results, keys[0]!, COSTS),
        markup`<details><summary>As a table</summary>${cellTable(
          results,
          COSTS.map((name) => [name, titleOf(name)]),
        )}</details>\n`,
      ];
  const others = MEASURE_NAMES.filter((name) => !COSTS.includes(name));
  return [
    section(
      'Headline measures',
      isOneCell ? tiles(results) : cellTable(results, HEADLINES),
      note(howToRead(results)),
    ),
    keys.map((key) => section(`Measures against ${key}`, measuresAgainst(results, key, OUTCOMES))),
    section('Access failure over time', accessOverTime(results)),
    section('Time to each further willing repairer', furtherRepairers(results)),
    section('Costs', note('Totals over all nodes and the whole run.'), costs),
    section('Breaches', breachTable(results)),
    isOneCell && section('Measures in full', measureTable(results, others)),
    section('To repeat this', repetition(results)),
  ];
}

function howToRead({ seeds }: Results): string {
  if (seeds.length === 1)
    return 'One seed gives no interval, so any difference may be chance. Add --seeds 10 to find out.';
  return (
    `Means of ${seeds.length} seeds. The small figures, and the bars and bands in the charts, are 95% confidence ` +
    'intervals. They cover chance, not errors in the model. n is given where some seeds had nothing to measure.'
  );
}

function repetition(results: Results): Content {
  const { settings, plugin, version } = results;
  const rules = stringify(auditSettings.parse(settings.audit));
  return [
    markup`<p>With Quorate ${version}, save the scenario below as <code>${results.scenario}.yaml</code>, and run:</p>\n`,
    markup`<pre>${command(results)}</pre>\n`,
    plugin && markup`<p>The SHA-256 of <code>${plugin.name}</code> is <code>${plugin.sha256}</code>.</p>\n`,
    markup`<pre class="long">${stringify(settings, { lineWidth: 0, aliasDuplicateObjects: false })}</pre>\n`,
    markup`<details><summary>The rules that <code>audit</code> comes to, with the node's defaults</summary><pre class="long">${rules}</pre></details>\n`,
  ];
}

function command({ scenario, settings, seeds, plugin }: Results): string {
  const verb = Object.keys(settings.sweep).length > 0 ? 'sweep' : 'run';
  const pluginOption = plugin ? ` --plugin ${shellPath(plugin.name)}` : '';
  return `quorate sim ${verb} ${shellPath(`${scenario}.yaml`)} --seed ${seeds[0]}${pluginOption} --out results`;
}

function shellPath(name: string): string {
  return /^\w[\w.-]*$/.test(name) ? name : `'./${name.replaceAll("'", "'\\''")}'`;
}
