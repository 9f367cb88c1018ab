import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import type { Server as TlsServer } from 'node:tls';
import { fastify, type FastifyInstance } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { codeOf, messageOf, QuorateError } from '../errors.ts';
import { isLoopbackHost } from '../network/loopback.ts';
import { parseHostPort } from '../settings/addresses.ts';
import type { Node } from '../node/node.ts';
import { ChangeLog } from './access/change-log.ts';
import { guard } from './access/guard.ts';
import { refuseChangesByCopies, refuseOtherHomes } from './access/locality.ts';
import { recordChanges } from './access/recorder.ts';
import { readApiFiles } from './api-files.ts';
import { dashboard } from './dashboard/serve.ts';
import { describeApi } from './openapi.ts';
import { problem, problemOf, refuse } from './problems.ts';
import { accessRoutes } from './routes/access.ts';
import { auRoutes } from './routes/aus.ts';
import type { Context } from './routes/common.ts';
import { contentRoutes } from './routes/content.ts';
import { eventRoutes } from './routes/events.ts';
import { jobRoutes } from './routes/jobs.ts';
import { memberRoutes } from './routes/members.ts';
import { metricsRoute, monitoringRoutes } from './routes/monitoring.ts';
import { pollRoutes } from './routes/polls.ts';
import { reportRoutes } from './routes/report.ts';
import { statusRoutes } from './routes/status.ts';
import { titleRoutes } from './routes/titles.ts';
import { transferRoutes } from './routes/transfer.ts';
import { followRenewals, nameFor, type Identity } from '../node/tls.ts';

const MAX_BODY_BYTES = 64 * 1024;
/** An id of 200 characters, each of four escaped bytes. */
const MAX_PARAM_LENGTH = 2400;
/** Room for the longest URL that is collected, escaped once more in a query. */
const HTTP_OPTIONS = { maxHeaderSize: 64 * 1024 };
const LOOPBACK = { host: '127.0.0.1', port: 0 };

const ROUTES = [
  statusRoutes,
  auRoutes,
  contentRoutes,
  transferRoutes,
  titleRoutes,
  pollRoutes,
  memberRoutes,
  jobRoutes,
  eventRoutes,
  accessRoutes,
  monitoringRoutes,
  reportRoutes,
];

export interface Api {
  url: string;
  /** Where commands on this machine reach it. With TLS that is a port on loopback, which no certificate could be for. */
  localUrl: string;
  close(): Promise<void>;
}

/** For a node that is open for one command, it is served on a port which only this process knows. */
export async function serveApi(node: Node): Promise<Api> {
  const { surroundings } = node;
  const { home, config, log } = surroundings;
  const isCommand = node.mode === 'command';
  const { tokens, identity } = await readApiFiles(surroundings, { isCommand });
  let url = '';
  const context = {
    node,
    tokens,
    changes: new ChangeLog(home.changes),
    url: () => url,
  };
  const app = await build(context, identity);
  app.addHook('onClose', () => context.changes.close());
  const local = createServer(HTTP_OPTIONS, (request, response) => app.routing(request, response));
  if (identity) {
    const stopFollowing = followRenewals(app.server as unknown as TlsServer, surroundings);
    app.addHook('onClose', () => (stopFollowing(), local.close().closeAllConnections()));
  }

  const address = isCommand ? LOOPBACK : parseHostPort(config.http);
  try {
    await app.listen(address);
    if (identity) await once(local.listen(LOOPBACK), 'listening');
  } catch (error) {
    await app.close();
    const remedy = `${codeOf(error) === 'EADDRINUSE' ? 'Stop the program that has the port, or choose' : 'Choose'} another \`http\` address in config.yaml.`;
    throw new QuorateError(
      'conflict',
      `Cannot serve the admin API on ${address.host}:${address.port}: ${messageOf(error)}.`,
      remedy,
    );
  }
  url = urlOf(app.server, identity);
  if (!identity && !isLoopbackHost((app.server.address() as AddressInfo).address))
    log.warn(
      { http: config.http },
      'the admin API is open beyond loopback with no TLS, so tokens cross the network in the clear',
    );
  return { url, localUrl: identity ? urlOf(local) : url, close: () => app.close() };
}

async function build(context: Context, identity: Identity | undefined): Promise<FastifyInstance> {
  const { home, log, tenancy } = context.node.surroundings;
  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    routerOptions: { maxParamLength: MAX_PARAM_LENGTH },
    ...((identity ? { https: { ...HTTP_OPTIONS, ...identity } } : { http: HTTP_OPTIONS }) as object),
    forceCloseConnections: true,
    frameworkErrors: (error, _, reply) => void refuse(reply, problemOf(error)),
  });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setNotFoundHandler((_, reply) =>
    refuse(reply, problem(404, 'There is no such route.', '/api/v1/openapi.json lists them.')),
  );
  app.setErrorHandler((error, _, reply) => {
    const details = problemOf(error);
    if (details.status >= 500 && !(error instanceof QuorateError))
      log.error({ err: error }, 'failed to answer an API request');
    return refuse(reply, details);
  });
  await refuseOtherHomes(app, home);
  guard(app, context.tokens);
  refuseChangesByCopies(app, tenancy);
  recordChanges(app, context.changes, log);
  await describeApi(app);
  const health = { operationId: 'health', summary: 'Whether the node is up', security: [] };
  app.get('/healthz', { schema: health, config: { access: 'public' } }, () => ({ ok: true }));
  for (const routes of ROUTES) await app.register(routes, { prefix: '/api/v1', ...context });
  for (const routes of [metricsRoute, dashboard]) await app.register(routes, context);
  return app;
}

function urlOf(server: Server, identity?: Identity): string {
  const bound = server.address() as AddressInfo;
  const address = bound.address.replace(/^::$/, '::1').replace(/^0\.0\.0\.0$/, '127.0.0.1');
  const host =
    (identity && nameFor(address, identity)) ?? (bound.family === 'IPv6' ? `[${address}]` : address);
  return `${identity ? 'https' : 'http'}://${host}:${bound.port}`;
}
