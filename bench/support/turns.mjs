// Compares programs on a machine whose speed changes from one second to the next. All are started at once, and
// then take short turns, so that each meets the same changes. While one has its turn, the others are stopped.
import { readdirSync, readFileSync } from 'node:fs';
import { sum } from '../../tests/support/tool.mjs';

/**
 * @template Result
 * @typedef {{pids: number[], turn: () => Promise<Result>}} Contender
 */

/** A process and its descendants. @param {number} pid @returns {number[]} */
export function processTree(pid) {
  const parents = readdirSync('/proc').filter((name) => /^\d+$/.test(name)).map((name) => [Number(name), parentOf(name)]);
  const tree = [pid];
  for (const member of tree) tree.push(...parents.filter(([, parent]) => parent === member).map(([child]) => child));
  return tree;
}

/** @param {string} pid */
function parentOf(pid) {
  try {
    return Number(/PPid:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  } catch {
    return 0; // it has ended
  }
}

/** @param {{pids: number[]}} contender @param {NodeJS.Signals} name */
function signal({ pids }, name) {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // A browser's helpers come and go.
    }
  }
}

/**
 * Returns each contender's results, and leaves all of them running.
 * @template Result @param {Contender<Result>[]} contenders @param {number} turns
 */
export async function takeTurns(contenders, turns) {
  /** @type {Result[][]} */
  const results = contenders.map(() => []);
  const order = [...contenders.keys()];
  for (const contender of contenders) signal(contender, 'SIGSTOP');
  for (let turn = 0; turn < turns; turn++) {
    for (const index of order) {
      signal(contenders[index], 'SIGCONT');
      results[index].push(await contenders[index].turn());
      signal(contenders[index], 'SIGSTOP');
    }
    order.reverse();
  }
  for (const contender of contenders) signal(contender, 'SIGCONT');
  return results;
}

/** The mean of several rounds' ratios, as a change with its standard error. @param {number[]} ratios */
export function showChange(ratios) {
  const mean = sum(ratios) / ratios.length;
  const variance = sum(ratios.map((ratio) => (ratio - mean) ** 2)) / (ratios.length - 1);
  const error = ratios.length > 1 ? ` ± ${(100 * Math.sqrt(variance / ratios.length)).toFixed(1)}` : '';
  return `${(100 * (mean - 1)).toFixed(1)}%${error}`;
}
