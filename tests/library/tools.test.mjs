// The released .NET tools, perf and tracepipe itself, against programs that link the library.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { jsonLines } from '../support/judge.mjs';
import { assertNear, project, runOk, scratch, start, stock, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { launch, launchSubject, recording, subject } from './support.mjs';

const SAMPLER = 'Microsoft-DotNETCore-SampleProfiler';
const topN = (file) => runOk(stock('dotnet-trace'), ['report', file, 'topN', '-n', '10']).stdout;
const rowOf = (report, name) => report.rows.find((row) => row.function === name);
const weightsOf = (events) => events.map((event) => Number(event.fields.WeightNs)).filter((ns) => ns > 0).sort((a, b) => a - b);

test('dotnet-trace and dotnet-stack attach to the example service', async (t) => {
  const job = launch(t, join(project('examples/service'), 'service'), []);
  await job.waitFor(/Serving/);
  const tool = (name, ...args) => runOk(stock(name), args, { env: job.env }).stdout;
  assert.match(tool('dotnet-trace', 'ps'), new RegExp(`${job.pid} +service`));

  const file = join(job.folder, 'service.nettrace');
  tool('dotnet-trace', 'collect', '-p', `${job.pid}`, '--duration', '00:00:02', '-o', file);
  assert.match(topN(file), /service!\.price_items/);
  assert.doesNotMatch(topN(file), /Tracepipe/);

  const stacks = tool('dotnet-stack', 'report', '-p', `${job.pid}`);
  assert.match(stacks, /sigtimedwait\n +service!\.main\n/);
  assert.match(stacks, /service!\.serve_orders/);

  const live = tracepipe(['events', '-p', `${job.pid}`, '--providers', 'Example-Shop:0x1:4', '--stacks', '--json', '-n', '1'], { env: job.env });
  const [first] = jsonLines(live.stdout);
  assert.equal(first.provider, 'Example-Shop');
  assert.ok(first.stack.some((frame) => frame.function === 'serve_orders'), live.stdout);

  tracepipe(['collect', '-p', `${job.pid}`, '--providers', 'Example-Shop:0x1:4', '--duration', '1s', '-o', file], { env: job.env });
  assert.match(tracepipe(['events', file]).stdout, /order_placed.*Zoë/);
  job.kill('SIGTERM');
  assert.equal(await job.exited, 0);
});

test('dotnet-trace launches Lua, and reports its functions', () => {
  const folder = project('examples/lua');
  const file = join(scratch(), 'lua.nettrace');
  runOk(stock('dotnet-trace'), ['collect', '-o', file, '--', join(folder, 'lua'), join(folder, 'demo.lua'), '0.6']);
  const report = topN(file);
  assert.match(report, /demo\.lua!lua\.fibonacci/);
  assert.match(report, /demo\.lua!lua\.count_primes/);
  const hottest = tracepipeJson(['report', file, 'lines']).rows.find((row) => row.function === 'lua.count_primes');
  assert.match(readFileSync(hottest.file, 'utf8').split('\n')[hottest.line - 1], /while divisor/);
  assert.match(tracepipe(['report', file, 'gc']).stdout, /Induced/);
});

function profileSplit(env) {
  const file = join(scratch(), 'trace.nettrace');
  runOk(subject(), ['split', '1500'], { env: { ...recording(file, SAMPLER), ...env } });
  const report = tracepipeJson(['report', file, 'top']);
  assert.equal(report.clock, 'cpu');
  assert.equal(report.rows[0].function, 'spin');
  const [seventy, thirty] = ['seventy', 'thirty'].map((name) => rowOf(report, name).total);
  assertNear(seventy / (seventy + thirty), 0.7, 0.08, 'the larger share');
  return file;
}

test('the sampler finds a known split, and interrupts no sleep', () => {
  profileSplit({});
});

test('under a seccomp filter it does so at scheduler ticks, and the trace says how far apart they are', () => {
  const events = jsonLines(tracepipe(['events', profileSplit({ SANDBOXED: '1' }), '--all', '--json']).stdout);
  const periodNs = Number(events.find((event) => event.name === 'SamplerInfo').fields.PeriodNs);
  const weights = weightsOf(events);
  assertNear(weights[weights.length >> 1] / periodNs, 1, 0.6, 'the usual sample, in periods');
});

/** Checks the split of a program that runs in bursts, and gives its samples' weights in order of size. */
function profileBursts(cpuMs, inStep, env) {
  const file = join(scratch(), 'trace.nettrace');
  runOk(subject(), ['bursts', `${cpuMs}`, `${Number(inStep)}`], { env: { ...recording(file, SAMPLER), ...env } });
  const report = tracepipeJson(['report', file, 'top']);
  const [seventy, thirty] = ['seven_tenths', 'three_tenths'].map((name) => rowOf(report, name).total);
  assertNear(seventy / (seventy + thirty), 0.7, 0.15, 'the larger share');
  assertNear(report.sampled_ns / 1e6 / cpuMs, 1, 0.2, 'the sampled share of the CPU time');
  return weightsOf(jsonLines(tracepipe(['events', file, '--json']).stdout));
}

test('a thread that runs only between scheduler ticks is sampled from its start', () => {
  const weights = profileBursts(300, true, {});
  assert.ok(weights.length > 210, `${weights.length} samples`);
});

test('under a seccomp filter, a sample does not inherit the bursts that no tick met', () => {
  const weights = profileBursts(1000, false, { SANDBOXED: '1' });
  const [usual, high] = [0.5, 0.95].map((share) => weights[Math.floor(weights.length * share)]);
  assert.ok(high < 1.6 * usual, `weights of ${usual} and ${high} ns`);
});

test('dotnet-counters reads Metrics and EventCounters', async (t) => {
  async function read(counters, polls) {
    const job = await launchSubject(t, ['counters', polls]);
    job.finish();
    const file = join(job.folder, 'counters.csv');
    const tool = start(stock('dotnet-counters'), ['collect', '-p', `${job.pid}`, '--counters', counters, '-o', file], { env: job.env });
    assert.equal(await tool.exited, 0);
    const rows = readFileSync(file, 'utf8').trim().split('\n').slice(1).map((line) => line.split(','));
    return (name) => Number(rows.find((row) => row[1] === 'Test' && row[2] === name)[4]);
  }
  const [metric, counter] = await Promise.all([read('Test', 6), read('EventCounters\\Test', 3)]);
  // Without its prefix the tool asks for both forms, so the subject fills each interval twice.
  assert.deepEqual(['tiny', 'huge (ms)[zone=west]', 'requests (ms / 1 sec)'].map(metric), [-0.000125, 1.5e21, 500]);
  for (const percentile of [50, 95, 99]) assertNear(metric(`latency (ms)[Percentile=${percentile}]`), percentile, percentile * 0.02);
  assert.deepEqual(['tiny', 'requests (ms / 1 sec)', 'latency (ms)'].map(counter), [-0.000125, 250, 50.5]);
});

test('perf annotate shows the lines of registered code', () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'script.jit'), `${'\n'.repeat(10)}begin\nrepeat until the count is zero\nend\n`);
  const env = { HOME: cwd, TRACEPIPE_PerfMapEnabled: '2', TRACEPIPE_PerfMapJitDumpPath: cwd };
  const perf = (...args) => runOk('perf', args, { cwd, env }).stdout;
  perf('record', '-k', '1', '-e', 'cpu-clock:u', '-o', 'raw.data', subject(), 'jit', '300');
  perf('inject', '--jit', '-i', 'raw.data', '-o', 'perf.data');
  assert.match(perf('annotate', '--stdio', '-l', '-s', 'Script.countdown'), /script\.jit:12/);
});
