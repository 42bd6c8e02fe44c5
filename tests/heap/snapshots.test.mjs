// Snapshots of a live process whose heap is known exactly: see workload/Shapes.cs.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { project, runOk, scratch, stock, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { startWorkload, stockReport } from './support.mjs';

const CHAIN = 2_000_000;
const folder = scratch();

function snapshot(job, name) {
  const file = join(folder, name);
  tracepipe(['heap', 'collect', '-p', `${job.pid}`, '-o', file]);
  return file;
}

function sizesOf(report, type) {
  const row = report.rows.find((candidate) => candidate.type === type);
  return [row?.count, row?.bytes, row?.retained];
}

function assertShapes(file, chain) {
  const report = tracepipeJson(['heap', 'report', file]);
  assert.equal(report.complete, true);
  assert.equal(report.unnamed_bytes, 0);
  assert.equal(report.rows.reduce((sum, row) => sum + row.bytes, 0), report.bytes);
  const expected = {
    'Known.Link': [chain, 24 * chain, 24 * chain],
    'Known.Parent': [100, 3200, 100 * (32 + 104)], // without the child that they share
    'Known.Shared': [1, 24, 10_024],
    'Known.Ring': [100, 3200, 3200],
    'Known.Watcher': [100, 2400, 100 * (24 + 24)], // with the WeakReference, but not its target
    'Known.Watched': [1, 24, 5024],
    'Known.Key': [100, 2400, 100 * (24 + 24 + 1000)], // with the table's values
    'Known.Attached': [100, 2400, 100 * (24 + 1000)],
  };
  for (const [type, sizes] of Object.entries(expected)) assert.deepEqual(sizesOf(report, type), sizes, type);
}

test('a heap of known shape', async (t) => {
  const job = await startWorkload(['shapes', `${CHAIN}`]);
  t.after(() => job.kill());
  const before = snapshot(job, 'before.gcdump');

  await t.test('has exact counts and retained sizes', () => assertShapes(before, CHAIN));

  await t.test('opens in dotnet-gcdump', () => {
    const theirs = stockReport(before);
    const ours = tracepipeJson(['heap', 'report', before]);
    assert.deepEqual([theirs.objects, theirs.bytes], [ours.objects, ours.bytes]);
    assert.equal(theirs.counts.get('Known.Link'), CHAIN);
  });

  await t.test('why groups the paths, and names static fields', () => {
    const paths = (type) => tracepipeJson(['heap', 'why', before, type]).rows.map((row) => [row.count, ...row.path]);
    assert.deepEqual(paths('link'), [[CHAIN, '[static var chain]', 'Known.Link (recursive)']]);
    assert.deepEqual(paths('System.Byte[]').slice(0, 2), [
      [100, '[static var keys]', 'Known.Key[]', 'Known.Key', 'Known.Attached', 'System.Byte[]'],
      [100, '[static var parents]', 'Known.Parent[]', 'Known.Parent', 'System.Byte[]'],
    ]);
    const mistyped = tryTracepipe(['heap', 'why', before, 'Atached']);
    assert.equal(mistyped.status, 2);
    assert.match(mistyped.stderr, /Did you mean Attached\?/);
  });

  await t.test('diff finds what grew and what holds it', async () => {
    job.child.stdin.write('\n');
    await job.waitFor(/grown/);
    const after = snapshot(job, 'after.gcdump');
    const diff = tracepipeJson(['heap', 'diff', before, after]);
    assert.equal(diff.after.unnamed_bytes, 0);
    assert.deepEqual(sizesOf(diff, 'Known.Leaked'), [100, 2400, 100 * 2024]);
    assert.deepEqual(diff.holders[0], {
      type: 'System.Byte[]', count: 100, bytes: 200_000, retained: 200_000,
      path: ['[static var leaks]', 'System.Collections.Generic.List<Known.Leaked>', 'Known.Leaked[]', 'Known.Leaked', 'System.Byte[]'],
    });
    assert.match(tracepipe(['heap', 'diff', after, before]).stdout, /The heap shrank/);
  });

  await t.test('a buffer that is too small gives a snapshot that stays marked as partial', () => {
    const file = join(folder, 'partial.gcdump');
    const result = tryTracepipe(['heap', 'collect', '-p', `${job.pid}`, '-o', file, '--buffersize', '2']);
    assert.equal(result.status, 2);
    assert.match(result.stderr, /is partial: the runtime dropped [\d,]+ events/);
    const report = tracepipeJson(['heap', 'report', file]);
    assert.equal(report.complete, false);
    assert.ok(report.objects > 1000 && report.objects < CHAIN);
    assert.equal(tryTracepipe(['heap', 'report', file, '--strict']).status, 2);
  });
});

test('the server collector, recorded by the stock tools too', async (t) => {
  const job = await startWorkload(['shapes', '50000'], { DOTNET_gcServer: '1', DOTNET_GCDynamicAdaptationMode: '0' });
  t.after(() => job.kill());
  const trace = join(folder, 'server.nettrace');
  runOk(stock('dotnet-trace'), ['collect', '-p', `${job.pid}`, '-o', trace, '--duration', '00:00:01',
    '--providers', 'Microsoft-Windows-DotNETRuntime:0x1980001:5']);

  await t.test('a trace gives the same graph, directly and converted', () => {
    assertShapes(trace, 50_000);
    tracepipe(['convert', trace, '--format', 'gcdump']);
    assertShapes(join(folder, 'server.gcdump'), 50_000);
    runOk(stock('dotnet-gcdump'), ['convert', trace, '-o', join(folder, 'stock.gcdump')]);
    const [ours, theirs] = ['server.gcdump', 'stock.gcdump'].map((name) => stockReport(join(folder, name)));
    assert.equal(ours.bytes, theirs.bytes);
    for (const type of ['Known.Link', 'System.String', 'System.Byte[]', 'System.Collections.Generic.List<Known.Leaked>']) {
      assert.equal(ours.counts.get(type), theirs.counts.get(type) ?? NaN, type);
    }
  });

  await t.test('heap report takes a process too', () => {
    assert.equal(sizesOf(tracepipeJson(['heap', 'report', '-p', `${job.pid}`, '-t', 'heapstat']), 'Known.Link')[0], 50_000);
  });

  await t.test('a cut trace is partial', () => {
    const cut = join(folder, 'cut.nettrace');
    writeFileSync(cut, readFileSync(trace).subarray(0, 1_000_000));
    assert.equal(tracepipeJson(['heap', 'report', cut]).complete, false);
  });

  await t.test('a later snapshot has every name, under the stock default file name', () => {
    const cwd = scratch();
    tracepipe(['heap', 'collect', '--process-id', `${job.pid}`, '-t', '60', '-v'], { cwd });
    assert.match(readdirSync(cwd).join(), new RegExp(`^\\d{8}_\\d{6}_${job.pid}\\.gcdump$`));
    assertShapes(join(cwd, readdirSync(cwd)[0]), 50_000);
  });
});

test('the leak in the example is found from a launch, in a .nettrace that is a trace', () => {
  const file = join(folder, 'leak.nettrace');
  tracepipe(['heap', 'collect', '-o', file, '--delay', '2s', '--', 'dotnet', join(project('examples/leak'), 'leak.dll')]);
  assert.equal(tracepipeJson(['heap', 'why', file, 'Session']).rows[0].path[0], '[static var Changed]');
  const { format, complete } = tracepipeJson(['info', file]);
  assert.deepEqual([format, complete], ['nettrace', true]);
});

test('a target that cannot be reached leaves no file', () => {
  const file = join(folder, 'none.gcdump');
  assert.equal(tryTracepipe(['heap', 'collect', '-o', file, '--', 'true']).status, 1);
  assert.equal(existsSync(file), false);
});
