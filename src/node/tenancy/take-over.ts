import { QuorateError } from '../../errors.ts';
import { peerIdOf } from '../../network/identity.ts';
import { Home } from '../home.ts';
import { readKey } from '../init.ts';
import { fateOf, recordIn, RETIRE, tenantIn, writeRecord } from './record.ts';

/** Notes the operator's word that the node's earlier home is gone, where this machine cannot see whether it is. */
export async function takeOver(options: { home?: string }): Promise<{ home: string }> {
  const home = new Home(options.home);
  const tenant = await tenantIn(home, peerIdOf(readKey(home)));
  const record = await recordIn(home.dir);
  if (record && (await fateOf(record, home)) === 'beside')
    throw new QuorateError(
      'conflict',
      `This home is a copy of ${record.home}, which is still there.`,
      RETIRE,
    );
  const now = Date.now();
  await writeRecord(home.dir, { ...tenant, since: now, tookOverAt: now });
  return { home: home.dir };
}
