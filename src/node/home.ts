/** Where things lie in a node's home. It imports little, since every command starts here. */
import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf, messageOf, QuorateError } from '../errors.ts';
import { requireSupportedSystem } from '../files.ts';

/** The name of the file that says which home uses a place. */
export const TENANCY_RECORD = 'quorate-home';
export const RESTORE_KEY =
  'Bring it back with `quorate recover KIT`, or from a backup of the home. With neither, keep this folder, and see "With a new key" in docs/operating.md.';
const WRITE_TOKEN =
  'Write one word of at least 16 random ASCII characters in it, and restart the node if it is running.';
const REMEDIES = {
  key: RESTORE_KEY,
  config:
    'Bring it back with `quorate recover KIT`, or write it again: docs/configuration.md lists the settings.',
  token: WRITE_TOKEN,
};

export class Home {
  readonly dir: string;
  readonly config: string;
  readonly credentials: string;
  /** The waits that source hosts have asked for. */
  readonly holds: string;
  readonly key: string;
  /** The key, until `init` has written all else. */
  readonly draftKey: string;
  readonly roster: string;
  /** The key and certificate to which the readers' identity provider encrypts. */
  readonly samlKey: string;
  readonly token: string;
  /** The hashes of the named tokens. */
  readonly tokens: string;
  /** Who changed what through the API. */
  readonly changes: string;
  readonly collections: string;
  readonly catalog: string;
  readonly volume: string;
  /** Has a file for each depot that the node has used. */
  readonly depots: string;
  readonly lock: string;
  readonly state: string;
  readonly keptJournals: string;
  /** There from `recover` until every member has been asked for journals. */
  readonly recovering: string;
  /** Says where the running node's API is. */
  readonly running: string;
  /** Says where the home was, which tells a copy from its original. */
  readonly tenancy: string;

  constructor(dir: string = process.env.QUORATE_HOME || join(homedir(), '.quorate')) {
    requireSupportedSystem();
    this.dir = resolve(dir);
    this.config = join(this.dir, 'config.yaml');
    this.credentials = join(this.dir, 'credentials.yaml');
    this.holds = join(this.dir, 'retry-after.json');
    this.key = join(this.dir, 'key.pem');
    this.draftKey = join(this.dir, 'key.pem.new');
    this.roster = join(this.dir, 'roster.json');
    this.samlKey = join(this.dir, 'saml-key.pem');
    this.token = join(this.dir, 'api-token');
    this.tokens = join(this.dir, 'tokens.json');
    this.changes = join(this.dir, 'changes');
    this.collections = join(this.dir, 'collections.json');
    this.catalog = join(this.dir, 'catalog');
    this.volume = join(this.dir, 'segments');
    this.depots = join(this.dir, 'depots');
    this.state = join(this.dir, 'state');
    this.keptJournals = join(this.dir, 'peer-journals');
    this.recovering = join(this.dir, 'recovering');
    this.lock = join(this.dir, 'lock');
    this.running = join(this.dir, 'running.json');
    this.tenancy = join(this.dir, TENANCY_RECORD);
  }

  read(file: 'config' | 'key' | 'token'): string {
    try {
      return new TextDecoder().decode(readFileSync(this[file]));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT')
        throw new QuorateError(
          'failed',
          `Cannot read ${this[file]}: ${messageOf(error)}.`,
          "Run commands as the node's user, who must own the home.",
        );
      this.requireUnused(file);
      throw new QuorateError(
        'not-found',
        `There is no node in ${this.dir}: ${this[file]} is missing.`,
        'Make one with `quorate init --name NAME`, or give its place with --home.',
      );
    }
  }

  /** For a home that lacks this file: it throws, with the way to get the file back, if a node has been made here. */
  requireUnused(missing: keyof typeof REMEDIES): void {
    const trace = this.#traceOfNode();
    if (trace === undefined) return;
    const cause = `${this[missing]} is missing, but a node has been made in ${this.dir}: ${trace} is there.`;
    throw new QuorateError('conflict', cause, REMEDIES[missing]);
  }

  /** Settings, a token and an empty volume may be put there ahead, and an `init` that was cut short leaves a roster. */
  #traceOfNode(): string | undefined {
    const isThere = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
    const namesIn = (folder: string): string[] =>
      existsSync(folder) ? readdirSync(folder).filter((name) => name !== 'lost+found') : [];
    return (
      [this.key, ...(isThere(this.draftKey) ? [] : [this.roster]), this.tokens, this.recovering].find(
        isThere,
      ) ??
      [this.catalog, this.state, this.changes, this.keptJournals, this.depots].find(
        (folder) => namesIn(folder).length > 0,
      ) ??
      (namesIn(this.volume).some((name) => !/^(quorate-|scratch$)/.test(name)) ? this.volume : undefined)
    );
  }

  readToken(): string {
    const token = this.read('token').trim();
    if (/^[\x21-\x7e]{16,}$/.test(token)) return token;
    throw new QuorateError('invalid', `${this.token} holds no token.`, WRITE_TOKEN);
  }
}

export class HomeInUseError extends QuorateError {
  override readonly name = 'HomeInUseError';

  constructor(home: Home) {
    super(
      'conflict',
      `Another Quorate process is using ${home.dir}.`,
      'Stop it or wait for it, or give another place with --home.',
    );
  }
}
