// Traces of made-up processes, whose right answers are known.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { f64, join, START_TICKS, Trace4, u16, u32, u64, utf16 } from '../formats/encode.mjs';
import { scratch } from '../support/tool.mjs';

const TICKS_PER_MS = 10_000;
const [CPU_CLOCK, MANAGED, MAX_FRAMES] = [1, 2, 0];
// Of the header's fields in a file of version 4.
const [DATE_OFFSET, TICKS_OFFSET, PID_OFFSET] = [53, 69, 89];
export const EPOCH = '2026-03-14T15:00:00Z';

const RUNTIME = 'Microsoft-Windows-DotNETRuntime';
const RUNDOWN = `${RUNTIME}Rundown`;
const TYPES = {
  sample: ['Microsoft-DotNETCore-SampleProfiler', 0],
  method: [RUNDOWN, 144, 1],
  module: [RUNDOWN, 154, 2],
  rundownStart: [RUNDOWN, 148, 1],
  rundownEnd: [RUNDOWN, 146, 1],
  sampler: ['Tracepipe', 1],
  process: ['Microsoft-DotNETCore-EventPipe', 1, 1, { CommandLine: u32(18), OSInformation: u32(18), ArchInformation: u32(18) }],
  gcSuspend: [RUNTIME, 9, 1],
  gcStart: [RUNTIME, 1, 2],
  gcEnd: [RUNTIME, 2, 1],
  gcRestart: [RUNTIME, 3, 1],
  waitStart: [RUNTIME, 81, 1],
  waitStop: [RUNTIME, 91, 1],
};
const typeOf = (name) => Object.keys(TYPES).indexOf(name) + 1;

function stamp(bytes, pid, startMs) {
  const date = new Date(Date.parse(EPOCH) + startMs);
  const parts = [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDay(), date.getUTCDate(), date.getUTCHours(),
    date.getUTCMinutes(), date.getUTCSeconds(), date.getUTCMilliseconds()];
  join(parts.map(u16)).copy(bytes, DATE_OFFSET);
  u64(START_TICKS + startMs * TICKS_PER_MS).copy(bytes, TICKS_OFFSET);
  u32(pid).copy(bytes, PID_OFFSET);
  return bytes;
}

/** A pause of `ms` for one collection, as events for `more`. */
export const collection = (atMs, ms, number = 1) => [
  ['gcSuspend', atMs, join(u32(1), u32(number), u16(0))],
  ['gcStart', atMs, join([number, 0, 0, 0].map(u32), u16(0), u64(0))],
  ['gcEnd', atMs + ms, join([number, 0].map(u32), u16(0))],
  ['gcRestart', atMs + ms, u16(0)],
];
export const waitStart = (atMs, more) => ['waitStart', atMs, join(0, u16(0)), more];
export const waitStop = (atMs, statedMs, more) => ['waitStop', atMs, join(0, u16(0), f64(statedMs * 1e6)), more];

/**
 * The bytes of a trace whose header starts `startMs` after EPOCH. `work` lists `[stack, milliseconds]`, one after another from
 * `idleMs` on, with a sample of CPU time in each millisecond. A stack is "MODULE!FUNCTION;...", outermost first. `modules` gives
 * a module's `[path, pdb]`. Each process loads its code at other addresses. A closing rundown takes `rundownMs`.
 */
export function processTrace({ pid = 100, startMs = 0, idleMs = 0, command = 'dotnet /app/App.dll', work, modules = {}, more = [], rundownMs }) {
  const trace = new Trace4();
  for (const [name, [provider, id, version, fields]] of Object.entries(TYPES)) {
    trace.metadata(typeOf(name), { provider, id, version, fields, name: name === 'process' ? 'ProcessInfo' : '' });
  }
  const frames = [...new Set(work.flatMap(([stack]) => stack.split(';')))];
  const moduleNames = [...new Set(frames.map((frame) => frame.split('!')[0]))];
  const address = (frame) => 0x10000 * (pid + startMs) + 0x100 * frames.indexOf(frame);
  trace.stacks(1, work.map(([stack]) => stack.split(';').reverse().map((frame) => address(frame) + 8)));

  const events = [['sampler', idleMs, join(u32(CPU_CLOCK), u64(1e6), u32(MAX_FRAMES), utf16('os'))], ...more];
  let now = idleMs;
  work.forEach(([, ms], index) => {
    for (const end = now + ms; now < end; now++) events.push(['sample', now, u32(MANAGED), { stack: index + 1 }]);
  });
  events.push(['process', now, join([command, 'Linux', 'x64'].map(utf16))]);
  if (rundownMs) events.push(['rundownStart', now, u16(0)], ['rundownEnd', now + rundownMs, u16(0)]);
  const namedAt = now + (rundownMs ?? 0);
  moduleNames.forEach((name, index) => {
    const [path, pdb] = modules[name] ?? [`/app/${name}.dll`, ''];
    const debug = (file) => [Buffer.alloc(16), u32(0), utf16(file)];
    events.push(['module', namedAt, join([index + 1, index + 1].map(u64), u32(0), u32(0), utf16(path), utf16(''), u16(0), debug(pdb), debug(''))]);
  });
  for (const frame of frames) {
    const [, module, type, method] = /^(.*)!(.*)\.(.*)$/.exec(frame);
    const ids = [address(frame), moduleNames.indexOf(module) + 1, address(frame)];
    events.push(['method', namedAt, join(ids.map(u64), [0x100, 0, 8].map(u32), [type, method, 'void  ()'].map(utf16), u16(0))]);
  }

  const sequences = new Map();
  const rows = events.toSorted((a, b) => a[1] - b[1]).map(([name, ms, payload, { lostBefore = 0, ...rest } = {}]) => {
    const capture = rest.capture ?? pid;
    sequences.set(capture, (sequences.get(capture) ?? 0) + 1 + lostBefore);
    return { type: typeOf(name), thread: pid, sequence: sequences.get(capture), ticks: START_TICKS + (startMs + ms) * TICKS_PER_MS, payload, ...rest };
  });
  return stamp(trace.events(rows).end(), pid, startMs);
}

/** Writes `{name: bytes}` into a new folder, and returns that. */
export function folderOf(files) {
  const folder = joinPath(scratch(), 'traces');
  mkdirSync(folder);
  for (const [name, bytes] of Object.entries(files)) writeFileSync(joinPath(folder, name), bytes);
  return folder;
}

export const fileOf = (options) => joinPath(folderOf({ 'one.nettrace': processTrace(options) }), 'one.nettrace');

/** Milliseconds by function, from the JSON of `report top`. */
export const selfMs = ({ rows, sampled_ns: all }) =>
  Object.fromEntries(rows.filter((row) => row.self > 0).map((row) => [row.function, Math.round((row.self * all) / 1e6)]));
