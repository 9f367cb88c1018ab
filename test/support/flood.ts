// A member that asks for all the work it can, on every node at once.
import { impersonate, token } from './impostor.ts';
import type { TestNode } from './nodes.ts';

/**
 * For each AU it keeps every victim hashing without a pause, and asks for repairs meanwhile. With `abandon` it
 * invites again at once, where otherwise it waits for each pass. As a voter it accepts, and then never answers.
 */
export async function flood(
  node: TestNode,
  victims: TestNode[],
  aus: string[],
  { abandon = false, stall = true } = {},
) {
  const member = await impersonate(node, (_, { type }) => {
    if (!stall) return { type: 'decline', reason: 'busy' };
    return type === 'invite'
      ? { type, contribution: token(), bytes: 1 }
      : type === 'start'
        ? { type }
        : { type: 'wait' };
  });
  const counts = { started: 0, declined: 0 };
  let isOver = false;
  const probes = [{ level: 'branch', tree: 'current', prefix: '', tags: [token().slice(32)] }];
  const pester = async (victim: string, au: string) => {
    while (!isOver) {
      try {
        const { poll } = await member.callPoll(victim, au);
        counts.started++;
        if (!abandon) await member.send(victim, { type: 'probe', poll, probes });
        await member.send(victim, {
          type: 'fetch',
          au,
          wants: [{ urlKey: token(), digest: token(), chunk: 0 }],
        });
      } catch {
        counts.declined++;
      }
      member.heard.length = 0;
    }
  };
  const loops = victims.flatMap(({ peerId }) => aus.map((au) => pester(peerId, au)));
  return { counts, stop: async () => ((isOver = true), await member.network.stop(), Promise.all(loops)) };
}
