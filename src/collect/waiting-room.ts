import type { Staged } from './destination.ts';

const MOST_WAITING = 1024;
const MOST_WAITING_BYTES = 24 * 1024 * 1024;

/** Pages that wait to be kept, since a link that is yet to be read may say that their URL is a file's. */
export class WaitingRoom {
  /** Oldest first. */
  readonly #waiting = new Map<string, { staged: Staged; keep: () => Promise<void> }>();
  #bytes = 0;

  /** When the room is full, the oldest is kept. */
  async add(url: string, staged: Staged, keep: () => Promise<void>): Promise<void> {
    this.#waiting.set(url, { staged, keep });
    this.#bytes += staged.length;
    while (this.#waiting.size > MOST_WAITING || this.#bytes > MOST_WAITING_BYTES)
      await this.#release(this.#waiting.keys().next().value!, true);
  }

  async empty(isWanted: (url: string) => boolean): Promise<void> {
    for (const url of this.#waiting.keys()) await this.#release(url, isWanted(url));
  }

  #release(url: string, isKept: boolean): Promise<void> {
    const { staged, keep } = this.#waiting.get(url)!;
    this.#waiting.delete(url);
    this.#bytes -= staged.length;
    return isKept ? keep() : staged.discard();
  }
}
