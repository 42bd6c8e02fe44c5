import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { judgeCount } from '../support/judge.mjs';
import { assertNear, binary, project, runOk, scratch, start, stock, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { newTrace, record, top } from './profile.mjs';

const built = project('tests/sampler/native');
const work = join(built, 'work');
const [HEAVY, LIGHT] = ['shop::Loop<3>::spin', 'shop::Loop<1>::spin'];

test('the example names its slow step, here and in dotnet-trace', () => {
  const file = record(['--', join(project('examples/native'), 'native'), '0.8']);
  const report = top(file);
  assert.deepEqual([report.clock, report.rows[0].function, report.lost_samples], ['cpu', 'find_entry', 0]);
  assertNear(report.samples, 400, 60, 'samples in 0.8 s of CPU time');
  assert.match(runOk(stock('dotnet-trace'), ['report', file, 'topN', '-n', '2']).stdout, /native!\.find_entry/);
});

test('C++ functions of known cost, at a chosen rate', () => {
  const report = top(record(['--rate', '8000', '--', work, 'split', '0.6']));
  assertNear(report.samples, 4800, 600, 'samples');
  assertNear(report.split(HEAVY, LIGHT), 0.75, 0.03, 'the heavy share');
  assert.ok(report.row('shop::split').total > 0.95 && report.row('main').total > 0.95);
});

test('a stripped program is named from its debug file, and only from its own', () => {
  const folder = scratch();
  const program = join(folder, 'stripped');
  const debugFile = join(folder, 'work.debug');
  copyFileSync(join(built, 'stripped'), program);
  copyFileSync(join(built, 'work.debug'), debugFile);
  const named = record(['--', program, 'split', '0.2']);
  copyFileSync(join(built, 'first.so'), debugFile);
  const unnamed = record(['--', program, 'split', '0.2']);
  rmSync(folder, { recursive: true }); // the traces carry their names
  assert.equal(top(named).rows[0].function, HEAVY);
  assert.equal(top(unnamed).rows[0].function, '[stripped]');
});

test('libraries that take turns at one address keep their own names', () => {
  const report = top(record(['--', work, 'plugins', '0.4', join(built, 'first.so'), join(built, 'other.so')]));
  for (const name of ['first_plugin', 'other_plugin']) assertNear(report.row(name).self, 0.5, 0.06, name);
});

test('the vDSO is named, and the kernel where it may be seen', () => {
  const report = top(record(['--', work, 'system', '0.4']));
  const share = (module) => report.rows.filter((row) => row.module === module && !row.function.startsWith('['))
    .reduce((sum, row) => sum + row.self, 0);
  assert.ok(share('[vdso]') > 0.02);
  if (process.getuid() === 0) assertNear(share('[kernel]'), 0.5, 0.1, "the kernel's share");
});

test('a forked child gets its own trace, and exec replaces the code', () => {
  const file = record(['--', work, 'fork', '0.4']);
  const children = readdirSync(dirname(file)).filter((name) => name.match(/^(\d+)\.\d+\.nettrace$/)?.[1] === basename(file, '.nettrace'));
  assert.equal(children.length, 1);
  assert.ok(top(join(dirname(file), children[0])).row('shop::Loop<2>::spin').self > 0.9);
  assert.deepEqual([top(file).rows[0].function, top(file).row('shop::Loop<2>::spin').self], [HEAVY, 0]);
});

test('an unprivileged user attaches, and sees threads that start later', async (t) => {
  const folder = scratch();
  chmodSync(folder, 0o777);
  const [tool, program, file] = ['tracepipe', 'work', 'out.nettrace'].map((name) => join(folder, name));
  copyFileSync(binary, tool);
  copyFileSync(work, program);
  const nobody = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  const target = start(program, ['threads', '0.03'], nobody);
  t.after(() => target.kill());
  await target.waitFor(/ready/);
  runOk(tool, ['collect', '-p', String(target.pid), '--rate', '999', '--duration', '4s', '-o', file], nobody);
  assertNear(top(file).split(HEAVY, LIGHT), 0.75, 0.1, 'the heavy share');
  const threads = tracepipeJson(['report', file, 'threads']).rows;
  assert.ok(threads.filter((row) => row.name === 'newcomer').length >= 3);
});

const reportSoFar = (file) => JSON.parse(tryTracepipe(['report', file, 'top', '--json']).stdout || '{}');

/** Starts a recording, and leaves the tool stopped with the kernel's buffer overflowing. */
async function overflow(t) {
  const file = newTrace();
  const target = start('taskset', ['-c', '0', work, 'threads', '60']);
  t.after(() => target.kill());
  await target.waitFor(/ready/);
  const tool = start(binary, ['collect', '-p', String(target.pid), '--rate', '2000', '-o', file]);
  t.after(() => tool.kill());
  await until(() => reportSoFar(file).samples > 50, 'samples');

  // On one CPU, a third of a second of these deep stacks fills a ring.
  tool.kill('SIGSTOP');
  const userTicks = () => Number(readFileSync(`/proc/${target.pid}/stat`, 'utf8').split(' ')[13]);
  const before = userTicks();
  await until(() => userTicks() >= before + 60, 'a full ring');
  return { file, target, tool };
}

test('dropped samples are counted, and killing the tool leaves a named trace', async (t) => {
  const { file, tool } = await overflow(t);
  tool.kill('SIGCONT');
  await until(() => reportSoFar(file).lost_samples > 100, 'the loss', 20_000);
  tool.kill();
  await tool.exited;
  assert.deepEqual([top(file).complete, top(file).rows[0].function], [false, HEAVY]);
  assert.equal(judgeCount(file).error, null);
});

test('samples dropped just before the target ends are counted too', async (t) => {
  const { file, target, tool } = await overflow(t);
  target.kill();
  await target.exited;
  tool.kill('SIGCONT');
  await tool.exited;
  assert.ok(top(file).lost_samples > 100);
});

const durationOf = (args) => tracepipeJson(['info', record(args)]).duration_ns;

test('the trace of an idle process lasts as long as it did', () => {
  assert.ok(durationOf(['--', 'sleep', '0.3']) >= 3e8);
});

test('so does that of one which works and then idles, until it exits or the recording stops', () => {
  const workThenIdle = (seconds) => ['--', 'sh', '-c', `i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exec sleep ${seconds}`];
  assert.ok(durationOf(workThenIdle(0.3)) >= 3e8);
  assert.ok(durationOf(['--duration', '400ms', ...workThenIdle(60)]) >= 4e8);
});
