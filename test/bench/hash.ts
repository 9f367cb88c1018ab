import { randomBytes } from 'node:crypto';
import { StoredReplica } from '../../src/store/replica.ts';
import { TestNetwork } from '../support/nodes.ts';
import { storeOf } from '../support/stores.ts';
import type { FileSet } from './fixtures.ts';
import { mustRun, race } from './measure.ts';

/** The pass is all that a participant does before it can compare: snapshot, read, hash, record checks and the root's tag. */
export async function benchHash(set: FileSet) {
  const network = await TestNetwork.start(3);
  const [node] = network.nodes;
  const rclone = {
    name: 'rclone hashsum sha256',
    run: () => mustRun('rclone', ['hashsum', 'sha256', '--config', '', set.folder]),
  };
  const agreed = ({ outcome, bytesHashed }: { outcome: string; bytesHashed: number }) => {
    if (outcome !== 'agreed' || bytesHashed !== set.bytes)
      throw new Error(`The poll was ${outcome}, over ${bytesHashed} bytes.`);
  };
  try {
    for (const { client } of network.nodes)
      await client.addAu({ url: set.list, id: 'bench', connections: 8 });
    await race(`Poll: ${set.name}`, set.bytes, [
      rclone,
      {
        name: 'quorate poll --kind local',
        run: async () => agreed(await node.json(['poll', 'bench', '--kind', 'local'])),
      },
      {
        name: 'POST /polls, local',
        run: async () => agreed(await node.client.poll('bench', { kind: 'local' })),
      },
      {
        name: 'POST /polls, full: 3 nodes on this machine',
        run: async () => agreed(await node.client.poll('bench')),
      },
    ]);

    await Promise.all(network.nodes.map((each) => each.stop()));
    const store = await storeOf(node);
    const pass = async () => {
      const proof = await new StoredReplica(store.archive('bench')!).prove(
        randomBytes(32).toString('hex'),
        {},
      );
      proof.tag({ level: 'branch', tree: 'current', prefix: '' }, 'a', 'b');
      agreed({ outcome: 'agreed', bytesHashed: proof.bytesHashed });
    };
    await race(`Hash pass: ${set.name}`, set.bytes, [
      rclone,
      { name: "a full poll's pass", run: pass },
    ]).finally(() => store.close());
  } finally {
    await network.close();
  }
}
