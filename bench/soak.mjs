// Long use: 100 million live events in flat memory, and 1,000 attach and detach cycles on one target.
// needs: dotnet
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, project, scratch, start, tracepipe } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';

const EVENTS = 100e6;
const CYCLES = 1000;
// A rundown takes the runtime ten times as long as the rest of a cycle.
const CYCLES_PER_RUNDOWN = 10;
const TIMEOUT_MS = 60 * 60 * 1000;
// Merging sessions may hold 32 MiB of events back, for the first time at any point.
const ALLOWED_GROWTH_MIB = 48;

/** @param {number} pid */
function usage(pid) {
  const kib = Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  const count = (/** @type {string} */ folder) => readdirSync(`/proc/${pid}/${folder}`).length;
  return { mib: kib / 1024, descriptors: count('fd'), threads: count('task') };
}

/** @param {string} command @param {string[]} args */
async function startTarget(command, args) {
  const app = start(command, args, { timeout: TIMEOUT_MS, env: { TMPDIR: scratch() } });
  await app.waitFor(/ready/);
  return app;
}

/**
 * Runs a verb on a flood, and compares both ends' memory a fifth of the way in with that at the end.
 * @param {string} churn @param {number} events @param {string[]} verb
 * @param {string} counter a command that reads the verb's output, and prints its count of events
 */
async function streamEvents(churn, events, verb, counter) {
  const app = await startTarget(churn, [`${events}`]);
  const flags = ['-p', `${app.pid}`, '--providers', 'Example-Churn', '--buffersize', '8', '--buffering-mode', 'Block'];
  const job = start('bash', ['-c', `exec "$@" > >(${counter})`, 'bash', binary, ...verb, ...flags], { timeout: TIMEOUT_MS });
  const written = () => Number(/(\d+)\n$/.exec(app.stdout.slice(-20))?.[1] ?? 0);
  const memory = () => [usage(job.pid).mib, usage(app.pid).mib];
  /** @type {number[] | undefined} */
  let early;
  while (written() < events) {
    assert.equal(job.child.exitCode, null, job.stderr);
    if (written() >= events / 5) early ??= memory();
    await sleep(100);
  }
  const late = memory();
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);
  app.kill();
  assert.equal(Number(job.stdout), events, job.stderr);
  assert.ok(early?.every((mib, end) => late[end] - mib < ALLOWED_GROWTH_MIB), `${verb[0]}: ${early} MiB grew to ${late}`);
  const change = (/** @type {number} */ end) => `${early?.[end].toFixed(1)}, ${late[end].toFixed(1)}`;
  return [`\`${verb[0]}\``, events.toLocaleString('en'), change(0), change(1)];
}

async function attachAndDetach() {
  const app = await startTarget('dotnet', [join(project('tests/record/workload'), 'Workload.dll'), 'tick', `${TIMEOUT_MS}`]);
  const flags = ['-p', `${app.pid}`, '--providers', 'Test-Workload', '--duration', '1ms', '-o', join(scratch(), 'cycle.nettrace')];
  const readings = [];
  for (let done = 1; done <= CYCLES; done++) {
    const kind = done % CYCLES_PER_RUNDOWN === 0 ? ['--profile', 'default'] : ['--rundown', 'false'];
    assert.doesNotMatch(tracepipe(['collect', ...flags, ...kind]).stderr, /warning/);
    if (done === CYCLES / 5 || done % (CYCLES / 2) === 0) readings.push(await sleep(500).then(() => ({ done, ...usage(app.pid) })));
  }
  app.kill();
  printTable([['.NET target, after cycle', 'Anonymous MiB', 'Descriptors', 'Threads'],
    ...readings.map(({ done, mib, descriptors, threads }) => [`${done}`, mib, descriptors, threads])]);
  const [early, , late] = readings;
  assert.ok(late.descriptors <= early.descriptors && late.threads <= early.threads, 'the target leaks');
}

const churn = join(project('bench/soak'), 'churn');
const countPairs = `${binary} info - --json | grep -o '[0-9]*,"provider":"Example-Churn"' | cut -d, -f1`;
printTable([
  ['Verb', 'Events, none lost', "The tool's MiB at a fifth, at the end", "The target's"],
  await streamEvents(churn, EVENTS, ['collect', '-o', '-'], countPairs),
  await streamEvents(churn, EVENTS / 10, ['events', '--include', 'descend'], 'wc -l'),
]);
await attachAndDetach();
