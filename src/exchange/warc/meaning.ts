/** What a record means for an AU. */
import { headerOf } from '../../collect/exchange.ts';
import { mediaTypeOf } from '../../collect/page.ts';
import { isRedirectStatus, REDIRECT_TYPE, redirectBody } from '../../collect/redirect.ts';
import { resolveUrl } from '../../collect/url.ts';
import { isPast } from '../transfer.ts';
import type { Block } from './block.ts';
import type { Entry, Page, Passed, Revisit } from './entries.ts';
import { jsonIn, RecordError, timeIn, uriIn, type Header } from './fields.ts';
import { DELETED, SHELVED_PREFIX } from './own-fields.ts';

/** A page with no `body` has the block's. */
export interface Meaning {
  entry: Entry;
  body?: Buffer;
}

function urlIn(text: string | undefined, base?: string): string | undefined {
  try {
    return text && resolveUrl(text, base);
  } catch {
    return undefined;
  }
}

function linksOf({ fields }: Header): string[] | undefined {
  return fields.get('warc-concurrent-to')?.split(' ', 16);
}

/** It is asked before any digest, so that damage to a request cannot make its answer a page. */
export function postIn(header: Header, start: Buffer): Entry | undefined {
  const { type, fields } = header;
  if (type !== 'request' || !/^(?!GET )[A-Z]+ /.test(start.toString('latin1', 0, 16))) return undefined;
  const url = urlIn(uriIn(fields.get('warc-target-uri'))) ?? '';
  const [id, at] = [fields.get('warc-record-id'), timeIn(fields.get('warc-date'))];
  return { kind: 'post', url, at, id, links: linksOf(header) };
}

/** Undefined for a record that only describes the crawl. */
export function meaningOf(header: Header, block: Block, place: string): Meaning | undefined {
  const { type, fields } = header;
  if (type === 'warcinfo' || type === 'request' || type === 'metadata') return undefined;
  const id = fields.get('warc-record-id');
  const pass = (why: string, named?: Partial<Passed>): Meaning => ({
    entry: { kind: 'passed', place, why, id, ...named },
  });
  if (type !== 'response' && type !== 'resource' && type !== 'revisit')
    return pass('of a type that holds no capture');
  if (fields.has('quorate-original-of')) return pass('with the unmasked form of a masked page');

  const target = uriIn(fields.get('warc-target-uri'));
  if (!target) throw new RecordError('it has no WARC-Target-URI');
  const isShelved = target.startsWith(SHELVED_PREFIX) || undefined;
  const address = isShelved ? target.slice(SHELVED_PREFIX.length) : target;
  if (!/^https?:/i.test(address)) return pass('whose URI is not http(s)');
  const url = urlIn(address);
  if (!url) throw new RecordError('its URL is malformed or too long, or holds a user name');
  const at = timeIn(fields.get('warc-date'));
  if (!isPast(at)) throw new RecordError('its WARC-Date is missing, malformed or in the future');
  if (fields.has(DELETED.toLowerCase())) return { entry: { kind: 'deletion', url, at } };

  const { http, payloadDigest } = block;
  if (type === 'response' && !http?.status) throw new RecordError('it holds no HTTP answer');
  const [status, headers] = [http?.status ?? 200, http?.headers ?? ownHeadersIn(fields)];
  const contentType = type === 'resource' ? fields.get('content-type') : headerOf(headers, 'content-type');
  const sourceDate = Number(fields.get('quorate-source-date'));
  const page: Page = {
    kind: 'page',
    place,
    url,
    at,
    id,
    links: linksOf(header),
    headers,
    mediaType: fields.get('quorate-media-type') ?? mediaTypeOf(contentType) ?? 'application/octet-stream',
    sourceDate: Number.isNaN(new Date(sourceDate).getTime()) ? undefined : sourceDate,
    digest: payloadDigest && `${payloadDigest.algorithm}:${payloadDigest.hex}`,
    validator: headerOf(headers, 'etag') ?? headerOf(headers, 'last-modified'),
    isShelved,
  };
  const location = isRedirectStatus(status) ? urlIn(uriIn(headerOf(headers, 'location')), url) : undefined;
  if (location)
    return {
      entry: { ...page, mediaType: REDIRECT_TYPE, digest: undefined },
      body: redirectBody({ status, location }),
    };
  if (type === 'revisit' && (status === 200 || status === 304))
    return { entry: revisitOf(page, header, block) };
  if (status !== 200 && block.wholeRangeBytes === undefined)
    return pass(`with the status ${status}`, { url, at });
  if (type === 'revisit') return { entry: revisitOf(page, header, block) };

  const truncated = fields.get('warc-truncated');
  if (truncated !== undefined) throw new RecordError('the crawler marked it as truncated');
  if (fields.has('warc-segment-number'))
    throw new RecordError('it is split into continuation records, which are not joined');
  page.packing = block.packing;
  return { entry: page };
}

function ownHeadersIn(fields: Header['fields']): string[] {
  const headers = jsonIn(fields.get('quorate-headers'));
  const isList = Array.isArray(headers) && headers.every((each) => typeof each === 'string');
  return isList && headers.length % 2 === 0 ? headers : [];
}

function revisitOf(page: Page, { fields }: Header, { http, packing }: Block): Revisit {
  const isNotModified = http?.status === 304 || /server-not-modified/.test(fields.get('warc-profile') ?? '');
  const hasType = fields.has('quorate-media-type') || (!isNotModified && page.headers.length > 0);
  return {
    ...page,
    kind: 'revisit',
    mediaType: hasType ? page.mediaType : '',
    // Some crawlers give a 304 the digest of its own empty body.
    digest: isNotModified ? undefined : page.digest,
    packing: isNotModified ? undefined : packing,
    validator: page.validator ?? fields.get('warc-etag') ?? fields.get('warc-last-modified'),
    isNotModified,
    of: {
      id: fields.get('warc-refers-to'),
      url: urlIn(uriIn(fields.get('warc-refers-to-target-uri'))),
      at: timeIn(fields.get('warc-refers-to-date')) || undefined,
    },
  };
}
