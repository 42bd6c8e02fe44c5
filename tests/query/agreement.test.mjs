// Seeded random filters over other people's traces: every verb must select the same samples, and traces must add up.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { assertNear, corpus, root, runOk, scratch, sum, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';

const FILTERS_FOR_EACH = 5;
const OURS = join(root, 'examples/shop/demo.nettrace.gz');
const TRACES = [OURS, ...['msperftools-gc-threads-exception', 'perfview-mixed_managed_external_samples', 'sentry-sample', 'dotnetdiag-net5-webapp', 'filtrace-contention']
  .map((name) => corpus(`${name}.nettrace`))];
const report = (...args) => tracepipeJson(['report', ...args]);

function randomFilters(seed, trace) {
  let state = seed;
  const below = (bound) => Math.floor(((state = (state * 48271) % 0x7fffffff) / 0x7fffffff) * bound);
  const pick = (list) => list[below(list.length)];
  const rows = report(trace, 'top', '--state', 'all', '--inclusive').rows.slice(0, 25);
  const threads = report(trace, 'threads').rows.map((row) => row.thread);
  const length = tracepipeJson(['info', trace]).duration_ns / 1e3;
  const name = () => pick([(row) => row.function, (row) => row.module || row.function, (row) => `*${row.function.slice(-9)}`])(pick(rows));
  const parts = [
    () => ['--from', pick([`${below(length / 2)}us`, `-${Math.ceil(length / 2) + below(length / 2)}us`])],
    () => ['--to', `${Math.ceil(length / 2) + 1 + below(length / 2)}us`],
    () => ['--thread', `${pick(threads)},${threads[0]}`],
    () => ['--include', name(), '--include', name()],
    () => ['--exclude', name()],
  ];
  return Array.from({ length: FILTERS_FOR_EACH }, () =>
    ['--state', pick(trace === OURS ? ['all', 'running'] : ['all', 'all', 'running', 'waiting']), ...parts.filter(() => below(5) < 2).flatMap((part) => part())]);
}

const written = (...args) => tracepipe([...args, '-o', '-']).stdout;

function inFile(...args) {
  const path = join(scratch(), 'out');
  tracepipe([...args, '-o', path]);
  return path;
}

// Each gives the number of selected samples, their nanoseconds, or both.
const VERBS = {
  ...Object.fromEntries(['summary', 'tree', 'lines', 'threads', 'processes'].map((view) => [view, (trace, filters) => {
    const { samples, sampled_ns: ns } = report(trace, view, ...filters);
    return { samples, ns };
  }])),
  folded: (trace, filters) => ({ ns: sum(written('convert', trace, '--format', 'folded', ...filters).match(/\d+$/gm)) }),
  speedscope: (trace, filters) => ({ ns: sum(JSON.parse(written('convert', trace, '--format', 'speedscope', ...filters)).profiles.flatMap((each) => each.weights)) }),
  pprof(trace, filters) {
    const rows = [...runOk('go', ['tool', 'pprof', '-raw', inFile('convert', trace, '--format', 'pprof', ...filters)]).stdout.matchAll(/^ +(\d+) +(\d+): /gm)];
    return { samples: sum(rows.map((row) => row[1])), ns: sum(rows.map((row) => row[2])) };
  },
  view(trace, filters) {
    const { profiles } = JSON.parse(gunzipSync(Buffer.from(/H4sI[\w+/]+/.exec(written('view', trace, ...filters))[0], 'base64')));
    const { samples } = profiles.findLast(({ measure }) => ['cpu', 'running', 'wall'].includes(measure));
    return { samples: sum(samples.count), ns: sum(samples.weight) };
  },
  diff: (trace, filters) => ({ ns: tracepipeJson(['diff', trace, trace, ...filters]).total.before }),
  slice(trace, filters) {
    const { samples, sampled_ns: ns } = report(inFile('slice', trace, ...filters), 'top', '--state', 'all');
    // A sample of the runtime's weighs the time to the next, which a slice lacks at its end. So does the mean interval.
    return filters.includes('--from') || filters.includes('--to') ? { samples } : { samples, ns };
  },
  events(trace, filters) {
    const lines = tracepipe(['events', trace, '--event', 'Thread/Sample', '--stacks', '--json', ...filters]).stdout.split('\n');
    // Our sampler marks where a thread stopped running with an event that is no sample.
    return { samples: lines.filter((line) => line && !(trace === OURS && line.includes('"stack":[]'))).length };
  },
};

TRACES.forEach((trace, index) => {
  test(`every verb selects the same samples of ${trace.split('/').at(-1)}`, () => {
    let selecting = 0;
    for (const filters of [...randomFilters(1234567 + index, trace), ...(trace === OURS ? [['--state', 'all', '--include', '[libcoreclr.so]']] : [])]) {
      const top = report(trace, 'top', ...filters);
      if (top.samples === 0) {
        assert.equal(VERBS.slice(trace, filters).samples, 0);
        assert.equal(tryTracepipe(['convert', trace, '--format', 'folded', '-o', '-', ...filters]).status, 2);
        continue;
      }
      selecting++;
      for (const [verb, select] of Object.entries(VERBS)) {
        const { samples = top.samples, ns = top.sampled_ns } = select(trace, filters);
        assert.equal(samples, top.samples, `${verb} ${filters.join(' ')}`);
        assertNear(ns, top.sampled_ns, top.samples, `${verb} ${filters.join(' ')}`);
      }
    }
    assert.ok(selecting >= 2, 'the filters select something');
  });
});

function addRows(results, keyOf, valueOf) {
  const totals = new Map();
  for (const result of results) for (const row of result.rows) totals.set(keyOf(row), (totals.get(keyOf(row)) ?? 0) + valueOf(row, result));
  return totals;
}

const SUMS = {
  top: [(row) => `${row.module}!${row.function}`, (row, all) => row.total * all.sampled_ns, '--state', 'all'],
  alloc: [(row) => row.type, (row) => row.bytes],
  exceptions: [(row) => `${row.type} ${row.function}`, (row) => row.count],
  contention: [(row) => row.function, (row) => row.wait_ns],
  jit: [(row) => `${row.function} ${row.tier}`, (row) => row.native_bytes],
  gc: [(row) => `${row.pid} ${row.number}`, (row) => row.pause_ns],
};

for (const [view, [keyOf, valueOf, ...options]] of Object.entries(SUMS)) {
  test(`report ${view} of several traces is the sum of theirs`, () => {
    const traces = [...TRACES, OURS, corpus('filtrace-alloc.nettrace'), corpus('filtrace-jit.nettrace')];
    const expected = addRows(traces.map((trace) => report(trace, view, ...options)), keyOf, valueOf);
    const actual = addRows([report(...traces, view, ...options)], keyOf, valueOf);
    assert.ok(expected.size > 1);
    assert.deepEqual([...actual.keys()].sort(), [...expected.keys()].sort());
    for (const [key, value] of expected) assertNear(actual.get(key), value, 10 + value * 1e-5, key);
  });
}

test('each process keeps its own counters', () => {
  const trace = join(root, 'tests/cli/released/runtime-v6.nettrace.zst');
  const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
  const { rows } = report(trace, 'counters');
  assert.ok(rows.length > 10);
  assert.deepEqual(sorted(report(trace, trace, 'counters').rows), sorted([...rows, ...rows]));
});
