import { pipeline } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { Option } from 'commander';
import { gathered, type Commands } from './commands.ts';
import * as describe from './describe.ts';
import { withClient } from './session.ts';

export function addContentCommands({ quorate, globals, report }: Commands): void {
  quorate
    .command('ls')
    .description("an AU's current versions")
    .argument('<id>')
    .action((id: string) =>
      report(
        async (client) => (await gathered(client.resources(id))).sort((a, b) => (a.url < b.url ? -1 : 1)),
        describe.resources,
      ),
    );

  quorate
    .command('history')
    .description("a URL's versions and deletions, with their times")
    .argument('<id>')
    .argument('<url>')
    .action((id: string, url: string) => report((client) => client.history(id, url), describe.history));

  quorate
    .command('cat')
    .description('write a body to standard output')
    .argument('<id>')
    .argument('<url>')
    .option('--at <time>', 'as this node served it then: 2026-03-31, or 2026-03-31T14:00:00Z')
    .addOption(new Option('--sha256 <hex>', 'the version with this digest, served or not').conflicts('at'))
    .action((id: string, url: string, options: { at?: string; sha256?: string }) =>
      withClient(globals(), (client) => {
        const body = client.content(id, url, options);
        return pipeline(globals().json ? asJson(body) : body, process.stdout, { end: false });
      }),
    );
}

/** Streams `{"base64": "..."}`. Nothing is written until the body has begun. */
async function* asJson(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new StringDecoder('base64');
  let opening = '{"base64":"';
  for await (const chunk of body) {
    yield opening + decoder.write(chunk);
    opening = '';
  }
  yield `${opening}${decoder.end()}"}\n`;
}
