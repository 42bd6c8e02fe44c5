// What a chunk holds, and how a folder of them reads.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { judgeCount } from '../support/judge.mjs';
import { assertNear, cache, project, run, runOk, scratch, stock, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { assertEachOnce, HOT, info, lineOf, metricsOf, NUMBERED, numbersIn, startTicker, startWatch, ticker } from './support.mjs';

const HOT_LINE = lineOf('tests/watch/workload/Program.cs', '// hot line');

function unpack(chunk) {
  const plain = join(scratch(), 'chunk.nettrace');
  runOk('zstd', ['-d', '-q', chunk, '-o', plain]);
  return plain;
}

const hottestOf = (chunks) =>
  chunks.map((chunk) => ({ chunk, ...tracepipeJson(['report', chunk, 'top']) })).sort((a, b) => b.samples - a.samples)[0].chunk;

test('chunks of a process that compiles and frees code', async (t) => {
  const app = await startTicker(t, ['spin:50']);
  const watch = await startWatch(t, ['-p', app.pid, ...NUMBERED, '--rate', '997', '--metrics-listen', '127.0.0.1:0']);
  await watch.moreChunks(1);
  for (const command of ['number 1', 'churn 5', 'work 1']) await app.ask(command);
  await watch.moreChunks(8);
  const last = await app.ask('stop');
  const metrics = await metricsOf(watch);
  await watch.stop();
  const chunks = watch.chunks();

  await t.test('every event is in exactly one', () => {
    assertEachOnce(chunks.flatMap(numbersIn), 1, last);
    assert.ok(chunks.filter((chunk) => numbersIn(chunk).length > 0).length >= 4);
  });

  await t.test('each is whole, private, and names the process', () => {
    for (const chunk of chunks) {
      const { complete, lost, command_line } = info(chunk);
      assert.deepEqual({ complete, lost }, { complete: true, lost: 0 });
      assert.ok(command_line.includes(ticker), chunk);
      assert.equal(statSync(chunk).mode & 0o777, 0o600);
    }
    assert.equal(statSync(watch.folder).mode & 0o777, 0o700);
  });

  await t.test('each names the module of every function that it names', () => {
    for (const chunk of chunks) {
      const moduleIds = (event) => listEvents(chunk, '--event', event).map(({ fields }) => fields.ModuleID);
      const listed = new Set(moduleIds('Loader/ModuleDCStop'));
      assert.deepEqual([...new Set(moduleIds('Method/DCStopVerbose'))].filter((id) => !listed.has(id)), [], chunk);
    }
  });

  const hottest = hottestOf(chunks.slice(2));
  await t.test('one alone has the lines of code that was compiled before the attach', () => {
    const lines = tracepipeJson(['report', hottest, 'lines']);
    const row = lines.rows.find((candidate) => candidate.function === HOT);
    assert.ok(row.line <= HOT_LINE && HOT_LINE <= (row.last_line ?? row.line), JSON.stringify(row));
    assert.ok(lines.named_share > 0.95, `${lines.named_share}`);
  });

  await t.test('and names no code that it does not mention', () => {
    const names = listEvents(hottest, '--event', 'Method/DCStopVerbose').map((event) => event.fields.MethodName);
    assert.ok(names.includes('Hot'));
    assert.ok(!names.includes('Main') && !names.includes('Repeat'), 'the main thread was waiting');
  });

  await t.test('the stock tools read it', () => {
    const plain = unpack(hottest);
    const { complete, events, lost, out_of_order } = judgeCount(plain);
    assert.deepEqual({ complete, events, lost, out_of_order }, { complete: true, events: info(hottest).events, lost: 0, out_of_order: 0 });
    assert.match(runOk(stock('dotnet-trace'), ['report', plain, 'topN', '-n', '4']).stdout, /Program\.Hot/);
  });

  await t.test('the folder is one recording of one process', () => {
    const [process, ...others] = tracepipeJson(['report', watch.folder, 'processes']).rows;
    assert.deepEqual([process.pid, process.name, others], [app.pid, 'ticker', []]);
    const samples = chunks.map((chunk) => tracepipeJson(['report', chunk, 'top']).samples);
    assert.equal(tracepipeJson(['report', watch.folder, 'top']).samples, samples.reduce((a, b) => a + b));
  });

  await t.test('a time reads only the chunks that it needs', () => {
    const from = info(chunks.at(-2)).start;
    const { notes, samples } = tracepipeJson(['report', watch.folder, 'top', '--from', from]);
    assert.equal(samples, tracepipeJson(['report', ...chunks.slice(-2), 'top']).samples);
    const skipped = Number(/^(\d+) of the/.exec(notes.find((note) => note.key === 'skipped_files').text)[1]);
    assert.ok(skipped >= chunks.length - 4, `${skipped} of ${chunks.length}`);
    assert.match(tracepipe(['report', watch.folder, '--from', from]).stdout, /^\S+: [\d.]+ m?s selected\n/);
  });

  await t.test('its own metrics pass promtool', () => {
    const checked = run(join(cache, 'prometheus/usr/bin/promtool'), ['check', 'metrics'], { input: metrics.text });
    assert.deepEqual([checked.status, checked.stderr], [0, '']);
    assert.equal(metrics.targets, 1);
    assert.ok(metrics.chunks_total >= 6 && metrics['disk_bytes{kind="chunks"}'] > 0 && metrics.cpu_seconds_total > 0);
  });
});

test('a launched command is recorded to its end, and its exit code passed on', () => {
  const dir = scratch();
  const result = tryTracepipe(['watch', '--dir', dir, '--compress', 'false', '--rate', '199', '--', 'dotnet', ticker, 'spin:600', 'exit:7']);
  assert.equal(result.status, 7, result.stderr);
  const top = tracepipeJson(['report', join(dir, 'chunks'), 'top']);
  assert.ok(top.complete && top.rows.some((row) => row.function === HOT));
  const [{ name, command_line }] = tracepipeJson(['report', join(dir, 'chunks'), 'processes']).rows;
  assert.deepEqual([name, command_line.split(' ').slice(1)], ['ticker', [ticker, 'spin:600', 'exit:7']]);
});

test('where the kernel refuses, the runtime samples in bursts, and a report says so', async (t) => {
  const app = await startTicker(t, ['work:0']);
  const prefix = [join(project('tests/sampler/native'), 'forbid-perf')];
  const watch = await startWatch(t, ['-p', app.pid], { prefix });
  assert.match(watch.stderr, /runtime's sampler, in short bursts/);
  const samplesIn = (chunk) => tracepipeJson(['report', chunk, 'top', '--state', 'all']).samples;
  await until(() => watch.chunks().some(samplesIn) && !samplesIn(watch.chunks().at(-1)), 'the end of a burst');
  await watch.stop();
  const top = tracepipeJson(['report', watch.folder, 'top']);
  assert.ok(top.rows.slice(0, 3).some((row) => /Ticker\.Program\.(Hot|Work)/.test(row.function)), JSON.stringify(top.rows));
  assert.ok(top.notes.some((note) => note.key === 'duty_cycle'));
  const times = watch.chunks().flatMap((chunk) => listEvents(chunk, '--event', 'Thread/Sample'));
  assert.ok(times.length > 0);
  const main = tracepipeJson(['report', watch.folder, 'top', '--state', 'all']).rows.find((row) => row.function === 'Ticker.Program.Main');
  assertNear(main.total, 0.5, 0.2, "the waiting main thread's share of two threads");
});
