// The data that src/tool/write/page.c puts into the page. Large tables are columns of numbers.

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {number} start_ns Where in the trace the page begins. Its other times count from here.
 * @property {number} duration_ns
 * @property {number} bucket_ns Samples are summed into buckets of this length.
 * @property {{name: string, value: string}[]} facts
 * @property {Remark[]} remarks
 * @property {TracedProcess[]} [processes]
 * @property {ProfileData[]} profiles
 * @property {{path: string, problem: string | null, line: number[], text: string[]}[]} sources
 * @property {Pause[]} pauses
 * @property {Series[]} series
 * @property {Comparison} [comparison]
 * @property {import("./requests.js").RequestsData} [requests]
 */

/** @typedef {{tone: "good" | "warn" | "quiet", key: string | null, text: string}} Remark */
/** @typedef {{pid: number, name: string, start_ns: number, end_ns: number}} TracedProcess Its times are the trace's. */
/** @typedef {{time_ns: number, duration_ns: number, text: string, pid: number}} Pause */
/** @typedef {{name: string, unit: string, counter: boolean, pid: number, time_ns: number[], value: number[]}} Series */
/** @typedef {"cpu" | "elapsed" | "busy" | "samples" | "running" | "wall" | "alloc" | "exceptions" | "contention" | "heap" | "diff"} Measure */

/**
 * Stack 0 is the empty stack, and a parent comes before its children. Functions from `first_label`
 * on are not code but what a sample is about, such as the allocated type; they end a stack.
 * In a comparison, thread 0 is the earlier trace and thread 1 the later one.
 * @typedef {object} ProfileData
 * @property {Measure} measure
 * @property {Remark[]} remarks
 * @property {number} first_label
 * @property {{name: string[], module: string[], symbols: string[], managed: number[], mine: number[], unnamed: number[]}} functions
 *   `symbols` has the runtime's own names for a function, one a line.
 * @property {string[]} files
 * @property {string[]} threads
 * @property {number[]} thread_processes Indexes in `processes`.
 * @property {{function: number[], file: number[], line: number[], last_line: number[]}} frames
 * @property {{parent: number[], frame: number[]}} stacks
 * @property {{bucket: number[], thread: number[], stack: number[], group: number[], count: number[], weight: number[]}} samples
 */

/**
 * @typedef {object} Comparison
 * @property {"ns" | "bytes" | "count"} unit
 * @property {Change} whole
 * @property {Change[]} changes
 */

/**
 * @typedef {object} Change
 * @property {number} function
 * @property {number} before
 * @property {number} after
 * @property {number} noise
 * @property {boolean} significant
 * @property {boolean} with_callees
 */

/**
 * What the reader has chosen.
 * @typedef {object} State
 * @property {string} tab A measure, or the id of a tab of tabs.js.
 * @property {number} process A position in `processes`, counting from 1; or 0 for all. Pids can repeat.
 * @property {string} thread Its title, which is the same in every tab; "" for all.
 * @property {[number, number] | null} range The first bucket, and the one after the last.
 * @property {string} search
 * @property {boolean} inverted
 * @property {boolean} allFrames Whether the flame graph shows stacks whole.
 * @property {boolean} mine Whether everything is charged to the user's own code.
 * @property {boolean} counters
 * @property {boolean} labels Whether the table lists labels in place of functions.
 * @property {number[]} zoom The functions from the root to the frame that fills the flame graph.
 * @property {number} selected A function, or -1 for the hottest.
 * @property {import("./table.js").Order | null} order Of the table; null for the usual one.
 * @property {string} theme "light", "dark", or "" for the system's.
 * @property {Record<string, string>} extra What the tabs of tabs.js have chosen. Esc empties it.
 */

/** @typedef {(change: Partial<State>) => void} Update */

export {};
