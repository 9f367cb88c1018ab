/** The `sources` section of the configuration: how this node behaves towards the hosts that it collects from. */
import { z } from 'zod';
import { parsePlace, type Place } from '../collect/http/places.ts';
import { parseExemption, parseProxy } from '../collect/http/proxies.ts';
import { listOf } from '../settings/lists.ts';

export const MAX_CONNECTIONS = 64;

const PLACE = 'expected a host, HOST:PORT, an address, or a range such as 10.1.0.0/16';

const place = z.string(PLACE).transform(parsePlace).pipe(z.custom<Place>(Boolean, PLACE));

const hostLimits = z.strictObject({
  connections: z.int().min(1).max(MAX_CONNECTIONS).optional(),
  requestsPerSecond: z.number().min(0.001).optional(),
});

const hosts = z.record(z.string(), hostLimits.prefault({})).transform((entries, context) =>
  Object.entries(entries).map(([name, limits]) => {
    const named = parsePlace(name);
    if (named?.host === undefined)
      context.addIssue({ code: 'custom', path: [name], message: 'expected a host, or HOST:PORT' });
    return { ...named, ...limits };
  }),
);

export const proxySetting = z
  .string()
  .refine(
    (text) => text === 'none' || (text.includes(':') && parseProxy(text)),
    'expected none, or a URL such as http://proxy.example:3128, with any password percent-encoded',
  );

export const sourceSettings = z.strictObject({
  contact: z
    .string()
    .regex(/^[ -'*-[\]-~]{1,200}$/, 'expected an e-mail address or a URL, in ASCII and without parentheses')
    .optional(),
  allow: listOf(place).default([]),
  hosts: hosts.default([]),
  proxy: proxySetting.optional(),
  noProxy: listOf(z.string(PLACE).refine(parseExemption, PLACE)).default([]),
  proxyLoopback: z.boolean().default(false),
  proxyChecksAddresses: z.boolean().default(false),
  ca: listOf(z.string().min(1)).default([]),
});
