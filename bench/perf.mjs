// Preparing a perf.data in which nearly every one of 100,000 methods was sampled.
// needs: dotnet perf time
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { binary, runOk } from '../tests/support/tool.mjs';
import { measureOnce, printTable } from './support/measure.mjs';
import { manyMethodsRecording } from './support/traces.mjs';

const home = manyMethodsRecording();
const options = { cwd: home, env: { HOME: home } };

/** @param {string} folder */
const methodsIn = (folder) => readdirSync(join(home, folder)).filter((name) => name.startsWith('jitted-'));

const ours = measureOnce(binary, ['perf', 'inject', '-o', 'lines.data', 'many.nettrace'], options);
const written = methodsIn('lines.data.jit/code');
const one = join(home, 'lines.data.jit/code', written[written.length >> 1]);
assert.match(runOk('objdump', ['-dl', one]).stdout, /Many\.cs:\d+|System\.|\.Run/);

// Without its cache of build ids, as ours runs it.
const stock = measureOnce('perf', ['--buildid-dir', '/dev/null', 'inject', '--jit', '-i', 'perf.data', '-o', 'names.data'], options);

printTable([
  ['Command', 'Gives', 'Methods written', 'CPU s', 'Wall s', 'Peak MiB'],
  ['`tracepipe perf inject`', 'names and lines', written.length.toLocaleString('en'), ours.cpuSeconds, ours.wallSeconds, ours.peakMiB],
  ['`perf inject --jit`', 'names', methodsIn('.').length.toLocaleString('en'), stock.cpuSeconds, stock.wallSeconds, stock.peakMiB],
]);
