/** Which descriptions are of which URLs. The outcome depends on what an AU holds, not on the order in which it came. */
import { isHtmlType } from '../collect/page.ts';
import { REDIRECT_TYPE } from '../collect/redirect.ts';
import type { Archive } from './archive.ts';
import { NOTE, type Note, type Statement } from './article-rows.ts';
import { batched } from './batches.ts';
import type { Write } from './catalog.ts';
import { urlKeyOf } from './digests.ts';
import { excerptsOf, type Sought } from './history.ts';
import { heldIn, type HeldBody, type UrlRow } from './rows.ts';

/** What more URLs than this refer to is about a site or a series. */
const MOST_REFERRERS = 50;

const getNote = batched(({ rows }, keys: string[]) => rows.get('article', keys));
const getRow = batched(({ rows }, keys: string[]) => rows.get('url', keys));
const getExcerpts = batched(async ({ rows }, lists: Sought[][]) => {
  const excerpts = await excerptsOf(rows, lists.flat());
  let next = 0;
  return lists.map((list) => excerpts[(next += list.length) - 1]);
});

export interface Latest {
  version: HeldBody;
  charset: string | undefined;
  at: number;
}

/** A URL's contents, each as it was last seen, the latest first. They count even if the source has deleted or moved it. */
export function contentsIn(row: UrlRow | undefined): Latest[] {
  if (!row) return [];
  const unseen = new Map(
    heldIn(urlKeyOf(row.url), row).map((version, index) => [
      version.ordinal,
      { version, charset: row.versions[index]!.charset },
    ]),
  );
  return row.observations.toReversed().flatMap(({ at, ordinal = -1 }) => {
    const content = unseen.get(ordinal);
    unseen.delete(ordinal);
    return content && content.version.mediaType !== REDIRECT_TYPE ? { ...content, at } : [];
  });
}

export const isPage = ({ version }: Latest): boolean => isHtmlType(version.mediaType.split(';')[0]);

const descriptionsOf = ({ linked = [], listed = [] }: Note): string[] => [...linked, ...listed];

function referredBy(note: Note): string[] {
  const { kind, names = [], related = [] } = note.statement ?? {};
  const named = kind === 'page' ? [] : [...names, ...related];
  return [...new Set([...descriptionsOf(note), ...named])].filter((url) => url !== note.url);
}

function neighboursOf(note: Note): string[] {
  const { referrers = [] } = note;
  return [...new Set([...referredBy(note), ...referrers.slice(0, MOST_REFERRERS + 1)])];
}

function remembered<T>(load: (url: string) => Promise<T>): (url: string) => Promise<T> {
  const known = new Map<string, Promise<T>>();
  return (url) => known.get(url) ?? known.set(url, load(url)).get(url)!;
}

/** One group of changes. Make them all before asking what stands at any URL. */
export class ArticleWeb {
  readonly noteOf: (url: string) => Promise<Note>;
  readonly #archive: Archive;
  readonly #rowOf: (url: string) => Promise<UrlRow | undefined>;
  readonly #subjectOf = remembered((url) => this.#findSubject(url));
  readonly #before = new Map<Note, string>();
  readonly #touched = new Set<string>();

  constructor(archive: Archive) {
    this.#archive = archive;
    this.#rowOf = remembered((url) => getRow(archive, urlKeyOf(url)));
    this.noteOf = remembered(async (url) => {
      const note = ((await getNote(archive, NOTE + urlKeyOf(url))) as Note | undefined) ?? { url };
      this.#before.set(note, JSON.stringify(note));
      return note;
    });
  }

  /** The content that its note was read from, or else the latest. */
  async latestOf(url: string): Promise<Latest | undefined> {
    const [{ sha256 }, contents] = await this.#noteAndContents(url);
    return contents.find(({ version }) => version.sha256 === sha256) ?? contents[0];
  }

  /** That content, if it is later than the one that the URL's note was read from. */
  async ifLater(url: string, sha256: string): Promise<Latest | undefined> {
    const [note, contents] = await this.#noteAndContents(url, sha256);
    const later = contents.find(({ version }) => version.sha256 === sha256 || version.sha256 === note.sha256);
    return later?.version.sha256 === note.sha256 ? undefined : later;
  }

  async change(url: string, change: Partial<Note>): Promise<void> {
    const note = await this.noteOf(url);
    const before = referredBy(note);
    const after = referredBy(Object.assign(note, change));
    for (const other of await Promise.all([...before, ...after].map(this.noteOf))) {
      const others = (other.referrers ?? []).filter((referrer) => referrer !== url);
      const referrers = after.includes(other.url)
        ? [...others, url].sort().slice(0, MOST_REFERRERS + 1)
        : others;
      other.referrers = referrers.length > 0 ? referrers : undefined;
    }
    for (const each of [url, ...before, ...neighboursOf(note)]) this.#touched.add(each);
  }

  /** The URLs whose articles may have changed: also those that a touched description could be of. */
  async affected(): Promise<string[]> {
    const touched = await Promise.all([...this.#touched].map(this.noteOf));
    const notes = [
      ...touched,
      ...(await Promise.all([...new Set(touched.flatMap(neighboursOf))].map(this.noteOf))),
    ];
    const descriptions = notes.filter(({ statement }) => statement && statement.kind !== 'page');
    return [...new Set([...this.#touched, ...descriptions.flatMap(neighboursOf)])];
  }

  /** Its own comes first. */
  async statementsOn(url: string): Promise<Statement[]> {
    const urls = [url, ...neighboursOf(await this.noteOf(url))];
    const subjects = await Promise.all(urls.map(this.#subjectOf));
    const notes = await Promise.all(urls.filter((_, index) => subjects[index] === url).map(this.noteOf));
    return notes.map(({ statement }) => statement!);
  }

  writes(): Write[] {
    return [...this.#before].flatMap(([note, before]): Write[] => {
      const { url, sha256: _, ...content } = note;
      const value = Object.values(content).some(Boolean) ? note : undefined;
      const isSame = JSON.stringify(value ?? { url }) === before;
      return isSame ? [] : [{ table: 'article', key: NOTE + urlKeyOf(url), value }];
    });
  }

  /** Of a long history, the contents are only the latest, the note's and the one that is named. */
  async #noteAndContents(url: string, named?: string): Promise<[Note, Latest[]]> {
    const [note, row] = await Promise.all([this.noteOf(url), this.#rowOf(url)]);
    if (!row?.spread) return [note, contentsIn(row)];
    const sought = [note.sha256, named].map((sha256) => ({ urlKey: urlKeyOf(url), sha256 }));
    return [note, contentsIn(await getExcerpts(this.#archive, sought))];
  }

  /** The held URL that a document's statement is of. A page is better than a file, and a PDF than other files. */
  async #findSubject(url: string): Promise<string | undefined> {
    const { statement, referrers = [] } = await this.noteOf(url);
    if (!statement || statement.kind === 'page') return statement && url;
    const linking = referrers.length > MOST_REFERRERS ? [] : await Promise.all(referrers.map(this.noteOf));
    const claimants = linking.filter((note) => descriptionsOf(note).includes(url));
    const isShared = new Set(claimants.flatMap((note) => note.statement?.citation.title ?? [])).size > 1;
    const named = await Promise.all(statement.names.map(this.noteOf));
    const { doi } = statement.citation;
    const candidates = [...named, ...(isShared ? [] : claimants)].filter(
      (note) =>
        (note.referrers?.length ?? 0) <= MOST_REFERRERS &&
        (!doi || (note.statement?.citation.doi ?? doi) === doi),
    );
    const held = await Promise.all(candidates.map((note) => this.latestOf(note.url)));
    const first = (test: (latest: Latest) => boolean): string | undefined =>
      candidates[held.findIndex((latest) => latest && test(latest))]?.url;
    const readable = first(isPage) ?? first(({ version }) => version.mediaType.startsWith('application/pdf'));
    const subject = readable ?? (statement.kind === 'jats' ? url : first(() => true));
    return subject ?? this.#relatedFile(url, statement);
  }

  /** A relation counts only if it is a file that nothing else speaks of or for. */
  async #relatedFile(url: string, { related = [] }: Statement): Promise<string | undefined> {
    for (const note of await Promise.all(related.map(this.noteOf))) {
      const isFree =
        !note.statement &&
        descriptionsOf(note).length === 0 &&
        note.referrers?.every((other) => other === url);
      const latest = isFree ? await this.latestOf(note.url) : undefined;
      if (latest && !isPage(latest)) return note.url;
    }
    return undefined;
  }
}
