// Names of the module's functions, from the section that --profiling-funcs keeps. These functions lie in
// the program's scope, so that emcc can drop them from a program without hooks.
/* global tracepipeHost, wasmTable */

/**
 * By function index. The browser does not check this section, so a damaged one only ends the list.
 * @param {WebAssembly.Module | undefined} module @returns {Map<number, Uint8Array>}
 */
function tracepipeReadNames(module) {
  const FUNCTION_NAMES = 1;
  const bytes = new Uint8Array((module && WebAssembly.Module.customSections(module, 'name')[0]) ?? []);
  const found = new Map();
  let at = 0;
  const number = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
  while (at < bytes.length && bytes[at++] !== FUNCTION_NAMES) {
    const size = number();
    at += size;
  }
  number(); // the subsection's size
  for (let count = number(); count > 0 && at < bytes.length; count--) {
    const index = number();
    const size = number();
    found.set(index, bytes.subarray(at, (at += size)));
  }
  return found;
}

/** The name of one of the module's own functions, or ''. @param {Function | null} code */
export function tracepipeNameOf(code) {
  const { loader } = tracepipeHost;
  loader.names ??= tracepipeReadNames(loader.module);
  // Such a function's `name` is its index. Binaryen writes a byte such as "(" as \28.
  const escaped = new TextDecoder().decode(loader.names.get(parseInt(code?.name ?? '')));
  if (/^__(original_main|main_argc_argv)$/.test(escaped)) return 'main';
  return escaped.replace(/\\([0-7][0-9a-f])/g, (_, byte) => String.fromCharCode(parseInt(byte, 16)));
}

/** @param {number} slot a function pointer */
export function tracepipeNameAt(slot) {
  return tracepipeNameOf(slot < wasmTable.length ? wasmTable.get(slot) : null);
}
