// The answering side of a request.
import type { Connection, Libp2p, Stream } from '@libp2p/interface';
import type { Logger } from 'pino';
import { messageOf, QuorateError } from '../errors.ts';
import {
  BadMessageError,
  lengthOf,
  MESSAGE,
  parseFrame,
  readFrame,
  refusalFrame,
  replyFrame,
  writeFrame,
  type Frame,
} from './frames.ts';
import { MAX_STREAMS_PER_CONNECTION } from './host.ts';
import type { Membership } from './membership.ts';
import { maxOpenRequests, type Service } from './protocol.ts';

const MAX_STREAM_LIFE_MS = 10 * 60_000;

export class Responder {
  readonly #host: Libp2p;
  readonly #membership: Membership;
  readonly #log: Logger;
  /** Requests being served, by peer and protocol. */
  readonly #openCounts = new Map<string, number>();

  constructor(host: Libp2p, membership: Membership, log: Logger) {
    this.#host = host;
    this.#membership = membership;
    this.#log = log;
  }

  async serveMembers(service: Service): Promise<void> {
    await this.#listen(service.protocol.id, (connection) =>
      this.#membership.member(connection.remotePeer.toString()) === undefined ? undefined : service,
    );
  }

  /** `serviceFor` is given the caller's IP address, since a stranger's key costs nothing to replace. */
  async serveAnyone(protocolId: string, serviceFor: (ip: string) => Service): Promise<void> {
    await this.#listen(protocolId, (connection) =>
      serviceFor(connection.remoteAddr.getComponents()[0]?.value ?? ''),
    );
  }

  /** Tells a node that still speaks the protocol why it gets no answer. */
  async refuseRetired(protocolId: string): Promise<void> {
    const message = `It runs a newer version of Quorate, which no longer speaks ${protocolId}: this node must upgrade.`;
    await this.#host.handle(
      protocolId,
      (stream) => send(stream, refusalFrame({ reason: 'declined', message })),
      {
        maxInboundStreams: MAX_STREAMS_PER_CONNECTION,
      },
    );
  }

  async #listen(
    protocolId: string,
    serviceFor: (connection: Connection) => Service | undefined,
  ): Promise<void> {
    await this.#host.handle(
      protocolId,
      (stream, connection) => this.#respond(stream, connection.remotePeer.toString(), serviceFor(connection)),
      { maxInboundStreams: MAX_STREAMS_PER_CONNECTION, maxOutboundStreams: MAX_STREAMS_PER_CONNECTION },
    );
  }

  /** If this rejects, libp2p resets the stream. */
  async #respond(stream: Stream, peerId: string, service: Service | undefined): Promise<void> {
    if (stream.status !== 'open') return;
    const closed = new AbortController();
    const timer = setTimeout(
      () => stream.abort(new Error('the request took too long')),
      MAX_STREAM_LIFE_MS,
    ).unref();
    stream.addEventListener('close', () => {
      clearTimeout(timer);
      closed.abort();
    });
    if (service === undefined)
      return send(stream, refusalFrame({ reason: 'stranger', message: 'not a member' }));

    const slot = `${peerId} ${service.protocol.id}`;
    const open = this.#openCounts.get(slot) ?? 0;
    if (open >= maxOpenRequests(service.protocol)) {
      return send(stream, refusalFrame({ reason: 'busy', message: 'too many requests at once' }));
    }
    this.#openCounts.set(slot, open + 1);
    try {
      await send(stream, await this.#answer(stream, peerId, service, closed.signal));
    } finally {
      const remaining = (this.#openCounts.get(slot) ?? 1) - 1;
      if (remaining > 0) this.#openCounts.set(slot, remaining);
      else this.#openCounts.delete(slot);
    }
  }

  async #answer(stream: Stream, peerId: string, service: Service, signal: AbortSignal): Promise<Frame> {
    const { protocol } = service;
    const context = { peer: peerId, protocol: protocol.id };
    let request: unknown;
    try {
      const frame = await readFrame(stream, protocol.maxRequestBytes);
      if (frame.kind !== MESSAGE) throw new BadMessageError('it is not a request');
      request = parseFrame(frame, protocol.request);
    } catch (error) {
      if (signal.aborted) throw error;
      this.#log.warn({ ...context, cause: messageOf(error) }, 'refused a bad request');
      return refusalFrame({ reason: 'bad-request', message: `Bad request: ${messageOf(error)}.` });
    }
    try {
      const reply = replyFrame(await service.handle(peerId, request, signal));
      if (lengthOf(reply) > protocol.maxReplyBytes) {
        throw new Error(
          `the reply has ${lengthOf(reply)} bytes where the limit is ${protocol.maxReplyBytes}`,
        );
      }
      return reply;
    } catch (error) {
      if (error instanceof QuorateError) {
        return refusalFrame({ reason: 'declined', message: error.message, remedy: error.remedy });
      }
      if (!signal.aborted) this.#log.error({ ...context, err: error }, 'failed to answer a request');
      return refusalFrame({ reason: 'internal', message: 'internal error' });
    }
  }
}

async function send(stream: Stream, frame: Frame): Promise<void> {
  // The rest of a refused request is thrown away as it comes.
  await stream.closeRead();
  await writeFrame(stream, frame);
}
