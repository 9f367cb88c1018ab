import { setTimeout as sleep } from 'node:timers/promises';
import { flood } from '../support/flood.ts';
import { TestNetwork } from '../support/nodes.ts';
import type { FileSet } from './fixtures.ts';
import { race } from './measure.ts';

/** The short interval refills the flooder's allowance at once, so that only the fair shares hold it back. */
export async function benchFlood(set: FileSet) {
  const network = await TestNetwork.start(4, { audit: { pollInterval: '1s' } });
  const honest = network.nodes.slice(0, 3);
  try {
    for (const { client } of honest) await client.addAu({ url: set.list, id: 'bench', connections: 8 });
    await network.nodes[3].stop();
    const run = async () => {
      const { outcome, votes } = await honest[0].client.poll('bench');
      if (outcome !== 'agreed' || votes !== 2)
        throw new Error(`The poll was ${outcome}, with ${votes} votes.`);
    };
    await run();
    let flooding: Awaited<ReturnType<typeof flood>>;
    const under = (abandon: boolean) => ({
      run,
      async before() {
        flooding = await flood(network.nodes[3], honest, ['bench'], { abandon, stall: false });
        await sleep(3000);
      },
      async after() {
        await flooding.stop();
        if (flooding.counts.started < honest.length) throw new Error('The flood did not get going.');
        await sleep(1500);
      },
    });
    await race(`Flood: ${set.name}`, set.bytes, [
      { name: 'a full poll of 3 nodes, undisturbed', run },
      { name: 'while a member keeps all 3 hashing', ...under(false) },
      { name: 'while it invites again without a pause', ...under(true) },
    ]);
  } finally {
    await network.close();
  }
}
