// Tables, and the cells that several of them share.
import { button, element, withFocusKey } from "./dom.js";
import { formatShare, splitName } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {number} [width] In pixels, for a number. Columns of text share what is left.
 * @property {boolean} [optional] Left out where the panel is narrow.
 * @property {(row: Row) => HTMLElement} cell
 * @property {(row: Row) => number | string} [key] What the column sorts by.
 */

/** @typedef {{title: string, descending: boolean}} Order */

/** @param {string} text */
export function numberCell(text, className = "") {
  return element("td", `number ${className}`, text);
}

/** A share, over a bar of that length. @param {number} part @param {number} whole */
export function shareCell(part, whole) {
  const cell = numberCell(part > 0 ? formatShare(part, whole) : "", "meter");
  cell.style.setProperty("--share", `${(100 * part) / whole}%`);
  return cell;
}

/**
 * Puts the type and method first, so that they are not what a narrow column cuts off.
 * @param {import("./profile.js").Profile} profile @param {number} fn
 */
export function nameCell(profile, fn) {
  const [namespace, name] = splitName(profile.names[fn], profile.nameParts(fn));
  const module = profile.data.functions.module[fn];
  const cell = element("td", "", name, " ", element("span", "quiet", namespace.slice(0, -1) || (name.includes(module) ? "" : module)));
  cell.title = module ? `${profile.names[fn]} in ${module}` : profile.names[fn];
  return cell;
}

/** @template Row @param {Row[]} rows @param {Column<Row>[]} columns @param {Order} order */
export function sortRows(rows, columns, order) {
  const key = columns.find((column) => column.title === order.title)?.key;
  if (!key) return rows;
  const sign = order.descending ? -1 : 1;
  return rows.sort((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
}

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [name] Tells it from the page's other tables, so that it keeps the focus.
 * @property {(row: Row) => void} [onPick]
 * @property {Row} [selected]
 * @property {Order} [order]
 * @property {(order: Order) => void} [onSort]
 */

/** @template Row @param {Column<Row>} column @param {TableOptions<Row>} options */
function headCell({ title, width, key }, { name, order, onSort }) {
  const sorted = order?.title === title;
  const descending = sorted ? !order.descending : width !== undefined;
  const content = key && onSort ? withFocusKey(button(title, () => onSort({ title, descending })), `${name} ${title}`) : title;
  const cell = element("th", width ? "number" : "", content);
  if (sorted) cell.ariaSort = order.descending ? "descending" : "ascending";
  return cell;
}

/** Arrows move between rows, and Enter picks one. @param {HTMLElement} line @param {() => void} pick */
function makePickable(line, pick) {
  line.dataset.pick = "";
  line.tabIndex = -1;
  line.onclick = pick;
  line.onkeydown = (event) => {
    if (event.key === "Enter" || event.key === " ") pick();
    else if (event.key === "ArrowDown") /** @type {HTMLElement | null} */ (line.nextElementSibling)?.focus();
    else if (event.key === "ArrowUp") /** @type {HTMLElement | null} */ (line.previousElementSibling)?.focus();
    else return;
    event.preventDefault();
  };
}

/** @template Row @param {Row[]} rows @param {Column<Row>[]} columns @param {TableOptions<Row>} [options] */
export function makeTable(rows, columns, options = {}) {
  const { name, onPick, selected } = options;
  /** @param {(column: Column<Row>) => HTMLElement} make */
  const across = (make) =>
    columns.map((column) => {
      const made = make(column);
      if (column.optional) made.classList.add("optional");
      return made;
    });
  const widths = across(({ width }) => {
    const column = element("col", "");
    if (width) column.style.width = `${width}px`;
    return column;
  });
  const tabStop = Math.max(0, selected === undefined ? 0 : rows.indexOf(selected));
  const body = element("tbody", "");
  rows.forEach((row, i) => {
    const line = body.appendChild(element("tr", "", ...across((column) => column.cell(row))));
    if (row === selected) line.ariaSelected = "true";
    if (!onPick) return;
    makePickable(line, () => onPick(row));
    // Whichever row had the focus, the one that Tab stops at gets it after a redraw.
    line.onfocus = () => withFocusKey(line, `${name} row`);
    if (i === tabStop) withFocusKey(line, `${name} row`).tabIndex = 0;
  });
  const head =
    columns.some((column) => column.title) &&
    element("thead", "", element("tr", "", ...across((column) => headCell(column, options))));
  return element("table", "", element("colgroup", "", ...widths), head, body);
}
