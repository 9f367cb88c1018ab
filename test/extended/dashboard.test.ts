// The dashboard in Chromium, on one network of four institutions. The tests run in order.
import { readFile } from 'node:fs/promises';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { callerOf } from '../api/calls.ts';
import { faintTextsIn, launch, overflowOf, PHONE, show, tabTo, visit } from '../support/browser.ts';
import { bytesOf, damage, sha256 } from '../support/disk.ts';
import { TestNetwork, type TestNode } from '../support/nodes.ts';
import { AU, collect, EVENTUALLY, smallFiles, sourceOf } from '../support/scene.ts';
import { tamper } from '../support/tamper.ts';

const INSTITUTIONS = ['Alder University', 'Birch College', 'Cedar Institute', '<b>Elm</b> Library'];
const HOSTILE = {
  id: `a/b?c#d%zz '<i>x</i>`,
  title: `=1+1<img src=x onerror=alert(1)>${'W'.repeat(200)}`,
  path: `"><script>alert(1)</script>${'long'.repeat(60)}.html`,
};
const [article, forgery, figure] = ['article', 'forgery', 'figure'].map((seed) => bytesOf(seed, 500));

let browser: Browser;
let network: TestNetwork;
let nodes: TestNode[];
let node: TestNode;
let source: Awaited<ReturnType<typeof sourceOf>>;

beforeAll(async () => {
  [browser, network, source] = await Promise.all([
    launch(),
    TestNetwork.start(0),
    sourceOf({ ...smallFiles(12), 'article.txt': article, 'figure.png': figure }),
  ]);
  nodes = await Promise.all(
    INSTITUTIONS.map(async (institution) => (await network.make({ institution })).start()),
  );
  [node] = nodes;
  for (const other of nodes.slice(1)) await network.admit(other);
});

afterAll(() => Promise.all([browser?.close(), network?.close(), source?.stop()]));

/** The browser logs each refused request as an error, so a test says which it expects. */
async function open(place = '', { url = '', expected = /^$/, ...options } = {}) {
  const { page, faults } = await visit(browser, url || (await node.client.signIn()).url, options);
  onTestFinished(async () => {
    await page.close();
    expect(faults.filter((fault) => !expected.test(fault))).toEqual([]);
  });
  if (!url) await show(page, place);
  return page;
}

const origin = async () => new URL((await node.client.signIn()).url).origin;
const reads = (where: Locator, text: string) =>
  expect.poll(() => where.innerText(), EVENTUALLY).toContain(text);
const verdict = (page: Page) => page.getByRole('region', { name: 'Verdict', exact: true });
const card = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const focused = (page: Page) => page.locator(':focus');

it('serves its files under a strict policy, and nothing else', async () => {
  const base = await origin();
  const { headers } = await fetch(base);
  expect(headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self' 'sha256-[^']+';.*frame-ancestors 'none'/,
  );
  expect([headers.get('x-content-type-options'), headers.get('referrer-policy')]).toEqual([
    'nosniff',
    'no-referrer',
  ]);
  for (const name of ['node/config.js', '..%2f..%2fpackage.json', 'constructor'])
    expect((await fetch(`${base}/assets/${name}`)).status, name).toBe(404);

  const init = {
    headers: { authorization: `Bearer ${(await node.client.addToken({ name: 'probe' })).token}` },
  };
  const unknown = await fetch(`${base}/api/v1/nothing`, init);
  expect([unknown.status, unknown.headers.get('content-type')]).toEqual([404, 'application/problem+json']);
  const { paths } = await (await fetch(`${base}/api/v1/openapi.json`, init)).json();
  expect(Object.keys(paths).filter((path) => path === '/' || path.startsWith('/assets'))).toEqual([]);
});

it('signs in from the link, hides the token, and calls an empty node empty', async () => {
  const page = await open('', { url: (await node.json(['dashboard'])).url });
  await reads(verdict(page), 'Nothing is preserved here yet');
  await reads(card(page, 'The whole network'), 'No member holds an AU');
  expect(page.url()).not.toContain('token');
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await reads(verdict(page), 'Nothing is preserved here yet');
  await button(page, 'Sign out').click();
  await page.reload();
  await reads(page.locator('main'), 'quorate dashboard');
});

it('signs no other browser in by a link that was opened, and ends the session at Sign out', async () => {
  const { url } = await node.client.signIn();
  const page = await open('', { url, expected: /401/ });
  const isRefused = async () =>
    reads((await open('', { url, expected: /401/ })).getByRole('alert'), 'A link works once');
  await reads(page.locator('footer'), 'Signed in as owner');
  await isRefused();
  await Promise.all([page.waitForResponse(/sessions/), page.goto(url)]);
  await reads(page.locator('footer'), 'Signed in as owner');

  const call = callerOf(node, (await page.evaluate(() => sessionStorage.getItem('quorate-token')))!);
  expect((await call('/me')).status).toBe(200);
  await button(page, 'Sign out').click();
  await expect.poll(async () => (await call('/me')).status, EVENTUALLY).toBe(401);
  await isRefused();
  await page.goto(url);
  await reads(page.getByRole('alert'), 'A link works once');
});

it('previews, adds, polls and syncs an AU by keyboard alone', async () => {
  const page = await open();
  const press = async (name: string) => (await tabTo(page, name), page.keyboard.press('Enter'));
  await page.keyboard.press('Tab');
  await reads(focused(page), 'Skip to content');
  await page.keyboard.press('Enter');
  await reads(focused(page), 'Overview');
  await press('Add an AU');
  await reads(page.locator('h1:focus'), 'Add an AU');
  for (const [label, text] of [
    ['Source URL', ` ${source.url} `],
    ['Title', 'Tree Rings'],
    ['Id', AU],
  ]) {
    await tabTo(page, label);
    await page.keyboard.type(text);
  }
  await press('Preview');
  await reads(card(page, 'Preview'), '14 resources');
  expect((await node.client.status()).aus).toEqual([]);
  await press('Add and collect');
  await reads(page.locator('.report'), 'Added: 14 created');
  await press(AU);
  await reads(verdict(page), 'It has never been through a full poll.');

  await collect(nodes.slice(1), source);
  await expect.poll(async () => (await node.client.au(AU)).holders.length, EVENTUALLY).toBe(3);
  await press('Poll now');
  await reads(page.locator('.report'), 'Poll ended: agreed');
  await reads(focused(page), 'Poll now');
  source.put('new.txt', 'news');
  await press('Sync now');
  await reads(page.locator('.report'), 'Synced: 1 created');
  await reads(card(page, 'History'), 'Synced: 1 created.');
  for (const { client } of nodes.slice(1)) await client.sync(AU);
  for (const { client } of nodes) await client.poll(AU);
  await reads(verdict(page), 'It meets the policy');
});

it('follows real damage and its repair, and keeps focus and typed text meanwhile', async () => {
  const [overview, grid] = [await open(), await open('aus')];
  await reads(verdict(overview), 'Everything on this node is safe');
  await reads(card(overview, 'The whole network'), 'Every member is safe');
  const search = grid.getByRole('searchbox');
  await search.pressSequentially('tree r');

  // With nobody to repair from, the damage lasts long enough to be seen.
  await Promise.all([source.stop(), ...nodes.slice(1).map((other) => other.stop())]);
  await damage(node.home, figure);
  await node.client.poll(AU, { kind: 'local' });
  await reads(verdict(overview), '1 AU has damage');
  await reads(overview.getByRole('status').first(), '1 of 1 AU is not safe');
  await reads(card(overview, 'The whole network'), 'No answer');
  await reads(grid.locator('tbody tr'), 'Incomplete');
  await overview.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button(overview, `Copy quorate poll ${AU}`).click();
  await expect
    .poll(() => overview.evaluate(() => navigator.clipboard.readText()), EVENTUALLY)
    .toBe(`quorate poll ${AU}`);

  await Promise.all(nodes.slice(1).map((other) => other.start()));
  await expect.poll(async () => (await node.client.poll(AU)).votes, EVENTUALLY).toBe(3);
  await source.start();
  await reads(verdict(overview), 'Everything on this node is safe');
  await reads(grid.locator('tbody tr'), 'Safe');
  expect(await focused(grid).inputValue()).toBe('tree r');

  await show(overview, 'polls?outcome=repaired');
  await overview.getByRole('rowheader').getByRole('link').first().click();
  await reads(card(overview, 'Repairs'), source.urlOf('figure.png'));
});

it('tells the copies that it verified from those that peers attest', async () => {
  const id = 'attested';
  await collect(nodes.slice(0, 3), source, { id });
  await expect.poll(async () => (await node.client.poll(id)).votes, EVENTUALLY).toBe(2);
  const page = await open(`aus?search=${id}`);
  const cells = () => expect.poll(() => page.locator('.cell').allTextContents(), EVENTUALLY);
  await cells().toEqual(['Verified', 'None', 'Verified', 'Verified']);
  await collect([nodes[3]], source, { id });
  await expect.poll(async () => (await nodes[1].client.poll(id)).votes, EVENTUALLY).toBe(3);
  await cells().toEqual(['Verified', 'Attested', 'Verified', 'Verified']);
  expect(await page.locator('.institution').allTextContents()).toEqual([
    'Alder University (here)',
    '<b>Elm</b> Library',
    'Birch College',
    'Cedar Institute',
  ]);
});

it('shows a refusal with its remedy, and keeps the form', async () => {
  const page = await open('add', { expected: /status of 4/ });
  const body = { url: 'ftp://127.0.0.1/files' };
  const { message, remedy } = await node.client.addAu(body).catch((error) => error);
  await page.getByLabel('Source URL').fill(body.url);
  await button(page, 'Add and collect').click();
  await reads(page.getByRole('alert'), `${message} ${remedy}`.replaceAll('`', ''));
  expect(await page.getByLabel('Source URL').inputValue()).toBe(body.url);
});

it('shows a job as it runs, and cancels it', async () => {
  source.intercept((request) => request.url === '/article.txt');
  onTestFinished(() => source.intercept(undefined));
  const page = await open('jobs');
  const added = node.client.addAu({ url: source.url, id: 'slow' }).catch((error) => error.message);
  await page.getByRole('progressbar', { name: 'add slow' }).waitFor();
  await button(page, 'Cancel add slow').click();
  await reads(page.locator('tbody tr').first(), 'Cancelled');
  expect(await added).toContain('cancelled');
  await show(page, 'changes');
  await reads(page.locator('tbody tr').first(), 'Cancel job');
});

it('keeps hostile titles, ids and URLs as text, in the page and in the CSV', async () => {
  const hostile = await sourceOf({ [HOSTILE.path]: article, 'gone.txt': figure.subarray(9) });
  onTestFinished(() => hostile.stop());
  hostile.intercept((request, response) => request.url === '/gone.txt' && !!response.writeHead(403).end());
  await node.client.addAu({ url: hostile.url, id: HOSTILE.id, title: HOSTILE.title });
  const page = await open('aus');
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download CSV').click()]);
  expect(await readFile(await download.path(), 'utf8')).toContain(`'${HOSTILE.title}`);
  await page.getByRole('link', { name: HOSTILE.title }).click();
  await reads(page.locator('h1'), HOSTILE.title);
  await reads(card(page, 'Resources'), hostile.urlOf(HOSTILE.path));
  await reads(page.locator('main'), 'The last sync left out 1 resource.');
  expect(await page.locator('main :is(img, script, i), a:not([href^="#"])').count()).toBe(0);
});

it('pages through a long grid, and filters it', async () => {
  for (let n = 10; n < 65; n++) await node.client.addAu({ url: source.url, id: `bulk-${n}`, collect: false });
  const page = await open('aus?search=bulk');
  const names = () => expect.poll(() => page.getByRole('rowheader').allInnerTexts(), EVENTUALLY);
  await names().toHaveLength(50);
  await button(page, 'Next').click();
  await names().toEqual(['bulk-60', 'bulk-61', 'bulk-62', 'bulk-63', 'bulk-64']);
  await page.getByRole('searchbox').fill('BULK-1');
  await names().toHaveLength(10);
  await page.getByLabel('State').selectOption('safe');
  await reads(page.locator('main'), 'No AU fits these filters');
});

it('raises an alarm live when a peer is tampered with, and shows its evidence', async () => {
  const page = await open('alarms');
  await reads(page.locator('main'), 'No open alarms');
  await tamper(nodes[3], article, forgery);
  await expect.poll(async () => (await node.client.poll(AU)).outcome, EVENTUALLY).toBe('alarm');
  await page.getByRole('link', { name: 'A peer changed its copy' }).click();
  await reads(card(page, 'Evidence'), sha256(article));
  await reads(card(page, 'Evidence'), nodes[3].name);
});

it.each([
  ['a phone', { ...PHONE, colorScheme: 'light' }],
  ['a dark desktop', { colorScheme: 'dark' }],
])('fits every view on %s, with enough contrast', async (_, options) => {
  const page = await open('', options);
  const [[alarm], { lastPoll }] = await Promise.all([node.client.alarms(), node.client.au(AU)]);
  const details = [
    `aus/${AU}`,
    `aus/${encodeURIComponent(HOSTILE.id)}`,
    `polls/${lastPoll!.id}`,
    `alarms/${alarm.id}`,
  ];
  for (const place of ['', 'aus', 'add', 'polls', 'peers', 'alarms', 'jobs', 'changes', '%', ...details]) {
    await show(page, place);
    expect(await overflowOf(page), place).toBe(0);
    expect(await faintTextsIn(page), place).toEqual([]);
  }
});

it('takes a pasted read token, offers it no action, and signs out when it is revoked', async () => {
  const page = await open('', { url: await origin(), expected: /status of 401/ });
  const paste = async (text: string) => (
    await page.getByLabel('Or paste').fill(text),
    page.keyboard.press('Enter')
  );
  await paste('wrong');
  await reads(page.getByRole('alert'), 'wrong, or has expired');
  await paste(` ${(await node.client.addToken({ name: 'auditor' })).token} `);
  await reads(page.locator('footer'), 'Read only');
  for (const place of ['', 'add', `aus/${AU}`, `alarms/${(await node.client.alarms())[0].id}`]) {
    await show(page, place);
    expect(
      await page
        .locator('button, a')
        .filter({ hasText: /^(Add|Sync now|Poll now|Resolve)/ })
        .count(),
      place,
    ).toBe(0);
  }
  await node.client.revokeToken('auditor');
  await page.evaluate(() => (location.hash = '#/peers'));
  await reads(page.getByRole('alert'), 'wrong, or has expired');
});

it('resolves an alarm only once that is confirmed', async () => {
  const page = await open(`alarms/${(await node.client.alarms())[0].id}`, { expected: /status of 404/ });
  await button(page, 'Resolve…').press('Enter');
  expect(await page.getByLabel('Their version').isDisabled()).toBe(true);
  await page.keyboard.press('Escape');
  await reads(focused(page), 'Resolve…');
  expect(await node.client.alarms()).toHaveLength(1);
  await page.keyboard.press('Enter');
  await tabTo(page, 'Resolve alarm');
  await page.keyboard.press('Enter');
  await reads(verdict(page), 'Resolved for 1 URL');
  expect(await node.client.alarms()).toEqual([]);
});

it('calls nothing safe while the node is hung or away, and comes back with it', async () => {
  const watched = nodes[2];
  await watched.client.removeAu('attested');
  // A port on an address that only this worker uses is still free after the stop.
  const { addresses } = (await watched.client.peers()).find(({ self }) => self)!;
  await watched.configure({ http: `${addresses[0].split('/')[2]}:0` });
  await watched.restart();
  const { origin, host } = new URL((await watched.client.signIn()).url);
  await watched.configure({ http: host });
  const { token } = await watched.client.addToken({ name: 'wall' });
  const page = await open('', { url: `${origin}/#token=${token}`, expected: /net::ERR_/ });
  const isOutOfTouch = async () => {
    await reads(page.getByRole('alert'), 'The node cannot be reached.');
    await reads(verdict(page), 'No current verdict');
    expect(await page.locator('main').innerText()).not.toMatch(/\bSafe\b|(node|member) is safe/);
  };
  await reads(verdict(page), 'Everything on this node is safe');
  await watched.stop('SIGKILL');
  await isOutOfTouch();
  await page.clock.install();
  await watched.start();
  await reads(verdict(page), 'Everything on this node is safe');
  expect(await page.getByRole('alert').count()).toBe(0);

  watched.child!.kill('SIGSTOP');
  await page.clock.fastForward(30_000);
  await isOutOfTouch();
  watched.child!.kill('SIGCONT');
  await reads(verdict(page), 'Everything on this node is safe');
});
