/** The recovery kit: all that a node needs to be itself again. It is read from the home, and never crosses the API. */
import { createPrivateKey, randomBytes, scryptSync, type KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, QuorateError } from '../../errors.ts';
import { writeFileDurably } from '../../files.ts';
import { peerIdOf } from '../../network/identity.ts';
import { readRoster } from '../../network/membership-files.ts';
import { Membership } from '../../network/membership.ts';
import { sha256 } from '../../store/digests.ts';
import { Home } from '../home.ts';
import { furnish, readKey, writeConfig, writeKey } from '../init.ts';
import { lockHome } from '../lock.ts';
import { recordIn } from '../tenancy/record.ts';
import { decrypt, encrypt } from './cipher.ts';
import { kitFilesOf, restoreKitFiles } from './kit-files.ts';
import { beginRecovery } from './wipe.ts';

const FORMAT = 'quorate-kit-1';
const MAX_KIT_BYTES = 32 * 1024 * 1024;
const SCRYPT = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 1024 * 1024 };

/** `data` is base64, so that mail and editors can change the kit's white space and do it no harm. */
const envelope = z.object({
  format: z.literal(FORMAT),
  name: z.string(),
  peerId: z.string(),
  salt: z.string().optional(),
  data: z.string(),
  sha256: z.string(),
});
const contents = z.object({
  key: z.string(),
  roster: z.string(),
  config: z.string(),
  files: z.record(z.string(), z.string()),
});

export interface KitOptions {
  home?: string;
  file: string;
  passphrase?: string;
}

export interface Kit {
  file: string;
  name: string;
  peerId: string;
  encrypted: boolean;
}

export class PassphraseNeededError extends QuorateError {
  override readonly name = 'PassphraseNeededError';
}

function keyFrom(passphrase: string, salt: string): Buffer {
  return scryptSync(passphrase.trim().normalize('NFKC'), salt, 32, SCRYPT);
}

export async function backup(options: KitOptions): Promise<Kit> {
  const home = new Home(options.home);
  const file = resolve(options.file);
  const key = readKey(home);
  const { name, self: peerId } = await Membership.open({ dir: home.dir, key });
  // It may hold the only key of another node.
  if (existsSync(file) && (await readEnvelope(file).catch(() => undefined))?.peerId !== peerId) {
    throw new QuorateError(
      'conflict',
      `${file} exists, and is not an earlier kit of this node.`,
      'Give another name.',
    );
  }
  const roster = await readFile(home.roster, 'utf8');
  const files = await kitFilesOf(home, { isEncrypted: options.passphrase !== undefined });
  const plain = Buffer.from(
    JSON.stringify({ key: home.read('key'), roster, config: home.read('config'), files }),
  );
  const salt = options.passphrase === undefined ? undefined : randomBytes(16).toString('hex');
  const data = salt ? encrypt(keyFrom(options.passphrase!, salt), FORMAT, plain) : plain;
  const kit = { format: FORMAT, name, peerId, salt, sha256: sha256(data), data: data.toString('base64') };
  await writeFileDurably(file, `${JSON.stringify(kit, undefined, 2)}\n`, 0o600);
  return { file, name, peerId, encrypted: salt !== undefined };
}

/** Makes an empty home the kit's node again. A home that still is that node gets back what it has lost, and looks for lost AUs. */
export async function recover(options: KitOptions): Promise<Kit> {
  const home = new Home(options.home);
  const file = resolve(options.file);
  const { salt, data } = await readEnvelope(file);
  let plain: Buffer | undefined = Buffer.from(data, 'base64');
  if (salt !== undefined) {
    const remedy = 'Give it with --passphrase-file, or in QUORATE_PASSPHRASE.';
    if (options.passphrase === undefined)
      throw new PassphraseNeededError('invalid', `${file} needs its passphrase.`, remedy);
    plain = decrypt(keyFrom(options.passphrase, salt), FORMAT, plain);
    if (!plain) throw new QuorateError('invalid', `That is not the passphrase of ${file}.`, remedy);
  }
  const { key, ...kit } = contentsOf(file, plain);
  // Before the lock too, or the operator would be told to stop a node that is not the kit's.
  await whatIsWhole(home, key);
  await mkdir(home.dir, { recursive: true, mode: 0o700 });
  const unlock = await lockHome(home);
  try {
    const whole = await whatIsWhole(home, key);
    await beginRecovery(home);
    await restoreKitFiles(home, kit.files);
    // What the home still has is newer than the kit, and is kept. Settings beside neither key nor roster are not yet the node's.
    const hasConfig =
      (whole.key || whole.roster) && (await readFile(home.config, 'utf8').catch(() => '')).trim() !== '';
    if (!hasConfig) await setAside(home.config).then(() => writeConfig(home, kit.config));
    if (!whole.roster)
      await setAside(home.roster).then(() => writeFileDurably(home.roster, kit.roster, 0o600));
    await furnish(home);
    if (!whole.key) await setAside(home.key).then(() => writeKey(home.key, key));
    const { name, self: peerId } = await Membership.open({ dir: home.dir, key });
    return { file, name, peerId, encrypted: salt !== undefined };
  } finally {
    await unlock();
  }
}

/** Whether the home's key and roster are those of the kit's node. It throws if they are another's. */
async function whatIsWhole(home: Home, key: KeyObject): Promise<{ key: boolean; roster: boolean }> {
  const [found, roster] = await Promise.all([
    Promise.resolve(home)
      .then(readKey)
      .catch(() => undefined),
    readRoster(home.dir).catch(() => undefined),
  ]);
  const knows = (each: KeyObject): boolean => roster?.chosenNameOf(peerIdOf(each)) !== undefined;
  const whole = { key: found?.equals(key) ?? false, roster: knows(key) };
  // Rot can turn a key into another good one, which the roster then does not know.
  const isOthers = whole.roster ? found && knows(found) : (found ?? roster);
  // The roster knows every member, so it does not say whose home this is.
  const wasOthers =
    (await recordIn(home.dir).then((record) => record?.node ?? peerIdOf(key))) !== peerIdOf(key);
  if (whole.key || !(isOthers || wasOthers)) return whole;
  throw new QuorateError(
    'conflict',
    `There is another node in ${home.dir}.`,
    'Give its own kit, or an empty folder with --home.',
  );
}

async function setAside(path: string): Promise<void> {
  if (existsSync(path)) await rename(path, `${path}.replaced-${Date.now()}`);
}

/** The cause is not told, since a parser's message may quote the key. */
function contentsOf(file: string, plain: Buffer): Omit<z.infer<typeof contents>, 'key'> & { key: KeyObject } {
  try {
    const kit = contents.parse(JSON.parse(plain.toString()));
    return { ...kit, key: createPrivateKey(kit.key) };
  } catch {
    throw new QuorateError(
      'invalid',
      `${file} has been changed: its contents cannot be read.`,
      'Give a file that `quorate backup` wrote.',
    );
  }
}

async function readEnvelope(file: string): Promise<z.infer<typeof envelope>> {
  const bad = (problem: string): QuorateError =>
    new QuorateError('invalid', `${file} ${problem}.`, 'Give a file that `quorate backup` wrote.');
  const { size } = await stat(file).catch((error: unknown) =>
    Promise.reject(bad(`cannot be read: ${messageOf(error)}`)),
  );
  if (size > MAX_KIT_BYTES) throw bad('is too large to be a recovery kit');
  let kit: z.infer<typeof envelope>;
  try {
    kit = envelope.parse(JSON.parse(new TextDecoder().decode(await readFile(file))));
  } catch (error) {
    throw bad(
      error instanceof z.ZodError
        ? `is not a kit in the format ${FORMAT}`
        : `is not whole JSON in UTF-8 (${messageOf(error)})`,
    );
  }
  if (sha256(Buffer.from(kit.data, 'base64')) !== kit.sha256)
    throw bad('is damaged: its contents fail their checksum');
  return kit;
}
