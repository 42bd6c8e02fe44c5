// Measuring whole commands, for the benchmarks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runOk, scratch } from '../../tests/support/tool.mjs';

/** @typedef {{cpuSeconds: number, wallSeconds: number, peakMiB: number, stdout: string}} Cost */

const TIMEOUT_MS = 30 * 60 * 1000;
// Bash times in milliseconds, where GNU time has only hundredths; that one gives the peak memory.
const TIMED = 'TIMEFORMAT="%3U %3S %3R"; { time /usr/bin/time -f %M -o "$0/peak" "$@" 2>&3; } 3>&2 2>"$0/times"';

/** @param {number[]} values */
export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * What one run of a command costs, with the children that it waits for.
 * @param {string} command @param {string[]} args
 * @param {import('../../tests/support/tool.mjs').RunOptions} options
 * @returns {Cost}
 */
export function measureOnce(command, args, options = {}) {
  const folder = scratch();
  const { stdout } = runOk('bash', ['-c', TIMED, folder, command, ...args], { timeout: TIMEOUT_MS, ...options });
  const read = (/** @type {string} */ name) => readFileSync(join(folder, name), 'utf8').replaceAll(',', '.');
  const [user, system, wallSeconds] = read('times').split(' ').map(Number);
  return { cpuSeconds: user + system, wallSeconds, peakMiB: Number(read('peak')) / 1024, stdout };
}

/**
 * The medians of several runs.
 * @param {string} command @param {string[]} args @param {number} runs
 * @param {import('../../tests/support/tool.mjs').RunOptions} options
 * @returns {Cost}
 */
export function measure(command, args, runs = 5, options = {}) {
  const costs = Array.from({ length: runs }, () => measureOnce(command, args, options));
  return {
    cpuSeconds: median(costs.map((cost) => cost.cpuSeconds)),
    wallSeconds: median(costs.map((cost) => cost.wallSeconds)),
    peakMiB: median(costs.map((cost) => cost.peakMiB)),
    stdout: costs[0].stdout,
  };
}

/** Prints a Markdown table, ready for docs/. The first row is the headings. @param {(string | number)[][]} rows */
export function printTable([headings, ...rows]) {
  const show = (/** @type {string | number} */ cell) => (typeof cell === 'number' ? Number(cell.toPrecision(3)) : cell);
  for (const row of [headings, headings.map(() => '---'), ...rows]) console.log(`| ${row.map(show).join(' | ')} |`);
  console.log();
}
