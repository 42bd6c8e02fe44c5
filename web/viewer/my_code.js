// Charges each sample to the innermost frame of the user's own code, as --mine does.

/**
 * Drops the frames that the user's code called. A stack without any such code stays as it is.
 * @param {import("./profile.js").Profile} profile
 * @returns {import("./types.js").ProfileData | null} Null if that changes nothing.
 */
export function myCodeStacks(profile) {
  const { data, parent, functionOf } = profile;
  const { mine } = data.functions;
  if (!mine) return null;
  const stacks = { parent: [...parent], frame: [...data.stacks.frame] };
  const innermost = new Int32Array(parent.length);
  const charged = Int32Array.from(parent.keys());
  for (let stack = 1; stack < parent.length; stack++) {
    const isLabel = profile.isLabel(functionOf[stack]);
    innermost[stack] = mine[functionOf[stack]] && !isLabel ? stack : innermost[parent[stack]];
    if (isLabel) stacks.parent[stack] = charged[parent[stack]];
    else if (innermost[stack] !== 0) charged[stack] = innermost[stack];
  }
  if (charged.every((to, stack) => to === stack)) return null;
  return { ...data, stacks, samples: { ...data.samples, stack: data.samples.stack.map((stack) => charged[stack]) } };
}
