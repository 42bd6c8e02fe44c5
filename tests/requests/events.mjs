// @ts-nocheck: a benchmark imports this test helper, which has no types.
// Traces of made-up requests, whose every nanosecond is known.
import { FREQUENCY, join, START_TICKS, Trace4, u16, u32, u64, utf16 } from '../formats/encode.mjs';

const TICKS_PER_US = FREQUENCY / 1e6;
const TASKS = 'System.Threading.Tasks.TplEventSource';
const HOSTING = 'Microsoft.AspNetCore.Hosting';
const RUNTIME = 'Microsoft-Windows-DotNETRuntime';
const KINDS = {
  setActivity: [TASKS, 25, 'SetActivityId'],
  start: [HOSTING, 3, 'RequestStart'],
  stop: [HOSTING, 4, 'RequestStop'],
  outcome: ['Microsoft-Diagnostics-DiagnosticSource', 22, 'Event'],
  httpStart: ['System.Net.Http', 1, 'RequestStart'],
  httpStop: ['System.Net.Http', 2, 'RequestStop'],
  contextSwitch: ['Tracepipe', 7, 'ContextSwitch'],
  suspend: [RUNTIME, 9, ''],
  restart: [RUNTIME, 3, ''],
  lockStart: [RUNTIME, 81, ''],
  lockStop: [RUNTIME, 91, ''],
  workerStart: [RUNTIME, 50, ''],
  adjustment: [RUNTIME, 55, ''],
  jobStart: ['Jobs', 1, 'JobStart'],
  jobStop: ['Jobs', 2, 'JobStop'],
};
const TYPES = Object.fromEntries(Object.keys(KINDS).map((kind, i) => [kind, i + 1]));
export const [RUNNING, BLOCKED, PREEMPTED] = [0, 1, 2];
const NO_ACTIVITY = Buffer.alloc(16);

/** The id of the path /1/number, or with `child` (1 to 10) of /1/number/child. */
export function activity(number, child = 0) {
  const id = Buffer.alloc(16);
  const bytes = Math.max(1, Math.ceil(Math.log2(number + 1) / 8));
  id[0] = number <= 10 ? 0x10 | number : 0x1b + bytes;
  if (number > 10) id.writeUIntLE(number, 1, bytes);
  id[number <= 10 ? 1 : 1 + bytes] = child << 4;
  return id;
}

const outcome = (pairs) => join(utf16('Microsoft.AspNetCore'), utf16('EndRequest'), u16(pairs.length), pairs.flat().map(utf16));

/** Collects events. Times are in microseconds. */
export class Story {
  events = [];

  add(us, thread, kind, payload = [], id = NO_ACTIVITY, more = {}) {
    this.events.push({ ticks: START_TICKS + us * TICKS_PER_US, thread, type: TYPES[kind], payload: join(payload), activity: id, ...more });
    return this;
  }

  enter(us, thread, id) {
    return this.add(us, thread, 'setActivity', id);
  }

  leave(us, thread) {
    return this.enter(us, thread, NO_ACTIVITY);
  }

  switch(us, thread, state) {
    return this.add(us, 0xffffffff, 'contextSwitch', [u64(thread), u32(state)]);
  }

  start(us, thread, number, path = `/orders/${number}`) {
    return this.enter(us, thread, activity(number)).add(us, thread, 'start', [utf16('GET'), utf16(path)], activity(number));
  }

  stop(us, thread, number) {
    const pairs = [['Status', '200'], ['Id', `00-${number.toString(16).padStart(32, 'a')}-00f067aa0ba902b7-00`], ['Values', `[id, ${number}]`]];
    return this.add(us, thread, 'outcome', outcome(pairs), activity(number)).leave(us, thread).add(us, thread, 'stop', [], activity(number));
  }

  call(fromUs, toUs, thread, id, path, stack = 0) {
    return this.add(fromUs, thread, 'httpStart', [utf16('http'), utf16('pricing'), u32(80), utf16(path)], id, { stack }).add(toUs, thread, 'httpStop', u32(200), id);
  }
}

/** Writes events as a runtime does: a thread at a time, each numbered in its own sequence. */
export class StoryWriter {
  trace = new Trace4();
  sequences = new Map();

  constructor() {
    for (const [kind, [provider, id, name]] of Object.entries(KINDS)) this.trace.metadata(TYPES[kind], { provider, id, name });
  }

  /** An event with `afterLoss` follows one that is missing. */
  write(events) {
    const ordered = events.toSorted((a, b) => a.thread - b.thread || a.ticks - b.ticks).map((event) => {
      this.sequences.set(event.thread, (this.sequences.get(event.thread) ?? 0) + (event.afterLoss ? 2 : 1));
      return { ...event, sequence: this.sequences.get(event.thread) };
    });
    this.trace.events(ordered).sequencePoint(ordered.reduce((latest, { ticks }) => Math.max(latest, ticks), 0), [...this.sequences]);
    return this;
  }
}
