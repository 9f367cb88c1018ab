/** Reads credentials.yaml. Any part of it may be a secret in the wrong place, so errors give only line numbers. */
import { open } from 'node:fs/promises';
import { isMap, isNode, isScalar, LineCounter, type Pair, parseDocument } from 'yaml';
import { basicAuthorization } from '../collect/http/authorization.ts';
import { codeOf, messageOf, QuorateError } from '../errors.ts';

const FIELDS = new Set(['user', 'password', 'token', 'forOffers']);
const QUOTE = 'put a password or token in single quotes';

export interface Entry {
  /** The value of the Authorization header. */
  authorization: string;
  /** It is also sent for AUs that came from a peer's offer. */
  forOffers: boolean;
}

/** Makes the error for a problem at a node of the document. */
type Blame = (node: unknown, problem: string) => Error;

/** By origin. A missing file is an empty one. */
export async function readCredentials(path: string): Promise<Map<string, Entry>> {
  const lineCounter = new LineCounter();
  const bad = (offset: number, problem: string): QuorateError =>
    new QuorateError(
      'failed',
      `${path}, line ${lineCounter.linePos(offset).line}: ${problem}.`,
      'Correct it. docs/fetching.md shows the form.',
    );
  const blame: Blame = (node, problem) => bad((isNode(node) && node.range?.[0]) || 0, problem);
  // In the failsafe schema every value is text, so 007 and 1.50 stay as they are.
  const { contents, errors, warnings } = parseDocument((await readPrivately(path)).replace(/\r\n?/g, '\n'), {
    schema: 'failsafe',
    lineCounter,
  });
  const flaw = errors[0] ?? warnings[0];
  if (flaw?.code === 'DUPLICATE_KEY') throw bad(flaw.pos[0], 'this key is given twice');
  if (flaw) throw bad(flaw.pos[0], `it is not valid YAML; use no tabs or no-break spaces, and ${QUOTE}`);
  const entries = new Map<string, Entry>();
  if (contents === null || (isScalar(contents) && !contents.value)) return entries;
  if (!isMap(contents)) throw blame(contents, 'expected an origin and a colon, such as https://example.org:');
  for (const pair of contents.items) {
    const origin = originOf(pair.key, blame);
    if (entries.has(origin)) throw blame(pair.key, 'this origin is given twice');
    entries.set(origin, entryOf(pair, blame));
  }
  return entries;
}

async function readPrivately(path: string): Promise<string> {
  try {
    const file = await open(path);
    try {
      if ((await file.stat()).mode & 0o077)
        throw new QuorateError('failed', `Other users have access to ${path}.`, `Run: chmod 600 ${path}`);
      const text = new TextDecoder('utf-8', { fatal: true }).decode(await file.readFile());
      if (text.includes('\0')) throw new Error('it is not UTF-8 text');
      return text;
    } finally {
      await file.close();
    }
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return '';
    if (error instanceof QuorateError) throw error;
    throw new QuorateError(
      'failed',
      `Cannot read ${path}: ${messageOf(error)}.`,
      "Save it as UTF-8, in a file that belongs to the node's user.",
    );
  }
}

function originOf(key: unknown, blame: Blame): string {
  const url = isScalar(key) ? URL.parse(String(key.value)) : null;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !url.host.includes('*'))
    return url.origin;
  throw blame(key, 'expected an origin such as https://example.org, with no path, wildcard or password');
}

function entryOf({ key, value }: Pair, blame: Blame): Entry {
  const expected = 'expected user and password, or token, indented below the origin';
  if (!isMap(value)) throw blame(key, expected);
  const { user, password, token, forOffers } = Object.fromEntries(
    value.items.map((pair) => fieldOf(pair, blame)),
  );
  if (forOffers && !/^(true|false)$/i.test(forOffers)) throw blame(key, 'forOffers must be true or false');
  const sharing = { forOffers: forOffers?.toLowerCase() === 'true' };
  if (token !== undefined && user === undefined && password === undefined) {
    if (!/^[\x21-\x7e]+$/.test(token)) throw blame(key, 'a token is one word in ASCII, without "Bearer"');
    return { authorization: `Bearer ${token}`, ...sharing };
  }
  if (token !== undefined || user === undefined || password === undefined) throw blame(key, expected);
  if (user.includes(':')) throw blame(key, 'HTTP allows no colon in a user name');
  return { authorization: basicAuthorization(user, password), ...sharing };
}

function fieldOf({ key, value }: Pair, blame: Blame): [string, string] {
  const name = isScalar(key) ? String(key.value) : '';
  if (!FIELDS.has(name))
    throw blame(key, 'expected user, password, token or forOffers, then a colon and a space');
  if (name === 'forOffers' && isScalar<string | null>(value)) return [name, value.value ?? ''];
  // YAML takes a leading `!`, `&`, `*`, `[` or `#` for its own, and would send what is left.
  if (!isScalar(value) || value.tag || value.anchor || (value.type === 'PLAIN' && !value.value))
    throw blame(key, `${name} has no plain value; ${QUOTE}`);
  const text = String(value.value);
  if (/\p{Cc}/u.test(text)) throw blame(key, `${name} holds a line break or a control character; ${QUOTE}`);
  return [name, text];
}
