// Listing a trace's events, and comparing them with TraceEvent's.
import assert from 'node:assert/strict';
import { judge, jsonLines } from './judge.mjs';
import { tracepipe } from './tool.mjs';

/** @param {string} file @param {string[]} options */
export const listEvents = (file, ...options) => jsonLines(tracepipe(['events', file, '--json', '--all', ...options]).stdout);

/** Counts by "provider/id", from the output of `info --json`. @param {any} info */
export function countsByType(info) {
  /** @type {Record<string, number>} */
  const counts = {};
  for (const { provider, id, count } of info.event_types) {
    counts[`${provider}/${id}`] = (counts[`${provider}/${id}`] ?? 0) + count;
  }
  return counts;
}

const SAMPLES_OF_A_TYPE = 40;

// Fields that TraceEvent computes or masks, and so differ from what the trace holds.
const REWORKED = /^Method\/\w+\.MethodFlags$|^GC\/PerHeapHistory\.\w+Mechanisms$/;
// Events that it reads at the wrong offsets: its method tokens, for one, are not in table 6.
const MISREAD = /^Method\/MethodDetails$|^JitInstrumentationDataVerbose/;

/** TraceEvent shows many unsigned fields as signed. @param {any} ours @param {any} theirs */
function sameValue(ours, theirs) {
  if (JSON.stringify(ours) === JSON.stringify(theirs)) return true;
  if (![ours, theirs].every((value) => /^-?\d+$/.test(String(value)))) return false;
  return [32, 64].some((bits) => BigInt(ours) === BigInt.asUintN(bits, BigInt(theirs))) || BigInt(ours) === BigInt(theirs);
}

/**
 * Asserts that each of the runtime's events has a name and that its fields take up its payload
 * exactly; then that names and values are TraceEvent's. Returns how many values were compared.
 * @param {string} file
 */
export function assertRuntimeEventsDecoded(file) {
  const providers = ['--provider', 'Microsoft-Windows-DotNETRuntime*', '--provider', 'Microsoft-DotNETCore-*'];
  const key = (/** @type {any} */ event) => `${event.provider}/${event.id} on ${event.thread} at ${event.time_ns}`;
  /** @type {Map<string, any[]>} */
  const ours = new Map();
  for (const event of listEvents(file, ...providers)) {
    if (!event.name || 'undecoded' in event) assert.fail(`not decoded: ${JSON.stringify(event)}`);
    ours.set(key(event), [...(ours.get(key(event)) ?? []), event]);
  }

  let compared = 0;
  const faults = new Map();
  for (const theirs of judge('events', file, String(SAMPLES_OF_A_TYPE))) {
    if (!/^Microsoft-(Windows-DotNETRuntime|DotNETCore)/.test(theirs.provider)) continue;
    const near = [0, -1, 1].map((step) => ours.get(key({ ...theirs, time_ns: theirs.time_ns + step })));
    const event = near.find((events) => events?.length)?.shift() ?? assert.fail(`missing: ${key(theirs)}`);
    if (theirs.name.startsWith('EventID(')) continue;
    if (event.name !== theirs.name) faults.set(theirs.name, `named ${event.name}`);
    for (const [field, value] of Object.entries(theirs.fields)) {
      const name = `${event.name}.${field}`;
      const mine = event.fields[field];
      if (mine === undefined || REWORKED.test(name) || MISREAD.test(event.name)) continue;
      compared++;
      if (!sameValue(mine, value)) faults.set(name, `${JSON.stringify(mine)}, not ${JSON.stringify(value)}`);
    }
  }
  assert.deepEqual(Object.fromEntries(faults), {});
  return compared;
}
