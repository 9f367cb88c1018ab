// The asking side of a request.
import { Queue } from '@libp2p/utils';
import type { Logger } from 'pino';
import { messageOf, QuorateError } from '../errors.ts';
import { introduceProtocol } from './admission.ts';
import { isUnsupportedProtocol, type Connections, type Peer } from './connections.ts';
import { isTimeout, withDeadline } from './deadline.ts';
import {
  BadMessageError,
  MESSAGE,
  messageFrame,
  parseFrame,
  readFrame,
  refusalSchema,
  sizeOf,
  writeFrame,
  type Frame,
  type Refusal,
} from './frames.ts';
import type { Membership } from './membership.ts';
import { maxOpenRequests, printable, type Protocol } from './protocol.ts';

export interface RequestOptions {
  signal?: AbortSignal;
  /** For the whole request, from the wait for its turn to the last byte of the reply. */
  timeoutMs?: number;
}

export interface Answer<Res> {
  reply: Res;
  /** Both frames, with their headers. */
  bytes: number;
}

/** Told when a member has served a request, or has refused it because it does not take this node for a member. */
export type OnAnswer = (peerId: string, isDisowned: boolean) => void;

const DEFAULT_TIMEOUT_MS = 90_000;

class RefusedError extends Error {
  readonly refusal: Refusal;
  disowns = false;

  constructor(refusal: Refusal) {
    super(refusal.message);
    this.refusal = refusal;
  }
}

/** Whether the peer saw this node's admission, and still does not take it for a member. */
export function isDisowned({ cause }: QuorateError): boolean {
  return cause instanceof RefusedError && cause.disowns;
}

export class Caller {
  readonly #connections: Connections;
  readonly #membership: Membership;
  readonly #log: Logger;
  readonly #stopping: AbortSignal;
  readonly #onAnswer: OnAnswer | undefined;
  /** By peer and protocol. */
  readonly #queues = new Map<string, Queue<Frame>>();

  constructor(
    connections: Connections,
    membership: Membership,
    log: Logger,
    stopping: AbortSignal,
    onAnswer?: OnAnswer,
  ) {
    this.#onAnswer = onAnswer;
    this.#connections = connections;
    this.#membership = membership;
    this.#log = log;
    this.#stopping = stopping;
  }

  async requestMember<Req, Res>(
    peerId: string,
    protocol: Protocol<Req, Res>,
    message: Req,
    o: RequestOptions,
  ): Promise<Answer<Res>> {
    const member = this.#membership.member(peerId);
    if (member === undefined) throw new QuorateError('failed', `${peerId} is not a member of this network.`);
    try {
      const answer = await this.request(member, protocol, message, o);
      this.#onAnswer?.(peerId, false);
      return answer;
    } catch (error) {
      if (isDisowned(error as QuorateError)) this.#onAnswer?.(peerId, true);
      throw error;
    }
  }

  async request<Req, Res>(
    peer: Peer,
    protocol: Protocol<Req, Res>,
    message: Req,
    o: RequestOptions,
  ): Promise<Answer<Res>> {
    const request = messageFrame(message);
    try {
      return await withDeadline(
        o.timeoutMs ?? DEFAULT_TIMEOUT_MS,
        [o.signal, this.#stopping],
        async (signal) => {
          try {
            return await this.#ask(peer, protocol, request, signal);
          } catch (error) {
            if (!(error instanceof RefusedError) || error.refusal.reason !== 'stranger') throw error;
            // The peer may have been down when this node joined.
            const admissions = this.#membership.roster.credentialsOf(this.#membership.self);
            await this.#ask(peer, introduceProtocol, messageFrame({ admissions }), signal).catch(
              (refused: unknown) => {
                if (refused instanceof RefusedError) refused.disowns = refused.refusal.reason === 'declined';
                throw refused;
              },
            );
            return await this.#ask(peer, protocol, request, signal);
          }
        },
      );
    } catch (error) {
      if (error instanceof BadMessageError) {
        this.#log.warn(
          { peer: peer.peerId, protocol: protocol.id, cause: error.message },
          'refused a bad reply',
        );
      }
      throw explain(error, peer, protocol.id, o.signal);
    }
  }

  async #ask<Res>(
    peer: Peer,
    protocol: Protocol<unknown, Res>,
    request: Frame,
    signal: AbortSignal,
  ): Promise<Answer<Res>> {
    const reply = await this.#queueFor(peer, protocol)
      .add(() => this.#exchange(peer, protocol, request, signal), { signal })
      .catch((error: unknown) => {
        throw signal.aborted ? signal.reason : error;
      });
    if (reply.kind !== MESSAGE) throw new RefusedError(parseFrame(reply, refusalSchema));
    return { reply: parseFrame(reply, protocol.reply), bytes: sizeOf(request) + sizeOf(reply) };
  }

  #queueFor(peer: Peer, protocol: Protocol<unknown, unknown>): Queue<Frame> {
    const key = `${peer.peerId} ${protocol.id}`;
    // Half of what the peer serves, since it may still be winding up requests that were given up here.
    const queue =
      this.#queues.get(key) ?? new Queue<Frame>({ concurrency: Math.floor(maxOpenRequests(protocol) / 2) });
    this.#queues.set(key, queue);
    return queue;
  }

  async #exchange(
    peer: Peer,
    protocol: Protocol<unknown, unknown>,
    request: Frame,
    signal: AbortSignal,
  ): Promise<Frame> {
    const stream = await this.#connections.openStream(peer, protocol.id, signal);
    const reset = (): void => stream.abort(new Error('the request is over'));
    signal.addEventListener('abort', reset);
    try {
      signal.throwIfAborted();
      // Not awaited: a refusal can come before the request is all sent, and a failed write fails the read too.
      writeFrame(stream, request).catch(() => undefined);
      return await readFrame(stream, protocol.maxReplyBytes);
    } finally {
      signal.removeEventListener('abort', reset);
      reset();
    }
  }
}

function explain(cause: unknown, { name }: Peer, protocolId: string, signal?: AbortSignal): QuorateError {
  const error = (kind: 'failed' | 'unavailable', message: string, remedy?: string): QuorateError =>
    new QuorateError(kind, message, remedy, { cause });
  if (cause instanceof RefusedError) {
    const { reason, message, remedy } = cause.refusal;
    return error(reason === 'busy' ? 'unavailable' : 'failed', `${name} refused: ${message}`, remedy);
  }
  if (cause instanceof BadMessageError) return error('failed', `${name} sent a bad reply: ${cause.message}.`);
  if (isUnsupportedProtocol(cause)) {
    return error(
      'failed',
      `${name} runs another version of Quorate, which does not speak ${protocolId}: the older node must upgrade.`,
    );
  }
  if (isTimeout(cause)) {
    return error('unavailable', `${name} did not answer: ${printable(messageOf(cause))}.`);
  }
  if (signal?.aborted) return error('failed', `The request to ${name} was cancelled.`);
  const causes: unknown[] = cause instanceof AggregateError ? cause.errors : [cause];
  return error(
    'unavailable',
    `${name} is unreachable: ${printable(causes.map(messageOf).join('; '))}.`,
    'Check that it is running, and that its port is open to this node.',
  );
}
