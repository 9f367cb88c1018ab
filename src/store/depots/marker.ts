/** A depot's marker says whose it is, and tells a depot that is away from one that has lost segments. */
import { FORMAT, isSegmentKey, VOLUME_MARKER } from '../names.ts';
import { DepotError, theDepot, type Depot } from './depot.ts';

const MARKER = 'quorate-depot';
const MAX_MARKER_BYTES = 1024;

export interface Claim {
  owner: string;
  /** The file in the home which shows that the node has used this depot. */
  record: string;
  isRecorded: boolean;
}

/** Marks a depot that is new. An empty marker is the operator's word that this is the right place. */
export async function requireOwn(depot: Depot, { owner, record, isRecorded }: Claim): Promise<void> {
  const own = Buffer.from(`${FORMAT} ${owner} ${depot.name}\n`);
  const found = await depot.read(MARKER, 0, MAX_MARKER_BYTES);
  if (found?.equals(own)) return;
  const refusal = (problem: string, remedy: string): DepotError =>
    new DepotError(`${theDepot(depot)} is unavailable: ${problem}.`, remedy);
  if (found?.toString().trim())
    throw refusal(
      `its marker ${MARKER} is that of another node, depot or version`,
      'Give each depot a folder or prefix of its own, and keep its name.',
    );
  if (!found && isRecorded)
    throw refusal(
      `its marker ${MARKER} is not there`,
      `Mount it, or correct its place. If it is lost for good, delete ${record}, and poll each AU to restore it.`,
    );
  if ((await depot.size(VOLUME_MARKER)) !== undefined)
    throw refusal("it is a node's home volume", 'Give the depot a folder of its own.');
  if (!found)
    for await (const { key } of depot.list())
      if (isSegmentKey(key))
        throw refusal(
          'it holds segments, and no marker says whose',
          `If they are this node's, put an empty file named ${MARKER} beside their folders.`,
        );
  await depot.put(MARKER, own.length, () => Promise.resolve(own));
}
