import {
  grantEvents,
  hashPass,
  isSignedBy,
  isTrusted,
  resultOf,
  selfCheck,
  signFinding,
  type PollContext,
} from './conclusion.ts';
import { LIMITS, type Claim, type PeerId, type Probe, type Reply, type Signed } from './messages.ts';
import type { Damage, Proof } from './ports.ts';
import { Responder } from './responder.ts';
import type { Scorecard } from './scorecard.ts';

const BAD_REQUEST: Reply = { type: 'decline', reason: 'bad-request' };

interface Claims {
  count: number;
  /** One message's worth. */
  from(first: number): Claim[];
}

const NO_CLAIMS: Claims = { count: 0, from: () => [] };

/** It holds on to the claims alone, and lets the proof go. */
function listed(claims: Claim[]): Claims {
  return { count: claims.length, from: (first) => claims.slice(first) };
}

/** One node's part in another's poll, from the moment the nonce is known. */
export class Vote {
  /** Set once the result is recorded. Only claims are left to hand over. */
  finished = false;
  /** Undefined once the pass has succeeded. */
  hashing: Promise<void> | undefined;
  readonly #context: PollContext;
  readonly #poller: PeerId;
  readonly #startedAt: number;
  #hashed: { proof: Proof; responder: Responder } | undefined;
  #finishing: Promise<Reply> | undefined;
  #claims: Claims = NO_CLAIMS;

  constructor(context: PollContext, poller: PeerId) {
    this.#context = context;
    this.#poller = poller;
    const { world, sample } = context;
    this.#startedAt = world.clock.now();
    this.hashing = hashPass(context).then((proof) => {
      const responder = new Responder(world.self, poller, proof, { isSample: sample !== undefined });
      this.#hashed = { proof, responder };
      this.hashing = undefined;
    });
    // A failure reaches the poller with its next request, which may never come.
    this.hashing.catch(() => {});
  }

  /** Call only when `hashing` is over. */
  probe(probes: Probe[]): Reply {
    const answers = this.#hashed?.responder.answer(probes);
    return answers ? { type: 'probe', answers } : BAD_REQUEST;
  }

  finish(signed: Signed): Promise<Reply> {
    return (this.#finishing ??= this.#conclude(signed));
  }

  claims(from: number): Reply {
    return { type: 'claims', claims: this.#claims.from(from) };
  }

  async #conclude(theirs: Signed): Promise<Reply> {
    const context = this.#context;
    const { world, replica, nonce } = context;
    if (!isSignedBy(context, this.#poller, theirs)) return BAD_REQUEST;
    if (this.hashing) await this.hashing;
    const { proof, responder } = this.#hashed!;
    this.#hashed = undefined;
    const { card } = responder;

    const { damage } = await selfCheck(context, proof, [card]);
    const poller = resultOf(card, theirs, {
      versions: proof.versions,
      volatile: replica.ledger.volatile,
      damage,
    });
    const events = grantEvents(context, proof.versions, card);
    // Only a full poll is evidence of a copy.
    if (context.sample === undefined)
      events.push({ type: 'vote', at: this.#startedAt, nonce, revision: proof.revision, poller });
    await replica.record(events);
    if (events.length > 0) world.voted(replica.au);
    if (damage.length > 0) world.damageFound(replica.au);
    const hasClaims = damage.length > 0 || !card.matchedAll(proof.versions);
    if (hasClaims && isTrusted(replica, this.#poller)) this.#claims = this.#claimsOf(proof, card, damage);
    this.finished = true;
    return {
      type: 'finish',
      signed: signFinding(context, proof, card, damage.length),
      claims: this.#claims.count,
    };
  }

  #claimsOf(proof: Proof, card: Scorecard, damage: Damage[]): Claims {
    const { versions } = proof;
    const damaged = new Set(damage.map(({ ordinal }) => ordinal));
    const indexes: number[] = [];
    for (let index = 0; index < versions.length; index++) {
      const version = versions.at(index)!;
      if (damaged.has(version.ordinal) || (version.current && !card.provedWhole(version)))
        indexes.push(index);
    }
    const from = (first: number): Claim[] =>
      indexes.slice(first, first + LIMITS.claimsPerMessage).map((index) => {
        const { urlKey, digest, mediaType, current, ordinal } = versions.at(index)!;
        const tag = proof.tag({ level: 'version', index }, this.#context.world.self, this.#poller);
        return { urlKey, digest, mediaType, current, damaged: damaged.has(ordinal), tag };
      });
    return indexes.length > LIMITS.claimsPerMessage ? { count: indexes.length, from } : listed(from(0));
  }
}
