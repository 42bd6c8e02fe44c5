// How much recording slows a Blazor app: `--page` on a stock build, beside the build that .NET's own sampler needs.
// needs: dotnet chromium emscripten
import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CHROME_BIN, serve } from '../tests/support/own_browser.mjs';
import { binary, project, root, runOk, scratch, start, sum } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';
import { processTree, showChange, takeTurns } from './support/turns.mjs';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 12);
const SLOW_ROUNDS = Number(process.env.BENCH_SLOW_ROUNDS ?? 2);
// The app's last phase is JavaScript. It is left out, as V8 compiles it to code of very different speeds from run to run.
const PHASES = ['Loop', 'Recursion', 'JSON', 'Copy'];
// A turn is a tenth of one phase. The first pass through the app's work is shown apart, as its code is then compiled.
const FIRST_PASS_TURNS = 10 * (PHASES.length + 1);
const TURNS = 3 * FIRST_PASS_TURNS;
// A browser is busy for a while after its start, which is no cost of recording.
const SETTLING_MS = 1500;

const stock = join(project('tests/page/phases'), '10');
const instrumented = join(root, 'build/bench/page');
if (SLOW_ROUNDS > 0 && !existsSync(join(instrumented, 'wwwroot'))) {
  const output = ['-o', instrumented, '--artifacts-path', `${instrumented}.obj`];
  runOk(join(root, 'scripts/publish-with-diagnostics'), [join(root, 'tests/page/phases'), ...output], { timeout: 1_800_000 });
}

/** Started as `--page` starts it, since a browser with a first window of its own is slower. @param {string} url */
function plainBrowser(url) {
  const switches = [
    '--headless', '--remote-debugging-pipe', '--no-startup-window', '--no-first-run', '--no-default-browser-check',
    '--disable-background-networking', '--disable-component-update', '--disable-extensions', '--disable-sync', '--disable-breakpad',
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ];
  const job = start(CHROME_BIN, [`--user-data-dir=${scratch()}`, ...switches], { timeout: 0, detached: true, stdio: Array(5).fill('pipe') });
  const commands = /** @type {import('node:stream').Writable} */ (job.child.stdio[3]);
  commands.write(`${JSON.stringify({ id: 1, method: 'Target.createTarget', params: { url, newWindow: true } })}\0`);
  /** @type {import('node:stream').Readable} */ (job.child.stdio[4]).resume();
  return job;
}

/** @param {string[]} options */
const recorded = (...options) => (/** @type {string} */ url) =>
  start(binary, ['collect', '--page', url, '--headless', '-o', join(scratch(), 'page.nettrace'), ...options], { env: { CHROME_BIN }, timeout: 0 });

/** @typedef {{name: string, app: string, open: typeof plainBrowser}} Way */

/** Opens the app. Each turn runs one phase, and gives every phase's milliseconds so far. @param {Way} way */
async function openApp({ app, open }) {
  const events = new EventEmitter();
  const onTurn = async (/** @type {string} */ totals) => {
    events.emit('paused', totals.split(',', PHASES.length).map(Number));
    await once(events, 'go');
    return 'go';
  };
  const server = await serve(join(app, 'wwwroot'), { turn: onTurn });
  const job = open(`${server.url}?turns&tenths=1&rounds=${TURNS}`);
  await once(events, 'paused');
  await sleep(SETTLING_MS);
  return {
    pids: processTree(job.pid),
    /** @returns {Promise<number[]>} */
    turn: async () => events.emit('go') && (await once(events, 'paused'))[0],
    async close() {
      job.kill('SIGINT');
      await job.exited;
      server.close();
    },
  };
}

/** Each way's times after each turn, in new browsers. @param {Way[]} ways @param {number} first to be opened */
async function round(ways, first) {
  const apps = [];
  for (let i = first; i < first + ways.length; i++) apps[i % ways.length] = await openApp(ways[i % ways.length]);
  const results = await takeTurns(apps, TURNS);
  for (const app of apps) await app.close();
  return results;
}

/** @param {Way[]} ways the first is the baseline @param {number} count */
async function compare(ways, count) {
  /** @type {number[][][][]} */
  const rounds = [];
  while (rounds.length < count) rounds.push(await round(ways, rounds.length));
  const slowdown = (/** @type {number} */ way, /** @type {number} */ turns) =>
    way > 0 ? showChange(rounds.map((times) => sum(times[way][turns - 1]) / sum(times[0][turns - 1]))) : '';
  printTable([
    [`Mean milliseconds of ${count} rounds`, ...PHASES, 'Slowdown', 'In the first pass'],
    ...ways.map(({ name }, way) => [
      name,
      ...PHASES.map((_, phase) => Math.round(sum(rounds.map((times) => times[way][TURNS - 1][phase])) / count).toString()),
      slowdown(way, TURNS),
      slowdown(way, FIRST_PASS_TURNS),
    ]),
  ]);
}

const baseline = { name: 'stock, not recorded', app: stock, open: plainBrowser };
await compare([baseline, { name: 'stock, `collect --page`', app: stock, open: recorded() }], ROUNDS);
if (SLOW_ROUNDS > 0) {
  await compare([
    baseline,
    { name: 'instrumented, not recorded', app: instrumented, open: plainBrowser },
    { name: "instrumented, the runtime's sampler", app: instrumented, open: recorded('--sampler', 'runtime') },
  ], SLOW_ROUNDS);
}
