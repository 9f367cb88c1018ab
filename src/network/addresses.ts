import { isIPv4, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { QuorateError } from '../errors.ts';

export const MAX_ADDRESSES = 16;

interface TcpAddress {
  family: string;
  host: string;
  port: number;
}

function parseAddress(text: string): TcpAddress | undefined {
  const match = /^\/(ip4|ip6|dns|dns4|dns6)\/([\w.:-]{1,253})\/tcp\/(0|[1-9]\d{0,4})$/.exec(text);
  const [, family = '', host = '', port = ''] = match ?? [];
  if (match === null || Number(port) > 65_535) return undefined;
  if ((family === 'ip4' && !isIPv4(host)) || (family === 'ip6' && !isIPv6(host))) return undefined;
  return { family, host, port: Number(port) };
}

/** Only TCP is allowed, so that a member cannot point the others at their own Unix sockets. */
export function isAddress(text: string): boolean {
  return parseAddress(text) !== undefined;
}

export function parseListen(text: string): { host: string; port: number } {
  const address = parseAddress(text);
  if (address === undefined || !address.family.startsWith('ip')) {
    throw new QuorateError(
      'invalid',
      `${JSON.stringify(text)} is not an address to listen on.`,
      'Write it as /ip4/HOST/tcp/PORT or /ip6/HOST/tcp/PORT, such as /ip4/0.0.0.0/tcp/9729.',
    );
  }
  return { host: address.host, port: address.port };
}

/** What others can dial to reach these listeners. A wildcard stands for each interface, loopback last. */
export function dialableAddresses(listen: string[]): string[] {
  const addresses = listen.flatMap((text) => {
    const { host, port } = parseListen(text);
    if (!/^[0.:]+$/.test(host)) return [text];
    const family = isIPv4(host) ? 4 : 6;
    return interfaceHosts(family).map((each) => `/ip${family}/${each}/tcp/${port}`);
  });
  return [...new Set(addresses)].slice(0, MAX_ADDRESSES);
}

function interfaceHosts(family: 4 | 6): string[] {
  return (
    Object.values(networkInterfaces())
      .flatMap((entries) => entries ?? [])
      // A link-local address means nothing without its scope, which differs on every machine.
      .filter((entry) => entry.family === `IPv${family}` && !entry.scopeid)
      .sort((a, b) => Number(a.internal) - Number(b.internal))
      .map((entry) => entry.address)
  );
}
