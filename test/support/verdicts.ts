import { expect } from 'vitest';
import type { TestNode } from './nodes.ts';
import { scrape } from './prometheus.ts';

/** `status`, `network` and the metrics must all say the same of the node. It returns the status. */
export async function expectVerdict(node: TestNode, safe: boolean) {
  const status = await node.json(['status'], safe ? 0 : 3);
  const { members } = await node.client.network();
  expect([status.safe, members.find(({ self }) => self)!.report!.safe]).toEqual([safe, safe]);
  expect(await scrape(node)).toMatchObject({
    quorate_safe: Number(safe),
    'quorate_aus{state="safe"}': status.totals.safe,
  });
  return status;
}
