/** The way from a source's top document down to the entries of its lists. */
import { messageOf, QuorateError } from '../../errors.ts';
import type { Listed } from '../download.ts';
import type { Report } from '../report.ts';
import { redactUrl, resolveUrl } from '../url.ts';
import { type Client, DocumentError, SourceDocument } from './document.ts';
import type { Entry, Head } from './parser.ts';
import { parseHash, parseTime } from './values.ts';

const MAX_DEPTH = 5;
const MAX_DOCUMENTS = 50_000;

export type ListKind = 'resourcelist' | 'changelist';

export interface Reader extends Client {
  report: Report;
}

export interface Offer {
  resourcelist: string[];
  changelist: string[];
  /** Every set has a resource list, so what none of them names is gone. */
  listsEverything: boolean;
}

/** A sitemap with no capability is a resource list in all but name. */
export function capabilityOf(head: Head): string {
  return head.capability ?? 'resourcelist';
}

/** The lists that a description, a capability list or a lone list stands for. */
export async function readOffer(top: SourceDocument, reader: Reader): Promise<Offer> {
  const found = { resourcelist: new Set<string>(), changelist: new Set<string>() };
  const visited = new Set([top.url]);
  let listsEverything = true;

  async function visit(document: SourceDocument, depth: number): Promise<void> {
    checkLimits(document, depth, visited.size);
    const head = await document.head();
    const capability = capabilityOf(head);
    if (capability !== 'description' && capability !== 'capabilitylist') {
      if (isListKind(capability)) found[capability].add(document.url);
      if (capability !== 'resourcelist') listsEverything = false;
      return;
    }
    const entries = await allEntries(document);
    const offered = new Set<string>();
    for (const entry of entries) {
      const kind = entry.capability;
      if (kind === undefined || kind === 'description' || kind === 'capabilitylist') {
        const url = listUrl(entry, document);
        if (visited.has(url)) continue;
        visited.add(url);
        await visit(await SourceDocument.fetch(url, reader), depth + 1);
      } else {
        offered.add(kind);
        if (isListKind(kind)) found[kind].add(listUrl(entry, document));
      }
    }
    if (offered.has('resourcelist') || (offered.size === 0 && entries.length > 0)) return;
    listsEverything = false;
    if (!offered.has('changelist')) reader.report.warn('A set offers no list, and is left out', document.url);
  }

  await visit(top, 0);
  if (found.resourcelist.size + found.changelist.size === 0) {
    throw new QuorateError(
      'invalid',
      `${top.url} offers no resource list and no change list`,
      'Give the URL of a source that has one: dumps and archives cannot be collected.',
    );
  }
  return { resourcelist: [...found.resourcelist], changelist: [...found.changelist], listsEverything };
}

/** Reads lists of one kind through their indexes, each document once. */
export class ListWalk {
  /** An index was met, so the top documents do not show the whole listing. */
  indexed = false;
  /** An index named itself or one above it, perhaps in place of a real part. */
  looped = false;
  readonly #kind: ListKind;
  readonly #reader: Reader;
  readonly #choose: (parts: Entry[]) => Entry[];
  readonly #visited = new Set<string>();

  constructor(kind: ListKind, reader: Reader, choose = (parts: Entry[]): Entry[] => parts) {
    this.#kind = kind;
    this.#reader = reader;
    this.#choose = choose;
  }

  async *pages(
    document: SourceDocument,
    above: string[] = [],
  ): AsyncGenerator<{ base: string; entries: Entry[] }> {
    checkLimits(document, above.length, this.#visited.add(document.url).size);
    const { capability = this.#kind } = await document.head();
    if (capability !== this.#kind) {
      throw new DocumentError(document.url, `it should be a ${this.#kind}, but is a ${capability}`);
    }
    const parts: Entry[] = [];
    for await (const page of document.entries()) {
      this.#reader.signal.throwIfAborted();
      const entries: Entry[] = [];
      for (const entry of page) (this.#isPart(entry) ? parts : entries).push(entry);
      yield { base: document.base, entries };
    }
    const path = [...above, document.url];
    for (const part of this.#choose(parts)) {
      this.indexed = true;
      const url = listUrl(part, document);
      if (path.includes(url)) {
        this.looped = true;
        this.#reader.report.warn('An index leads back to itself, so its listing may be incomplete', url);
      }
      if (!this.#visited.has(url)) yield* this.pages(await SourceDocument.fetch(url, this.#reader), path);
    }
  }

  /** Some sources publish an index as a `urlset`. Its entries then carry attributes that only lists have. */
  #isPart(entry: Entry): boolean {
    if (entry.isSitemap) return true;
    if (entry.change !== undefined) return false;
    if (entry.capability !== undefined) return entry.capability === this.#kind;
    return describesDocument(entry) && (entry.type?.endsWith('/xml') ?? entry.hash === undefined);
  }
}

/** True for the entry of a list or a package, as against that of a resource. */
export function describesDocument(entry: Entry): boolean {
  return (entry.at ?? entry.from ?? entry.until) !== undefined;
}

/** Undefined, and counted as failed, if the entry names something that may not be fetched. */
export function resourceUrl(entry: Entry, base: string, report: Report): string | undefined {
  try {
    // Nearly every loc is absolute, and a base would be parsed again for each.
    return resolveUrl(entry.loc, /^https?:\/\//.test(entry.loc) ? undefined : base);
  } catch (error) {
    report.fail(redactUrl(entry.loc), messageOf(error));
    return undefined;
  }
}

export function listedOf(entry: Entry, url: string, report: Report): Listed {
  const hash = entry.hash === undefined ? undefined : parseHash(entry.hash);
  if (entry.hash !== undefined && hash === undefined) {
    report.warn('A listed hash is malformed or of an unknown kind, so the body is not verified', url);
  }
  const date = parseTime(entry.datetime) ?? parseTime(entry.lastmod);
  if (date === undefined && (entry.datetime || entry.lastmod)) {
    report.warn('A listed time is not a W3C datetime, and is ignored', url);
  }
  const length = /^\d{1,15}$/.test(entry.length ?? '') ? Number(entry.length) : undefined;
  return { hash, length, date, mediaType: entry.type };
}

export async function allEntries(document: SourceDocument): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const page of document.entries()) entries.push(...page);
  return entries;
}

export function listUrl(entry: Entry, document: SourceDocument): string {
  try {
    return resolveUrl(entry.loc, document.base);
  } catch (error) {
    throw new DocumentError(document.url, messageOf(error));
  }
}

export function isListKind(capability: string): capability is ListKind {
  return capability === 'resourcelist' || capability === 'changelist';
}

function checkLimits(document: SourceDocument, depth: number, documents: number): void {
  if (depth > MAX_DEPTH) throw new DocumentError(document.url, `it lies more than ${MAX_DEPTH} indexes deep`);
  if (documents > MAX_DOCUMENTS) {
    throw new DocumentError(document.url, `the source has more than ${MAX_DOCUMENTS} lists`);
  }
}
