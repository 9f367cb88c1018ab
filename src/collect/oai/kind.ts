/** OAI-PMH 2.0 as a kind of source. */
import { download } from '../download.ts';
import { FetchError } from '../fetch-error.ts';
import type { SourceKind } from '../source.ts';
import { problemOf } from './harvest.ts';
import { listOai } from './list.ts';
import { stageRecord } from './records.ts';
import { Repository } from './repository.ts';
import { syncOai } from './sync.ts';

export { discoverOai } from './discover.ts';

export const oaiPmh: SourceKind = {
  sync: syncOai,
  list: async (visit, report) => listOai(visit, report),
  async refetch(url, visit, options) {
    const repository = new Repository(visit);
    const identifier = repository.identifierOf(url);
    if (identifier === undefined)
      return download(url, {
        ...options,
        fetcher: visit.fetcher,
        signal: visit.signal,
        followsViewers: true,
      });
    const entry = await repository.getRecord(identifier);
    if (entry.deleted) throw new FetchError(url, 'the record is deleted', { status: 410 });
    if (entry.document === undefined) throw new FetchError(url, problemOf(entry));
    return stageRecord(options.destination, url, entry.document, entry.date);
  },
};
