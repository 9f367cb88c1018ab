// The script of faults, with literal values so that two sides that are wrong alike cannot pass.
import { CHUNK_BYTES } from '../../src/audit/versions.ts';
import { NODES, type Step } from './twin.ts';

const FILES = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k'];
const FIVE = NODES.slice(0, 5);
const SIX = NODES.slice(0, 6);
const NO_GRANT = { proved: [] };

function firstVersions(files: string[]) {
  return files.map((file) => `${file}=${file} v1`);
}

const DAMAGE_AND_CHANGE: Step[] = [
  ['begin', 'journal', [...FILES, 'large', 'empty']],
  ['hold', FIVE, 'closed'],
  ['sync', FIVE],
  [
    'full',
    0,
    {
      outcome: 'agreed',
      verdicts: { agreed: 13 },
      votes: 4,
      quorum: 3,
      bytesHashed: 2 * CHUNK_BYTES + 14_622,
      state: 'safe',
      grants: {
        0: { 1: { proved: firstVersions([...FILES, 'large', 'empty'].sort()) } },
        1: { 2: NO_GRANT },
      },
    },
  ],
  ...[1, 2, 3].map((node): Step => ['full', node, { outcome: 'agreed', verifiedCopies: 5 }]),

  // Rot at a poller, and then at a voter.
  ['rot', 0, 'a v1', 0],
  ['full', 0, { outcome: 'repaired', findings: ['a: damaged'], repaired: 1, served: { a: 'a v1' } }],
  ['rot', 1, 'b v1', 0],
  ['full', 0, { outcome: 'agreed', verifiedCopies: 4, others: { 1: { state: 'damaged', damaged: ['b'] } } }],
  ['local', 1, { outcome: 'repaired', findings: ['b: damaged'], votes: 0, state: 'safe' }],

  // No node has the large file whole, and the source cannot help.
  ['source', 'dies'],
  ...FIVE.map((node): Step => ['rot', node, 'large v1', node % 3]),
  ['rot', 0, 'large v1', 1],
  ...FIVE.map((node): Step => [
    'full',
    node,
    { repaired: 1, verifiedCopies: node + 1, served: { large: 'large v1' } },
  ]),
  ['source', 'returns'],

  // A late joiner has 11 of the 12 bodies, and is not given the last.
  ['remove', 'k'],
  ['publish', 'l', 'l v1'],
  ['hold', [5], 'closed'],
  ['sync', [5]],
  [
    'full',
    5,
    {
      findings: ['?: missing', 'l: unconfirmed'],
      repaired: 0,
      unrepaired: 1,
      grants: { 0: { 5: { proved: firstVersions([...FILES.slice(0, -1), 'large', 'empty'].sort()) } } },
    },
  ],

  // An update, an addition and a deletion that only some have synced. A poll brings the others up to date.
  ['publish', 'c', 'c v2'],
  ['remove', 'd'],
  ['publish', 'm', 'm v1'],
  ['sync', [0, 1]],
  ['full', 0, { findings: ['c: unconfirmed', 'l: unconfirmed', 'm: unconfirmed'], state: 'at-risk' }],
  ['full', 2, { repaired: 0, served: { c: 'c v2', m: 'm v1' } }],
  ['sync', [5]],
  ['full', 3, { findings: [] }],
  ['full', 4, { findings: [] }],
  ['full', 5, { findings: [], verdicts: { agreed: 13 }, verifiedCopies: 6 }],

  // A member that never had the content gets nothing, and has no vote.
  ['source', 'dies'],
  ['hold', [6], 'closed'],
  ['full', 6, { outcome: 'no-quorum', votes: 0, repaired: 0, absent: SIX, grants: { 0: { 6: NO_GRANT } } }],
  ['full', 0, { outcome: 'agreed', votes: 5, absent: [6] }],

  // Lost segments, met as a voter, as a poller and in a local poll.
  ['loseBodies', 3],
  ['full', 2, { votes: 4, absent: [3, 6], others: { 3: { state: 'damaged' } } }],
  ['full', 3, { outcome: 'repaired', repaired: 16, unrepaired: 0, votes: 5, state: 'safe' }],
  ['loseBodies', 4],
  ['local', 4, { outcome: 'repaired', repaired: 16, unrepaired: 0 }],

  // One node is down, and then too many for a quorum, which a repair does not need.
  ['stop', [4]],
  ['full', 0, { outcome: 'agreed', votes: 4, quorum: 3 }],
  ['stop', [2, 3]],
  ['rot', 0, 'e v1', 0],
  ['full', 0, { outcome: 'no-quorum', votes: 2, quorum: 3, repaired: 1 }],
  ['start', [2, 3, 4]],

  // The same chunk is rotten everywhere, so only the source can mend it.
  ...SIX.map((node): Step => ['rot', node, 'f v1', 0]),
  [
    'full',
    1,
    { outcome: 'unrepaired', alarms: [{ kind: 'unrepaired', files: ['f'] }], served: { f: 'unreadable' } },
  ],
  ['source', 'returns'],
  ['full', 1, { outcome: 'repaired', alarms: [], served: { f: 'f v1' } }],
];

const TAMPERING: Step[] = [
  ['begin', 'proceedings', FILES],
  ['hold', NODES, 'closed'],
  ['sync', NODES],
  ...SIX.map((node): Step => ['full', node, { outcome: 'agreed', votes: 6, quorum: 4 }]),

  // Neither a local poll nor a sync shows a node that it was changed. Its own full poll leads it to the source.
  ['tamper', [0], 'a v1'],
  ['local', 0, { outcome: 'agreed', served: { a: 'a v1 forged' } }],
  ['publish', 'l', 'l v1'],
  ['sync', NODES],
  ['full', 6, { findings: ['a: changed'], alarms: [{ kind: 'peer-changed', files: ['a'], peers: [0] }] }],
  ['full', 0, { outcome: 'agreed', served: { a: 'a v1' } }],

  // With the source dead: one node, and then most of them.
  ['source', 'dies'],
  ['tamper', [1], 'a v1'],
  ['full', 5, { alarms: [{ kind: 'peer-changed', peers: [1] }], state: 'at-risk' }],
  ['full', 1, { alarms: [{ kind: 'displaced', files: ['a'] }], served: { a: 'a v1 attested' } }],
  ['tamper', [2, 3, 4, 5], 'a v1'],
  [
    'full',
    6,
    {
      alarms: [{ kind: 'coordinated-change', peers: [2, 3, 4, 5] }, { kind: 'peer-changed' }],
      served: { a: 'a v1' },
    },
  ],
  ['full', 2, { findings: ['a: behind'], served: { a: 'a v1 forged' } }],
];

const KEEPS_ITS_OWN = {
  outcome: 'alarm',
  alarms: [{ kind: 'unverified-update', files: ['a'], peers: SIX }],
  served: { a: 'a v1 attested' },
};

const ON_PEERS_WORD: Step[] = [
  ['begin', 'open', FILES],
  ['hold', NODES, 'open'],
  ['sync', SIX],
  ['source', 'dies'],
  ['full', 6, { verdicts: { missing: 11 }, repaired: 11, served: { a: 'a v1 attested' } }],
  ['full', 6, { outcome: 'agreed', verifiedCopies: 7 }],

  // A landslide moves on from a version that the taker has only on their word. The source settles it.
  ['source', 'returns'],
  ['publish', 'a', 'a v2'],
  ['publish', 'l', 'l v1'],
  ['sync', SIX],
  ['source', 'dies'],
  ['full', 6, { ...KEEPS_ITS_OWN, findings: ['a: missing', 'l: missing'], repaired: 2 }],
  ['full', 6, { ...KEEPS_ITS_OWN, findings: ['a: behind'], repaired: 0 }],
  ['source', 'returns'],
  ['sync', [6]],
  ['full', 6, { outcome: 'agreed', alarms: [], served: { a: 'a v2' } }],

  // A file comes and goes between two of its syncs, so only the change list tells it of the deletion.
  ['publish', 'm', 'm v1'],
  ['sync', SIX],
  ['source', 'dies'],
  ['full', 6, { served: { m: 'm v1 attested' } }],
  ['source', 'returns'],
  ['remove', 'm'],
  ['publish', 'b', 'b v2'],
  ['sync', [6]],
  ['local', 6, { verdicts: { agreed: 12 } }],

  // With no word in a change list, a sync leaves what came from peers. A landslide with the source takes it away.
  ['begin', 'withdrawn', FILES],
  ['hold', SIX, 'open'],
  ['sync', FIVE],
  ['remove', 'k'],
  ['sync', [5]],
  ['full', 5, { findings: ['k: missing'], repaired: 1, served: { k: 'k v1 attested' } }],
  ['sync', [0, 1, 5]],
  ['full', 5, { findings: ['k: behind'], served: { k: 'k v1 attested' } }],
  ['sync', FIVE],
  ['full', 5, { findings: ['k: missing'], verdicts: { agreed: 10 }, verifiedCopies: 6 }],
];

/** Enough that a comparison goes down through branches. */
const MANY = Array.from({ length: 100 }, (_, number) => `n${number}`);

const NEARLY_ALL: Step[] = [
  ['begin', 'many', MANY],
  ['hold', SIX, 'closed'],
  ['sync', SIX],
  ['full', 0, { outcome: 'agreed' }],
  ['rot', 0, 'n50 v1', 0],
  ['full', 0, { findings: ['n50: damaged'], repaired: 1 }],
  ...MANY.slice(0, 2).map((file): Step => ['remove', file]),
  ['publish', 'a', 'a v1'],
  ['hold', [6], 'closed'],
  ['sync', [6]],
  [
    'full',
    6,
    {
      verdicts: { agreed: 98, missing: 2 },
      repaired: 0,
      unrepaired: 2,
    },
  ],
];

export const SCRIPT = [...DAMAGE_AND_CHANGE, ...TAMPERING, ...ON_PEERS_WORD, ...NEARLY_ALL];
