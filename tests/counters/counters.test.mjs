// The counters verbs against the real runtime, dotnet-counters, a terminal and Prometheus.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { assertNear, binary, cache, project, run, runOk, scratch, startFor, stock, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';

const workload = join(project('tests/counters/workload'), 'workload.dll');
const HOSTS = { 8: join(cache, 'dotnet8/lib/dotnet/dotnet'), 10: 'dotnet' };
const BOTH = ['--counters', 'Known,EventCounters\\Known'];
const FAST = ['--refresh-interval', '200ms'];

async function target(t, mode = 'points', runtime = 10) {
  const job = startFor(t, HOSTS[runtime], [workload, mode]);
  await job.waitFor(/ready/);
  return ['-p', `${job.pid}`];
}

for (const [culture, runtime] of [['points', 10], ['commas', 10], ['commas', 8]]) {
  test(`monitor has the right values in a pipe, from .NET ${runtime} that writes decimal ${culture}`, async (t) => {
    const args = ['counters', 'monitor', '--json', ...BOTH, '--refresh-interval', '0.25', ...(await target(t, culture, runtime))];
    const job = startFor(t, binary, args, { env: { LC_ALL: 'de_DE.UTF-8' } });
    const [line] = await job.waitFor(/^(?=.*"sent")(?=.*"steps")(?=.*"quantile":0\.5).*\n/m);
    const row = (name, kind) => JSON.parse(line).rows.find((each) => each.name === name && each.kind === kind);
    assert.equal(row('temperature', 'gauge').value, 21.5);
    assert.equal(row('queue', 'gauge').value, -7);
    assert.equal(row('level', 'gauge').value, 2.25);
    assert.equal(row('steps', 'rate').change, 5);
    assert.equal(row('sent', 'rate').change, 1000);
    assertNear(row('sent', 'rate').value, 4000, 1, 'bytes a second');
    assertNear(row('latency', 'quantile').value, 12.5, 0.01);
    assert.equal(row('latency', 'quantile').tags, 'route=/cart');
  });
}

test('libtracepipe keeps a fractional interval, and its rates are right live and in a trace', async (t) => {
  const service = startFor(t, join(project('examples/service'), 'service'), []);
  await until(() => tracepipe(['ps']).stdout.match(new RegExp(`\\b${service.pid} +service`)), 'the service');
  const process = ['-p', `${service.pid}`];
  const job = startFor(t, binary, ['counters', 'monitor', '--json', '--counters', 'Example-Shop,EventCounters\\Example-Shop', ...FAST, ...process]);
  await job.waitFor(/(\n[^]*){8}/);
  const frames = job.stdout.split('\n').slice(0, -1).map((line) => JSON.parse(line).rows);
  for (const source of ['meter', 'event_counter']) {
    const named = (name) => frames.flat().filter((row) => row.source === source && row.name === name);
    const shortest = (values) => Math.min(...values.filter((value) => value > 0));
    assert.ok(shortest(named('uptime').map((row) => row.change)) < 0.5, `the interval of ${source}`);
    assert.ok(shortest(named('orders').map((row) => row.change / row.value)) < 0.5, `the time that ${source} divides by`);
  }

  const trace = join(scratch(), 'service.nettrace');
  tracepipe(['collect', '--counters', 'Example-Shop', '--duration', '1900ms', '-o', trace, ...process]);
  const [meter, eventCounter] = tracepipeJson(['report', trace, 'counters']).rows.filter((row) => row.name === 'orders');
  assert.deepEqual([meter.source, eventCounter.source], ['meter', 'event_counter']);
  assertNear(meter.mean / eventCounter.mean, 1, 0.3, 'the ratio of the two rates');
});

test('a provider that stays silent is named, and an idle histogram has no percentiles', async (t) => {
  const job = startFor(t, binary, ['counters', 'monitor', '--json', '--counters', 'Kno*,Typo', ...FAST, ...(await target(t, 'bursts'))]);
  await job.waitFor(/no counters have come from Typo/);
  await job.waitFor(/"histogram"[^}]*"change":0[^]*\n/);
  assert.doesNotMatch(job.stderr, /from Kno/);
  for (const line of job.stdout.split('\n').slice(0, -1)) {
    const rows = JSON.parse(line).rows.filter((row) => row.name === 'latency');
    if (rows[0]?.change === 0) assert.equal(rows.length, 1, line);
  }
});

test('a Meter wins over an EventSource of its name, and names narrow it', async (t) => {
  const args = ['counters', 'monitor', ...FAST, '--counters', ' known [ Temp*, level ] ,Known[queue]', ...(await target(t))];
  const job = startFor(t, binary, args);
  await job.waitFor(/(temperature[^]*){3}/);
  assert.match(job.stdout, /21\.5 Cel +█/);
  assert.doesNotMatch(job.stdout, /level|sent/);
  assert.ok(job.stdout.includes('\\x1b') && !job.stdout.includes('\x1b'));
});

test('collect writes the files that dotnet-counters writes', async (t) => {
  const cwd = scratch();
  const written = async (tool, format) => {
    const flags = ['collect', '--counters', format === 'csv' ? 'Known[temperature,sent,latency]' : 'EventCounters\\Known', '--format', format, '-o', `${tool.length}`];
    const job = startFor(t, tool[0], [...tool.slice(1), ...flags, ...(await target(t, 'brief'))], { cwd });
    assert.equal(await job.exited, 0, job.stdout + job.stderr);
    return readFileSync(join(cwd, `${tool.length}.${format}`), 'utf8');
  };
  const [ourCsv, theirCsv, ourJson, theirJson] = await Promise.all(
    ['csv', 'json'].flatMap((format) => [written([binary, 'counters'], format), written([stock('dotnet-counters')], format)]));

  const csvRows = (text) => [...new Set(text.replaceAll(/^\d\d\/\d\d\/\d{4} \d\d:\d\d:\d\d,/gm, 'TIME,').split('\n'))].sort();
  assert.deepEqual(csvRows(ourCsv), csvRows(theirCsv));
  assert.ok(csvRows(ourCsv).includes('TIME,Known,sent (By / 1 sec),Rate,1000'));
  const jsonRows = (text) => [...new Set(JSON.parse(text).Events.map((event) => JSON.stringify({ ...event, timestamp: event.timestamp.replaceAll(/\d/g, '0') })))].sort();
  assert.deepEqual(jsonRows(ourJson), jsonRows(theirJson));
  assert.equal(jsonRows(ourJson).length, 2);
});

test('collect ends after a duration in the stock form', async (t) => {
  const file = join(scratch(), 'out.json');
  tracepipe(['counters', 'collect', ...BOTH, ...FAST, '--duration', '00:00:00:01', '-o', file, ...(await target(t))]);
  assert.ok(Array.isArray(JSON.parse(readFileSync(file, 'utf8')).Events));
});

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`the JSON is valid after ${signal}`, async (t) => {
    const file = join(scratch(), 'out.json');
    const job = startFor(t, binary, ['counters', 'collect', ...BOTH, ...FAST, '-o', file, ...(await target(t))]);
    await job.waitFor(/Collecting/);
    await until(() => /"sent[^]*\]\}\n$/.test(readFileSync(file, 'utf8')), 'readings');
    job.kill(signal);
    assert.equal(await job.exited, signal === 'SIGTERM' ? 0 : signal);
    assert.ok(JSON.parse(readFileSync(file, 'utf8')).Events.some((event) => event.tags === 'name==a,"b"\\\x1b' && event.value === -7));
  });
}

test('monitor fits a tiny terminal, and leaves the screen alone from the background', async (t) => {
  const socket = join(scratch(), 'tmux');
  const tmux = (...args) => runOk('tmux', ['-u', '-S', socket, ...args]).stdout;
  t.after(() => run('tmux', ['-S', socket, 'kill-server']));
  const monitor = `'${binary}' counters monitor --counters Known ${FAST.join(' ')} ${(await target(t)).join(' ')}`;
  const screen = (name, pattern) => until(() => [tmux('capture-pane', '-p', '-t', name)].find((text) => pattern.test(text)), `${pattern} on the screen`);

  tmux('new-session', '-d', '-s', 'tiny', '-x', '32', '-y', '7', monitor);
  const tiny = await screen('tiny', /and \d+ more/);
  assert.match(tiny, /^workload after[^]*Known\n.*\d/);

  tmux('new-session', '-d', '-s', 'job', '-x', '100', '-y', '200', 'bash', '-mc', `echo before; ${monitor} & wait`);
  assert.match(await screen('job', /(temperature[^]*){2}/), /^before/);
});

test('a second reader with other settings is told which to use', async (t) => {
  const process = await target(t);
  await startFor(t, binary, ['counters', 'monitor', '--counters', 'Known', ...FAST, ...process]).waitFor(/temperature/);
  const second = tryTracepipe(['counters', 'monitor', '--counters', 'Known', ...process]);
  assert.equal(second.status, 2);
  assert.match(second.stderr, /--refresh-interval 0\.2 /);
});

test('report counters and the page read them from a trace', async (t) => {
  const trace = join(scratch(), 'counters.nettrace');
  tracepipe(['collect', '--counters', 'Known', '-o', trace, ...(await target(t, 'brief'))]);
  const { rows } = tracepipeJson(['report', trace, 'counters']);
  const row = (name) => rows.find((each) => each.name === name);
  assert.deepEqual([row('temperature').min, row('temperature').mean, row('level').max], [21.5, 21.5, 2.25]);
  assertNear(row('sent').mean, 1000, 1);
  assert.equal(row('sent').growth, 1000 * row('sent').readings);
  assert.match(tracepipe(['report', trace, 'counters', '--include', 'sent']).stdout, /sent +1000 B\/s/);
  assert.match(tracepipe(['report', trace]).stdout, /counters +Readings of 6 counters, from Known\./);
  const [, packed] = /<script id="data"[^>]*>([^<]*)/.exec(tracepipe(['view', trace, '-o', '-']).stdout);
  assert.ok(gunzipSync(Buffer.from(packed, 'base64')).includes('"temperature"'));
});

test('Prometheus scrapes serve and answers with the right values', async (t) => {
  const serve = startFor(t, binary, ['counters', 'serve', ...BOTH, ...FAST, '--listen', '127.0.0.1:0', ...(await target(t))]);
  const [, address] = await serve.waitFor(/http:\/\/(127\.0\.0\.1:\d+)\/metrics/);
  const cwd = scratch();
  const config = { scrape_configs: [{ job_name: 'app', scrape_interval: '1s', static_configs: [{ targets: [address] }] }] };
  writeFileSync(join(cwd, 'prometheus.yml'), JSON.stringify(config));
  const prometheus = startFor(t, join(cache, 'prometheus/usr/bin/prometheus'), ['--config.file=prometheus.yml', '--storage.tsdb.path=data', '--web.listen-address=127.0.0.1:0'], { cwd });
  const [, web] = await prometheus.waitFor(/"Listening on".* address=(127\.0\.0\.1:\d+)\s/);

  const query = (text) => until(async () => {
    const reply = await fetch(`http://${web}/api/v1/query?query=${encodeURIComponent(text)}`).catch(() => null);
    return reply?.ok && (await reply.json()).data.result[0];
  }, text);
  const value = async (text) => Number((await query(text)).value[1]);
  assert.equal(await value('temperature{provider="Known"}'), 21.5);
  assert.equal(await value('known_level{tank="north"}'), 2.25);
  assert.equal((await value('sent_bytes_total')) % 1000, 0);
  assert.equal(await value('latency_milliseconds_sum / latency_milliseconds_count > 0'), 12.5);
  assertNear(await value('latency_milliseconds{quantile="0.95",route="/cart"}'), 12.5, 0.01);
  assert.equal((await query('queue')).metric.name, '=a,"b"\\\x1b');

  const status = (path, headers) => new Promise((resolve) => get(`http://${address}${path}`, { headers, agent: false }, (reply) => resolve(reply.resume().statusCode)));
  assert.equal(await status('/other'), 404);
  assert.equal(await status('/metrics', { host: 'rebound.example' }), 403);
});

for (const [list, fault] of [['A[b', /not closed/], ['[b]', /no name/], ['A[b]C', /comma is missing/], [' , ', /empty/], ['A;B=1', /holds one of/]]) {
  test(`--counters '${list}' is refused`, () => {
    const result = tryTracepipe(['counters', 'monitor', '--counters', list, '--', 'true']);
    assert.equal(result.status, 3);
    assert.match(result.stderr, fault);
  });
}
