// Builds and records a generated program, and judges each sampled stack by the truth about it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { compilerCommand, runtimeFolder } from '../support/sdk.mjs';
import { cache, runOk, scratch, tracepipe } from '../support/tool.mjs';
import { generate } from './generate.mjs';
import { isBareRuntime, isIncomplete, shareOf, stacksOf } from './stacks.mjs';

/** @typedef {import('./generate.mjs').Program} Program @typedef {import('./stacks.mjs').Frame} Frame */

export const HOSTS = { 8: join(cache, 'dotnet8/lib/dotnet/dotnet'), 10: 'dotnet' };

const REFERENCES = /^System\.(Private\.CoreLib|Runtime|Threading|Console|Linq\.Expressions|Security\.Cryptography|Diagnostics\.Process|ComponentModel\.Primitives)\.dll$/;

/** How the code is compiled. @type {Record<string, {precompiled?: boolean, env: Record<string, string>}>} */
export const MODES = {
  tiered: { env: {} },
  optimised: { env: { DOTNET_TieredCompilation: '0' } },
  // Without tiering, precompiled code is never replaced.
  ReadyToRun: { precompiled: true, env: { DOTNET_TieredCompilation: '0' } },
};

/** Compiles a source file into `folder`, for the runtime of `host`. @param {string} source @param {string} folder */
export function compile(source, folder, host = 'dotnet') {
  const runtime = runtimeFolder(host);
  const [plain, precompiled] = ['.', 'r2r'].map((name) => join(folder, name, `${basename(source, '.cs')}.dll`));
  const settings = JSON.stringify({ runtimeOptions: { framework: { name: 'Microsoft.NETCore.App', version: basename(runtime) } } });
  mkdirSync(join(folder, 'r2r'), { recursive: true });
  for (const app of [plain, precompiled]) writeFileSync(app.replace(/dll$/, 'runtimeconfig.json'), settings);
  const [command, ...args] = compilerCommand(['-optimize', '-unsafe', '-debug:embedded', `-out:${plain}`, source], REFERENCES, runtime);
  runOk(command, args);
  const precompile = (/** @type {string[]} */ ...options) => {
    runOk(join(cache, 'aot-compilers/crossgen2/crossgen2'), [plain, ...options, '-O', '-o', precompiled, '-r', join(runtime, '*.dll')]);
    return precompiled;
  };
  return { host, folder, plain, precompile };
}

/** Compiles the program of a seed. @param {number} seed */
export function build(seed, host = 'dotnet', folder = scratch()) {
  const program = generate(seed);
  writeFileSync(join(folder, 'truth.cs'), program.source);
  return { program, ...compile(join(folder, 'truth.cs'), folder, host) };
}

/** Returns the trace of so many seconds of CPU time. @param {ReturnType<build>} built @param {string} mode */
export function record(built, mode, seconds = 2, options = ['--rate', '1999']) {
  const { precompiled, env } = MODES[mode];
  const trace = join(built.folder, `${mode}.nettrace`);
  tracepipe(['collect', '-o', trace, ...options, '--', built.host, precompiled ? built.precompile() : built.plain, String(seconds)], { env });
  return trace;
}

/** The generated method that a frame is in, if any. @param {Frame} frame */
const methodOf = ({ name }) => /^Truth\.P\b.*?\b(M\d+|Drive|Main)\b/.exec(name)?.[1];

/** The kind of line that must have led to these frames, where they tell. @param {Frame[]} callees */
function workOf(callees) {
  const first = callees.find(({ name }) => !/IL_STUB|stub\]|^Truth\.Native\.(malloc|free|qsort)/.test(name))?.name ?? '';
  if (/^(__libc_|c)?(malloc|free)$/.test(first)) return 'malloc';
  if (/^qsort/.test(first)) return 'sort';
  if (/Monitor[._]/.test(first)) return 'lock';
  return first === '[allocation]' ? 'allocate' : undefined;
}

/**
 * The generated methods of a stack, each with the frames between it and the next. An async method's
 * frames count as one, and so do a catch block and the method that threw.
 * @param {Program} program @param {Frame[]} frames
 */
function stepsOf(program, frames) {
  /** @type {{name: string, frame: Frame, callees: Frame[]}[]} */
  const steps = [];
  for (const frame of frames) {
    const name = methodOf(frame);
    const last = steps.at(-1);
    if (!name) last?.callees.push(frame);
    else if (last?.name === name && (last.callees.length > 0 || program.methods.get(name)?.kind === 'async')) Object.assign(last, { frame, callees: [] });
    else steps.push({ name, frame, callees: [] });
  }
  return steps;
}

/**
 * What is wrong with a stack's callers and with its lines, and whether one of those is a range.
 * @param {Program} program @param {import('./stacks.mjs').Stack} stack
 */
function judgeStack(program, stack) {
  const steps = stepsOf(program, stack.frames);
  const verdict = { callers: isIncomplete(stack) ? 'incomplete' : '', line: '', isRange: false };
  if (steps.length > 0 && steps[0].name !== 'Main' && program.methods.get(steps[0].name)?.kind !== 'async') {
    verdict.callers ||= `${steps[0].name} has no caller`;
  }
  steps.forEach(({ name, frame, callees }, depth) => {
    const method = program.methods.get(name);
    if (!method) throw new Error(`${frame.name} is not in the program`);
    const callee = steps[depth + 1]?.name;
    // An async method also allocates its task and takes locks, on no line of its own.
    const work = callee || method.kind === 'async' ? undefined : workOf(callees);
    const sites = method.sites.filter((site) => callee ? site.callee === callee
      : site.kind.includes(work ?? '') || (work === 'allocate' && site.kind === 'throw'));
    const what = callee ?? work;
    if (what && sites.length === 0) verdict.callers ||= `${name} does not lead to ${what}`;
    const isRight = what ? sites.length === 0 || sites.some(({ line }) => line >= frame.line && line <= frame.lastLine)
      : frame.line === 0 || (frame.line >= method.firstLine && frame.lastLine <= method.lastLine);
    if (!isRight) verdict.line ||= `${name} leads to ${what ?? 'itself'} on line ${sites.map(({ line }) => line)}, not ${frame.line}-${frame.lastLine}`;
    verdict.isRange ||= frame.lastLine > frame.line;
  });
  return { ...stack, ...verdict, isGenerated: steps.length > 0 };
}

/**
 * Shares of all samples: `whole` have every caller; `wrongLine` and `range` have such a line in any
 * frame. `faults` lists the commonest of both kinds.
 * @param {Program} program @param {string} trace
 */
export function judge(program, trace) {
  const judged = stacksOf(trace).map((stack) => judgeStack(program, stack));
  const share = (/** @type {(stack: any) => unknown} */ passes) => shareOf(judged, passes);
  /** @param {'callers' | 'line'} key */
  const commonest = (key) => [...new Set(judged.map((stack) => stack[key]).filter(Boolean))]
    .map((fault) => ({ fault, share: share((stack) => stack[key] === fault), example: judged.find((stack) => stack[key] === fault) }))
    .sort((a, b) => b.share - a.share).slice(0, 8)
    .map((each) => `${(100 * each.share).toFixed(2)}% ${each.fault}: ${each.example?.frames.slice(-7).map(({ name }) => name).join(' > ')}`).join('\n');
  return {
    samples: judged.reduce((sum, { count }) => sum + count, 0),
    generated: share((stack) => stack.isGenerated),
    whole: share((stack) => !stack.callers),
    wrongLine: share((stack) => stack.line),
    range: share((stack) => stack.isRange),
    bareRuntime: share(isBareRuntime),
    faults: { callers: commonest('callers'), lines: commonest('line') },
  };
}
