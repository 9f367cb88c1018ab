// A member in a process of its own. It stops when its standard input closes,
// and its exit code is the number of timers and sockets that the stop left behind.
import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { pino } from 'pino';
import { Membership } from '../../src/network/membership.ts';
import { Network } from '../../src/network/network.ts';
import { echoService } from './echo.ts';

const { dir, pem, listen } = JSON.parse(process.argv[2]!);
const key = createPrivateKey(pem);
const membership = await Membership.open({ dir, key });
const network = await Network.start({
  key,
  membership,
  listen,
  log: pino({ enabled: false }),
  services: [echoService],
});
console.log('listening');
await once(process.stdin.resume(), 'end');
await network.stop();
// Timers fire in order, so only those set for longer than this one are left.
await setTimeout(20);
await new Promise(setImmediate);
process.exitCode = process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP/.test(kind)).length;
