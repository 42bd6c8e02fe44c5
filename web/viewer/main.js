// Unpacks the data, holds the state, and redraws the panels when it changes.
import { initialState, readAddress, writeAddress } from "./address.js";
import { Controls } from "./controls.js";
import { DetailPanel } from "./detail.js";
import { byId, element, fill, keepingFocus } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { Profile, Slice } from "./profile.js";
import { searchFunctions } from "./search.js";
import { renderSummary } from "./summary.js";
import { extraTabs } from "./tabs.js";
import { Timeline } from "./timeline.js";
import { CallTree } from "./tree.js";

/**
 * Everything that the panels draw from.
 * @typedef {object} View
 * @property {import("./types.js").PageData} page
 * @property {import("./types.js").State} state
 * @property {Profile} whole The tab's.
 * @property {Profile} profile The same, or what "My code" makes of it.
 * @property {Slice} slice
 * @property {Slice | null} baseline In a comparison, the earlier trace; `slice` is both together.
 * @property {Map<number, import("./types.js").Change>} changes By function.
 * @property {CallTree} tree
 * @property {boolean[] | null} matches By function, during a search.
 */

/** The parts of the state that choose samples, and those that only reshape the flame graph. */
const SELECTING = ["tab", "process", "thread", "range", "mine", "extra"];
const RESHAPING = ["inverted", "allFrames"];

export class App {
  /** @param {import("./types.js").PageData} page */
  constructor(page) {
    this.page = page;
    this.profiles = page.profiles.map((data) => new Profile(data, page));
    this.view = /** @type {View | null} */ (null);
    /** @type {import("./types.js").Update} */
    this.update = (change) => this.apply(change);
    /** Selects a function, and makes sure that its details are seen. @type {import("./types.js").Update} */
    this.pick = (change) => {
      this.apply(change);
      this.detail.reveal();
    };
    /** @type {import("./tabs.js").Tab[]} */
    this.tabs = extraTabs(this);
    byId("nothing").before(...this.tabs.map((tab) => tab.element));
    /** @type {import("./types.js").State} */
    this.state = initialState(this);
    this.timeline = new Timeline(page, this.profiles, this.update);
    this.flame = new FlameGraph(this.update);
    this.table = new FunctionTable(this.update, this.pick);
    this.detail = new DetailPanel(this.pick);
    this.controls = new Controls(this);
  }

  tabIds() {
    return [...this.profiles.map(({ data }) => data.measure), ...this.tabs.map(({ id }) => id)];
  }

  /** @param {string} tab */
  profileOf(tab) {
    return this.profiles.find(({ data }) => data.measure === tab);
  }

  /** That of the chosen tab, if it is a profile's. */
  get profile() {
    return this.profileOf(this.state.tab);
  }

  /** @param {Partial<import("./types.js").State>} change */
  apply(change) {
    // Each profile numbers its functions itself, and has columns of its own.
    if (change.tab !== undefined && change.tab !== this.state.tab)
      Object.assign(this.state, { zoom: [], selected: -1, labels: false, order: null });
    Object.assign(this.state, change);
    this.view = this.profile ? this.deriveView(this.profile, change) : null;
    keepingFocus(() => this.render());
    writeAddress(this);
  }

  /** @param {Profile} profile */
  select(profile) {
    return {
      slice: new Slice(profile, profile.selection(this.state)),
      baseline: this.page.comparison ? new Slice(profile, { threads: [true, false], range: null }) : null,
    };
  }

  /**
   * Keeps the sums that a change does not touch.
   * @param {Profile} whole @param {Partial<import("./types.js").State>} change @returns {View}
   */
  deriveView(whole, change) {
    const { page, state } = this;
    const profile = state.mine ? whole.myCode() : whole;
    const kept = SELECTING.some((key) => key in change) ? null : this.view;
    const { slice, baseline } = kept ?? this.select(profile);
    const keptTree = RESHAPING.some((key) => key in change) ? null : kept?.tree;
    return {
      page,
      state,
      whole,
      profile,
      slice,
      baseline,
      changes: new Map(page.comparison?.changes.map((row) => [row.function, row])),
      tree: keptTree ?? new CallTree(this.select(state.allFrames ? profile : profile.compact()), state.inverted),
      matches: searchFunctions(profile, state.search),
    };
  }

  render() {
    const { view } = this;
    const tab = this.tabs.find(({ id }) => id === this.state.tab);
    const empty = !view || view.slice.weight === 0;
    this.controls.render();
    renderSummary(this);
    this.timeline.render(this.state);
    for (const each of this.tabs) each.element.hidden = each !== tab;
    tab?.render(this);
    byId("flame-panel").hidden = byId("lower").hidden = empty;
    byId("nothing").hidden = !empty || tab !== undefined;
    byId("nothing").textContent = view
      ? "Nothing was recorded in this selection. Press Esc to widen it."
      : "This trace has no samples or other stacks to draw, or none that the filters keep. For stacks, record with “tracepipe collect” and no --providers or --profile.";
    if (!empty) {
      this.flame.render(view);
      this.table.render(view);
    }
    this.detail.render(view, empty ? -1 : this.table.selected);
  }
}

/** The data is JSON, deflated, in base64. @returns {Promise<import("./types.js").PageData>} */
function unpackData() {
  const packed = atob(byId("data").textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  // Not through a Blob, which would make a round trip to another process.
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function start() {
  const page = await unpackData();
  const app = new App(page);
  document.title = `${page.title} · tracepipe`;
  byId("title").textContent = byId("title").title = page.title;
  fill(byId("facts"), ...page.facts.flatMap(({ name, value }) => [element("dt", "", name), element("dd", "", value)]));
  byId("facts-panel").toggleAttribute("open", app.profiles.length === 0);
  byId("main").hidden = false;
  app.update(readAddress(app));
  onhashchange = () => app.update(readAddress(app));
  byId("status").hidden = true;
  // The width also changes when the page gains or loses its scroll bar.
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width !== document.body.clientWidth) requestAnimationFrame(() => app.update({}));
    width = document.body.clientWidth;
  }).observe(document.body);
}

start().catch((error) => {
  byId("status").hidden = false;
  byId("status").textContent = `This page cannot be shown: the file is cut short or damaged, or the browser is older than 2023. Copy the file again, or make it anew with tracepipe. (${error})`;
});
