import { dirname } from 'node:path';
import { z } from 'zod';
import * as shapes from '../../node/shapes.ts';
import { requireSamePath } from '../access/locality.ts';
import { aboutJob, answer, type Routes } from './common.ts';

const params = z.object({ id: shapes.auId });
/** They read and write files as the node's user. The owner's token is one of those files, so its bearer gains nothing. */
const config = { access: 'owner', refusesSessions: true } as const;

export const transferRoutes: Routes = (app, { node }, done) => {
  const {
    work,
    surroundings: { home },
  } = node;
  app.post(
    '/aus/:id/imports',
    {
      config,
      schema: {
        ...aboutJob(
          'import',
          "Take in WARCs, a WACZ, a bag or a folder. It needs the owner's token",
          shapes.synced,
        ),
        params,
        body: shapes.importRequest,
      },
      preHandler: (request) => requireSamePath(request, request.body.path, home),
    },
    (request, reply) =>
      answer(node, request, reply, work.import(request.params.id, request.body, request.caller.name)),
  );
  app.post(
    '/aus/:id/exports',
    {
      config,
      schema: {
        ...aboutJob(
          'export',
          "Write an AU as WARC, a bag or a folder. It needs the owner's token",
          shapes.exported,
        ),
        params,
        body: shapes.exportRequest,
      },
      preHandler: (request) => requireSamePath(request, dirname(request.body.path), home),
    },
    (request, reply) =>
      answer(node, request, reply, work.export(request.params.id, request.body, request.caller.name)),
  );
  done();
};
