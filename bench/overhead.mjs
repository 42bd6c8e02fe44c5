// What recording costs the target: two busy threads, and a program that is all start-up.
// ROUNDS changes the number of runs.
// needs: build dotnet stock-tools perf perf-events
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { binary, project, scratch, stock } from '../tests/support/tool.mjs';
import { measureOnce, median, printTable } from './support/measure.mjs';
import { busyThreads, compilerStartUp } from './support/programs.mjs';

/** @typedef {import('./support/measure.mjs').Cost & {ownSeconds: number, bytes: number}} Cost */

const ROUNDS = Number(process.env.ROUNDS ?? 15);
const folder = scratch();
const trace = join(folder, 'out.nettrace');
const collect = ['collect', '-o', trace, '--show-child-io', '--'];
const ownCpu = join(project('bench/own-cpu'), 'own-cpu');

/** What goes before the command. @type {Record<string, string[]>} */
const RECORDERS = {
  nothing: [],
  'tracepipe collect': [binary, ...collect],
  'dotnet-trace collect': [stock('dotnet-trace'), ...collect],
  // The same interrupts, and nothing asked of the runtime. It leaves the unwinding for its report.
  'perf --call-graph dwarf': ['perf', 'record', '-q', '--call-graph', 'dwarf', '-e', 'cpu-clock', '-F', '499', '-o', trace, '--'],
};

/** Runs the recorders in turn, so that a change in the machine's load hits all alike. @param {string[]} command */
function costs(command) {
  const round = () =>
    Object.values(RECORDERS).map((prefix) => {
      const cost = measureOnce(ownCpu, [...prefix, ...command]);
      return { ...cost, ownSeconds: Number(/own (\S+)\n$/.exec(cost.stdout)?.[1]), bytes: prefix.length ? statSync(trace).size : 0 };
    });
  return Array.from({ length: ROUNDS }, round);
}

/**
 * For each recorder: the median of something that the plain run lacks.
 * @param {string} what @param {Cost[][]} rounds @param {(cost: Cost) => number} value @param {string} unit
 */
const medians = (what, rounds, value, unit) =>
  [what, ...Object.keys(RECORDERS).map((_, i) => (i === 0 ? '' : `${Math.round(median(rounds.map((round) => value(round[i]))))} ${unit}`))];

/**
 * For each recorder: the median, and the median and range of its excess over the same round's plain run.
 * @param {string} what @param {Cost[][]} rounds @param {(cost: Cost) => number} seconds
 */
function compare(what, rounds, seconds) {
  const percent = (/** @type {number} */ ratio) => `${ratio < 1 ? '' : '+'}${(100 * (ratio - 1)).toFixed(1)}%`;
  const cells = Object.keys(RECORDERS).map((_, i) => {
    const typical = `${median(rounds.map((round) => seconds(round[i]))).toFixed(2)} s`;
    const ratios = rounds.map((round) => seconds(round[i]) / seconds(round[0]));
    const range = `${percent(Math.min(...ratios))} to ${percent(Math.max(...ratios))}`;
    return i === 0 ? typical : `${percent(median(ratios))} (${range})`;
  });
  return [what, ...cells];
}

const busy = costs(busyThreads());
const compiler = costs(compilerStartUp());
/** @param {number} index */
const printed = (index) => (/** @type {Cost} */ cost) => Number(/took (\S+) (\S+)/.exec(cost.stdout)?.[index]);

printTable([
  [`Median of ${ROUNDS} (range)`, ...Object.keys(RECORDERS)],
  compare('Two busy threads: their wall time', busy, printed(1)),
  compare("Two busy threads: their process's CPU time meanwhile", busy, printed(2)),
  medians("Two busy threads: the recorder's own CPU time", busy, (cost) => 1000 * cost.ownSeconds, 'ms'),
  medians('Two busy threads: the file', busy, (cost) => cost.bytes / 1024, 'KiB'),
  compare('C# compiler: CPU time, with the recorder', compiler, (cost) => cost.cpuSeconds),
  compare('C# compiler: wall time, with the recorder', compiler, (cost) => cost.wallSeconds),
  medians("C# compiler: the recorder's own CPU time", compiler, (cost) => 1000 * cost.ownSeconds, 'ms'),
  medians('C# compiler: the file', compiler, (cost) => cost.bytes / 1024, 'KiB'),
]);
