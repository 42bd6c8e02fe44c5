// The cards at the top: how much, where, and how far to trust it.
import { byId, element, fill } from "./dom.js";
import { formatGrowth, formatNumber, formatShare, formatSigned, formatTime, plural } from "./format.js";
import { changeTone } from "./functions.js";
import { makeTable, nameCell, numberCell, shareCell } from "./table.js";
import { ofProcess } from "./timeline.js";
import { trustRemarks } from "./trust.js";

const CARD_ROWS = 3;

/** @param {string} id @param {string} title @param {import("./dom.js").Content[]} content */
function card(id, title, ...content) {
  const wide = content.some((part) => part instanceof HTMLTableElement || part instanceof HTMLUListElement);
  const made = element("div", `panel card ${wide ? "wide" : ""}`, element("h3", "", title), ...content);
  made.id = id;
  return made;
}

/** @param {string} id @param {string} title @param {string} figure @param {(string | false)[]} notes */
function figureCard(id, title, figure, notes) {
  return card(id, title, element("strong", "", figure), ...notes.map((note) => note && element("p", "quiet", note)));
}

/**
 * The selected time, or all of it, within a process's own.
 * @param {import("./types.js").PageData} page @param {import("./types.js").State} state
 * @param {import("./types.js").TracedProcess} [process]
 */
function selectedTimes(page, { range }, process) {
  const [from, to] = range ? range.map((bucket) => Math.min(bucket * page.bucket_ns, page.duration_ns)) : [0, page.duration_ns];
  if (!process) return [from, to];
  const start = Math.max(from, process.start_ns - page.start_ns);
  return [start, Math.max(start, Math.min(to, process.end_ns - page.start_ns))];
}

/** @param {import("./main.js").View} view */
function totalCard({ page, state, profile: { words, format, data }, slice }) {
  const [from, to] = selectedTimes(page, state, page.processes?.[state.process - 1]);
  const timed = to > from && data.measure !== "heap";
  return figureCard("total", words.amount, format(slice.weight), [
    words.sample !== "" && plural(slice.count, words.sample),
    timed &&
      (words.rate
        ? `${formatNumber(slice.weight / (to - from))} ${words.rate} over ${formatTime(to - from)}`
        : `${format((slice.weight * 1e9) / (to - from))}/s over ${formatTime(to - from)}`),
  ]);
}

/** @param {import("./main.js").View} view @param {boolean} labels @param {import("./types.js").Update} update */
function hottestCard({ profile, slice }, labels, update) {
  const rows = slice.ranked(labels).filter((fn) => slice.self[fn] > 0);
  if (rows.length === 0) return false;
  const table = makeTable(
    rows.slice(0, CARD_ROWS),
    [
      { title: "", width: 66, cell: (fn) => shareCell(slice.self[fn], slice.weight) },
      { title: "", cell: (fn) => nameCell(profile, fn) },
    ],
    { name: `card ${labels}`, onPick: (selected) => update({ selected, labels }) },
  );
  return labels ? card("top-labels", `${profile.words.label}s`, table) : card("hottest", profile.words.hottest, table);
}

/** @param {import("./types.js").PageData} page @param {import("./types.js").State} state */
function pauseCard(page, state) {
  if (page.pauses.length === 0) return false;
  const [from, to] = selectedTimes(page, state);
  const pauses = ofProcess(page, state, page.pauses).filter(({ time_ns }) => time_ns >= from && time_ns < to);
  // Each process pauses by itself, so the share is of their times added up.
  const lifetime = (page.processes ?? [])
    .filter((_, i) => !state.process || i === state.process - 1)
    .map((process) => selectedTimes(page, state, process))
    .reduce((sum, [start, end]) => sum + end - start, 0);
  const paused = pauses.reduce((sum, pause) => sum + pause.duration_ns, 0);
  const longest = pauses.reduce((most, pause) => Math.max(most, pause.duration_ns), 0);
  return figureCard("paused", "Paused for GC", formatShare(paused, lifetime), [
    `${formatTime(paused)} in ${plural(pauses.length, "pause")}`,
    longest > 0 && `longest ${formatTime(longest)}`,
  ]);
}

/**
 * @param {import("./main.js").View} view
 * @param {import("./types.js").Comparison} comparison
 * @param {import("./types.js").Update} update
 */
function comparisonCards({ page, profile }, { whole, changes }, update) {
  const { format } = profile;
  const measure = page.facts.find(({ name }) => name === "Measure")?.value ?? "all";
  const real = changes.filter((change) => change.significant);
  const table = makeTable(
    real.slice(0, CARD_ROWS),
    [
      { title: "", width: 80, cell: (c) => numberCell(formatSigned(c.after - c.before, format), changeTone(c)) },
      { title: "", cell: (c) => nameCell(profile, c.function) },
    ],
    { name: "card", onPick: (change) => update({ selected: change.function }) },
  );
  return [
    figureCard("total", `Change in ${measure}`, formatGrowth(whole.before, whole.after), [
      `${format(whole.before)} → ${format(whole.after)}`,
      !whole.significant && "within noise",
    ]),
    card("hottest", "Changes beyond noise", real.length > 0 ? table : element("strong", "", "None")),
  ];
}

/** @param {import("./main.js").App} app */
export function renderSummary(app) {
  const { page, state, view, pick: update } = app;
  const remarks = trustRemarks(app);
  const list = element("ul", "", ...remarks.map(({ tone, text }) => element("li", tone, text)));
  /** @type {import("./dom.js").Content[]} */
  let cards = [];
  if (view && page.comparison) cards = comparisonCards(view, page.comparison, update);
  else if (view) cards = [totalCard(view), hottestCard(view, false, update), hottestCard(view, true, update)];
  const paused = view?.profile.data.measure !== "heap" && pauseCard(page, state);
  fill(byId("summary"), ...cards, paused, card("trust", "How far to trust it", list));
}
