/** Which AUs the node can read whole, and why it cannot read the others. */
import { inParallel } from '../../audit/packing.ts';
import type { Outage } from '../../store/depots/depots.ts';
import type { Store } from '../../store/store.ts';

const FOLDERS_AT_ONCE = 8;

export class Reach {
  /** Whether the home volume is available, whatever the depots are. */
  readonly hasHome: boolean;
  readonly #outage: Outage | undefined;
  /** By AU id. */
  readonly #reasons = new Map<string, string>();

  constructor(hasHome: boolean, outage?: Outage) {
    this.hasHome = hasHome;
    this.#outage = outage;
  }

  /** Gives `last` if the same disks and depots are away as then. */
  static async of(store: Store, last: Reach | undefined): Promise<Reach> {
    const { volume } = store;
    const [hasHome, outage] = await Promise.all([volume.isHomeAvailable(), volume.depots.outage()]);
    if (last?.hasHome === hasHome && last.#outage === outage) return last;
    const reach = new Reach(hasHome, outage);
    if (hasHome && (outage || volume.unindexed.size > 0))
      await inParallel(store.archives(), FOLDERS_AT_ONCE, async (archive) => {
        const problem = await volume.outageOf(archive);
        if (problem) reach.#reasons.set(archive.brief.id, problem.message);
      });
    return reach;
  }

  /** The AUs that need a depot which is away. */
  get cutOff(): string[] {
    return [...this.#reasons.keys()];
  }

  /** Undefined if the AU is within reach. */
  outageOf(id: string): string | undefined {
    return this.hasHome ? this.#reasons.get(id) : 'Its volume is unavailable.';
  }
}
