import { isRepair, type PeerId, type Reply, type Request } from '../../src/audit/messages.ts';
import type { Delivery } from '../../src/audit/ports.ts';
import type { VirtualClock } from './clock.ts';
import { ChunkBytes } from './content.ts';

export interface Links {
  latencyMs: number;
  bytesPerMs: number;
}

export interface Endpoint {
  readonly self: PeerId;
  isOnline: boolean;
  /** Nodes reach each other only within one partition. */
  partition: number;
  answer(from: PeerId, request: Request): Promise<Reply>;
}

const TIMEOUTS_MS = { invite: 20_000, poll: 60_000, repair: 300_000 };
const UNREACHABLE: Delivery = { failure: 'cannot be reached', transient: true };
const TIMED_OUT: Delivery = { failure: 'did not answer', transient: true };

/** Rough sizes on the wire. */
const BYTES = { envelope: 120, tag: 40, name: 160, description: 300 };

function sizeOf(message: Request | Reply): number {
  let bytes = BYTES.envelope;
  if ('probes' in message) for (const { tags } of message.probes) bytes += BYTES.tag * (1 + tags.length);
  else if ('answers' in message)
    for (const { matches } of message.answers) bytes += BYTES.tag * matches.length;
  else if ('chunks' in message)
    for (const chunk of message.chunks) bytes += chunk instanceof ChunkBytes ? chunk.size : 0;
  else if ('wants' in message) bytes += BYTES.name * message.wants.length;
  else if ('descriptions' in message) bytes += BYTES.description * message.descriptions.length;
  else if (message.type === 'claims' && 'claims' in message) bytes += BYTES.name * message.claims.length;
  return bytes;
}

function areLinked(a: Endpoint, b: Endpoint): boolean {
  return a.isOnline && b.isOnline && a.partition === b.partition;
}

/** Carries requests and replies. Either is lost if the link is down when it would arrive. */
export class Network {
  /** Requests and replies, each counted. */
  messages = 0;
  bytes = 0;
  readonly #clock: VirtualClock;
  readonly #links: Links;

  constructor(clock: VirtualClock, links: Links) {
    this.#clock = clock;
    this.#links = links;
  }

  transferMs(bytes: number): number {
    return this.#links.latencyMs + bytes / this.#links.bytesPerMs;
  }

  send(from: Endpoint, to: Endpoint, request: Request): Promise<Delivery> {
    const clock = this.#clock;
    return new Promise((resolve) => {
      const kind = isRepair(request) ? 'repair' : request.type === 'invite' ? 'invite' : 'poll';
      const cancelTimeout = clock.after(TIMEOUTS_MS[kind], () => resolve(TIMED_OUT));
      const end = (delivery: Delivery): void => {
        cancelTimeout();
        resolve(delivery);
      };
      const asked = sizeOf(request);
      this.#carry(asked, () => {
        if (!areLinked(from, to)) return end(UNREACHABLE);
        to.answer(from.self, request).then((reply) => {
          const answered = sizeOf(reply);
          this.#carry(answered, () =>
            end(areLinked(from, to) ? { reply, bytes: asked + answered } : UNREACHABLE),
          );
        }, clock.fail);
      });
    });
  }

  #carry(bytes: number, arrive: () => void): void {
    this.messages++;
    this.bytes += bytes;
    this.#clock.after(this.transferMs(bytes), arrive);
  }
}
