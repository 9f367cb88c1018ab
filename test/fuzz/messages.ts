// A sample of every message on the wire, and ways to spoil one that leave it CBOR.
import { createPrivateKey } from 'node:crypto';
import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { STATES } from '../../src/audit/standing.ts';
import { hashOf, signChange } from '../../src/network/changes.ts';
import { signRecord } from '../../src/network/directory/records.ts';
import { peerIdOf } from '../../src/network/identity.ts';
import type { Protocol } from '../../src/network/protocol.ts';
import { place } from './mutations.ts';

/** Fixed, so that a seed gives the same inputs each time. */
export const KEY = createPrivateKey({
  key: Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), Buffer.alloc(32, 7)]),
  format: 'der',
  type: 'pkcs8',
});
export const PEER = peerIdOf(KEY);
export const FOUNDING = signChange(KEY, { type: 'found', by: PEER, at: 1, name: 'north', nonce: 'n' });
export const NETWORK_ID = hashOf(FOUNDING.text);
export const ADDRESS = '/ip4/127.0.0.1/tcp/9729';

const [digest, tag, au, url] = ['ab'.repeat(32), 'cd'.repeat(16), 'volume', 'https://site.example/a'];
const [poll, chain, changes, data] = [digest, 'ef'.repeat(8), [FOUNDING], new Uint8Array([1, 2, 3])];
const { signature } = FOUNDING;
const version = { urlKey: digest, digest };
const signed = { finding: { at: 1, held: 2, proved: 2, damaged: 0, willing: true }, signature };
const records = [signRecord(KEY, NETWORK_ID, { by: PEER, slot: 3, counter: 1, body: 'abcdefg' })];
const unanswered = [{ type: 'wait' }, { type: 'decline', reason: 'busy' }];
const [mediaType, state] = ['text/plain', STATES[0]];

/** Every optional field is given, in one sample or another. */
const SAMPLES: Record<string, { request: unknown[]; reply: unknown[] }> = {
  join: { request: [{ secret: 's'.repeat(22), name: 'south' }], reply: [{ changes }] },
  introduce: { request: [{ admissions: changes }], reply: [null] },
  roster: {
    request: [
      { step: 'compare', digest: NETWORK_ID },
      { step: 'pull', buckets: ['a'], have: [NETWORK_ID] },
      { step: 'push', changes },
    ],
    reply: [{ buckets: { a: NETWORK_ID }, changes, want: [NETWORK_ID] }],
  },
  directory: {
    request: [
      { step: 'compare', digest: tag },
      { step: 'list', paths: [[], ['a']] },
      { step: 'pull', paths: [['a', PEER]] },
      { step: 'push', records },
    ],
    reply: [{ differs: true, listings: [[['a', tag]], null], records }],
  },
  poll: {
    request: [
      { type: 'invite', poll, au, sample: 1 },
      { type: 'start', poll, secret: digest, contributions: [digest] },
      { type: 'probe', poll, probes: [{ level: 'branch', tree: 'current', prefix: 'a', tags: [tag] }] },
      { type: 'finish', poll, signed },
      { type: 'claims', poll, from: 0 },
    ],
    reply: [
      { type: 'invite', contribution: digest, bytes: 1024 },
      { type: 'start' },
      { type: 'probe', answers: [{ matches: [{ at: 0, tag, tree: 'current' }], more: false }] },
      { type: 'finish', signed, claims: 1 },
      { type: 'claims', claims: [{ ...version, mediaType, current: true, damaged: false, tag }] },
      ...unanswered,
    ],
  },
  repair: {
    request: [
      { type: 'source', au },
      { type: 'describe', au, versions: [version] },
      { type: 'fetch', au, wants: [{ ...version, chunk: 0 }] },
    ],
    reply: [
      { type: 'source', source: url },
      {
        type: 'describe',
        descriptions: [
          { url, sha256: digest, length: 3, chunks: [digest], mediaType, charset: 'utf-8', sourceDate: 1 },
          'no-grant',
        ],
      },
      { type: 'fetch', chunks: [data, 'damaged'] },
      ...unanswered,
    ],
  },
  journal: {
    request: [
      { type: 'list', au, after: 'a' },
      { type: 'put', au, chain, part: 0, seq: 1, hash: digest, data },
      { type: 'get', au, chain, part: 0 },
    ],
    reply: [{ copies: [{ au, chain, parts: 1, seq: 1, hash: digest }], next: 'a', parts: [data] }],
  },
  inventory: {
    request: [{ au, after: digest, known: '1', nonce: digest }],
    reply: [{ page: '{}', signature }],
  },
  status: {
    request: [{ aus: [au] }],
    reply: [
      {
        report: {
          safe: true,
          paused: false,
          recovering: false,
          volumeAvailable: true,
          diskLow: false,
          obstacles: ['not-member'],
          alarms: 0,
          policy: { copies: 3, institutions: 2, repairers: 2, verifiedWithinDays: 90 },
          totals: Object.fromEntries(STATES.map((each) => [each, 1])),
          oldestVerifiedAt: '2026-01-01T00:00:00.000Z',
          worst: [{ id: au, state }],
        },
        aus: [{ state, verified: [[PEER, 1]] }, null],
      },
    ],
  },
  clock: { request: [{}], reply: [{ now: 1 }] },
  'dial-back': { request: [{}], reply: [{ tried: [ADDRESS], reached: [ADDRESS] }] },
};

/** All that src/network exports, so that a new one cannot be overlooked. */
async function findProtocols(): Promise<Protocol<unknown, unknown>[]> {
  const folder = new URL('../../src/network/', import.meta.url);
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.ts'),
  );
  const modules = await Promise.all(files.sort().map((name) => import(new URL(name, folder).href)));
  return modules.flatMap((module) => Object.values<any>(module).filter((each) => each?.maxRequestBytes));
}

/** The requests of each protocol, and its replies. */
export const SIDES = (await findProtocols()).flatMap((protocol) =>
  (['request', 'reply'] as const).map((side) => {
    const name = protocol.id.split('/')[2];
    const maxBytes = side === 'request' ? protocol.maxRequestBytes : protocol.maxReplyBytes;
    return {
      name: `${name} ${side}`,
      protocol,
      side,
      schema: protocol[side],
      maxBytes,
      samples: SAMPLES[name]?.[side] ?? [],
    };
  }),
);

type Path = string[];

/** The way to the value itself and to each within it. */
export function pathsIn(value: unknown): Path[] {
  const parts = value instanceof Object && !(value instanceof Uint8Array) ? Object.entries(value) : [];
  return [[], ...parts.flatMap(([key, part]) => pathsIn(part).map((path) => [key, ...path]))];
}

export function replaced(value: any, [key, ...rest]: Path, change: (old: any) => unknown): unknown {
  if (key === undefined) return change(value);
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: replaced(value[key], rest, change),
  });
}

const NUMBERS = [
  0,
  1,
  -1,
  0.5,
  2 ** 31,
  2 ** 32,
  8.64e15 + 1,
  Number.MAX_SAFE_INTEGER,
  -Number.MAX_SAFE_INTEGER,
];
const TEXTS = [
  '',
  '0',
  '__proto__',
  'constructor',
  '../a',
  '\0',
  '!',
  '\r\n',
  '\ud800',
  'x'.repeat(400),
  '0'.repeat(64),
];

/** Mostly of the old value's own type, since only that gets past a schema. */
function otherThan(old: unknown, pick: number) {
  const alike =
    typeof old === 'number'
      ? NUMBERS
      : typeof old === 'string'
        ? TEXTS
        : Array.isArray(old)
          ? [[], [...old, ...old]]
          : [!old];
  const choices = [...alike, ...alike, null, undefined, {}, [[]], new Uint8Array(0), 7, 'a'];
  return choices[pick % choices.length];
}

export function spoilt(samples: unknown[]) {
  const changed = fc.array(fc.tuple(place, place), { minLength: 1, maxLength: 2 });
  return fc.tuple(fc.noBias(fc.constantFrom(...samples)), changed).map(([sample, all]) =>
    all.reduce((message, [at, pick]) => {
      const paths = pathsIn(message);
      return replaced(message, paths[at % paths.length], (old) => otherThan(old, pick));
    }, sample),
  );
}
