// Reading a perf.data with stock perf.
import { isNative } from '../lines/support.mjs';
import { runOk, sum } from '../support/tool.mjs';

/** The rows of `perf report --sort KEY`, as shares by the rest of the row. */
export function perfReport(file, key, options) {
  const args = ['report', '-i', file, '--stdio', '--no-children', '-g', 'none', '--sort', key];
  const shares = new Map();
  for (const [, percent, rest] of runOk('perf', args, options).stdout.matchAll(/^ +([\d.]+)% +(.*?)[ -]*$/gm)) {
    shares.set(rest, (shares.get(rest) ?? 0) + percent / 100);
  }
  return shares;
}

/** Gives a row's share of the managed and the unknown code. */
function managedShares(file, key, options) {
  const whole = sum([...perfReport(file, 'dso', options)].filter(([module]) => !isNative(module)).map(([, share]) => share));
  const shares = perfReport(file, key, options);
  return (row) => (shares.get(row) ?? 0) / whole;
}

/** That share for a method. */
export const perfMethod = (file, name, options) => managedShares(file, 'symbol', options)(`[.] ${name}`);

/** Gives that share for each line of the example. */
export function perfLines(file, options) {
  const shareOf = managedShares(file, 'srcline', options);
  return (line) => shareOf(`Program.cs:${line}`);
}

export const perfAnnotate = (file, symbol, options) =>
  runOk('perf', ['annotate', '-i', file, '--stdio', '--symbol', symbol], options).stdout;

/** The multiplication in the example's loops, on either processor. */
export const MULTIPLY = /\d+\.\d+ +: +[0-9a-f]+: +(imul|mul|madd) /;
