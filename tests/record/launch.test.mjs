import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { runOk, scratch, stock, tracepipe, tryTracepipe, until } from '../support/tool.mjs';
import {
  assembly, assertComplete, assertNamed, childTraces, collect, count, events, FOREVER_MS, hasSampled, HOT, info,
  newTrace, samplers, startCollect, top, workload,
} from './support.mjs';

const shell = (script) => ['--', 'sh', '-c', script];
const line = (...args) => workload(...args).join(' ');

for (const sampler of samplers) {
  test(`a launch with the ${sampler} sampler opens in the stock tools, and passes the exit code on`, () => {
    const trace = newTrace();
    const result = tryTracepipe(['collect', '--sampler', sampler, '-o', trace, '--', ...workload('spin', 500, 7)]);
    assert.deepEqual([result.status, result.stdout], [7, '']);
    assertComplete(trace);
    assertNamed(trace);
    assert.equal(top(trace).clock, sampler === 'os' ? 'cpu' : 'wall');
    assert.match(runOk(stock('dotnet-trace'), ['report', trace, 'topN']).stdout, /Program\.Hot/);
  });
}

test('the default recording has IL maps, collections, contention, and exceptions with named stacks', () => {
  const trace = collect('--', ...workload('trouble'));
  for (const name of ['Method/ILToNativeMap', 'GC/Start', 'Contention/Start']) assert.ok(count(trace, name) > 0, name);
  assert.match(JSON.stringify(events(trace, '--event', 'Exception/Start', '--stacks')), /Workload\.Program\.Trouble/);
});

test('each .NET child gets a file of its own', () => {
  const trace = newTrace();
  assert.equal(tryTracepipe(['collect', '-o', trace, '--', ...workload('parent', 2, 5)]).status, 5);
  assert.equal(hasSampled(trace, HOT), false);
  assert.equal(childTraces(trace).length, 2);
  for (const child of childTraces(trace)) {
    assertComplete(child);
    assertNamed(child);
  }
});

test('`dotnet run` records the program that it starts', () => {
  const folder = scratch();
  const properties = `<TargetFramework>net10.0</TargetFramework><OutputType>Exe</OutputType><RunCommand>dotnet</RunCommand>
    <RunArguments>"${assembly}" spin 300 9</RunArguments>`;
  writeFileSync(join(folder, 'app.csproj'), `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>${properties}</PropertyGroup></Project>`);
  const trace = newTrace();
  const result = tryTracepipe(['collect', '-o', trace, '--', 'dotnet', 'run', '--no-build', '--project', folder]);
  assert.equal(result.status, 9, result.stderr);
  const programs = childTraces(trace).filter((child) => hasSampled(child, HOT));
  assert.equal(programs.length, 1);
  assert.ok(result.stderr.includes(`alone: tracepipe report ${programs[0]}`), result.stderr);
});

test('a wrapper script leaves an empty trace, in place of any older one', () => {
  const trace = newTrace();
  writeFileSync(trace, 'older');
  const { stderr } = tracepipe(['collect', '--profile', 'gc-collect', '-o', trace, ...shell(`${line('trouble')}; true`)]);
  assert.equal(info(trace).events, 0);
  assert.ok(stderr.includes(`tracepipe report ${childTraces(trace)[0]}`), stderr);
});

test('a runtime that starts after the tool has gone does not hang, and the port is then removed', async () => {
  const [folder, temporary] = [scratch(), scratch()];
  const late = `until [ -e go ]; do sleep 0.05; done; ${line('spin', 0)} > said`;
  const args = ['collect', '-o', newTrace(), ...shell(`(${late}) & ${line('spin', 0)}`)];
  try {
    tracepipe(args, { cwd: folder, env: { TMPDIR: temporary } });
  } finally {
    writeFileSync(join(folder, 'go'), '');
  }
  await until(() => readdirSync(temporary).length === 0, 'the port to go', 30_000);
  assert.equal(readFileSync(join(folder, 'said'), 'utf8'), 'ready\n');
});

test('nor does it hang if the port was cleaned away, and the supervisor told to end', async () => {
  const [folder, temporary] = [scratch(), scratch()];
  const late = `until [ -e go ]; do sleep 0.05; done; ${line('spin', 0)} > said; touch ended`;
  try {
    tryTracepipe(['collect', '-o', newTrace(), ...shell(`echo $PPID > supervisor; (${late}) &`)], { cwd: folder, env: { TMPDIR: temporary } });
    process.kill(Number(readFileSync(join(folder, 'supervisor'), 'utf8')), 'SIGTERM');
    rmSync(join(temporary, readdirSync(temporary)[0]), { recursive: true });
  } finally {
    writeFileSync(join(folder, 'go'), '');
  }
  await until(() => existsSync(join(folder, 'ended')) && readdirSync(temporary).length === 0, 'the runtime to end', 30_000);
  assert.equal(readFileSync(join(folder, 'said'), 'utf8'), 'ready\n');
});

test('any amount of output is swallowed, and its end is shown after a failure', () => {
  const result = tryTracepipe(['collect', '-o', newTrace(), '--', ...workload('chatty', 16, 3)]);
  assert.deepEqual([result.status, result.stdout], [3, '']);
  assert.match(result.stderr, /last words/);
  assert.ok(result.stderr.length < 4096);
});

test('--show-child-io shares input and output', () => {
  const { stdout } = tracepipe(['collect', '--show-child-io', '-o', newTrace(), ...shell(`cat; ${line('spin', 0)}`)], { input: 'one\ntwo\n' });
  assert.equal(stdout, 'one\ntwo\nready\n');
});

test('stopping a launch gives a complete file, and ends the command', async (t) => {
  const job = await startCollect(t, ['--', ...workload('spin', FOREVER_MS)]);
  await until(() => hasSampled(job.trace, HOT), 'samples');
  job.kill('SIGINT');
  assert.equal(await job.exited, 0);
  assertComplete(job.trace);
  assertNamed(job.trace);
  assert.equal(existsSync(`/proc/${info(job.trace).pid}`), false);
});

test('a command that cannot run is reported, and spoils no earlier trace', () => {
  const trace = newTrace();
  writeFileSync(trace, 'older');
  const result = tryTracepipe(['collect', '-o', trace, '--', './no-such-program']);
  assert.equal(result.status, 1);
  assert.match(result.stderr, /cannot run \.\/no-such-program: No such file/);
  assert.equal(readFileSync(trace, 'utf8'), 'older');
  chmodSync(assembly, 0o644);
  assert.match(tryTracepipe(['collect', '-o', trace, '--', assembly]).stderr, /Put `dotnet` before/);
});

test('providers on a program without a runtime are an error, unless it failed by itself', () => {
  const attempt = (script) => tryTracepipe(['collect', '--profile', 'gc-collect', '-o', newTrace(), ...shell(script)]);
  assert.match(attempt('true').stderr, /no \.NET runtime connected/);
  assert.deepEqual(['true', 'exit 9', 'kill -9 $$'].map((script) => attempt(script).status), [1, 9, 137]);
});

test('a native program and its child are sampled', () => {
  const busy = 'i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done';
  const trace = collect(...shell(`sh -c '${busy}'; ${busy}`));
  assert.equal(childTraces(trace).length, 1);
  for (const file of [trace, ...childTraces(trace)]) assert.ok(top(file).samples > 20);
});

test('the default name is the application and the time, and --format adds a second file', () => {
  const folder = scratch();
  tracepipe(['collect', '--format', 'Speedscope', '--', ...workload('spin', 100)], { cwd: folder });
  assert.match(readdirSync(folder).sort().join(' '), /^(Workload_\d{8}_\d{6})\.nettrace \1\.speedscope\.json$/);
});
