// Charges each sample to the innermost frame of the user's own code, as --mine does.
import { isMarker } from "./palette.js";

const NOT_MY_CODE = "[not my code]";

/**
 * Adds a function just before the labels, and a frame of it at the end.
 * @param {import("./types.js").ProfileData} data @param {string} name
 * @returns {import("./types.js").ProfileData}
 */
function withFunction(data, name) {
  const { functions, frames, first_label } = data;
  /** @template T @param {T[]} column @param {T} value */
  const insert = (column, value) => column.toSpliced(first_label, 0, value);
  return {
    ...data,
    first_label: first_label + 1,
    functions: {
      name: insert(functions.name, name),
      module: insert(functions.module, ""),
      symbols: insert(functions.symbols, ""),
      managed: insert(functions.managed, 0),
      mine: insert(functions.mine, 0),
      unnamed: insert(functions.unnamed, 0),
    },
    frames: {
      function: [...frames.function.map((fn) => (fn < first_label ? fn : fn + 1)), first_label],
      file: [...frames.file, 0],
      line: [...frames.line, 0],
      last_line: [...frames.last_line, 0],
    },
  };
}

/**
 * Keeps the user's own frames, the markers above them, and the labels.
 * @param {import("./profile.js").Profile} profile
 * @returns {import("./types.js").ProfileData | null} Null if all of the code is the user's, or none.
 */
export function myCodeStacks(profile) {
  const { data, parent, functionOf } = profile;
  const { mine } = data.functions;
  /** @param {number} fn */
  const isOthers = (fn) => fn >= 0 && !mine[fn] && !isMarker(data, fn) && !profile.isLabel(fn);
  if (!functionOf.some((fn) => mine[fn]) || !functionOf.some(isOthers)) return null;

  const widened = withFunction(data, NOT_MY_CODE);
  const stacks = { parent: [0], frame: [0] };
  /** @param {number} above @param {number} frame */
  const addStack = (above, frame) => (stacks.frame.push(frame), stacks.parent.push(above) - 1);
  const kept = new Int32Array(parent.length);
  const charged = new Int32Array(parent.length).fill(addStack(0, data.frames.function.length));
  for (let stack = 1; stack < parent.length; stack++) {
    const [fn, above, frame] = [functionOf[stack], parent[stack], data.stacks.frame[stack]];
    if (profile.isLabel(fn)) {
      charged[stack] = addStack(charged[above], frame);
      continue;
    }
    kept[stack] = isOthers(fn) ? kept[above] : addStack(kept[above], frame);
    charged[stack] = mine[fn] ? kept[stack] : charged[above];
  }
  return { ...widened, stacks, samples: { ...data.samples, stack: data.samples.stack.map((stack) => charged[stack]) } };
}
