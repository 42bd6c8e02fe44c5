// The browser library in Chromium: its size, the cost of its hooks, and sampling error against rate.
// needs: chromium emscripten-libraries
/* global Module, tracepipe */
import { join } from 'node:path';
import { launchBrowser } from '../tests/support/browser.mjs';
import { project, root, runOk } from '../tests/support/tool.mjs';
import { addedSize, BRIEF_SPLIT, openTab, SAMPLER, sampleSplit, serve, SPLITS } from '../tests/wasm/support.mjs';
import { printTable } from './support/measure.mjs';

const INTERVALS_US = [250, 1000, 4000];
const BUSY_MS = 700;
const BRIEF_RUNS = 2;

printTable([
  ['Flags', '.wasm', '.js', 'Both', 'Both, Brotli'],
  ...['', '--hooks', '--hooks --devtools', '--threads', '--threads --hooks', '--production'].map((options) => {
    const { wasm, js, both } = addedSize(options);
    return [options || 'none', ...[wasm.raw, js.raw, both.raw, both.brotli].map((bytes) => `${(bytes / 1000).toFixed(1)} KB`)];
  }),
]);

const plain = join(project('tests/wasm/workload'), 'plain');

/** Links the workload into a folder of its own. @param {string} name @param {string} options of link-wasm */
function linkWorkload(name, options) {
  const folder = join(root, 'build/bench/wasm', name);
  runOk(join(root, 'scripts/link-wasm'), [join(folder, 'workload.js'), options, join(root, 'tests/wasm/workload/workload.cpp')]);
  runOk('cp', [join(plain, 'index.html'), folder]);
  return folder;
}

const bare = linkWorkload('bare', '--production');
const bareThreads = linkWorkload('bare-threads', '--production --threads');
const threads = linkWorkload('threads', '--threads --hooks');
const browser = await launchBrowser();

/** @param {string} folder @param {boolean} isolated @param {object} [config] */
async function open(folder, isolated, config) {
  const tab = await openTab(browser, await serve(folder, isolated), config);
  await tab.hasRun();
  return tab;
}

/**
 * Nanoseconds for each call, in the best of many short batches.
 * @param {import('playwright-core').Page} page @param {number} calls in a batch @param {number} turns of work in a call
 */
const callNs = (page, calls, turns = 0) => page.evaluate(async ([count, work]) => {
  let best = Infinity;
  for (let batch = 0; batch < 40; batch++) {
    Module._split(count, work, 0);
    best = Math.min(best, Module._take_part_ms(0));
    await new Promise((resolve) => setTimeout(resolve));
  }
  return (best * 1e6) / count;
}, [calls, turns]);

/** @param {import('playwright-core').Page} page */
const startSampling = (page) => page.evaluate(async (provider) => {
  Module.session = await tracepipe.startSession({ providers: [provider] });
}, SAMPLER);

/** Rows for a program without hooks, and for one with them. @param {string} label @param {string} unhooked @param {string} hooked */
async function samplerCosts(label, unhooked, hooked) {
  const [{ page: barePage }, { page }] = [await open(unhooked, true), await open(hooked, true)];
  const rows = [[`${label}without hooks`, await callNs(barePage, 2e5)], [`${label}hooks idle`, await callNs(page, 2e5)]];
  await startSampling(page);
  rows.push([`${label}sampling`, await callNs(page, 1e5)]);
  await Promise.all([barePage.close(), page.close()]);
  return rows;
}

async function devtoolsCosts() {
  const { page } = await open(plain, true);
  await page.evaluate(() => tracepipe.startProfiler({ include: ['other'] }));
  const rows = [['DevTools, filtered out', await callNs(page, 5e4)]];
  for (const output of /** @type {const} */ (['timeStamp', 'measure'])) {
    await page.evaluate((chosen) => tracepipe.startProfiler({ output: chosen }), output);
    rows.push([`DevTools, ${output}`, await callNs(page, 400)]);
    await browser.startTracing(page, { categories: ['devtools.timeline', 'blink.user_timing'] });
    rows.push([`DevTools, ${output}, while the panel records`, await callNs(page, 200)]);
    await browser.stopTracing();
  }
  await page.close();
  return rows;
}

/**
 * The RMS error of seventy()'s share, in points.
 * @param {Awaited<ReturnType<typeof open>>} tab @param {import('../tests/wasm/support.mjs').Split[]} splits
 */
async function errorPoints(tab, splits) {
  let squares = 0;
  for (const split of splits) {
    const { sampled, timed } = await sampleSplit(tab, split, BUSY_MS);
    squares += (sampled - timed) ** 2;
  }
  return (100 * Math.sqrt(squares / splits.length)).toFixed(1);
}

/** @param {number} intervalUs */
async function rateRow(intervalUs) {
  const config = { environment: { TRACEPIPE_SampleIntervalUs: String(intervalUs) } };
  const tabs = [await open(plain, true, config), await open(plain, false, config)];
  const errors = [];
  for (const splits of [Object.values(SPLITS), Array(BRIEF_RUNS).fill(BRIEF_SPLIT)]) {
    errors.push(`${await errorPoints(tabs[0], splits)} / ${await errorPoints(tabs[1], splits)}`);
  }
  const [{ page }] = tabs;
  const idle = await callNs(page, 2000, 800);
  await startSampling(page);
  const slowdown = (await callNs(page, 2000, 800)) / idle - 1;
  for (const tab of tabs) await tab.page.close();
  return [`${intervalUs} µs`, `${(100 * slowdown).toFixed(0)}%`, ...errors];
}

printTable([
  ['A call of an empty function', 'ns'],
  ...(await samplerCosts('', bare, plain)),
  ...(await samplerCosts('pthreads, ', bareThreads, threads)),
  ...(await devtoolsCosts()),
]);
const rates = [['Interval', 'Slowdown', 'Error', 'Error, calls of 1 µs']];
for (const intervalUs of INTERVALS_US) rates.push(await rateRow(intervalUs));
printTable(rates);
await browser.close();
