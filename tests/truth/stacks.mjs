// A trace's stacks with their lines, as the user is shown them: read from the viewer's page.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { tracepipe } from '../support/tool.mjs';

/**
 * @typedef {{name: string, module: string, managed: boolean, line: number, lastLine: number}} Frame
 * @typedef {{frames: Frame[], count: number}} Stack Its frames are outermost first.
 */

/** The CPU samples of a trace. @param {string} trace @returns {Stack[]} */
export function stacksOf(trace) {
  tracepipe(['view', trace, '-o', `${trace}.html`]);
  const [, packed] = /<script id="data"[^>]*>([^<]*)/.exec(readFileSync(`${trace}.html`, 'utf8')) ?? [];
  const { functions, frames, stacks, samples } = JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString()).profiles[0];
  /** @param {number} index @returns {Frame} */
  const frameAt = (index) => ({
    name: functions.name[frames.function[index]],
    module: functions.module[frames.function[index]],
    managed: Boolean(functions.managed[frames.function[index]]),
    line: frames.line[index],
    lastLine: frames.last_line?.[index] || frames.line[index],
  });
  /** @type {Map<number, number>} */
  const counts = new Map();
  samples.stack.forEach((/** @type {number} */ stack, /** @type {number} */ row) => counts.set(stack, (counts.get(stack) ?? 0) + samples.count[row]));
  return [...counts].map(([stack, count]) => {
    const path = [];
    for (let at = stack; at !== 0; at = stacks.parent[at]) path.unshift(frameAt(stacks.frame[at]));
    return { frames: path, count };
  });
}

/** Whether a stack says that it lacks callers. @param {{frames: {name: string}[]}} stack */
export const isIncomplete = ({ frames }) => frames.some(({ name }) => /^\[(cut stack|broken stack|missing caller)\]$/.test(name));

/** The share of the samples whose stack passes. @param {Stack[]} stacks @param {(stack: Stack) => unknown} passes */
export function shareOf(stacks, passes) {
  const total = (/** @type {Stack[]} */ list) => list.reduce((sum, { count }) => sum + count, 0);
  return total(stacks.filter(passes)) / total(stacks);
}

/** Whether the time is in the runtime, with no word of what that does. @param {Stack} stack */
export const isBareRuntime = ({ frames }) => /^\[(libcoreclr\.so|libclrjit\.so|\.NET runtime)\]$/.test(frames.at(-1)?.name ?? '');
