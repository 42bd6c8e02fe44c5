// The timeline: tracks on one axis, and the dragging that selects a range.
import { byId, prepareCanvas, shortenToFit, showTooltip, themeColour } from "./dom.js";
import { formatInstant, formatTime, plural } from "./format.js";
import { pauseTrack, profileTrack, seriesTrack } from "./tracks.js";

const MARGIN = 12;
const CAPTION_WIDTH = 200;
const AXIS_HEIGHT = 22;
const TRACK_GAP = 5;
const BAR_WIDTH = 4;
const TICK_SPACING = 110;
/** A pointer that moves fewer pixels than this has clicked, not dragged. */
const SHORTEST_DRAG = 4;

/**
 * Those that are of the chosen process, or of none in particular.
 * @template {{pid: number}} T
 * @param {import("./types.js").PageData} page @param {import("./types.js").State} state @param {T[]} items
 */
export function ofProcess({ processes }, state, items) {
  const chosen = processes?.[state.process - 1];
  return items.filter(({ pid }) => !chosen || pid === 0 || pid === chosen.pid);
}

export class Timeline {
  /**
   * @param {import("./types.js").PageData} page
   * @param {import("./profile.js").Profile[]} profiles
   * @param {import("./types.js").Update} update
   */
  constructor(page, profiles, update) {
    this.page = page;
    this.profiles = profiles;
    this.canvas = byId("timeline");
    this.tracks = /** @type {import("./tracks.js").Track[]} */ ([]);
    this.left = 0;
    this.width = 0;
    this.dragStart = /** @type {number | null} */ (null);

    this.canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      this.dragStart = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => {
      const range = this.dragged(event);
      if (range) this.draw(range);
      showTooltip(event, range ? [this.describeRange(range)] : this.describe(event));
    };
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => {
      if (this.dragStart === null) return;
      const range = event.type === "pointerup" ? this.dragged(event) : null;
      this.dragStart = null;
      update({ range });
    };
    this.canvas.onpointerleave = (event) => showTooltip(event, []);
    byId("range").onclick = () => update({ range: null });
  }

  /** @param {import("./types.js").State} state */
  render(state) {
    const counters = this.chooseSeries(state).filter((series) => series.counter).length;
    const panel = byId("timeline-panel");
    panel.hidden = false;
    this.left = state.counters && counters ? Math.max(CAPTION_WIDTH, 0.38 * this.canvas.clientWidth) : CAPTION_WIDTH;
    this.width = this.canvas.clientWidth - this.left - MARGIN;
    this.tracks = this.chooseTracks(state);
    panel.hidden = this.tracks.length === 0;
    byId("counters").hidden = counters === 0;
    byId("counters").textContent = plural(counters, "counter");
    byId("counters").ariaPressed = String(state.counters);
    byId("range-hint").hidden = state.range !== null;
    byId("range").hidden = state.range === null;
    byId("range").textContent = state.range ? this.describeRange(state.range) : "";
    if (!panel.hidden) this.draw(state.range);
  }

  /** @param {import("./types.js").State} state */
  chooseTracks(state) {
    if (this.page.duration_ns === 0 || state.tab === "heap") return [];
    const tracks = this.profiles
      .filter((profile) => profile.data.measure === state.tab || profile.isRunningTime())
      .map((profile) => profileTrack(profile, this.page, state, Math.max(1, this.width / BAR_WIDTH)));
    const pauses = ofProcess(this.page, state, this.page.pauses);
    if (pauses.length > 0) tracks.push(pauseTrack(pauses));
    return tracks.concat(this.chooseSeries(state).filter((series) => state.counters || !series.counter).map(seriesTrack));
  }

  /** A track for each of many processes would fill the screen. @param {import("./types.js").State} state */
  chooseSeries(state) {
    const series = ofProcess(this.page, state, this.page.series);
    const owners = new Set(series.map(({ pid }) => pid).filter(Boolean));
    return owners.size > 1 ? series.filter(({ pid }) => pid === 0) : series;
  }

  /** @param {number} ns */
  xOf(ns) {
    return this.left + this.width * Math.min(1, ns / this.page.duration_ns);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.page.duration_ns * Math.max(0, Math.min(1, (x - this.left) / this.width));
  }

  /** The buckets that a drag has covered. @param {PointerEvent} event @returns {[number, number] | null} */
  dragged({ offsetX }) {
    if (this.dragStart === null || Math.abs(offsetX - this.dragStart) < SHORTEST_DRAG) return null;
    const ends = [this.dragStart, offsetX].map((x) => this.timeAt(x) / this.page.bucket_ns);
    return [Math.floor(Math.min(...ends)), Math.floor(Math.max(...ends)) + 1];
  }

  /** @param {[number, number]} range */
  describeRange(range) {
    return range.map((bucket) => formatInstant(this.page.start_ns + bucket * this.page.bucket_ns)).join(" to ");
  }

  /** The value of the track under the pointer. @param {PointerEvent} event */
  describe({ offsetX, offsetY }) {
    let bottom = 0;
    const track = this.tracks.find(({ height }) => (bottom += height + TRACK_GAP) > offsetY);
    if (!track) return [];
    if (offsetX < this.left) return [track.name];
    const ns = this.timeAt(offsetX);
    const slackNs = (2 * this.page.duration_ns) / this.width;
    return [track.name, track.describe(ns, slackNs), `at ${formatTime(this.page.start_ns + ns)}`];
  }

  /** @param {[number, number] | null} range */
  draw(range) {
    const bottom = this.tracks.reduce((sum, track) => sum + track.height + TRACK_GAP, 0);
    const context = prepareCanvas(this.canvas, bottom + AXIS_HEIGHT);
    this.drawAxis(context, bottom);
    let top = 1;
    for (const track of this.tracks) {
      this.drawCaption(context, track, top + track.height / 2);
      context.fillStyle = themeColour("line");
      context.fillRect(this.left, top + track.height, this.width, 1);
      context.fillStyle = context.strokeStyle = themeColour(track.colour);
      track.draw({ context, xOf: (ns) => this.xOf(ns), top, height: track.height });
      top += track.height + TRACK_GAP;
    }
    if (!range) return;
    const [from, to] = range.map((bucket) => this.xOf(bucket * this.page.bucket_ns));
    context.fillStyle = themeColour("shade");
    context.fillRect(this.left, 0, from - this.left, bottom);
    context.fillRect(to, 0, this.left + this.width - to, bottom);
    context.fillStyle = themeColour("text");
    for (const edge of [from, to]) context.fillRect(Math.round(edge), 0, 1, bottom);
  }

  /** @param {CanvasRenderingContext2D} context @param {import("./tracks.js").Track} track @param {number} y */
  drawCaption(context, track, y) {
    const scale = `max ${track.scale}`;
    const scaleWidth = context.measureText(scale).width;
    context.fillStyle = themeColour("quiet");
    context.fillText(scale, this.left - scaleWidth - 8, y);
    context.fillStyle = themeColour("text");
    context.fillText(shortenToFit(context, track.name, this.left - scaleWidth - 2 * MARGIN), MARGIN, y);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} bottom */
  drawAxis(context, bottom) {
    const least = Math.max(1, (this.page.duration_ns * TICK_SPACING) / Math.max(1, this.width));
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const { start_ns, duration_ns } = this.page;
    for (let ns = Math.ceil(start_ns / step) * step - start_ns; ns < duration_ns - step / 3; ns += step) {
      const x = Math.round(this.xOf(ns));
      context.fillStyle = themeColour("line");
      context.fillRect(x, 0, 1, bottom + AXIS_HEIGHT - 8);
      context.fillStyle = themeColour("quiet");
      context.fillText(formatInstant(start_ns + ns), x + 4, bottom + 8);
    }
  }
}
