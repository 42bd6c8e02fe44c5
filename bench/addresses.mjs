// What a report costs when a program uses one code address for method after method.
// needs: build dotnet time
import { join } from 'node:path';
import { binary, project, scratch, tracepipe } from '../tests/support/tool.mjs';
import { measure, printTable } from './support/measure.mjs';

const program = join(project('bench/reused-addresses'), 'reused-addresses.dll');
const rows = [4000, 40000].map((rounds) => {
  const trace = join(scratch(), 'reused.nettrace');
  tracepipe(['collect', '--rate', '2000', '-o', trace, '--', 'dotnet', program, `${rounds}`]);
  return [rounds.toLocaleString('en'), ...['top', 'lines'].map((view) => 1000 * measure(binary, ['report', trace, view]).cpuSeconds)];
});
printTable([['Methods', '`report top`, CPU ms', '`report lines`, CPU ms'], ...rows]);
