import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { codeOf, messageOf, QuorateError } from '../../errors.ts';
import type { Home } from '../home.ts';
import type { AlertSettings } from './settings.ts';

const MAX_BYTES = 8192;

/** As they are named in the settings, so perhaps relative to the home. */
export function secretFilesOf({ mail, webhooks }: AlertSettings): string[] {
  const files = webhooks.flatMap(({ urlFile, secretFile }) => [urlFile, secretFile]);
  return [mail?.passwordFile, ...files].filter((file) => file !== undefined);
}

/** Gives one byte more than `maxBytes` of a file that is too long. */
export function readSecretBytes(path: string, maxBytes: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: maxBytes })).catch((error: unknown) => {
    throw new QuorateError(
      'failed',
      `Cannot read ${path} (${codeOf(error) ?? messageOf(error)}).`,
      "Make it a file that the node's user can read, or correct its name in config.yaml.",
    );
  });
}

/** It is read for each use, so it can be changed with no restart. */
export async function readSecret(home: Home, file: string): Promise<string> {
  const path = resolve(home.dir, file);
  const bytes = await readSecretBytes(path, MAX_BYTES);
  const secret = new TextDecoder().decode(bytes).trim();
  if (bytes.length <= MAX_BYTES && /^[^\p{Cc}\ufffd]+$/u.test(secret)) return secret;
  throw new QuorateError(
    'failed',
    `${path} does not hold one line of UTF-8 text, of up to ${MAX_BYTES} bytes.`,
    'Put the secret in it and nothing else, and save it as UTF-8.',
  );
}

export async function readWebhookUrl(home: Home, file: string): Promise<URL> {
  const text = await readSecret(home, file);
  const url = /^https?:\/\/\S+$/i.test(text) ? URL.parse(text) : null;
  if (url) return url;
  throw new QuorateError(
    'failed',
    `${resolve(home.dir, file)} does not hold an http(s) URL.`,
    "Put the webhook's URL in it, and nothing else.",
  );
}
