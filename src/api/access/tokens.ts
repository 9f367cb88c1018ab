/** Who may call the admin API: the owner, the named tokens, and the dashboard's sessions. */
import { hash, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { HOUR_MS } from '../../audit/rules.ts';
import { codeOf, messageOf, QuorateError } from '../../errors.ts';
import { writeFileDurably } from '../../files.ts';
import type { Home } from '../../node/home.ts';
import * as shapes from '../../node/shapes.ts';
import { isoTime } from '../../node/times.ts';
import { Turns } from '../../turns.ts';

/** The name of the token in `api-token`. */
export const OWNER = 'owner';
const SESSION_MS = 12 * HOUR_MS;
const MOST_TOKENS = 1000;
const MOST_SESSIONS = 1000;

const saved = z.array(shapes.token.extend({ sha256: z.string() }));
type Saved = z.infer<typeof saved>;

export interface Caller extends Pick<shapes.Token, 'name' | 'role'> {
  /** Only a session's token expires. */
  expiresAt?: number;
}

interface Session extends Required<Caller> {
  /** Its secret is the one that was printed in a link. */
  isLink: boolean;
}

const newSecret = (): string => randomBytes(32).toString('base64url');
/** Secrets are looked up by their hash, so the time that takes says nothing of them. */
const hashOf = (secret: string): string => hash('sha256', secret);

export class Tokens {
  readonly #file: string;
  readonly #ownerHash: string;
  readonly #sessions = new Map<string, Session>();
  readonly #turns = new Turns(1);
  #named: Saved;

  private constructor(file: string, ownerHash: string, named: Saved) {
    this.#file = file;
    this.#ownerHash = ownerHash;
    this.#named = named;
  }

  static async open(home: Home): Promise<Tokens> {
    const ownerHash = hashOf(home.readToken());
    try {
      return new Tokens(home.tokens, ownerHash, saved.parse(JSON.parse(await readFile(home.tokens, 'utf8'))));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return new Tokens(home.tokens, ownerHash, []);
      const cause = error instanceof z.ZodError ? 'it is not a list of tokens' : messageOf(error);
      throw new QuorateError(
        'failed',
        `Cannot read ${home.tokens}: ${cause}.`,
        'Restore it, or delete it and make the named tokens again.',
      );
    }
  }

  callerWith(secret: string): Caller | undefined {
    const sha256 = hashOf(secret);
    if (sha256 === this.#ownerHash) return { name: OWNER, role: 'admin' };
    const session = this.#sessions.get(sha256);
    if (session) return session.expiresAt > Date.now() ? session : undefined;
    return this.#named.find((token) => token.sha256 === sha256);
  }

  list(): shapes.Token[] {
    return [{ name: OWNER, role: 'admin' }, ...this.#named];
  }

  issue({ name, role }: Required<shapes.NewToken>): Promise<shapes.IssuedToken> {
    return this.#turns.run(async () => {
      if (this.#find(name))
        throw new QuorateError(
          'conflict',
          `There is already a token named ${name}.`,
          'Choose another name, or revoke that one first.',
        );
      if (this.#named.length >= MOST_TOKENS)
        throw new QuorateError('conflict', `There are already ${MOST_TOKENS} tokens.`, 'Revoke some.');
      const [token, described] = [newSecret(), { name, role, createdAt: isoTime(Date.now()) }];
      await this.#save([...this.#named, { ...described, sha256: hashOf(token) }]);
      return { ...described, token };
    });
  }

  /** Its sessions end with it. */
  revoke(name: string): Promise<shapes.Token> {
    return this.#turns.run(async () => {
      const token = this.#find(name);
      if (!token)
        throw new QuorateError(
          'not-found',
          `There is no token named ${name}.`,
          '`quorate token list` shows them.',
        );
      if (token.name === OWNER)
        throw new QuorateError(
          'conflict',
          "The owner's token cannot be revoked.",
          'Write another word in api-token, and restart the node.',
        );
      await this.#save(this.#named.filter((other) => other !== token));
      for (const [sha256, session] of this.#sessions)
        if (session.name === token.name) this.#sessions.delete(sha256);
      return token;
    });
  }

  /** A stand-in for the caller's token that is fit to go into a link. */
  beginSession({ name, role }: Caller): { token: string; expiresAt: number } {
    const expiresAt = Date.now() + SESSION_MS;
    const own = [...this.#sessions].filter(([, session]) => session.name === name);
    if (own.length >= MOST_SESSIONS) this.#sessions.delete(own[0]![0]);
    return { token: this.#keep({ name, role, expiresAt, isLink: true }), expiresAt };
  }

  /**
   * Moves a link's session to a secret that only the browser knows, since the link stays in histories, terminals and
   * chats. Undefined for a secret that is not a link's.
   */
  spendLink(secret: string): string | undefined {
    const session = this.#sessions.get(hashOf(secret));
    if (!session?.isLink) return undefined;
    this.endSession(secret);
    return this.#keep({ ...session, isLink: false });
  }

  /** False for a secret that is not a session's. */
  endSession(secret: string): boolean {
    return this.#sessions.delete(hashOf(secret));
  }

  #keep(session: Session): string {
    const secret = newSecret();
    this.#sessions.set(hashOf(secret), session);
    return secret;
  }

  #find(name: string): shapes.Token | undefined {
    return this.list().find((token) => token.name.toLowerCase() === name.toLowerCase());
  }

  async #save(named: Saved): Promise<void> {
    await writeFileDurably(this.#file, `${JSON.stringify(named, undefined, 2)}\n`, 0o600);
    this.#named = named;
  }
}
