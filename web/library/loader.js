// Steps into Emscripten's start-up, which offers neither the compiled module nor a way to put off
// main() once the runtime is up. This runs before any of it, in the scope of the program's script.
/* global instantiateAsync: writable, callMain: writable, _setThrew: writable, _tp_hook_depth, _tp_hook_unwind */
/* global Asyncify, _tp_page_suspend, _tp_page_resume */

/** @typedef {(...args: any[]) => any} Callable */

/** What the rest of the library, and the DevTools profiler, replace to take part. */
export const loader = {
  /** The module's file name. */
  name: 'module.wasm',
  /** @type {WebAssembly.Module | undefined} */
  module: undefined,
  /** Its functions' names, once they have been read. @type {Map<number, Uint8Array> | undefined} */
  names: undefined,
  /** Known once the module has started. */
  hasHooks: false,
  /** @type {(imported: Callable, name: string) => Callable} */
  wrapImport: (imported) => imported,
  /** @type {(exports: WebAssembly.Exports) => WebAssembly.Exports} */
  wrapExports: (exports) => exports,
  /** @type {(main: () => unknown) => unknown} */
  runMain: (main) => main(),
  /** @type {(run: () => unknown) => unknown} */
  holdMain: (run) => run(),
};

let hasCaught = false;

/**
 * A longjmp or an exception skips the leave hooks. Without -fwasm-exceptions it is caught by the
 * import that made the call, so the frames that it skipped can be closed there and then.
 * @param {Callable} invoke @returns {Callable}
 */
const closingSkippedFrames = (invoke) => (...args) => {
  if (!loader.hasHooks) return invoke(...args);
  const depth = _tp_hook_depth();
  const result = invoke(...args);
  if (hasCaught) _tp_hook_unwind(depth);
  hasCaught = false;
  return result;
};

/** Needs the module's exports. */
export function noticeCatches() {
  if (typeof _setThrew !== 'function') return;
  const setThrew = _setThrew;
  /** @type {Callable} */
  const notice = (...args) => {
    setThrew(...args);
    _setThrew = notice; // Emscripten binds an export again on its first call
    hasCaught = true;
  };
  _setThrew = notice;
}

/** Has the hooks' stack outlast a sleep. Asyncify calls its handler before one, and again on waking. */
export function noticeSleeps() {
  if (!loader.hasHooks || typeof Asyncify !== 'object' || !Asyncify.State) return;
  const { handleSleep, State } = Asyncify;
  Asyncify.handleSleep = (begin) => {
    const isWaking = Asyncify.state === State.Rewinding;
    if (!isWaking) _tp_page_suspend();
    const result = handleSleep(begin);
    if (isWaking) _tp_page_resume();
    return result;
  };
}

/** @param {Record<string, Record<string, any>>} imports */
function wrapImports(imports) {
  for (const group of new Set(Object.values(imports))) {
    for (const [key, value] of Object.entries(group)) {
      if (typeof value !== 'function') continue;
      // A key may be minified, but not in a build whose assertions have wrapped its function.
      const name = value.name || key;
      group[key] = name.startsWith('invoke_') ? closingSkippedFrames(value) : loader.wrapImport(value, name);
    }
  }
}

/** @param {WebAssembly.WebAssemblyInstantiatedSource} result */
function takeInstance({ module, instance }) {
  loader.module = module;
  return { module, instance: { exports: loader.wrapExports(instance.exports) } };
}

if (typeof instantiateAsync === 'function') {
  const instantiate = instantiateAsync;
  instantiateAsync = (binary, file, imports, callback) => {
    loader.name = /^(?!data:)[^?#]*?([^/?#]+)([?#]|$)/.exec(file)?.[1] ?? loader.name;
    wrapImports(imports);
    // Emscripten 3 takes a callback, and 4 a promise.
    return callback
      ? instantiate(binary, file, imports, (result) => callback(takeInstance(result)))
      : instantiate(binary, file, imports).then(takeInstance);
  };
}

if (typeof callMain === 'function') {
  const main = callMain;
  callMain = (...args) => loader.holdMain(() => loader.runMain(() => main(...args)));
}
