/** Finds out whether a node could start with its settings and its home. It only reads, so the node may be running. */
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Policy } from '../audit/rules.ts';
import { trustWith } from '../collect/http/trust.ts';
import { messageOf, QuorateError } from '../errors.ts';
import { readSecret, readWebhookUrl, secretFilesOf } from '../node/alerts/secrets.ts';
import { credentialsOf } from '../node/bucket-credentials.ts';
import { parseConfig } from '../node/config.ts';
import { readCredentials } from '../node/credentials.ts';
import { folderOfDepot } from '../node/depot-settings.ts';
import { readHomeFiles } from '../node/home-files.ts';
import { Home } from '../node/home.ts';
import { readReadersFiles } from '../node/readers/files.ts';
import { readIdentity } from '../node/tls.ts';
import { readApiFiles } from './api-files.ts';
import { requireOriginalStopped } from './copies.ts';

export async function checkConfig(options: {
  home?: string;
  file?: string;
}): Promise<{ file: string; policy: Policy }> {
  const home = new Home(options.home);
  const { file = home.config } = options;
  const config = parseConfig(file, options.file === undefined ? home.read('config') : await readDraft(file));
  if (existsSync(home.key)) {
    await requireOriginalStopped(home);
    await readHomeFiles(home, config);
    await readApiFiles({ home, config }, { isCommand: false });
  } else {
    // Settings may be checked before `init`.
    home.requireUnused('key');
    if (config.tls) readIdentity({ home, config });
    for (const { path } of config.depots) if (path) folderOfDepot(home, path);
  }
  if (config.serve) await readReadersFiles(home, config.serve);
  // A running node reads the rest when it needs them.
  trustWith(config.sources.ca.map((name) => resolve(home.dir, name)));
  for (const name of secretFilesOf(config.alerts)) await readSecret(home, name);
  for (const { s3 } of config.depots) if (s3) await credentialsOf(home, s3)();
  for (const { urlFile } of config.alerts.webhooks) await readWebhookUrl(home, urlFile);
  await readCredentials(home.credentials);
  return { file, policy: config.audit.policy };
}

async function readDraft(file: string): Promise<string> {
  try {
    return new TextDecoder().decode(await readFile(file));
  } catch (error) {
    throw new QuorateError('invalid', `Cannot read ${file}: ${messageOf(error)}.`, 'Give a YAML file.');
  }
}
