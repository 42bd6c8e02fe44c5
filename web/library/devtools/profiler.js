// One run of the profiler: turns entering and leaving into nested entries.
import { ruleMaker, withDefaults } from './filter.js';
import { writerFor } from './panel.js';

const CALLS = { name: 'Calls', color: 'primary' };
const CROSSINGS = { name: 'Calls', color: 'secondary' };
const RUNTIME = { name: 'Runtime', color: 'tertiary' };
/** The depth of a call to or from JavaScript: it lasts until it returns, whatever the hooks say. */
const CROSSING = 0;

const clock = performance;

export class Profiler {
  /**
   * @param {import('./filter.js').Options} options
   * @param {(address: number) => import('./filter.js').Description} describe
   * @param {() => void} stopped
   */
  constructor(options, describe, stopped) {
    this.options = withDefaults(options);
    this.write = writerFor(this.options.output);
    this.describe = describe;
    this.stopped = stopped;
    this.makeRule = ruleMaker(this.options);
    /** By address. @type {Map<number, import('./filter.js').Rule>} */
    this.rules = new Map();
    /** Entries that are shown and not yet over, outermost first. @type {{label: string, start: number, depth: number}[]} */
    this.open = [];
    this.from = clock.now() + this.options.startAfterMs;
    this.until = this.from - this.options.startAfterMs + this.options.stopAfterMs;
    this.awaitsStart = this.options.startFunction !== '';
    /** Of the running stop function; 0 before that. */
    this.stopDepth = 0;
    /** A stop function that sleeps is off the stack, but has not returned. */
    this.isStopAsleep = false;
    this.isOver = false;
  }

  /** @param {number} address @param {number} depth */
  entered(address, depth) {
    let rule = this.rules.get(address);
    if (!rule) this.rules.set(address, (rule = this.makeRule(this.describe(address))));
    if (rule.starts && this.awaitsStart) {
      this.awaitsStart = false;
      this.from = Math.max(this.from, clock.now());
    }
    if (rule.stops && !this.awaitsStart && this.stopDepth === 0) this.stopDepth = depth;
    if (rule.isShown) this.begin(rule.label, depth);
  }

  /** @param {number} depth of the frames that remain */
  left(depth) {
    let count = this.open.length;
    while (count > 0 && this.open[count - 1].depth > depth) count--;
    this.closeFrom(count);
    if (depth < this.stopDepth && !this.isStopAsleep) this.stop();
  }

  /** @param {boolean} isAsleep under Asyncify */
  sleepChanged(isAsleep) {
    this.isStopAsleep = isAsleep && this.stopDepth > 0;
  }

  /** @param {string} label @param {number} depth */
  begin(label, depth) {
    if (!this.awaitsStart && this.open.length < this.options.maxDepth) this.open.push({ label, start: clock.now(), depth });
  }

  /** Times a call between JavaScript and WebAssembly. @param {string} label @param {() => unknown} call */
  cross(label, call) {
    const count = this.open.length;
    this.begin(label, CROSSING);
    try {
      return call();
    } finally {
      this.closeFrom(count);
    }
  }

  /** Ends all entries but the outermost `count`. @param {number} count */
  closeFrom(count) {
    if (count >= this.open.length) return;
    const end = clock.now();
    for (let entry; this.open.length > count && (entry = this.open.pop());) {
      this.report(entry.label, entry.start, end, entry.depth === CROSSING ? CROSSINGS : CALLS);
    }
    if (end >= this.until) this.stop();
  }

  /** Writes the part of an entry that lies in the chosen time. @param {string} label @param {number} start @param {number} end */
  report(label, start, end, track = RUNTIME) {
    const from = Math.max(start, this.from);
    const until = Math.min(end, this.until);
    if (!this.awaitsStart && until - from >= Math.max(this.options.minDurationMs, 0)) this.write(label, from, until, track);
  }

  stop() {
    if (this.isOver) return;
    this.isOver = true;
    this.closeFrom(0);
    this.stopped();
  }
}
