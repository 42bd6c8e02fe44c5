// Numbers and names as people read them.

/** @param {number} value */
export function formatCount(value) {
  return Math.round(value).toLocaleString("en-US");
}

/** Three significant digits, and more only before the point. @param {number} value */
export function formatNumber(value) {
  const size = Math.abs(value);
  if (size >= 99.95 || Number.isInteger(value)) return formatCount(value);
  return value.toPrecision(3);
}

/** @param {number} ns */
export function formatTime(ns) {
  const size = Math.abs(ns);
  if (size === 0) return "0";
  if (size >= 999.5e6) return `${formatNumber(ns / 1e9)} s`;
  if (size >= 999.5e3) return `${formatNumber(ns / 1e6)} ms`;
  return size >= 999.5 ? `${formatNumber(ns / 1e3)} µs` : `${formatNumber(ns)} ns`;
}

/** A point in time with all its digits, as `--from` and `--to` take it. @param {number} ns */
export function formatInstant(ns) {
  if (ns === 0) return "0 s";
  return ns >= 1e9 ? `${ns / 1e9} s` : `${ns / 1e6} ms`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  while (unit < units.length - 1 && Math.abs(bytes) >= 1024 ** (unit + 1)) unit++;
  return `${formatNumber(bytes / 1024 ** unit)} ${units[unit]}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} value @param {(value: number) => string} format */
export function formatSigned(value, format) {
  return `${value > 0 ? "+" : value < 0 ? "−" : ""}${format(Math.abs(value))}`;
}

/** @param {number} before @param {number} after */
export function formatGrowth(before, after) {
  if (before === 0) return after === 0 ? "" : "new";
  return formatSigned(after - before, (change) => formatShare(change, before));
}

/**
 * In a comparison, a weight is that of both traces together.
 * @param {number} both @param {number} before @param {(value: number) => string} format
 */
export function formatBeforeAfter(both, before, format) {
  return `${format(before)} → ${format(both - before)}`;
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export const UNIT_FORMATS = { ns: formatTime, bytes: formatBytes, count: formatCount };

/**
 * Splits "Shop.Cart.Total" into "Shop." and "Cart.Total". Dots inside brackets do not count.
 * @param {string} name
 * @param {number} keep How many parts the second half has.
 */
export function splitName(name, keep) {
  let depth = 0;
  for (let i = name.length - 1; i > 0; i--) {
    if ("]>)".includes(name[i])) depth++;
    else if ("[<(".includes(name[i])) depth--;
    else if (name[i] === "." && name[i - 1] !== "." && depth === 0 && --keep === 0)
      return [name.slice(0, i + 1), name.slice(i + 1)];
  }
  return ["", name];
}

/**
 * The method in whose source a function is written, as tp_source_name gives it to --include:
 * "Cart`1+<Total>d__4[Item].MoveNext" is in "Cart.Total".
 * @param {string} name
 */
export function sourceName(name) {
  return name
    .replace(/`\d+|\[.*\]/g, "")
    .replace(/[+.](?:<>[^<]*)?<+([^<>]+)>.*/, ".$1")
    .replaceAll("+", ".");
}
