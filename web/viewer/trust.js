// The notes on how far to trust what is shown. The tool writes those of the whole trace; the ones
// that follow from the stacks are worked out again for a selection.
import { formatShare, plural } from "./format.js";
import { Slice } from "./profile.js";

/** As in src/tool/query/trust.c. */
const FEW_SAMPLES = 100;
const MARKED_STACKS = [
  { key: "cut_stacks", marker: "[cut stack]", fault: "were too deep" },
  { key: "broken_stacks", marker: "[broken stack]", fault: "could not be followed to their root" },
];
const REWORKED_KEYS = ["unnamed", "few_samples", ...MARKED_STACKS.map(({ key }) => key)];

/**
 * The number of frames in the selected samples' stacks for which `counts` holds.
 * @param {Slice} slice @param {(fn: number) => boolean} counts
 */
function countFrames({ profile, stackCount }, counts) {
  const below = stackCount.slice();
  let frames = 0;
  for (let stack = below.length - 1; stack > 0; stack--) {
    below[profile.parent[stack]] += below[stack];
    if (counts(profile.functionOf[stack])) frames += below[stack];
  }
  return frames;
}

/** @param {Slice} slice @returns {string[]} */
function selectionWarnings(slice) {
  const { profile } = slice;
  const { managed, unnamed } = profile.data.functions;
  /** @param {number} fn */
  const isManaged = (fn) => managed[fn] === 1 && !profile.isLabel(fn);
  const hasManaged = countFrames(slice, isManaged) > 0;
  const counts = hasManaged ? isManaged : (/** @type {number} */ fn) => !profile.isLabel(fn);
  const nameless = countFrames(slice, (fn) => counts(fn) && unnamed[fn] === 1);
  const warnings = [];
  if (nameless > 0)
    warnings.push(`${formatShare(nameless, countFrames(slice, counts))} of the ${hasManaged ? "managed " : ""}frames have no name.`);
  for (const { marker, fault } of MARKED_STACKS) {
    const marked = countFrames(slice, (fn) => profile.names[fn] === marker);
    if (marked > 0) warnings.push(`${formatShare(marked, slice.count)} of the stacks ${fault}, so their outer callers are missing from the totals.`);
  }
  if (profile.words.sample === "sample" && slice.count > 0 && slice.count < FEW_SAMPLES)
    warnings.push(`With ${plural(slice.count, "sample")} the shares are rough. Select more.`);
  return warnings;
}

/**
 * Warnings come first.
 * @param {import("./main.js").App} app @returns {import("./types.js").Remark[]}
 */
export function trustRemarks({ page, state, view }) {
  const whole = view?.whole;
  let remarks = [...page.remarks, ...(whole?.data.remarks ?? [])];
  const selection = whole?.selection(state);
  if (view && whole && selection && (selection.range || selection.threads)) {
    const slice = view.profile === whole ? view.slice : new Slice(whole, selection);
    remarks = [
      ...selectionWarnings(slice).map((text) => ({ tone: /** @type {const} */ ("warn"), key: null, text: `In this selection: ${text}` })),
      ...remarks
        .filter(({ key }) => !REWORKED_KEYS.includes(key ?? ""))
        .map((remark) => (remark.tone === "warn" ? { ...remark, text: `In the whole trace: ${remark.text}` } : remark)),
    ];
  }
  return remarks.sort((a, b) => Number(b.tone === "warn") - Number(a.tone === "warn"));
}
