// Rules, and the incidents that they keep.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNear, scratch, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { chunksIn, HOT, incidentsOf, lineOf, numbersIn, NUMBERED, pageDataOf, startStore, startTicker, startWatch } from './support.mjs';

test('a mistyped rule or limit is refused before anything starts', () => {
  const dir = join(scratch(), 'unmade');
  const refusals = [
    [['--when', 'cpu'], /Put it in quotes/],
    [['--when', 'cpu>80'], /like 'cpu>80%'/],
    [['--when', 'cpu<80%'], /like 'cpu>80%'/],
    [['--when', 'request>500'], /like 'request>1s'/],
    [['--when', 'gc>1s'], /no rule 'gc>1s'\. The rules are/],
    [['--when', 'counter:x>many'], /cannot read the rule/],
    [['--when', 'exception'], /like 'exception:System/],
    [['--when', 'exit>1'], /like 'exit'/],
    [['--keep-size', '512'], /such as 512MB/],
    [['--chunk', '1ms'], /from 100ms to 1h/],
    [['--keep', '30s', '--before', '2m'], /Raise --keep/],
    [['--label', 'a=b'], /goes with --push/],
    [['--push', 'localhost:4040'], /like http:\/\/localhost:4040/],
    [['--push', 'http://127.0.0.1:1', '--label', 'not a key=b'], /KEY=VALUE/],
  ];
  for (const [args, message] of refusals) {
    const result = tryTracepipe(['watch', '-n', 'nothing-has-this-name', '--duration', '1s', '--dir', dir, ...args]);
    assert.equal(result.status, 3, args.join(' '));
    assert.match(result.stderr, message);
  }
  assert.ok(!existsSync(dir));
});

test('a request stalls under load, and the incident shows it, its line and the time before', async (t) => {
  const store = await startStore(t);
  const get = async (path) => (await fetch(store.url + path)).text();
  await Promise.all(['/health', '/spin/1', '/stall/1'].map(get));
  const watch = await startWatch(t, ['-p', store.pid, '--when', 'request > 1500 ms', '--before', '1m', '--after', '300ms']);
  let loading = true;
  const load = (async () => {
    while (loading) await get('/spin/2');
  })();
  await watch.moreChunks(3);
  const [first] = watch.chunks();
  await get('/stall/2000');
  const { path, summary } = await watch.incident();
  loading = false;
  await load;
  await watch.stop();

  const line = lineOf('examples/store/Incidents.cs', '// slow: stall');
  assert.match(summary, /request > 1500 ms: a request took/);
  assert.match(summary, /GET \/stall\/\{ms\}/);
  assert.match(summary, new RegExp(`Incidents\\.cs:${line}\\b`));
  const steps = tracepipeJson(['report', path, 'request', 'slowest']).rows;
  const longest = steps.toSorted((a, b) => b.duration_ns - a.duration_ns)[0];
  assert.deepEqual([longest.kind, longest.line], ['blocked', line]);
  assertNear(longest.duration_ns / 1e9, 2, 0.3, 'the stall, which spans several chunks');
  assert.ok(chunksIn(path).some((chunk) => chunk.endsWith(first.slice(first.lastIndexOf('/')))));
  assert.ok(tracepipeJson(['report', path, 'requests']).rows.some((row) => row.route === 'GET /spin/{ms}' && row.count > 10));
  assert.match(pageDataOf(path), /\/stall\//);
  for (const name of readdirSync(path)) assert.equal(statSync(join(path, name)).mode & 0o777, 0o600, name);
});

test('each rule fires once however often it holds, and incidents have a limit', async (t) => {
  const app = await startTicker(t, ['throw:1']);
  const rules = ['exception:TimeoutException', 'exception:System.IO.*', 'gc-pause>1us', 'counter:ticker.level>10', 'cpu>15%'];
  const args = ['-p', app.pid, '--counters', 'Ticker', '--after', '100ms', '--keep-incidents', '2', ...rules.flatMap((rule) => ['--when', rule])];
  const watch = await startWatch(t, args);
  await watch.moreChunks(1);
  const reasons = [];
  const count = () => watch.stderr.match(/^Incident in/gm)?.length ?? 0;
  /** Waits for the rule's incident. It shares one with any rule that fired at the same moment. */
  const expect = async (reason) => {
    while (!reasons.some((text) => reason.test(text))) reasons.push((await watch.incident(reasons.length + 1)).summary);
  };

  await app.ask('throw 500');
  await expect(/exception:TimeoutException: System\.TimeoutException was thrown[^]*== report exceptions/);
  const [first] = incidentsOf(watch.dir);
  writeFileSync(join(first, 'my-notes.txt'), 'mine');
  await app.ask('throw 500');
  await app.ask('collect');
  await expect(/gc-pause>1us: a collection paused it for/);
  await app.ask('level 11');
  await expect(/counter:ticker\.level>10: ticker\.level was 11/);
  await app.ask('work 0');
  await expect(/cpu>15%: its use of the CPU was/);
  await app.ask('stop');
  watch.kill('SIGUSR1');
  await expect(/SIGUSR1/);
  await watch.stop();

  assert.ok(count() <= 5, watch.stderr);
  assert.equal(reasons.join('').match(/ was thrown/g).length, 1);
  assert.deepEqual(readdirSync(first), ['my-notes.txt']);
  assert.equal(incidentsOf(watch.dir).length, 1 + 2);
});

for (const [ending, end] of [['crashes', (app) => app.tell('crash')], ['is killed', (app) => app.kill()]]) {
  test(`exit keeps the last moments of a process that ${ending}`, async (t) => {
    const app = await startTicker(t, ['number:1', 'work:1']);
    const watch = await startWatch(t, ['-p', app.pid, '--chunk', '1m', '--when', 'exit', '--rate', '997', ...NUMBERED]);
    const partial = () => join(watch.folder, readdirSync(watch.folder)[0] ?? 'none');
    await until(() => tryTracepipe(['report', partial(), 'top']).stdout.includes(HOT), 'names in the unfinished chunk');
    const written = numbersIn(partial()).length;
    end(app);
    const { path, summary } = await watch.incident();
    assert.equal(await watch.exited, 0);
    assert.match(summary, /exit: it crashed or was killed/);
    assert.ok(summary.includes(HOT), summary);
    assert.ok(numbersIn(chunksIn(path)[0]).length >= written);
  });
}
