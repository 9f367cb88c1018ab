/** A bucket's credentials, from the files that its settings name. The node asks no service for any. */
import { resolve } from 'node:path';
import { z } from 'zod';
import { QuorateError } from '../errors.ts';
import type { Credentials } from '../store/depots/s3.ts';
import { readSecret, readSecretBytes } from './alerts/secrets.ts';
import type { BucketSettings } from './depot-settings.ts';
import type { Home } from './home.ts';

/** AWS sets no limit to a session token's size. */
const MAX_BYTES = 64 * 1024;

const word = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]+$/);
const fields = z.object({
  AccessKeyId: word,
  SecretAccessKey: word,
  SessionToken: word.nullish(),
  // The store judges the token, so a time that cannot be read is no reason to refuse it.
  Expiration: z
    .string()
    .regex(/(Z|[+-]\d\d:?\d\d)$/)
    .transform(Date.parse)
    .pipe(z.number())
    .optional()
    .catch(undefined),
});

/** As `aws configure export-credentials` and `aws sts assume-role` print them. A token's key changes with it. */
async function readCredentialsFile(home: Home, file: string): Promise<Credentials> {
  const path = resolve(home.dir, file);
  const refusal = (problem: string): QuorateError =>
    new QuorateError(
      'failed',
      `${path} ${problem}.`,
      'Put in it what `aws configure export-credentials` prints, saved as UTF-8.',
    );
  const text = new TextDecoder().decode(await readSecretBytes(path, MAX_BYTES));
  let json: { Credentials?: unknown } | null;
  try {
    json = JSON.parse(text) as typeof json;
  } catch {
    // The parser's message would quote the secrets.
    throw refusal('is not JSON');
  }
  const { data, error } = fields.safeParse(json?.Credentials ?? json);
  if (!data) throw refusal(`has no valid ${String(error.issues[0]!.path[0] ?? 'AccessKeyId')}`);
  return {
    accessKeyId: data.AccessKeyId,
    secretAccessKey: data.SecretAccessKey,
    sessionToken: data.SessionToken ?? undefined,
    expiresAt: data.Expiration,
  };
}

/** Each call reads them anew. */
export function credentialsOf(home: Home, settings: BucketSettings): () => Promise<Credentials> {
  const { accessKeyId, secretFile, credentialsFile } = settings;
  if (credentialsFile === undefined)
    return async () => ({ accessKeyId: accessKeyId!, secretAccessKey: await readSecret(home, secretFile!) });
  let last: Credentials | undefined;
  return async () => {
    try {
      return (last = await readCredentialsFile(home, credentialsFile));
    } catch (error) {
      // A renewal by `command > file` leaves the file empty for as long as the command runs.
      if (last?.expiresAt !== undefined && last.expiresAt > Date.now()) return last;
      throw error;
    }
  };
}
