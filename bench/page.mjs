// How much recording slows a Blazor app: `--page` on a stock build, beside the build that .NET's own sampler needs.
// needs: dotnet chromium emscripten
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHROMIUM, launchBrowser } from '../tests/support/browser.mjs';
import { CHROME_BIN, pageOptions, phaseTimes, serve } from '../tests/support/own_browser.mjs';
import { binary, project, root, runOk, scratch, start, sum } from '../tests/support/tool.mjs';
import { median, printTable } from './support/measure.mjs';

const RUNS = Number(process.env.RUNS ?? 7);
const SLOW_RUNS = 1;
const SETTLING_MS = 1500;

/** A copy of a published app that runs each phase once. @param {string} published */
function oneRound(published) {
  const copy = scratch();
  cpSync(join(published, 'wwwroot'), copy, { recursive: true });
  const index = join(copy, 'index.html');
  // A browser is busy for a while after its start, which is no cost of recording.
  const late = `.js" autostart="false"></script><script>setTimeout(() => Blazor.start(), ${SETTLING_MS})`;
  writeFileSync(index, readFileSync(index, 'utf8').replace('?? 3', '?? 1').replace('.js">', late));
  return copy;
}

const relinked = join(root, 'build/bench/page');
if (!existsSync(join(relinked, 'wwwroot'))) {
  const output = ['-o', relinked, '--artifacts-path', `${relinked}.obj`];
  runOk(join(root, 'scripts/publish-with-diagnostics'), [join(root, 'tests/page/phases'), ...output], { timeout: 1_800_000 });
}

const stock = oneRound(join(project('tests/page/phases'), '10'));
const instrumented = oneRound(relinked);

/** @param {string} folder */
async function unrecorded(folder) {
  const [server, browser] = await Promise.all([serve(folder), launchBrowser([], CHROMIUM)]);
  const page = await browser.newPage();
  let output = '';
  page.on('console', (message) => (output += `${message.text()}\n`));
  const finished = page.waitForEvent('console', { predicate: (message) => /collections/.test(message.text()), timeout: 0 });
  await page.goto(server.url);
  await finished;
  await browser.close();
  server.close();
  return phaseTimes(output);
}

/** @param {string} folder @param {string[]} options */
async function recorded(folder, ...options) {
  const file = join(scratch(), 'page.nettrace');
  const job = start(binary, ['collect', ...pageOptions(folder), '-o', file, ...options], { env: { CHROME_BIN } });
  await job.waitFor(/collections/);
  await job.exited;
  return phaseTimes(job.stderr);
}

/** @type {{name: string, runs: number, run: () => Promise<Record<string, number>>}[]} */
const ways = [
  { name: 'stock build, not recorded', runs: RUNS, run: () => unrecorded(stock) },
  { name: 'stock build, `collect --page`', runs: RUNS, run: () => recorded(stock) },
  { name: 'instrumented build, not recorded', runs: SLOW_RUNS, run: () => unrecorded(instrumented) },
  { name: "instrumented build, the runtime's sampler", runs: SLOW_RUNS, run: () => recorded(instrumented, '--sampler', 'runtime') },
];

/** @type {Record<string, number>[][]} */
const results = ways.map(() => []);
for (let turn = 0; turn < RUNS; turn++) {
  for (const [index, way] of ways.entries()) {
    if (turn >= way.runs) continue;
    results[index].push(await way.run());
    console.error(way.name, JSON.stringify(results[index].at(-1)));
  }
}

const phases = Object.keys(results[0][0]);
const medians = results.map((runs) => phases.map((phase) => median(runs.map((times) => times[phase]))));
printTable([
  ['Median milliseconds', ...phases, 'All', 'Slowdown'],
  ...medians.map((row, index) => [ways[index].name, ...row, sum(row), `${(100 * (sum(row) / sum(medians[0]) - 1)).toFixed(1)}%`]),
]);
