// The views of samples, on what the stock tool records of examples/shop.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNear, project, root, runOk, scratch, stock, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';

// Left alone, its size follows the processor's cache, and a large one would see no collection.
const SMALL_GEN0 = { DOTNET_GCgen0size: '0x400000' };

function record(name, ...command) {
  const file = join(scratch(), name);
  runOk(stock('dotnet-trace'), ['collect', '-o', file, '--', 'dotnet', ...command], { env: SMALL_GEN0 });
  return file;
}

const trace = record('shop.nettrace', join(project('examples/shop'), 'shop.dll'), '2');
const sampledByOs = join(root, 'tests/cli/released/os-v4.nettrace.zst');
const report = (...args) => tracepipeJson(['report', trace, ...args]);
const row = (result, name) => result.rows.find((each) => each.function.endsWith(name));

test('topN agrees with dotnet-trace', () => {
  for (const flags of [[], ['--inclusive']]) {
    const theirs = runOk(stock('dotnet-trace'), ['report', trace, 'topN', '-n', '3', '-v', ...flags]).stdout;
    const rows = [...theirs.matchAll(/^\d+\. (\S+?)\(.*?([\d.]+)% +([\d.]+)%/gm)];
    assert.ok(rows.length > 0, theirs);
    const ours = report('topN', ...flags);
    for (const [, name, total, self] of rows) {
      assertNear(row(ours, name).self, self / 100, 0.01, `self of ${name}`);
      assertNear(row(ours, name).total, total / 100, 0.01, `total of ${name}`);
    }
  }
});

test('top leaves out sleepers and GC polls, and says that this is an estimate', () => {
  const top = report('top');
  assert.deepEqual([top.clock, top.states, top.complete, top.lost], ['wall', 'estimated', true, 0]);
  assert.ok(row(top, 'Checkout.PlaceOrder').total > 0.7);
  assert.ok((row(top, 'Thread.Sleep')?.self ?? 0) < 0.02);
  assert.ok(!top.rows.some((each) => each.function.includes('PollGC')));
  assertNear(top.rows.reduce((sum, each) => sum + each.self, 0), 1, 1e-9, 'the sum of shares');
  assert.match(tracepipe(['report', trace, 'top']).stdout, /of wall time[^]*estimate/);

  const waiting = report('top', '--state', 'waiting');
  assert.ok(row(waiting, 'Mailer.WaitForMail').total > 0.3);
  assert.equal(top.samples + waiting.samples, report('top', '--state', 'ALL').samples);
});

test('tree, callers and threads agree with top', () => {
  const top = report('top');
  const share = row(top, 'Checkout.PlaceOrder').total;
  const calls = report('tree', '--min-share', '0').rows;
  assertNear(calls.filter((call) => call.depth === 0).reduce((sum, call) => sum + call.total, 0), 1, 1e-9);
  assertNear(row({ rows: calls }, 'Checkout.PlaceOrder').total, share, 0.01);

  const callers = report('callers', 'PlaceOrder').rows;
  assert.deepEqual(callers.slice(0, 2).map((call) => call.function), ['Shop.Checkout.PlaceOrder', 'Shop.Program.Main']);
  assertNear(callers[0].total, share, 1e-9);

  const threads = report('threads').rows;
  assertNear(threads.reduce((sum, thread) => sum + thread.running_ns, 0), top.sampled_ns, threads.length);
});

test('filters divide the samples without losing any', () => {
  const all = report('top').samples;
  assert.equal(report('top', '--to', '1s').samples + report('top', '--from', '1s').samples, all);
  assert.equal(report('top', '--include', 'PlaceOrder').samples + report('top', '--exclude', '*.PlaceOrder').samples, all);
  const [busiest] = report('threads').rows;
  assert.equal(report('top', '--state', 'all', '--thread', `${busiest.thread}`).samples, busiest.samples);
});

test('an empty report blames the filter that emptied it', () => {
  assert.match(tracepipe(['report', trace, 'top', '--from', '1h']).stdout, /No samples match --from/);
});

for (const view of ['top', 'lines']) {
  test(`${view} --inclusive leads with the program, not with the runtime's host`, () => {
    const leader = (...options) => tracepipe(['report', sampledByOs, view, '--inclusive', '-n', '1', ...options]).stdout.split('\n')[2];
    assert.match(leader(), /Shop\.(Program\.Main|Checkout\.PlaceOrder)/);
    assert.doesNotMatch(leader('--all-frames'), /Shop/);
  });
}

test('a name that nothing matches is an error', () => {
  const result = tryTracepipe(['report', trace, 'callers', 'NoSuchMethod']);
  assert.equal(result.status, 2);
  assert.match(result.stderr, /no sampled function matches 'NoSuchMethod'/);
});

test('the summary finds the hot method, the collections and the exceptions', () => {
  const views = report().highlights.map((highlight) => highlight.view);
  for (const view of ['top', 'gc', 'exceptions']) assert.ok(views.includes(view), `${view} in ${views}`);
  assert.match(tracepipe(['report', trace]).stdout, /System\.FormatException/);
});

test('the summary of a part of the trace gives the length of that part', () => {
  const part = ['--from', '500ms', '--to', '1250ms'];
  assert.match(tracepipe(['report', trace, ...part]).stdout, /^\S+: 750 ms selected\n/);
  assert.deepEqual([report(...part).selected_ns, report().selected_ns], [75e7, report(...part).duration_ns]);
});

test('an output that is named as if it were compressed gets a warning', () => {
  const warningOf = (verb, name) => tracepipe([verb, trace, '-o', join(scratch(), name)]).stderr;
  assert.match(tracepipe(['collect', '-o', join(scratch(), 'out.zst'), '--', 'true']).stderr, /will not be compressed/);
  for (const verb of ['slice', 'scrub']) {
    assert.match(warningOf(verb, 'out.nettrace.zst'), /out\.nettrace\.zst will not be compressed/);
    assert.doesNotMatch(warningOf(verb, 'out.nettrace'), /compressed/);
  }
});

test('a method that was recompiled in mid-loop is not shown as its own caller', () => {
  const file = join(scratch(), 'os.nettrace');
  const env = { DOTNET_TC_OnStackReplacement_InitialCounter: '1', DOTNET_OSR_HitLimit: '1' };
  tracepipe(['collect', '--sampler', 'os', '--rate', '999', '-o', file, '--', 'dotnet', join(project('examples/shop'), 'shop.dll'), '1'], { env });
  assert.match(tracepipe(['report', file, 'jit', '--include', 'Program.Main']).stdout, /OSR/i);
  const stacks = tracepipe(['convert', file, '--format', 'folded', '-o', '-']).stdout;
  assert.doesNotMatch(stacks, /\[libcoreclr\.so\][^;\n]*;[^;\n]*\[libcoreclr\.so\]/);
  assert.match(stacks, /Program\.Main[^;]*;[^;]*PlaceOrder/);
  assert.doesNotMatch(stacks, /Program\.Main[^;\n]*;[^;\n]*Program\.Main/);
});

test('such a method keeps its caller', () => {
  const file = join(scratch(), 'os.nettrace');
  tracepipe(['collect', '--sampler', 'os', '--rate', '999', '-o', file, '--', 'dotnet', join(project('tests/report/recursion'), 'recursion.dll')]);
  assert.match(tracepipe(['report', file, 'jit', '--include', 'Descend']).stdout, /OSR/i);
  const [own, caller] = tracepipe(['report', file, 'callers', 'Descend']).stdout.split('\n').slice(2).map((row) => row.trim().split(/ +/));
  assert.equal(caller[1], 'Program.Main');
  assertNear(parseFloat(caller[0]), parseFloat(own[0]), 1);
});

test('stacks that the runtime cut at 100 frames are counted, and a file watcher waits', () => {
  const deep = record('deep.nettrace', join(project('tests/report/recursion'), 'recursion.dll'));
  const top = tracepipeJson(['report', deep, 'top']);
  assert.ok(top.cut_stacks > top.samples / 2, `${top.cut_stacks} of ${top.samples}`);
  assert.match(tracepipe(['report', deep, 'top']).stdout, /cut at 100 frames/);
  const watching = (state) => tracepipeJson(['report', deep, 'top', '--include', 'ProcessEvents', '--state', state]).samples;
  assert.ok(watching('waiting') > 0.8 * watching('all'));
});
