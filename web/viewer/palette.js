// The colours of the flame graph. Hue says whose code a frame is, or which way it changed.
import { isDark } from "./dom.js";

/** @typedef {{name: string, hue: number, saturation: number}} Family */

const FAMILIES = {
  application: { name: "Application", hue: 27, saturation: 88 },
  framework: { name: ".NET", hue: 208, saturation: 52 },
  native: { name: "Native", hue: 150, saturation: 32 },
  label: { name: "Type", hue: 275, saturation: 52 },
  other: { name: "Other", hue: 220, saturation: 5 },
};
const FRAMEWORK_NAME = /^(System|Microsoft|Internal|Interop|Mono|mscorlib)\b/;
/** A frame that grew or shrank by this share of its size gets the strongest colour. */
const FULL_CHANGE = 0.3;

/** Such as "[unknown]" or "[libc.so.6]". @param {string} name */
export function isPlaceholder(name) {
  return name.startsWith("[");
}

/**
 * A frame that stands for no code, but says something of its stack, such as "[cut stack]".
 * @param {import("./types.js").ProfileData} data @param {number} fn
 */
export function isMarker({ functions: { name, module } }, fn) {
  return isPlaceholder(name[fn]) && name[fn] !== "[unknown]" && ["", "[tracepipe]"].includes(module[fn]);
}

/** @param {import("./profile.js").Profile} profile @param {number} fn @returns {Family} */
export function familyOf(profile, fn) {
  if (fn < 0 || isPlaceholder(profile.names[fn])) return FAMILIES.other;
  if (profile.isLabel(fn)) return FAMILIES.label;
  if (profile.data.functions.mine[fn]) return FAMILIES.application;
  if (!profile.data.functions.managed[fn]) return FAMILIES.native;
  return FRAMEWORK_NAME.test(profile.data.functions.module[fn] || profile.names[fn]) ? FAMILIES.framework : FAMILIES.application;
}

/** Neighbours differ a little, and a name always looks the same. @param {Family} family */
export function familyColour({ hue, saturation }, name = "") {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  const shift = name ? (hash % 15) - 7 : 0;
  // The greyer a family, the less it matters, and the nearer it is to the background.
  const contrast = saturation / 9 + shift / 4;
  return isDark()
    ? `hsl(${hue + shift} ${saturation * 0.66}% ${27 + contrast}%)`
    : `hsl(${hue + shift} ${saturation}% ${85 - contrast}%)`;
}

/** Red for more and blue for less. @param {number} before @param {number} after */
export function changeColour(before, after) {
  const strength = Math.min(1, Math.abs(after - before) / Math.max(before, after) / FULL_CHANGE);
  const hue = after > before ? 4 : 216;
  return isDark()
    ? `hsl(${hue} ${62 * strength}% ${24 + 18 * strength}%)`
    : `hsl(${hue} ${88 * Math.sqrt(strength)}% ${91 - 21 * strength}%)`;
}

export function matchColour() {
  return isDark() ? "hsl(318 52% 43%)" : "hsl(318 85% 77%)";
}

/** @param {import("./profile.js").Slice} slice @returns {{name: string, colour: string}[]} */
export function legendOf({ profile, total }) {
  if (profile.data.measure === "diff") {
    return [
      { name: "Less", colour: changeColour(2, 1) },
      { name: "Same", colour: changeColour(1, 1) },
      { name: "More", colour: changeColour(1, 2) },
    ];
  }
  const present = new Set(profile.names.map((_, fn) => total[fn] > 0 && familyOf(profile, fn)));
  return Object.values(FAMILIES)
    .filter((family) => family !== FAMILIES.other && present.has(family))
    .map((family) => ({ name: family.name, colour: familyColour(family) }));
}
