// Reading speed and memory, beside TraceEvent and dotnet-trace.
// needs: dotnet stock-tools time
import assert from 'node:assert/strict';
import { copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { judgeAssembly } from '../tests/support/judge.mjs';
import { binary, scratch, stock } from '../tests/support/tool.mjs';
import { measure, printTable } from './support/measure.mjs';
import { deepTrace, floodTrace } from './support/traces.mjs';

const RUNS = 9;
const PEER_RUNS = 3;
const LONGER = 10;

const [flood, longFlood, deep] = [floodTrace(), floodTrace(LONGER), deepTrace()];
/** @param {string[]} args */
const ours = (...args) => measure(binary, args, RUNS);

// dotnet-trace writes its index beside the trace.
const deepCopy = join(scratch(), 'deep.nettrace');
copyFileSync(deep, deepCopy);

const info = ours('info', flood, '--json');
const traceEvent = measure('dotnet', [judgeAssembly(), 'scan', flood], PEER_RUNS);
assert.equal(JSON.parse(info.stdout).events, JSON.parse(traceEvent.stdout).events);
const topN = ours('report', deep, 'topN');
const dotnetTrace = measure(stock('dotnet-trace'), ['report', deepCopy, 'topN'], PEER_RUNS);
const longInfo = ours('info', longFlood, '--json');
const [top, longTop] = [flood, longFlood].map((file) => ours('report', file, 'top'));

/** @typedef {import('./support/measure.mjs').Cost} Cost */
/** @param {string} work @param {Cost} cost @param {string} peer @param {Cost} theirs */
const against = (work, cost, peer, theirs) => [
  work, cost.cpuSeconds, cost.peakMiB,
  `${(theirs.cpuSeconds / cost.cpuSeconds).toFixed(0)} times less CPU than ${peer} ` +
    `(${theirs.cpuSeconds.toFixed(2)} s, ${theirs.peakMiB.toFixed(0)} MiB)`,
];
/** @param {string} work @param {Cost} cost @param {Cost} shorter */
const longer = (work, cost, shorter) => [
  work, cost.cpuSeconds, cost.peakMiB, `${(cost.cpuSeconds / shorter.cpuSeconds).toFixed(1)} times the CPU of the flood`,
];

printTable([
  ['Work', 'CPU s', 'Peak MiB', 'Compared'],
  against('`report topN`, deep', topN, '`dotnet-trace report`', dotnetTrace),
  against('`info`, flood', info, 'TraceEvent', traceEvent),
  longer('`info`, long flood', longInfo, info),
  ['`report top`, flood', top.cpuSeconds, top.peakMiB, ''],
  longer('`report top`, long flood', longTop, top),
]);
for (const file of [deep, flood, longFlood]) {
  const { events, lost } = JSON.parse(measure(binary, ['info', file, '--json'], 1).stdout);
  console.log(`${file}: ${(statSync(file).size / 1e6).toFixed(0)} MB, ${events} events, ${lost} lost`);
}
