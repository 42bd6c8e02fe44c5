// The colours of the flame graph. Hue says whose code a frame is, or which way it changed.
import { isDark } from "./dom.js";

/** @typedef {{name: string, hue: number, saturation: number}} Family */

const FAMILIES = {
  application: { name: "Application", hue: 28, saturation: 88 },
  framework: { name: ".NET", hue: 208, saturation: 52 },
  native: { name: "Native", hue: 150, saturation: 32 },
  label: { name: "Type", hue: 275, saturation: 52 },
  other: { name: "Other", hue: 220, saturation: 5 },
};
const FRAMEWORK_NAME = /^(System|Microsoft|Internal|Interop|Mono)\b/;
const PLACEHOLDER_NAME = /^[[(?]/;
/** A frame that grew or shrank by this share of its size gets the strongest colour. */
const FULL_CHANGE = 0.4;

/** @param {import("./profile.js").Profile} profile @param {number} fn @returns {Family} */
export function familyOf(profile, fn) {
  if (fn < 0 || PLACEHOLDER_NAME.test(profile.names[fn])) return FAMILIES.other;
  if (profile.isLabel(fn)) return FAMILIES.label;
  if (!profile.data.functions.managed[fn]) return FAMILIES.native;
  return FRAMEWORK_NAME.test(profile.names[fn]) ? FAMILIES.framework : FAMILIES.application;
}

/** Neighbours differ a little, and a name always looks the same. @param {Family} family */
export function familyColour({ hue, saturation }, name = "") {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  const shift = name ? (hash % 21) - 10 : 0;
  return isDark()
    ? `hsl(${hue + shift} ${saturation * 0.66}% ${34 - shift / 4}%)`
    : `hsl(${hue + shift} ${saturation}% ${76 - shift / 4}%)`;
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
