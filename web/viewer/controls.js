// The header's controls and the keyboard.
import { button, byId, fill, isDark } from "./dom.js";
import { formatShare } from "./format.js";

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

export class Controls {
  /** @param {import("./main.js").App} app */
  constructor(app) {
    this.app = app;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.threads = /** @type {HTMLSelectElement} */ (byId("thread"));
    this.help = /** @type {HTMLDialogElement} */ (byId("help"));
    const { state, update } = app;

    const preference = matchMedia("(prefers-color-scheme: dark)");
    setTheme(preference.matches);
    preference.onchange = () => this.chooseTheme(preference.matches);
    byId("theme").onclick = () => this.chooseTheme(!isDark());
    byId("help-open").onclick = () => this.help.showModal();
    byId("invert").onclick = () => update({ inverted: !state.inverted, zoom: [] });
    byId("all-frames").onclick = () => update({ allFrames: !state.allFrames, zoom: [] });
    byId("counters").onclick = () => update({ counters: !state.counters });
    this.search.oninput = () => update({ search: this.search.value });
    this.threads.onchange = () => update({ thread: Number(this.threads.value) });
    document.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && !this.help.open && this.press(event))
        event.preventDefault();
    };
    const tabs = app.profiles.map(({ words }, i) => button(words.tab, () => this.chooseProfile(i)));
    fill(byId("measures"), ...(tabs.length > 1 ? tabs : []));
    this.search.hidden = tabs.length === 0;
  }

  /** @param {boolean} dark */
  chooseTheme(dark) {
    setTheme(dark);
    this.app.update({});
  }

  /** Keeps the thread, if the other measure has it too. @param {number} profile */
  chooseProfile(profile) {
    const { profiles, state, update } = this.app;
    if (!profiles[profile]) return;
    const thread = profiles[profile].data.threads.indexOf(profiles[state.profile].data.threads[state.thread]);
    update({ profile, thread, zoom: [], selected: -1, labels: false });
  }

  /** Undoes one narrowing, the most local first. */
  back() {
    const { state, update } = this.app;
    this.search.blur();
    if (state.search) update({ search: "" });
    else if (state.zoom.length > 0) update({ zoom: [] });
    else if (state.range) update({ range: null });
    else update({ thread: -1, selected: -1 });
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
      t: () => byId("theme").click(),
      j: () => this.app.table.move(1),
      k: () => this.app.table.move(-1),
    };
    if (target === this.search && key === "Enter") this.search.blur();
    if (target === this.search && key !== "Escape") return false;
    if (/^[1-9]$/.test(key)) this.chooseProfile(Number(key) - 1);
    else if (Object.hasOwn(actions, key)) actions[key]();
    else return false;
    return true;
  }

  /** @param {import("./main.js").View} view */
  render({ state, profile, baseline }) {
    [...byId("measures").children].forEach((tab, i) => (tab.ariaPressed = String(i === state.profile)));
    if (this.search.value !== state.search) this.search.value = state.search;
    const weights = profile.weightsByThread(state.range);
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    const threads = [...weights.keys()]
      .filter((thread) => weights[thread] > 0 || thread === state.thread)
      .sort((a, b) => weights[b] - weights[a]);
    this.threads.replaceChildren(new Option(`All threads (${threads.length})`, "-1"));
    for (const thread of threads)
      this.threads.add(new Option(`${profile.data.threads[thread]} · ${formatShare(weights[thread], total)}`, String(thread)));
    this.threads.value = String(state.thread);
    this.threads.hidden = baseline !== null || (threads.length < 2 && state.thread < 0);
  }
}
