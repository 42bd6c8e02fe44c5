// Real recordings: why a report is empty, whose line is hottest, and the command for a launch with children.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { binary, corpus, project, root, runOk, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { browserTrace } from '../viewer/browser_trace.mjs';

const shop = join(project('examples/shop'), 'shop.dll');

function record(...args) {
  const trace = join(scratch(), 'app.nettrace');
  return { trace, stderr: tracepipe(['collect', '-o', trace, ...args]).stderr };
}

function assertEmpty(trace, view, coverage, pattern) {
  assert.equal(tracepipeJson(['report', trace, view]).coverage, coverage, view);
  assert.match(tracepipe(['report', trace, view]).stdout, pattern);
}

test('an empty report tells none happened from not recorded from cannot', () => {
  const { trace } = record('--', 'dotnet', shop, '0');
  assertEmpty(trace, 'contention', 'recorded', /were being recorded, so none happened/);
  assertEmpty(trace, 'exceptions', 'recorded', /none happened/);
  assertEmpty(trace, 'alloc', 'not_recorded', /No allocations were recorded.*--profile gc-verbose/);
  assertEmpty(record('--clrevents', 'gc', '--', 'dotnet', shop, '0').trace, 'contention', 'not_recorded', /--clrevents contention/);
  assertEmpty(record('--', 'true').trace, 'alloc', 'unsupported', /no .NET runtime answered.*EventSourceSupport/);
  assertEmpty(corpus('perfview-core2.1-linux-x64-objver3.netperf.gz'), 'contention', 'unknown', /Either none happened, or they were not recorded/);
  assert.equal(tracepipeJson(['report', browserTrace(), 'alloc']).coverage, 'unknown');
});

test('the Next line of a launch with children reads them all, and no file of an earlier run', () => {
  const { trace, stderr } = record('--', 'sh', '-c', `dotnet ${shop} 1; dotnet ${shop} 1`);
  const follow = (text, view) => {
    const [, command] = /Next: (tracepipe report [^,\n]*)/.exec(text);
    return JSON.parse(runOk('sh', ['-c', `${command} ${view} --json`], { env: { PATH: `${dirname(binary)}:${process.env.PATH}` } }).stdout);
  };
  assert.match(stderr, /app\.\*nettrace/);
  const { rows } = follow(stderr, 'processes');
  assert.deepEqual(rows.map((row) => row.name === 'shop'), [true, true, false]);
  const [first, second] = rows.slice(0, 2).sort((a, b) => a.start_ns - b.start_ns);
  assert.ok(second.start_ns >= first.start_ns + first.duration_ns / 2, 'the second began when the first had ended');

  const { hottest_line: hottest } = follow(stderr, 'summary');
  assert.match(hottest.file, /Checkout.cs$/);
  assert.match(readFileSync(join(root, 'examples/shop/Checkout.cs'), 'utf8').split('\n')[hottest.line - 1], /percent|receipt \+=|product/);

  const compiledModules = (view) => new Set(follow(stderr, view).rows.map((row) => row.module));
  assert.ok(compiledModules('jit').size > 1);
  assert.deepEqual(compiledModules('jit --mine'), new Set(['shop']));

  writeFileSync(join(dirname(trace), 'app.1.nettrace'), readFileSync(first.file));
  const again = tracepipe(['collect', '-o', trace, '--', 'sh', '-c', `dotnet ${shop} 0; dotnet ${shop} 0`]).stderr;
  assert.equal(follow(again, 'processes').rows.length, 3);
});
