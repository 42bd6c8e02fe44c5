// What a profile does to the size and start-up of ReadyToRun code.
// needs: build dotnet aot-compilers time
import { cpSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crossgen, record } from '../tests/mibc/support.mjs';
import { binary, project, scratch, tracepipeJson } from '../tests/support/tool.mjs';
import { measure, measureOnce, median, printTable } from './support/measure.mjs';

const ROUNDS = 21;

/** @type {(string | number)[][]} */
const rows = [['Program', 'Build', 'KiB', 'Methods jitted', 'CPU ms']];
/** @type {(string | number)[][]} */
const costs = [['Trace of', 'Methods', '`mibc create`, CPU ms']];

/** @param {string} trace */
const methodsJitted = (trace) => tracepipeJson(['info', trace]).event_types
  .find((/** @type {{name: string}} */ type) => type.name === 'Method/JittingStarted')?.count ?? 0;

/**
 * @param {string} title @param {string} folder @param {string[]} command its assembly, then its arguments
 * @param {string[]} assemblies those to compile
 */
function compare(title, folder, [main, ...args], assemblies) {
  const original = project(folder);
  const profile = join(scratch(), 'app.mibc');
  const creation = measure(binary, ['mibc', 'create', record([join(original, main), ...args]), '-o', profile, '--json']);
  costs.push([title, `${JSON.parse(creation.stdout).methods}`, creation.cpuSeconds * 1000]);

  const builds = Object.entries({ 'IL only': null, 'all methods': [], 'profiled methods': ['--partial', '-m', profile] })
    .map(([name, options]) => {
      const copy = scratch();
      cpSync(original, copy, { recursive: true });
      for (const assembly of options ? assemblies : []) {
        crossgen(join(original, assembly), ['-r', join(original, '*.dll'), ...options ?? []], join(copy, assembly));
      }
      return { name, copy, command: [join(copy, main), ...args], seconds: /** @type {number[]} */ ([]) };
    });
  // In turns, so that a change in the machine's load falls on all alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const build of builds) build.seconds.push(measureOnce('dotnet', build.command).cpuSeconds);
  }
  for (const { name, copy, command, seconds } of builds) {
    const bytes = assemblies.reduce((sum, assembly) => sum + statSync(join(copy, assembly)).size, 0);
    rows.push([title, name, `${Math.round(bytes / 1024)}`, `${methodsJitted(record(command))}`, median(seconds) * 1000]);
  }
}

compare('examples/shop', 'examples/shop', ['shop.dll', '0'], ['shop.dll']);
const smallTrace = record([join(project('examples/shop'), 'shop.dll'), '0']);
compare('TraceEvent, reading a small trace', 'tests/judge', ['judge.dll', 'count', smallTrace],
  ['judge.dll', 'Microsoft.Diagnostics.Tracing.TraceEvent.dll', 'Microsoft.Diagnostics.FastSerialization.dll']);

printTable(rows);
printTable(costs);
