// A reader that stops reading holds up neither the tool nor the target.
import assert from 'node:assert/strict';
import { closeSync, constants, createReadStream, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { judgeCount } from '../support/judge.mjs';
import { assertNear, binary, runOk, scratch, until } from '../support/tool.mjs';
import { background, FOREVER_MS, info, newTrace, startWorkload } from './support.mjs';

const MEMORY_LIMIT_KIB = 160 * 1024;
const MOST_THREADS = 20;

/** A FIFO that is held open, and that nobody reads. */
function stalledPipe(t, { full }) {
  const path = join(scratch(), 'pipe');
  runOk('mkfifo', [path]);
  const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  t.after(() => closeSync(fd));
  if (full) assert.throws(() => { for (;;) writeSync(fd, Buffer.alloc(4096)); }, { code: 'EAGAIN' });
  return path;
}

const startInto = (t, redirection, args) => background(t, ['sh', '-c', `exec "$@" ${redirection}`, 'sh', binary, ...args.map(String)]);

/** The runtime keeps a socket for each session, until it is told to stop or fails to write. */
const socketsOf = (pid) => runOk('sh', ['-c', `ls -l /proc/${pid}/fd || true`]).stdout.split('socket:').length - 1;

const COUNTERS = ['--refresh-interval', '100ms'];
const VERBS = [
  ['collect', '-o', '-', '--providers', 'Test-Workload'],
  ['events', '--providers', 'Test-Workload'],
  ['counters', 'monitor', ...COUNTERS],
  ['counters', 'collect', '-o', '-', ...COUNTERS],
];

test('every live verb stops, and closes its sessions', { concurrency: true }, async (t) => {
  await Promise.all(VERBS.map((verb) => t.test(verb.slice(0, 2).join(' '), async (t) => {
    const app = await startWorkload(t, ['tick', FOREVER_MS]);
    const [idle, pipe] = [socketsOf(app.pid), stalledPipe(t, { full: true })];

    const timed = startInto(t, `> ${pipe}`, [...verb, '-p', app.pid, '--duration', '1500ms']);
    assert.equal(await timed.exited, 2, timed.stderr);
    assert.match(timed.stderr, /standard output: its reader stopped reading, so the last .* were not written/);
    assert.equal(socketsOf(app.pid), idle);

    // Its messages cannot be written either.
    const interrupted = startInto(t, `> ${pipe} 2>&1`, [...verb, '-p', app.pid]);
    await until(() => socketsOf(app.pid) > idle, 'a session');
    interrupted.kill('SIGINT');
    assert.equal(typeof await interrupted.exited, 'number');
    await until(() => socketsOf(app.pid) === idle, 'the sessions to be closed');
  })));
});

test('a result that is written at the end waits for its reader, until Ctrl+C', async (t) => {
  const [app, pipe] = [await startWorkload(t, ['tick', FOREVER_MS]), stalledPipe(t, { full: true })];
  const idle = socketsOf(app.pid);
  const job = startInto(t, `> ${pipe}`, ['heap', 'collect', '-o', '-', '-p', app.pid]);
  await job.waitFor(/stood still/);
  assert.equal(socketsOf(app.pid), idle);
  assert.equal(job.child.exitCode, null);
  await until(() => !job.kill('SIGINT'), 'Ctrl+C to end it');
});

test('a FIFO that nobody opens does not hold up the recording', async (t) => {
  const [app, path] = [await startWorkload(t, ['tick', FOREVER_MS]), join(scratch(), 'pipe')];
  runOk('mkfifo', [path]);
  const job = background(t, [binary, 'collect', '-o', path, '-p', app.pid, '--duration', '100ms']);
  assert.equal(await job.exited, 2);
  assert.match(job.stderr, /pipe: its reader stopped reading/);
});

/** Floods a stalled reader until events are left out, then reads. Returns the job and its output. */
async function floodAndCatchUp(t, verb) {
  const [app, pipe] = [await startWorkload(t, ['flood']), stalledPipe(t, { full: false })];
  const job = startInto(t, `> ${pipe}`, [...verb, '-p', app.pid, '--providers', 'Test-Workload']);
  await job.waitFor(/the reader of the output is .* behind/);
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${job.pid}/status`, 'utf8'))[1]);
  assert.ok(peakKiB < MEMORY_LIMIT_KIB, `${peakKiB} KiB`);
  job.kill('SIGINT');
  const chunks = [];
  const reader = createReadStream(pipe).on('data', (chunk) => chunks.push(chunk));
  assert.equal(await job.exited, 0, job.stderr);
  const leftOut = Number(/([\d,]+) events were left out, because the reader/.exec(job.stderr)[1].replaceAll(',', ''));
  return { leftOut, output: async () => {
    const END = 'the end of the output';
    writeFileSync(pipe, END);
    await until(() => Buffer.concat(chunks.slice(-2)).includes(END), END);
    reader.destroy();
    return Buffer.concat(chunks).subarray(0, -END.length);
  } };
}

test('what `collect` leaves out for a slow reader is in the trace as lost', async (t) => {
  const { leftOut, output } = await floodAndCatchUp(t, ['collect', '-o', '-']);
  const trace = newTrace();
  writeFileSync(trace, await output());
  const { complete, events, lost } = info(trace);
  assert.ok(complete && leftOut > 0 && lost >= leftOut, `${lost} lost, ${leftOut} left out`);
  const judged = judgeCount(trace);
  assert.deepEqual([judged.error, judged.events], [null, events]);
  assertNear(judged.lost, lost, MOST_THREADS, 'the loss by TraceEvent, which misses one for each thread without an event');
});

test('`events` leaves out whole lines, and counts them', async (t) => {
  const { leftOut, output } = await floodAndCatchUp(t, ['events', '--json']);
  const lines = (await output()).toString().trimEnd().split('\n');
  assert.ok(leftOut > 0);
  assert.ok(lines.every((line) => JSON.parse(line).provider === 'Test-Workload'));
});
