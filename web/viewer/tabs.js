// The tabs that are not a profile. To add one, write a class with this shape in a file of its own,
// and list it below.
import { RequestsTab } from "./requests.js";

/**
 * @typedef {object} Tab
 * @property {string} id Its name in the page's address. It must differ from every measure's.
 * @property {string} title
 * @property {HTMLElement} element Stands below the timeline while the tab is chosen.
 * @property {(app: import("./main.js").App) => void} render Called after every change of state. What
 *   the tab keeps in `state.extra` survives a reload.
 */

/** The tabs for which the page has data. @param {import("./main.js").App} app @returns {Tab[]} */
export function extraTabs(app) {
  /** @type {((app: import("./main.js").App) => Tab | null)[]} */
  const makers = [({ page }) => (page.requests ? new RequestsTab(app, page.requests) : null)];
  return makers.flatMap((make) => make(app) ?? []);
}
