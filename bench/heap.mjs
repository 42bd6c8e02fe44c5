// Collecting a heap beside dotnet-gcdump, and analysing one that is twice its limit.
// needs: build dotnet stock-tools time
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { startWorkload } from '../tests/heap/support.mjs';
import { binary, scratch, stock, tracepipeJson } from '../tests/support/tool.mjs';
import { measure, measureOnce, printTable } from './support/measure.mjs';

const file = join(scratch(), 'heap.gcdump');

/** @type {(string | number)[][]} */
const rows = [['Work', 'CPU s', 'Wall s', 'Peak MiB']];

/** @param {string} work @param {import('./support/measure.mjs').Cost} cost */
const addRow = (work, cost) => rows.push([work, cost.cpuSeconds, cost.wallSeconds, cost.peakMiB]);

/** @param {{complete: boolean, objects: number}} report @param {number} objects */
const assertWhole = (report, objects) => assert.ok(report.complete && report.objects >= objects, 'objects are missing');

const small = await startWorkload(['catalog', '4000000']);
const collectSmall = ['collect', '-p', `${small.pid}`, '-o', file];
addRow('4 million objects: `dotnet-gcdump collect`', measure(stock('dotnet-gcdump'), [...collectSmall, '-t', '300'], 3));
assertWhole(tracepipeJson(['heap', 'report', file]), 4e6);
addRow('4 million objects: `heap collect`', measure(binary, ['heap', ...collectSmall], 3));
assertWhole(tracepipeJson(['heap', 'report', file]), 4e6);
small.kill();

const large = await startWorkload(['catalog', '20000000']);
addRow('20 million objects: `heap collect`', measureOnce(binary, ['heap', 'collect', '-p', `${large.pid}`, '-o', file]));
large.kill();
const analysis = measureOnce(binary, ['heap', 'report', file, '--json']);
assertWhole(JSON.parse(analysis.stdout), 20e6);
addRow('20 million objects: `heap report`', analysis);

printTable(rows);
