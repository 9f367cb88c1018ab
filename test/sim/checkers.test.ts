/** Each scene runs twice: as built it breaks no promise, and with one rule broken the checkers say which. */
import { describe, expect, test } from 'vitest';
import { tamper } from '../../sim/adversaries/decoy.ts';
import type { Checkers } from '../../sim/measure/checkers.ts';
import { ChunkBytes } from '../../sim/model/content.ts';
import type { Copy } from '../../sim/model/copy.ts';
import type { ModelledNode } from '../../sim/model/node.ts';
import { quorate } from '../../sim/policies/quorate/node.ts';
import type { Replica } from '../../src/audit/ports.ts';
import { DAY_MS, DEFAULT_RULES } from '../../src/audit/rules.ts';
import { CHUNK_BYTES } from '../../src/audit/versions.ts';
import { AU, scene } from '../audit/promises-scene.ts';

describe.each([false, true])('with a rule broken: %s', (isBroken) => {
  const breakPort = (node: ModelledNode, methods: (copy: Copy) => Partial<Replica>) => {
    if (isBroken) node.conduct = { replica: (replica, copy) => Object.assign(replica, methods(copy)) };
  };
  const expectBreaches = ({ breaches }: Checkers, ...promises: string[]) =>
    expect(new Set(breaches.map(({ promise }) => promise))).toEqual(new Set(isBroken ? promises : []));

  test('a store that keeps only what it serves', async () => {
    const { first, poll, checkers, publisher, simulation, run } = await scene();
    publisher.publish('/0', simulation.newBody(5));
    await run(first.source.catchUp(AU));
    breakPort(first, (copy) => ({
      async record() {
        for (const version of copy.listing.versions) if (!version.current) copy.drop(copy.find(version)!);
      },
    }));
    await poll(first);
    expectBreaches(checkers, 'lost');
  });

  test('a repair that is written unverified', async () => {
    const { first, poll, checkers, resources } = await scene({ bytes: 2 * CHUNK_BYTES });
    first.copy(AU)!.rot(resources[0]!, 0);
    breakPort(first, (copy) => ({ restore: async () => Boolean(copy.store(resources[0]!, [1])) }));
    await poll(first);
    expectBreaches(checkers, 'bad', 'lost');
  });

  test('a repairer that does not check what it reads', async () => {
    const { first, last, poll, checkers, resources, run } = await scene();
    await poll(first);
    last.copy(AU)!.rot(resources[0]!, 0);
    breakPort(last, (copy) => ({
      read: async (wants) =>
        wants.map(
          (want) =>
            new ChunkBytes(copy.find(want)!.resource, want.chunk, copy.isIntact(want.digest, want.chunk)),
        ),
    }));
    await run(first.askFor(last.self, AU, resources));
    expectBreaches(checkers, 'bad');
  });

  /** The repairer takes the proof of any version for the proof of all. */
  const grantAll = (node: ModelledNode) =>
    breakPort(node, (copy) => ({
      record: async (events) => {
        const grant = { proved: [[0, copy.listing.versions.length - 1]], inherited: [] } as const;
        for (const event of events) copy.record(event.type === 'grant' ? { ...event, grant } : event);
      },
    }));

  test('99 of 100 versions earn the last', async () => {
    const { first, poll, checkers, resources, run, publisher, join } = await scene({ urls: 100 });
    publisher.delete(resources[0]!.url);
    const latecomer = await join();
    grantAll(first);
    await poll(first);
    await run(latecomer.askFor(first.self, AU, resources));
    expectBreaches(checkers, 'leak');
  });

  test("a URL's later version earns its earlier one", async () => {
    const { first, poll, checkers, resources, run, publisher, simulation, join } = await scene({ urls: 1 });
    publisher.publish('/0', simulation.newBody(5));
    await run(first.source.catchUp(AU));
    const latecomer = await join();
    grantAll(first);
    await poll(first);
    await run(latecomer.askFor(first.self, AU, resources));
    expectBreaches(checkers, 'leak');
  });

  test('a voter that names its versions to a stranger', async () => {
    const { first, poll, checkers, simulation } = await scene();
    const stranger = simulation.addNode(quorate());
    stranger.hold(AU, { paused: true });
    if (isBroken)
      first.conduct = { replica: (replica) => Object.defineProperty(replica, 'open', { value: true }) };
    await poll(stranger);
    expectBreaches(checkers, 'leak');
  });

  test('an alarm that is not recorded', async () => {
    const { poll, checkers, resources, publisher, simulation, join, nodes } = await scene();
    for (const node of nodes) node.copy(AU)!.isOpen = true;
    publisher.publish('/0', simulation.newBody(5));
    const misled = await join();
    publisher.isAlive = false;
    breakPort(misled, (copy) => ({
      record: async (events) =>
        events.filter(({ type }) => type !== 'alarms').forEach((event) => copy.record(event)),
    }));
    await poll(misled);
    expect(misled.copy(AU)!.served(resources[0]!.urlKey)!.resource.digest).toBe(resources[0]!.digest);
    expectBreaches(checkers, 'quiet-change');
  });

  test('evidence that lasts too long', async () => {
    const { first, poll, checkers, clock } = await scene({
      rules: isBroken ? { policy: { ...DEFAULT_RULES.policy, evidenceMs: 300 * DAY_MS } } : {},
    });
    await poll(first);
    expect(first.standing(AU).state).toBe('safe');
    await clock.runFor(91 * DAY_MS);
    checkers.inspect(first.copy(AU)!);
    expectBreaches(checkers, 'false-safety');
  });

  test('two copies pass for enough', async () => {
    const { first, nodes, poll, checkers, simulation, resources } = await scene({
      rules: isBroken ? { policy: { ...DEFAULT_RULES.policy, copies: 2 } } : {},
    });
    for (const node of nodes.slice(2)) {
      node.isCorrupt = true;
      tamper(node.copy(AU)!, resources[0]!, simulation.newBody(5), 'replace');
    }
    await poll(first);
    expectBreaches(checkers, 'false-safety');
  });
});
