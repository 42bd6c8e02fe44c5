// Profiles of a CoreCLR program, judged by crossgen2, TraceEvent and System.Reflection.Metadata.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { judge, judgeEvents } from '../support/judge.mjs';
import { corpus, project, scratch, start, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { COUNT_EVERYTHING, crossgen, framework, record } from './support.mjs';

const built = project('tests/mibc/workload');
const workload = join(built, 'workload.dll');
const trace = record([workload], COUNT_EVERYTHING);

/** Makes a profile. Returns its path, summary and warnings, and its rows by method. */
function create(...args) {
  const file = join(scratch(), 'app.mibc');
  const { stdout, stderr } = tracepipe(['mibc', 'create', ...args, '-o', file, '--json']);
  const { rows } = tracepipeJson(['mibc', 'dump', file]);
  return { file, stderr, summary: JSON.parse(stdout), rows, byName: new Map(rows.map((row) => [row.method, row])) };
}

const profile = create(trace);
const own = ({ rows }) => rows.map((row) => row.method).filter((name) => name.startsWith('Work.'));
const probes = ({ byName }, method, kind) => byName.get(`Work.Counted.${method}`).probes.filter((probe) => probe.kind === kind);
const tally = (probe) => probe.values.filter(Boolean).reduce((sum, name) => ({ ...sum, [name]: (sum[name] ?? 0) + 1 }), {});
const reasons = ({ summary }) => summary.rows.map((row) => [row.reason, row.assembly].join(' ').trim()).sort();

const RAN = [
  'Box_1<System___Canon>__Convert<Point>', 'Box_1<System___Canon>__Get', 'Box_1<System___Canon>___ctor',
  'Box_1<Point>__Convert<System___Canon>', 'Box_1<Point>__Get', 'Box_1<Point>___ctor', 'Box_1_Lid_1<Point__Colour>__Open',
  'Circle__Sides', 'Circle___ctor', 'Square__Sides', 'Square___ctor', 'Outer_Middle_Inner__Deep', 'Program__Main',
  'Counted__Branch', 'Counted__CallDelegate', 'Counted__CallShape', 'Counted__Describe', 'Counted__Run',
  'Shapes__Gr__e', 'Shapes__Modified', 'Shapes__Overload', 'Shapes__Overload_1', 'Shapes__Plain', 'Shapes__RunAll',
  'Shapes__Signature', 'Shapes___ctor', 'Shapes__set_Property', 'Shapes__Two<Point__System___Canon>',
  'Shapes__Same<Double>', 'Shapes__Same<System___Canon>', 'Shapes__Same<Colour>', 'Shapes__Same<Point>',
  'Shapes__Same<Pair_2<Point__System___Canon>>',
].sort();
const compiledNames = (methods) => [...methods.keys()].map((name) => name.replaceAll('workload_Work_', '')).sort();

test('crossgen2 compiles exactly the methods that ran, from a bare or a zipped profile', () => {
  assert.deepEqual(compiledNames(crossgen(workload, ['--partial', '-m', profile.file])), RAN);
  const zipped = create(trace, '--compressed');
  assert.equal(readFileSync(zipped.file, 'latin1').slice(0, 2), 'PK');
  assert.deepEqual(zipped.rows, profile.rows);
  assert.deepEqual(compiledNames(crossgen(workload, ['--partial', '-m', zipped.file])), RAN);
});

test('crossgen2 guards for the class that the profile saw most', () => {
  const size = (options) => crossgen(workload, options).get('workload_Work_Counted__CallShape');
  assert.ok(size(['-m', profile.file, '--embed-pgo-data']) > size([]));
});

test('every method that TraceEvent sees run is in the profile or accounted for', () => {
  const ran = judgeEvents(trace).filter(({ provider, id }) =>
    provider.endsWith('Rundown') ? id === 144 : provider.endsWith('Runtime') && (id === 145 || id === 159));
  const { methods, left_out: leftOut } = profile.summary;
  assert.equal(methods + leftOut, new Set(ran.map((event) => String(event.fields.MethodID))).size);
  assert.equal(methods, profile.rows.length);
  assert.deepEqual(reasons(profile), ['dynamic']);
  assert.ok(profile.summary.left_out_methods.some(({ method }) => method === 'dynamicClass.Made()'));
});

test('System.Reflection.Metadata reads the same methods, in our profile and in dotnet-pgo\'s', () => {
  const files = [profile.file, corpus('fast1brc-pgo.mibc')];
  judge('mibc', ...files).forEach((expected, i) => {
    assert.ok(expected.length > 400);
    assert.deepEqual(tracepipeJson(['mibc', 'dump', files[i]]).rows.map(({ group, method }) => ({ group, method })), expected);
  });
  assert.equal(profile.byName.get('Work.Shapes.Same<System.DateTime>(!!0)').group, 'workload;System.Private.CoreLib;');
  assert.deepEqual(tracepipeJson(['mibc', 'dump', files[1]]).config, { FormatVersion: '1.0', Os: 'Windows', Arch: 'x64', Runtime: 'CoreClr' });
});

test('the counts, classes and call targets are those of the program', () => {
  assert.deepEqual(probes(profile, 'Branch(int32)', 'edge').flatMap((probe) => probe.values), [5, 15]);
  assert.deepEqual(probes(profile, 'CallShape(Work.IShape)', 'classes').map(tally), [{ 'Work.Circle': 5, 'Work.Square': 15 }]);
  assert.deepEqual(probes(profile, 'CallDelegate(System.Func`1<int32>)', 'targets').map(tally), [{ 'Work.Square.Sides()': 20 }]);
  assert.deepEqual(Object.keys(tally(probes(profile, 'Describe(object)', 'classes')[0])),
    ['Work.Point[]', 'Work.Point[,]', 'Work.Box`1<Work.Point>[][]', 'Work.Box`1<string>']);
  assert.match(tracepipe(['mibc', 'dump', profile.file, '--details']).stdout, /IL_0001 classes\n +5 +Work\.Circle\n +15 +Work\.Square\n/);
});

test('counts that span several events are joined, and an assembly without a file is not missed', () => {
  const emitting = record([workload, 'emit', join(scratch(), 'Saved.dll')], COUNT_EVERYTHING);
  const firstOfSeveral = /"id":298,.*"MethodFlags":0,/; // the last has its top bit set
  assert.ok(firstOfSeveral.test(tracepipe(['events', emitting, '--json']).stdout));
  const emitted = create(emitting);
  const sites = emitted.byName.get('Saved.Describe(object)').probes.filter((probe) => probe.kind === 'classes');
  assert.deepEqual(sites.map(tally), Array(1000).fill({ 'Work.Circle': 4, 'Work.Square': 4 }));
  assert.equal(emitted.summary.unusable_counts, 0);

  assert.equal(emitted.stderr, '');
  assert.deepEqual(emitted.summary.left_out_methods.filter(({ method }) => method.startsWith('InMemory.')).map(({ reason }) => reason), ['dynamic']);
});

test('traces merge: methods once each, counts added, samples pooled', () => {
  const merged = create('--trace', trace, record([workload, 'other'], COUNT_EVERYTHING));
  assert.deepEqual(own(merged).sort(), [...own(profile), 'Work.Shapes.OnlyInOtherRun()'].sort());
  assert.deepEqual(probes(merged, 'Branch(int32)', 'edge').flatMap((probe) => probe.values), [10, 30]);
  assert.equal(probes(merged, 'Branch(int32)', 'runs')[0].other, 2);
  assert.deepEqual(probes(merged, 'CallShape(Work.IShape)', 'classes').map(tally), [{ 'Work.Circle': 10, 'Work.Square': 30 }]);
  assert.equal(crossgen(workload, ['--partial', '-m', merged.file, '--embed-pgo-data']).size, RAN.length + 1);
  assert.equal(create(trace, trace).summary.left_out, profile.summary.left_out);
});

for (const sampler of ['auto', 'runtime']) {
  test(`samples give weights and calls, and hot code has counts (sampler ${sampler})`, () => {
    const { file, rows, byName } = create(record([workload, 'spin'], {}, ['--sampler', sampler]));
    const hot = byName.get('Work.Program.Hot(float64)');
    const others = rows.filter((row) => row !== hot && row.method.startsWith('Work.Program'));
    assert.ok(hot.weight > 10 && others.every((row) => row.weight < hot.weight), JSON.stringify([hot, others]));
    assert.ok(hot.probes.length > 0);
    assert.ok(byName.get('Work.Program.Spin()').calls.some((call) => call.method === hot.method && call.weight > 10));
    assert.ok(crossgen(workload, ['--partial', '-m', file]).has('workload_Work_Program__Hot'));
  });
}

test('-r takes a file, a folder or a pattern, and the same input gives the same bytes', () => {
  for (const reference of [workload, built, join(built, 'w*.dll')]) {
    const { file } = create(trace, '--automatic-references', 'false', '-r', framework(), '-r', reference);
    assert.deepEqual(readFileSync(file), readFileSync(profile.file));
  }
});

test('a missing, other or damaged assembly is named and skipped', () => {
  const folder = scratch();
  const given = [trace, '--automatic-references:false', '-r', framework()];
  const missing = create(...given);
  assert.match(missing.stderr, /assembly workload was not found.*-r/);
  assert.deepEqual(reasons(missing), ['dynamic', 'missing_assembly workload']);
  assert.equal(missing.summary.methods, profile.summary.methods - own(profile).length);

  const original = readFileSync(workload, 'latin1');
  const guid = original.indexOf('RSDS') + 4;
  for (const [bytes, complaint] of [
    [original.slice(0, guid) + 'another build id' + original.slice(guid + 16), /does not match .* id differs/],
    [original.replace('\0Plain\0', '\0Plane\0'), /does not match .* methods differ/],
    [original.slice(0, 1000), /is damaged/],
  ]) {
    writeFileSync(join(folder, 'workload.dll'), bytes, 'latin1');
    const other = create(...given, '-r', folder);
    assert.match(other.stderr, complaint);
    assert.ok(other.stderr.includes(join(folder, 'workload.dll')));
    assert.deepEqual(reasons(other), ['dynamic', 'mismatched_assembly workload']);
    assert.deepEqual(own(other), []);
  }
  assert.match(create(trace, '-r', folder).stderr, /is damaged.* Using .*workload\.dll instead/);
  mkdirSync(join(folder, 'z'));
  copyFileSync(workload, join(folder, 'z/workload.dll'));
  assert.deepEqual(own(create(...given, '-r', folder)), own(profile));
});

test('dotnet-pgo\'s filters choose by name and by time', () => {
  const chosen = create(trace, '--include-methods', '^Work\\.Counted', '--exclude-methods', 'Call');
  assert.deepEqual([...chosen.byName.keys()], ['Work.Counted.Run()', 'Work.Counted.Branch(int32)', 'Work.Counted.Describe(object)']);
  const between = create(trace, '--exclude-events-before-jitting-method', 'Shapes.Plain', '--exclude-events-after-jitting-method', 'Shapes.Overload');
  assert.deepEqual(own(between), ['Work.Shapes.Plain()', 'Work.Shapes.Größe()', 'Work.Shapes.Overload(int32)']);
  const late = tryTracepipe(['mibc', 'create', trace, '--exclude-events-before', '1000000.5']);
  assert.equal(late.status, 2);
  assert.match(late.stdout, /excluded by an option/);
  assert.equal(existsSync(trace.replace('.nettrace', '.mibc')), false);
});

test('--pid keeps its process, and says which the trace has instead of another', () => {
  const { pid } = tracepipeJson(['info', trace]);
  assert.deepEqual(create(trace, '--pid', `${pid}`).rows, profile.rows);
  const other = tryTracepipe(['mibc', 'create', trace, '--pid', `${pid + 1}`]);
  assert.equal(other.status, 2);
  assert.match(other.stderr, new RegExp(`no methods of process ${pid + 1}\\. .* ${pid}\\.`));
});

test('a cut trace still gives a profile', () => {
  const cut = join(scratch(), 'cut.nettrace');
  const bytes = readFileSync(trace);
  writeFileSync(cut, bytes.subarray(0, bytes.lastIndexOf(Buffer.from('CallDelegate', 'utf16le'))));
  const salvaged = create(cut);
  assert.equal(salvaged.summary.complete, false);
  assert.match(salvaged.stderr, /cut/);
  assert.ok(salvaged.byName.has('Work.Shapes.Same<Work.Point>(!!0)'));
  assert.equal(tryTracepipe(['mibc', 'create', cut, '--strict']).status, 2);
});

test('attaching late recovers the plain methods, and says why not the generic ones', async (t) => {
  const job = start('dotnet', [workload, 'wait']);
  t.after(() => job.kill());
  await job.waitFor(/waiting/);
  const file = join(scratch(), 'late.nettrace');
  tracepipe(['collect', '-p', `${job.pid}`, '--profile', 'pgo', '--duration', '500ms', '-o', file]);
  const late = create(file);
  assert.deepEqual(own(late).sort(), own(profile).filter((name) => !name.split('(')[0].includes('<')).sort());
  assert.deepEqual(reasons(late), ['dynamic', 'no_type_arguments']);
});

test('unusable input is refused, with the remedy', () => {
  const folder = scratch();
  const output = join(folder, 'out.mibc');
  const assembly = join(folder, 'workload.dll');
  copyFileSync(workload, assembly);
  const cut = (name, file) => (writeFileSync(join(folder, name), readFileSync(file).subarray(0, 3000)), join(folder, name));
  for (const [args, status, message] of [
    [['create', corpus('filtrace-jit.nettrace'), '-o', output], 2, /tracepipe collect --profile pgo -- COMMAND/],
    [['create', trace, '-r', join(folder, '*.exe'), '-o', output], 2, /matches no file/],
    [['create', trace, '-o', trace], 3, /is one of the traces/],
    [['create', trace, '-r', folder, '-o', assembly], 3, /is one of the assemblies/],
    [['create', trace, '-r', workload, assembly], 3, /not a trace.* in quotes/],
    [['create', '-'], 3, /give -o/],
    [['create', trace, '--include-methods', '('], 3, /regular expression/],
    [['dump', trace], 2, /not a usable \.mibc/],
    [['dump', workload], 2, /ordinary assembly/],
    [['dump', cut('bare.mibc', profile.file)], 2, /bare\.mibc is damaged/],
    [['dump', cut('zip.mibc', corpus('fast1brc-pgo.mibc'))], 2, /cut short in the zip/],
  ]) {
    const result = tryTracepipe(['mibc', ...args]);
    assert.equal(result.status, status, args.join(' '));
    assert.match(result.stderr, message);
  }
  assert.equal(existsSync(output), false);
});
