// Recording, and reading the result.
import { join } from 'node:path';
import { scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';

const folder = scratch();
let recordings = 0;

export const newTrace = () => join(folder, `${recordings++}.nettrace`);

/** Runs `collect`, and returns the trace. @param {string[]} args @param {import('../support/tool.mjs').RunOptions} [options] */
export function record(args, options) {
  const file = newTrace();
  tracepipe(['collect', '-o', file, ...args], options);
  return file;
}

/** `report top`, with a row lookup that gives zeros for a function without samples. @param {string} file */
export function top(file) {
  const report = tracepipeJson(['report', file, 'top', '-n', '100000']);
  const row = (/** @type {string} */ name) =>
    report.rows.find((/** @type {any} */ each) => each.function === name) ?? { self: 0, total: 0 };
  /** The part of two functions' time that is the first's. */
  const split = (/** @type {string} */ a, /** @type {string} */ b) => row(a).total / (row(a).total + row(b).total);
  return { ...report, row, split };
}
