// Tables, and the cells that several of them share.
import { button, element } from "./dom.js";
import { formatShare, splitName } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {number} [width] In pixels, for a number. Columns of text share what is left.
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

/** @template Row @param {Column<Row>} column @param {Order} [order] @param {(order: Order) => void} [onSort] */
function headCell({ title, width, key }, order, onSort) {
  const sorted = order?.title === title;
  const descending = sorted ? !order.descending : width !== undefined;
  const content = key && onSort ? button(title, () => onSort({ title, descending })) : title;
  const cell = element("th", width ? "number" : "", content);
  if (sorted) cell.ariaSort = order.descending ? "descending" : "ascending";
  return cell;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {object} [options]
 * @param {(row: Row) => void} [options.onPick]
 * @param {Row} [options.selected]
 * @param {Order} [options.order]
 * @param {(order: Order) => void} [options.onSort]
 */
export function makeTable(rows, columns, { onPick, selected, order, onSort } = {}) {
  const widths = columns.map(({ title, width }) => {
    const column = element("col", title ? "" : "aside");
    if (width) column.style.width = `${width}px`;
    return column;
  });
  const body = element("tbody", "");
  for (const row of rows) {
    const line = body.appendChild(element("tr", "", ...columns.map((column) => column.cell(row))));
    if (row === selected) line.ariaSelected = "true";
    if (!onPick) continue;
    line.dataset.pick = "";
    line.onclick = () => onPick(row);
  }
  const head =
    columns.some((column) => column.title) &&
    element("thead", "", element("tr", "", ...columns.map((column) => headCell(column, order, onSort))));
  return element("table", "", element("colgroup", "", ...widths), head, body);
}
