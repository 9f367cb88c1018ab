import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { messageOf, QuorateError } from '../errors.ts';

/** Never from an argument, which other users of the machine can see. */
export async function givenPassphrase({
  passphraseFile,
}: {
  passphraseFile?: string;
}): Promise<string | undefined> {
  if (passphraseFile === undefined) return process.env.QUORATE_PASSPHRASE || undefined;
  const bad = (problem: string): QuorateError =>
    new QuorateError(
      'invalid',
      `${passphraseFile} ${problem}.`,
      'Give a UTF-8 file that has the passphrase as its only line.',
    );
  const bytes = await readFile(passphraseFile).catch((error: unknown) =>
    Promise.reject(bad(`cannot be read: ${messageOf(error)}`)),
  );
  const passphrase = new TextDecoder().decode(bytes).trim();
  if (passphrase === '') throw bad('is empty');
  if (/[\0\r\n\ufffd]/.test(passphrase)) throw bad('is not one line of UTF-8 text');
  return passphrase;
}

export async function askPassphrase(): Promise<string> {
  process.stderr.write('Passphrase: ');
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: unseen, terminal: true });
  try {
    return await lines.question('');
  } finally {
    lines.close();
    process.stderr.write('\n');
  }
}
