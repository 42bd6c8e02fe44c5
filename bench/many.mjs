// Many traces of one program as one recording: time should grow in proportion, and memory hardly at all.
// needs: dotnet time
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { binary, project, scratch, tracepipe } from '../tests/support/tool.mjs';
import { measure, printTable } from './support/measure.mjs';

const COUNTS = [1, 20, 200];
const RUNS = 3;
// Each is a real run, with its own addresses and stacks. Copies of them get pids of their own.
const RECORDINGS = 5;
const PID_OFFSET = 89;

const shop = join(project('examples/shop'), 'shop.dll');
const recordings = Array.from({ length: RECORDINGS }, () => {
  const path = join(scratch(), 'shop.nettrace');
  tracepipe(['collect', '-o', path, '--', 'dotnet', shop, '2']);
  return readFileSync(path);
});

/** @param {number} count */
function folderOf(count) {
  const folder = join(scratch(), 'traces');
  mkdirSync(folder);
  for (let i = 0; i < count; i++) {
    const bytes = recordings[i % RECORDINGS];
    bytes.writeUInt32LE(1000 + i, PID_OFFSET);
    writeFileSync(join(folder, `${i}.nettrace`), bytes);
  }
  return folder;
}

const folders = COUNTS.map(folderOf);
const processes = JSON.parse(measure(binary, ['report', folders[COUNTS.length - 1], 'processes', '--json'], 1).stdout).rows;
assert.equal(processes.length, COUNTS.at(-1));

printTable([
  ['View', 'Traces', 'CPU s', 'CPU ms a trace', 'Peak MiB'],
  ...['summary', 'top', 'lines'].flatMap((view) => COUNTS.map((count, i) => {
    const cost = measure(binary, ['report', folders[i], view], RUNS);
    return [`\`${view}\``, count, cost.cpuSeconds, (1000 * cost.cpuSeconds) / count, cost.peakMiB];
  })),
]);
