import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { codeOf, messageOf, QuorateError } from '../errors.ts';
import { writeFileDurably } from '../files.ts';
import { idSchema, peerIdSchema, signedChangeSchema } from './changes.ts';
import { Roster } from './roster.ts';

const rosterFileSchema = z.object({
  format: z.literal(1),
  network: idSchema,
  digest: idSchema,
  changes: z.array(signedChangeSchema),
});

const invitationSchema = z.object({
  secretHash: idSchema,
  expiresAt: z.number(),
  steward: z.boolean(),
  usedBy: peerIdSchema.optional(),
});
const invitationsFileSchema = z.object({ format: z.literal(1), invitations: z.array(invitationSchema) });

export type Invitation = z.infer<typeof invitationSchema>;

const ROSTER_FILE = 'roster.json';
const INVITATIONS_FILE = 'invitations.json';
const RESTORE_ROSTER = `Bring it back with \`quorate recover KIT\`, or copy ${ROSTER_FILE} from a backup or from another member.`;

export async function readRoster(dir: string): Promise<Roster> {
  const path = join(dir, ROSTER_FILE);
  const file = await readJson(path, rosterFileSchema, RESTORE_ROSTER);
  if (file === undefined) throw new QuorateError('not-found', `${path} is missing.`, RESTORE_ROSTER);
  const roster = Roster.of(file.network, file.changes);
  if (roster.digest !== file.digest) {
    throw new QuorateError(
      'failed',
      `${path} is damaged: a signed change is altered or missing.`,
      RESTORE_ROSTER,
    );
  }
  return roster;
}

export async function writeRoster(dir: string, { network, digest, changes }: Roster): Promise<void> {
  await writeJson(join(dir, ROSTER_FILE), {
    network,
    digest,
    changes: changes.map((change) => change.signed),
  });
}

export async function readInvitations(dir: string): Promise<Invitation[]> {
  const remedy = 'Delete it; the codes that are not yet used will stop working.';
  return (await readJson(join(dir, INVITATIONS_FILE), invitationsFileSchema, remedy))?.invitations ?? [];
}

export async function writeInvitations(dir: string, invitations: Invitation[]): Promise<void> {
  await writeJson(join(dir, INVITATIONS_FILE), { invitations });
}

async function readJson<T>(path: string, schema: z.ZodType<T>, remedy: string): Promise<T | undefined> {
  const bytes = await readFile(path).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw new QuorateError(
      'failed',
      `Cannot read ${path}: ${messageOf(error)}.`,
      "Give it to the node's user.",
    );
  });
  if (bytes === undefined) return undefined;
  const text = new TextDecoder().decode(bytes);
  if (!text.trim()) throw new QuorateError('failed', `${path} is empty.`, remedy);
  try {
    return schema.parse(JSON.parse(text));
  } catch (cause) {
    throw new QuorateError('failed', `${path} is damaged, or was written by a later version.`, remedy, {
      cause,
    });
  }
}

async function writeJson(path: string, content: object): Promise<void> {
  await writeFileDurably(path, `${JSON.stringify({ format: 1, ...content }, undefined, 2)}\n`, 0o600);
}
