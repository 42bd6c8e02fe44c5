// What the timeline can show: one track for each measure, for pauses, and for each series.
import { formatBytes, formatNumber, formatTime } from "./format.js";

/**
 * Where a track draws. `xOf` turns a time into a position.
 * @typedef {{context: CanvasRenderingContext2D, xOf: (ns: number) => number, top: number, height: number}} Lane
 */

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {string} scale What the full height stands for.
 * @property {string} colour
 * @property {number} height
 * @property {(lane: Lane) => void} draw
 * @property {(ns: number, slackNs: number) => string} describe
 */

/** @param {ArrayLike<number>} values */
function largest(values) {
  return Array.from(values).reduce((a, b) => Math.max(a, b), 0);
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {import("./types.js").PageData} page
 * @param {import("./types.js").State} state
 * @param {number} mostBars
 * @returns {Track}
 */
export function profileTrack(profile, page, state, mostBars) {
  const buckets = Math.floor(page.duration_ns / page.bucket_ns) + 1;
  // A bar of only a few samples would show the sampler's rhythm in place of the program's.
  const shortestBar = profile.words.rate ? 5e6 : 0;
  const merged = Math.ceil(Math.max(buckets / mostBars, shortestBar / page.bucket_ns));
  const barNs = merged * page.bucket_ns;
  const bars = new Float64Array(Math.ceil(buckets / merged));
  const selection = profile.selection({ ...state, range: null });
  profile.weightsByBucket(selection, buckets).forEach((weight, i) => (bars[Math.floor(i / merged)] += weight));
  const peak = largest(bars);
  /** @param {number} weight */
  const rate = (weight) =>
    profile.words.rate
      ? `${formatNumber(weight / barNs)} ${profile.words.rate}`
      : `${profile.format((weight * 1e9) / barNs)}/s`;
  return {
    name: profile.words.tab,
    scale: rate(peak),
    colour: profile.isRunningTime() ? "cpu" : "measure",
    height: 40,
    describe: (ns) => rate(bars[Math.floor(ns / barNs)] ?? 0),
    draw({ context, xOf, top, height }) {
      context.beginPath();
      bars.forEach((weight, i) => {
        const size = weight > 0 ? Math.max(1, (height * weight) / peak) : 0;
        context.rect(xOf(i * barNs), top + height - size, xOf((i + 1) * barNs) - xOf(i * barNs), size);
      });
      context.fill();
    },
  };
}

/** @param {import("./types.js").Pause[]} pauses @returns {Track} */
export function pauseTrack(pauses) {
  const longest = largest(pauses.map((pause) => pause.duration_ns));
  return {
    name: "GC pauses",
    scale: formatTime(longest),
    colour: "pause",
    height: 24,
    describe(ns, slackNs) {
      const [pause] = pauses
        .filter(({ time_ns, duration_ns }) => ns >= time_ns - slackNs && ns <= time_ns + duration_ns + slackNs)
        .sort((a, b) => b.duration_ns - a.duration_ns);
      return pause ? `${formatTime(pause.duration_ns)}, ${pause.text}` : "";
    },
    draw({ context, xOf, top, height }) {
      for (const { time_ns, duration_ns } of pauses) {
        const size = Math.max(2, (height * duration_ns) / longest);
        const width = Math.max(1, xOf(time_ns + duration_ns) - xOf(time_ns));
        context.fillRect(xOf(time_ns), top + height - size, width, size);
      }
    },
  };
}

/** @param {import("./types.js").Series} series @returns {Track} */
export function seriesTrack({ name, unit, time_ns, value }) {
  const peak = largest(value);
  const floor = -largest(value.map((v) => -v));
  /** @param {number} amount */
  const format = (amount) =>
    /^By?(\/s)?$/.test(unit) ? formatBytes(amount) + unit.replace(/^By?/, "") : `${formatNumber(amount)} ${unit}`;
  return {
    name,
    scale: format(peak),
    colour: "series",
    height: 28,
    describe(ns) {
      const last = time_ns.findLastIndex((time) => time <= ns);
      return last < 0 ? "" : format(value[last]);
    },
    draw({ context, xOf, top, height }) {
      /** @param {number} amount */
      const yOf = (amount) => top + height - (height * (amount - floor)) / (peak - floor || 1);
      context.beginPath();
      value.forEach((amount, i) => {
        context.lineTo(xOf(time_ns[i]), yOf(amount));
        context.lineTo(xOf(time_ns[i + 1] ?? Infinity), yOf(amount));
      });
      context.stroke();
      context.lineTo(xOf(Infinity), yOf(0));
      context.lineTo(xOf(time_ns[0]), yOf(0));
      context.globalAlpha = 0.2;
      context.fill();
      context.globalAlpha = 1;
    },
  };
}
