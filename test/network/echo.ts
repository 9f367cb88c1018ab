import { z } from 'zod';
import { serve } from '../../src/network/protocol.ts';

export const echo = {
  id: '/test/echo/1',
  request: z.object({ text: z.string(), note: z.string().optional() }),
  reply: z.object({ text: z.string(), from: z.string() }),
  maxRequestBytes: 1024,
  maxReplyBytes: 1024,
};

export const echoService = serve(echo, async (from, { text }) => ({ text, from }));
