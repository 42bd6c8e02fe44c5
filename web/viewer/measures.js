// The words and the unit of each thing that can be measured.
import { formatBytes, formatCount, formatTime } from "./format.js";

const CODE_WORDS = {
  format: formatTime,
  graph: "Flame graph",
  row: "Function",
  label: "Type",
  self: "Self",
  total: "Total",
  callers: "Called by",
  callees: "Calls",
  hottest: "Hottest functions",
  sample: "sample",
  rate: "",
};

/** @typedef {typeof CODE_WORDS & {tab: string, amount: string}} Words */

/** @type {Record<import("./types.js").Measure, Words>} */
export const MEASURES = {
  cpu: { ...CODE_WORDS, tab: "CPU", amount: "CPU time", rate: "cores" },
  elapsed: { ...CODE_WORDS, tab: "Elapsed", amount: "Elapsed time in hooked code", rate: "threads" },
  busy: { ...CODE_WORDS, tab: "Busy", amount: "Busy wall time", rate: "threads" },
  samples: { ...CODE_WORDS, tab: "Samples", amount: "Samples of running code", format: formatCount, sample: "" },
  running: { ...CODE_WORDS, tab: "Running", amount: "Running time, estimated", rate: "threads" },
  wall: {
    ...CODE_WORDS,
    tab: "Wall time",
    amount: "Wall time, all threads added",
    hottest: "Where threads spend longest",
    rate: "threads",
  },
  alloc: {
    ...CODE_WORDS,
    tab: "Allocations",
    amount: "Allocated",
    format: formatBytes,
    hottest: "Allocated most by",
    callees: "Calls or allocates",
  },
  exceptions: {
    ...CODE_WORDS,
    tab: "Exceptions",
    amount: "Exceptions thrown",
    format: formatCount,
    hottest: "Thrown most by",
    callees: "Calls or throws",
    label: "Exception",
    sample: "",
  },
  contention: {
    ...CODE_WORDS,
    tab: "Contention",
    amount: "Time waiting for locks",
    hottest: "Longest waits in",
    sample: "wait",
    rate: "threads",
  },
  heap: {
    ...CODE_WORDS,
    tab: "Heap",
    amount: "Heap size",
    format: formatBytes,
    graph: "What keeps what alive",
    row: "Type",
    self: "Own",
    total: "Retained",
    callers: "Held by",
    callees: "Holds",
    hottest: "Largest types",
    sample: "object",
  },
  diff: { ...CODE_WORDS, tab: "Comparison", amount: "Change" },
};
