import { z } from 'zod';
import { QuorateError } from '../../errors.ts';
import { pageOf } from '../../node/paging.ts';
import * as shapes from '../../node/shapes.ts';
import { isoTime } from '../../node/times.ts';
import { secretIn } from '../access/guard.ts';
import { about, listOf, paging, params, type Routes } from './common.ts';

const text = z.string().optional();

export const accessRoutes: Routes = (app, { node, tokens, changes, url }, done) => {
  app.get(
    '/me',
    { schema: about('showCaller', "The caller's own token", shapes.token) },
    ({ caller }) => caller,
  );
  app.get(
    '/tokens',
    {
      config: { access: 'admin' },
      schema: {
        ...about('listTokens', 'The tokens, by name', listOf('tokens', shapes.token)),
        querystring: paging,
      },
    },
    ({ query }) => {
      const { page, next } = pageOf(tokens.list(), ({ name }) => name, query);
      return { tokens: page, next };
    },
  );
  app.post(
    '/tokens',
    {
      config: { refusesSessions: true },
      schema: { ...about('addToken', 'Make a named token', shapes.issuedToken), body: shapes.newToken },
    },
    ({ body }) => tokens.issue(body),
  );
  app.delete(
    '/tokens/:id',
    { schema: { ...about('revokeToken', 'Revoke a token, by name', shapes.token), params } },
    ({ params }) => tokens.revoke(params.id),
  );
  app.post(
    '/sessions',
    {
      config: { access: 'read', refusesSessions: true },
      schema: about(
        'signIn',
        'A link that opens the dashboard once, with the powers of this token for 12 hours',
        shapes.session,
      ),
    },
    ({ caller }) => {
      if (node.mode === 'command')
        throw new QuorateError(
          'unavailable',
          'The node is not running, so it has no dashboard.',
          'Run `quorate start`.',
        );
      const { token, expiresAt } = tokens.beginSession(caller);
      return { url: `${url()}/#token=${token}`, expiresAt: isoTime(expiresAt) };
    },
  );
  app.post(
    '/sessions/current',
    {
      config: { access: 'read' },
      schema: about('openLink', "Trade a link's token for one that was never in a link", shapes.spentLink),
    },
    (request) => ({ token: tokens.spendLink(secretIn(request)) }),
  );
  app.delete(
    '/sessions/current',
    { config: { access: 'read' }, schema: about('signOut', "End the caller's session", shapes.signedOut) },
    (request) => ({ ended: tokens.endSession(secretIn(request)) }),
  );
  app.get(
    '/changes',
    {
      schema: {
        ...about('listChanges', 'Who changed what, newest first', listOf('changes', shapes.change)),
        querystring: paging.extend({ by: text, action: text, target: text }),
      },
    },
    ({ query }) => changes.page(query),
  );
  done();
};
