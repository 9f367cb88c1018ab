import { z } from 'zod';
import { changeAu } from '../../node/aus.ts';
import { pageOf } from '../../node/paging.ts';
import * as shapes from '../../node/shapes.ts';
import { auDetailOf } from '../../node/status/describe-au.ts';
import { triggerAu } from '../../node/trigger.ts';
import { folderNameOf } from '../../store/names.ts';
import { about, aboutJob, answer, listOf, paging, params, type Routes } from './common.ts';
import { ask } from './status.ts';

const inCollection = z.object({ path: shapes.collectionPath });

export const auRoutes: Routes = (app, { node }, done) => {
  const { work, sharing } = node;
  const { collections } = node.surroundings;
  app.post(
    '/aus',
    { schema: { ...aboutJob('addAu', 'Define an AU and collect it', shapes.synced), body: shapes.newAu } },
    (request, reply) => answer(node, request, reply, work.add(request.body, request.caller.name)),
  );
  app.post(
    '/previews',
    {
      schema: {
        ...aboutJob('previewAu', 'What an AU would hold. Nothing is kept', shapes.preview),
        body: shapes.newAu,
      },
    },
    (request, reply) => answer(node, request, reply, work.preview(request.body, request.caller.name)),
  );
  app.get(
    '/aus/:id',
    {
      schema: {
        ...about('showAu', 'One AU, with its copies and grants', shapes.auDetail),
        params,
        querystring: z.strictObject({ ask }),
      },
    },
    async ({ params, query }) => auDetailOf(await node.engine(), params.id, query.ask),
  );
  app.patch(
    '/aus/:id',
    {
      schema: {
        ...about('changeAu', "Change an AU's settings", shapes.auDetail),
        params,
        body: shapes.auChange,
      },
    },
    async ({ params, body }) => {
      await changeAu(await node.engine(), params.id, body);
      await sharing.settingsChanged(body);
      return auDetailOf(await node.engine(), params.id);
    },
  );
  app.post(
    '/aus/:id/triggers',
    {
      schema: {
        ...about('triggerAu', 'Open an AU to the public, and record who did it and why', shapes.auDetail),
        params,
        body: shapes.triggerRequest,
      },
    },
    async ({ params, body, caller }) => {
      await triggerAu(await node.engine(), params.id, body, caller.name);
      return auDetailOf(await node.engine(), params.id);
    },
  );
  app.delete(
    '/aus/:id',
    {
      schema: {
        ...about('removeAu', 'Stop preserving an AU', shapes.removed),
        params,
        querystring: z.strictObject({ purge: z.stringbool().default(false) }),
      },
    },
    async ({ params: { id }, query: { purge } }) => {
      const engine = await node.engine();
      await engine.remove(id, purge);
      const retained = await engine.store.purges.retained(folderNameOf(id));
      return { id, purged: purge && !retained, kept: retained?.reason };
    },
  );
  app.post(
    '/aus/:id/syncs',
    {
      schema: {
        ...aboutJob('sync', 'Catch up with the source, or with `audit` only compare', shapes.synced),
        params,
        body: shapes.syncRequest.nullish(),
      },
    },
    async (request, reply) =>
      answer(
        node,
        request,
        reply,
        await work.sync(request.params.id, request.body ?? {}, request.caller.name),
      ),
  );

  const allCollections = async (): Promise<shapes.Collection[]> =>
    collections.list((await node.engine()).board.sums.collections);
  app.get(
    '/collections',
    {
      schema: {
        ...about('listCollections', 'The collections, by path', listOf('collections', shapes.collection)),
        querystring: paging,
      },
    },
    async ({ query }) => {
      const { page, next } = pageOf(await allCollections(), ({ path }) => path, query);
      return { collections: page, next };
    },
  );
  app.patch(
    '/collections/:path',
    {
      schema: {
        ...about('setCollection', 'Make a collection, or change its settings', z.array(shapes.collection)),
        params: inCollection,
        body: shapes.settingsChange,
      },
    },
    async ({ params, body }) => {
      const { store } = await node.engine();
      await store.volume.requireAvailable();
      await collections.set(params.path, body, store);
      await sharing.settingsChanged(body);
      return allCollections();
    },
  );
  app.delete(
    '/collections/:path',
    {
      schema: {
        ...about('removeCollection', 'Remove an empty collection', z.array(shapes.collection)),
        params: inCollection,
      },
    },
    async ({ params }) => {
      await collections.remove(params.path, (await node.engine()).board.sums.collections);
      return allCollections();
    },
  );

  app.get(
    '/offers',
    {
      schema: {
        ...about('listOffers', "The other members' offers, by id", listOf('offers', shapes.offer)),
        querystring: paging.extend({
          by: z.string().optional(),
          refresh: z.stringbool().optional().describe('First hear the latest from a few members.'),
        }),
      },
    },
    ({ query }) => sharing.offers(query),
  );
  app.post(
    '/offers/:id/take',
    {
      schema: {
        ...aboutJob('takeAu', 'Define an offered AU and collect it', shapes.synced),
        params,
        body: z.strictObject({ from: z.string().optional() }).nullish(),
      },
    },
    (request, reply) =>
      answer(node, request, reply, work.take(request.params.id, request.body?.from, request.caller.name)),
  );
  done();
};
