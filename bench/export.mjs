// The deep trace to each format and to the page, beside dotnet-trace's conversion to speedscope.
// needs: stock-tools chromium time
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchBrowser } from '../tests/support/browser.mjs';
import { binary, scratch, stock } from '../tests/support/tool.mjs';
import { measure, median, printTable } from './support/measure.mjs';
import { deepTrace } from './support/traces.mjs';

const MB = 1e6;
const trace = deepTrace();
const folder = scratch();
const page = join(folder, 'deep.html');

/** @param {string} name @param {string} command @param {string[]} args @param {string} output @param {number} runs */
function cost(name, command, args, output, runs) {
  // dotnet-trace adds that ending itself.
  const { cpuSeconds, peakMiB } = measure(command, [...args, '-o', output.replace('.speedscope.json', '')], runs);
  const megabytes = statSync(output).size / MB;
  if (output !== page) rmSync(output);
  return { name, cpuSeconds, peakMiB, megabytes };
}

/** From the start of loading until the first frame after the panels are drawn, and the CPU time of the tab's process. */
async function loadingCost() {
  const browser = await launchBrowser();
  const runs = [];
  for (let run = 0; run < 5; run++) {
    const tab = await browser.newPage({ viewport: { width: 1400, height: 950 } });
    const devtools = await tab.context().newCDPSession(tab);
    await devtools.send('Performance.enable');
    await tab.goto(pathToFileURL(page).href, { waitUntil: 'commit' });
    await tab.waitForFunction(() => document.querySelector('#functions td'));
    const wallMs = await tab.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now()))));
    const { metrics } = await devtools.send('Performance.getMetrics');
    runs.push({ wallMs, cpuMs: 1000 * (metrics.find(({ name }) => name === 'ProcessTime')?.value ?? NaN) });
    await tab.close();
  }
  await browser.close();
  return { wallMs: median(runs.map((run) => run.wallMs)), cpuMs: median(runs.map((run) => run.cpuMs)) };
}

const convert = (/** @type {string} */ format) => ['convert', trace, '--format', ...format.split(' ')];
const peer = cost('dotnet-trace, speedscope', stock('dotnet-trace'), convert('Speedscope'), join(folder, 'peer.speedscope.json'), 1);
const ours = ['speedscope', 'chromium', 'chromium --all-frames', 'pprof', 'folded'].map((format) =>
  cost(`tracepipe, ${format}`, binary, convert(format), join(folder, format), 3));
const view = cost('tracepipe view', binary, ['view', trace], page, 3);

console.log(`The deep trace: ${(statSync(trace).size / MB).toFixed(0)} MB\n`);
printTable([
  ['Work', 'CPU s', 'Peak MiB', 'Output MB'],
  ...[peer, ...ours, view].map(({ name, cpuSeconds, peakMiB, megabytes }) => [name, cpuSeconds, peakMiB, megabytes]),
]);
const [speedscope] = ours;
console.log(`speedscope: ${(peer.cpuSeconds / speedscope.cpuSeconds).toFixed(0)} times less CPU, ` +
  `${(peer.megabytes / speedscope.megabytes).toFixed(0)} times smaller`);
const { wallMs, cpuMs } = await loadingCost();
console.log(`The page is usable after ${Math.round(wallMs)} ms, and ${Math.round(cpuMs)} ms of CPU time in its tab`);
