// Finds functions as --include does.
import { sourceName } from "./format.js";

/**
 * Without a `*` a pattern is any part of the text. With one, it stands for the whole.
 * @param {string} text @param {string[]} pieces The pattern in lower case, split at each `*`.
 */
function fitsPattern(text, pieces) {
  const lower = text.toLowerCase();
  if (pieces.length === 1) return lower.includes(pieces[0]);
  if (!lower.startsWith(pieces[0])) return false;
  let at = pieces[0].length;
  for (const piece of pieces.slice(1, -1)) {
    at = lower.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return lower.slice(at).endsWith(pieces[pieces.length - 1]);
}

/**
 * For each function, whether its name, a name that the runtime has for it, or its module matches.
 * @param {import("./profile.js").Profile} profile @param {string} typed
 * @returns {boolean[] | null} Null if nothing is typed.
 */
export function searchFunctions({ data: { functions } }, typed) {
  if (!typed.trim()) return null;
  const pieces = typed.trim().toLowerCase().split("*");
  return functions.name.map((name, fn) =>
    [name, ...functions.symbols[fn].split("\n").filter(Boolean)]
      .flatMap((each) => [each, sourceName(each)])
      .concat(functions.module[fn])
      .some((text) => fitsPattern(text, pieces)),
  );
}
