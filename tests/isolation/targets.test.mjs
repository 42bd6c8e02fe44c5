// Targets in other namespaces and of other users, and a disk of our own.
import assert from 'node:assert/strict';
import { copyFileSync, cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import {
  assembly, assertCutButReadable, assertNamed, background, childTraces, collect, FOREVER_MS, hasSampled, HOT, listed,
  newTrace, startWorkload, workload,
} from '../record/support.mjs';
import { binary, run, scratch, tracepipeJson, tryTracepipe } from '../support/tool.mjs';

/** Arguments of `unshare` for new pid and mount namespaces. */
const UNSHARE = ['--map-root-user', '--pid', '--fork', '--kill-child', '--mount-proc'];

const line = (...args) => workload(...args).join(' ');

test('a process in other pid and mount namespaces is found', async (t) => {
  const hidden = scratch();
  const script = `mount -t tmpfs none ${hidden} && exec ${workload('spin', FOREVER_MS).join(' ')}`;
  const outer = background(t, ['unshare', ...UNSHARE, 'sh', '-c', script], { TMPDIR: hidden });
  await outer.waitFor(/ready/);
  const pid = Number(readFileSync(`/proc/${outer.pid}/task/${outer.pid}/children`, 'utf8'));
  assert.match(listed(pid).socket, /dotnet-diagnostic-1-/);
  assertNamed(collect('-p', pid, '--duration', '400ms'));
  const report = tracepipeJson(['report', collect('-p', pid, '--duration', '600ms', '--sampler', 'runtime'), 'top']);
  assert.equal(report.rows[0].function, HOT);
});

/** Records the workload in namespaces where a new file system covers TMPDIR. */
function collectSandboxed(mountOptions, trace) {
  const script = `mount -t tmpfs -o ${mountOptions} none $TMPDIR && ${line('spin', 300, 6)}`;
  return tryTracepipe(['collect', '-o', trace, '--', 'unshare', ...UNSHARE, 'sh', '-c', script], { env: { TMPDIR: scratch() }, timeout: 60_000 });
}

test('a runtime in a sandbox with its own TMPDIR is recorded', () => {
  const trace = newTrace();
  const result = collectSandboxed('rw', trace);
  assert.equal(result.status, 6, result.stderr);
  assertNamed(childTraces(trace).find((child) => hasSampled(child, HOT)));
});

test('a runtime that can never reach the port ends the recording', () => {
  const result = collectSandboxed('ro', newTrace());
  assert.equal(result.status, 1, result.stderr);
  assert.match(result.stderr, /process \d+ waits for .*Read-only file system\. Set TMPDIR/);
});

test('a command that changes its user is recorded', () => {
  const copy = scratch();
  cpSync(dirname(assembly), copy, { recursive: true });
  const asNobody = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  assertNamed(collect('--duration', '20s', '--', ...asNobody, 'dotnet', join(copy, 'Workload.dll'), 'spin', 300));
});

test("another user's process is not ours to record", async (t) => {
  const [folder, temporary] = [scratch(), scratch()];
  const app = await startWorkload(t, undefined, { TMPDIR: temporary });
  const tool = join(folder, 'tracepipe');
  copyFileSync(binary, tool);
  const result = run(tool, ['collect', '-p', `${app.pid}`], { uid: 65534, gid: 65534, cwd: folder, env: { TMPDIR: temporary } });
  assert.equal(result.status, 1);
  assert.match(result.stderr, /belongs to another user/);
});

test('a full disk is an error, and what was written stays readable', () => {
  const [disk, trace] = [scratch(), newTrace()];
  const record = `${binary} collect -o ${disk}/t --providers Test-Workload -- ${line('flood')}`;
  const script = `mount -t tmpfs -o size=2m none ${disk}; ${record}; code=$?; cp ${disk}/t ${trace}; exit $code`;
  assertCutButReadable(run('unshare', [...UNSHARE, 'sh', '-c', script]), /No space left/, trace);
});
