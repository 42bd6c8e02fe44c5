// `perf record`, judged by stock perf.
import assert from 'node:assert/strict';
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ENOUGH_SECONDS, KINDS, RATE, assertKnownCosts, deploy, lineOf, recordWork, reusingAddresses, workload } from '../lines/support.mjs';
import { binary, letWork, project, runOk, scratch, start, tracepipe, tryTracepipe } from '../support/tool.mjs';
import { MULTIPLY, perfAnnotate, perfLines, perfMethod, perfReport } from './support.mjs';

const ROUGHLY = 0.08; // for the shorter runs
const example = () => ['dotnet', join(project('examples/lines'), 'lines.dll')];
const inScratch = () => {
  const home = scratch();
  return { cwd: home, env: { HOME: home } };
};

test('an unprivileged user gets each line within 3 points, and source beside the instructions', () => {
  const { tool, app, sourceMap, options, home } = deploy();
  const { stderr } = tool('perf', 'record', ...RATE, '--inlines', ...sourceMap, '--', app, ENOUGH_SECONDS);
  assert.doesNotMatch(stderr, /warning/);
  assertKnownCosts(perfLines('perf.data', options), KINDS);

  const listing = perfAnnotate('perf.data', 'Lines.Work.Inlined', options);
  const loop = listing.slice(listing.indexOf('// inlined 75%'), listing.indexOf('// inlined 25%'));
  assert.match(loop, MULTIPLY);

  const written = readdirSync(join(home, 'perf.data.jit/code')).filter((name) => name.endsWith('.so'));
  const sampled = [...perfReport('perf.data', 'dso', options).keys()].filter((name) => name.startsWith('jitted-'));
  assert.deepEqual(written.sort(), sampled.sort(), 'only sampled code is written');
});

test('PDBs can be supplied later, and an edited source is not shown', () => {
  const { tool, app, sourceMap, options, home } = deploy();
  renameSync(`${app}.pdb`, join(home, 'src/lines.pdb'));
  assert.match(tool('perf', 'record', ...RATE, '--', app, '0.5', 'plain').stderr, /have no line \(no PDB\)/);
  assert.ok(perfMethod('perf.data', 'Lines.Work.Plain', options) > 0.8);
  assert.equal(perfLines('perf.data', options)(lineOf('plain 75%')), 0);

  tool('perf', 'inject', '--symbols', 'src', ...sourceMap);
  assertKnownCosts(perfLines('perf.data', options), ['plain'], ROUGHLY);
  assert.match(perfAnnotate('perf.data', 'Lines.Work.Plain', options), /plain 75%/);

  appendFileSync(join(home, 'src/Program.cs'), '// edited\n');
  assert.match(tool('perf', 'inject', '--symbols', 'src', ...sourceMap).stderr, /Program\.cs does not match the checksum/);
  assert.doesNotMatch(perfAnnotate('perf.data', 'Lines.Work.Plain', options), /plain 75%/);
});

test('attaching gives lines, instructions and stacks, and leaves the process as it was', async (t) => {
  const { tool, app, sourceMap, options, home } = deploy();
  const job = start(app, ['60', 'plain', 'async'], options);
  t.after(() => job.kill());
  await job.waitFor(/Working/);
  const args = ['perf', 'record', '-g', ...RATE, ...sourceMap];
  const first = await recordWork(t, job.pid, 0.5, [join(home, 'tracepipe'), ...args, '-o', 'first.data'], options);
  const again = tool(...args, '-p', String(job.pid), '--duration', '1s', '-o', 'again.data');
  assert.doesNotMatch(first.stderr + again.stderr, /warning/);
  assertKnownCosts(perfLines('first.data', options), ['plain', 'async'], ROUGHLY);
  assert.match(perfAnnotate('again.data', 'Lines.Work.Plain', options), MULTIPLY);
  assert.match(runOk('perf', ['script', '-i', 'again.data'], options).stdout, /Lines\.Work\.Plain\+.*\n.*Lines\.Program\.Main\+/);
  assert.equal(job.child.exitCode, null);
  assert.ok(!existsSync(`/tmp/jit-${job.pid}.dump`));
});

test('the .NET children of a script are followed, and its exit code is passed on', () => {
  const options = inScratch();
  const script = '"$1" "$2" 0.5 plain && "$1" "$3" lines 0.5 lambda; exit 7';
  const { status, stderr } = tryTracepipe(['perf', 'record', ...RATE, '--', 'sh', '-c', script, 'sh', ...example(), workload()], options);
  assert.equal(status, 7, stderr);
  const shareOf = perfLines('perf.data', options);
  assert.ok(shareOf(lineOf('plain 75%')) > 0.2 && shareOf(lineOf('lambda 75%')) > 0.2);
  assert.match(perfAnnotate('perf.data', 'Lines.Work+<>c.<.cctor>b__8_0', options), /lambda 75%/, 'source from inside the PDB');
});

test('reused addresses keep their own names and lines', () => {
  const options = inScratch();
  tracepipe(['perf', 'record', ...RATE, '--', ...reusingAddresses()], options);
  assertKnownCosts(perfLines('perf.data', options), ['plain', 'call'], ROUGHLY);
});

test('Ctrl+C leaves a whole file', async (t) => {
  const options = inScratch();
  const job = start(binary, ['perf', 'record', '--show-child-io', '--', ...example(), '60', 'plain'], options);
  t.after(() => job.kill());
  const [, pid] = await job.waitFor(/Working .* process (\d+)\n/);
  await letWork(Number(pid), 0.3);
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);
  assert.ok(perfLines('perf.data', options)(lineOf('plain 75%')) > 0);
});

test('when perf is missing or refuses, nothing is run and nothing recorded is lost', () => {
  const options = inScratch();
  const earlier = join(options.cwd, 'perf.data.jit/42.nettrace');
  mkdirSync(dirname(earlier));
  writeFileSync(earlier, '');
  const record = (env, ...more) =>
    tryTracepipe(['perf', 'record', ...more, '--', 'touch', 'ran'], { ...options, env: { ...options.env, ...env } });
  const missing = record({ PERF: join(options.cwd, 'absent') });
  assert.equal(missing.status, 4);
  assert.match(missing.stderr, /Install Linux perf/);
  const refused = record({}, '--event', 'no-such-event');
  assert.equal(refused.status, 2);
  assert.match(refused.stderr, /no-such-event[^]*`perf record` failed/);
  assert.ok(!existsSync(join(options.cwd, 'ran')) && existsSync(earlier));

  assert.match(record({}).stderr, /No \.NET runtime ran/);
  assert.ok(existsSync(join(options.cwd, 'ran')) && !existsSync(earlier));
  assert.ok(existsSync(join(options.cwd, 'perf.data.old.jit/42.nettrace')));
});
