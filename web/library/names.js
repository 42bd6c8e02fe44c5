// Names of the module's functions, from the section that --profiling-funcs keeps.
/* global wasmTable */
import { loader } from './loader.js';

const FUNCTION_NAMES = 1;

/** By function index. @type {Map<number, Uint8Array> | undefined} */
let functionNames;

/** The browser does not check this section, so a damaged one only ends the list. @param {Uint8Array} bytes */
function readNames(bytes) {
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
export function nameOf(code) {
  if (!functionNames) {
    const [section] = loader.module ? WebAssembly.Module.customSections(loader.module, 'name') : [];
    functionNames = readNames(new Uint8Array(section ?? 0));
  }
  // Such a function's `name` is its index. Binaryen writes a byte such as "(" as \28.
  const escaped = new TextDecoder().decode(functionNames.get(parseInt(code?.name ?? '')));
  if (/^__(original_main|main_argc_argv)$/.test(escaped)) return 'main';
  return escaped.replace(/\\([0-7][0-9a-f])/g, (_, byte) => String.fromCharCode(parseInt(byte, 16)));
}

/** @param {number} slot a function pointer */
export const functionName = (slot) => nameOf(slot < wasmTable.length ? wasmTable.get(slot) : null);
