// Entries in the browser's Performance panel.

const TRACK_GROUP = 'tracepipe';
/** Older ones, and other browsers, ignore all of timeStamp's arguments but the first. */
const FIRST_CHROME_WITH_TIMESTAMP_SPANS = 134;
/** The page keeps measures until they are cleared; a recording has its own copy. */
const MAX_KEPT_MEASURES = 20000;

/** @typedef {{name: string, color: string}} Track */
/** @typedef {(label: string, start: number, end: number, track: Track) => void} Writer */

/** @type {Writer} */
const writeTimeStamp = (label, start, end, { name, color }) =>
  /** @type {any} */ (console).timeStamp(label, start, end, name, TRACK_GROUP, color);

/** @type {Set<string>} */
const keptLabels = new Set();
let keptCount = 0;

/** @type {Writer} */
function writeMeasure(label, start, end, { name, color }) {
  performance.measure(label, { start, end, detail: { devtools: { track: name, trackGroup: TRACK_GROUP, color } } });
  keptLabels.add(label);
  if (++keptCount < MAX_KEPT_MEASURES) return;
  for (const kept of keptLabels) performance.clearMeasures(kept);
  keptLabels.clear();
  keptCount = 0;
}

/** @param {string} output */
export function writerFor(output) {
  if (output === 'auto') {
    const chrome = Number(/Chrome\/(\d+)/.exec(globalThis.navigator?.userAgent)?.[1]);
    return chrome >= FIRST_CHROME_WITH_TIMESTAMP_SPANS ? writeTimeStamp : writeMeasure;
  }
  if (output === 'timeStamp') return writeTimeStamp;
  if (output === 'measure') return writeMeasure;
  throw new TypeError('tracepipe: the profiler\'s output is "auto", "measure" or "timeStamp"');
}
