// tracepipe.startProfiler(), and what feeds it: hooks, a runtime's phases, start-up and crossings.
/* global tracepipeHost, tracepipeNameAt, tracepipeNameOf, _tp_devtools_observe, _tp_devtools_describe */
import { describeCompiled } from './filter.js';
import { Profiler } from './profiler.js';

/** As in tp_os_phase. */
const PHASE_GC = 0;
/** The library's own calls, and those that Emscripten makes to keep its books. */
const PLUMBING = /^_*(tp_|emscripten_(stack|tempret|asm_const_async)|stack[A-Z]|setThrew|dynCall_|asyncify_|wasm_call_ctors)/;

const { api, config, loader } = tracepipeHost;
const loadStart = performance.now();

/** @type {Profiler | undefined} */
let profiler;
let hasStarted = false;
let initializeStart = 0;
/** When each phase that is under way began; type loads nest. @type {number[][]} */
const phaseStarts = [[], []];
/** The answer of tp_devtools_describe. @type {import('./filter.js').Description} */
let description;

/** @param {number} address */
function describe(address) {
  description = { label: `0x${address.toString(16)}`, namespace: '', module: '' };
  _tp_devtools_describe(address);
  return description;
}

/** @param {Profiler | undefined} chosen */
function choose(chosen) {
  profiler = chosen;
  for (const starts of phaseStarts) starts.length = 0;
  if (hasStarted) _tp_devtools_observe(chosen !== undefined);
}

api.stopProfiler = () => profiler?.stop();
api.startProfiler = (options = {}) => {
  const next = new Profiler(options, describe, () => choose(undefined));
  api.stopProfiler();
  choose(next);
};

/** @param {string} label @param {number} start */
function reportStartup(label, start) {
  const end = performance.now();
  if (profiler?.options.startup) profiler.report(label, start, end);
  return end;
}

/** @param {import('../loader.js').Callable} callee @param {string} direction @param {() => string} name */
function timed(callee, direction, name) {
  /** Empty for a call that is never shown. @type {string | undefined} */
  let label;
  return (/** @type {unknown[]} */ ...args) => {
    if (!profiler?.options.interop) return callee(...args);
    label ??= PLUMBING.test(name()) ? '' : `${direction}: ${name()}`;
    return label ? profiler.cross(label, () => callee(...args)) : callee(...args);
  };
}

/** @param {import('../loader.js').Callable} imported @param {string} name */
loader.wrapImport = (imported, name) =>
  PLUMBING.test(name) ? imported : timed(imported, 'Wasm to JS', () => name.replace(/^_/, ''));

/** @param {WebAssembly.Exports} exports */
loader.wrapExports = (exports) => Object.fromEntries(Object.entries(exports).map(([key, value]) => [
  key,
  typeof value === 'function' && !PLUMBING.test(key)
    ? timed(/** @type {import('../loader.js').Callable} */ (value), 'JS to Wasm', () => tracepipeNameOf(value) || key)
    : value,
]));

/** @param {() => unknown} main */
loader.runMain = (main) => {
  const start = reportStartup('Start-up: initialize', initializeStart);
  try {
    return main();
  } finally {
    reportStartup('Start-up: main', start);
  }
};

tracepipeHost.onStart = () => {
  hasStarted = true;
  initializeStart = reportStartup('Start-up: load', loadStart);
  choose(profiler);
};

try {
  if (config.profiler) api.startProfiler(config.profiler);
} catch (error) {
  console.error(error); // a faulty configuration must not stop the program
}

export const library = {
  entered: (/** @type {number} */ address, /** @type {number} */ depth) => profiler?.entered(address, depth),
  left: (/** @type {number} */ depth) => profiler?.left(depth),
  sleepChanged: (/** @type {number} */ isAsleep) => profiler?.sleepChanged(Boolean(isAsleep)),
  phaseBegan: (/** @type {number} */ phase) => phaseStarts[phase].push(performance.now()),
  /** @param {number} phase @param {string} name */
  phaseEnded(phase, name) {
    const start = phaseStarts[phase].pop();
    if (start === undefined || !profiler?.options[phase === PHASE_GC ? 'gc' : 'typeLoads']) return;
    profiler.report(phase === PHASE_GC ? 'GC' : `Load ${name}`, start, performance.now());
  },
  /** @param {number} slot */
  describeSlot(slot) {
    description = describeCompiled(tracepipeNameAt(slot) || `function ${slot}`, loader.name);
  },
  /** @param {string} name @param {string} namespace @param {string} module */
  describeMethod(name, namespace, module) {
    description = { label: namespace ? `${namespace}.${name}` : name, namespace, module };
  },
};
