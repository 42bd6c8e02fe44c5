// The arithmetic: sums of samples by stack, function, neighbour and line.
import { compactStacks } from "./compact.js";
import { UNIT_FORMATS } from "./format.js";
import { MEASURES } from "./measures.js";
import { myCodeStacks } from "./my_code.js";
import { chosenGroups } from "./requests.js";

/**
 * Which samples count.
 * @typedef {object} SampleSelection
 * @property {boolean[] | null} threads By thread; null for all.
 * @property {[number, number] | null} range
 * @property {boolean[] | null} [groups] By group of requests; null for all.
 */

/** A profile, with the indexes that do not depend on what is selected. */
export class Profile {
  /** @param {import("./types.js").ProfileData} data @param {import("./types.js").PageData} page */
  constructor(data, page) {
    this.data = data;
    this.page = page;
    this.compacted = /** @type {Profile | null} */ (null);
    this.charged = /** @type {Profile | null} */ (null);
    this.words = MEASURES[data.measure];
    this.format = page.comparison ? UNIT_FORMATS[page.comparison.unit] : this.words.format;
    this.names = data.functions.name;
    this.parent = data.stacks.parent;
    const count = this.parent.length;
    this.functionOf = new Int32Array(count).fill(-1);
    this.depth = new Int32Array(count);
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    for (let stack = 1; stack < count; stack++) {
      const parent = this.parent[stack];
      this.functionOf[stack] = data.frames.function[data.stacks.frame[stack]];
      this.depth[stack] = this.depth[parent] + 1;
      this.nextSibling[stack] = this.firstChild[parent];
      this.firstChild[parent] = stack;
    }
    this.outermost = this.findOutermost();
  }

  /** Marks the stacks whose function is not also among their callers: recursion counts once. */
  findOutermost() {
    const outermost = new Uint8Array(this.parent.length);
    const open = new Int32Array(this.names.length);
    for (let stack = this.firstChild[0]; stack !== 0; ) {
      outermost[stack] = Number(open[this.functionOf[stack]]++ === 0);
      let next = this.firstChild[stack];
      for (; next === 0 && stack !== 0; stack = this.parent[stack]) {
        open[this.functionOf[stack]]--;
        next = this.nextSibling[stack];
      }
      stack = next;
    }
    return outermost;
  }

  isRunningTime() {
    return ["cpu", "elapsed", "busy", "samples", "running"].includes(this.data.measure);
  }

  /** The same with shorter stacks, for the flame graph; itself if they would not change. @returns {Profile} */
  compact() {
    if (!this.compacted) {
      const data = compactStacks(this);
      this.compacted = data ? new Profile(data, this.page) : this;
    }
    return this.compacted;
  }

  /** The same with everything charged to the user's own code; itself if there is none. @returns {Profile} */
  myCode() {
    if (!this.charged) {
      const data = this.page.comparison ? null : myCodeStacks(this);
      this.charged = data ? new Profile(data, this.page) : this;
    }
    return this.charged;
  }

  /** A heap is one moment of no thread, and a comparison's threads are its two sides. */
  hasThreads() {
    return this.data.measure !== "heap" && !this.page.comparison;
  }

  /** @param {import("./types.js").State} state @returns {SampleSelection} */
  selection({ process, thread, range, extra }) {
    if (!this.hasThreads()) return { threads: null, range: null };
    const { threads, thread_processes } = this.data;
    /** @param {string} title @param {number} i */
    const isChosen = (title, i) => (!thread || title === thread) && (!process || thread_processes[i] === process - 1);
    return { threads: process || thread ? threads.map(isChosen) : null, range, groups: chosenGroups(this.page, extra) };
  }

  /** Calls `visit` with the index of each selected sample. @param {SampleSelection} selection @param {(i: number) => void} visit */
  eachSample({ threads, range, groups }, visit) {
    const { bucket, thread, group } = this.data.samples;
    const [from, to] = range ?? [0, Infinity];
    for (let i = 0; i < bucket.length; i++)
      if (bucket[i] >= from && bucket[i] < to && (!threads || threads[thread[i]]) && (!groups || groups[group[i]])) visit(i);
  }

  /** Names a function in the page's address. @param {number} fn */
  keyOf(fn) {
    const name = this.names[fn];
    return this.names.indexOf(name) === fn ? name : `${this.data.functions.module[fn]}!${name}`;
  }

  /** The reverse; -1 if there is none. @param {string | null} key */
  functionWith(key) {
    return this.names.findIndex((name, fn) => key === name || key === `${this.data.functions.module[fn]}!${name}`);
  }

  hasLabels() {
    return this.isLabel(this.names.length - 1);
  }

  /** @param {number} fn */
  isLabel(fn) {
    return fn >= this.data.first_label;
  }

  /** The innermost code of a stack: the stack itself, without its label. @param {number} stack */
  codeOf(stack) {
    return this.isLabel(this.functionOf[stack]) ? this.parent[stack] : stack;
  }

  /** How many trailing parts of a name say the most. @param {number} fn */
  nameParts(fn) {
    return this.isLabel(fn) || this.data.measure === "heap" ? 1 : 2;
  }

  /** @param {SampleSelection} selection @param {number} buckets */
  weightsByBucket(selection, buckets) {
    const { bucket, weight } = this.data.samples;
    const weights = new Float64Array(buckets);
    this.eachSample(selection, (i) => (weights[bucket[i]] += weight[i]));
    return weights;
  }

  /** @param {SampleSelection} selection */
  weightsByThread(selection) {
    const { thread, weight } = this.data.samples;
    const weights = new Float64Array(this.data.threads.length);
    this.eachSample(selection, (i) => (weights[thread[i]] += weight[i]));
    return weights;
  }
}

/** The sums of a selection of samples. */
export class Slice {
  /** @param {Profile} profile @param {SampleSelection} selection */
  constructor(profile, selection) {
    this.profile = profile;
    this.count = 0;
    this.stackSelf = new Float64Array(profile.parent.length);
    this.stackCount = new Float64Array(profile.parent.length);
    this.self = new Float64Array(profile.names.length);
    this.total = new Float64Array(profile.names.length);
    this.selfCount = new Float64Array(profile.names.length);
    profile.eachSample(selection, (i) => this.addSample(i));

    this.stackTotal = this.stackSelf.slice();
    for (let stack = profile.parent.length - 1; stack > 0; stack--) {
      const fn = profile.functionOf[stack];
      const code = profile.codeOf(stack);
      this.stackTotal[profile.parent[stack]] += this.stackTotal[stack];
      this.self[fn] += this.stackSelf[stack];
      if (code !== stack && code !== 0) this.self[profile.functionOf[code]] += this.stackSelf[stack];
      if (profile.outermost[stack]) this.total[fn] += this.stackTotal[stack];
    }
    this.weight = this.stackTotal[0];
  }

  /** @param {number} i */
  addSample(i) {
    const { stack, count, weight } = this.profile.data.samples;
    this.stackSelf[stack[i]] += weight[i];
    this.stackCount[stack[i]] += count[i];
    this.selfCount[this.profile.functionOf[stack[i]]] += count[i];
    this.count += count[i];
  }

  /** The functions or the labels that occur, by falling self weight. @param {boolean} labels */
  ranked(labels) {
    return [...this.total.keys()]
      .filter((fn) => this.total[fn] > 0 && this.profile.isLabel(fn) === labels)
      .sort((a, b) => this.self[b] - this.self[a] || this.total[b] - this.total[a]);
  }

  /** The weight of the samples that have a matching function anywhere. @param {boolean[]} matches */
  weightMatching(matches) {
    const { parent, functionOf } = this.profile;
    const covered = new Uint8Array(parent.length);
    let weight = 0;
    for (let stack = 1; stack < parent.length; stack++) {
      covered[stack] = covered[parent[stack]] | Number(matches[functionOf[stack]]);
      if (covered[stack]) weight += this.stackSelf[stack];
    }
    return weight;
  }

  /**
   * Sums samples under keys made from the places where `fn` is on their stack. A sample counts once
   * for a key, however often recursion repeats it.
   * @param {number} fn
   * @param {(at: number, callee: number, leaf: number) => number} keyOf Stacks; negative for none.
   */
  sumAround(fn, keyOf) {
    const { parent, functionOf } = this.profile;
    /** @type {Map<number, {key: number, weight: number, leaf: number}>} */
    const sums = new Map();
    for (let leaf = 1; leaf < parent.length; leaf++) {
      if (this.stackSelf[leaf] === 0) continue;
      for (let at = leaf, callee = 0; at !== 0; callee = at, at = parent[at]) {
        const key = functionOf[at] === fn ? keyOf(at, callee, leaf) : -1;
        if (key < 0) continue;
        let sum = sums.get(key);
        if (!sum) sums.set(key, (sum = { key, weight: 0, leaf: 0 }));
        if (sum.leaf !== leaf) sum.weight += this.stackSelf[leaf];
        sum.leaf = leaf;
      }
    }
    return [...sums.values()].sort((a, b) => b.weight - a.weight);
  }

  /** @param {number} fn */
  callers(fn) {
    return this.sumAround(fn, (at) => this.profile.functionOf[this.profile.parent[at]]);
  }

  /** @param {number} fn */
  callees(fn) {
    return this.sumAround(fn, (_, callee) => this.profile.functionOf[callee]);
  }

  /** The lines of a function that samples fell on, hottest first. @param {number} fn */
  lines(fn) {
    const { frames, stacks, files } = this.profile.data;
    /** @param {number} frame */
    const lastLine = (frame) => Math.max(frames.line[frame], frames.last_line[frame]);
    /** One frame for each place, since overloads and inlining make several. @type {Map<string, number>} */
    const places = new Map();
    /** @param {number} at */
    const place = (at) => {
      const frame = stacks.frame[at];
      if (frames.line[frame] === 0) return -1;
      const key = `${frames.file[frame]} ${frames.line[frame]} ${lastLine(frame)}`;
      if (!places.has(key)) places.set(key, frame);
      return places.get(key) ?? frame;
    };
    const own = this.sumAround(fn, (at, _, leaf) => (at === this.profile.codeOf(leaf) ? place(at) : -1));
    const self = new Map(own.map(({ key, weight }) => [key, weight]));
    return this.sumAround(fn, place).map(({ key, weight }) => ({
      path: files[frames.file[key]],
      line: frames.line[key],
      lastLine: lastLine(key),
      self: self.get(key) ?? 0,
      total: weight,
    }));
  }
}
