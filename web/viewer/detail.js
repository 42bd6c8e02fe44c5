// One function: its source with each line's share, its callers and its callees.
import { byId, element, fill } from "./dom.js";
import { formatShare, formatSigned } from "./format.js";
import { makeTable, nameCell, numberCell, shareCell } from "./table.js";

/** @typedef {{line: number, self: number, total: number, text: string}} SourceRow */

const CONTEXT_LINES = 3;
const MOST_NEIGHBOURS = 30;

/**
 * The sampled lines of one file, with the lines around them where the page has the text.
 * @param {{line: number, self: number, total: number}[]} sampled
 * @param {{line: number[], text: string[]} | undefined} source
 * @returns {SourceRow[]}
 */
function sourceRows(sampled, source) {
  const texts = new Map(source?.line.map((line, i) => [line, source.text[i]]));
  /** @type {Map<number, SourceRow>} */
  const rows = new Map();
  for (const { line: centre } of sampled) {
    for (let line = centre - CONTEXT_LINES; line <= centre + CONTEXT_LINES; line++) {
      const text = texts.get(line);
      if (text !== undefined) rows.set(line, { line, self: 0, total: 0, text });
    }
  }
  for (const row of sampled) rows.set(row.line, { ...row, text: texts.get(row.line) ?? "" });
  const sorted = [...rows.values()].sort((a, b) => a.line - b.line);
  const indent = sorted.reduce((least, { text }) => (text.trim() ? Math.min(least, text.search(/\S/)) : least), Infinity);
  return sorted.map((row) => ({ ...row, text: row.text.slice(indent) }));
}

/** @param {import("./main.js").View} view @param {number} fn */
function sourceTables({ page, slice }, fn) {
  const lines = slice.lines(fn);
  return [...new Set(lines.map(({ path }) => path))].map((path) => {
    const source = page.sources.find((candidate) => candidate.path === path);
    const file = path.split(/[/\\]/).pop() ?? "";
    const table = makeTable(sourceRows(lines.filter((row) => row.path === path), source), [
      { title: "Self", width: 66, cell: (row) => shareCell(row.self, slice.weight) },
      { title: "Total", width: 66, cell: (row) => shareCell(row.total, slice.weight) },
      { title: "Line", width: 48, cell: (row) => numberCell(String(row.line), "quiet") },
      { title: file, cell: (row) => Object.assign(element("td", "code", row.text), { title: row.text.trim() }) },
    ]);
    table.title = path;
    const problem = source ? source.problem : "The page was made without this file's text.";
    return element("div", "", table, problem !== null && element("p", "quiet more", problem));
  });
}

/**
 * @param {import("./main.js").View} view
 * @param {number} fn
 * @param {"callers" | "callees"} side
 * @param {import("./types.js").Update} update
 */
function neighbourTable({ profile, slice, baseline }, fn, side, update) {
  const rows = slice[side](fn);
  if (rows.length === 0) return false;
  const before = new Map(baseline?.[side](fn).map(({ key, weight }) => [key, weight]));
  /** @param {{key: number, weight: number}} row */
  const amount = ({ key, weight }) =>
    baseline ? formatSigned(weight - 2 * (before.get(key) ?? 0), profile.format) : profile.format(weight);
  const cut = rows.length > MOST_NEIGHBOURS ? ` (the largest ${MOST_NEIGHBOURS} of ${rows.length})` : "";
  const table = makeTable(
    rows.slice(0, MOST_NEIGHBOURS),
    [
      { title: "Share", width: 66, cell: (row) => shareCell(row.weight, slice.weight) },
      { title: baseline ? "Change" : "", width: 80, cell: (row) => numberCell(amount(row), "quiet") },
      { title: profile.words[side] + cut, cell: (row) => nameCell(profile, row.key) },
    ],
    { onPick: (row) => update({ selected: row.key }) },
  );
  table.id = side;
  return table;
}

/** @param {import("./main.js").View} view @param {number} fn @param {import("./types.js").Update} update */
export function renderDetail(view, fn, update) {
  const { profile, slice } = view;
  byId("detail-panel").hidden = fn < 0;
  if (fn < 0) return;
  const { self, total } = profile.words;
  byId("detail-title").textContent = byId("detail-title").title = profile.names[fn];
  byId("detail-share").textContent =
    `${self} ${formatShare(slice.self[fn], slice.weight)} · ${total} ${formatShare(slice.total[fn], slice.weight)}`;
  const tables = sourceTables(view, fn);
  const source = element("div", "", ...tables);
  source.id = "source";
  /** @type {import("./dom.js").Content[]} */
  const parts = [
    tables.length > 0 && source,
    neighbourTable(view, fn, "callers", update),
    neighbourTable(view, fn, "callees", update),
  ];
  const alone = slice.total[fn] > 0 ? "Nothing is above or below it." : "It has no samples in this selection.";
  fill(byId("detail"), ...parts, !parts.some(Boolean) && element("p", "quiet more", alone));
}
