import assert from 'node:assert/strict';
import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, letWork, runOk, scratch, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import {
  assembly, assertComplete, assertNamed, background, collect, count, FOREVER_MS, info, listed,
  newTrace, startCollect, startWorkload, top, workload,
} from './support.mjs';

const finding = (report, check) => report.rows.find((row) => row.check === check);

function assertUnreached(args, message) {
  const result = tryTracepipe(args.map(String));
  assert.equal(result.status, 1, result.stderr);
  assert.match(result.stderr, message);
}

test("the socket of a container's process is not taken for that of the same number outside", async (t) => {
  const folder = scratch();
  const { pid } = background(t, ['sleep', FOREVER_MS / 1000], { TMPDIR: folder });
  const startTicks = Number(readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ')[21]);
  const listen = (key) => new Promise((resolve) => {
    createServer((client) => client.destroy()).unref().listen(join(folder, `dotnet-diagnostic-${pid}-${key}-socket`), resolve);
  });
  await sleep(50); // several ticks
  await listen(startTicks + 1);
  assert.equal(listed(pid), undefined);
  await listen(0); // a runtime that cannot read its start time
  assert.match(listed(pid).socket, /-0-socket$/);
});

test('a running process with its own TMPDIR', async (t) => {
  // Under a name that no other process has, and so long a TMPDIR that our path to it overflows a socket address.
  const name = `App${process.pid}`;
  const folder = scratch();
  copyFileSync(assembly, join(folder, `${name}.dll`));
  copyFileSync(assembly.replace('.dll', '.pdb'), join(folder, 'Workload.pdb'));
  copyFileSync(assembly.replace('.dll', '.runtimeconfig.json'), join(folder, `${name}.runtimeconfig.json`));
  const temporary = join(folder, 't'.repeat(Math.max(1, 58 - folder.length)));
  mkdirSync(temporary);
  const app = background(t, ['dotnet', join(folder, `${name}.dll`), 'spin', FOREVER_MS], { TMPDIR: temporary });

  await t.test('is waited for while it starts, and shows its stacks', async () => {
    const early = tryTracepipe(['stack', '-p', `${app.pid}`]);
    assert.ok(early.status === 0 || /gave no stacks/.test(early.stderr), early.stderr); // it may not be in Main yet
    await app.waitFor(/ready/);
    await letWork(app.pid, 0.1);
    const { rows: threads } = tracepipeJson(['stack', '-p', `${app.pid}`]);
    const functions = (thread) => thread.stack.map((frame) => frame.function);
    assert.equal(functions(threads.find((thread) => thread.thread === app.pid)).at(-1), 'Workload.Program.Main');
    const sleeper = threads.find((thread) => thread.name === 'sleeper');
    assert.equal(sleeper.state, 'waiting');
    assert.ok(functions(sleeper).includes('Workload.Program.Sleeper'));
    assert.equal(tracepipeJson(['stack', '-p', `${app.pid}`, '-n', '1']).rows.length, 1);
    assert.match(tracepipe(['stack', 'report', '-p', `${app.pid}`]).stdout, /^Thread \(0x[0-9A-F]+\):.*\n(.+\n)* {2}App\d+!Workload\.Program\.Spin\(int32\)/m);
  });

  await t.test('is listed by ps', () => {
    assert.equal(listed(app.pid).name, name);
    assert.match(tracepipe(['ps']).stdout, new RegExp(`${app.pid} +${name} +dotnet `));
  });

  await t.test('is found by name, and recorded for the duration although stdin has ended', () => {
    const trace = collect('-n', name, '--duration', '00:00:00:01');
    assertComplete(trace);
    assertNamed(trace);
    assert.equal(count(trace, 'ProcessInfo'), 1, 'two would make up a thread in topN');
    const { duration_ns: duration } = info(trace);
    assert.ok(duration > 0.9e9, `${duration} ns`);
  });

  await t.test('is reached on its socket with ,connect', () => {
    assertNamed(collect('--diagnostic-port', `${listed(app.pid).socket},connect`, '--duration', '300ms'));
  });

  await t.test('does not lose its socket to a port that lacks ,connect', () => {
    assertUnreached(['collect', '--dport', listed(app.pid).socket], /in use.*,connect/);
    assert.ok(listed(app.pid));
  });

  await t.test('refuses blocking buffers, which it does not have', () => {
    const trace = newTrace();
    assertUnreached(['collect', '-p', app.pid, '--buffering-mode', 'block', '-o', trace], /takes \.NET 11/);
    assert.equal(existsSync(trace), false);
  });

  await t.test('has its events listed until the reader leaves', () => {
    runOk('bash', ['-c', `set -o pipefail; ${binary} events -p ${app.pid} --profile thread-time | head -n 1`]);
  });

  await t.test('passes the doctor, until it is stopped', () => {
    const report = tracepipeJson(['doctor', '-p', `${app.pid}`]);
    assert.match(finding(report, 'runtime').text, /version 10\./);
    assert.equal(finding(report, 'session').status, 'ok');
    assert.equal(finding(report, 'symbols').status, 'ok');
    app.kill('SIGSTOP');
    const stopped = tryTracepipe(['doctor', '-p', `${app.pid}`]);
    assert.equal(stopped.status, 1);
    assert.match(stopped.stdout, /kill -CONT/);
  });
});

test('a listening port records a runtime from its first instruction', async (t) => {
  const port = join(scratch(), 'port');
  const job = await startCollect(t, ['--diagnostic-port', port], /Waiting for a runtime/);
  await startWorkload(t, ['spin', 500], { DOTNET_DiagnosticPorts: port });
  assert.equal(await job.exited, 0);
  assertComplete(job.trace);
  assertNamed(job.trace);
  assert.equal(count(job.trace, 'Loader/AppDomainLoad'), 1);
  assert.equal(existsSync(port), false);
});

test('--resume-runtime:false leaves a runtime suspended for the next tool', async (t) => {
  const app = background(t, workload('spin', 500), { DOTNET_DefaultDiagnosticPortSuspend: '1' });
  await until(() => listed(app.pid), 'the socket');
  const first = await startCollect(t, ['-p', app.pid, '--resume-runtime:false', '--profile', 'dotnet-common']);
  // A runtime takes commands in turn, so any resume would have come before this one's refusal.
  assertUnreached(['collect', '-p', app.pid, '--buffering-mode', 'block', '--resume-runtime:false', '-o', newTrace()], /takes \.NET 11/);
  assert.doesNotMatch(runOk('sh', ['-c', `cat /proc/${app.pid}/task/*/comm`]).stdout, /Finalizer/);
  assertNamed(collect('-p', app.pid));
  assert.deepEqual([await first.exited, await app.exited], [0, 0]);
  assertComplete(first.trace);
});

test('a port never replaces a file', () => {
  const path = join(scratch(), 'notes');
  writeFileSync(path, 'keep');
  assertUnreached(['collect', '--dport', path], /is not a socket/);
  assertUnreached(['collect', '--dport', `${path}.absent,connect`], /nothing listens/);
  assert.equal(readFileSync(path, 'utf8'), 'keep');
});

test('a target that is not there, or not alone, is explained', (t) => {
  assertUnreached(['collect', '-p', 2 ** 31 - 1], /there is no process/);
  assertUnreached(['collect', '-n', 'no-such-name'], /no process is named/);
  const twin = join(scratch(), `twin${process.pid}`);
  cpSync('/bin/sleep', twin);
  const pids = [1, 2].map(() => background(t, [twin, '60']).pid);
  assertUnreached(['stack', '-n', `twin${process.pid}`], new RegExp(`Choose one with -p: ${pids.join(', ')}`));
});

test('a runtime with diagnostics off is explained', async (t) => {
  const app = await startWorkload(t, undefined, { DOTNET_EnableDiagnostics: '0' });
  assert.equal(listed(app.pid), undefined);
  const doctor = tryTracepipe(['doctor', '-p', `${app.pid}`, '--json']);
  assert.equal(doctor.status, 1);
  assert.match(finding(JSON.parse(doctor.stdout), 'socket').text, /DOTNET_EnableDiagnostics=0/);
  assertUnreached(['stack', '-p', app.pid], /DOTNET_EnableDiagnostics=0/);
});

test('the doctor says the same of a native program, launched or running', (t) => {
  const app = background(t, ['sleep', '600']);
  for (const target of [['-p', `${app.pid}`], ['--', 'sleep', '600'], ['--', 'true']]) {
    const report = JSON.parse(tracepipe(['doctor', '--json', ...target]).stdout);
    assert.deepEqual([report.ok, finding(report, 'socket').status], [true, 'limited']);
    assert.match(finding(report, 'socket').text, /only its native code can be profiled/);
  }
  assert.equal(tryTracepipe(['doctor', '--', '/no/such/program']).status, 1);
});

test('the doctor fails a launched runtime that stays silent', () => {
  const { status, stdout } = tryTracepipe(['doctor', '--', 'env', 'DOTNET_EnableDiagnostics=0', 'dotnet', assembly, 'spin', `${FOREVER_MS}`]);
  assert.equal(status, 1);
  assert.match(stdout, /failed +socket .*libcoreclr.*turn diagnostics off/);
});

test('the doctor names an assembly whose PDB is missing', () => {
  const copy = scratch();
  cpSync(dirname(assembly), copy, { recursive: true, filter: (path) => !path.endsWith('.pdb') });
  // The assembly also holds the path of the PDB where it was built, so that name is spoilt.
  const bytes = readFileSync(assembly);
  bytes.write('Elsewise.pdb', bytes.indexOf('Workload.pdb'));
  writeFileSync(join(copy, 'Workload.dll'), bytes);
  const { stdout } = tracepipe(['doctor', '--', 'dotnet', join(copy, 'Workload.dll'), 'spin', '300']);
  assert.match(stdout, /limited +symbols +no matching PDB for Workload/);
});

test('a native process is sampled until it ends', async (t) => {
  const app = background(t, ['sh', '-c', 'while :; do :; done']);
  const job = await startCollect(t, ['-p', app.pid, '--rate', 2000]);
  await until(() => existsSync(job.trace) && tryTracepipe(['report', job.trace, 'top']).stdout.includes('500 '), 'samples');
  app.kill();
  assert.equal(await job.exited, 0);
  assertComplete(job.trace);
  assert.ok(top(job.trace).samples > 0);
});

test('an event from a live target is listed without waiting for later ones', async (t) => {
  const app = await startWorkload(t, ['echo']);
  const job = background(t, [binary, 'events', '-p', app.pid, '--providers', 'Test-Workload', '--stacks', '--json']);
  await job.waitFor(/Listening/);
  app.child.stdin.write('only\n');
  const [line] = await job.waitFor(/^.*"label":"only".*\n/m);
  assert.match(JSON.stringify(JSON.parse(line).stack), /Workload\.Program\.Echo/);
  job.kill('SIGINT');
  assert.equal(await job.exited, 0);
});
