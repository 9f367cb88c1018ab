/**
 * Finds the resources that differed and have become copies, or near copies, of one. A template makes any two pages of a
 * site alike, so what counts is a page's own wording: that which the pages around it do not share.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { UrlSet } from '../fingerprint.ts';
import { partOf, says, sharedBy, sizeOf, termsOf, type Wording } from './wording.ts';

/** Pages are compared in groups, so that memory does not grow with their number. */
const GROUP_PAGES = 128;
const GROUP_TERMS = 200_000;
/** Wording that this many pages of a group share is the own wording of none. */
const SHARERS = 3;
/** A stand-in page may still have a nonce, a time and an address of its own. */
const MOST_OWN_PHRASES = 9;
const MOST_OWN_CODES = 12;
/** One that has nothing left of the page or the site may have a list of advertisements too. */
const MOST_ADVERTISED_TERMS = 60;
/** A page that keeps less of its wording than this, template and all, has been replaced outright. */
const LEAST_KEPT = 0.2;
const LEAST_LIKENESS = 0.6;
const MOST_NEAR_CROWDS = 16;
const MOST_EXACT_CROWDS = 10_000;
const URLS_NAMED = 20;

/** A version that a URL has served. */
export interface Former {
  sha256: string;
  isRedirect: boolean;
  /** Undefined if it is no page, or cannot be read. */
  wording(): Promise<Wording | undefined>;
}

export interface Replacement {
  url: string;
  /** False for one that is already served. */
  isWaiting: boolean;
  /** Equal for exact copies. */
  likeness?: string;
  /** It is a page or a redirect, as a server gives in place of what was asked for. */
  isAnswer: boolean;
  /** Undefined if it is no page. */
  wording?: Wording;
  /** None for a new URL. */
  formers: Former[];
  /** The former is a record that describes the page, so the page need not repeat much of it. */
  isDescribed?: boolean;
}

/** URLs that have become one. */
export class Crowd {
  readonly urls: string[] = [];
  /** How many different resources they were. Aliases of one page count once. */
  size = 0;
  /** How many of their changes are not yet served. */
  waiting = 0;
  readonly areAnswers: boolean;
  #formers: string[] | UrlSet = [];

  constructor(areAnswers: boolean) {
    this.areAnswers = areAnswers;
  }

  add({ url, isWaiting }: Replacement, former: Former): void {
    if (isWaiting && this.urls.length < URLS_NAMED) this.urls.push(url);
    if (!this.#isNew(former.sha256)) return;
    this.size++;
    this.waiting += Number(isWaiting);
  }

  /** Most crowds have one member, for which a `UrlSet` is too large. */
  #isNew(sha256: string): boolean {
    const formers = this.#formers;
    if (formers instanceof UrlSet) return formers.add(sha256);
    if (formers.includes(sha256)) return false;
    if (formers.push(sha256) > URLS_NAMED) {
      const set = (this.#formers = new UrlSet());
      for (const each of formers) set.add(each);
    }
    return true;
  }
}

type Worded = Replacement & { wording: Wording };

export class CopyFinder {
  /** The URLs whose new versions look like stand-ins, however few they are. */
  readonly suspects = new UrlSet();
  readonly #exact = new Map<string, Crowd>();
  readonly #near: { model: Wording; crowd: Crowd }[] = [];
  #group: Worded[] = [];
  #groupTerms = 0;

  async add(replacement: Replacement): Promise<void> {
    const { wording } = replacement;
    this.#addExact(replacement);
    if (!wording) return;
    this.#group.push({ ...replacement, wording });
    this.#groupTerms += sizeOf(wording);
    if (this.#group.length >= GROUP_PAGES || this.#groupTerms >= GROUP_TERMS) await this.#compareGroup();
  }

  async finish(): Promise<{ exact: Crowd[]; near: Crowd[] }> {
    await this.#compareGroup();
    return { exact: [...this.#exact.values()], near: this.#near.map(({ crowd }) => crowd) };
  }

  #addExact(replacement: Replacement): void {
    const { likeness, formers, isAnswer } = replacement;
    if (likeness === undefined || formers.length === 0) return;
    const crowd = this.#exact.get(likeness) ?? new Crowd(isAnswer);
    crowd.add(replacement, formers[0]!);
    if (crowd.size > 1) for (const url of [...crowd.urls, replacement.url]) this.suspects.add(url);
    this.#exact.set(likeness, crowd);
    if (this.#exact.size <= MOST_EXACT_CROWDS) return;
    for (const [each, { size }] of this.#exact) if (size === 1) this.#exact.delete(each);
    for (const each of this.#exact.keys())
      if (this.#exact.size > MOST_EXACT_CROWDS / 2 && each !== likeness) this.#exact.delete(each);
  }

  async #compareGroup(): Promise<void> {
    const group = this.#group;
    [this.#group, this.#groupTerms] = [[], 0];
    const isShared = sharedAmong(group.map(({ wording }) => [wording]));
    const isOwn = (term: number): boolean =>
      !isShared(term) && !this.#near.some(({ model, crowd }) => crowd.size > 1 && says(model, term));
    const blanks = [];
    for (const page of group) {
      await nextTurn();
      const own = partOf(page.wording, isOwn);
      if (!saysLittle(page.wording, own)) continue;
      const before = await Promise.all(page.formers.map((former) => former.wording()));
      if (!isBlank(own) && !isReplacedOutright(page, own, before[0])) continue;
      blanks.push({ page, own, before });
    }
    const wasShared = sharedAmong(blanks.map(({ before }) => before.flatMap((each) => each ?? [])));
    for (const { page, own, before } of blanks) {
      const former = page.formers.find(
        ({ isRedirect }, index) => !isRedirect && isEffaced(page, own, before[index], wasShared),
      );
      if (!former) continue;
      this.suspects.add(page.url);
      (this.#crowdLike(page.wording) ?? this.#newCrowd(page.wording)).add(page, former);
    }
    for (const { page } of blanks)
      if (page.formers.length === 0 && this.#crowdLike(page.wording)) this.suspects.add(page.url);
  }

  #crowdLike(wording: Wording): Crowd | undefined {
    const phrasesOf = ({ phrases }: Wording): Wording => ({ phrases, codes: new Set() });
    return this.#near.find(
      ({ model }) =>
        sharedBy(phrasesOf(wording), model) >=
        LEAST_LIKENESS * Math.max(wording.phrases.size, model.phrases.size),
    )?.crowd;
  }

  #newCrowd(model: Wording): Crowd {
    const crowd = new Crowd(true);
    this.#near.sort((a, b) => b.crowd.size - a.crowd.size).splice(MOST_NEAR_CROWDS - 1);
    this.#near.push({ model, crowd });
    return crowd;
  }
}

/** Takes the wordings of each URL. */
function sharedAmong(urls: Wording[][]): (term: number) => boolean {
  const counts = new Map<number, number>();
  for (const wordings of urls)
    for (const term of new Set(wordings.flatMap(termsOf))) counts.set(term, (counts.get(term) ?? 0) + 1);
  const least = urls.length === 2 ? 2 : SHARERS;
  return (term) => counts.get(term)! >= least;
}

/** Whether two or more of these pages say little that the others do not. */
export function hasBlanks(pages: Replacement[]): boolean {
  const wordings = pages.flatMap(({ wording }) => wording ?? []);
  const isShared = sharedAmong(wordings.map((wording) => [wording]));
  const isOwn = (term: number): boolean => !isShared(term);
  return wordings.filter((wording) => saysLittle(wording, partOf(wording, isOwn))).length >= 2;
}

function saysLittle(whole: Wording, own: Wording): boolean {
  return sizeOf(own) <= MOST_ADVERTISED_TERMS && 2 * own.phrases.size <= whole.phrases.size;
}

function isBlank({ phrases, codes }: Wording): boolean {
  return phrases.size <= MOST_OWN_PHRASES && codes.size <= MOST_OWN_CODES;
}

/** Whether a page that says little has lost what it used to say. One that was always short has not. */
function isEffaced(
  { wording, isDescribed }: Worded,
  own: Wording,
  before: Wording | undefined,
  wasShared: (term: number) => boolean,
): boolean {
  if (!before) return true;
  const ownKept = sharedBy(own, before);
  if (isDescribed) return ownKept === 0;
  const lost = partOf(before, (term) => !wasShared(term) && !says(wording, term));
  if (lost.phrases.size >= SHARERS + 2 * own.phrases.size + 10 * ownKept) return true;
  if (ownKept > 0) return false;
  if (lost.codes.size > MOST_OWN_CODES + own.codes.size) return true;
  return sizeOf(before) === 0 ? sizeOf(wording) > 0 : keepsLittle(wording, before);
}

/** Only a change in one step counts, since over months a site may be both redesigned and rewritten. */
function isReplacedOutright(page: Worded, own: Wording, before: Wording | undefined): boolean {
  if (!before || !page.isWaiting || page.isDescribed) return false;
  return sharedBy(own, before) === 0 && keepsLittle(page.wording, before);
}

function keepsLittle(wording: Wording, before: Wording): boolean {
  return sharedBy(before, wording) < LEAST_KEPT * sizeOf(before);
}
