import { expect, it } from 'vitest';
import { pollProtocol } from '../../src/network/audit-messages.ts';
import { clockProtocol } from '../../src/network/checkup-messages.ts';
import { serve } from '../../src/network/protocol.ts';
import { impersonate } from '../support/impostor.ts';
import { scene } from '../support/scene.ts';

it('tells the operators of both an older and a newer node that the older must upgrade', async () => {
  const { nodes } = await scene(2, {}, { holders: 0 });
  const [newer, older] = nodes;
  const { network } = await impersonate(older, undefined, [
    serve(clockProtocol, async () => ({ now: Date.now() })),
  ]);
  for (const id of ['/quorate/poll/1', '/quorate/status/1'])
    await expect(
      network.request<unknown, unknown>(newer.peerId, { ...pollProtocol, id }, {}),
    ).rejects.toThrow('this node must upgrade');
  expect((await newer.json(['doctor'], 3)).checks).toContainEqual(
    expect.objectContaining({
      name: 'peers',
      status: 'problem',
      found: expect.stringContaining('another version of Quorate: node1'),
    }),
  );
});
