// What the recording tests share: the workload, and judgements of a trace.
import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { judgeCount, jsonLines } from '../support/judge.mjs';
import { binary, project, run, scratch, startFor, tracepipe, tracepipeJson } from '../support/tool.mjs';

export const HOT = 'Workload.Program.Hot';
export const FOREVER_MS = 120_000;
export const assembly = join(project('tests/record/workload'), 'Workload.dll');

/** The command line of the workload in one of its modes. */
export const workload = (...args) => ['dotnet', assembly, ...args.map(String)];

/** A path for a trace, in a folder of its own. */
export const newTrace = () => join(scratch(), 'out.nettrace');

/** The files of the child processes that were recorded beside `trace`. */
export const childTraces = (trace) =>
  readdirSync(dirname(trace)).filter((name) => /^out\.\d+\.nettrace$/.test(name)).map((name) => join(dirname(trace), name));

export const samplers = ['os', 'runtime'];

/** The row of `ps` for a process. */
export const listed = (pid) => tracepipeJson(['ps']).rows.find((row) => row.pid === pid);

/** Starts a command for the length of a test. Killed runtimes leave files, so it gets its own TMPDIR. */
export function background(t, [command, ...args], env = {}) {
  return startFor(t, command, args, { env: { TMPDIR: scratch(), ...env } });
}

/** Starts the workload, and waits until it runs. */
export async function startWorkload(t, args = ['spin', FOREVER_MS], env = {}) {
  const job = background(t, workload(...args), env);
  await job.waitFor(/ready/);
  return job;
}

/** Starts `collect`, and waits until it records. The job's `trace` is its file. */
export async function startCollect(t, args, pattern = /Recording /) {
  const trace = newTrace();
  const job = Object.assign(background(t, [binary, 'collect', '-o', trace, ...args.map(String)]), { trace });
  await job.waitFor(pattern);
  return job;
}

/** Runs `collect` to its end, and returns the trace. */
export function collect(...args) {
  const trace = newTrace();
  tracepipe(['collect', '-o', trace, ...args.map(String)]);
  return trace;
}

export const info = (trace) => tracepipeJson(['info', trace]);
export const top = (trace) => tracepipeJson(['report', trace, 'top', '--state', 'all']);
export const events = (trace, ...args) => jsonLines(tracepipe(['events', trace, '--json', ...args]).stdout);

/** How many events of that name a trace holds. */
export const count = (trace, name) =>
  info(trace).event_types.filter((type) => type.name === name).reduce((sum, type) => sum + type.count, 0);

/** Whether a trace that may still be growing has samples in a function. */
export function hasSampled(trace, name) {
  const { status, stdout } = run(binary, ['report', trace, 'top', '--state', 'all', '--json']);
  return status === 0 && JSON.parse(stdout).rows.some((row) => row.function === name);
}

/** TraceEvent reads the whole file, and finds the same events as we do, and no losses. */
export function assertReadable(trace) {
  const judged = judgeCount(trace);
  assert.deepEqual([judged.error, judged.lost, judged.events], [null, 0, info(trace).events]);
}

export function assertNamed(trace, name = HOT) {
  const report = top(trace);
  assert.ok(report.named_share >= 0.99, `only ${report.named_share} of the frames have names`);
  assert.ok(report.rows.some((row) => row.function === name), `${name} is not in the profile`);
}

export function assertComplete(trace) {
  assert.equal(info(trace).complete, true);
  assertReadable(trace);
}

export function assertCutButReadable(result, cause, trace) {
  assert.equal(result.status, 2, result.stderr);
  assert.match(result.stderr, cause);
  assert.match(result.stderr, /Wrote part of /);
  assert.ok(statSync(trace).size > 100_000 && info(trace).events > 100);
  assertReadable(trace);
}
