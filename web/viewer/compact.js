// Shortens stacks for the flame graph, where a dozen frames of the runtime's host would push the
// program's own out of sight. The tables always use the whole stacks.
import { isMarker, isPlaceholder } from "./palette.js";

/**
 * Drops the native frames above the outermost managed one, but for markers, and merges repeats of an
 * unnamed frame.
 * @param {import("./profile.js").Profile} profile
 * @returns {import("./types.js").ProfileData | null} Null if that changes nothing.
 */
export function compactStacks({ data, parent, functionOf }) {
  const stacks = { parent: [0], frame: [0] };
  const unnamed = data.functions.name.map(isPlaceholder);
  const renumbered = new Int32Array(parent.length);
  const onlyNative = new Uint8Array(parent.length).fill(1);
  const lastMarker = new Int32Array(parent.length);
  let changed = false;
  for (let stack = 1; stack < parent.length; stack++) {
    const fn = functionOf[stack];
    const above = parent[stack];
    const managed = data.functions.managed[fn] === 1 && fn < data.first_label && !isMarker(data, fn);
    const hosted = managed && renumbered[above] !== lastMarker[above] && onlyNative[above] === 1;
    const repeated = unnamed[fn] && functionOf[above] === fn;
    onlyNative[stack] = onlyNative[above] & Number(!managed);
    changed ||= hosted || repeated;
    renumbered[stack] = repeated ? renumbered[above] : stacks.parent.length;
    lastMarker[stack] = isMarker(data, fn) ? renumbered[stack] : lastMarker[above];
    if (repeated) continue;
    stacks.parent.push(hosted ? lastMarker[above] : renumbered[above]);
    stacks.frame.push(data.stacks.frame[stack]);
  }
  if (!changed) return null;
  return { ...data, stacks, samples: { ...data.samples, stack: data.samples.stack.map((stack) => renumbered[stack]) } };
}
