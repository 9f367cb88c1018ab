/** Looks at the node, and makes one message of all that is due to be told. */
import { messageOf } from '../../errors.ts';
import type { Engine } from '../engine.ts';
import { Follower, inSlices } from '../status/follower.ts';
import type { Assessment } from '../status/assessment.ts';
import type { Board } from '../status/board.ts';
import type { Surroundings } from '../surroundings.ts';
import { AU_KINDS, CAUSES, conditionsOf, describeSpace, exampleOf, FINDINGS, KINDS } from './conditions.ts';
import type { Kind, NodeKind } from './conditions.ts';
import type { Episodes } from './episodes.ts';
import { EXAMPLES_SHOWN, messageFrom, type Group, type Message } from './message.ts';

/** One fault often brings several conditions, a little apart. */
const GATHER_MS = 30_000;
const OTHER_KINDS = KINDS.filter((kind) => !AU_KINDS.includes(kind));

export class Lookout {
  readonly #surroundings: Surroundings;
  readonly #episodes: Episodes;
  readonly #follower: Follower;
  readonly #unsubscribe: () => void;
  /** The AUs with each finding since the last look. By now damage may be repaired. */
  readonly #found = new Map<string, Set<string>>(FINDINGS.map((kind) => [kind, new Set()]));
  readonly #details: Partial<Record<Kind, string>> = {};
  /** Absent while nothing is known of the AUs, as without the volume. What was said of them then stands. */
  #board: Board | undefined;
  #toldAt = -Infinity;

  constructor(surroundings: Surroundings, episodes: Episodes) {
    this.#surroundings = surroundings;
    this.#episodes = episodes;
    this.#follower = new Follower(surroundings.feed);
    this.#unsubscribe = surroundings.feed.subscribe((news) => {
      if (news.type !== 'au') return;
      for (const { type } of news.happenings ?? []) this.#found.get(type)?.add(news.id);
    });
  }

  close(): void {
    this.#follower.stop();
    this.#unsubscribe();
    for (const kind of FINDINGS)
      for (const id of this.#found.get(kind)!) this.#episodes.holds(kind, id, Date.now());
  }

  cannotLook(error: unknown): void {
    this.#board = undefined;
    this.#note('store-failed', messageOf(error));
  }

  async look({ board, store: { volume } }: Engine): Promise<void> {
    const { volumeAvailable, reach } = await board.current();
    this.#board = reach.hasHome ? board : undefined;
    this.#note('store-failed', undefined);
    const away = (await volume.depotProblem())?.message;
    this.#note('volume-unavailable', volumeAvailable ? undefined : (away ?? volume.path));
    const reasonOf = (cause: string): string | undefined =>
      this.#surroundings.obstacles.ofNode.find((obstacle) => obstacle.cause === cause)?.reason;
    this.#note('volume-read-only', reasonOf('storage'));
    this.#note('not-member', reasonOf('not-member'));
    this.#lookAtPeers();
    if (!reach.hasHome) return;
    const space = await volume.space();
    this.#note('disk-low', space.freeBytes < space.floorBytes ? describeSpace(space) : undefined);
    for (const kind of FINDINGS) {
      const ids = this.#found.get(kind)!;
      await inSlices(ids, (id) => {
        ids.delete(id);
        this.#episodes.holds(kind, id, Date.now());
        this.#lookAtAu(id, board.entry(id));
      });
    }
    await this.#follower.catchUp(board, this.#episodes.subjectsOf(AU_KINDS), (id, entry) =>
      this.#lookAtAu(id, entry),
    );
  }

  /** What it returns counts as told. */
  async report(): Promise<Message | undefined> {
    const { config, membership } = this.#surroundings;
    const { gap } = config.alerts;
    const [now, kinds] = [Date.now(), this.#board ? KINDS : OTHER_KINDS];
    const isEarly = now < this.#episodes.firstDueAt(kinds) + Math.min(GATHER_MS, gap);
    if (isEarly || performance.now() < this.#toldAt + gap) return undefined;
    const groups: Group[] = [];
    for (const kind of kinds) groups.push(...(await this.#groupsOf(kind, now)));
    this.#toldAt = performance.now();
    return messageFrom(
      membership.name,
      groups.filter(({ count }) => count > 0).sort((a, b) => a.event.localeCompare(b.event)),
    );
  }

  async #groupsOf(kind: Kind, now: number): Promise<Group[]> {
    const scene = { board: this.#board, surroundings: this.#surroundings, details: this.#details };
    const began: Group = { kind, event: 'began', count: 0, cause: CAUSES[kind], examples: [] };
    const ended: Group = { kind, event: 'ended', count: 0, examples: [] };
    await inSlices(this.#episodes.takeDue(kind, now), (episode) => {
      const { subject, isTold: hasEnded } = episode;
      const group = hasEnded ? ended : began;
      if (group.count++ < EXAMPLES_SHOWN) group.examples.push(exampleOf(episode, hasEnded, scene));
      // It may be repaired already, and then no further news would end it.
      if (FINDINGS.includes(kind) && !hasEnded) this.#lookAtAu(subject, scene.board?.entry(subject));
    });
    return [began, ended];
  }

  #note(kind: NodeKind, detail: string | undefined): void {
    this.#details[kind] = detail;
    if (detail === undefined) this.#episodes.isAbsent(kind, '', Date.now());
    else this.#episodes.holds(kind, '', Date.now());
  }

  #lookAtPeers(): void {
    const silent = new Map(this.#surroundings.members.silent());
    for (const peer of silent.keys()) this.#episodes.holds('silent-peer', peer, Date.now());
    for (const peer of this.#episodes.subjectsOf(['silent-peer']))
      if (!silent.has(peer)) this.#episodes.isAbsent('silent-peer', peer, Date.now());
  }

  #lookAtAu(id: string, entry: Assessment | undefined): void {
    // What was said of it stands, since the depot's outage is told once for all of its AUs.
    if (entry?.outage) return;
    const [now, present] = [Date.now(), entry ? conditionsOf(entry) : []];
    for (const kind of AU_KINDS) {
      if (!present.includes(kind)) this.#episodes.isAbsent(kind, id, now);
      else this.#episodes.holds(kind, id, kind === 'sync-failing' ? entry!.summary.lastSync!.at : now);
    }
  }
}
