// The Requests tab: routes, their latency over time, and the steps of the slowest requests.
// The chosen route and request are `route` and `request` in the state's `extra`, and they narrow
// the samples of every other tab too.
import { button, element, fill } from "./dom.js";
import { formatCount, formatShare, formatTime, plural, splitName } from "./format.js";
import { LatencyChart } from "./latency.js";
import { makeTable, numberCell, shareCell } from "./table.js";

/**
 * What src/tool/write/page_requests.c puts into the page. Times count from the start of the trace.
 * @typedef {object} RequestsData
 * @property {Route[]} routes
 * @property {SlowRequest[]} slowest A few of each route.
 * @property {string[]} groups What a sample belongs to: "", a route, or the id of one of `slowest`.
 * @property {string[]} group_routes
 * @property {{one_in: number, start_ns: number[], duration_ns: number[], group: number[]}} points
 */

/** @typedef {{function: string | null, file: string | null, line: number | null}} CodeLine */
/** @typedef {CodeLine & {kind: string, what: string, holder?: CodeLine & {thread: number, kind: string}}} Delay */
/** @typedef {Delay & {start_ns: number, duration_ns: number}} Step */
/** @typedef {Record<string, number>} TimeSplit */
/**
 * @typedef {object} Route
 * @property {string} route
 * @property {number} count
 * @property {number} errors
 * @property {number} p50_ns
 * @property {number} p99_ns
 * @property {number} max_ns
 * @property {number} total_ns
 * @property {TimeSplit} time
 * @property {(Delay & {total_ns: number, most_in_request: number})[]} delays
 */
/**
 * @typedef {object} SlowRequest
 * @property {string} id
 * @property {string} route
 * @property {number | null} status
 * @property {boolean} unfinished
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {TimeSplit} time
 * @property {Step[]} rows
 * @property {number} steps_left_out
 */

/** @type {Record<string, [string, string]>} A kind of time's name and colour. */
const TIME_KINDS = {
  cpu: ["CPU", "#e8843f"],
  runnable: ["Waiting for a CPU", "#e3bd52"],
  gc: ["GC pause", "#c8405a"],
  lock: ["Lock", "#9a6fd0"],
  blocked: ["Blocked", "#9c7358"],
  http: ["HTTP", "#4b86c9"],
  database: ["Database", "#3aa58b"],
  await: ["Await", "#8fb7d9"],
  unknown: ["Unknown", "#9a9da3"],
};
const MOST_REQUESTS_LISTED = 10;
const MANY_REPEATS = 10;
const STEP_CONTEXT_LINES = 3;
/** Shorter steps are hidden until asked for, unless they are calls. */
const SMALLEST_STEP_SHARE = 0.005;

/**
 * Which groups of samples the chosen route or request has; null for all.
 * @param {import("./types.js").PageData} page @param {Record<string, string>} extra
 */
export function chosenGroups({ requests }, { route, request }) {
  if (!requests || !(route || request)) return null;
  return requests.groups.map((name, i) => (request ? name === request : requests.group_routes[i] === route));
}

/** @param {string} kind @param {number} from @param {number} length Both as fractions. */
function timeBar(kind, from, length) {
  const bar = element("i", "");
  Object.assign(bar.style, { left: `${100 * from}%`, width: `${100 * length}%`, background: TIME_KINDS[kind][1] });
  return bar;
}

/** @param {TimeSplit} time */
function splitCell(time) {
  const parts = Object.keys(TIME_KINDS).map((kind) => ({ kind, ns: time[`${kind}_ns`] })).filter(({ ns }) => ns > 0);
  const total = parts.reduce((sum, { ns }) => sum + ns, 0);
  let from = 0;
  const bars = parts.map(({ kind, ns }) => timeBar(kind, ((from += ns) - ns) / total, ns / total));
  const title = parts.map(({ kind, ns }) => `${TIME_KINDS[kind][0]} ${formatShare(ns, total)}`).join(", ");
  return Object.assign(element("td", "", element("div", "time-bars", ...bars)), { title, ariaLabel: title });
}

/** @param {CodeLine} place */
function codeLineText({ function: name, file, line }) {
  return [name && splitName(name, 2)[1], line && `(${file?.split(/[/\\]/).pop()}:${line})`].filter(Boolean).join(" ");
}

/** @param {Delay} delay */
function delayCell(delay, note = "") {
  const { holder, kind, what } = delay;
  const held = holder && `held at ${codeLineText(holder) || `thread ${holder.thread}`}`;
  const place = kind === "gc" && delay.function ? `caused by ${codeLineText(delay)}` : codeLineText(delay);
  const cell = element("td", "", place, " ", element("span", "quiet", [note, what, held].filter(Boolean).join(" · ")));
  cell.title = cell.textContent ?? "";
  return cell;
}

/** @param {string} id @param {import("./dom.js").Content[]} heading @param {import("./dom.js").Content[]} content */
function requestsPanel(id, heading, ...content) {
  return Object.assign(element("section", "panel", element("div", "bar", ...heading), ...content), { id });
}

function kindsLegend() {
  const swatch = (/** @type {string} */ colour) => Object.assign(element("i", ""), { style: `background: ${colour}` });
  return element("span", "time-legend", ...Object.values(TIME_KINDS).map(([name, colour]) => element("span", "", swatch(colour), name)));
}

/** @param {string} title @param {(row: Route) => number} value @returns {import("./table.js").Column<Route>} */
function timeColumn(title, value) {
  return { title, width: 72, cell: (row) => numberCell(row.count ? formatTime(value(row)) : "") };
}

export class RequestsTab {
  id = "requests";
  title = "Requests";
  element = Object.assign(element("div", ""), { id: "requests" });

  /** @param {import("./main.js").App} app @param {RequestsData} data */
  constructor(app, data) {
    this.app = app;
    this.data = data;
    this.chart = new LatencyChart(app.page, data, ({ route, id }) => this.choose(route, id));
    this.picked = /** @type {Delay | null} */ (null);
    this.showsAllSteps = false;
  }

  /** @param {string} route */
  choose(route, request = "") {
    this.picked = null;
    this.app.update({ extra: { route, request } });
  }

  /** @param {Delay} delay */
  pick(delay) {
    this.picked = delay;
    this.app.update({});
  }

  routesPanel() {
    const chosen = this.app.state.extra.route;
    const { routes } = this.data;
    /** @type {import("./table.js").Column<Route>[]} */
    const columns = [
      { title: "Route", cell: (row) => Object.assign(element("td", "", row.route), { title: row.route }) },
      { title: "Count", width: 72, cell: (row) => numberCell(formatCount(row.count)) },
      { title: "Errors", width: 60, cell: (row) => numberCell(row.errors ? formatCount(row.errors) : "", "warn") },
      timeColumn("Median", (row) => row.p50_ns),
      timeColumn("p99", (row) => row.p99_ns),
      timeColumn("Max", (row) => row.max_ns),
      timeColumn("Total", (row) => row.total_ns),
      { title: "Time", cell: (row) => splitCell(row.time) },
    ];
    const table = makeTable(routes, columns, {
      name: "routes",
      selected: routes.find(({ route }) => route === chosen),
      onPick: ({ route }) => this.choose(route === chosen ? "" : route),
    });
    return requestsPanel("routes", [element("h2", "", "Routes"), element("span", "spacer"), kindsLegend()], element("div", "scroll", table));
  }

  /** @param {Route | undefined} route @param {SlowRequest | undefined} request */
  slowestPanel(route, request) {
    const rows = this.data.slowest
      .filter((each) => !route || each.route === route.route)
      .sort((a, b) => b.duration_ns - a.duration_ns)
      .slice(0, MOST_REQUESTS_LISTED);
    /** @type {import("./table.js").Column<SlowRequest>[]} */
    const columns = [
      { title: "Took", width: 72, cell: (row) => numberCell(formatTime(row.duration_ns)) },
      { title: "Status", width: 66, cell: (row) => numberCell(row.unfinished ? "in flight" : String(row.status ?? ""), "quiet") },
      { title: route ? "Id" : "Route", cell: (row) => element("td", "", route ? row.id : row.route) },
      { title: "Time", cell: (row) => splitCell(row.time) },
    ];
    const table = makeTable(rows, columns, { name: "slowest", selected: request, onPick: (row) => this.choose(row.route, row.id) });
    return requestsPanel("slowest", [element("h2", "", "Slowest requests")], element("div", "scroll", table));
  }

  /** The line that was picked, or else the one that took longest. @param {Delay | undefined} longest */
  sourceOf(longest) {
    const { file, line } = this.picked ?? longest ?? {};
    const source = this.app.page.sources.find(({ path }) => path === file);
    if (!source || !line) return false;
    if (source.problem) return element("p", "quiet more", source.problem);
    const rows = source.line.map((number, i) => ({ number, text: source.text[i] })).filter(({ number }) => Math.abs(number - line) <= STEP_CONTEXT_LINES);
    /** @type {import("./table.js").Column<{number: number, text: string}>[]} */
    const columns = [
      { title: "Line", width: 48, cell: (row) => numberCell(String(row.number), "quiet") },
      { title: source.path.split(/[/\\]/).pop() ?? "", cell: (row) => element("td", "code", row.text) },
    ];
    return element("div", "scroll step-source", makeTable(rows, columns, { selected: rows.find(({ number }) => number === line) }));
  }

  /** @param {string} title @param {import("./dom.js").Content[]} more */
  detailHeading(title, ...more) {
    const tab = this.app.profiles[0]?.data.measure;
    const flame = tab !== undefined && button("Flame graph", () => this.app.update({ tab }));
    return [Object.assign(element("h2", "name", title), { title }), element("span", "spacer"), ...more, flame];
  }

  /** @param {Route} route */
  delaysPanel(route) {
    const whole = Math.max(route.total_ns, route.delays[0]?.total_ns ?? 0);
    /** @type {import("./table.js").Column<Route["delays"][0]>[]} */
    const columns = [
      { title: "Share", width: 66, cell: (row) => shareCell(row.total_ns, whole) },
      { title: "Kind", width: 116, cell: (row) => element("td", "", TIME_KINDS[row.kind][0]) },
      { title: "Where", cell: (row) => delayCell(row, row.most_in_request >= MANY_REPEATS ? `${row.most_in_request} times in one request` : "") },
    ];
    const selected = route.delays.find((row) => row === this.picked);
    const table = makeTable(route.delays, columns, { name: "delays", selected, onPick: (row) => this.pick(row) });
    return requestsPanel("delays", this.detailHeading(route.route), element("div", "scroll", table), this.sourceOf(route.delays.find(({ line }) => line)));
  }

  /** @param {SlowRequest} request */
  stepsPanel(request) {
    const { start_ns, duration_ns } = request;
    const long = request.rows.filter((step) => step.what || step.duration_ns >= SMALLEST_STEP_SHARE * duration_ns);
    const rows = this.showsAllSteps ? request.rows : long;
    /** @param {Step} step */
    const bar = (step) => timeBar(step.kind, (step.start_ns - start_ns) / duration_ns, step.duration_ns / duration_ns);
    /** @type {import("./table.js").Column<Step>[]} */
    const columns = [
      { title: "Took", width: 66, cell: (step) => numberCell(formatTime(step.duration_ns)) },
      { title: "When", width: 170, cell: (step) => element("td", "", element("div", "time-bars", bar(step))) },
      { title: "Kind", width: 116, cell: (step) => element("td", "", TIME_KINDS[step.kind][0]) },
      { title: "Where", cell: (step) => delayCell(step) },
    ];
    const table = makeTable(rows, columns, { name: "steps", selected: rows.find((step) => step === this.picked), onPick: (step) => this.pick(step) });
    const toggle = () => {
      this.showsAllSteps = !this.showsAllSteps;
      this.app.update({});
    };
    const heading = this.detailHeading(
      `${formatTime(duration_ns)} · ${request.route} · ${request.id}`,
      long.length < request.rows.length && button("All steps", toggle, this.showsAllSteps),
    );
    const cut = request.steps_left_out > 0 && element("p", "quiet more", `The page leaves out ${plural(request.steps_left_out, "short step")}.`);
    const longest = request.rows.filter(({ line }) => line).sort((a, b) => b.duration_ns - a.duration_ns)[0];
    return requestsPanel("steps", heading, element("div", "scroll", table, cut), this.sourceOf(longest));
  }

  render() {
    const { extra } = this.app.state;
    const route = this.data.routes.find((each) => each.route === extra.route);
    const request = this.data.slowest.find(({ id, route: name }) => id === extra.request && name === extra.route);
    const hint = element("p", "panel quiet hint", "Choose a route or a request.");
    const detail = request ? this.stepsPanel(request) : route ? this.delaysPanel(route) : hint;
    const { one_in } = this.data.points;
    const drawn = element("span", "quiet", `${one_in > 1 ? `One request in ${one_in}` : "Every request"}. The slowest are ringed, and open with a click.`);
    const latency = requestsPanel("latency", [element("h2", "", "Latency"), drawn], this.chart.canvas);
    fill(this.element, this.routesPanel(), latency, element("div", "pair", this.slowestPanel(route, request), detail));
    this.chart.draw(route?.route, request);
  }
}
