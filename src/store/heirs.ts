import type { Archive } from './archive.ts';
import { entriesAfter } from './journal-files.ts';
import { unseal } from './journal.ts';
import { GrantHistory, type Roster } from './recorded-grants.ts';

/** Gives each heir that 0.1.0 made what its lost key had proved. Telling which key that was takes the roster. */
export async function settleHeirs(archive: Archive, roster: Roster): Promise<void> {
  const { waitingHeirs } = archive.summary;
  if (!waitingHeirs) return;
  const history = new GrantHistory(roster);
  for await (const { text } of entriesAfter(archive, 0)) history.add(unseal(text).entry.events);
  await archive.record(
    waitingHeirs.map((peer) => ({
      type: 'grant',
      peer,
      grant: { proved: [], inherited: history.grants.get(peer)?.inherited ?? [] },
    })),
  );
}
