/** Reads what AUs gain for its metadata, and files their articles. */
import type { Piscina } from 'piscina';
import { merged } from '../../access/bibliography/extract/fields.ts';
import type { Document, Findings } from '../../access/bibliography/extract/task.ts';
import { folded } from '../../access/bibliography/folding.ts';
import { placeOf, termsOf, workOf } from '../../access/bibliography/terms.ts';
import { pagesOf } from '../../audit/packing.ts';
import { fieldsOf } from '../../collect/locator.ts';
import { poolOf } from '../../pool.ts';
import type { Archive } from '../../store/archive.ts';
import { filing, unfiling } from '../../store/article-lookup.ts';
import { WAITING, type Citation, type Statement, type Waiting } from '../../store/article-rows.ts';
import { ArticleWeb, isPage, type Latest } from '../../store/article-web.ts';
import type { Write } from '../../store/catalog.ts';
import { sha256, urlKeyOf } from '../../store/digests.ts';
import type { JournalEvent, ObserveEvent } from '../../store/journal.ts';
import { readOrReport } from '../../store/reading.ts';
import type { Node } from '../node.ts';
import type { Indexer } from './indexing.ts';

const URLS_AT_ONCE = 16;
const MOST_BYTES = 2 * 1024 * 1024;
const IDLE_MS = 5000;
/** Once this many URLs wait for one body, each further one has a row of its own. */
const MOST_WAITING_IN_ROW = 64;

type Arrival = Pick<ObserveEvent, 'url' | 'by' | 'validators'> & { sha256: string };
type Unread = Latest & Pick<Document, 'url' | 'syntax'>;

export class ArticleIndexer implements Indexer {
  readonly name = 'articles';
  readonly #node: Node;
  readonly #closing = new AbortController();
  #pool: Piscina | undefined;

  constructor(node: Node) {
    this.#node = node;
  }

  async take(archive: Archive, _seq: number, events: JournalEvent[]): Promise<Write[]> {
    const observed = events
      .filter((event) => event.type === 'observe')
      .flatMap(({ url, by, validators, version }) =>
        by && version ? { url, by, validators, sha256: version.sha256 } : [],
      );
    await this.#index(archive, [...observed, ...(await mendedIn(archive, events))]);
    return [];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#pool?.destroy();
  }

  /** Each group is written before the next is read, since it may refer to the same URLs. */
  async #index(archive: Archive, arrivals: Arrival[]): Promise<void> {
    for (const group of pagesOf(arrivals, URLS_AT_ONCE)) {
      this.#closing.signal.throwIfAborted();
      const web = new ArticleWeb(archive);
      const unread = (await Promise.all(group.map((arrival) => unreadOf(web, arrival)))).filter(
        (each) => !!each,
      );
      const { findings, waiting } = await this.#read(archive, unread);
      // A version that says nothing, such as a login page or a parked domain's, must not hide the article.
      for (const { url, sha256, statement, linked } of findings)
        if ((statement ?? linked) && (await web.ifLater(url, sha256)))
          await web.change(url, { sha256, statement, linked });
      for (const { url, by, validators } of group)
        await web.change(url, by === 'source' ? { listed: validators?.describedBy } : {});
      const writes = [...waiting];
      for (const url of await web.affected()) writes.push(...(await refiled(archive, web, url)));
      writes.push(...web.writes());
      if (writes.length > 0) await archive.file(writes);
    }
  }

  async #read(
    archive: Archive,
    unread: Unread[],
  ): Promise<{ findings: (Findings & { url: string; sha256: string })[]; waiting: Write[] }> {
    if (unread.length === 0) return { findings: [], waiting: [] };
    // A version is the masked form, so no subscriber's name gets into the index.
    const bodies = await readOrReport(
      archive,
      unread.map(({ version }) => ({ version, chunk: 0 })),
    );
    const documents = unread.flatMap(({ url, syntax, charset }, index): Document[] => {
      return bodies[index]
        ? [{ url, syntax, charset, bytes: new Uint8Array(bodies[index].subarray(0, MOST_BYTES)) }]
        : [];
    });
    this.#closing.signal.throwIfAborted();
    this.#pool ??= poolOf('src/access/bibliography/extract/task.js', {
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: IDLE_MS,
    });
    const rules = fieldsOf(archive.summary.source).getAll('metadata');
    const transferList = documents.map(({ bytes }) => bytes.buffer as ArrayBuffer);
    const found = (await this.#pool.run({ documents, rules }, { transferList })) as Findings[];
    const findings = unread
      .filter((_, index) => bodies[index])
      .map(({ url, version }, index) => ({ ...found[index], url, sha256: version.sha256 }));
    return {
      findings,
      waiting: await this.#await(
        archive,
        unread.filter((_, index) => !bodies[index]),
      ),
    };
  }

  /** Notes which URLs to read again when their bodies are mended. */
  async #await(archive: Archive, failed: Unread[]): Promise<Write[]> {
    const writes: Write[] = [];
    for (const digest of new Set(failed.map(({ version }) => version.sha256))) {
      const [damage] = await archive.rows.get('damage', [digest]);
      if (!damage) throw new Error('A body could not be read, though it is not damaged.');
      (await this.#node.engine()).damageFound(archive.summary.id);
      const [known = []] = await archive.rows.get('article', [WAITING + digest]);
      const urls = failed.filter(({ version }) => version.sha256 === digest).map(({ url }) => url);
      const key = WAITING + digest;
      if ((known as Waiting).length < MOST_WAITING_IN_ROW)
        writes.push({ table: 'article', key, value: [...new Set([...(known as Waiting), ...urls])] });
      else for (const url of urls) writes.push({ table: 'article', key: key + urlKeyOf(url), value: [url] });
    }
    return writes;
  }
}

/** The URLs that waited for the bodies that these events mend. */
async function mendedIn({ rows }: Archive, events: JournalEvent[]): Promise<Arrival[]> {
  const digests = events.flatMap((event) => (event.type === 'mended' ? event.sha256 : []));
  const waiting = await rows.get(
    'article',
    digests.map((digest) => WAITING + digest),
  );
  const arrivals: Arrival[] = [];
  for (const [index, digest] of digests.entries()) {
    const urls = (waiting[index] ?? []) as Waiting;
    if (urls.length >= MOST_WAITING_IN_ROW)
      for await (const page of rows.between('article', {
        gte: `${WAITING}${digest} `,
        lt: `${WAITING}${digest}~`,
      }))
        urls.push(...page.flatMap(([, more]) => more as Waiting));
    for (const url of urls) arrivals.push({ url, sha256: digest });
  }
  return arrivals;
}

/** Undefined if there is nothing to read. */
async function unreadOf(web: ArticleWeb, { url, sha256 }: Arrival): Promise<Unread | undefined> {
  const content = await web.ifLater(url, sha256);
  const syntax = content && syntaxOf(url, content);
  return syntax && { ...content, url, syntax };
}

function syntaxOf(url: string, latest: Latest): Document['syntax'] | undefined {
  const type = latest.version.mediaType.split(';')[0]!;
  if (isPage(latest)) return 'html';
  if (/^application\/(ld|vnd\.citationstyles\.csl|vnd\.schemaorg\.ld)\+json$/.test(type)) return 'json';
  const isNamedSo =
    /^(application\/octet-stream|text\/plain)$/.test(type) && /\.(n?xml|jats|rdf|dc|x?html?)$/i.test(url);
  return isNamedSo || /^(text|application)\/(.*\+)?xml$/.test(type) ? 'xml' : undefined;
}

async function refiled({ rows }: Archive, web: ArticleWeb, url: string): Promise<Write[]> {
  const [note, latest, statements] = await Promise.all([
    web.noteOf(url),
    web.latestOf(url),
    web.statementsOn(url),
  ]);
  const writes = note.articles ? await unfiling(rows, note.articles) : [];
  note.articles = undefined;
  for (const citation of citationsOf(statements)) {
    const article = { ...citation, url, at: latest!.at };
    // An article's forms stand together, the best first: the page that says it is the article's own, then the shortest URL.
    const isOwn = note.statement?.kind === 'page' && note.statement.names[0] === url;
    const rank = isOwn ? 0 : isPage(latest!) ? 1 : note.statement ? 3 : 2;
    const id = `${workOf(article)}-${rank}${url.length.toString(16).padStart(4, '0')}${sha256(url).slice(0, 6)}`;
    writes.push(...filing(rows.auKey, id, article, termsOf(article), placeOf(article)));
    (note.articles ??= []).push(id);
  }
  return writes;
}

/** Descriptions fill in what a page leaves out. A file may hold several works, such as the papers of a meeting. */
function citationsOf(statements: Statement[]): Citation[] {
  const citations: Citation[] = [];
  for (const { citation } of statements) {
    const same = citations.findIndex(({ doi, title }) =>
      doi && citation.doi
        ? doi === citation.doi
        : !title ||
          !citation.title ||
          folded(citation.title).startsWith(folded(title)) ||
          folded(title).startsWith(folded(citation.title)),
    );
    if (same < 0) citations.push(citation);
    else citations[same] = merged(citations[same]!, citation);
  }
  return citations;
}
