// Long use: a stream of live events in flat memory, and many attach and detach cycles on one target.
// SOAK_EVENTS and SOAK_CYCLES set the size; the full run is 100000000 and 1000.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, project, scratch, start, tracepipe } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';

const EVENTS = Number(process.env.SOAK_EVENTS ?? 5e6);
const CYCLES = Number(process.env.SOAK_CYCLES ?? 60);
const TIMEOUT_MS = 2 * 60 * 60 * 1000;
// Merging sessions may hold 32 MiB of events back, for the first time at any point.
const ALLOWED_GROWTH_MIB = 48;
const assembly = join(project('tests/record/workload'), 'Workload.dll');

/** @param {number} pid */
function usage(pid) {
  const kib = Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  const count = (/** @type {string} */ folder) => readdirSync(`/proc/${pid}/${folder}`).length;
  return { mib: kib / 1024, descriptors: count('fd'), threads: count('task') };
}

/** @param {string[]} args */
async function startWorkload(args) {
  const app = start('dotnet', [assembly, ...args], { timeout: TIMEOUT_MS, env: { TMPDIR: scratch() } });
  await app.waitFor(/ready/);
  return app;
}

/**
 * Runs a verb on a flood from ever new threads, and compares its memory a fifth of the way in with that at the end.
 * @param {string[]} verb @param {string} counter a command that reads the verb's output, and prints its count of events
 */
async function streamEvents(verb, counter) {
  const app = await startWorkload(['flood', `${EVENTS}`]);
  const command = [binary, ...verb, '-p', `${app.pid}`, '--providers', 'Test-Workload'];
  const job = start('bash', ['-c', `exec "$@" > >(${counter})`, 'bash', ...command], { timeout: TIMEOUT_MS });
  const written = () => Number(/(\d+)\n$/.exec(app.stdout)?.[1] ?? 0);
  let early;
  while (written() < EVENTS) {
    assert.equal(job.child.exitCode, null, job.stderr);
    if (written() >= EVENTS / 5) early ??= usage(job.pid);
    await sleep(100);
  }
  const late = usage(job.pid);
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);
  app.kill();
  const lost = Number(/dropped ([\d,]+)/.exec(job.stderr)?.[1].replaceAll(',', '') ?? 0);
  const received = Number(job.stdout);
  // Once its buffer is full, the runtime can lose a short-lived thread's events without a trace.
  assert.ok(received >= EVENTS || lost > 0, `${received} received of ${EVENTS}, and none reported lost`);
  assert.ok(early && late.mib - early.mib < ALLOWED_GROWTH_MIB, `${verb[0]} grew from ${early?.mib} to ${late.mib} MiB`);
  return [`\`${verb.join(' ')}\``, received.toLocaleString('en'), lost.toLocaleString('en'), early.mib, late.mib];
}

async function attachAndDetach() {
  const app = await startWorkload(['tick', `${TIMEOUT_MS}`]);
  const trace = join(scratch(), 'cycle.nettrace');
  const cycle = () => tracepipe(['collect', '-p', `${app.pid}`, '--profile', 'default', '--providers', 'Test-Workload', '--duration', '20ms', '-o', trace]);
  const warmUp = Math.ceil(CYCLES / 5);
  const readings = [];
  for (let done = 1; done <= CYCLES; done++) {
    assert.doesNotMatch(cycle().stderr, /warning/);
    if (done === warmUp || done === CYCLES) readings.push(await sleep(500).then(() => ({ done, ...usage(app.pid) })));
  }
  app.kill();
  const [early, late] = readings;
  printTable([['Target, after cycle', 'Anonymous MiB', 'Descriptors', 'Threads'],
    ...readings.map(({ done, mib, descriptors, threads }) => [`${done}`, mib, descriptors, threads])]);
  assert.ok(late.descriptors <= early.descriptors && late.threads <= early.threads, 'the target leaks');
}

printTable([
  ['Verb', 'Events received', 'Dropped by the target', 'MiB at a fifth', 'MiB at the end'],
  await streamEvents(['collect', '-o', '-'], `${binary} info - --json | grep -o '"events":[0-9]*' | cut -d: -f2`),
  await streamEvents(['events', '--include', 'Descend'], 'wc -l'),
]);
await attachAndDetach();
