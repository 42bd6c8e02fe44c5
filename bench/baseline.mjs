// The other benchmarks' work, by this build and by an earlier one. BASELINE names that one's build folder.
// Both run at once and share the same cores, so that a change in the machine's speed falls on both alike.
// needs: build dotnet perf perf-events
import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { startWorkload } from '../tests/heap/support.mjs';
import { record } from '../tests/mibc/support.mjs';
import { binary, project, root, runOk, scratch, start, sum, tracepipe } from '../tests/support/tool.mjs';
import { measureOnce, printTable } from './support/measure.mjs';
import { ONE_CORE } from './support/process.mjs';
import { busyThreads, compilerStartUp } from './support/programs.mjs';
import { deepTrace, floodTrace, manyMethodsRecording } from './support/traces.mjs';
import { showChange } from './support/turns.mjs';

/** @typedef {{folder: string, tool: string, out: string}} Build */
/** @typedef {(build: Build, index: number) => string[]} Command */

const TIMED = 'TIMEFORMAT="cpu %3U %3S"; time "$@" >/dev/null';

if (!process.env.BASELINE) {
  console.log('Set BASELINE to the build folder of the version to compare with.');
  process.exit(0);
}
/** @type {Build[]} */
const builds = [process.env.BASELINE, dirname(binary)].map((folder) => ({ folder, tool: join(folder, 'tracepipe'), out: join(scratch(), 'out') }));
/** @type {(string | number)[][]} */
const rows = [['Work', 'Rounds', "The baseline's seconds", "This build's", 'Change']];

/** With that of its children. @param {string[]} command @param {string} [cwd] */
async function cpuSeconds(command, cwd) {
  const job = start('bash', ['-c', TIMED, 'bash', ...command], { cwd, env: { LC_ALL: 'C' }, timeout: 0 });
  assert.equal(await job.exited, 0, job.stderr);
  return sum(/cpu (\S+) (\S+)\n$/.exec(job.stderr)?.slice(1) ?? [NaN]);
}

/** @param {string} work @param {number[][]} rounds each with the seconds of both builds */
function addRow(work, rounds) {
  const means = builds.map((_, index) => sum(rounds.map((round) => round[index])) / rounds.length);
  rows.push([work, rounds.length, ...means, showChange(rounds.map(([before, after]) => after / before))]);
}

/** @param {string} work @param {number} count @param {Command} command @param {string} [cwd] */
async function compare(work, count, command, cwd) {
  /** @type {number[][]} */
  const rounds = [];
  for (const order = [0, 1]; rounds.length < count; order.reverse()) {
    const runs = [];
    for (const index of order) runs[index] = cpuSeconds(command(builds[index], index), cwd);
    rounds.push(await Promise.all(runs));
  }
  addRow(work, rounds);
}

/** Here the builds take turns, since each would otherwise wait for the other. @param {string} work @param {number} count @param {Command} command */
function compareWallTime(work, count, command) {
  /** @type {number[][]} */
  const rounds = [];
  for (const order = [0, 1]; rounds.length < count; order.reverse()) {
    const round = [];
    for (const index of order) {
      const [program, ...args] = command(builds[index], index);
      round[index] = measureOnce(program, args).wallSeconds;
    }
    rounds.push(round);
  }
  addRow(`${work}: wall time`, rounds);
}

/** A verb that reads files. OUT stands for each build's own output. @param {string[]} args @returns {Command} */
const verb = (...args) => ({ tool, out }) => [...ONE_CORE, tool, ...args.map((arg) => (arg === 'OUT' ? out : arg))];

async function reading() {
  const [flood, deep] = [floodTrace(), deepTrace()];
  await compare('`info`, flood', 20, verb('info', flood));
  await compare('`report top`, flood', 20, verb('report', flood, 'top'));
  await compare('`report topN`, deep', 20, verb('report', deep, 'topN'));
  for (const format of ['speedscope', 'chromium', 'pprof', 'folded']) {
    await compare(`${format}, deep`, format === 'chromium' ? 6 : 40, verb('convert', deep, '--format', format, '-o', 'OUT'));
  }
  await compare('`view`, deep', 6, verb('view', deep, '-o', 'OUT'));
}

async function recording() {
  /** @param {() => string[]} program @returns {Command} */
  const collect = (program) => ({ tool, out }) => [tool, 'collect', '-o', out, '--', ...program()];
  await compare('two busy threads, with `collect`', 6, collect(busyThreads));
  await compare('the C# compiler, with `collect`', 100, collect(compilerStartUp));
  compareWallTime('the same', 80, collect(compilerStartUp));
}

async function heap() {
  const targets = await Promise.all(builds.map(() => startWorkload(['catalog', '4000000'])));
  await compare('`heap collect`, 4 million objects', 6, (build, index) => verb('heap', 'collect', '-p', `${targets[index].pid}`, '-o', 'OUT')(build, index));
  const file = join(scratch(), 'heap.gcdump');
  tracepipe(['heap', 'collect', '-p', `${targets[0].pid}`, '-o', file]);
  for (const target of targets) target.kill();
  await compare('`heap report`', 6, verb('heap', 'report', file));
}

async function mibc() {
  const smallTrace = record([join(project('examples/shop'), 'shop.dll'), '0']);
  const trace = record([join(project('tests/judge'), 'judge.dll'), 'count', smallTrace]);
  await compare('`mibc create`', 40, verb('mibc', 'create', trace, '-o', 'OUT'));
}

async function perf() {
  await compare('`perf inject`, 100,000 methods', 1, verb('perf', 'inject', '-o', 'OUT', 'many.nettrace'), manyMethodsRecording());
}

async function writing() {
  const loop = join(root, 'bench/write/native/loop.c');
  for (const { folder, out } of builds) {
    runOk('cc', ['-O2', '-fno-omit-frame-pointer', '-I', join(root, 'include'), loop, join(folder, 'libtracepipe.a'), '-pthread', '-o', `${out}.loop`]);
  }
  /** @param {number} stacks @param {number} events @returns {Command} */
  const write = (stacks, events) => ({ out }) => [
    'env', 'TRACEPIPE_EnableEventPipe=1', 'TRACEPIPE_EventPipeConfig=Bench:0xff:5', `TRACEPIPE_EventPipeEnableStackwalk=${stacks}`,
    `TRACEPIPE_EventPipeOutputPath=${out}`, ...ONE_CORE, `${out}.loop`, '1', `${events}`,
  ];
  await compare('the library, 4 million events', 20, write(0, 4e6));
  await compare('the library, 1 million events with stacks', 20, write(1, 1e6));
}

const parts = { reading, recording, heap, mibc, perf, writing };
const chosen = process.env.PARTS?.split(' ') ?? Object.keys(parts);
for (const [name, part] of Object.entries(parts)) if (chosen.includes(name)) await part();
printTable(rows);
