// Scripts of faults and polls, and what either side of the comparison must do to play one.
import { CHUNK_BYTES } from '../../src/audit/versions.ts';
import type { Polled } from '../../src/node/shapes.ts';

export const NODES = [0, 1, 2, 3, 4, 5, 6];

/** Nodes go by number. A body goes by a name such as `a v1`, or `a v1 forged` for another of the same length. */
export interface Actions {
  /** A new AU with a source of its own, which has `FILE v1` for each file. The steps that follow are about it. */
  begin(au: string, files: string[]): Promise<unknown>;
  publish(file: string, body: string): Promise<unknown>;
  /** Publish something before the next sync, since only a real node applies the last change twice. */
  remove(file: string): Promise<unknown>;
  source(state: 'dies' | 'returns'): Promise<unknown>;
  /** Defines the AU, and collects nothing. */
  hold(nodes: number[], access: 'open' | 'closed'): Promise<unknown>;
  sync(nodes: number[]): Promise<unknown>;
  rot(node: number, body: string, chunk: number): Promise<unknown>;
  loseBodies(node: number): Promise<unknown>;
  /** Puts `BODY forged` in the body's place, with every record of its digest. */
  tamper(nodes: number[], body: string): Promise<unknown>;
  stop(nodes: number[]): Promise<unknown>;
  start(nodes: number[]): Promise<unknown>;
}

export type Kind = 'full' | 'local';

/** A poll's report, with files for URLs and numbers for peers. */
export interface Report extends Omit<
  Polled,
  'id' | 'pollId' | 'repairs' | 'findings' | 'absent' | 'refusals'
> {
  /** Each is `FILE: VERDICT`, with `?` for a URL that the poller was never given. */
  findings: string[];
  absent: number[];
  refusals: number[];
}

export interface Alarm {
  kind: string;
  files: string[];
  peers: number[];
}

export interface Condition {
  state: string;
  verifiedCopies: number;
  willingRepairers: number;
  /** The files with known damage. */
  damaged: string[];
  alarms: Alarm[];
}

/** Versions, each as `FILE=BODY`. */
export interface Grant {
  proved: string[];
}

export interface Twin extends Actions {
  poll(node: number, kind: Kind): Promise<Report>;
  /** The body of each file, or `unreadable`. One that is served on peers' word ends in ` attested`. */
  served(node: number): Promise<Record<string, string>>;
  /** Undefined for a node that is down, or does not hold the AU. */
  condition(node: number): Promise<Condition | undefined>;
  /** By peer. */
  grants(node: number): Promise<Record<number, Grant>>;
}

/** What must be equal on both sides. */
export type Facts = Omit<Report, keyof Traffic> &
  Condition & {
    served: Record<string, string>;
    /** These two are by node. */
    others: Record<number, Condition | undefined>;
    grants: Record<number, Record<number, Grant>>;
  };

/** What depends on the URL keys, or on the order in which repairers are drawn. */
export type Traffic = Pick<Report, 'voteBytes' | 'repairBytes' | 'refusals'>;

/** Literal values, matched as by `toMatchObject`. */
export type Expected = Partial<Record<keyof Facts, unknown>>;

export type Step =
  | { [Name in keyof Actions]: [Name, ...Parameters<Actions[Name]>] }[keyof Actions]
  | [Kind, poller: number, expected?: Expected];

export interface Entry {
  /** The steps since the poll before, to find the place in the script by. */
  label: string;
  facts: Facts;
  traffic: Traffic;
  expected: Expected;
}

export function lengthOf(body: string) {
  const [file, version] = body.split(' ');
  if (file === 'empty') return 0;
  return (file === 'large' ? 2 * CHUNK_BYTES : 0) + 500 + 7 * file.charCodeAt(0) + Number(version.slice(1));
}

export function act(twin: Twin, [name, ...args]: Step) {
  if (name === 'full' || name === 'local') return twin.poll(args[0] as number, name);
  return (twin[name] as (...args: unknown[]) => Promise<unknown>)(...args);
}

function byNode<T>(values: T[]) {
  return Object.fromEntries(values.entries());
}

/** The transcript has an entry for each poll. */
export async function play(twin: Twin, script: Step[]) {
  const transcript: Entry[] = [];
  let since: string[] = [];
  for (const [index, step] of script.entries()) {
    if (step[0] !== 'full' && step[0] !== 'local') {
      since.push((step as unknown[]).map(String).join(' '));
      await act(twin, step);
      continue;
    }
    const [kind, poller, expected = {}] = step;
    const { voteBytes, repairBytes, refusals, ...report } = await twin.poll(poller, kind);
    const conditions = await Promise.all(NODES.map((node) => twin.condition(node)));
    const facts = {
      ...report,
      ...conditions[poller]!,
      served: await twin.served(poller),
      // In a local poll, only a repairer that happens to be drawn learns of its own rot.
      others: kind === 'full' ? byNode(conditions.with(poller, undefined)) : {},
      grants: byNode(await Promise.all(NODES.map((node) => twin.grants(node)))),
    };
    const label = `step ${index}: ${[...since, `${kind} poll by ${poller}`].join('; ')}`;
    transcript.push({ label, facts, traffic: { voteBytes, repairBytes, refusals }, expected });
    since = [];
  }
  return transcript;
}

export function sorted<T extends string | number>(items: Iterable<T>) {
  return [...new Set(items)].sort((a, b) => (a < b ? -1 : 1));
}

export function byKind(alarms: Alarm[]) {
  return alarms.toSorted((a, b) => a.kind.localeCompare(b.kind));
}
