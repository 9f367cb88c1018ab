/** The bookmarks of a crawl that has not ended, in the node's soft state. To lose them costs only requests. */
import type { Bookmark, Bookmarks } from '../collect/crawl/bookmarks.ts';
import { written } from '../level-writes.ts';
import { sha256 } from '../store/digests.ts';
import type { Summary } from '../store/rows.ts';
import { decodeNote, encodeNote, type SoftState } from './soft-state.ts';

const BUFFERED = 200;
const STAMP = 'stamp';
/** Bookmarks of another layout are dropped. */
const LAYOUT = 2;

const prefixOf = (id: string): string => `bookmark ${sha256(id).slice(0, 24)} `;

export class SavedBookmarks implements Bookmarks {
  readonly #state: SoftState;
  readonly #id: string;
  readonly #prefix: string;
  readonly #isResumed: boolean;
  #buffer: { type: 'put'; key: string; value: Uint8Array }[] = [];
  #writing: Promise<unknown> = Promise.resolve();

  private constructor(state: SoftState, id: string, isResumed: boolean) {
    this.#state = state;
    this.#id = id;
    this.#prefix = prefixOf(id);
    this.#isResumed = isResumed;
  }

  /** They hold for one batch, under one set of rules. */
  static async open(state: SoftState, summary: Summary): Promise<SavedBookmarks> {
    const { id, definedAt, batch, source, rejects } = summary;
    const stamp = JSON.stringify([LAYOUT, definedAt, batch, source, rejects]);
    const key = prefixOf(id) + STAMP;
    const isResumed = decodeNote(await state.get(key).catch(() => undefined)) === stamp;
    if (!isResumed) {
      await SavedBookmarks.forget(state, id);
      await written(state, () => state.put(key, encodeNote(stamp)));
    }
    return new SavedBookmarks(state, id, isResumed);
  }

  static forget(state: SoftState, id: string): Promise<void> {
    return written(state, () => state.clear({ gte: prefixOf(id), lt: `${prefixOf(id).trimEnd()}!` }));
  }

  async get(urls: string[]): Promise<(Bookmark | undefined)[]> {
    if (!this.#isResumed) return [];
    const rows = await this.#state.getMany(urls.map((url) => this.#prefix + url)).catch(() => []);
    return rows.map((row) => decodeNote<Bookmark>(row));
  }

  put(url: string, bookmark: Bookmark): void {
    const length = this.#buffer.push({ type: 'put', key: this.#prefix + url, value: encodeNote(bookmark) });
    if (length >= BUFFERED) void this.save();
  }

  save(): Promise<unknown> {
    const rows = this.#buffer;
    this.#buffer = [];
    return (this.#writing = this.#writing
      .then(() => written(this.#state, () => this.#state.batch(rows)))
      .catch(() => {}));
  }

  async clear(): Promise<void> {
    await this.#writing;
    await SavedBookmarks.forget(this.#state, this.#id).catch(() => {});
  }
}
