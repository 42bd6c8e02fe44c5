// Nothing that a program marked as secret may be left in any byte of a scrubbed file.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { judgeCount } from '../support/judge.mjs';
import { binary, corpus, scratch, startFor, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { dataOf, HOT, info, pageDataOf, startStore, startTicker, startWatch, ticker } from './support.mjs';

const RECORD = ['--profile', 'default', '--providers', 'Ticker:*:5', '--counters', 'Ticker'];
const holds = (path, text) => ['utf8', 'utf16le'].some((encoding) => readFileSync(path).includes(Buffer.from(text, encoding)));

function scrub(trace) {
  const copy = join(scratch(), 'public.nettrace');
  return { copy, rows: tracepipeJson(['scrub', trace, '-o', copy]).rows };
}

const trace = join(scratch(), 'app.nettrace');
tracepipe(['collect', ...RECORD, '-o', trace, '--', 'dotnet', ticker, '--password=SECRET-argument', 'secrets', 'sleep:1500']);

test('scrub removes every secret, lists them, and keeps the profile', () => {
  for (const secret of ['argument', 'message', 'password', 'bytes', 'token', 'thread', 'tag']) assert.ok(holds(trace, `SECRET-${secret}`), secret);
  const { copy, rows } = scrub(trace);
  assert.ok(!holds(copy, 'SECRET') && !holds(copy, 'alice'));
  const fields = rows.map((row) => row.field);
  for (const field of ['CommandLine', 'ExceptionMessage', 'password', 'token', 'tags']) assert.ok(fields.includes(field), field);

  assert.deepEqual(tracepipeJson(['report', copy, 'top']).rows, tracepipeJson(['report', trace, 'top']).rows);
  assert.equal(tracepipeJson(['report', copy, 'processes']).rows[0].name, 'ticker');
  assert.ok(tracepipeJson(['report', copy, 'exceptions']).rows.some((row) => row.type === 'System.TimeoutException'));
  assert.match(tracepipe(['report', copy, 'counters']).stdout, /ticker\.level/);
  const [login] = listEvents(copy, '--event', 'Login');
  assert.match(JSON.stringify(login.fields), /^\{"password":"~[0-9a-f]{8}","attempt":3\}$/);
  assert.notDeepEqual(listEvents(scrub(trace).copy, '--event', 'Login')[0].fields, login.fields, 'a guess cannot be checked');
  const { complete, events } = judgeCount(copy);
  assert.deepEqual({ complete, events }, { complete: true, events: info(trace).events });
});

test('so does view --scrub, which keeps the lines', () => {
  const [plain, scrubbed] = [[], ['--scrub']].map((flags) => dataOf(tracepipe(['view', trace, '-o', '-', ...flags]).stdout));
  assert.ok(plain.includes('SECRET') && plain.includes('/home/alice/'));
  assert.doesNotMatch(scrubbed, /SECRET|alice/);
  assert.ok(scrubbed.includes(HOT) && scrubbed.includes('/home/xxxxx/ticker/Program.cs'));
});

test('and watch --scrub, in its chunks and its incidents', async (t) => {
  const app = await startTicker(t, ['--password=SECRET-argument']);
  const watch = await startWatch(t, ['-p', app.pid, ...RECORD, '--scrub', '--compress', 'false', '--when', 'exception:TimeoutException', '--after', '1s']);
  await watch.moreChunks(1);
  await app.ask('secrets');
  const { path, summary } = await watch.incident();
  await watch.stop();
  assert.match(summary, /System\.TimeoutException/);
  assert.doesNotMatch(pageDataOf(path), /SECRET|alice/);
  for (const file of [...watch.chunks(), ...readdirSync(path).map((name) => join(path, name))]) assert.ok(!holds(file, 'SECRET') && !holds(file, 'alice'), file);
});

test("a service keeps its routes and loses its URLs' values and its SQL", async (t) => {
  const store = await startStore(t);
  const recorded = join(scratch(), 'store.nettrace');
  const collect = startFor(t, binary, ['collect', '--requests', '-p', `${store.pid}`, '-o', recorded]);
  await collect.waitFor(/Recording/);
  for (const path of ['/orders/7', '/orders/8', '/profile/731902', '/checkout/552190', '/private/SECRET-path']) await (await fetch(store.url + path)).text();
  collect.kill('SIGINT');
  await collect.exited;
  const secrets = ['731902', '552190', 'SECRET', 'SELECT'];
  for (const secret of secrets) assert.ok(holds(recorded, secret), secret);

  const { copy } = scrub(recorded);
  for (const secret of secrets) assert.ok(!holds(copy, secret), secret);
  const routes = (path) => tracepipeJson(['report', path, 'requests']).rows.filter((row) => row.route.includes('{')).map((row) => [row.route, row.count]).sort();
  assert.equal(routes(copy).length, 3);
  assert.deepEqual(routes(copy), routes(recorded));
});

test("other people's traces keep their events and their profiles", () => {
  for (const name of ['filtrace-exceptions.nettrace', 'perfview-core5.0-win-x64-arraytypes.nettrace', 'sentry-sample.nettrace', 'diagnostics-trace.nettrace']) {
    const { copy } = scrub(corpus(name));
    assert.equal(info(copy).events, info(corpus(name)).events, name);
    assert.equal(tryTracepipe(['report', copy, 'top', '--json']).stdout.match(/"rows".*/)?.[0], tryTracepipe(['report', corpus(name), 'top', '--json']).stdout.match(/"rows".*/)?.[0], name);
    assert.equal(judgeCount(copy).events, info(corpus(name)).events, name);
  }
});
