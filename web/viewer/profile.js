// The arithmetic: sums of samples by stack, function, neighbour and line.
import { compactStacks } from "./compact.js";
import { UNIT_FORMATS, sourceName } from "./format.js";
import { MEASURES } from "./measures.js";

/** A profile, with the indexes that do not depend on what is selected. */
export class Profile {
  /** @param {import("./types.js").ProfileData} data @param {import("./types.js").PageData} page */
  constructor(data, page) {
    this.data = data;
    this.page = page;
    this.compacted = /** @type {Profile | null} */ (null);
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
    return ["cpu", "elapsed", "samples", "running"].includes(this.data.measure);
  }

  /** The same with shorter stacks, for the flame graph; itself if they would not change. @returns {Profile} */
  compact() {
    if (!this.compacted) {
      const data = compactStacks(this);
      this.compacted = data ? new Profile(data, this.page) : this;
    }
    return this.compacted;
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

  /** For each function, whether its name, or its source's, holds the text. @param {string} text */
  match(text) {
    const wanted = text.toLowerCase();
    return this.names.map((name) => [name, sourceName(name)].some((each) => each.toLowerCase().includes(wanted)));
  }

  /** @param {number} thread @param {number} buckets */
  weightsByBucket(thread, buckets) {
    const samples = this.data.samples;
    const weights = new Float64Array(buckets);
    for (let i = 0; i < samples.stack.length; i++)
      if (thread < 0 || samples.thread[i] === thread) weights[samples.bucket[i]] += samples.weight[i];
    return weights;
  }

  /** @param {[number, number] | null} range */
  weightsByThread(range) {
    const samples = this.data.samples;
    const [from, to] = range ?? [0, Infinity];
    const weights = new Float64Array(this.data.threads.length);
    for (let i = 0; i < samples.stack.length; i++)
      if (samples.bucket[i] >= from && samples.bucket[i] < to)
        weights[samples.thread[i]] += samples.weight[i];
    return weights;
  }
}

/** The samples of one thread or all, in one range or all. */
export class Slice {
  /** @param {Profile} profile @param {number} thread @param {[number, number] | null} range */
  constructor(profile, thread, range) {
    this.profile = profile;
    this.count = 0;
    this.stackSelf = new Float64Array(profile.parent.length);
    this.self = new Float64Array(profile.names.length);
    this.total = new Float64Array(profile.names.length);
    this.selfCount = new Float64Array(profile.names.length);
    this.addSamples(thread, range ?? [0, Infinity]);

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

  /** @param {number} thread @param {[number, number]} range */
  addSamples(thread, [from, to]) {
    const samples = this.profile.data.samples;
    for (let i = 0; i < samples.stack.length; i++) {
      if (samples.bucket[i] < from || samples.bucket[i] >= to) continue;
      if (thread >= 0 && samples.thread[i] !== thread) continue;
      const stack = samples.stack[i];
      this.stackSelf[stack] += samples.weight[i];
      this.selfCount[this.profile.functionOf[stack]] += samples.count[i];
      this.count += samples.count[i];
    }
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
    /** @param {number} at */
    const place = (at) => {
      const frame = stacks.frame[at];
      return frames.line[frame] > 0 ? frames.line[frame] * files.length + frames.file[frame] : -1;
    };
    const own = this.sumAround(fn, (at, _, leaf) => (at === this.profile.codeOf(leaf) ? place(at) : -1));
    const self = new Map(own.map(({ key, weight }) => [key, weight]));
    return this.sumAround(fn, place).map(({ key, weight }) => ({
      path: files[key % files.length],
      line: Math.floor(key / files.length),
      self: self.get(key) ?? 0,
      total: weight,
    }));
  }
}
