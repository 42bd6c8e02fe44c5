// report jit, exceptions and contention, against what the workload does and what TraceEvent reads.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { judgeEvents } from '../support/judge.mjs';
import { assertNear, corpus, sum, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { MARKUP, recordStory } from './story.mjs';

const story = recordStory();
const sourceAt = ({ file, line }) => readFileSync(file, 'utf8').split('\n')[line - 1];
const runtimeEvents = (trace) => judgeEvents(trace).filter((event) => event.provider === 'Microsoft-Windows-DotNETRuntime');

test('exceptions are grouped by type and throw site, with their commonest message', () => {
  const { exceptions, rows } = tracepipeJson(['report', story, 'exceptions']);
  assert.equal(exceptions, 35);
  assert.deepEqual(rows.map((row) => [row.type, row.count, row.messages]), [
    ['System.InvalidOperationException', 30, 11],
    ['System.FormatException', 5, 1],
  ]);
  assert.equal(rows[0].message, MARKUP);
  assert.equal(rows[0].function, 'Workload.Story.Refuse');
  assert.match(sourceAt(rows[0]), /throw new InvalidOperationException/);
  assert.deepEqual([rows[0].caller, rows[0].caller_file, rows[0].caller_line], ['', '', 0]);
  assert.match(rows[1].function, /^System\./);
  assert.match(sourceAt({ file: rows[1].caller_file, line: rows[1].caller_line }), /int\.Parse/);
  assert.equal(tracepipeJson(['report', story, 'exceptions', '--exclude', 'Refuse']).exceptions, 5);
});

test('a wait is charged to the code that asked for the lock', () => {
  const { rows, unfinished_waits } = tracepipeJson(['report', story, 'contention']);
  assert.equal(rows[0].function, 'Workload.Story.WaitForGate');
  assert.equal(rows[0].count, 1);
  assert.ok(rows[0].wait_ns > 250e6 && rows[0].wait_ns < 2e9, `${rows[0].wait_ns} ns`);
  assert.match(sourceAt(rows[0]), /lock \(gate\)/);
  assert.equal(unfinished_waits, 0);
});

test('a wait that never ends counts until the recording does', () => {
  const { rows, unfinished_waits } = tracepipeJson(['report', recordStory('deadlock'), 'contention']);
  assert.equal(unfinished_waits, 1);
  assert.equal(rows[0].function, 'Workload.Story.WaitForGate');
  assert.ok(rows[0].wait_ns > 250e6, `${rows[0].wait_ns} ns`);
});

test('contention and exceptions in the corpus add up to what TraceEvent reads', () => {
  const stops = runtimeEvents(corpus('filtrace-contention.nettrace')).filter((event) => event.id === 91);
  const { waits, wait_ns } = tracepipeJson(['report', corpus('filtrace-contention.nettrace'), 'contention']);
  assert.equal(waits, stops.length);
  assertNear(wait_ns, sum(stops.map((event) => event.fields.DurationNs)), waits);
  assert.equal(tracepipeJson(['report', corpus('filtrace-exceptions.nettrace'), 'exceptions']).exceptions, 2000);
});

test('compilations in the corpus add up to what TraceEvent reads', () => {
  const trace = corpus('filtrace-jit.nettrace');
  const events = runtimeEvents(trace);
  const [starts, loads] = [145, 143].map((id) => events.filter((event) => event.id === id));
  const jit = tracepipeJson(['report', trace, 'jit']);
  assert.equal(jit.compilations, loads.length);
  assert.equal(jit.native_bytes, sum(loads.map((event) => event.fields.MethodSize)));
  assert.equal(sum(jit.rows.map((row) => row.il_bytes)), sum(starts.map((event) => event.fields.MethodILSize)));
  const elapsed = sum(loads.map((event, i) => event.time_ns - starts[i].time_ns));
  assertNear(jit.compile_ns, elapsed, elapsed * 0.01);
  assertNear(sum(jit.tiers.map((tier) => tier.compile_ns)), jit.compile_ns, 10);
});

test('a compilation has its tier', () => {
  const { rows } = tracepipeJson(['report', story, 'jit', '--include', 'Workload.Story.']);
  const tierOf = (name) => rows.find((row) => row.function === `Workload.Story.${name}`).tier;
  assert.equal(tierOf('Spin'), 'minimal');
  assert.equal(tierOf('Refuse'), 'tier0');
  const lambdas = rows.filter((row) => /^Workload\.Story\+<>c\w*\.<\w+>b__/.test(row.function));
  assert.ok(lambdas.length > 0);
  assert.ok(rows.every((row) => (row.function.startsWith('Workload.Story.') || lambdas.includes(row)) && row.compile_ns > 0));
});

test('filters that keep nothing are blamed, not the recording', () => {
  for (const view of ['jit', 'exceptions', 'contention'])
    assert.match(tracepipe(['report', story, view, '--include', 'no such name']).stdout, /^No .* match\. Try it without the filters/);
  assert.match(tracepipe(['view', story, '--include', 'no such name', '-o', '-']).stderr, /no stacks match/);
  assert.equal(tryTracepipe(['view', corpus('perfview-test1.gcdump'), '--include', 'String', '-o', '-']).status, 3);
});

test('a trace without such events says how to record them', () => {
  for (const view of ['jit', 'exceptions', 'contention'])
    assert.match(tracepipe(['report', corpus('filtrace-alloc.nettrace'), view]).stdout, /^No .* found.*--clrevents/);
});
