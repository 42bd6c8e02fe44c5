import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { binary, run, scratch, tryTracepipe, until } from '../support/tool.mjs';
import {
  assertComplete, assertCutButReadable, assertNamed, assertReadable, collect, events, FOREVER_MS, hasSampled, HOT, info,
  newTrace, samplers, startCollect, startWorkload, workload,
} from './support.mjs';

const LATE = 'Workload.Program.Late';

/** Starts a recording, and waits until its file holds samples with names. */
async function startSampling(t, args) {
  const job = await startCollect(t, args);
  await until(() => hasSampled(job.trace, HOT), 'named samples');
  return job;
}

test('each way to stop gives a complete file, and leaves the target running', async (t) => {
  const app = await startWorkload(t);
  for (const way of ['Enter', 'SIGINT', 'SIGTERM', 'SIGHUP']) {
    await t.test(way, async () => {
      const job = await startSampling(t, ['-p', app.pid]);
      if (way === 'Enter') job.child.stdin.write('\n');
      else job.kill(way);
      assert.equal(await job.exited, 0);
      assertComplete(job.trace);
      assert.equal(app.child.exitCode ?? app.child.signalCode, null);
    });
  }
});

for (const sampler of samplers) {
  test(`a target killed after an attach keeps the names of old and new code (${sampler} sampler)`, async (t) => {
    const app = await startWorkload(t, ['phases']);
    const job = await startSampling(t, ['-p', app.pid, '--sampler', sampler]);
    app.child.stdin.write('\n');
    await until(() => hasSampled(job.trace, LATE), 'samples of the new code');
    const seen = info(job.trace).duration_ns;
    await until(() => info(job.trace).duration_ns > seen + 1e9, 'another second');
    app.kill();
    assert.equal(await job.exited, 0);
    assert.match(job.stderr, /lacks its last moments/);
    assert.equal(info(job.trace).complete, false);
    assertReadable(job.trace);
    assertNamed(job.trace, LATE);
  });
}

test('a launched target that is killed keeps its names, with the stock profile too', async (t) => {
  const job = await startSampling(t, ['--profile', 'dotnet-sampled-thread-time', '--', ...workload('spin', FOREVER_MS)]);
  process.kill(info(job.trace).pid, 'SIGKILL');
  assert.equal(await job.exited, 137);
  assertReadable(job.trace);
  assertNamed(job.trace);
});

test('a stop that hangs says so, and a second Ctrl+C leaves a readable file', async (t) => {
  const app = await startWorkload(t);
  const job = await startSampling(t, ['-p', app.pid]);
  app.kill('SIGSTOP');
  job.kill('SIGINT');
  await job.waitFor(/Still stopping/);
  job.kill('SIGINT');
  assert.equal(await job.exited, 0);
  assertReadable(job.trace);
  assertNamed(job.trace);
});

test('killing the tool leaves a readable file, and no launched command behind', async (t) => {
  const job = await startSampling(t, ['--', ...workload('spin', FOREVER_MS)]);
  job.kill();
  await job.exited;
  assertReadable(job.trace);
  await until(() => !existsSync(`/proc/${info(job.trace).pid}`), 'the command to end', 30_000);
});

test('a stopping event ends the recording', () => {
  const trace = collect('--providers', 'Test-Workload', '--stopping-event-provider-name', 'Test-Workload',
    '--stopping-event-event-name', 'Tick', '--stopping-event-payload-filter', 'count:40,label:tick 40',
    '--', ...workload('tick', FOREVER_MS));
  const last = events(trace, '--event', 'Tick').at(-1).fields.count;
  assert.ok(last >= 40 && last < 400, `the last tick is ${last}`);
  assertComplete(trace);
});

test('an unwritable path is refused before the command runs', () => {
  const folder = scratch();
  for (const path of [join(folder, 'absent/out.nettrace'), folder]) {
    const result = tryTracepipe(['collect', '-o', path, '--', 'touch', join(folder, 'ran')]);
    assert.equal(result.status, 2);
    assert.ok(result.stderr.includes(`${path}: cannot write`), result.stderr);
  }
  assert.equal(existsSync(join(folder, 'ran')), false);
});

test('a limit on the size of files is an error, and what was written stays readable', async (t) => {
  const [app, trace] = [await startWorkload(t, ['flood']), newTrace()];
  const args = ['--fsize=2000000', binary, 'collect', '-o', trace, '-p', `${app.pid}`, '--providers', 'Test-Workload'];
  assertCutButReadable(run('prlimit', args), /too large/, trace);
});
