/** Whatever last kept this node from reading, writing or being repaired. It stands until that has succeeded again. */
import type { Logger } from 'pino';
import type { ObstacleCause } from '../../audit/standing.ts';
import { messageOf } from '../../errors.ts';
import { Notes, type SoftState } from '../soft-state.ts';

export interface Obstacle {
  cause: ObstacleCause;
  /** What happened, and what to do about it. */
  reason: string;
  /** When it was first met. */
  since: number;
  /** Damage was found, and could not be recorded. */
  isDamaged?: boolean;
}

const NODE_OBSTACLES = ['storage', 'not-member'] as const;
export type NodeObstacle = Obstacle & { cause: (typeof NODE_OBSTACLES)[number] };

type AuCause = Exclude<ObstacleCause, 'not-member'>;

export class Obstacles {
  /** Those that stand for every AU. A change replaces the list. */
  ofNode: readonly NodeObstacle[] = [];
  /** Told the id of an AU whose own have changed. */
  onChange: (au: string) => void = () => {};
  /** By cause and AU. Notes only carry them over a restart, since the disk that they are on may be what failed. */
  readonly #ofAus: Map<string, Obstacle>;
  readonly #notes: Notes<Obstacle>;
  readonly #log: Logger;

  private constructor(ofAus: Map<string, Obstacle>, notes: Notes<Obstacle>, log: Logger) {
    this.#ofAus = ofAus;
    this.#notes = notes;
    this.#log = log;
  }

  static async open(state: SoftState, log: Logger): Promise<Obstacles> {
    const notes = new Notes<Obstacle>(state, 'obstacle');
    return new Obstacles(await notes.all(), notes, log);
  }

  /** The gravest that stands for the AU. */
  before(au: string): Obstacle | undefined {
    if (this.#ofAus.size === 0) return this.ofNode[0];
    return this.own('storage', au) ?? this.ofNode[0] ?? this.own('journal', au);
  }

  own(cause: AuCause, au: string): Obstacle | undefined {
    return this.#ofAus.get(`${cause} ${au}`);
  }

  async met(cause: AuCause, au: string, reason: string, isDamaged?: boolean): Promise<void> {
    const known = this.own(cause, au);
    isDamaged ||= known?.isDamaged;
    if (known?.reason === reason && known.isDamaged === isDamaged) return;
    if (!known) this.#log.warn({ au, cause, reason }, 'an AU is not safe');
    const obstacle = { cause, reason, since: known?.since ?? Date.now(), isDamaged };
    this.#ofAus.set(`${cause} ${au}`, obstacle);
    await this.#changed(au, this.#notes.put(`${cause} ${au}`, obstacle));
  }

  async passed(cause: AuCause, au: string): Promise<void> {
    if (this.#ofAus.delete(`${cause} ${au}`)) await this.#changed(au, this.#notes.del(`${cause} ${au}`));
  }

  /** Takes the reason for each cause that stands for every AU now. */
  setForNode(reasons: Record<NodeObstacle['cause'], string | undefined>): void {
    const causes = NODE_OBSTACLES.filter((cause) => reasons[cause] !== undefined);
    const isSame = causes.every((cause, index) => reasons[cause] === this.ofNode[index]?.reason);
    if (isSame && causes.length === this.ofNode.length) return;
    this.ofNode = causes.map((cause) => ({ cause, reason: reasons[cause]!, since: Date.now() }));
  }

  async #changed(au: string, saving: Promise<void>): Promise<void> {
    this.onChange(au);
    await saving.catch((error: unknown) =>
      this.#log.warn({ au, cause: messageOf(error) }, 'could not save what keeps an AU from being safe'),
    );
  }
}
