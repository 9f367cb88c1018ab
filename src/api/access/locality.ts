/** A command names a home and paths as its own process sees them. The node acts only if it sees the very same ones. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { QuorateError } from '../../errors.ts';
import { fileIdOf } from '../../files.ts';
import type { Home } from '../../node/home.ts';
import type { Tenancy } from '../../node/tenancy/tenancy.ts';
import { HOME_HEADER, PATH_HEADER } from '../transport.ts';
import { isReading } from './guard.ts';

/** A copy of the home has the same address and token, and so reaches this node. */
export async function refuseOtherHomes(app: FastifyInstance, home: Home): Promise<void> {
  const opened = await fileIdOf(home.dir);
  app.addHook('onRequest', async ({ headers }) => {
    const meant = headers[HOME_HEADER];
    // The node opens files by their paths, which lead elsewhere once its home has been renamed.
    if (meant === undefined || (meant === opened && meant === (await fileIdOf(home.dir)))) return;
    throw new QuorateError(
      'conflict',
      'The node at this address runs in another home.',
      'Run the command again.',
    );
  });
}

/** A copy of a home has the original's links and depots. */
export function refuseChangesByCopies(app: FastifyInstance, tenancy: Tenancy): void {
  app.addHook('onRequest', (request, _, done) => {
    if (!isReading(request)) tenancy.requireOwnPlaces();
    done();
  });
}

/** A service or a container can have a folder of its own under a name that the user knows, such as /tmp. */
export async function requireSamePath({ headers }: FastifyRequest, path: string, home: Home): Promise<void> {
  const [meant, seen] = [headers[PATH_HEADER], await fileIdOf(path)];
  // The work itself explains a path that the node cannot open.
  if (meant === undefined || seen === undefined || meant === seen) return;
  throw new QuorateError(
    'invalid',
    `The node in ${home.dir} has a ${path} of its own, which is not the one that you see.`,
    'Give a place that both see. The bundled service and image may write in /var/lib/quorate-files.',
  );
}
