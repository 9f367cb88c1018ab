/** Headless Chromium, with no way to any network. All that a page gets is what is handed to it. */
import { access, constants } from 'node:fs/promises';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Browser } from 'playwright-core';
import { messageOf, QuorateError } from '../../errors.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const FLAGS = [
  // No name or address resolves, and what escapes interception goes to a proxy that therefore cannot be found.
  '--host-resolver-rules=MAP * ~NOTFOUND',
  '--proxy-server=http://nowhere.invalid',
  '--proxy-bypass-list=<-loopback>',
  // WebRTC sends UDP past both. The switch has one name in Chrome, and another in its headless shell.
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--disable-quic',
  '--disable-gpu',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-first-run',
  '--no-pings',
];

export async function launchBrowser(): Promise<Browser> {
  const executablePath = await findChromium();
  const { chromium } = await import('playwright-core').catch((cause: unknown) => {
    const remedy = 'Install Quorate again with its optional dependencies.';
    throw new QuorateError('failed', 'Pages cannot be rendered: playwright-core is missing.', remedy, {
      cause,
    });
  });
  const { PATH = '', HOME = '', TMPDIR = '/tmp' } = process.env;
  return chromium
    .launch({
      executablePath,
      args: FLAGS,
      // The node's environment may hold passwords.
      env: { PATH, HOME, TMPDIR },
      // Chromium does not start as root with its sandbox.
      chromiumSandbox: process.getuid?.() !== 0,
      handleSIGHUP: false,
      handleSIGINT: false,
      handleSIGTERM: false,
    })
    .catch((cause: unknown) => {
      const problem = `${executablePath} did not start: ${messageOf(cause).split('\n', 1)[0]}`;
      const remedy =
        "Check that it runs as the node's user, with its sandbox. Under systemd, that needs the unit that comes with this version.";
      throw new QuorateError('failed', `Pages cannot be rendered: ${problem}`, remedy, { cause });
    });
}

async function findChromium(): Promise<string> {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  for (const path of NAMES.flatMap((name) => folders.map((folder) => join(folder, name))))
    if (
      await access(path, constants.X_OK).then(
        () => true,
        () => false,
      )
    )
      return path;
  throw new QuorateError(
    'failed',
    "Pages cannot be rendered: there is no chromium on the node's PATH.",
    'Install Chromium, or add the AU again without --render.',
  );
}
