// --state, --include and --exclude on a trace: the samples that stay must weigh what they did.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { judgeCount } from '../support/judge.mjs';
import { assertNear, corpus, project, root, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { browserTrace } from '../viewer/browser_trace.mjs';

function filtered(trace, filters) {
  const out = join(scratch(), 'out.nettrace');
  tracepipe(['convert', trace, '--format', 'nettrace', '-o', out, ...filters]);
  return out;
}

function assertSameReport(trace, filters, views) {
  const out = filtered(trace, filters);
  for (const view of views) {
    const [expected, actual] = [[trace, ...view, ...filters], [out, ...view]].map((args) => tracepipeJson(['report', ...args]));
    const all = tracepipeJson(['report', trace, ...view, '--state', 'all']);
    assert.ok(expected.samples > 0 && expected.samples < all.samples, `${filters} keeps some`);
    assert.equal(actual.samples, expected.samples);
    assertNear(actual.sampled_ns, expected.sampled_ns, 10);
    const shares = ({ rows }) => new Map(rows.map((row) => [`${row.module}!${row.function}`, row.self.toFixed(6)]));
    assert.deepEqual(shares(actual), shares(expected));
  }
  const count = judgeCount(out);
  assert.deepEqual([count.error, count.complete, count.lost], [null, true, 0]);
  return out;
}

test("the OS sampler's samples are chosen, and other events stay", () => {
  const trace = join(root, 'examples/shop/demo.nettrace.gz');
  const out = assertSameReport(trace, ['--include', 'PlaceOrder', '--exclude', 'Cart.Total'], [['top']]);
  for (const view of ['gc', 'exceptions', 'contention'])
    assert.deepEqual(tracepipeJson(['report', out, view]), tracepipeJson(['report', trace, view]));
});

test("the runtime's samples keep their wall time, through a second filter too", () => {
  const trace = corpus('msperftools-gc-threads-exception.nettrace');
  for (const state of ['running', 'waiting']) assertSameReport(trace, ['--state', state], [['top', '--state', 'all']]);
  assertSameReport(filtered(trace, ['--state', 'waiting']), ['--exclude', 'Monitor.Wait'], [['top', '--state', 'all']]);
});

test("they keep their part of their thread's CPU time", () => {
  const trace = join(scratch(), 'shop.nettrace');
  tracepipe(['collect', '--sampler', 'runtime', '-o', trace, '--', 'dotnet', join(project('examples/shop'), 'shop.dll'), '2']);
  assert.equal(tracepipeJson(['report', trace, 'top']).states, 'measured');
  assertSameReport(trace, ['--exclude', 'Cart.Total', '--exclude', 'Sleep', '--exclude', 'Ledger'], [['top'], ['top', '--state', 'all']]);
});

test("a browser's samples stay counts", () => {
  const top = tracepipeJson(['report', filtered(browserTrace(), ['--include', 'Total']), 'top']);
  assert.deepEqual([top.sampler, top.samples], ['browser', 30]);
});
