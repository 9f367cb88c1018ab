import type { ChangeFilter } from '../api/access/change-log.ts';
import { first, wholeNumber, type Commands } from './commands.ts';
import { table } from './output.ts';

export function addAccessCommands({ quorate, report }: Commands): void {
  quorate
    .command('dashboard')
    .description('print a link that signs one browser in to the dashboard, for 12 hours')
    .action(() =>
      report(
        (client) => client.signIn(),
        ({ url }) => [url],
      ),
    );

  const token = quorate.command('token').description('named tokens for the admin API');
  token
    .command('add')
    .description('make a token that only reads, and print it this once')
    .argument('<name>', 'who or what it is for')
    .option('--admin', 'let it change things, and read bodies')
    .action((name: string, { admin }: { admin?: boolean }) =>
      report(
        (client) => client.addToken({ name, role: admin ? 'admin' : 'read' }),
        (issued) => [issued.token],
      ),
    );
  token
    .command('list')
    .description('list the tokens')
    .action(() =>
      report(
        (client) => client.tokens(),
        (tokens) =>
          table([
            ['NAME', 'ROLE', 'MADE'],
            ...tokens.map(({ name, role, createdAt }) => [name, role, createdAt ?? 'it is in api-token']),
          ]),
      ),
    );
  token
    .command('revoke')
    .description('end a token, and its sessions, at once')
    .argument('<name>')
    .action((name: string) =>
      report(
        (client) => client.revokeToken(name),
        (revoked) => [`Revoked ${revoked.name}.`],
      ),
    );

  quorate
    .command('changes')
    .description('who changed what, newest first')
    .option('--by <token>', "only this token's")
    .option('--target <id>', 'only those to this AU, peer or token')
    .option('--limit <n>', 'how many', wholeNumber, 50)
    .action(({ limit, ...filter }: ChangeFilter & { limit: number }) =>
      report(
        (client) => first(limit, (page) => client.changes({ ...filter, ...page })),
        (changes) =>
          table([
            ['TIME', 'BY', 'FROM', 'ACTION', 'TARGET', 'STATUS', ''],
            ...changes.map(({ at, by, address, action, target, status, details }) => [
              at,
              by,
              address,
              action,
              target ?? '',
              status ?? 'unfinished',
              Object.keys(details).length > 0 ? JSON.stringify(details) : '',
            ]),
          ]),
      ),
    );
}
