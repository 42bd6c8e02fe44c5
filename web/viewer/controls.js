// The header's controls and the keyboard.
import { button, byId, fill, isDark } from "./dom.js";
import { formatShare } from "./format.js";

const SHORT_ID_DIGITS = 8;
const DARK_PREFERENCE = "(prefers-color-scheme: dark)";

/**
 * Fills a picker, largest first, and hides it if there is no choice. The chosen one is always listed.
 * @param {HTMLSelectElement} picker @param {string} noun
 * @param {Map<string, number>} weights By value. @param {string} chosen "" for all.
 * @param {(value: string) => string} titleOf
 */
function fillPicker(picker, noun, weights, chosen, titleOf) {
  const total = [...weights.values()].reduce((sum, weight) => sum + weight, 0);
  const listed = [...weights].sort((a, b) => b[1] - a[1]);
  picker.replaceChildren(new Option(`All ${noun} (${listed.length})`, ""));
  if (chosen && !weights.has(chosen)) listed.push([chosen, 0]);
  for (const [value, weight] of listed)
    picker.add(new Option(`${titleOf(value)}${total > 0 ? ` · ${formatShare(weight, total)}` : ""}`, value));
  picker.value = chosen;
  picker.hidden = listed.length < 2 && !chosen;
}

/** @param {Float64Array} weights By thread. @param {(thread: number) => string} keyOf */
function groupWeights(weights, keyOf) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  weights.forEach((weight, thread) => weight > 0 && sums.set(keyOf(thread), (sums.get(keyOf(thread)) ?? 0) + weight));
  return sums;
}

export class Controls {
  /** @param {import("./main.js").App} app */
  constructor(app) {
    this.app = app;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.processes = /** @type {HTMLSelectElement} */ (byId("process"));
    this.threads = /** @type {HTMLSelectElement} */ (byId("thread"));
    this.help = /** @type {HTMLDialogElement} */ (byId("help"));
    const { state, update } = app;

    this.darkPreference = matchMedia(DARK_PREFERENCE);
    this.darkPreference.onchange = () => update({ theme: "" });
    byId("theme").onclick = () => update({ theme: isDark() ? "light" : "dark" });
    byId("help-open").onclick = () => this.help.showModal();
    byId("invert").onclick = () => update({ inverted: !state.inverted, zoom: [] });
    byId("all-frames").onclick = () => update({ allFrames: !state.allFrames, zoom: [] });
    byId("mine").onclick = () => update({ mine: !state.mine, zoom: [], selected: -1 });
    byId("chosen-requests").onclick = () => update({ extra: {} });
    byId("counters").onclick = () => update({ counters: !state.counters });
    this.search.oninput = () => update({ search: this.search.value });
    this.processes.onchange = () => update({ process: Number(this.processes.value), thread: "" });
    this.threads.onchange = () => update({ thread: this.threads.value });
    document.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && !this.help.open && this.press(event))
        event.preventDefault();
    };
    const titles = [...app.profiles.map(({ words }) => words.tab), ...app.tabs.map(({ title }) => title)];
    const tabs = titles.map((title, i) => button(title, () => this.chooseTab(i)));
    fill(byId("measures"), ...(tabs.length > 1 ? tabs : []));
  }

  /** @param {number} position */
  chooseTab(position) {
    const tab = this.app.tabIds()[position];
    if (tab) this.app.update({ tab });
  }

  /** Undoes one narrowing, the most local first. */
  back() {
    const { state, update } = this.app;
    this.search.blur();
    if (state.search) update({ search: "" });
    else if (state.zoom.length > 0) update({ zoom: [] });
    else if (Object.values(state.extra).some(Boolean)) update({ extra: {} });
    else if (state.range) update({ range: null });
    else if (state.thread) update({ thread: "", selected: -1 });
    else update({ process: 0, selected: -1 });
  }

  /** @param {KeyboardEvent} event @returns {boolean} Whether the key was a shortcut. */
  press({ key, target }) {
    /** @type {Record<string, () => void>} */
    const actions = {
      Escape: () => this.back(),
      "/": () => this.search.select(),
      "?": () => this.help.showModal(),
      i: () => byId("invert").click(),
      a: () => byId("all-frames").click(),
      m: () => byId("mine").hidden || byId("mine").click(),
      t: () => byId("theme").click(),
      j: () => this.app.table.move(1),
      k: () => this.app.table.move(-1),
    };
    if (target === this.search && key === "Enter") this.search.blur();
    if (target === this.search && key !== "Escape") return false;
    if (/^[1-9]$/.test(key)) this.chooseTab(Number(key) - 1);
    else if (Object.hasOwn(actions, key)) actions[key]();
    else return false;
    return true;
  }

  render() {
    const { state, profile } = this.app;
    const dark = state.theme ? state.theme === "dark" : this.darkPreference.matches;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    const ids = this.app.tabIds();
    [...byId("measures").children].forEach((tab, i) => (tab.ariaPressed = String(ids[i] === state.tab)));
    if (this.search.value !== state.search) this.search.value = state.search;
    this.search.hidden = !profile;
    const { route, request } = state.extra;
    byId("chosen-requests").hidden = !this.app.page.requests || !route;
    byId("chosen-requests").textContent = request ? `${route} · ${request.slice(0, SHORT_ID_DIGITS)}` : (route ?? "");
    byId("mine").hidden = !profile || profile.myCode() === profile;
    byId("mine").ariaPressed = String(state.mine);
    this.processes.hidden = this.threads.hidden = true;
    if (profile?.hasThreads()) this.renderPickers(profile);
  }

  /** @param {import("./profile.js").Profile} profile */
  renderPickers(profile) {
    const { page, state } = this.app;
    const { threads, thread_processes } = profile.data;
    const everywhere = profile.weightsByThread(profile.selection({ ...state, process: 0, thread: "" }));
    const inProcess = profile.weightsByThread(profile.selection({ ...state, thread: "" }));
    fillPicker(this.threads, "threads", groupWeights(inProcess, (thread) => threads[thread]), state.thread, String);
    const titles = page.processes?.map(({ pid, name }) => `${name} (${pid})`) ?? [];
    const byProcess = groupWeights(everywhere, (thread) => String(thread_processes[thread] + 1));
    fillPicker(this.processes, "processes", byProcess, String(state.process || ""), (value) => titles[Number(value) - 1]);
  }
}
