// Keeps the state in the fragment of the page's address, so that it survives a reload and can be
// shared. Functions and times are written out, since a page that is made again numbers them anew.

const SWITCHES = /** @type {const} */ (["inverted", "allFrames", "mine", "counters", "labels"]);
const TEXTS = /** @type {const} */ (["tab", "thread", "search", "theme"]);
const EXTRA_PREFIX = "x.";

/** @param {import("./main.js").App} app */
export function initialState({ page, profiles, tabs }) {
  const measures = profiles.map(({ data }) => data.measure);
  /** @type {import("./types.js").State} */
  const state = {
    // Nobody takes a snapshot by chance.
    tab: measures.includes("heap") ? "heap" : (measures[0] ?? tabs[0]?.id ?? ""),
    process: 0,
    thread: "",
    range: null,
    search: "",
    inverted: false,
    allFrames: false,
    mine: false,
    counters: page.profiles.length === 0,
    labels: false,
    zoom: [],
    selected: -1,
    order: null,
    theme: "",
    extra: {},
  };
  return state;
}

/** Only what differs from the initial state is written. @param {import("./main.js").App} app */
export function writeAddress(app) {
  const { page, state } = app;
  const profile = app.view?.profile;
  const initial = initialState(app);
  const fields = new URLSearchParams();
  for (const key of [...TEXTS, ...SWITCHES, /** @type {const} */ ("process")])
    if (state[key] !== initial[key]) fields.set(key, String(state[key]));
  if (state.range) fields.set("range", state.range.map((bucket) => page.start_ns + bucket * page.bucket_ns).join("_"));
  if (state.order) fields.set(state.order.descending ? "descending" : "ascending", state.order.title);
  if (profile && state.selected >= 0) fields.set("selected", profile.keyOf(state.selected));
  if (profile) for (const fn of state.zoom) fields.append("zoom", profile.keyOf(fn));
  for (const [key, value] of Object.entries(state.extra)) if (value) fields.set(EXTRA_PREFIX + key, value);
  const fragment = String(fields);
  if (fragment === location.hash.slice(1)) return;
  try {
    history.replaceState(null, "", `#${fragment}`);
  } catch {
    // Browsers refuse in a sandboxed frame, and when it happens too often. The page works without.
  }
}

/** @param {import("./types.js").PageData} page @param {string | null} text @returns {[number, number] | null} */
function parseRange(page, text) {
  const [from, to] = (text ?? "").split("_").map((ns) => Math.round((Number(ns) - page.start_ns) / page.bucket_ns));
  return from >= 0 && from < to && from * page.bucket_ns <= page.duration_ns ? [from, to] : null;
}

/** What this page does not have is ignored. @param {import("./main.js").App} app */
export function readAddress(app) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const state = initialState(app);
  if (!app.tabIds().includes(fields.get("tab") ?? "")) fields.delete("tab");
  for (const key of TEXTS) state[key] = fields.get(key) ?? state[key];
  for (const key of SWITCHES) state[key] = fields.has(key) ? fields.get(key) === "true" : state[key];
  state.process = app.page.processes?.[Number(fields.get("process")) - 1] ? Number(fields.get("process")) : 0;
  if (!app.profiles.some(({ data }) => data.threads.includes(state.thread))) state.thread = "";
  state.range = parseRange(app.page, fields.get("range"));
  const title = fields.get("descending") ?? fields.get("ascending");
  state.order = title ? { title, descending: fields.has("descending") } : null;
  const whole = app.profileOf(state.tab);
  const profile = state.mine ? whole?.myCode() : whole;
  state.selected = profile?.functionWith(fields.get("selected")) ?? -1;
  state.zoom = fields.getAll("zoom").map((key) => profile?.functionWith(key) ?? -1).filter((fn) => fn >= 0);
  state.labels &&= profile?.hasLabels() ?? false;
  for (const [key, value] of fields) if (key.startsWith(EXTRA_PREFIX)) state.extra[key.slice(EXTRA_PREFIX.length)] = value;
  return state;
}
