// report alloc and report gc, judged by TraceEvent and by a workload that measures itself.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { judge } from '../support/judge.mjs';
import { assertNear, corpus, root, runOk, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { workload } from './support.mjs';

const KNOWN_BYTES = { 'Known.Small': 300e6, 'System.Single[]': 200e6, 'System.Double[]': 100e6 };
const KINDS = { NonConcurrentGC: 'blocking', BackgroundGC: 'background', ForegroundGC: 'foreground' };
const CODE_KEYWORDS = 0x20018n;

/** Runs the workload under the sampler, whose suspensions must not count as pauses. */
function record(keywords, level, env = {}) {
  const file = join(scratch(), 'allocate.nettrace');
  const runtime = `Microsoft-Windows-DotNETRuntime:0x${(keywords | CODE_KEYWORDS).toString(16)}:${level}`;
  const { stdout } = runOk('dotnet', [workload(), 'allocate'], {
    env: {
      DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: file, DOTNET_GCgen0size: '0x1000000',
      DOTNET_EventPipeConfig: `${runtime},Microsoft-DotNETCore-SampleProfiler:0:5`, ...env,
    },
  });
  return { file, own: JSON.parse(stdout) };
}

const bytesByType = (file) => Object.fromEntries(tracepipeJson(['report', file, 'alloc']).rows.map((row) => [row.type, row.bytes]));

function assertAgreesWithTraceEvent(file) {
  const [theirs] = judge('memory', file);
  assert.deepEqual(bytesByType(file), theirs.ticks);
  const { rows } = tracepipeJson(['report', file, 'gc']);
  const finished = rows.filter((row) => row.after_bytes !== null);
  assert.ok(theirs.collections.length > 0);
  assertNear(finished.length, theirs.collections.length, 1, 'collections');
  for (const { pause_ns: pause, kind, ...sizes } of theirs.collections) {
    const ours = rows.find((row) => row.number === sizes.number);
    assert.equal(ours.kind, KINDS[kind]);
    for (const [key, value] of Object.entries(sizes)) assert.equal(ours[key], value, `${key} of ${sizes.number}`);
    // TraceEvent misses most of a background collection's first pause, which another thread ends.
    if (ours.kind === 'background') assert.ok(ours.pause_ns > 0);
    else assertNear(ours.pause_ns, pause, 10, `pause of ${sizes.number}`);
  }
}

function assertAgreesWithRuntime({ file, own }) {
  const gc = tracepipeJson(['report', file, 'gc']);
  assert.equal(gc.collections, own.collections);
  assert.equal(gc.by_generation[2], own.full);
  assert.ok(gc.other_suspensions > 0);
  assert.ok(gc.pauses >= own.collections - own.full && gc.pauses <= own.collections + own.full, `${gc.pauses} pauses`);
  assert.equal(gc.rows.reduce((sum, row) => sum + row.pause_ns, 0), gc.pause_ns);
  // The runtime's own figure stops before the threads are restarted.
  assert.ok(gc.pause_ns > 0.9 * own.pause_ns, `${gc.pause_ns} against ${own.pause_ns}`);
  return gc;
}

for (const name of [
  'filtrace-alloc.nettrace', 'filtrace-contention.nettrace', 'filtrace-exceptions.nettrace', 'ocvs-post1GC.nettrace',
  'msperftools-gc-threads-exception.nettrace', 'perfview-core3.0-win-x64-objver4.nettrace',
  'perfview-HeartRateMonitor.10068.nettrace.gz',
]) {
  test(`${name} agrees with TraceEvent`, () => assertAgreesWithTraceEvent(corpus(name)));
}

test('allocation ticks', () => {
  const run = record(0x1n, 5);
  assertAgreesWithTraceEvent(run.file);
  const gc = assertAgreesWithRuntime(run);
  assertNear(gc.allocated_bytes / run.own.allocated, 1, 0.01, 'allocated');
  const bytes = bytesByType(run.file);
  for (const [type, known] of Object.entries(KNOWN_BYTES)) assertNear(bytes[type] / known, 1, 0.02, type);

  const source = readFileSync(join(root, 'tests/heap/workload/Allocations.cs'), 'utf8').split('\n');
  const [line] = tracepipeJson(['report', run.file, 'alloc', '--by', 'line']).rows;
  assert.equal(line.function, 'Known.Allocations.MakeSmall');
  assert.match(source[line.line - 1], /new Small/);
  assert.match(tracepipe(['report', run.file, 'alloc', '--type', 'NoSuchType']).stdout, /^No allocations match/);
  const [{ stack }] = tracepipeJson(['report', run.file, 'alloc', '--by', 'stack', '--type', 'Double']).rows;
  assert.deepEqual(stack.slice(0, 2).map((frame) => frame.function), ['Known.Allocations.MakeLarge', 'Known.Allocations.Run']);
});

test('random samples are unbiased for objects of any size, and are not added to ticks', () => {
  const { file } = record(0x80000000001n, 5);
  assert.equal(tracepipeJson(['report', file, 'alloc']).basis, 'samples');
  const bytes = bytesByType(file);
  // Five standard deviations. Counting each sample as 100 KB would be off by 31% and by 90%.
  for (const [type, known] of Object.entries(KNOWN_BYTES)) assertNear(bytes[type] / known, 1, 0.1, type);
});

test('without allocation events, the server collector still gives a rate', () => {
  const run = record(0x1n, 4, { DOTNET_gcServer: '1', DOTNET_GCDynamicAdaptationMode: '0' });
  const gc = assertAgreesWithRuntime(run);
  assert.equal(gc.allocation_basis, 'heap sizes');
  assertNear(gc.allocated_bytes / run.own.allocated, 0.95, 0.1, 'allocated');
  assert.match(tracepipe(['report', run.file, 'alloc']).stdout, /No allocations found.*--profile gc-verbose/);
});

test('percentiles and the time filter follow from the rows', () => {
  const file = corpus('perfview-core3.0-win-x64-objver4.nettrace');
  const all = tracepipeJson(['report', file, 'gc']);
  const pauses = all.rows.map((row) => row.pause_ns).reverse();
  const rank = (share) => pauses[Math.ceil(share * pauses.length) - 1];
  assert.deepEqual([all.pause_p50_ns, all.pause_p90_ns, all.pause_p99_ns, all.pause_max_ns], [0.5, 0.9, 0.99, 1].map(rank));
  const middleMs = Math.round(all.duration_ns / 2e6);
  const early = tracepipeJson(['report', file, 'gc', '--to', `${middleMs}ms`]);
  assert.equal(early.collections, all.rows.filter((row) => row.time_ns < middleMs * 1e6).length);
  assert.equal(early.duration_ns, middleMs * 1e6);
});
