// Counters with odd values, odd names and the wrong kind.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, scratch, startFor, tracepipe, tracepipeJson, until } from '../support/tool.mjs';
import { startScene } from './support.mjs';

const FAST = ['--refresh-interval', '200ms'];
const POOL = ['--counters', 'System.Runtime[dotnet.thread_pool.*]'];

/** The page of `counters serve`, once it matches. */
async function scrape(t, options, pattern) {
  const job = startFor(t, binary, ['counters', 'serve', '--listen', '127.0.0.1:0', ...FAST, ...options]);
  const [url] = await job.waitFor(/http:\S+\/metrics/);
  return until(async () => {
    const page = await (await fetch(url)).text();
    return pattern.test(page) && page;
  }, `${pattern} on the page`);
}

test('NaN and the infinities are shown, and wide characters keep the columns straight', async (t) => {
  const job = startFor(t, binary, ['counters', 'monitor', '--counters', 'Odd', ...FAST, ...(await startScene(t, 'meters'))]);
  const [table] = await job.waitFor(/^ +Odd\n(?: {4}.*\n){7}/m);
  const rows = table.split('\n').slice(1, -1).map((line) => /^ +(\S+) +(\S+)/.exec(line));
  assert.deepEqual(rows.map((row) => row[2]), ['4', '3', '-Infinity', 'Infinity', 'NaN', '2', '1']);
  const columnsOf = (text) => text.replace(/\p{Script=Han}/gu, '..').length;
  assert.equal(new Set(rows.map(([start]) => columnsOf(start))).size, 1, table);
});

test('the CSV spells them as dotnet-counters does', async (t) => {
  const file = join(scratch(), 'odd.csv');
  startFor(t, binary, ['counters', 'collect', '--counters', 'Odd', '-o', file, ...FAST, ...(await startScene(t, 'meters'))]);
  await until(() => existsSync(file) && readFileSync(file, 'utf8').split('\n').length > 8, 'a batch of rows');
  for (const row of ['limit,Metric,Infinity', 'floor,Metric,-Infinity', 'ratio,Metric,NaN'])
    assert.ok(readFileSync(file, 'utf8').includes(`,Odd,${row}\n`), row);
});

for (const runtime of [8, 10]) {
  test(`names that Prometheus cannot spell stay apart, from .NET ${runtime}`, async (t) => {
    const page = await scrape(t, ['--counters', 'Odd', ...(await startScene(t, 'meters', { runtime }))], /(provider="Odd"[^]*){7}/);
    assert.match(page, /^u6ce8u6587\{provider="Odd",(?=.*u8272="赤")(?=.*u5f62="丸").*\} 1$/m);
    assert.match(page, /^u5728u5eab\{provider="Odd"\} 2$/m);
    assert.match(page, /^ratio\{provider="Odd"\} NaN$/m);
    assert.equal(new Set(page.match(/^a_b\{.*\}/gm)).size, 2);
  });
}

test("the thread pool's queue and size are levels: live, in Prometheus and in a trace", async (t) => {
  const target = await startScene(t, 'queue');
  const levels = (rows, key) =>
    ['queue.length', 'thread.count'].map((name) => rows.find((row) => row.name === `dotnet.thread_pool.${name}`)).map((row) => [row.kind, row[key]]);
  const expected = [['gauge', 50], ['gauge', 2]];

  const job = startFor(t, binary, ['counters', 'monitor', '--json', ...POOL, ...FAST, ...target]);
  const [line] = await job.waitFor(/^(?=.*queue\.length)(?=.*thread\.count).*\n/m);
  assert.deepEqual(levels(JSON.parse(line).rows, 'value'), expected);
  const page = await scrape(t, [...POOL, ...target], /(?=[^]*queue_length)(?=[^]*thread_count)/);
  assert.match(page, /# TYPE dotnet_thread_pool_queue_length gauge\n.* 50\n/);
  assert.match(page, /# TYPE dotnet_thread_pool_thread_count gauge\n.* 2\n/);

  const trace = join(scratch(), 'queue.nettrace');
  const stop = ['--stopping-event-provider-name', 'System.Diagnostics.Metrics', '--stopping-event-event-name', 'CollectionStop'];
  tracepipe(['collect', ...POOL, ...stop, '-o', trace, ...(await startScene(t, 'queue'))]);
  assert.deepEqual(levels(tracepipeJson(['report', trace, 'counters']).rows, 'last'), expected);
});

test('counters list names what a version of .NET has', () => {
  const runtimeOf = (...options) => tracepipeJson(['counters', 'list', ...options]).rows[0];
  assert.deepEqual([runtimeOf().name, runtimeOf().meter_since], ['System.Runtime', 9]);
  assert.deepEqual([runtimeOf('-r', '8.0').meter_since, runtimeOf('-r', '8.0').event_counters_since], [null, 3]);
});
