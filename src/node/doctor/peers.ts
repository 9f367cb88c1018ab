/** The checks that need other members. */
import { messageOf } from '../../errors.ts';
import { clockProtocol, dialBackProtocol } from '../../network/checkup-messages.ts';
import { isUnsupportedProtocol } from '../../network/connections.ts';
import type { Network } from '../../network/network.ts';
import { inRandomOrder } from '../../random.ts';
import { counted } from '../../words.ts';
import type { Surroundings } from '../surroundings.ts';
import { note, ok, problem, unchecked, type Finding } from './findings.ts';

const PEERS_ASKED = 8;
const DIALLERS_ASKED = 3;
const TIMEOUTS_MS = { clock: 10_000, dialBack: 20_000 };

export interface Witness {
  peerId: string;
  name: string;
  /** How far this node's clock is ahead of that one's, give or take `errorMs`. */
  aheadMs: number;
  errorMs: number;
}

export interface Canvass {
  witnesses: Witness[];
  failures: string[];
  /** The witnesses that run a version with which this node cannot poll. */
  mismatched: string[];
}

async function compareClocks(network: Network, peerId: string): Promise<Omit<Witness, 'peerId' | 'name'>> {
  const started = performance.now();
  const { reply } = await network.request(peerId, clockProtocol, {}, { timeoutMs: TIMEOUTS_MS.clock });
  const errorMs = (performance.now() - started) / 2;
  return { aheadMs: Date.now() - errorMs - reply.now, errorMs };
}

export async function canvass({ members }: Surroundings): Promise<Canvass> {
  const found: Canvass = { witnesses: [], failures: [], mismatched: [] };
  const reachable = members
    .list()
    .filter(({ self, connected, addresses }) => !self && (connected || addresses.length > 0));
  const asking = inRandomOrder(reachable)
    .slice(0, PEERS_ASKED)
    .map(async ({ peerId, name }) => {
      try {
        const { network } = await members.started();
        // The first round trip may include a dial.
        await compareClocks(network, peerId);
        found.witnesses.push({ peerId, name, ...(await compareClocks(network, peerId)) });
        await members.calls.askStatus(peerId, { aus: [] }).catch(({ cause }: Error) => {
          if (isUnsupportedProtocol(cause)) found.mismatched.push(name);
        });
      } catch (error) {
        found.failures.push(messageOf(error));
      }
    });
  await Promise.all(asking);
  return found;
}

export function checkPeers({ members }: Surroundings, { witnesses, failures, mismatched }: Canvass): Finding {
  const removal = members.disowners.verdict();
  if (removal) return problem(removal, 'Run `quorate network` to see what each member says.');
  if (mismatched.length > 0)
    return problem(
      `This node cannot poll with members that run another version of Quorate: ${mismatched.sort().join(', ')}.`,
      'Have the older nodes upgraded.',
    );
  const asked = witnesses.length + failures.length;
  if (asked === 0) return unchecked('There is no other member that this node can dial.');
  const found = [`${witnesses.length} of ${counted(asked, 'member')} asked answered.`, ...failures].join(' ');
  if (failures.length === 0) return ok(found);
  return witnesses.length > 0
    ? note(found, 'If that lasts, tell their operators.')
    : problem(found, 'Check that they are running, and that the firewall lets this node dial out.');
}

/** `own` are the addresses that this node announces. */
export async function checkDialBack(
  { members }: Surroundings,
  own: string[],
  { witnesses }: Canvass,
  isRunning: boolean,
): Promise<Finding> {
  if (own.length === 0) return note('Not applicable: this node only dials out.');
  if (!isRunning) return unchecked('The node is stopped.', 'Start it, and run `quorate doctor` again.');
  if (witnesses.length === 0) return unchecked('There is no member to ask.');
  const { network } = await members.started();
  const [able, unable, excuses]: [string[], string[], string[]] = [[], [], []];
  const asking = witnesses.slice(0, DIALLERS_ASKED).map(async ({ peerId, name }) => {
    try {
      const { reply } = await network.request(
        peerId,
        dialBackProtocol,
        {},
        { timeoutMs: TIMEOUTS_MS.dialBack },
      );
      if (own.some((address) => reply.reached.includes(address))) able.push(name);
      else if (own.every((address) => reply.tried.includes(address))) unable.push(name);
      else excuses.push(`${name} has yet to hear of this node's addresses.`);
    } catch (error) {
      excuses.push(messageOf(error));
    }
  });
  await Promise.all(asking);
  const success = able.length > 0 ? `${able.sort().join(', ')} made a new connection to this node.` : '';
  if (unable.length > 0)
    return problem(
      `${unable.sort().join(', ')} could not reach this node at ${own.join(', ')}. ${success}`.trim(),
      'Open the port in the firewall, or correct `announce` in config.yaml. If it cannot be opened, set `listen: []`.',
    );
  return success ? ok(success) : unchecked(excuses.join(' '), 'Run `quorate doctor` again in a minute.');
}

export function checkNetworkSize({ members, config }: Surroundings): Finding {
  const { policy, minQuorum } = config.audit;
  const places = members.institutions();
  const institutions = new Set(places.values()).size;
  const needed = Math.max(policy.copies, policy.repairers + 1, minQuorum + 1);
  const spread = (count: number, at: number): string =>
    `${counted(count, 'member')} at ${counted(at, 'institution')}`;
  const found = `The network has ${spread(places.size, institutions)}. The policy and a quorum need ${spread(needed, policy.institutions)}.`;
  if (places.size >= needed && institutions >= policy.institutions) return ok(found);
  return places.size === 1
    ? note(found, 'Bring others in with `quorate invite`, or join them with `quorate join`.')
    : problem(found, 'Bring more in with `quorate invite`, or ask less in config.yaml.');
}
