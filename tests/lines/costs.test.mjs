// Lines of known cost, from every kind of app and recording.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNear, binary, cache, project, root, runOk, scratch, start, stock, sum, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { ENOUGH_SECONDS, EXAMPLE, KINDS, RATE, assertKnownCosts, deploy, lineOf, managedShares, recordWork, reusingAddresses, selfAt, workload } from './support.mjs';

const SAMPLING = ['--sampler', 'os', ...RATE];
const ROUGHLY = 0.06; // for the shorter runs
const NOT_INLINED = ['plain', 'async', 'lambda', 'generic', 'call'];

function record(options, ...command) {
  const trace = join(scratch(), 'lines.nettrace');
  tracepipe(['collect', '-o', trace, ...SAMPLING, ...options, '--', ...command]);
  return trace;
}
const linesOf = (trace) => tracepipeJson(['report', trace, 'lines']).rows;

test('an unprivileged user gets each line within 3 points, from a self-contained app', () => {
  const { tool, app, sourceMap } = deploy();
  tool('collect', '-o', 'a.nettrace', ...SAMPLING, '--inlines', '--', app, ENOUGH_SECONDS);
  const report = JSON.parse(tool('report', 'a.nettrace', 'lines', '--json').stdout);
  assert.equal(report.clock, 'cpu');
  assertKnownCosts(managedShares(report.rows), KINDS);

  // A stray sample elsewhere can have the same line number.
  const byTotal = [...report.rows].sort((a, b) => b.total - a.total);
  const at = (comment) => byTotal.find((row) => row.line === lineOf(comment) && row.file.endsWith('Program.cs'));
  assert.equal(at('inlined 75%').function, 'Lines.Work.HeavyPart');
  assert.equal(at('inlined 75%').file, '/agent/src/Program.cs');
  assertNear(at('call 75%').total, at('inlined 75%').total, 0.002, 'the total of the inlined call');
  assert.ok(at('call 75%').self < 0.002);

  const listing = tool('report', 'a.nettrace', 'source', 'Work.Async', ...sourceMap).stdout;
  assert.match(listing, /Task<ulong> Async\(ulong seed, int steps\)/);
  const [, percent] = new RegExp(`([\\d.]+)% +[\\d.]+% +${lineOf('async 75%')} .*// async 75%`).exec(listing) ?? assert.fail(listing);
  assertNear(percent / 100, selfAt(report.rows, lineOf('async 75%')), 0.001, 'the share in the listing');
  assert.doesNotMatch(listing, /plain 75%/);

  const firstRow = (...args) => JSON.parse(tool('report', 'a.nettrace', ...args, '--json').stdout).rows[0].function;
  for (const name of ['Work.Async', '<Async>d__']) assert.equal(firstRow('top', '--include', name), 'Lines.Work.Async');
});

test('.NET 8 gives lines in every tier, with the PDB and the source inside the assembly', () => {
  const trace = record([], join(cache, 'dotnet8/lib/dotnet/dotnet'), workload(), 'lines', '1.2');
  const rows = linesOf(trace);
  assertKnownCosts(managedShares(rows), NOT_INLINED, ROUGHLY);

  assert.match(tracepipe(['report', trace, 'source', 'Plain']).stdout, /\/elsewhere\/examples\/lines\/Program.cs \(from the PDB\)/);
  const source = readFileSync(EXAMPLE, 'utf8').split('\n');
  const listed = tracepipeJson(['report', trace, 'source', 'Lines.Work']).rows;
  assert.ok(listed.length > 30);
  for (const row of listed) assert.equal(row.text, source[row.line - 1]);
  const hottest = tracepipeJson(['report', trace, 'source', 'Plain', '-n', '1']).rows;
  assert.deepEqual(hottest.map((row) => row.line), [lineOf('plain 75%')]);
});

test('a renamed single-file app gives lines from the PDB in its bundle', () => {
  const app = join(scratch(), 'renamed');
  cpSync(join(project('tests/lines/published'), 'single/lines'), app);
  const rows = linesOf(record(['--inlines'], app, '1', 'plain', 'inlined'));
  assertKnownCosts(managedShares(rows), ['plain', 'inlined'], ROUGHLY);
  assert.ok(rows.some((row) => row.function === 'Lines.Work.HeavyPart'));
});

for (const [name, host] of [['10', 'dotnet'], ['8', join(cache, 'dotnet8/lib/dotnet/dotnet')]]) {
  test(`attaching to .NET ${name} gets the maps from the rundown`, async (t) => {
    const job = start(host, [workload(), 'lines', '60', 'plain', 'lambda']);
    t.after(() => job.kill());
    await job.waitFor(/Working/);
    const trace = join(scratch(), 'lines.nettrace');
    await recordWork(t, job.pid, 0.5, [binary, 'collect', '-o', trace, ...SAMPLING]);
    const rows = linesOf(trace);
    assertKnownCosts(managedShares(rows), ['plain', 'lambda'], ROUGHLY);
  });
}

test('a trace from dotnet-trace gives lines, and a word on its sampler', () => {
  const trace = join(scratch(), 'stock.nettrace');
  runOk(stock('dotnet-trace'), ['collect', '-o', trace, '--', 'dotnet', workload(), 'lines', '1', 'plain']);
  const rows = linesOf(trace).filter((row) => row.function === 'Lines.Work.Plain');
  assert.equal(rows[0].line, lineOf('plain 75%'));
  assert.match(tracepipe(['report', trace, 'lines']).stdout, /stops only at safe points/);
});

test('an address that is used again gets the lines of the code that was there', () => {
  const trace = record([], ...reusingAddresses());
  const users = new Map();
  for (const line of tracepipe(['events', trace, '--json']).stdout.split('\n')) {
    if (!line.includes('"MethodNamespace":"Lines.Work"') || !line.includes('MethodStartAddress')) continue;
    const { MethodStartAddress: address, MethodName: name } = JSON.parse(line).fields;
    users.set(address, (users.get(address) ?? new Set()).add(name));
  }
  assert.ok([...users.values()].some((names) => names.has('Plain') && names.has('Inlined')), 'no address was reused');

  const rows = linesOf(trace);
  assertKnownCosts(managedShares(rows), ['plain', 'call'], ROUGHLY);
  // Now and then a sample falls in an epilog, which has no line. One plugin of the twelve would be 4%.
  const lineless = rows.filter((row) => row.function.startsWith('Lines.Work.') && row.line === 0);
  assert.deepEqual(lineless.filter((row) => row.why_no_line !== 'no line'), []);
  assert.ok(sum(lineless.map((row) => row.self)) < 0.002, JSON.stringify(lineless));
  const loading = rows.find((row) => row.function === 'System.Runtime.Loader.AssemblyLoadContext.LoadFromAssemblyPath');
  assert.equal(loading.why_no_line, 'no PDB');
});

test('inlined library code without a PDB is named, and charged to the line of the call', () => {
  const trace = record(['--inlines'], 'dotnet', workload(), 'library');
  const [hottest] = linesOf(trace).filter((row) => row.line > 0);
  assert.equal(hottest.function, 'Workload.Program.Refill');
  assert.equal(hottest.line, lineOf('inlined library call', join(root, 'tests/lines/workload/Program.cs')));
  const pprof = join(scratch(), 'library.pprof');
  tracepipe(['convert', trace, '--format', 'pprof', '-o', pprof]);
  assert.match(runOk('gzip', ['-dc'], { input: readFileSync(pprof) }).stdout, /System\.Collections\.Generic\.List`1\.Add/);

  const unknown = tryTracepipe(['report', trace, 'source', 'NoSuchMethod']);
  assert.equal(unknown.status, 2);
  assert.match(unknown.stderr, /no sampled function matches 'NoSuchMethod'/);
});
