/** What the links of an entry mean (ANSI/NISO Z39.99, "Linking to Related Resources"). */
import type { Listed } from '../download.ts';
import type { Report } from '../report.ts';
import { redactUrl, resolveUrl } from '../url.ts';
import type { Link } from './parser.ts';
import { parseHash, parseLength, parseTime } from '../values.ts';

const LOWEST_PRIORITY = 1_000_000;

export interface Linked extends Listed {
  url: string;
}

interface Linking {
  links?: Link[];
}

/** Undefined for a target that is not an http(s) URL. */
export function targetOf(href: string, base: string | undefined): string | undefined {
  try {
    return resolveUrl(href, base);
  } catch {
    return undefined;
  }
}

export function targetsOf(linking: Linking, rel: string, base: string): string[] {
  return linksOf(linking, rel).flatMap(({ href }) => targetOf(href, base) ?? []);
}

export function mirrorsOf(entry: Linking, base: string): string[] | undefined {
  if (!entry.links) return undefined;
  const priorityOf = ({ pri }: Link): number => Number(pri) || LOWEST_PRIORITY;
  const links = entry.links.toSorted((a, b) => priorityOf(a) - priorityOf(b));
  const mirrors = targetsOf({ links }, 'duplicate', base);
  return mirrors.length > 0 ? mirrors : undefined;
}

/** A collection is only compared, never fetched, so any URI will do. */
export function spellCollection(href: string, base?: string): string {
  return targetOf(href, base) ?? href.trim();
}

/** Undefined if no collection is chosen, or the entry names none. */
export function membershipOf(
  entry: Linking,
  base: string,
  collection: string | undefined,
): boolean | undefined {
  if (collection === undefined) return undefined;
  const links = linksOf(entry, 'collection');
  return links.length > 0 ? links.some(({ href }) => spellCollection(href, base) === collection) : undefined;
}

/** A description with no date of its own is taken to change when its resource does. */
export function descriptionsOf(
  entry: Linking,
  resource: Listed,
  base: string,
  report: Report,
): Linked[] | undefined {
  if (!entry.links) return undefined;
  const descriptions = linksOf(entry, 'describedby').flatMap(({ href, hash, length, modified, type }) => {
    const url = targetOf(href, base);
    if (url === undefined) {
      report.warn('A describedby link is not an http(s) URL, and is left out', redactUrl(href));
      return [];
    }
    const date = parseTime(modified) ?? resource.date;
    return { url, hash: parseHash(hash), length: parseLength(length), date, mediaType: type };
  });
  return descriptions.length > 0 ? descriptions : undefined;
}

/** The version that a change announced, at the URL where it stays. */
export function mementoOf(entry: Linking, change: Listed, base: string): Linked | undefined {
  const [link] = linksOf(entry, 'memento');
  const url = link && targetOf(link.href, base);
  if (!link || url === undefined) return undefined;
  return {
    url,
    hash: change.hash ?? parseHash(link.hash),
    length: change.length ?? parseLength(link.length),
    date: change.date ?? parseTime(link.modified),
    mediaType: change.mediaType ?? link.type,
  };
}

function linksOf({ links = [] }: Linking, rel: string): Link[] {
  return links.filter((link) => link.rel === rel);
}
