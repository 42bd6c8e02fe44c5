// Reading a perf.data with stock perf.
import { runOk } from '../support/tool.mjs';

/** The rows of `perf report --sort KEY`, as shares by the rest of the row. */
export function perfReport(file, key, options) {
  const args = ['report', '-i', file, '--stdio', '--no-children', '-g', 'none', '--sort', key];
  const shares = new Map();
  for (const [, percent, rest] of runOk('perf', args, options).stdout.matchAll(/^ +([\d.]+)% +(.*?)[ -]*$/gm)) {
    shares.set(rest, (shares.get(rest) ?? 0) + percent / 100);
  }
  return shares;
}

/** Gives the share of each line of the example. */
export function perfLines(file, options) {
  const shares = perfReport(file, 'srcline', options);
  return (line) => shares.get(`Program.cs:${line}`) ?? 0;
}

export const perfAnnotate = (file, symbol, options) =>
  runOk('perf', ['annotate', '-i', file, '--stdio', '--symbol', symbol], options).stdout;

/** The multiplication in the example's loops, on either processor. */
export const MULTIPLY = /\d+\.\d+ +: +[0-9a-f]+: +(imul|mul|madd) /;
