import type { PeerId } from '../audit/messages.ts';
import { coveredBy } from '../audit/grants.ts';
import { grantOf } from '../audit/ledger.ts';
import { contains, union } from '../audit/ranges.ts';
import type { Archive } from './archive.ts';
import { entriesAfter } from './journal-files.ts';
import { unseal } from './journal.ts';
import { GrantHistory, type Roster } from './recorded-grants.ts';

async function grantHistoryOf(archive: Archive, roster: Roster): Promise<GrantHistory> {
  const history = new GrantHistory(roster);
  for await (const { text } of entriesAfter(archive, 0)) history.add(unseal(text).entry.events);
  return history;
}

/** Gives the heir what the lost key had proved. The journal is read only where that falls short of the whole AU. */
export async function bequeath(archive: Archive, lost: PeerId, heir: PeerId, roster: Roster): Promise<void> {
  const { ledger, nextOrdinal } = archive.summary;
  let inherited = coveredBy(grantOf(ledger, lost));
  if (!contains(inherited, [[0, nextOrdinal - 1]]))
    inherited = union(inherited, (await grantHistoryOf(archive, roster)).bequestOf(lost));
  await archive.record([{ type: 'grant', peer: heir, grant: { proved: [], inherited } }]);
}

/** Gives each heir that 0.1.0 made what its lost key had proved. Telling which key that was takes the roster. */
export async function settleHeirs(archive: Archive, roster: Roster): Promise<void> {
  const { waitingHeirs } = archive.summary;
  if (!waitingHeirs) return;
  const history = await grantHistoryOf(archive, roster);
  await archive.record(
    waitingHeirs.map((peer) => ({
      type: 'grant',
      peer,
      grant: { proved: [], inherited: history.grants.get(peer)?.inherited ?? [] },
    })),
  );
}
