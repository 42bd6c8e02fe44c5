// The profiler's options, and which functions they choose.

/** @typedef {import('../tracepipe.js').ProfilerOptions} Options */
/** @typedef {{label: string, namespace: string, module: string}} Description */
/** What to do on meeting a function. @typedef {{label: string, isShown: boolean, starts: boolean, stops: boolean}} Rule */

/** @type {Required<Options>} */
const DEFAULTS = {
  include: [], exclude: [], namespaces: [], modules: [],
  maxDepth: Infinity, minDurationMs: 0, startAfterMs: 0, stopAfterMs: Infinity, startFunction: '', stopFunction: '',
  startup: true, interop: false, gc: true, typeLoads: true, output: 'auto',
};

/** @param {Options} options @returns {Required<Options>} */
export function withDefaults(options) {
  const known = /** @type {Record<string, any>} */ ({ ...DEFAULTS });
  for (const [key, value] of Object.entries(options)) {
    if (!(key in known)) {
      throw new TypeError(`tracepipe: no profiler option is called ${key}; there are ${Object.keys(known).join(', ')}`);
    }
    if (value === undefined) continue;
    if (value?.constructor.name !== known[key].constructor.name) {
      throw new TypeError(`tracepipe: the profiler's ${key} must be of type ${known[key].constructor.name}`);
    }
    known[key] = value;
  }
  return /** @type {Required<Options>} */ (known);
}

/** Patterns match whole texts, and * is any text. @param {string[]} patterns @param {string} suffix a regular expression */
function matcher(patterns, suffix = '') {
  const sources = patterns.map((pattern) => pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*'));
  const expression = new RegExp(`^(${sources.join('|')})${suffix}$`);
  return (/** @type {string} */ text) => patterns.length > 0 && expression.test(text);
}

/** A C or C++ function. @param {string} label @param {string} module @returns {Description} */
export function describeCompiled(label, module) {
  let bare = label.replaceAll('(anonymous namespace)::', '').replace(/\boperator\b.*/, '');
  for (let before = ''; bare !== before; bare = bare.replace(/<[^<>]*>/g, '')) before = bare;
  // What is left before the arguments may begin with a return type.
  const namespace = /([\w:]+)::[^:]*$/.exec(bare.replace(/\(.*/, ''))?.[1] ?? '';
  return { label, namespace, module };
}

/** @param {Required<Options>} options @returns {(description: Description) => Rule} */
export function ruleMaker({ include, exclude, namespaces, modules, startFunction, stopFunction }) {
  const named = (/** @type {string[]} */ patterns) => matcher(patterns.filter(Boolean), '(\\(.*)?');
  const [isIncluded, isExcluded, starts, stops] = [include, exclude, [startFunction], [stopFunction]].map(named);
  const isInNamespace = matcher(namespaces, '((::|\\.).*)?');
  const isInModule = matcher(modules);
  return ({ label, namespace, module }) => ({
    label,
    isShown: (include.length === 0 || isIncluded(label)) && !isExcluded(label) &&
      (namespaces.length === 0 || isInNamespace(namespace)) &&
      (modules.length === 0 || isInModule(module) || isInModule(module.replace(/.*\//, ''))),
    starts: starts(label),
    stops: stops(label),
  });
}
