// Follows docs/guides/slow-service.md on examples/store, and then opens the page.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { project, root, scratch, start, tracepipe } from '../support/tool.mjs';
import { assertShows, openTab, VIEWPORT } from '../viewer/tab.mjs';
import { lineOf, markedLine, record, report, startPostgres } from './support.mjs';

const guide = readFileSync(join(root, 'docs/guides/slow-service.md'), 'utf8');
const slow = (problem) => markedLine('examples/store', `slow: ${problem}`);
const cwd = scratch();
const trace = join(cwd, 'store.nettrace');
const program = join(project('examples/store'), 'store.dll');
let postgres, store, url;
const sent = new Map();

async function load(...args) {
  const client = start('dotnet', [program, 'load', url, ...args]);
  assert.equal(await client.exited, 0, client.stderr);
  return [...client.stdout.matchAll(/^(\S+) +(\d+) requests, 0 failed/gm)].map(([, path, count]) => [path.split('/')[1], Number(count)]);
}

/** Runs the guide's command that has these words, and returns what it prints. */
function follow(words) {
  const command = guide.split('\n').find((line) => /^tracepipe (report|view) /.test(line) && line.includes(words)) ?? assert.fail(`the guide has no "${words}"`);
  return tracepipe(command.split(' ').slice(1), { cwd }).stdout;
}

before(async () => {
  postgres = await startPostgres();
  // The pool starts with a thread for each processor, and a large one would take a larger burst.
  store = start('dotnet', [program, '--postgres', postgres.connection], { env: { DOTNET_PROCESSOR_COUNT: '2' } });
  [, url] = await store.waitFor(/listens on (\S+)/);
  await load('--count', '2', '--clients', '1', '/orders/*', '/checkout/*', '/search', '/stock/*', '/export', '/sales/north');
  const options = /^tracepipe collect -n store (.*) --duration \S+ -o store.nettrace$/m.exec(guide)[1].split(' ');
  // Each in turn, since on a small machine the problems would hide behind each other.
  const traffic = [
    ['--count', '4', '--clients', '1', '/orders/*', '/checkout/*', '/sales/north'],
    ['--count', '20', '--clients', '1', '/search'],
    ['--count', '30', '--clients', '1', '/export'],
    ['--count', '24', '--clients', '24', '/shipping/*'],
    ['--count', '40', '/stock/*'],
    ['--count', '1000', '--clients', '1', '/profile/*'],
  ];
  await record(store.pid, options, async () => {
    for (const args of traffic) for (const [name, count] of await load(...args)) sent.set(name, count);
  }, trace);
});
after(() => Promise.all([postgres.stop(), store.kill('SIGTERM'), store.exited]));

test("the counts are the client's", () => {
  assert.deepEqual(new Map(report(trace, 'requests').rows.map(({ route, count }) => [route.split('/')[1], count])), sent);
});

test('the second command names the line of each problem, under its route', () => {
  const [, table] = follow('store.nettrace requests').split("Where each route's time went");
  const under = (route) => new RegExp(`GET /${route}.*(\n {6,}.*)*`).exec(table)?.[0] ?? assert.fail(`no ${route} in ${table}`);
  const problems = {
    orders: `${slow('N+1 queries')}), 200 times in one request: SELECT`,
    checkout: `${slow('downstream')}): GET 127.0.0.1:`,
    shipping: slow('sync over async'),
    search: slow('regex'),
    stock: `${slow('lock convoy')}), held by a thread that was on the CPU at Store.Stock.SignAuditLog (${slow('lock holder')})`,
    export: slow('large objects'),
    profile: slow('one in a thousand'),
    sales: `${slow('query')}): SELECT $1 || ? || ? FROM pg_sleep(?)`,
  };
  for (const [route, text] of Object.entries(problems)) assert.ok(under(route).includes(text), `no "${text}" in\n${under(route)}`);
});

test("the guide's other commands show what it says", () => {
  assert.match(follow('request slowest'), new RegExp(`took [\\d.]+ s[^]*await +Store.Profiles.RenewTokenAsync \\(${slow('one in a thousand')}\\)`));
  assert.match(follow('outgoing'), /Checkout\.cs:\d+\) +GET \S+\/quote\n/);
  assert.match(follow('callers'), /Validation\.CheckAsync[^]*\[await\][^]*Search\.FindAsync/);
  assert.ok(follow('waits').includes(slow('lock holder')));
  assert.match(follow('threadpool'), new RegExp(`was starved for[^]*${slow('sync over async')}[^]*before its start`));
  assert.match(follow('--slower-than'), /^Top functions: /);
  const [first] = report(trace).highlights;
  assert.ok(first.view === 'threadpool' && first.text.includes(slow('sync over async')), first.text);
});

test('the default recording finds starvation and its line', async (t) => {
  const fresh = start('dotnet', [program], { env: { DOTNET_PROCESSOR_COUNT: '2' } });
  t.after(() => fresh.kill('SIGTERM') && fresh.exited);
  const [, address] = await fresh.waitFor(/listens on (\S+)/);
  const get = async (path) => (await fetch(address + path)).text();
  await get('/shipping/1');
  const calm = await record(fresh.pid, [], () => get('/shipping/1'));
  assert.equal(report(calm, 'threadpool').starved, false);
  assert.equal(lineOf(report(calm, 'waits').rows[0]), slow('sync over async'));

  const burst = await record(fresh.pid, [], () => Promise.all(Array.from({ length: 24 }, () => get('/shipping/1'))));
  const { starved, blocked_at } = report(burst, 'threadpool');
  assert.deepEqual([starved, lineOf(blocked_at[0])], [true, slow('sync over async')]);
  assert.match(report(burst).highlights[0].text, new RegExp(`starved for .*${slow('sync over async')}.*before their start`));
});

test('the page leads from a route to a request, its line and its flame graph', async (t) => {
  follow('tracepipe view');
  const browser = await launchBrowser();
  const tab = await openTab(t, await browser.newContext({ viewport: VIEWPORT }), join(cwd, 'store.html'));
  t.after(() => browser.close());
  await tab.choose('Requests');
  const routes = report(trace, 'requests').rows;
  const shown = await tab.rows('#routes');
  assert.deepEqual(shown.map(([route, count]) => [route, Number(count.replace(',', ''))]), routes.map(({ route, count }) => [route, count]));
  assertShows(shown[0][3], routes[0].p50_ns);

  await tab.page.locator('#routes tbody tr', { hasText: '/checkout' }).click();
  await tab.page.locator('#slowest tbody tr').first().click();
  assert.ok((await tab.text('#steps h2')).includes(report(trace, 'request', 'slowest', '--route', '/checkout').id));
  await tab.page.locator('#steps tbody tr', { hasText: '/quote' }).first().click();
  assert.match(await tab.text('#steps .step-source [aria-selected]'), /slow: downstream/);

  await tab.page.locator('#routes tbody tr', { hasText: '/search' }).click();
  await tab.page.locator('#delays tbody tr', { hasText: slow('regex') }).first().click();
  assert.match(await tab.text('#delays .step-source [aria-selected]'), /slow: regex/);
  await tab.choose('Flame graph');
  assert.equal(await tab.text('#chosen-requests'), 'GET /search');
  const { samples } = report(trace, 'top', '--route', '/search');
  assert.match(await tab.text('#total'), new RegExp(`\\b${samples.toLocaleString('en-US')} samples`));
});
