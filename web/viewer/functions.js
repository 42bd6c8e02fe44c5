// The sortable table of functions.
import { button, byId, fill, withFocusKey } from "./dom.js";
import { formatCount, formatGrowth, formatSigned } from "./format.js";
import { makeTable, nameCell, numberCell, shareCell, sortRows } from "./table.js";

/** @typedef {import("./table.js").Column<number>} FunctionColumn */

const ROWS_AT_A_TIME = 100;

/** @param {import("./main.js").View} view @returns {FunctionColumn[]} */
function weightColumns({ profile, slice }) {
  const { words, format } = profile;
  /** @param {string} title @param {Float64Array} weights @returns {FunctionColumn[]} */
  const pair = (title, weights) => [
    { title, width: 78, key: (fn) => weights[fn], cell: (fn) => shareCell(weights[fn], slice.weight) },
    { title: "", width: 74, optional: true, cell: (fn) => numberCell(weights[fn] ? format(weights[fn]) : "", "quiet") },
  ];
  const columns = [...pair(words.self, slice.self), ...pair(words.total, slice.total)];
  if (profile.data.measure !== "heap") return columns;
  const objects = slice.selfCount;
  return [
    ...columns,
    { title: "Objects", width: 84, key: (fn) => objects[fn], cell: (fn) => numberCell(formatCount(objects[fn])) },
  ];
}

/** @param {import("./types.js").Change} change */
export function changeTone({ before, after, significant }) {
  return !significant ? "quiet" : after > before ? "slower" : "faster";
}

/** @param {import("./main.js").View} view @returns {FunctionColumn[]} */
function changeColumns({ profile: { format }, changes }) {
  /**
   * @param {string} title
   * @param {(change: import("./types.js").Change) => number} key
   * @param {(change: import("./types.js").Change) => HTMLElement} cell
   * @returns {FunctionColumn}
   */
  const column = (title, key, cell) => {
    const changeOf = (/** @type {number} */ fn) => /** @type {import("./types.js").Change} */ (changes.get(fn));
    return { title, width: 80, key: (fn) => key(changeOf(fn)), cell: (fn) => cell(changeOf(fn)) };
  };
  /** @param {FunctionColumn} each */
  const optional = (each) => ({ ...each, optional: true });
  return [
    optional(column("Before", (c) => c.before, (c) => numberCell(format(c.before)))),
    optional(column("After", (c) => c.after, (c) => numberCell(format(c.after)))),
    column("Change", (c) => c.after - c.before, (c) => numberCell(formatSigned(c.after - c.before, format), changeTone(c))),
    column("Relative", (c) => c.after / c.before, (c) => numberCell(formatGrowth(c.before, c.after), changeTone(c))),
    optional(column("Noise", (c) => c.noise, (c) => numberCell(`±${format(c.noise)}`, "quiet"))),
    { ...column("Of", (c) => Number(c.with_callees), (c) => numberCell(c.with_callees ? "total" : "self", "quiet")), width: 44 },
  ];
}

export class FunctionTable {
  /** @param {import("./types.js").Update} update @param {import("./types.js").Update} pick */
  constructor(update, pick) {
    this.update = update;
    this.pick = pick;
    this.limit = ROWS_AT_A_TIME;
    /** The functions listed, in the order shown. */
    this.rows = /** @type {number[]} */ ([]);
    this.selected = -1;
    /** What is listed and how. Another listing starts at its top. */
    this.listing = "";
  }

  /** @param {import("./main.js").View} view */
  render(view) {
    const { profile, state, matches, baseline } = view;
    const noun = state.labels ? profile.words.label : profile.words.row;
    const columns = [
      ...(baseline ? changeColumns(view) : weightColumns(view)),
      /** @type {FunctionColumn} */ ({ title: noun, key: (fn) => profile.names[fn], cell: (fn) => nameCell(profile, fn) }),
    ];
    const first = profile.data.measure === "heap" ? profile.words.total : profile.words.self;
    const order = state.order ?? { title: first, descending: true };
    const all = baseline ? [...view.changes.keys()] : view.slice.ranked(state.labels);
    this.rows = sortRows(all.filter((fn) => !matches || matches[fn]), columns, order);
    // The groups of roots lead a heap's table, but nothing holds them.
    const firstType = profile.data.measure === "heap" ? this.rows.find((fn) => view.slice.self[fn] > 0) : undefined;
    this.selected = state.selected >= 0 ? state.selected : (firstType ?? this.rows[0] ?? all[0] ?? -1);

    const table = makeTable(this.rows.slice(0, this.limit), columns, {
      name: "functions",
      order,
      selected: this.selected,
      onPick: (selected) => this.pick({ selected }),
      onSort: (chosen) => this.update({ order: chosen }),
    });
    const more = button("Show more", () => {
      this.limit *= 4;
      this.update({});
    });
    more.className = "more";
    fill(byId("functions"), table, this.rows.length > this.limit && withFocusKey(more, "more"));
    const listing = JSON.stringify([state.tab, state.labels, state.mine, state.search, order]);
    if (listing !== this.listing) byId("functions").scrollTop = 0;
    this.listing = listing;
    byId("table-title").textContent = `${noun}s`;
    byId("table-count").textContent = `${matches ? `${formatCount(this.rows.length)} of ` : ""}${formatCount(all.length)}`;
    this.renderKinds(view);
  }

  /** @param {import("./main.js").View} view */
  renderKinds({ profile, state }) {
    const kinds = [profile.words.row, profile.words.label].map((noun, i) =>
      withFocusKey(button(`${noun}s`, () => this.update({ labels: i === 1, selected: -1 }), state.labels === (i === 1)), `kind ${i}`),
    );
    fill(byId("table-kinds"), ...(profile.hasLabels() ? kinds : []));
  }

  /** Selects the next or the previous row. @param {number} step */
  move(step) {
    const index = this.rows.indexOf(this.selected) + step;
    if (index < 0 || index >= Math.min(this.rows.length, this.limit)) return;
    this.update({ selected: this.rows[index] });
    byId("functions").querySelector("[aria-selected]")?.scrollIntoView({ block: "nearest" });
  }
}
