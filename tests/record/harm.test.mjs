// The tool does no harm to what it watches, whatever happens to the tool.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { binary, project, run, runOk, scratch, tracepipe, tryTracepipe, until } from '../support/tool.mjs';
import {
  assertComplete, assertNamed, background, childTraces, collect, events, FOREVER_MS, hasSampled, HOT, newTrace,
  startWorkload, workload,
} from './support.mjs';

const children = join(project('tests/record/children'), 'children');

test('lost records of forks neither crash the tool nor split a process into several files', () => {
  const trace = newTrace();
  const result = run('taskset', ['-c', '0', 'sh', '-c', `exec ${binary} collect --rate 2000 -o ${trace} -- ${children} storm $$`]);
  assert.equal(result.status, 0, result.stderr);
  const names = readdirSync(dirname(trace));
  assert.deepEqual(names.filter((name) => !/^out(\.\d+)?\.nettrace$/.test(name)), []);
  assert.ok(names.length > 60 && names.length <= 361, `${names.length} files`);
  assert.ok(JSON.parse(tracepipe(['report', trace, 'top', '--json']).stdout).lost_samples > 0, 'records were lost');
});

test('with more children than descriptors, all of them run and fewer are recorded', () => {
  const trace = newTrace();
  const result = run('prlimit', ['--nofile=256', binary, 'collect', '--providers', 'Any:*', '-o', trace, '--', children, 'crowd', '400']);
  assert.equal(result.status, 0, result.stderr);
  const leftOut = Number(/(\d+) processes were not recorded: the limit on open files.*ulimit -n/.exec(result.stderr)[1]);
  assert.equal(childTraces(trace).length + leftOut, 400);
  assert.ok(childTraces(trace).length >= 20);
  assertComplete(childTraces(trace)[0]);
});

test('a soft limit on descriptors is raised for the tool, and not for the command', () => {
  const trace = newTrace();
  const script = `[ $(ulimit -n) = 256 ] && ${children} crowd 100`;
  const result = run('prlimit', ['--nofile=256:4096', binary, 'collect', '--providers', 'Any:*', '-o', trace, '--', 'sh', '-c', script]);
  assert.equal(result.status, 0, result.stderr);
  assert.equal(childTraces(trace).length, 100);
});

test('CPUs that are offline do not stop the sampling of the others', () => {
  const trace = newTrace();
  runOk(join(dirname(children), 'one-cpu-online'), [binary, 'collect', '--sampler', 'os', '-o', trace, '--', ...workload('spin', 300)]);
  assertNamed(trace);
});

const stateOf = (pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)[0];

/** Starts the tool as a shell's job, which is what Ctrl+Z can suspend. */
async function startJob(t, args, pattern = /Recording /) {
  const shell = background(t, ['bash', '-c', 'set -m; "$@" & echo "job $!" >&2; wait -f $!', 'bash', binary, ...args.map(String)]);
  const pid = Number((await shell.waitFor(/job (\d+)/))[1]);
  t.after(() => shell.child.exitCode === null && process.kill(pid, 'SIGKILL'));
  await shell.waitFor(pattern);
  const suspend = () => process.kill(pid, 'SIGTSTP') && until(() => stateOf(pid) === 'T', 'the tool to be suspended');
  return { shell, suspend, signal: (name) => process.kill(pid, name) };
}

test('an attached target can exit while the tool is suspended', async (t) => {
  const [app, trace] = [await startWorkload(t, ['flood']), newTrace()];
  const job = await startJob(t, ['collect', '-p', app.pid, '--providers', 'Test-Workload', '-o', trace]);
  await job.suspend();
  app.kill('SIGTERM');
  await app.exited;
  job.signal('SIGCONT');
  assert.equal(await job.shell.exited, 0, job.shell.stderr);
  assertComplete(trace);
});

test('a recording goes on after a suspension, and says what it missed', async (t) => {
  const [app, trace] = [await startWorkload(t, ['tick', FOREVER_MS]), newTrace()];
  const job = await startJob(t, ['collect', '-p', app.pid, '--providers', 'Test-Workload', '-o', trace]);
  await job.suspend();
  const ticks = () => events(trace, '--event', 'Tick').length;
  job.signal('SIGCONT');
  await job.shell.waitFor(/events are missing for the .* that tracepipe was suspended/);
  const before = ticks();
  await until(() => ticks() > before + 100, 'more events');
  job.signal('SIGINT');
  assert.equal(await job.shell.exited, 0);
  assertComplete(trace);
  const { stdout, stderr } = tracepipe(['report', trace]);
  assert.match(stdout + stderr, /events are missing for the/);
});

test('children start while the tool is suspended, and are recorded afterwards', async (t) => {
  const [folder, trace] = [scratch(), newTrace()];
  const script = `cd ${folder}; until [ -e go ]; do sleep 0.05; done; ${workload('spin', FOREVER_MS).join(' ')} > said`;
  const job = await startJob(t, ['collect', '-o', trace, '--', 'sh', '-c', script]);
  await job.suspend();
  run('touch', ['said', 'go'], { cwd: folder });
  await until(() => readFileSync(join(folder, 'said'), 'utf8') === 'ready\n', 'the child to run');
  job.signal('SIGCONT');
  const child = await until(() => childTraces(trace).find((file) => hasSampled(file, HOT)), 'named samples');
  job.signal('SIGINT');
  assert.equal(await job.shell.exited, 0);
  assertNamed(child);
});

test('a result that is too large for the limit on files leaves no part of itself', () => {
  const [trace, folder] = [collect('--', ...workload('trouble')), scratch()];
  const result = run('prlimit', ['--fsize=1000', binary, 'convert', trace, '--format', 'jsonl', '-o', join(folder, 'out.jsonl')]);
  assert.equal(result.status, 2);
  assert.match(result.stderr, /too large/);
  assert.deepEqual(readdirSync(folder), []);
});

test('a killed `heap collect` leaves no file', async (t) => {
  const folder = scratch();
  const job = background(t, [binary, 'heap', 'collect', '--dport', join(scratch(), 'port'), '-o', join(folder, 'heap.gcdump')]);
  const hasOutput = () => run('ls', ['-l', `/proc/${job.pid}/fd`]).stdout.includes(folder);
  await until(hasOutput, 'the output to be opened');
  job.kill();
  await job.exited;
  assert.deepEqual(readdirSync(folder), []);
});

test('a socket that never answers is mentioned, and --timeout or Ctrl+C ends the wait', async (t) => {
  const path = join(scratch(), 'socket');
  const server = createServer((socket) => socket.on('error', () => {}).resume());
  await new Promise((resolve) => server.listen(path, resolve));
  t.after(() => server.close());
  const waiting = background(t, [binary, 'collect', '--dport', `${path},connect`, '-o', newTrace()]);
  const timed = background(t, [binary, 'heap', 'collect', '--dport', `${path},connect`, '--timeout', '200ms', '-o', newTrace()]);
  assert.equal(await timed.exited, 1);
  assert.match(timed.stderr, /it does not answer/);
  assert.doesNotMatch(timed.stderr, /Waiting for an answer/, 'the usual patience did not apply');
  await waiting.waitFor(/Waiting for an answer on .*socket/);
  waiting.kill('SIGINT');
  assert.equal(await waiting.exited, 1);
});

test('standard input is left in the mode that it was in', () => {
  const flags = 'grep flags /proc/self/fdinfo/0';
  const { stdout } = run('sh', ['-c', `true | { ${flags}; ${binary} collect -o ${newTrace()} -- true; ${flags}; }`]);
  const [before, after] = stdout.trim().split('\n');
  assert.equal(after, before);
});

test('a program with the production flavour is told apart from one that is not .NET', () => {
  const attempt = (...command) => tryTracepipe(['collect', '--providers', 'Any:*', '-o', newTrace(), '--', ...command]).stderr;
  assert.match(attempt(join(dirname(children), 'production'), 'crowd', '1'), /production flavour.*TRACEPIPE_DIAGNOSTICS=ON/);
  assert.doesNotMatch(attempt('true'), /flavour/);
});

test('a Native AOT program without EventSourceSupport is told so, launched or running', async (t) => {
  const program = join(project('tests/record/native_aot'), 'native_aot');
  assert.match(tracepipe(['collect', '-o', newTrace(), '--', program]).stderr, /only CPU samples: .*Native AOT.*<EventSourceSupport>/);
  const app = background(t, [program]);
  await app.waitFor(/ready/);
  assert.match(tryTracepipe(['stack', '-p', `${app.pid}`]).stderr, /no diagnostic socket: .*Native AOT.*<EventSourceSupport>/);
});
