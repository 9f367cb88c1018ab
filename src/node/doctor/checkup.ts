/** `quorate doctor`. One check that fails does not stop the others. */
import { existsSync } from 'node:fs';
import { dialableAddresses } from '../../network/addresses.ts';
import { Volume } from '../../store/volume.ts';
import { counted } from '../../words.ts';
import { readSecret, readWebhookUrl, secretFilesOf } from '../alerts/secrets.ts';
import { readConfig } from '../config.ts';
import { MIB } from '../engine.ts';
import { readHomeFiles } from '../home-files.ts';
import type { Node } from '../node.ts';
import type { Check, Checkup } from '../shapes.ts';
import type { Surroundings } from '../surroundings.ts';
import { checkClock, checkEvidenceDates } from './clock.ts';
import { checkDepots } from './depots.ts';
import { checkModes, checkSpace, checkVolume, checkWriting } from './disk.ts';
import { note, ok, problem, problemFrom, type Finding } from './findings.ts';
import { canvass, checkDialBack, checkNetworkSize, checkPeers } from './peers.ts';
import { checkAddresses, checkAdminApi, checkPorts } from './ports.ts';

export async function checkupOf(node: Node): Promise<Checkup> {
  const { surroundings } = node;
  const { home, config, membership } = surroundings;
  const running = node.mode !== 'command';
  // Not the store's own: a store that will not open is a reason to look at the disk.
  const volume = new Volume(home.volume, config.minFreeMiB * MIB);
  const others = membership.members().filter(({ peerId }) => peerId !== membership.self);
  const own = (): string[] =>
    running
      ? (membership.member(membership.self)?.addresses ?? [])
      : (config.announce ?? dialableAddresses(config.listen));
  const answers = await canvass(surroundings);
  const examinations: Record<string, () => Finding | Promise<Finding>> = {
    config: () => checkConfig(surroundings),
    volume: () => checkVolume(volume),
    writing: () => checkWriting(volume, surroundings),
    space: () => checkSpace(volume),
    ...((config.depots.length > 0 || existsSync(home.depots)) && {
      depots: async () => checkDepots((await node.engine()).store),
    }),
    'file-modes': () => checkModes(surroundings),
    clock: () => checkClock(answers),
    evidence: async () => checkEvidenceDates((await node.engine()).board),
    ports: () => checkPorts(surroundings, running),
    'admin-api': () => checkAdminApi(surroundings),
    addresses: () => checkAddresses(own(), others),
    peers: () => checkPeers(surroundings, answers),
    'dial-back': () => checkDialBack(surroundings, own(), answers, running),
    network: () => checkNetworkSize(surroundings),
    alerts: () => checkAlerts(node),
  };
  const checks: Check[] = [];
  for (const [name, examine] of Object.entries(examinations))
    checks.push({ name, ...(await Promise.resolve().then(examine).catch(problemFrom)) });
  return { needsAttention: checks.some(({ status }) => status === 'problem'), running, checks };
}

/** A running node would not notice a mistake until it next failed to start. */
async function checkConfig({ home }: Surroundings): Promise<Finding> {
  await readHomeFiles(home, readConfig(home));
  return ok(`${home.config} is valid.`);
}

async function checkAlerts({ alerts, surroundings: { home, config } }: Node): Promise<Finding> {
  const backlogs = alerts.backlogs();
  if (backlogs.length === 0)
    return note(
      'The node sends no alerts.',
      'Set `alerts` in config.yaml, or have Prometheus scrape /metrics.',
    );
  for (const file of secretFilesOf(config.alerts)) await readSecret(home, file);
  for (const { urlFile } of config.alerts.webhooks) await readWebhookUrl(home, urlFile);
  const failures = backlogs.flatMap(({ name, waiting, error }) =>
    error ? `${name} has ${counted(waiting, 'alert')} waiting: ${error}` : [],
  );
  if (failures.length > 0)
    return problem(failures.join(' '), 'Put that right, and run `quorate alert test`.');
  return ok(
    `They go to ${backlogs.map(({ name }) => name).join(', ')}. \`quorate alert test\` sends a trial.`,
  );
}
