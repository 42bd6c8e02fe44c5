// Pages that run tests/wasm/workload, for the tests and the benchmark.
/* global Module, tracepipe */
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import { cache, root, runOk, scratch, tracepipeJson } from '../support/tool.mjs';

export const SAMPLER = 'Microsoft-DotNETCore-SampleProfiler';
export const EMSCRIPTEN_BIN = process.env.EMSCRIPTEN_BIN ?? join(cache, 'emscripten-3.1.58/bin');
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.wasm': 'application/wasm' };
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

/**
 * Serves a folder as a program's own server would, and returns its address. Isolation gives a page
 * threads, and a clock with steps of 5 µs in place of 100.
 * @param {string} folder @param {boolean} isolated
 */
export async function serve(folder, isolated) {
  const server = createServer(({ url = '/' }, reply) => {
    const file = join(folder, url === '/' ? 'index.html' : url);
    if (!statSync(file, { throwIfNoEntry: false })) return void reply.writeHead(404).end();
    const type = TYPES[/** @type {'.js'} */ (extname(file))];
    reply.writeHead(200, { 'Content-Type': type, Connection: 'close', ...(isolated && ISOLATION) }).end(readFileSync(file));
  }).unref();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(undefined)));
  return `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}/`;
}

/**
 * Opens a tab with a `tracepipeConfig`. `save(fn, arg)` runs a function that gives a Blob in the
 * page, and returns a file with its bytes.
 * @param {import('playwright-core').Browser} browser @param {string} url @param {object} [config]
 */
export async function openTab(browser, url, config) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.stack ?? error.message));
  if (config) await page.addInitScript((given) => (globalThis.tracepipeConfig = given), config);
  await page.goto(url);
  return {
    page,
    errors,
    hasRun: () => page.waitForFunction('Module.hasRun', null, { polling: 20 }),
    /** @param {(arg: any) => Promise<Blob> | undefined} record @param {unknown} [arg] */
    async save(record, arg) {
      const blob = await page.evaluateHandle(record, arg);
      const url = await blob.evaluate((trace) => new Promise((resolve) => {
        const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result) });
        reader.readAsDataURL(/** @type {Blob} */ (trace));
      }));
      const file = join(scratch(), 'page.nettrace');
      writeFileSync(file, url.replace(/.*,/, ''), 'base64');
      return file;
    },
  };
}

/**
 * Ways to spend 70% of a round in seventy() and 30% in thirty(). `callUs` is the length of each of
 * seventy()'s calls; thirty() makes one. In bursts, each round is a task and idleness follows it.
 * @typedef {{roundUs: number, callUs: number, bursts: boolean}} Split
 * @type {Record<string, Split>}
 */
export const SPLITS = {
  'long calls': { roundUs: 10000, callUs: 7000, bursts: false },
  'many short calls against one long': { roundUs: 1000, callUs: 0.2, bursts: false },
  'bursts of 0.5 ms': { roundUs: 500, callUs: 50, bursts: true },
};
/** @type {Split} */
export const BRIEF_SPLIT = { roundUs: 2, callUs: 1.4, bursts: false };

/**
 * Runs in the page. `Module.truth` is what the program timed by itself.
 * @param {Split & {busyMs: number, provider: string}} split
 */
async function runSplit({ roundUs, callUs, bursts, busyMs, provider }) {
  const program = Module;
  const turnsPerUs = 1000 / Math.min(...Array.from({ length: 9 }, () => {
    program._split(1, 1e6, 0);
    return program._take_part_ms(0);
  }));
  if (roundUs < 10) {
    // These rounds are too short to time one by one, so the split of their turns is taken for true.
    const session = await tracepipe.startSession({ providers: [provider] });
    const start = performance.now();
    const turns = (/** @type {number} */ share) => Math.round(share * roundUs * turnsPerUs);
    while (performance.now() - start < busyMs) program._alternate(5000, turns(0.7), turns(0.3));
    const wallMs = performance.now() - start;
    program.truth = { seventy: 0.7 * wallMs, thirty: 0.3 * wallMs, wallMs };
    return session.stop();
  }
  let calls = (0.7 * roundUs) / callUs;
  const recording = await tracepipe.startSession({ providers: [provider] });
  const truth = (program.truth = { seventy: 0, thirty: 0, wallMs: performance.now() });
  program._take_part_ms(1);
  while (truth.seventy + truth.thirty < busyMs) {
    program._split(Math.round(calls), Math.round(callUs * turnsPerUs), Math.round(0.3 * roundUs * turnsPerUs));
    const [seventy, thirty] = [0, 1].map((part) => program._take_part_ms(part));
    truth.seventy += seventy;
    truth.thirty += thirty;
    // What a very short call takes is not known beforehand, so their number seeks the split.
    if (callUs < 1) calls *= seventy * 3 < thirty * 7 ? 1.02 : 1 / 1.02;
    if (bursts) await /** @type {any} */ (globalThis).scheduler.postTask(() => {}, { delay: 1 });
  }
  truth.wallMs = performance.now() - truth.wallMs;
  return recording.stop();
}

/**
 * Samples a split, and returns seventy()'s share by the profile and by the program's own clock.
 * @param {Awaited<ReturnType<typeof openTab>>} tab @param {Split} split @param {number} busyMs
 */
export async function sampleSplit(tab, split, busyMs) {
  const file = await tab.save(runSplit, { ...split, busyMs, provider: SAMPLER });
  /** @type {{seventy: number, thirty: number, wallMs: number}} */
  const truth = await tab.page.evaluate('Module.truth');
  const top = tracepipeJson(['report', file, 'top']);
  const [seventy, thirty] = ['seventy', 'thirty'].map((name) => top.rows.find((/** @type {any} */ row) => row.function === name)?.total ?? 0);
  const timedMs = truth.seventy + truth.thirty;
  return { file, top, sampled: seventy / (seventy + thirty), timed: truth.seventy / timedMs, timedMs, wallMs: truth.wallMs };
}

/** The .wasm and the .js of tests/wasm/small.c, linked for size. @param {string} options of link-wasm @param {string[]} flags */
function linkSmall(options, flags = []) {
  const stem = join(root, 'build/tests/wasm/size', [options, ...flags].join('').replaceAll(/\W/g, '') || 'diagnostics', 'small');
  const source = [join(root, 'tests/wasm/small.c'), ...flags];
  runOk(join(root, 'scripts/link-wasm'), [`${stem}.js`, options, '-Os', ...source]);
  return ['wasm', 'js'].map((extension) => readFileSync(`${stem}.${extension}`));
}

/** The bytes that the library adds, with these options of tracepipe-flags. @param {string} options */
export function addedSize(options) {
  const bare = linkSmall('none', options.includes('--threads') ? ['-DBARE', '-pthread'] : ['-DBARE']);
  const linked = linkSmall(options);
  const [wasm, js] = linked.map((file, at) => ({
    raw: file.length - bare[at].length,
    brotli: brotliCompressSync(file).length - brotliCompressSync(bare[at]).length,
  }));
  return { wasm, js, both: { raw: wasm.raw + js.raw, brotli: wasm.brotli + js.brotli } };
}
