// One function: its source with each line's share, its callers and its callees.
import { byId, element, fill } from "./dom.js";
import { formatBeforeAfter, formatShare, formatSigned, splitName } from "./format.js";
import { makeTable, nameCell, numberCell, shareCell } from "./table.js";

/** @typedef {{line: number, lastLine: number, self: number, total: number}} SampledLine */
/** @typedef {SampledLine & {text: string}} SourceRow */
/** @typedef {{key: number, weight: number}} Neighbour */

const CONTEXT_LINES = 3;
const MOST_NEIGHBOURS = 30;
/** With less of the panel than this on the screen, the reader does not see it change. */
const LEAST_VISIBLE_PIXELS = 140;

/**
 * The sampled lines of one file, with the lines around them where the page has the text.
 * @param {SampledLine[]} sampled
 * @param {{line: number[], text: string[]} | undefined} source
 * @returns {SourceRow[]}
 */
function sourceRows(sampled, source) {
  const texts = new Map(source?.line.map((line, i) => [line, source.text[i]]));
  const rows = sampled.map((row) => ({ ...row, text: texts.get(row.line) ?? "" }));
  const starts = new Set(sampled.map(({ line }) => line));
  for (const [line, text] of texts) {
    const isNear = sampled.some((row) => line >= row.line - CONTEXT_LINES && line <= row.lastLine + CONTEXT_LINES);
    if (isNear && !starts.has(line)) rows.push({ line, lastLine: line, self: 0, total: 0, text });
  }
  rows.sort((a, b) => a.line - b.line || a.lastLine - b.lastLine);
  const indent = rows.reduce((least, { text }) => (text.trim() ? Math.min(least, text.search(/\S/)) : least), Infinity);
  return rows.map((row) => ({ ...row, text: row.text.slice(indent) }));
}

/** @param {SampledLine} row */
function lineCell({ line, lastLine }) {
  if (lastLine === line) return numberCell(String(line), "quiet");
  return Object.assign(numberCell(`${line}-${lastLine}`, "quiet"), { title: "The code could belong to any of these lines." });
}

/** The hottest line is marked as selected. @param {import("./main.js").View} view @param {number} fn */
function sourceTables({ page, slice }, fn) {
  const lines = slice.lines(fn);
  const lineWidth = lines.some((row) => row.lastLine > row.line) ? 76 : 48;
  return [...new Set(lines.map(({ path }) => path))].map((path) => {
    const source = page.sources.find((candidate) => candidate.path === path);
    const file = path.split(/[/\\]/).pop() ?? "";
    const rows = sourceRows(lines.filter((row) => row.path === path), source);
    /** @type {import("./table.js").Column<SourceRow>[]} */
    const columns = [
      { title: "Self", width: 58, cell: (row) => shareCell(row.self, slice.weight) },
      { title: "Total", width: 58, cell: (row) => shareCell(row.total, slice.weight) },
      { title: "Line", width: lineWidth, cell: lineCell },
      { title: file, cell: (row) => Object.assign(element("td", "code", row.text), { title: row.text.trim() }) },
    ];
    const table = makeTable(rows, columns, { selected: rows.find((row) => row.total === lines[0].total) });
    table.title = path;
    const problem = source ? source.problem : "The page was made without this file's text.";
    return element("div", "", table, problem !== null && element("p", "quiet more", problem));
  });
}

/**
 * @param {import("./main.js").View} view @param {number} fn @param {"callers" | "callees"} side
 * @returns {import("./table.js").Column<Neighbour>[]}
 */
function neighbourColumns({ profile: { format }, slice, baseline }, fn, side) {
  if (!baseline) {
    return [
      { title: "Share", width: 66, cell: (row) => shareCell(row.weight, slice.weight) },
      { title: "", width: 80, cell: (row) => numberCell(format(row.weight), "quiet") },
    ];
  }
  const earlier = new Map(baseline[side](fn).map(({ key, weight }) => [key, weight]));
  const before = (/** @type {Neighbour} */ row) => earlier.get(row.key) ?? 0;
  return [
    { title: "Before", width: 72, cell: (row) => numberCell(format(before(row))) },
    { title: "After", width: 72, cell: (row) => numberCell(format(row.weight - before(row))) },
    { title: "Change", width: 80, cell: (row) => numberCell(formatSigned(row.weight - 2 * before(row), format), "quiet") },
  ];
}

/**
 * @param {import("./main.js").View} view
 * @param {number} fn
 * @param {"callers" | "callees"} side
 * @param {import("./types.js").Update} pick
 */
function neighbourTable(view, fn, side, pick) {
  const { profile, slice } = view;
  const rows = slice[side](fn);
  if (rows.length === 0) return false;
  const cut = rows.length > MOST_NEIGHBOURS ? ` (the largest ${MOST_NEIGHBOURS} of ${rows.length})` : "";
  const table = makeTable(
    /** @type {Neighbour[]} */ (rows.slice(0, MOST_NEIGHBOURS)),
    [...neighbourColumns(view, fn, side), { title: profile.words[side] + cut, cell: (row) => nameCell(profile, row.key) }],
    { name: side, onPick: (row) => pick({ selected: row.key }) },
  );
  table.id = side;
  return table;
}

/** What the trace's notes say of the module's missing lines. @param {import("./main.js").View} view @param {number} fn */
function whyNoLines({ profile: { data } }, fn) {
  const note = data.remarks.find(({ key, text }) => key === "no_lines" && text.includes(`as in ${data.functions.module[fn]})`));
  return note !== undefined && element("p", "quiet more", note.text);
}

/** @param {import("./main.js").View} view @param {number} fn */
function describeWeights({ profile, slice, baseline }, fn) {
  /** @param {"self" | "total"} kind */
  const amount = (kind) =>
    baseline
      ? formatBeforeAfter(slice[kind][fn], baseline[kind][fn], profile.format)
      : formatShare(slice[kind][fn], slice.weight);
  return `${profile.words.self} ${amount("self")} · ${profile.words.total} ${amount("total")}`;
}

export class DetailPanel {
  /** @param {import("./types.js").Update} pick */
  constructor(pick) {
    this.pick = pick;
    this.panel = byId("detail-panel");
    this.scroller = byId("detail");
    /** Stands in for the panel while that is below the screen. */
    this.link = byId("detail-link");
    this.wantsLink = false;
    this.shown = "";
    this.link.onclick = () => this.reveal();
    onscroll = () => this.placeLink();
  }

  /** @param {import("./main.js").View | null} view @param {number} fn Negative for none. */
  render(view, fn) {
    this.panel.hidden = fn < 0;
    this.wantsLink = view !== null && fn >= 0 && view.state.selected >= 0;
    if (view && fn >= 0) this.renderFunction(view, fn);
    this.placeLink();
  }

  /** @param {import("./main.js").View} view @param {number} fn */
  renderFunction(view, fn) {
    const { profile, slice, state } = view;
    const weights = describeWeights(view, fn);
    byId("detail-title").textContent = byId("detail-title").title = profile.names[fn];
    byId("detail-share").textContent = weights;
    const shortName = splitName(profile.names[fn], profile.nameParts(fn))[1];
    fill(this.link, element("strong", "name", shortName), element("span", "quiet name", weights), "Details ↓");
    const tables = sourceTables(view, fn);
    /** @type {import("./dom.js").Content[]} */
    const parts = [
      tables.length > 0 ? Object.assign(element("div", "", ...tables), { id: "source" }) : whyNoLines(view, fn),
      neighbourTable(view, fn, "callers", this.pick),
      neighbourTable(view, fn, "callees", this.pick),
    ];
    const alone = slice.total[fn] > 0 ? "Nothing is above or below it." : "It has no samples in this selection.";
    fill(this.scroller, ...parts, !parts.some(Boolean) && element("p", "quiet more", alone));
    const shown = `${state.tab} ${state.mine} ${fn}`;
    if (shown !== this.shown) this.scrollToHotLine();
    this.shown = shown;
  }

  scrollToHotLine() {
    this.scroller.scrollTop = 0;
    const hot = this.scroller.querySelector("#source [aria-selected]")?.getBoundingClientRect();
    const { top, height } = this.scroller.getBoundingClientRect();
    if (hot && hot.bottom - top > height / 2) this.scroller.scrollTop = hot.top - top - height / 3;
  }

  isBelowScreen() {
    const { top, height } = this.panel.getBoundingClientRect();
    return top + Math.min(height, LEAST_VISIBLE_PIXELS) > innerHeight + 1;
  }

  placeLink() {
    this.link.hidden = !this.wantsLink || !this.isBelowScreen();
  }

  reveal() {
    if (!this.panel.hidden && this.isBelowScreen()) this.panel.scrollIntoView({ block: "nearest" });
    this.placeLink();
  }
}
