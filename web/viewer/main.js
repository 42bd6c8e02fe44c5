// Unpacks the data, holds the state, and redraws the panels when it changes.
import { Controls } from "./controls.js";
import { renderDetail } from "./detail.js";
import { byId, element, fill } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { Profile, Slice } from "./profile.js";
import { renderSummary } from "./summary.js";
import { Timeline } from "./timeline.js";
import { CallTree } from "./tree.js";

/**
 * Everything that the panels draw from.
 * @typedef {object} View
 * @property {import("./types.js").PageData} page
 * @property {import("./types.js").State} state
 * @property {Profile} profile
 * @property {Slice} slice
 * @property {Slice | null} baseline In a comparison, the earlier trace; `slice` is both together.
 * @property {Map<number, import("./types.js").Change>} changes By function.
 * @property {CallTree} tree
 * @property {boolean[] | null} matches By function, during a search.
 */

export class App {
  /** @param {import("./types.js").PageData} page */
  constructor(page) {
    this.page = page;
    this.profiles = page.profiles.map((data) => new Profile(data, page));
    /** @type {import("./types.js").State} */
    this.state = {
      profile: 0,
      thread: -1,
      range: null,
      search: "",
      inverted: false,
      allFrames: false,
      counters: this.profiles.length === 0,
      labels: false,
      zoom: [],
      selected: -1,
    };
    this.view = /** @type {View | null} */ (null);
    /** @type {import("./types.js").Update} */
    this.update = (change) => {
      Object.assign(this.state, change);
      if (this.profiles.length > 0) this.view = this.deriveView(change);
      this.render();
    };
    this.timeline = new Timeline(page, this.profiles, this.update);
    this.flame = new FlameGraph(this.update);
    this.table = new FunctionTable(this.update);
    this.controls = new Controls(this);
  }

  /** @param {Profile} profile */
  select(profile) {
    const { thread, range } = this.state;
    return {
      slice: new Slice(profile, thread, profile.data.measure === "heap" ? null : range),
      baseline: this.page.comparison ? new Slice(profile, 0, null) : null,
    };
  }

  /** Keeps the sums that a change does not touch. @param {Partial<import("./types.js").State>} change @returns {View} */
  deriveView(change) {
    const { page, state } = this;
    const profile = this.profiles[state.profile];
    const kept = ["profile", "thread", "range"].some((key) => key in change) ? null : this.view;
    const { slice, baseline } = kept ?? this.select(profile);
    const keptTree = "inverted" in change || "allFrames" in change ? null : kept?.tree;
    return {
      page,
      state,
      profile,
      slice,
      baseline,
      changes: new Map(page.comparison?.changes.map((row) => [row.function, row])),
      tree: keptTree ?? new CallTree(this.select(state.allFrames ? profile : profile.compact()), state.inverted),
      matches: state.search ? profile.match(state.search) : null,
    };
  }

  render() {
    const { view } = this;
    const empty = !view || view.slice.weight === 0;
    renderSummary(this.page, this.state, view, this.update);
    this.timeline.render(this.state);
    if (view) this.controls.render(view);
    byId("flame-panel").hidden = byId("lower").hidden = empty;
    byId("nothing").hidden = !empty;
    byId("nothing").textContent = view
      ? "Nothing was recorded in this selection. Press Esc to widen it."
      : "This trace has no samples or other stacks to draw, or none that the filters keep. For stacks, record with “tracepipe collect” and no --providers or --profile.";
    if (empty) return;
    this.flame.render(view);
    this.table.render(view);
    renderDetail(view, this.table.selected, this.update);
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
  app.update({});
  byId("status").hidden = true;
  // The width also changes when the page gains or loses its scroll bar.
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width !== document.body.clientWidth) requestAnimationFrame(() => app.render());
    width = document.body.clientWidth;
  }).observe(document.body);
}

start().catch((error) => {
  byId("status").textContent = `This page cannot be shown: it is damaged, or the browser is older than 2023. (${error})`;
});
