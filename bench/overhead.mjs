// What recording costs the target: two busy threads, and a program that is all start-up.
// needs: build dotnet stock-tools perf perf-events
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { binary, project, runOk, scratch, stock } from '../tests/support/tool.mjs';
import { measureOnce, median, printTable } from './support/measure.mjs';

/** @typedef {import('./support/measure.mjs').Cost} Cost */

const ROUNDS = 15;
const folder = scratch();
const output = ['-o', join(folder, 'out.nettrace'), '--show-child-io'];

/** What goes before the command. @type {Record<string, string[]>} */
const RECORDERS = {
  nothing: [],
  'tracepipe collect': [binary, 'collect', ...output, '--'],
  'dotnet-trace collect': [stock('dotnet-trace'), 'collect', ...output, '--'],
  // The same interrupts, and nothing asked of the runtime.
  'perf record': ['perf', 'record', '-q', '-g', '-e', 'cpu-clock', '-F', '499', '-o', join(folder, 'perf.data'), '--'],
};

/** Runs the recorders in turn, so that a change in the machine's load hits all alike. @param {string[]} command */
function costs(command) {
  const round = () =>
    Object.values(RECORDERS).map((prefix) => {
      const [program, ...args] = [...prefix, ...command];
      return measureOnce(program, args);
    });
  return Array.from({ length: ROUNDS }, round);
}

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

/** The SDK's C# compiler, on a small program. */
function compilerCommand() {
  /** @param {string} option @param {RegExp} pattern */
  const newest = (option, pattern) => {
    const [, version, parent] = [...runOk('dotnet', [option]).stdout.matchAll(pattern)].at(-1) ?? [];
    return join(parent, version);
  };
  const sdk = newest('--list-sdks', /^(\S+) \[(.*)\]$/gm);
  const runtime = newest('--list-runtimes', /^Microsoft\.NETCore\.App (\S+) \[(.*)\]$/gm);
  const references = readdirSync(runtime).filter((name) => /^System\.(Private\.CoreLib|Runtime|Console|Linq|Collections)\.dll$/.test(name));
  const source = join(folder, 'hello.cs');
  writeFileSync(source, 'using System.Linq;\nSystem.Console.WriteLine(args.Where(word => word.Length > 1).Count());\n');
  return ['dotnet', join(sdk, 'Roslyn/bincore/csc.dll'), '-nologo', `-out:${join(folder, 'hello.dll')}`, source,
    ...references.map((name) => `-r:${join(runtime, name)}`)];
}

const busy = costs(['dotnet', join(project('tests/sampler/managed'), 'managed.dll'), 'fixed', '40000']);
const compiler = costs(compilerCommand());
/** @param {number} index */
const printed = (index) => (/** @type {Cost} */ cost) => Number(/took (\S+) (\S+)/.exec(cost.stdout)?.[index]);

printTable([
  [`Median of ${ROUNDS} (range)`, ...Object.keys(RECORDERS)],
  compare('Two busy threads: their wall time', busy, printed(1)),
  compare("Two busy threads: their process's CPU time meanwhile", busy, printed(2)),
  compare('C# compiler: CPU time, with the recorder', compiler, (cost) => cost.cpuSeconds),
  compare('C# compiler: wall time, with the recorder', compiler, (cost) => cost.wallSeconds),
]);
